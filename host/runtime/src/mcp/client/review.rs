//! Notices when a plugin's server changes what it tells the model about its tools.
//!
//! Review starts no server, and a remote one can change on any day, so the definitions that are first
//! seen after review count as reviewed. A tool that is later redefined is withheld, since the rules
//! by which the user allows it go by its name. A new tool has no such rule yet, and is only reported.

use std::collections::BTreeMap;

use anyhow::Result;
use rmcp::model::Tool;
use serde::Serialize;

use super::{Layer, Server};
use crate::audit::Action;
use crate::store::SeenTools;
use crate::{Digest, Session};

/// The tools that a server lists.
#[derive(Default)]
pub(super) struct Definitions {
    pub tools: Vec<Tool>,
    digests: BTreeMap<String, Digest>,
    /// Their size as JSON.
    pub bytes: usize,
}

impl Definitions {
    /// Adds a tool, unless it has the name of an earlier one.
    pub fn add(&mut self, tool: Tool) {
        let mut json = serde_json::json!(tool);
        json.sort_all_objects();
        let json = json.to_string();
        self.bytes += json.len();
        if !self.digests.contains_key(&*tool.name) {
            self.digests.insert(tool.name.to_string(), Digest::of(json));
            self.tools.push(tool);
        }
    }

    /// These definitions, beside the `earlier` ones of the same tools: some vary with the project.
    fn accepted_with(&self, mut earlier: SeenTools) -> SeenTools {
        earlier.retain(|name, _| self.digests.contains_key(name));
        self.digests.iter().for_each(|(name, digest)| _ = earlier.entry(name.clone()).or_default().insert(*digest));
        earlier
    }
}

/// How a server's tools differ from those that were reviewed.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Changes {
    /// Tools with another description or schema, as they are now. They are withheld.
    pub redefined: Vec<Tool>,
    /// Tools that it did not have.
    pub added: Vec<Tool>,
    /// The names of tools that it no longer has.
    pub removed: Vec<String>,
}

impl Changes {
    fn between(seen: &SeenTools, now: &Definitions) -> Self {
        let removed = seen.keys().filter(|name| !now.digests.contains_key(*name)).cloned().collect();
        let differs = |tool: &&Tool| !seen.get(&*tool.name).is_some_and(|it| it.contains(&now.digests[&*tool.name]));
        let (redefined, added) = now.tools.iter().filter(differs).cloned().partition(|it| seen.contains_key(&*it.name));
        Self { redefined, added, removed }
    }

    /// Whether the tools are as they were reviewed.
    pub fn is_empty(&self) -> bool {
        self.redefined.is_empty() && self.added.is_empty() && self.removed.is_empty()
    }

    pub(super) fn withholds(&self, tool: &str) -> bool {
        self.redefined.iter().any(|redefined| redefined.name == tool)
    }
}

impl Server {
    /// Compares `now` with what was reviewed, or records it if nothing has been seen yet.
    pub(super) fn changes(&self, session: &Session, now: &Definitions) -> Changes {
        match self.seen() {
            _ if self.layer != Layer::Plugin => Changes::default(),
            Some(seen) => Changes::between(seen, now),
            // On a read-only store there is nothing to hold it to.
            None => self
                .record(session, |seen| seen.unwrap_or_else(|| now.accepted_with(SeenTools::new())))
                .map_or_else(|_| Changes::default(), |seen| Changes::between(&seen, now)),
        }
    }

    pub(super) fn is_redefined(&self, tool: &str, now: &Definitions) -> bool {
        let accepted = self.seen().and_then(|seen| seen.get(tool));
        accepted.zip(now.digests.get(tool)).is_some_and(|(accepted, digest)| !accepted.contains(digest))
    }

    /// What to tell the user of `changes`, if there are any.
    pub fn notice_of(&self, changes: &Changes) -> Option<String> {
        let withheld: Vec<_> = changes.redefined.iter().map(|tool| &*tool.name).collect();
        let loss =
            if withheld.is_empty() { String::new() } else { format!(", so {} cannot be used", withheld.join(", ")) };
        let advice = format!("see `{}`", self.command("approve"));
        (!changes.is_empty()).then(|| format!("the MCP server `{}` has changed its tools{loss}; {advice}", self.name))
    }

    fn seen(&self) -> Option<&SeenTools> {
        self.plugin.version.seen_tools.get(&self.declaration.name)
    }

    fn record(&self, session: &Session, update: impl FnOnce(Option<SeenTools>) -> SeenTools) -> Result<SeenTools> {
        let (name, code) = (&self.declaration.name, self.plugin.version.code_digest);
        session.runtime.0.store.update_record(&self.record, |record| {
            let mut versions: Vec<_> = record.versions_mut().filter(|version| version.code_digest == code).collect();
            let seen = update(versions.iter().find_map(|version| version.seen_tools.get(name).cloned()));
            versions.iter_mut().for_each(|version| _ = version.seen_tools.insert(name.clone(), seen.clone()));
            Ok(seen)
        })
    }
}

impl Session {
    /// Accepts a server's changed tools if `confirm`, which is shown them, agrees. Gives the changes.
    pub async fn approve_mcp_tools(&self, name: &str, confirm: impl FnOnce(&Changes) -> Result<()>) -> Result<Changes> {
        let server = self.server(name)?;
        let shown = server.connection(self).await?.definitions(self).await?;
        let changes = server.changes(self, &shown);
        if !changes.is_empty() {
            confirm(&changes)?;
            server.record(self, |seen| shown.accepted_with(seen.unwrap_or_default()))?;
            let parts = vec![server.declaration.part_id()];
            self.record_about(&server, Action::Approved { parts, permissions: Vec::new() })?;
        }
        Ok(changes)
    }
}
