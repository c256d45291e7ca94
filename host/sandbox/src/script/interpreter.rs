//! An interpreter's compiled code, and running a script in a fresh instance of it.

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use tokio::time::timeout;
use wasmtime::component::HasSelf;

use super::system::bindings::{Node, NodePre};
use super::system::{Ended, Invocation};
use super::{Language, Launch};
use crate::grant::Places;
use crate::process::{Limits, Output};
use crate::wasm::admission::Purpose;
use crate::wasm::host::{self, Host};
use crate::wasm::{Call, Engine, NoServices, crash};
use crate::{Confinement, Failure};

/// How long a script runs before a real process takes over, if one can. Heavy work is faster there.
const PATIENCE: Duration = Duration::from_secs(2);

/// One run of a script.
pub struct Run<'a> {
    /// What to run.
    pub launch: &'a Launch,
    /// The folder to start in.
    pub cwd: &'a Path,
    /// What it may touch, and its environment.
    pub confinement: &'a Confinement,
    /// Its standard input.
    pub input: &'a str,
    /// How long it may take.
    pub timeout: Duration,
    /// Whether local time is UTC.
    pub is_utc: bool,
    /// Whether the caller can run the command in a real process instead.
    pub can_hand_over: bool,
}

/// How a run ended.
#[derive(Debug)]
pub enum Ending {
    /// As a real process would have.
    Exited(Output),
    /// It changed nothing, and a real process should take this one event.
    HandedOver,
    /// The script needs a real process.
    Unsupported {
        /// What it used.
        what: String,
        /// Whether it had changed nothing, and can be handed over.
        is_repeatable: bool,
    },
    /// A real process should have taken over, but it was too late for that, so it went on to this end.
    Overran(Result<Output, Failure>),
    /// It gave no result, and a real process would have done no better.
    Failed(Failure),
}

/// The interpreter of one language, which all plugins share. Nothing of one run reaches the next.
#[derive(Clone)]
pub struct Interpreter {
    engine: Engine,
    pre: NodePre<Host>,
}

impl Interpreter {
    /// Compiles the component that was built from the [sources](Language::sources) of `language` into the cache.
    pub fn prepare(engine: &Engine, language: Language, component: &Path) -> Result<()> {
        engine.compile_into_cache(component, language.key())?;
        Self::load(engine, language).map(drop).context("the compiled interpreter cannot be loaded")
    }

    /// Whether the cache holds the interpreter.
    pub fn is_prepared(engine: &Engine, language: Language) -> bool {
        engine.entry(language.key()).exists()
    }

    /// Loads the interpreter from the cache. It blocks for some milliseconds, and never compiles.
    pub fn load(engine: &Engine, language: Language) -> Option<Self> {
        let entry = engine.entry(language.key());
        let link = || {
            let component = entry.read(engine.wasmtime())?;
            let mut linker = host::linker(engine.wasmtime()).ok()?;
            Node::add_to_linker::<_, HasSelf<Host>>(&mut linker, |host| host).ok()?;
            linker.instantiate_pre(&component).and_then(NodePre::new).ok()
        };
        let pre = link();
        if pre.is_none() {
            // Left in place, a damaged one would count as prepared, and be checked at every event.
            entry.remove();
        }
        Some(Self { engine: engine.clone(), pre: pre? })
    }

    /// Runs a script to its end, or as far as this tier can. Dropping the future stops it.
    pub async fn run(&self, run: Run<'_>) -> Ending {
        let deadline = Instant::now() + run.timeout;
        let slot = match self.engine.share().admit(Purpose::Hook, deadline).await {
            Ok(slot) => slot,
            Err(failure) => return Ending::Failed(failure),
        };
        let repeatable = Arc::new(AtomicBool::new(run.can_hand_over));
        let is_repeatable = || repeatable.load(Ordering::Relaxed);
        let mut host = Host::new(run.call(deadline), Purpose::Hook, None);
        host.repeatable = Some(repeatable.clone());
        let mut store = host.into_store(self.engine.wasmtime());
        let invocation = run.invocation();
        let (start, patience) = (Instant::now(), PATIENCE.min(run.timeout / 2));
        let ended = {
            let guest = pin!(async {
                let instance = self.pre.instantiate_async(&mut store).await.map_err(crash::while_instantiating)?;
                instance.call_run(&mut store, &invocation).await
            });
            let mut guest = pin!(self.engine.ticker().during(guest));
            match timeout(patience, &mut guest).await {
                Err(_) if is_repeatable() => return Ending::HandedOver,
                Err(_) => timeout(run.timeout - patience, guest).await,
                ended => ended,
            }
        };
        slot.vacate(store, start);
        let within_limit = |output: Output| {
            let checked = Limits::default().check_output(output.stdout.len().max(output.stderr.len()), run.input.len());
            checked.map(|()| output).map_err(|exceeded| Failure::Crashed(exceeded.to_string()))
        };
        let failure = match ended.map(|ended| ended.map_err(wasmtime::Error::downcast::<Ended>)) {
            Ok(Err(Ok(Ended(ending)))) => {
                return match ending {
                    Ending::Exited(output) => within_limit(output).map_or_else(Ending::Failed, Ending::Exited),
                    Ending::Overran(result) => Ending::Overran(result.and_then(within_limit)),
                    ending => ending,
                };
            }
            // A real process has more memory and a deeper stack.
            _ if is_repeatable() => return Ending::HandedOver,
            Ok(Err(Err(trap))) => crash::explain(&trap, ""),
            Ok(Ok(())) => Failure::Unavailable("its interpreter gave no result".into()),
            Err(_) => Failure::TimedOut(run.timeout),
        };
        Ending::Overran(Err(failure))
    }
}

impl Run<'_> {
    fn call(&self, deadline: Instant) -> Call {
        let mut confinement = self.confinement.clone();
        // A script sees the same files in this tier as in a process.
        confinement.grant.places = Arc::new(Places { has_programs: true, ..Places::clone(&confinement.grant.places) });
        Call { confinement, options: Arc::default(), services: Arc::new(NoServices), timeout: self.timeout, deadline }
    }

    fn invocation(&self) -> Invocation {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let cwd = text(&self.cwd.canonicalize().unwrap_or_else(|_| self.cwd.into()));
        let variables = self.confinement.variables().chain([("PWD", cwd.as_str())]);
        let path = text(&self.launch.path);
        // A script's path names its package's digest, so one version cannot leave code for the next.
        let key = hex::encode(&Sha256::new_with_prefix(self.launch.language.key()).chain_update(&path).finalize()[..8]);
        let data = self.confinement.grant.rights.data.as_deref().unwrap_or(Path::new("/"));
        Invocation {
            arguments: self.launch.arguments.clone(),
            variables: variables.map(|(name, value)| (name.into(), value.into())).collect(),
            input: self.input.into(),
            cache: text(&data.join(format!(".compiled-{key}"))),
            is_utc: self.is_utc,
            path,
            cwd,
        }
    }
}
