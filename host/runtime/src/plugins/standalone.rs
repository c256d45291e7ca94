//! The hooks and MCP servers in a scope's settings files, as one implicit plugin.
//!
//! Its record is made afresh from the files, and is stored only once the user changes something about it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::dialect::Dialect;
use plugward_formats::dirs;
use plugward_formats::hook::Handler;
use plugward_formats::mcp::Server;
use plugward_formats::package::Package;
use plugward_formats::permission::{Kind, Permission};
use plugward_formats::settings::Settings;
use plugward_formats::suggest::variables_in;
use plugward_sandbox::grant::{Access, is_protected_path};

use super::{PartState, Plugin, default_requests};
use crate::session::Visible;
use crate::snapshot::Snapshot;
use crate::store::{PartReview, Record, Version};
use crate::{Digest, Runtime, Session, Source, real_path};

/// Whose settings an implicit plugin stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Managed,
    User,
    Project,
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Managed, Self::User, Self::Project];

    /// The name of its implicit plugin, which no other plugin may take.
    pub fn plugin_name(self) -> &'static str {
        match self {
            Self::Managed => "managed-settings",
            Self::User => "user-settings",
            Self::Project => "project-settings",
        }
    }
}

/// A scope's implicit plugin.
pub(crate) struct Standalone {
    pub visible: Visible,
    /// The scripts whose text its approval is bound to.
    pub scripts: Vec<PathBuf>,
}

impl Session {
    /// The implicit plugin of `scope`, even if that has no hooks. A project must be trusted.
    pub(crate) fn standalone(&self, scope: Scope) -> Result<Arc<Plugin>> {
        let view = self.view()?;
        let managed;
        let visible = if scope == Scope::Managed {
            managed = self.runtime.read_standalone(
                &view.snapshot,
                scope,
                Path::new(dirs::MANAGED),
                &[],
                &[],
                &mut Vec::new(),
            );
            &managed.visible
        } else {
            view.find(scope.plugin_name())?
        };
        Plugin::load(&self.runtime, &view.snapshot, visible, &visible.record.current).map(Arc::new)
    }
}

impl Runtime {
    /// Reads the implicit plugin of `scope`, whose folder is `base`, with the servers of `server_files` and `servers`.
    pub(crate) fn read_standalone(
        &self,
        snapshot: &Snapshot,
        scope: Scope,
        base: &Path,
        server_files: &[(PathBuf, Dialect)],
        servers: &[Server],
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Standalone {
        let (name, source) = (scope.plugin_name(), Source::Settings { path: base.to_owned() });
        let id = Record::id_of(name, &source);
        // The rest of plugward's own folder is closed to every hook, so the user's scripts go here.
        let own_scripts = Some(base.join("hooks")).filter(|folder| scope != Scope::Project && folder.is_dir());
        let root = own_scripts.and_then(|it| self.own_folder(&it)).unwrap_or_else(|| self.0.store.data_folder_of(&id));
        let files = match scope {
            Scope::Managed => snapshot.policy.hook_files(),
            Scope::User => Settings::user_files(self.dirs()),
            Scope::Project => Settings::project_files(base),
        };
        let mut package = Package::from_settings(&root, name, &files);
        package.add_server_files(server_files);
        servers.iter().for_each(|server| package.add_server(server.clone()));
        apply_afk_gates(&mut package, &files, &snapshot.settings, scope);
        diagnostics.extend(package.diagnostics.iter().cloned());

        let mut scripts = named_scripts(&package, &self.dirs().home, base);
        let mut unreviewed = default_requests();
        let mut declared = package.permissions.take().unwrap_or_default();
        if scope != Scope::Project {
            // A hook must be able to read the very script that the user named.
            unreviewed.extend(scripts.drain(..).filter_map(|script| readable(&script)).map(Into::into));
            unreviewed.append(&mut declared);
        }
        package.permissions = Some([&unreviewed[..], &declared].concat());

        let mut version = version_of(&package, &scripts);
        version.approved.extend(unreviewed.into_iter().filter(|it| !it.optional).map(|it| it.permission));
        let mut record = Record::new(name.to_owned(), source, version);
        if let Some(stored) = snapshot.store.records.iter().find(|stored| stored.source == record.source)
            && scope != Scope::Managed
        {
            keep_decisions(&mut record, stored, scope);
        }
        if declared.iter().any(|it| !it.optional && !record.current.approved.contains(&it.permission)) {
            let message = "the project's hooks ask for more than the default grant, and run without it";
            diagnostics
                .push(Diagnostic::warning(base, message).with_fix(format!("see `plugward plugin approve {name}`")));
        }
        record.standalone = Some(Arc::new(package));
        let (is_enabled, is_from_project) = (record.enabled, scope == Scope::Project);
        Standalone { visible: Visible { record: Arc::new(record), is_enabled, is_from_project }, scripts }
    }
}

/// Hooks in AFK's files run only if its own switch is on. Trusting a project stands in for
/// `allowProjectHooks`, though an explicit `false` wins.
fn apply_afk_gates(package: &mut Package, files: &[(PathBuf, Dialect)], settings: &Settings, scope: Scope) {
    let closed_gate = match (settings.enable_shell_hooks, settings.allow_project_hooks) {
        (None | Some(false), _) => "enableShellHooks",
        (_, Some(false)) if scope == Scope::Project => "allowProjectHooks",
        _ => return,
    };
    let mut gated: Vec<_> =
        package.hooks.extract_if(.., |hook| files.contains(&(hook.source.clone(), Dialect::Afk))).collect();
    gated.dedup_by(|a, b| a.source == b.source);
    package.diagnostics.extend(gated.into_iter().map(|hook| {
        Diagnostic::warning(hook.source, format!("its hooks do not run, as `{closed_gate}` is off"))
            .with_fix(format!(r#"set "{closed_gate}": true in your own settings"#))
    }));
}

/// The existing files that the package's hooks and servers start, each by its written and its real path.
fn named_scripts(package: &Package, home: &Path, base: &Path) -> Vec<PathBuf> {
    let locate = |written: String| match written.split_once('/') {
        Some(("~" | "$HOME" | "${HOME}", below)) => real_path(home).join(below),
        Some(("$CLAUDE_PROJECT_DIR" | "${CLAUDE_PROJECT_DIR}", below)) => base.join(below),
        _ => base.join(&written),
    };
    let of_hooks = package.hooks.iter().flat_map(|hook| hook.handlers()).map(Handler::script);
    let named = of_hooks.chain(package.mcp_servers.iter().map(Server::script)).flatten().map(locate);
    let mut scripts: Vec<_> = named.filter(|path| path.is_file()).flat_map(|path| [real_path(&path), path]).collect();
    scripts.sort();
    scripts.dedup();
    scripts
}

fn readable(script: &Path) -> Option<Permission> {
    Permission::new(Kind::Read, script.to_str().filter(|_| !is_protected_path(script, Access::Read))?).ok()
}

/// A version whose parts all run, and whose digest covers what they run and what they ask for.
fn version_of(package: &Package, scripts: &[PathBuf]) -> Version {
    let parts = package.parts();
    let hash = |script| fs::File::open(script).and_then(Digest::of_reader).map(|it| it.hex()).unwrap_or_default();
    let pieces = [package.root.display().to_string()]
        .into_iter()
        .chain(parts.iter().map(|part| part.definition.clone()))
        .chain(package.permissions.iter().flatten().map(|request| request.permission.to_string()))
        .chain(scripts.iter().map(hash));
    let digest = Digest::of_pieces(pieces);
    let review = |definition| PartReview { fingerprint: Digest::of(definition), state: PartState::Approved };
    let reviews = parts.iter().map(|part| (part.id.clone(), review(&part.definition))).collect();
    Version {
        variables_read: parts.iter().flat_map(|part| variables_in(&part.summary)).collect(),
        ..Version::new(digest, digest, reviews)
    }
}

/// What was switched off stays off. What a project was given lasts only while its hooks stay as they were.
fn keep_decisions(record: &mut Record, stored: &Record, scope: Scope) {
    let is_unchanged = stored.current.digest == record.current.digest;
    (record.enabled, record.switched_off) = (stored.enabled, stored.switched_off.clone());
    (record.secrets, record.revoked) = (stored.secrets.clone(), stored.revoked.clone());
    record.current.approved.retain(|permission| !stored.revoked.contains(permission));
    if is_unchanged || scope != Scope::Project {
        record.grants = stored.grants.clone();
    }
    if is_unchanged {
        record.current.approved = stored.current.approved.clone();
    }
    for part in record.current.parts.values_mut() {
        if let Some(same) = stored.current.parts.values().find(|known| known.fingerprint == part.fingerprint) {
            part.state = same.state;
        }
    }
}
