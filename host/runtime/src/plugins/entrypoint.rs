//! Activates each component at most once per process.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use plugward_formats::hook::event_meant_by;
use plugward_formats::options::Options;
use plugward_formats::package::Package;
use plugward_sandbox::grant::{Grant, Refusal};
use plugward_sandbox::wasm::{Call, Component, NoServices, Registration};
use plugward_sandbox::{Confinement, Environment, Failure};
use tokio::sync::OnceCell;

use super::{option_variables, secrets_of};
use crate::audit::{Action, Entry, hide_secrets};
use crate::hooks::Trigger;
use crate::store::DeclaredHook;
use crate::{Digest, Runtime};

/// Every event waits for an activation, so it must end well before any client gives up.
const TIMEOUT: Duration = Duration::from_secs(10);

/// How many of one plugin's entrypoints are kept once nothing uses them: more than the versions that
/// a session can go back to. Each holds a file open, so a daemon cannot keep all that it has met.
const MAX_KEPT: usize = 24;

/// The entrypoints that this process has met: each plugin's, oldest first.
#[derive(Default)]
pub(crate) struct Entrypoints(Mutex<HashMap<String, Vec<Arc<Entrypoint>>>>);

/// A component with one set of options.
pub(crate) struct Entrypoint {
    plugin: String,
    package: PathBuf,
    main: PathBuf,
    /// The digests of its package and its options.
    key: (Digest, Digest),
    options: Arc<Options>,
    variables: Environment,
    secrets: Vec<(String, String)>,
    missing_option: Option<String>,
    /// The one attempt: what it registered, or why it failed.
    attempt: OnceCell<Result<Arc<Activated>, String>>,
}

/// A component, and what its activation returned.
pub(crate) struct Activated {
    pub component: Component,
    pub registration: Registration,
    /// When to call each of `registration.hooks`.
    pub triggers: Vec<Trigger>,
}

impl Entrypoints {
    pub fn get(&self, package: &Package, digest: Digest, options: &Arc<Options>) -> Arc<Entrypoint> {
        let key =
            (digest, Digest::of_pieces(options.0.iter().flat_map(|(key, value)| [key.clone(), value.to_string()])));
        let new = || {
            let mut missing =
                package.options.iter().filter(|(key, spec)| spec.required && !options.0.contains_key(*key));
            Arc::new(Entrypoint {
                plugin: package.name.clone(),
                package: package.root.clone(),
                main: package.main.clone().unwrap_or_default(),
                key,
                options: options.clone(),
                variables: option_variables(package, options),
                secrets: secrets_of(package, options).map(|(key, value)| (key.to_owned(), value)).collect(),
                missing_option: missing.next().map(|(key, _)| key.clone()),
                attempt: OnceCell::new(),
            })
        };
        let mut all = self.0.lock();
        let met = all.entry(package.name.clone()).or_default();
        if let Some(known) = met.iter().find(|known| known.key == key) {
            return known.clone();
        }
        let surplus = (met.len() + 1).saturating_sub(MAX_KEPT);
        met.extract_if(..surplus, |old| Arc::strong_count(old) == 1).for_each(drop);
        met.push_mut(new()).clone()
    }
}

impl Entrypoint {
    pub fn options_digest(&self) -> Digest {
        self.key.1
    }

    /// The outcome of the attempt, if it has been made.
    fn outcome(&self) -> Option<Result<Arc<Activated>, Failure>> {
        let failure = |cause: &String| Failure::NotActivated(cause.clone());
        self.attempt.get().map(|attempt| attempt.as_ref().map(Arc::clone).map_err(failure))
    }

    /// Makes the attempt, or waits for it. [`Failure::Unavailable`] is plugward's fault, and no attempt.
    pub async fn activate(self: &Arc<Self>, runtime: &Runtime) -> Result<Arc<Activated>, Failure> {
        loop {
            if let Some(outcome) = self.outcome() {
                return outcome;
            }
            // In a task of its own, so that a caller who gives up does not cut the attempt short.
            let (this, runtime) = (self.clone(), runtime.clone());
            let task =
                tokio::spawn(async move { this.attempt.get_or_try_init(|| this.try_once(&runtime)).await.map(drop) });
            task.await
                .unwrap_or_else(|panic| Err(panic.into()))
                .map_err(|error| Failure::Unavailable(format!("{error:#}")))?;
        }
    }

    async fn try_once(self: &Arc<Self>, runtime: &Runtime) -> Result<Result<Arc<Activated>, String>> {
        if let Some(key) = &self.missing_option {
            return Ok(Err(format!(
                "needs the option `{key}`; run `plugward plugin config {} {key}=VALUE`",
                self.plugin
            )));
        }
        let (this, loader) = (self.clone(), runtime.clone());
        let load = move || {
            // The compiled code is kept under the package's digest, so it must be made from that very package.
            loader.0.store.verify(&this.key.0)?;
            loader.load_component(&this.package.join(&this.main), this.key.0)
        };
        let component =
            tokio::task::spawn_blocking(load).await?.with_context(|| format!("cannot load {}", self.main.display()))?;

        let confinement =
            Confinement::new(Grant::package_only(self.package.clone()), Environment::default(), self.variables.clone());
        let call = Call {
            confinement: confinement.clone(),
            options: self.options.clone(),
            services: Arc::new(NoServices),
            timeout: TIMEOUT,
            deadline: Instant::now() + 2 * TIMEOUT,
        };
        let attempt = match component.activate(call).await.result {
            Ok(registration) => Activated::new(component, registration).map(Arc::new),
            Err(Failure::Unavailable(cause)) => anyhow::bail!(cause),
            Err(failure) => Err(failure.to_string()),
        };
        let refusals = confinement.take_refusals().into_iter().map(|refusal| {
            let secrets = self.secrets.iter().map(|(key, value)| (&**key, value.clone()));
            Action::Refused(Refusal { target: hide_secrets(&refusal.target, secrets), ..refusal })
        });
        // The cause is in the plugin's own words, which may quote a secret in any form.
        for action in refusals.chain([Action::Activated { failed: attempt.is_err() }]) {
            runtime.audit().note(Entry::new(action).about(&self.plugin, self.key.0));
        }
        Ok(attempt)
    }
}

impl Activated {
    fn new(component: Component, registration: Registration) -> Result<Self, String> {
        if let Some((hook, meant)) = registration.hooks.iter().find_map(|it| Some((it, event_meant_by(&it.event)?))) {
            return Err(format!("hooks `{}`, which no agent sends; its source should say `{meant}`", hook.event));
        }
        let declared = registration.hooks.iter().map(|hook| DeclaredHook {
            event: hook.event.clone(),
            matcher: hook.matcher.clone(),
            guard: hook.guard,
        });
        let triggers = declared.map(Trigger::try_from).collect::<Result<_, _>>()?;
        Ok(Self { component, registration, triggers })
    }
}

impl Runtime {
    /// Loads a package's component from the cache, compiling it if it is not there.
    pub(crate) fn load_component(&self, main: &Path, package: Digest) -> Result<Component> {
        Ok(self.engine()?.load(main, &package.hex())?)
    }
}
