//! Which command hooks the `script` tier takes, and the interpreters that they share.
//!
//! The runtime downloads nothing. Whoever embeds it builds an interpreter from its
//! [sources](Language::sources), and hands it to [`Runtime::prepare_interpreter`].

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use parking_lot::Mutex;
use plugward_formats::dirs;
use plugward_formats::package::Package;
pub use plugward_sandbox::script::Language;
use plugward_sandbox::script::{Interpreter, Launch, Survey};
use tokio::sync::OnceCell;

use crate::policy::{Action, Tier};
use crate::stamps::Stamps;
use crate::{Digest, Runtime};

/// What a process knows of scripts.
#[derive(Default)]
pub(crate) struct Scripts {
    interpreters: [OnceCell<Interpreter>; Language::ALL.len()],
    /// By plugin, and by path.
    known: Mutex<HashMap<(String, PathBuf), Arc<Script>>>,
    wanted: Mutex<BTreeSet<Language>>,
}

/// One plugin's script, as long as its files stay as they are.
pub(crate) struct Script {
    survey: Survey,
    stamps: Stamps,
    /// Where `stopped_at` is kept for other processes.
    note: PathBuf,
    /// What it was once caught using that only a real process has.
    stopped_at: OnceLock<String>,
}

impl Script {
    /// Sends the script to the `process` tier, until its text changes.
    pub fn move_to_process(&self, stopped_at: &str) {
        _ = self.stopped_at.set(stopped_at.into());
        // Without the note, the next process finds out for itself.
        _ = self.note.parent().map_or(Ok(()), dirs::create_private).and_then(|()| fs::write(&self.note, stopped_at));
    }
}

/// A command that is about to run, or that might.
pub(crate) struct Candidate<'a> {
    /// The id of its plugin.
    pub owner: &'a str,
    pub package: &'a Package,
    /// Its words, unless it takes a shell to find them.
    pub words: Option<Vec<String>>,
    pub cwd: &'a Path,
    pub variables: &'a [(&'a str, &'a str)],
    pub is_unconfined: bool,
}

/// A command that the `script` tier can take, given an interpreter.
pub(crate) struct Eligible {
    pub launch: Launch,
    pub script: Arc<Script>,
    pub is_utc: bool,
}

impl Runtime {
    /// Whether the interpreter of `language` is ready for use.
    pub fn has_interpreter(&self, language: Language) -> bool {
        self.engine().is_ok_and(|engine| Interpreter::is_prepared(engine, language))
    }

    /// Compiles the interpreter that was built as `component`, for all of the user's plugins. It blocks for seconds.
    pub fn prepare_interpreter(&self, language: Language, component: &Path) -> Result<()> {
        Interpreter::prepare(self.engine()?, language, component)
    }

    /// The interpreters that are not ready, and that would run hooks which this process has approved.
    pub fn wanted_interpreters(&self) -> Vec<Language> {
        self.0.scripts.wanted.lock().iter().copied().filter(|language| !self.has_interpreter(*language)).collect()
    }

    pub(crate) fn want_interpreter(&self, language: Language) {
        self.0.scripts.wanted.lock().insert(language);
    }

    pub(crate) async fn interpreter(&self, language: Language) -> Option<&Interpreter> {
        let load = || async {
            let engine = self.engine().ok().filter(|_| self.has_interpreter(language)).ok_or(())?.clone();
            tokio::task::spawn_blocking(move || Interpreter::load(&engine, language)).await.ok().flatten().ok_or(())
        };
        self.0.scripts.interpreters[language as usize].get_or_try_init(load).await.ok()
    }

    pub(crate) fn allows_processes(&self) -> bool {
        self.policy().is_ok_and(|policy| policy.permits(Action::UseTier(Tier::Process)))
    }

    /// The script that `candidate` runs, or why it needs a real process.
    pub(crate) fn eligible(&self, candidate: &Candidate<'_>) -> Result<Eligible, String> {
        let launch = candidate.words.as_ref().and_then(|words| Launch::of(words, candidate.cwd));
        let launch = launch.ok_or("its command is not just python3 or node with a script")?;
        if self.snapshot().is_ok_and(|snapshot| snapshot.settings.enable_script_tier == Some(false)) {
            return Err("enableScriptTier is false".into());
        }
        if candidate.is_unconfined && self.allows_processes() {
            return Err("it runs unconfined".into());
        }
        if let Some(variable) = launch.obstacle(candidate.variables) {
            return Err(format!("{variable} changes how {} behaves", launch.language));
        }
        let (script, is_utc) = (self.script(candidate, &launch), is_utc(candidate.variables));
        if let Some(obstacle) = &script.survey.obstacle {
            return Err(obstacle.clone());
        }
        if script.survey.uses_local_time && !is_utc {
            return Err("it uses local time, and that is not UTC".into());
        }
        // With no process to move to, its other events can still be answered.
        match script.stopped_at.get().filter(|_| self.allows_processes()) {
            Some(what) => Err(format!("it was seen to use {what}")),
            None => Ok(Eligible { launch, script: script.clone(), is_utc }),
        }
    }

    fn script(&self, candidate: &Candidate<'_>, launch: &Launch) -> Arc<Script> {
        let key = (candidate.owner.to_owned(), launch.path.clone());
        let known = self.0.scripts.known.lock().get(&key).cloned();
        known.filter(|script| script.stamps.are_current()).unwrap_or_else(|| {
            let survey = Survey::take(launch, &candidate.package.root, &candidate.package.name);
            let name = Digest::of_pieces([candidate.owner, &survey.digest]).hex();
            let note = self.0.dirs.cache.join("moved-scripts").join(name);
            let stopped_at = fs::read_to_string(&note).map(OnceLock::from).unwrap_or_default();
            let script = Arc::new(Script { stamps: Stamps::take(&survey.files), survey, note, stopped_at });
            self.0.scripts.known.lock().insert(key, script.clone());
            script
        })
    }
}

/// Whether a process with these variables has UTC as its local time. A zone with no plain name does not count.
fn is_utc(variables: &[(&str, &str)]) -> bool {
    let system = Path::new("/etc/localtime");
    match variables.iter().find(|(name, _)| *name == "TZ") {
        Some((_, zone)) => matches!(*zone, "" | "UTC" | "Etc/UTC"),
        None => system.read_link().map_or_else(|_| !system.exists(), |zone| zone.ends_with("UTC")),
    }
}
