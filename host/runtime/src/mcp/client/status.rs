//! A session's servers, as listings show them. Arguments, headers and a URL's path may hold a secret,
//! so none is shown.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use futures::future::join_all;
use plugward_formats::mcp::Transport;
use serde::Serialize;

use super::{Changes, Layer, Server};
use crate::Session;
use crate::tools::Tool;

/// A server that is declared.
#[derive(Debug, Clone, Serialize)]
pub struct ListedServer {
    /// `plugin:<plugin>:<name>`, or outside a plugin its own name.
    pub name: String,
    /// The plugin whose grant it runs under.
    pub plugin: String,
    /// Where it is declared.
    pub layer: Layer,
    /// The file that declares it.
    pub source: PathBuf,
    /// Its program, or its host.
    pub target: String,
    /// Whether a session fails without it.
    pub required: bool,
    /// Whether it runs.
    pub state: ServerState,
}

/// Whether a server runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ServerState {
    /// It waits for review.
    Waiting,
    /// It is disabled or rejected.
    Off,
    /// It starts when it is needed.
    Enabled,
    /// It answers.
    Ready,
    /// It answers, with other tools than were reviewed.
    Changed,
    /// It wants the user to sign in.
    NeedsLogin,
    /// It does not start, or does not answer.
    Failed,
}

/// A server that has been asked for its tools.
#[derive(Debug, Serialize)]
pub struct ServerReport {
    /// The server.
    #[serde(flatten)]
    pub server: ListedServer,
    /// Its tools that can be called.
    pub tools: Vec<Tool>,
    /// What has changed since review.
    #[serde(skip_serializing_if = "Changes::is_empty")]
    pub changes: Changes,
    /// What is wrong, and how to mend it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl std::fmt::Display for ServerState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl std::fmt::Display for Layer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Session {
    /// The servers that apply, in order of name. None is started.
    pub fn mcp_servers(&self) -> Result<Vec<ListedServer>> {
        Ok(self.declared_servers()?.iter().map(|server| server.listed()).collect())
    }

    /// Starts every server that may run, or the one of this name, and reports on each.
    pub async fn check_mcp_servers(&self, name: Option<&str>) -> Result<Vec<ServerReport>> {
        let servers = name.map_or_else(|| self.declared_servers(), |name| Ok(vec![self.server(name)?]))?;
        Ok(join_all(servers.iter().map(|server| server.report(self))).await)
    }
}

impl Server {
    fn listed(&self) -> ListedServer {
        ListedServer {
            name: self.name.clone(),
            plugin: self.plugin.name().to_owned(),
            layer: self.layer,
            source: self.declaration.source.clone(),
            target: match &self.declaration.transport {
                Transport::Stdio { command, .. } => command.split(' ').next().unwrap_or_default().to_owned(),
                Transport::Remote(remote) => remote.authority().unwrap_or_else(|| "?".into()),
            },
            required: self.declaration.required,
            state: match (self.may_run(), self.waits_for_review()) {
                (true, _) => ServerState::Enabled,
                (_, true) => ServerState::Waiting,
                _ => ServerState::Off,
            },
        }
    }

    async fn report(self: &Arc<Self>, session: &Session) -> ServerReport {
        let mut report =
            ServerReport { server: self.listed(), tools: Vec::new(), changes: Changes::default(), problem: None };
        if !self.may_run() {
            return report;
        }
        match self.tools(session).await {
            Ok((tools, changes)) => {
                report.server.state = if changes.is_empty() { ServerState::Ready } else { ServerState::Changed };
                report.tools = tools.into_iter().map(|definition| Tool::of_server(self, definition)).collect();
                report.tools.retain(|tool| session.allows(tool));
                (report.problem, report.changes) = (self.notice_of(&changes), changes);
            }
            Err(fault) => {
                report.server.state =
                    if fault.challenge.is_some() { ServerState::NeedsLogin } else { ServerState::Failed };
                report.problem = Some(fault.to_string());
            }
        }
        report
    }
}
