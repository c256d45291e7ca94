//! The host's side of one call. Whatever a plain guard does not use is made on first use.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use plugward_formats::hook::Event;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::WasiCtx;

use super::admission::Purpose;
use super::api::bindings::Plugin;
use super::http::Http;
use super::limits::{Claim, DESCRIPTORS, Limiter, MAX_HANDLES, MAX_TRANSFER};
use super::log::Log;
use super::{Call, wasi};
use crate::Exceeded;
use crate::files::Quota;

/// The state behind every import.
pub struct Host {
    pub call: Call,
    pub purpose: Purpose,
    /// The event, if the call is to a hook.
    pub event: Option<Arc<Event>>,
    pub log: Log,
    pub table: ResourceTable,
    pub descriptors: Descriptors,
    pub wasi: Option<Box<WasiCtx>>,
    pub http: Option<Box<Http>>,
    pub quota: Option<Arc<Quota>>,
    /// How many subagents the call has forked.
    pub forked: usize,
    /// For a script, whether its event can still be run again. Changing a file ends that.
    pub repeatable: Option<Arc<AtomicBool>>,
    /// Whether a script has done what its real interpreter might do otherwise.
    pub is_in_doubt: bool,
    limiter: Limiter,
}

impl Host {
    pub fn new(call: Call, purpose: Purpose, event: Option<Arc<Event>>) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        Self {
            limiter: Limiter::new(call.confinement.grant.rights.ceiling.memory),
            call,
            purpose,
            event,
            log: Log::default(),
            table,
            descriptors: Descriptors::default(),
            wasi: None,
            http: None,
            quota: None,
            forked: 0,
            repeatable: None,
            is_in_doubt: false,
        }
    }

    pub fn is_repeatable(&self) -> bool {
        self.repeatable.as_ref().is_some_and(|it| it.load(Ordering::Relaxed))
    }

    /// A store with every limit set.
    pub fn into_store(self, engine: &wasmtime::Engine) -> Store<Self> {
        let mut store = Store::new(engine, self);
        store.limiter(|host| &mut host.limiter);
        store.set_hostcall_fuel(MAX_TRANSFER);
        store.set_max_component_handles(MAX_HANDLES);
        store.set_epoch_deadline(1);
        // wasmtime's own yield wakes itself at once, so tokio would rarely look at sockets and timers.
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))));
        store
    }
}

/// Every import that a plugin may have.
pub fn linker(engine: &wasmtime::Engine) -> wasmtime::Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    Plugin::add_to_linker::<_, HasSelf<Host>>(&mut linker, |host| host)?;
    wasi::add_to_linker(&mut linker)?;
    Ok(linker)
}

/// Counts the files, or the connections, that a call has open.
#[derive(Default)]
pub struct Descriptors(Option<(Ticket, Claim)>);

/// Kept beside an open file or connection, which stops counting when this is dropped.
#[derive(Default)]
pub struct Ticket(Arc<()>);

impl Descriptors {
    /// Leave to open one more.
    pub fn ticket(&mut self) -> Result<Ticket, Exceeded> {
        let (Ticket(original), claim) = self.0.get_or_insert_with(|| (Ticket::default(), Claim::new(&DESCRIPTORS)));
        claim.raise_to(Arc::strong_count(original))?;
        Ok(Ticket(original.clone()))
    }
}
