//! Working inside Claude Code, Codex and Gemini CLI.
//!
//! Connecting works out what plugward has to offer, has the client's adapter lay that out
//! as the client's own files, and changes whatever on disk differs. Every later change does the same again.

mod check;
mod claude;
mod codex;
mod connection;
mod dropped_context;
mod files;
mod gemini;
mod guard;
mod import;
mod native;
mod offer;
mod pieces;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use plugward_formats::hook::Client;
use serde::Serialize;

pub use self::check::Finding;
use self::connection::Connection;
pub use self::connection::Launcher;
pub(crate) use self::dropped_context::drops_context;
pub(crate) use self::files::write_atomically;
pub use self::files::{Action, Change};
use self::files::{Edit, Layout};
pub(crate) use self::guard::OwnFiles;
pub use self::import::Importable;
use self::native::{Native, SetAside};
use self::offer::Offer;
use crate::{Caller, Runtime};

/// What a client is told to allow plugward's hook. It is longer than [`Client::patience`].
const HOOK_TIMEOUT_SECONDS: u64 = 600;

/// What a command did to a client's files, and how the client stands now.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// What changed, or in a dry run would.
    pub changes: Vec<Change>,
    /// What the client still runs outside the sandbox.
    pub outside: Vec<String>,
    /// What the user must do before the client uses plugward.
    pub obstacles: Vec<String>,
    /// What the client was not given, and why.
    pub notes: Vec<String>,
}

/// All that is particular to one client's files.
trait Adapter: Sync {
    /// The client's own folder, given the user's home and the paths in their environment.
    fn folder(&self, home: &Path, variable: &dyn Fn(&str) -> Option<PathBuf>) -> PathBuf;

    /// The files in that folder that change when the client's own plugins do.
    fn plugin_lists(&self) -> &'static [&'static str];

    fn native(&self, folder: &Path) -> Result<Native>;

    /// What the client loads besides when it works in `project`.
    fn native_in(&self, folder: &Path, project: &Path) -> Native;

    /// The shell line that the client runs before a tool call.
    fn hook_line(&self, launcher: &Launcher) -> String;

    /// What the client's folder should hold. With no offer, that is nothing of plugward's.
    fn layout(&self, connection: &Connection, offer: Option<&Offer>) -> Result<Layout>;

    /// What the user should know of how the client will treat this offer.
    fn notes(&self, _native: &Native, _offer: &Offer) -> Vec<String> {
        Vec::new()
    }

    /// The edits that stop the client loading one of its plugins. They delete none of its files.
    fn set_aside(&self, _folder: &Path, id: &str) -> Result<(SetAside, Vec<Edit>)> {
        bail!("{id} cannot be imported from this client")
    }

    /// The edits that undo [`Self::set_aside`].
    fn put_back(&self, _folder: &Path, _set_aside: &SetAside) -> Result<Vec<Edit>> {
        Ok(Vec::new())
    }
}

fn adapter(client: Client) -> &'static dyn Adapter {
    match client {
        Client::Claude => &claude::Claude,
        Client::Codex => &codex::Codex,
        Client::Gemini => &gemini::Gemini,
    }
}

/// The events that a client forwards, by Claude Code's names, with spaces between.
struct Events {
    always: &'static str,
    /// These are rare or very frequent, and so cost a process only once some hook listens.
    if_heard: &'static str,
}

impl Events {
    fn wanted<'a>(&self, offer: &'a Offer) -> impl Iterator<Item = &'static str> + use<'a> {
        self.always
            .split_whitespace()
            .chain(self.if_heard.split_whitespace().filter(|event| offer.events.contains(*event)))
    }
}

impl Runtime {
    /// Gives a client plugward's hook and MCP servers, and the skills, commands and agents of the user's plugins.
    pub async fn connect(
        &self,
        client: Client,
        launcher: Launcher,
        caller: &Caller,
        is_dry_run: bool,
    ) -> Result<Report> {
        let _lock = Connection::lock(self.dirs()).await?;
        let fresh = self.new_connection(client, launcher, caller);
        let mut connection = match Connection::load(self.dirs(), client)? {
            Some(known) if known.folder != fresh.folder => {
                let (folder, name) = (known.folder.display(), client.name());
                bail!("{client} is already connected in {folder}; run `plugward disconnect {name}` first")
            }
            Some(known) => Connection { launcher: fresh.launcher, ..known },
            None => fresh,
        };
        self.update(&mut connection, caller, is_dry_run).await
    }

    /// Takes all of plugward out of a client, and gives it back the plugins that were imported.
    pub async fn disconnect(&self, client: Client, caller: &Caller, is_dry_run: bool) -> Result<Report> {
        let _lock = Connection::lock(self.dirs()).await?;
        let known = Connection::load(self.dirs(), client)?;
        // A client's files outlast a deleted store, and deny every call once plugward is gone.
        let connection = known.clone().unwrap_or_else(|| self.new_connection(client, Launcher::default(), caller));
        let mut changes = Vec::new();
        for set_aside in connection.imported.iter().rev() {
            changes.extend(apply(adapter(client).put_back(&connection.folder, set_aside)?, is_dry_run)?);
        }
        changes.extend(adapter(client).layout(&connection, None)?.apply(&connection.folder, is_dry_run)?);
        if known.is_some() && !is_dry_run {
            connection.forget(self.dirs())?;
        }
        Ok(Report { changes, ..Report::default() })
    }

    /// Brings every connected client up to date. If nothing has changed, it costs a few `stat`s.
    pub async fn follow_changes(&self, caller: &Caller) -> Result<()> {
        for client in Client::ALL {
            let is_stale = |it: &Connection| it.made_from != Some(it.state_of_sources(self));
            if Connection::load(self.dirs(), client)?.filter(is_stale).is_none() {
                continue;
            }
            let _lock = Connection::lock(self.dirs()).await?;
            if let Some(mut connection) = Connection::load(self.dirs(), client)? {
                let updated = Box::pin(self.update(&mut connection, caller, false)).await;
                updated.with_context(|| format!("cannot bring {client} up to date"))?;
            }
        }
        Ok(())
    }

    /// Notes that a session of `client` has begun, and catches up with the changes that no command made.
    pub async fn greet_session(&self, client: Client, caller: &Caller) -> Result<()> {
        // This fails where no client is connected, or the store is read-only.
        _ = std::fs::write(Connection::last_session_file(self.dirs(), client), jiff::Timestamp::now().to_string());
        self.follow_changes(caller).await
    }

    fn new_connection(&self, client: Client, launcher: Launcher, caller: &Caller) -> Connection {
        let variable =
            |name: &str| caller.environment.get(name).filter(|it| !it.is_empty()).map(|it| caller.cwd.join(it));
        let folder = adapter(client).folder(&self.dirs().home, &variable);
        Connection { client, folder, launcher, made_from: None, shared: Vec::new(), imported: Vec::new() }
    }

    /// The caller holds the lock.
    async fn update(&self, connection: &mut Connection, caller: &Caller, is_dry_run: bool) -> Result<Report> {
        let adapter = adapter(connection.client);
        let (made_from, native) = (connection.state_of_sources(self), adapter.native(&connection.folder)?);
        // A client's files hold in every project, so none may contribute to them.
        let offer = self.session("", None, &self.dirs().home, caller).offer(&native).await?;
        let changes = adapter.layout(connection, Some(&offer))?.apply(&connection.folder, is_dry_run)?;
        let mut notes = adapter.notes(&native, &offer);
        notes.extend(offer.notes);
        let shared = offer.shared;
        let client = connection.client;
        notes.extend(
            shared.iter().map(|name| format!("{client} loads {name} itself, so plugward runs only its component")),
        );
        if !is_dry_run {
            (connection.made_from, connection.shared) = (Some(made_from), shared);
            connection.save(self.dirs())?;
        }
        let project = self.transient_session(caller).workspace().map(|it| adapter.native_in(&connection.folder, it));
        let project = project.unwrap_or_default();
        let in_project = project.outside().into_iter().map(|what| format!("{what}, in this project"));
        let outside = native.outside().into_iter().chain(in_project).collect();
        Ok(Report { changes, outside, obstacles: [native.obstacles, project.obstacles].concat(), notes })
    }
}

fn apply(edits: Vec<Edit>, is_dry_run: bool) -> Result<Vec<Change>> {
    edits.iter().filter_map(|edit| edit.apply(is_dry_run).transpose()).collect()
}
