//! Calling a component: admit, instantiate, run to a deadline, throw the instance away.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use plugward_formats::hook::{Answer, Event};
use plugward_formats::options::Options;
use wasmtime::Store;
use wasmtime::component::{ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower};

use super::admission::{Purpose, Share};
use super::api::{Registration, VERSION};
use super::host::Host;
use super::ticker::Ticker;
use super::{LogLine, Services, crash, hook};
use crate::{Confinement, Exceeded, Failure};

/// The most bytes in the result of a skill or tool, and in what `activate` shares with handlers.
const MAX_RESULT_BYTES: usize = 16 << 20;

/// The most hooks, skills, agents and tools in one registration.
const MAX_REGISTERED: usize = 4096;

/// What one call runs under.
#[derive(Clone)]
pub struct Call {
    /// What it may touch. Refusals are recorded here.
    pub confinement: Confinement,
    /// The plugin's options.
    pub options: Arc<Options>,
    /// What serves its imports.
    pub services: Arc<dyn Services>,
    /// How long it may run, once it has a slot.
    pub timeout: Duration,
    /// When it must end, however long it waited for a slot.
    pub deadline: Instant,
}

/// How a call ended.
#[derive(Debug)]
pub struct Finished<T> {
    /// What the handler returned, or why it did not.
    pub result: Result<T, Failure>,
    /// What it logged, then what it printed.
    pub log: Vec<LogLine>,
}

impl<T> Finished<T> {
    /// Passes the result through a check. One that fails it counts as a crash.
    fn checked<U, E: ToString>(self, check: impl FnOnce(T) -> Result<U, E>) -> Finished<U> {
        let check = |value| check(value).map_err(|error| Failure::Crashed(error.to_string()));
        Finished { result: self.result.and_then(check), log: self.log }
    }
}

/// A plugin's code, ready to be called. Clones share the plugin's slots.
///
/// Calls need a tokio runtime with time and I/O. Dropping a call's future stops it.
#[derive(Clone)]
pub struct Component(Arc<Linked>);

struct Linked {
    pre: InstancePre<Host>,
    activate: ComponentExportIndex,
    handle_hook: ComponentExportIndex,
    run_skill: ComponentExportIndex,
    call_tool: ComponentExportIndex,
    share: Share,
    ticker: Arc<Ticker>,
}

impl Component {
    /// `pre` has been checked against the PluginApi.
    pub(super) fn new(pre: InstancePre<Host>, share: Share, ticker: Arc<Ticker>) -> Self {
        let handlers = pre.component().get_export_index(None, format!("plugward:plugin/handlers@{VERSION}"));
        let [activate, handle_hook, run_skill, call_tool] = ["activate", "handle-hook", "run-skill", "call-tool"]
            .map(|name| pre.component().get_export_index(handlers.as_ref(), name).expect("checked when linked"));
        Self(Arc::new(Linked { pre, activate, handle_hook, run_skill, call_tool, share, ticker }))
    }

    /// Asks the plugin what it offers.
    pub async fn activate(&self, call: Call) -> Finished<Registration> {
        self.run(Host::new(call, Purpose::Hook, None), self.0.activate, ()).await.checked(check_registration)
    }

    /// Runs the hook at `index` of the registration.
    pub async fn handle_hook(&self, call: Call, index: u32, shared: &[u8], event: &Arc<Event>) -> Finished<Answer> {
        let host = Host::new(call, Purpose::Hook, Some(event.clone()));
        self.run(host, self.0.handle_hook, (index, shared, hook::Event::from(&**event))).await.checked(hook::answer)
    }

    /// Runs the skill at `index` of the registration.
    pub async fn run_skill(&self, call: Call, index: u32, shared: &[u8], arguments: &str) -> Finished<String> {
        let host = Host::new(call, Purpose::Task, None);
        self.run(host, self.0.run_skill, (index, shared, arguments)).await.checked(check_text)
    }

    /// Runs the tool at `index` of the registration.
    pub async fn call_tool(&self, call: Call, index: u32, shared: &[u8], input: &str) -> Finished<String> {
        let host = Host::new(call, Purpose::Task, None);
        self.run(host, self.0.call_tool, (index, shared, input)).await.checked(check_text)
    }

    async fn run<P, R>(&self, host: Host, handler: ComponentExportIndex, arguments: P) -> Finished<R>
    where
        P: ComponentNamedList + Lower,
        R: Lift + 'static,
    {
        let Call { timeout, deadline, .. } = host.call;
        let slot = match self.0.share.admit(host.purpose, deadline).await {
            Ok(slot) => slot,
            Err(failure) => return Finished { result: Err(failure), log: Vec::new() },
        };
        let start = Instant::now();
        let allowed = timeout.min(deadline.saturating_duration_since(start));
        let mut store = host.into_store(self.0.pre.engine());
        // The timer ends a call that waits, and one that computes once the ticker makes it yield.
        let ended = {
            let guest = pin!(self.enter(&mut store, handler, arguments));
            tokio::time::timeout_at((start + allowed).into(), self.0.ticker.during(guest)).await
        };
        let log = &mut store.data_mut().log;
        let result = match ended {
            Ok(Ok(returned)) => returned.map_err(|message| Failure::Returned(hook::shortened(message))),
            Ok(Err(error)) => Err(crash::explain(&error, &log.last_words())),
            Err(_) => Err(Failure::TimedOut(allowed)),
        };
        let log = log.finish();
        // A task's subagents, and whatever a failed call was waiting for, must stop before it returns.
        if result.is_ok() && store.data().purpose == Purpose::Hook {
            slot.vacate(store, start);
        }
        Finished { result, log }
    }

    async fn enter<P, R>(
        &self,
        store: &mut Store<Host>,
        handler: ComponentExportIndex,
        arguments: P,
    ) -> wasmtime::Result<Result<R, String>>
    where
        P: ComponentNamedList + Lower,
        R: Lift + 'static,
    {
        let instance = self.0.pre.instantiate_async(&mut *store).await.map_err(crash::while_instantiating)?;
        let (returned,) = instance.get_typed_func(&mut *store, handler)?.call_async(store, arguments).await?;
        Ok(returned)
    }
}

fn check_text(text: String) -> Result<String, Exceeded> {
    if text.len() > MAX_RESULT_BYTES { Err(Exceeded::bytes(MAX_RESULT_BYTES as u64, "in a result")) } else { Ok(text) }
}

fn check_registration(registration: Registration) -> Result<Registration, Exceeded> {
    let Registration { hooks, skills, agents, tools, shared } = &registration;
    if hooks.len() + skills.len() + agents.len() + tools.len() > MAX_REGISTERED {
        Err(Exceeded(format!("{MAX_REGISTERED} registered hooks, skills, agents and tools")))
    } else if shared.len() > MAX_RESULT_BYTES {
        Err(Exceeded::bytes(MAX_RESULT_BYTES as u64, "shared with handlers"))
    } else {
        Ok(registration)
    }
}
