//! The MCP servers of a session: which ones apply, and a connection to each that has been used.

mod connection;
mod fault;
mod handler;
mod hook;
mod launch;
mod link;
mod login;
mod oauth;
mod process;
mod remote;
mod review;
mod sse;
mod status;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use anyhow::{Result, anyhow, bail};
use futures::future::{join_all, try_join_all};
use parking_lot::Mutex;
use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::dialect::Dialect;
use plugward_formats::mcp;
use plugward_formats::text::{nearest, shell_word};
pub use review::Changes;
use rmcp::model::ServerNotification;
use serde::Serialize;
use serde_json::{Map, Value, json};
pub use status::{ListedServer, ServerReport, ServerState};
use tokio::sync::broadcast;

use self::link::Link;
use crate::plugins::{PartState, Plugin, Scope};
use crate::policy::{Action, Tier};
use crate::session::View;
use crate::store::Record;
use crate::{Digest, Session};

/// Where a server is declared. A later layer's entry replaces an earlier one's whole, so that a
/// project's URL never gets the user's headers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    /// A plugin.
    Plugin,
    /// The user's settings.
    User,
    /// A trusted project.
    Project,
    /// [`Session::add_mcp_config`] or [`Session::add_mcp_servers`].
    McpConfig,
}

/// What stands for the file of a server that is in none.
const GIVEN: &str = "(the session)";

/// Something that the server of this name said outside any call.
pub(super) type News = (String, ServerNotification);

/// A session's servers. Dropping it stops them.
pub(crate) struct Servers {
    /// The files of [`Layer::McpConfig`].
    pub files: Mutex<Vec<PathBuf>>,
    /// The servers of that layer that are in no file, since their declarations may hold secrets.
    given: Mutex<Vec<mcp::Server>>,
    known: Mutex<(Weak<View>, Vec<Arc<Server>>)>,
    pub(super) news: broadcast::Sender<News>,
}

/// One server, as the settings and the store have it now.
pub(crate) struct Server {
    /// `plugin:<plugin>:<name>`, or outside a plugin its own name.
    pub name: String,
    pub layer: Layer,
    pub declaration: mcp::Server,
    /// Whose grant it runs under.
    pub plugin: Arc<Plugin>,
    record: Arc<Record>,
    link: Arc<Link>,
}

impl Default for Servers {
    fn default() -> Self {
        let (files, given, known) = Default::default();
        Self { files, given, known, news: broadcast::Sender::new(32) }
    }
}

impl Servers {
    /// Stops each running server that `view` no longer has just as it was started.
    pub fn follow(&self, view: &Arc<View>) {
        if !self.known.lock().1.is_empty() {
            self.of(view);
        }
    }

    fn of(&self, view: &Arc<View>) -> Vec<Arc<Server>> {
        let mut known = self.known.lock();
        if known.0.as_ptr() != Arc::as_ptr(view) {
            let servers = resolve(view, &self.files.lock(), &known.1);
            let is_gone = |old: &&Arc<Server>| !servers.iter().any(|new| Arc::ptr_eq(&new.link, &old.link));
            known.1.iter().filter(is_gone).for_each(|old| old.link.cut());
            *known = (Arc::downgrade(view), servers);
        }
        known.1.clone()
    }
}

/// The servers that win their names. Each keeps its link from `before`, if nothing about it changed.
fn resolve(view: &View, extra_files: &[PathBuf], before: &[Arc<Server>]) -> Vec<Arc<Server>> {
    let mut declared = Vec::new();
    for plugin in &view.plugins {
        declared
            .extend(plugin.package.mcp_servers.iter().map(|it| (layer(plugin, &it.source, extra_files), plugin, it)));
    }
    let winners = declared.iter().filter(|(layer, _, declaration)| {
        !declared.iter().any(|(higher, _, namesake)| higher > layer && namesake.name == declaration.name)
    });
    let server = |&(layer, plugin, declaration): &(Layer, &Arc<Plugin>, &mcp::Server)| {
        let record = view.find(plugin.name()).ok()?.record.clone();
        let name = match layer {
            Layer::Plugin => format!("plugin:{}:{}", plugin.name(), declaration.name),
            _ => declaration.name.clone(),
        };
        let fingerprint = fingerprint(view, plugin, declaration, &record);
        let same = before.iter().find(|old| old.name == name && old.link.fingerprint == fingerprint);
        let link = same.map_or_else(|| Arc::new(Link::new(fingerprint)), |old| old.link.clone());
        Some(Arc::new(Server { name, layer, declaration: declaration.clone(), plugin: plugin.clone(), record, link }))
    };
    let mut servers: Vec<_> = winners.filter_map(server).collect();
    servers.sort_by(|a, b| a.name.cmp(&b.name));
    servers
}

fn layer(plugin: &Plugin, source: &Path, extra_files: &[PathBuf]) -> Layer {
    match plugin.name() {
        name if name == Scope::Project.plugin_name() => Layer::Project,
        name if name != Scope::User.plugin_name() => Layer::Plugin,
        _ if source == Path::new(GIVEN) || extra_files.iter().any(|file| file == source) => Layer::McpConfig,
        _ => Layer::User,
    }
}

/// All that a running server was started with. A process keeps its rights, so a change means a new one.
fn fingerprint(view: &View, plugin: &Plugin, declaration: &mcp::Server, record: &Record) -> Digest {
    let is_approved = plugin.version.approves(&declaration.part_id());
    let logins: Vec<_> = oauth::login_keys(record, &declaration.name).collect();
    let may_be_process = view.snapshot.policy.permits(Action::UseTier(Tier::Process));
    let bounds = format!("{is_approved} {may_be_process} {:?} {logins:?}", plugin.rights);
    let options = plugin.options.0.iter().map(|(key, value)| format!("{key}={value}"));
    Digest::of_pieces([declaration.definition.clone(), bounds].into_iter().chain(options))
}

impl Server {
    /// Whether it is approved and switched on.
    pub fn may_run(&self) -> bool {
        self.declaration.enabled && self.plugin.version.approves(&self.declaration.part_id())
    }

    fn waits_for_review(&self) -> bool {
        let part = self.plugin.version.parts.get(&self.declaration.part_id());
        self.declaration.enabled && part.is_some_and(|part| part.state == PartState::Waiting)
    }

    /// Whether the user wrote its declaration, which is then all the permission that it needs.
    fn is_users_own(&self) -> bool {
        matches!(self.layer, Layer::User | Layer::McpConfig)
    }

    /// A `plugward mcp` command about this server, for the user to run.
    fn command(&self, verb: &str) -> String {
        format!("plugward mcp {verb} {}", shell_word(&self.name))
    }
}

impl Session {
    /// Adds the servers in `file`, above every other layer, as if the user's settings declared them.
    pub fn add_mcp_config(&self, file: &Path) -> Result<()> {
        // Elsewhere a missing file only means that there are no settings.
        plugward_formats::text::read_json::<Value>(file)?;
        self.servers().files.lock().push(std::path::absolute(file)?);
        self.forget_view();
        Ok(())
    }

    /// As [`Self::add_mcp_config`], for servers by name. A faulty entry is an error, and then none is added.
    pub fn add_mcp_servers(&self, servers: &Map<String, Value>) -> Result<()> {
        let (file, mut problems) = (json!({"mcpServers": servers}), Vec::new());
        let servers = mcp::read_servers(&file, Path::new(GIVEN), Dialect::Claude, &mut problems);
        if let Some(problem) = problems.pop() {
            bail!(problem);
        }
        self.servers().given.lock().extend(servers);
        self.forget_view();
        Ok(())
    }

    /// The servers of `scope` that are in no file.
    pub(crate) fn given_servers(&self, scope: Scope) -> Vec<mcp::Server> {
        if scope == Scope::User { self.servers().given.lock().clone() } else { Vec::new() }
    }

    /// The files that hold only servers in `scope`, the one that wins last.
    pub(crate) fn server_files(&self, scope: Scope) -> Vec<(PathBuf, Dialect)> {
        match scope {
            Scope::Managed => Vec::new(),
            Scope::User => {
                let extra = self.servers().files.lock().clone().into_iter().map(|file| (file, Dialect::Claude));
                [(self.runtime.dirs().home.join(".afk/config/mcp.json"), Dialect::Afk)]
                    .into_iter()
                    .chain(extra)
                    .collect()
            }
            Scope::Project => {
                let is_inside = |folder: &&Path| self.workspace().is_some_and(|root| folder.starts_with(root));
                let folders: Vec<_> = self.folder().into_iter().flat_map(Path::ancestors).filter(is_inside).collect();
                folders.into_iter().rev().map(|folder| (folder.join(".mcp.json"), Dialect::Claude)).collect()
            }
        }
    }

    /// Why some servers that the user may expect are not declared.
    pub fn mcp_diagnostics(&self) -> Result<Vec<Diagnostic>> {
        let view = self.view()?;
        let mut diagnostics = view.diagnostics.clone();
        if self.trusted_workspace(&view).is_none() {
            let unread = self.server_files(Scope::Project).into_iter().filter(|(file, _)| file.exists());
            diagnostics.extend(unread.map(|(file, _)| {
                Diagnostic::warning(file, "is not read, as the project is not trusted").with_fix("run `plugward trust`")
            }));
        }
        Ok(diagnostics)
    }

    /// Starts the servers that are marked `required`, and fails if one does not start.
    pub(crate) async fn start_required_mcp_servers(&self) -> Result<()> {
        let servers = self.runnable_servers()?;
        let required = servers.iter().filter(|server| server.declaration.required);
        let started = try_join_all(required.map(|server| server.connection(self))).await;
        started.map(drop).map_err(|fault| anyhow!("a required server is missing: {fault}"))
    }

    /// Gives each running server a moment to end by itself, and then ends it.
    pub async fn stop_mcp_servers(&self) {
        let (_, servers) = std::mem::take(&mut *self.servers().known.lock());
        join_all(servers.iter().map(|server| server.link.close())).await;
    }

    fn declared_servers(&self) -> Result<Vec<Arc<Server>>> {
        Ok(self.servers().of(&self.view()?))
    }

    pub(crate) fn runnable_servers(&self) -> Result<Vec<Arc<Server>>> {
        Ok(self.declared_servers()?.into_iter().filter(|server| server.may_run()).collect())
    }

    /// The server of this name, which may run. A plugin's own name for it will do, if no other has that.
    pub(crate) fn server(&self, name: &str) -> Result<Arc<Server>> {
        let servers = self.declared_servers()?;
        let exact = servers.iter().find(|server| server.name == name);
        let namesakes: Vec<_> = servers.iter().filter(|server| server.declaration.name == name).collect();
        let server = match (exact, &namesakes[..]) {
            (Some(server), _) | (None, &[server]) => server,
            (None, []) => match nearest(name, servers.iter().map(|server| &*server.name)) {
                Some(meant) => bail!("no MCP server is named `{name}`; did you mean `{meant}`?"),
                None => bail!("no MCP server is named `{name}`; see `plugward mcp list`"),
            },
            (None, several) => {
                let names: Vec<_> = several.iter().map(|server| &*server.name).collect();
                bail!("several MCP servers are named `{name}`; choose one of {}", names.join(", "))
            }
        };
        self.runtime.decide(Action::UseServer(&server.declaration))?;
        match server.plugin.name() {
            _ if server.may_run() => Ok(server.clone()),
            plugin if server.waits_for_review() => {
                bail!("the MCP server `{name}` waits for review; see `plugward plugin approve {plugin}`")
            }
            _ => bail!("the MCP server `{name}` is switched off"),
        }
    }
}
