//! A plugin, installed for a throwaway user, so that its tests run in the real sandbox and touch nothing of the author's.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use plugward_formats::dirs::Dirs;
use plugward_formats::hook::Fixture;
use plugward_formats::permission::{Kind, Permission};
use plugward_runtime::audit::{Action, Filter};
use plugward_runtime::distribution::Choices;
use plugward_runtime::plugins::{Approval, Inspection};
use plugward_runtime::sandbox::grant::{Access, Cause, Refusal, is_protected_path};
use plugward_runtime::sandbox::wasm::Allocation;
use plugward_runtime::{Caller, Config, Runtime, Session};
use serde::Serialize;
use tempfile::TempDir;

use crate::sdk;

/// Each round of learning can only get one step further than the last, so this bounds a chain of attempts.
const MAX_ROUNDS: usize = 50;

/// Installs the plugin in `folder`, or its new version, and describes it.
pub async fn install_folder(session: &Session, folder: &Path) -> Result<Inspection> {
    let folder = folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
    let source = folder.to_str().with_context(|| format!("{} is not UTF-8", folder.display()))?;
    let report = session.install(&[source.into()], &Choices::default(), Arc::new(|_, _| {})).await?;
    if let Some(failed) = report.failed.first() {
        bail!("{}", failed.error);
    }
    let installed = report.plugins.iter().find(|plugin| !plugin.is_dependency).context("nothing was installed")?;
    session.inspect(&installed.name)
}

/// One plugin, approved, in a store, home and workspace that go when this does.
pub struct Rehearsal {
    /// The throwaway user's runtime.
    pub runtime: Runtime,
    /// The author's environment, in the throwaway workspace.
    pub caller: Caller,
    /// The plugin's `tests/*.json`, in order of name.
    pub fixtures: Vec<PathBuf>,
    name: String,
    /// The plugin's `tests/workspace`, which need not exist.
    initial_workspace: PathBuf,
    _root: TempDir,
}

/// What a plugin's tests show it to need.
#[derive(Debug, Serialize)]
pub struct Learned {
    /// The least that lets it do all that it attempted.
    pub permissions: BTreeSet<Permission>,
    /// Those among them that were not tried, because they reach outside the throwaway folders and the
    /// manifest does not ask for them. Behind each, the plugin may attempt more.
    pub untried: BTreeSet<Permission>,
}

impl Rehearsal {
    /// Installs the plugin in `folder`, sets its `options`, and approves it with all that it asks for.
    pub async fn new(folder: &Path, options: &[(String, Option<String>)], caller: &Caller) -> Result<Self> {
        let tests = folder.join("tests");
        let files = tests.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut fixtures: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "json")).collect();
        fixtures.sort();
        ensure!(!fixtures.is_empty(), "{} has no .json file; add one with events and what you expect", tests.display());

        let root = tempfile::tempdir().context("cannot make a temporary folder")?;
        let home = root.path().canonicalize()?.join("home");
        let dirs = Dirs::under(&home.with_file_name("plugward"), &home);
        let mut rehearsal = Self {
            runtime: Runtime::new(Config { allocation: Allocation::OnDemand, ..Config::new(dirs) }),
            caller: Caller { cwd: home.join("workspace"), ..caller.clone() },
            name: String::new(),
            initial_workspace: tests.join("workspace"),
            fixtures,
            _root: root,
        };
        rehearsal.reset_workspace()?;
        let session = rehearsal.session();
        rehearsal.name = install_folder(&session, folder).await?.summary.name;
        session.configure(&rehearsal.name, options).await?;
        let approval = Approval { with_optional: true, ..Approval::default() };
        if let Some(cause) = session.approve(&session.inspect(&rehearsal.name)?, &approval).await? {
            bail!("{} {cause}", rehearsal.name);
        }
        Ok(rehearsal)
    }

    /// Takes every permission away, then runs the fixtures again and again, granting what was refused.
    pub async fn learn(self) -> Result<Learned> {
        let session = self.session();
        let plugin = session.inspect(&self.name)?;
        let held: Vec<_> = plugin.permissions.into_iter().map(|status| status.request.permission).collect();
        session.revoke(&self.name, &held)?;
        let options = plugin.options.into_iter().filter_map(|option| Some((option.key, option.value?))).collect();
        let declaration_of = |needed: &Permission| {
            held.iter().find(|declared| declared.resolve(&options).ok() == needed.resolve(&options).ok()).cloned()
        };

        let mut learned = Learned { permissions: BTreeSet::new(), untried: BTreeSet::new() };
        for _ in 0..MAX_ROUNDS {
            let known = learned.permissions.len();
            for needed in self.refusals().await?.iter().filter_map(|refusal| self.permission_for(refusal)) {
                let declared = declaration_of(&needed);
                let is_safe = declared.is_some() || !reaches_outside(&needed);
                let needed = declared.unwrap_or(needed);
                match (learned.permissions.insert(needed.clone()), is_safe) {
                    (true, true) => session.grant(&self.name, &[needed])?,
                    (true, false) => _ = learned.untried.insert(needed),
                    (false, _) => {}
                }
            }
            if learned.permissions.len() == known {
                let all = learned.permissions.clone();
                learned.permissions.retain(|narrow| !all.iter().any(|wide| includes(wide, narrow)));
                return Ok(learned);
            }
        }
        bail!("{} still attempts something new after {MAX_ROUNDS} rounds; grant it a whole folder", self.name)
    }

    fn session(&self) -> Session {
        self.runtime.transient_session(&self.caller)
    }

    fn reset_workspace(&self) -> Result<()> {
        let workspace = &self.caller.cwd;
        sdk::remove_folder(workspace)?;
        if self.initial_workspace.exists() {
            sdk::copy_folder(&self.initial_workspace, workspace)?;
        }
        Ok(fs::create_dir_all(workspace.join(".git"))?)
    }

    /// Runs every fixture, and gives all refusals so far.
    async fn refusals(&self) -> Result<Vec<Refusal>> {
        self.reset_workspace()?;
        for file in &self.fixtures {
            for fixture in Fixture::read(file)? {
                self.runtime.dispatch(fixture.event(&self.caller.cwd)?, &self.caller).await;
            }
        }
        self.runtime.finish_background().await;
        let filter = Filter { plugin: Some(self.name.clone()), ..Filter::default() };
        let entries = self.runtime.audit().latest(&filter, usize::MAX)?.into_iter().map(|logged| logged.entry);
        Ok(entries
            .filter_map(|entry| if let Action::Refused(refusal) = entry.action { Some(refusal) } else { None })
            .collect())
    }

    /// What a manifest would say to allow it, if anything can.
    fn permission_for(&self, refusal: &Refusal) -> Option<Permission> {
        let anchors = [("${workspace}", &self.caller.cwd), ("~", &self.runtime.dirs().home)];
        let anchored = anchors.into_iter().find_map(|(anchor, folder)| {
            let below = Path::new(&refusal.target).strip_prefix(folder).ok()?;
            Some(Path::new(anchor).iter().chain(below).collect::<PathBuf>().to_string_lossy().into_owned())
        });
        let target = anchored.unwrap_or_else(|| refusal.target.clone());
        let can_be_granted = matches!(refusal.cause, Cause::NotGranted | Cause::Protected);
        Permission::new(refusal.kind, target).ok().filter(|_| can_be_granted)
    }
}

/// Whether it gives access to something of the author's own.
fn reaches_outside(permission: &Permission) -> bool {
    match permission.kind() {
        Kind::Read | Kind::Write => permission.target().starts_with('/'),
        Kind::Event | Kind::Power => false,
        Kind::Env | Kind::Net | Kind::Unconfined => true,
    }
}

/// Whether `wide` makes `narrow` needless. A protected path is covered only by a grant that names it.
fn includes(wide: &Permission, narrow: &Permission) -> bool {
    let access = match (wide.kind(), narrow.kind()) {
        (Kind::Read | Kind::Write, Kind::Read) => Access::Read,
        (Kind::Write, Kind::Write) => Access::Write,
        _ => return false,
    };
    let path = Path::new(narrow.target());
    let is_covered = wide.target() == narrow.target() || !is_protected_path(path, access);
    wide != narrow && path.starts_with(wide.target()) && is_covered
}
