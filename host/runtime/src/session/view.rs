//! The plugins that apply to one session, worked out once and used until something changes.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::dirs;
use plugward_formats::permission::Kind;
use plugward_formats::settings::{AfkIndex, Settings};
use plugward_formats::text;
use plugward_sandbox::grant::{Cause, Refusal};
use serde::de::IgnoredAny;

use super::Session;
use crate::Digest;
use crate::audit::{self, Entry};
use crate::plugins::{PartState, Plugin, Scope, discovery, is_hook};
use crate::policy::{Identity, Ruling};
use crate::snapshot::Snapshot;
use crate::stamps::Stamps;
use crate::store::Record;

/// A plugin that the session can see, whether or not it runs.
pub(crate) struct Visible {
    pub record: Arc<Record>,
    /// Here, and in the tool whose folder it was found in.
    pub is_enabled: bool,
    /// Whether the workspace contributed it, and not the user.
    pub is_from_project: bool,
}

impl Visible {
    /// Whether it is the implicit plugin of a scope whose settings hold nothing to run.
    pub fn is_empty_scope(&self) -> bool {
        self.record.standalone.is_some() && self.record.current.parts.is_empty()
    }
}

/// An approved plugin whose package cannot be read.
pub(crate) struct Broken {
    pub record: Arc<Record>,
    pub cause: String,
}

/// Something to tell the user once.
pub(crate) struct Notice {
    pub topic: String,
    pub text: String,
}

pub(crate) struct View {
    pub snapshot: Arc<Snapshot>,
    /// In order of name, with no two of one name.
    pub visible: Vec<Visible>,
    /// Those that are enabled, in the version that this session runs.
    pub plugins: Vec<Arc<Plugin>>,
    pub broken: Vec<Broken>,
    /// The plugins that the policy requires, and that are not among `plugins`.
    pub missing: Vec<Ruling>,
    /// Problems with settings and with discovered folders.
    pub diagnostics: Vec<Diagnostic>,
    pub notices: Vec<Notice>,
    stamps: Stamps,
}

impl View {
    pub(super) fn build(
        session: &Session,
        mut snapshot: Arc<Snapshot>,
        pins: &HashMap<String, Digest>,
    ) -> Result<Self> {
        let runtime = &session.runtime;
        let project = session.workspace().filter(|workspace| snapshot.store.trusted_workspaces.contains(*workspace));
        let project_files: Vec<_> =
            project.into_iter().flat_map(Settings::project_files).map(|(path, _)| path).collect();
        let roots: Vec<_> =
            [&*runtime.dirs().home].into_iter().chain(project).map(|base| base.join(".afk/plugins")).collect();
        let indexes: Vec<_> = roots.iter().map(|root| root.join(AfkIndex::FILE)).collect();
        let mut stamps = Stamps::take(roots.iter().chain(&indexes).chain(&project_files));

        let mut diagnostics = snapshot.diagnostics.clone();
        refuse_project_variables(session, &project_files, &mut diagnostics);
        let found: Vec<_> = roots
            .iter()
            .map(|root| discovery::scan(runtime, &snapshot, root, &mut diagnostics))
            .collect::<Result<_>>()?;
        if found.iter().any(|found| !found.is_empty()) {
            snapshot = runtime.snapshot()?;
        }
        let mut implicit = Vec::new();
        let managed = (!snapshot.policy.hook_files().is_empty()).then_some(Path::new(dirs::MANAGED));
        for (scope, base) in
            [(Scope::Managed, managed), (Scope::User, Some(&*runtime.dirs().config)), (Scope::Project, project)]
        {
            let Some(base) = base else { continue };
            let (server_files, servers) = (session.server_files(scope), session.given_servers(scope));
            stamps.add(Stamps::take(server_files.iter().map(|(path, _)| path)));
            let standalone = runtime.read_standalone(&snapshot, scope, base, &server_files, &servers, &mut diagnostics);
            stamps.add(Stamps::take(&standalone.scripts));
            implicit.push(standalone.visible);
        }
        let mut visible = visible(&snapshot, implicit, &found);
        for Visible { record, is_enabled, .. } in &mut visible {
            *is_enabled |= snapshot.policy.imposes(Identity::of(record, &record.current));
        }
        let stamps = stamps.without(&snapshot.stamps);
        let mut view = Self {
            snapshot,
            visible: Vec::new(),
            plugins: Vec::new(),
            broken: Vec::new(),
            missing: Vec::new(),
            diagnostics,
            notices: Vec::new(),
            stamps,
        };
        visible
            .iter()
            .filter(|plugin| plugin.is_enabled && !plugin.is_empty_scope())
            .for_each(|plugin| view.load(session, plugin, pins));
        let users_own = visible.iter().find(|it| it.is_enabled && it.record.name == Scope::User.plugin_name());
        let lost_hooks = users_own.zip(view.snapshot.diagnostics.iter().find(|problem| hides_hooks(&problem.path)));
        view.broken
            .extend(lost_hooks.map(|(own, problem)| Broken { record: own.record.clone(), cause: problem.to_string() }));
        view.notices.extend(view.diagnostics.iter().map(|it| Notice { topic: it.to_string(), text: it.to_string() }));
        view.visible = visible;
        Ok(Self { missing: session.unmet_requirements(&view), ..view })
    }

    fn load(&mut self, session: &Session, visible: &Visible, pins: &HashMap<String, Digest>) {
        let Visible { record, .. } = visible;
        let (id, name) = (record.id(), &record.name);
        let version = self.snapshot.policy.version_to_run(record, record.version_for(pins.get(&id)));
        let (policy, identity) = (&self.snapshot.policy, Identity::of(record, version));
        let notice = |ruling: Ruling| Notice { topic: format!("{name} {ruling}"), text: format!("{name}: {ruling}") };
        if let Some(bar) = session.bar_to(policy, identity) {
            return self.notices.push(notice(bar));
        }
        if record.newest().has(PartState::Waiting) && (record.pending.is_some() || !policy.imposes(identity)) {
            let what = if record.pending.is_some() { format!("an update of {name}") } else { name.clone() };
            let text = format!("{what} waits for your review and does not run; see `plugward plugin approve {name}`");
            self.notices.push(Notice { topic: format!("{id} waits {}", record.newest().digest), text });
        }
        let key = (id, version.digest);
        let loaded = self.snapshot.loaded.lock().get(&key).cloned();
        let load = || Plugin::load(&session.runtime, &self.snapshot, visible, version).map(Arc::new);
        match loaded.map_or_else(load, Ok) {
            Ok(plugin) => {
                self.snapshot.loaded.lock().insert(key, plugin.clone());
                self.notices.extend(session.restrictions_on(policy, record, &plugin).into_iter().map(notice));
                self.plugins.push(plugin);
            }
            Err(error) if version.parts.keys().any(|part| is_hook(part) && version.approves(part)) => {
                self.broken.push(Broken { record: record.clone(), cause: format!("{error:#}") })
            }
            Err(error) => {
                self.notices.push(Notice { topic: format!("{} broken", key.0), text: format!("{name}: {error:#}") })
            }
        }
    }

    pub(super) fn is_current(&self, snapshot: &Arc<Snapshot>) -> bool {
        Arc::ptr_eq(&self.snapshot, snapshot) && self.stamps.are_current()
    }

    /// The packages whose code the session has begun to run, by plugin id.
    pub(super) fn pins(&self) -> impl Iterator<Item = (String, Digest)> {
        let running = self.plugins.iter().filter(|plugin| plugin.version.has(PartState::Approved));
        running.map(|plugin| (plugin.id.clone(), plugin.version.digest))
    }

    pub fn find(&self, name: &str) -> Result<&Visible> {
        let found = self.visible.iter().find(|plugin| plugin.record.name == name);
        found.ok_or_else(|| anyhow!("no plugin is named `{name}`; see `plugward plugin list`"))
    }
}

/// Whether a slip in a settings file keeps its hooks, which may be guards, from being read.
fn hides_hooks(file: &Path) -> bool {
    let may_have_hooks = text::read(file).map_or(true, |text| text.contains("hooks"));
    may_have_hooks && text::read_json::<IgnoredAny>(file).is_err()
}

/// Of two namesakes the user's own wins, so that a project cannot push a guard aside.
fn visible(snapshot: &Snapshot, mut visible: Vec<Visible>, found_by_root: &[Vec<discovery::Found>]) -> Vec<Visible> {
    let records = &snapshot.store.records;
    let installed = records.iter().filter(|record| record.source.is_installed());
    visible.extend(installed.map(|record| Visible {
        record: record.clone(),
        is_enabled: record.enabled,
        is_from_project: false,
    }));
    for (rank, found) in found_by_root.iter().enumerate() {
        visible.extend(found.iter().filter_map(|found| {
            let record =
                records.iter().find(|record| record.name == found.name && record.source == found.source)?.clone();
            Some(Visible { is_enabled: record.enabled && found.is_enabled, is_from_project: rank > 0, record })
        }));
    }
    let mut names = HashSet::new();
    visible.retain(|plugin| names.insert(plugin.record.name.clone()));
    visible.sort_by(|a, b| a.record.name.cmp(&b.record.name));
    visible
}

/// A repository must not be able to hand the user's secrets to a plugin.
fn refuse_project_variables(session: &Session, files: &[impl AsRef<Path>], diagnostics: &mut Vec<Diagnostic>) {
    for file in files.iter().map(AsRef::as_ref) {
        let asked = Settings::read(&[file.to_owned()], diagnostics).plugin_hook_env;
        if asked.is_empty() {
            continue;
        }
        let fix = format!("move it to {}", session.runtime.dirs().config_file().display());
        diagnostics.push(Diagnostic::warning(file, "`pluginHookEnv` is refused in a project's file").with_fix(fix));
        if session.claim_notice(&format!("refused {}", file.display())) {
            for (plugin, name) in asked.iter().flat_map(|(plugin, names)| names.iter().map(move |name| (plugin, name)))
            {
                let entry = Entry::new(audit::Action::Refused(Refusal::new(Kind::Env, name, Cause::NotGranted)));
                session.runtime.audit().note(Entry { plugin: Some(plugin.clone()), ..entry.in_session(session.id()) });
            }
        }
    }
}
