//! An agent's session as plugward sees it: a workspace, and the plugins that apply there.

mod view;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use plugward_formats::dirs::{self, Dirs};
use plugward_formats::hook::Event;
use plugward_sandbox::grant::{Grant, Places};
use plugward_sandbox::{Confinement, Environment};

pub(crate) use view::{View, Visible};

use crate::catalog::ScopedHooks;
use crate::conversation::Profile;
use crate::hooks::Trial;
use crate::mcp::Servers;
use crate::plugins::Plugin;
use crate::store::Lease;
use crate::workspace::{self, real_path};
use crate::{Digest, Runtime};

/// How many sessions stay in memory. Any other is read back from its lease.
const MAX_REMEMBERED: usize = 256;

/// Who is asking. A daemon serves many callers, and nothing of its own may stand in for theirs.
#[derive(Debug, Clone)]
pub struct Caller {
    /// Its working folder.
    pub cwd: PathBuf,
    /// Its environment, from which plugins get the variables that they are granted.
    pub environment: Environment,
    /// How long it will wait for the answer to one event.
    pub patience: Duration,
}

impl Caller {
    /// This process, asking for itself.
    pub fn this_process() -> Self {
        let cwd = std::env::current_dir().unwrap_or_default();
        Self { cwd, environment: Environment::of_process(), patience: Duration::from_secs(600) }
    }
}

/// A handle on one session. It is cheap to clone, and always sees the store as it is now.
#[derive(Clone)]
pub struct Session {
    pub(crate) runtime: Runtime,
    pub(crate) environment: Environment,
    pub(crate) places: Arc<Places>,
    /// The hooks of the skills and agents that this handle has in use.
    pub(crate) scoped_hooks: Vec<ScopedHooks>,
    pub(crate) audience: Audience,
    pub(crate) trial: Option<Arc<Trial>>,
    /// The embedder's own folders of skills.
    pub(crate) skill_folders: Vec<PathBuf>,
    /// The agent that this handle acts for, inside a conversation.
    pub(crate) agent: Option<Arc<Profile>>,
    state: Arc<State>,
}

/// The plugins whose hooks hear a handle's events, beside its scoped hooks.
#[derive(Clone, Copy)]
pub(crate) enum Audience {
    All,
    /// The managed hooks, and the plugins that the policy requires.
    Imposed,
    None,
}

impl Audience {
    pub fn includes(self, plugin: &Plugin) -> bool {
        matches!((self, plugin.is_imposed), (Self::All, _) | (Self::Imposed, true))
    }
}

struct State {
    /// Empty for a command's own session, which nothing outlives.
    id: String,
    leased_at: Instant,
    /// Where it began, as far as this process knows.
    start: PathBuf,
    /// The transcript as the client wrote it, and the places that follow from it.
    transcript: Option<String>,
    places: Arc<Places>,
    pins: Mutex<HashMap<String, Digest>>,
    noticed: Mutex<HashSet<String>>,
    view: Mutex<Option<Arc<View>>>,
    servers: Servers,
}

#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, Arc<State>>>);

impl Runtime {
    /// A session with no id and no lease, in the caller's working folder. Commands use one.
    pub fn transient_session(&self, caller: &Caller) -> Session {
        self.session("", None, &caller.cwd, caller)
    }

    /// The session of this id. If it is new, its workspace is fixed now, as the one that holds `start`.
    pub fn session(&self, id: &str, transcript: Option<&str>, start: &Path, caller: &Caller) -> Session {
        let remembered = self.0.sessions.0.lock().get(id).cloned();
        let state = match remembered {
            Some(state) if state.leased_at.elapsed() < Lease::TERM / 24 => state,
            stale => self.begin_session(
                id,
                transcript,
                stale.and_then(|it| it.places.workspace.clone()).as_deref().unwrap_or(start),
            ),
        };
        let places = match state.transcript.as_deref() == transcript {
            true => state.places.clone(),
            false => {
                Arc::new(Places { transcript: transcript_file(self.dirs(), transcript), ..(*state.places).clone() })
            }
        };
        Session {
            runtime: self.clone(),
            environment: caller.environment.clone(),
            places,
            scoped_hooks: Vec::new(),
            skill_folders: Vec::new(),
            agent: None,
            audience: Audience::All,
            trial: None,
            state,
        }
    }

    /// The session that `event` belongs to.
    pub fn session_of(&self, event: &Event, caller: &Caller) -> Session {
        let is_known = self.0.sessions.0.lock().contains_key(&event.session_id);
        // The client's own word on its project beats a folder that the agent may have moved to.
        let named = || {
            [caller.environment.get("CLAUDE_PROJECT_DIR"), event.cwd.as_deref()].into_iter().flatten().map(Path::new)
        };
        let start = if is_known { None } else { named().find(|folder| folder.is_absolute() && folder.is_dir()) };
        self.session(&event.session_id, event.transcript_path.as_deref(), start.unwrap_or(&caller.cwd), caller)
    }

    fn begin_session(&self, id: &str, transcript: Option<&str>, start: &Path) -> Arc<State> {
        let workspace = workspace::find(start, &real_path(&self.dirs().home));
        // On a read-only store the session lives in this process alone.
        let kept = (!id.is_empty()).then(|| self.0.store.lease(id, workspace.as_deref()).ok()).flatten();
        let lease = kept.unwrap_or(Lease { workspace, ..Lease::default() });
        let state = Arc::new(State {
            id: id.to_owned(),
            leased_at: Instant::now(),
            start: real_path(start),
            transcript: transcript.map(str::to_owned),
            places: Arc::new(places(self.dirs(), lease.workspace, transcript)),
            pins: Mutex::new(lease.pins),
            noticed: Mutex::default(),
            view: Mutex::default(),
            servers: Servers::default(),
        });
        if !id.is_empty() {
            let mut sessions = self.0.sessions.0.lock();
            if sessions.len() >= MAX_REMEMBERED {
                let oldest = sessions.values().map(|state| state.leased_at).min();
                sessions.retain(|_, state| Some(state.leased_at) != oldest);
            }
            sessions.insert(id.to_owned(), state.clone());
        }
        state
    }
}

impl Session {
    /// The id that the agent gave it, or empty.
    pub fn id(&self) -> &str {
        &self.state.id
    }

    /// The repository or folder that it works in. A session begun at home has none.
    pub fn workspace(&self) -> Option<&Path> {
        self.places.workspace.as_deref()
    }

    /// The folder of its workspace in which it began.
    pub fn folder(&self) -> Option<&Path> {
        self.workspace()
            .map(|workspace| if self.state.start.starts_with(workspace) { &self.state.start } else { workspace })
    }

    /// The folder in which it began, workspace or not.
    pub(crate) fn cwd(&self) -> &Path {
        &self.state.start
    }

    /// Gives up the session's lease.
    pub fn end(&self) {
        self.runtime.0.sessions.0.lock().remove(self.id());
        // A lease that cannot be ended expires.
        _ = self.runtime.0.store.end_lease(self.id());
    }

    /// The plugins that apply at this moment.
    pub(crate) fn view(&self) -> Result<Arc<View>> {
        let snapshot = self.runtime.snapshot()?;
        let last = self.state.view.lock().clone();
        if let Some(view) = last.filter(|view| view.is_current(&snapshot)) {
            return Ok(view);
        }
        let mut pins = self.state.pins.lock();
        let view = Arc::new(View::build(self, snapshot, &pins)?);
        let new_pins: Vec<_> = view.pins().filter(|(id, digest)| pins.get(id) != Some(digest)).collect();
        if !self.id().is_empty() && !new_pins.is_empty() {
            _ = self.runtime.0.store.pin(self.id(), &new_pins);
            pins.extend(new_pins);
        }
        *self.state.view.lock() = Some(view.clone());
        self.state.servers.follow(&view);
        Ok(view)
    }

    /// Looks again at the plugins in folders, and at whatever else may have changed with no sign.
    pub fn forget_view(&self) {
        self.state.view.lock().take();
    }

    /// A handle on the same session, whose events reach only these plugins.
    pub(crate) fn heard_by(&self, audience: Audience) -> Self {
        Self { audience, ..self.clone() }
    }

    pub(crate) fn servers(&self) -> &Servers {
        &self.state.servers
    }

    /// The bounds for one run of `plugin`'s code in this session.
    pub(crate) fn confinement(&self, plugin: &Plugin) -> Confinement {
        Confinement::new(self.grant_of(plugin), self.environment.clone(), plugin.variables.clone())
    }

    pub(crate) fn grant_of(&self, plugin: &Plugin) -> Grant {
        Grant { rights: plugin.rights.clone(), places: self.places.clone() }
    }

    /// Whether the user has yet to hear of `topic` in this session. If so, the caller must tell them.
    pub(crate) fn claim_notice(&self, topic: &str) -> bool {
        let is_new_here = {
            let mut noticed = self.state.noticed.lock();
            !noticed.contains(topic) && noticed.insert(topic.to_owned())
        };
        is_new_here && (self.id().is_empty() || self.runtime.0.store.claim_notice(self.id(), topic).unwrap_or(true))
    }
}

fn places(dirs: &Dirs, workspace: Option<PathBuf>, transcript: Option<&str>) -> Places {
    let real = |paths: &[&Path]| paths.iter().map(|path| real_path(path)).collect();
    Places {
        git_folders: workspace.as_deref().and_then(workspace::git_folder).into_iter().collect(),
        workspace,
        home: Some(real_path(&dirs.home)),
        temp: real(&[Path::new("/tmp"), Path::new("/var/tmp"), Path::new("/dev/shm")]),
        transcript: transcript_file(dirs, transcript),
        forbidden: real(&own_folders(dirs)),
        has_programs: false,
    }
}

/// A right to the transcript must never become a right to a whole folder, or to plugward's other files.
fn transcript_file(dirs: &Dirs, written: Option<&str>) -> Option<PathBuf> {
    let path = real_path(written.map(Path::new).filter(|path| path.is_absolute() && !path.is_dir())?);
    let is_in = |folder: &Path| path.starts_with(real_path(folder));
    (is_in(&dirs.transcripts()) || !own_folders(dirs).into_iter().any(is_in)).then_some(path)
}

fn own_folders(dirs: &Dirs) -> [&Path; 4] {
    [&dirs.store, &dirs.config, &dirs.cache, Path::new(dirs::MANAGED)]
}
