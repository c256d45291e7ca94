//! Moves a client's own plugins into the sandbox, and back.
//!
//! A plugin is installed, then reviewed, and only then taken from the client, so it never stops running.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use plugward_formats::diagnostic::Severity;
use plugward_formats::hook::{Client, Event, Handler, HookDefinition};
use plugward_formats::options::as_text;
use plugward_formats::package::{ENTRY_FILE, Package};
use plugward_sandbox::process;
use serde::Serialize;
use walkdir::WalkDir;

use super::connection::Connection;
use super::native::NativePlugin;
use super::{Change, adapter, apply};
use crate::distribution::Choices;
use crate::plugins::{Plugin, Status};
use crate::policy::{Action, Tier};
use crate::store::Listing;
use crate::{Caller, Runtime};

/// Hooks on these answer with a path or need their own matcher, so they cannot be forwarded.
const UNFORWARDED_EVENTS: [&str; 3] = ["FileChanged", "WorktreeCreate", "WorktreeRemove"];

const ADDED_TO_COPIES: [&str; 3] = [ENTRY_FILE, ".in_use", ".orphaned_at"];

/// A plugin that a client runs itself.
#[derive(Debug, Clone, Serialize)]
pub struct Importable {
    /// The client's name for it, such as `formatter@tools`.
    pub id: String,
    /// Its own name.
    pub name: String,
    /// What would stop working in the sandbox.
    pub losses: Vec<String>,
}

impl Runtime {
    /// The plugins that a connected client runs itself.
    pub fn importable(&self, client: Client) -> Result<Vec<Importable>> {
        let native = adapter(client).native(&self.connection(client)?.folder)?;
        let can_run_commands = process::support().is_ok() && self.policy()?.permits(Action::UseTier(Tier::Process));
        let describe = |plugin: &NativePlugin| Importable {
            id: plugin.id.clone(),
            name: plugin.name().to_owned(),
            losses: losses(plugin, can_run_commands),
        };
        Ok(native.plugins.iter().filter(|plugin| plugin.is_enabled).map(describe).collect())
    }

    /// Installs one of them, with the options that the user set. It then waits for review, and the client still runs it.
    pub async fn begin_import(&self, client: Client, plugin: &Importable, caller: &Caller) -> Result<()> {
        let (native, name) = (self.native_plugin(client, &plugin.id)?, &plugin.name);
        if let Some(reason) = native.is_fixed {
            bail!(reason);
        }
        let (session, package) = (self.transient_session(caller), Package::read(&native.folder)?);
        ensure!(package.name == *name, "no manifest gives it that name; install it from its marketplace instead");
        // It may be here already, from the other client or from its marketplace. A mere namesake must not get its data.
        if !session.inspect(name).is_ok_and(|known| have_same_files(&known.package_folder, &native.folder)) {
            let source = native.folder.to_string_lossy().into_owned();
            let mut report = session.install(&[source], &Choices::default(), Arc::new(|_, _| ())).await?;
            if let Some(failed) = report.failed.pop() {
                bail!(failed.error);
            }
        }
        let record = session.view()?.find(name)?.record.clone();
        let is_unset = |key: &String| !record.options.0.contains_key(key) && !record.secrets.contains_key(key);
        let wanted = native.options.iter().filter(|(key, _)| package.options.contains_key(*key) && is_unset(key));
        let options: Vec<_> = wanted.map(|(key, value)| (key.clone(), Some(as_text(value)))).collect();
        if !options.is_empty() {
            session.configure(name, &options).await?;
        }
        Ok(())
    }

    /// Copies the plugin's data, and has the client use the sandboxed plugin in place of its own.
    pub async fn finish_import(&self, client: Client, plugin: &Importable, caller: &Caller) -> Result<Vec<Change>> {
        let (Importable { id, name, .. }, _lock) = (plugin, Connection::lock(self.dirs()).await?);
        let installed = self.transient_session(caller).inspect(name)?;
        ensure!(installed.summary.enabled, "it is switched off in plugward; run `plugward plugin enable {name}`");
        ensure!(
            installed.summary.status == Status::Ready,
            "it is not approved; run `plugward plugin approve {name}`, then import it again"
        );
        if let Some(data) = self.native_plugin(client, id)?.data.filter(|data| data.is_dir()) {
            copy_missing(&data, &installed.data_folder).with_context(|| format!("cannot copy {}", data.display()))?;
        }
        let mut connection = self.connection(client)?;
        let (set_aside, edits) = adapter(client).set_aside(&connection.folder, id)?;
        // The way back is on disk before there is need of it.
        connection.imported.retain(|earlier| earlier.id != *id);
        connection.imported.push(set_aside);
        connection.save(self.dirs())?;
        let mut changes = apply(edits, false)?;
        changes.extend(self.update(&mut connection, caller, false).await?.changes);
        Ok(changes)
    }

    /// Gives the client back the imported plugins of these names, or all of them. They stay installed in plugward.
    pub async fn undo_import(&self, client: Client, names: &[String], caller: &Caller) -> Result<Vec<Change>> {
        let (_lock, mut connection) = (Connection::lock(self.dirs()).await?, self.connection(client)?);
        let is_called = |id: &str, name: &String| id == name || id.split('@').next() == Some(name);
        if let Some(unknown) = names.iter().find(|name| !connection.imported.iter().any(|it| is_called(&it.id, name))) {
            bail!("no plugin named {unknown} was imported from {client}");
        }
        let is_meant = |id: &str| names.is_empty() || names.iter().any(|name| is_called(id, name));
        let mut changes = Vec::new();
        for set_aside in connection.imported.iter().rev().filter(|it| is_meant(&it.id)) {
            changes.extend(apply(adapter(client).put_back(&connection.folder, set_aside)?, false)?);
        }
        connection.imported.retain(|it| !is_meant(&it.id));
        changes.extend(self.update(&mut connection, caller, false).await?.changes);
        Ok(changes)
    }

    /// Whether the client that sent `event` runs this very hook itself, from its own copy of the plugin.
    pub(crate) fn is_run_by_client(&self, event: &Event, plugin: &Plugin, hook: &HookDefinition) -> bool {
        let check = || {
            let connection = Connection::load(self.dirs(), event.client?).ok()??;
            let name = connection.shared.iter().find(|name| *name == plugin.name())?;
            let native = adapter(connection.client).native(&connection.folder).ok()?;
            let theirs = Package::read_as(&native.enabled(name).filter(|it| it.runs_hooks)?.folder, name).ok()?;
            Some(theirs.hooks.iter().any(|it| it.event == hook.event && it.definition == hook.definition))
        };
        check().unwrap_or(false)
    }

    fn connection(&self, client: Client) -> Result<Connection> {
        let connection = Connection::load(self.dirs(), client)?;
        connection.with_context(|| format!("{client} is not connected; run `plugward connect {}`", client.name()))
    }

    fn native_plugin(&self, client: Client, id: &str) -> Result<NativePlugin> {
        let native = adapter(client).native(&self.connection(client)?.folder)?;
        native
            .plugins
            .into_iter()
            .find(|plugin| plugin.id == id)
            .with_context(|| format!("{client} no longer has {id}"))
    }
}

/// Apart from what plugward and the clients add to their own copies.
fn have_same_files(first: &Path, second: &Path) -> bool {
    let is_added = |path: &Path| ADDED_TO_COPIES.iter().any(|name| path.starts_with(name));
    let files = |folder| Some(Listing::of(folder).ok()?.0.into_iter().filter(|file| !is_added(&file.path)));
    files(first).zip(files(second)).is_some_and(|(first, second)| first.eq(second))
}

fn losses(plugin: &NativePlugin, can_run_commands: bool) -> Vec<String> {
    // One that cannot be read is refused when it is installed.
    let Ok(package) = Package::read(&plugin.folder) else { return Vec::new() };
    let withheld = package.withheld.iter().map(|withheld| withheld.part.clone());
    let hooks = package.hooks.iter().filter(|hook| {
        matches!(hook.handler, Handler::Model { .. }) || UNFORWARDED_EVENTS.contains(&hook.event.as_str())
    });
    let commands = package.parts().into_iter().filter(|part| part.is_command && !can_run_commands);
    let secrets = package.options.iter().filter(|(_, option)| option.sensitive);
    let markdown = package
        .skills()
        .into_iter()
        .filter_map(Result::err)
        .chain(package.agents().into_iter().filter_map(Result::err));
    let unreadable = package.diagnostics.iter().cloned().chain(markdown).filter(|it| it.severity == Severity::Error);
    withheld
        .chain(hooks.map(|hook| hook.id.clone()))
        .chain(commands.map(|part| format!("{}, as plugward cannot run commands here", part.id)))
        .chain(secrets.map(|(key, _)| format!("the value of its secret option `{key}`, until you set it again")))
        .chain(plugin.has_rule_by_path.then(|| "your rule that switches off one of its skills".into()))
        .chain(unreadable.map(|problem| problem.to_string()))
        .collect()
}

/// What the plugin has already written in the sandbox is kept.
fn copy_missing(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let (target, kind) = (to.join(entry.path().strip_prefix(from)?), entry.file_type());
        match fs::symlink_metadata(&target) {
            // The plugin can make links here, and one must not lead the copy elsewhere.
            Ok(existing) => ensure!(existing.is_dir() || !kind.is_dir(), "{} is in the way", target.display()),
            Err(_) if kind.is_dir() || entry.depth() == 0 => plugward_formats::dirs::create_private(&target)?,
            Err(_) if kind.is_symlink() => symlink(fs::read_link(entry.path())?, &target)?,
            Err(_) if kind.is_file() => drop(fs::copy(entry.path(), &target)?),
            Err(_) => {}
        }
    }
    Ok(())
}
