//! What all components in a process share: the compiler, the pool, the clock and the linker.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustix::process::{Resource, getrlimit};
use wasmtime::component::Linker;
use wasmtime::{Config, Enabled, PoolingAllocationConfig};

use super::admission::{Budgets, MAX_CALLS, Share};
use super::cache::{Bounds, Entry};
use super::host::{self, Host};
use super::limits::{MAX_INSTANCES, MAX_MEMORIES, MAX_MEMORY, MAX_STACK, MAX_TABLE_ELEMENTS, MAX_TABLES};
use super::ticker::Ticker;
use super::{Component, LoadError, load};

/// The most bytes of a used memory that are wiped in place, which beats faulting them in again.
const KEEP_RESIDENT: usize = 4 << 20;

/// Where instances get their memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Allocation {
    /// From slots reserved at the start, or on demand if they cannot be. For a process that makes many calls.
    Pooled,
    /// From the kernel, call by call. For a command that makes a few.
    OnDemand,
}

/// Compiles and runs components. Clones share everything.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

struct Shared {
    wasmtime: wasmtime::Engine,
    cache: PathBuf,
    bounds: Bounds,
    budgets: Arc<Budgets>,
    ticker: Arc<Ticker>,
    /// Made at the first load, which many commands never reach.
    linker: OnceLock<Linker<Host>>,
}

impl Engine {
    /// An engine that keeps compiled code in `cache`, a folder that no plugin may reach.
    pub fn new(cache: PathBuf, allocation: Allocation) -> anyhow::Result<Self> {
        let bounds = if getrlimit(Resource::As).current.is_some() { Bounds::Checked } else { Bounds::Guarded };
        let config = config(bounds);
        let pooled = (allocation == Allocation::Pooled && bounds == Bounds::Guarded)
            .then(|| wasmtime::Engine::new(config.clone().allocation_strategy(pool())).ok());
        let wasmtime = pooled.flatten().map_or_else(|| wasmtime::Engine::new(&config), Ok)?;
        let ticker = Arc::new(Ticker::start(wasmtime.clone())?);
        let budgets = Arc::new(Budgets::whole());
        Ok(Self(Arc::new(Shared { wasmtime, cache, bounds, budgets, ticker, linker: OnceLock::new() })))
    }

    /// Loads the component at `wasm`, whose content the hexadecimal digest `key` identifies.
    ///
    /// It blocks, for seconds if a large component is not in the cache.
    pub fn load(&self, wasm: &Path, key: &str) -> Result<Component, LoadError> {
        let Shared { wasmtime, ticker, linker, bounds, .. } = &*self.0;
        let linker = linker.get_or_init(|| host::linker(wasmtime).expect("each import is defined once"));
        let entry = self.entry(key);
        let component = match entry.read(wasmtime) {
            Some(cached) => cached,
            None => {
                let (compiled, artifact) = load::compile(wasmtime, wasm, *bounds)?;
                load::link(linker, &compiled)?;
                // Mapped code is shared between processes. A cache that cannot be written only costs time.
                entry.write(&artifact).ok().and_then(|()| entry.read(wasmtime)).unwrap_or(compiled)
            }
        };
        Ok(Component::new(load::link(linker, &component)?, self.share(), ticker.clone()))
    }

    /// Compiles a component that is no plugin, and keeps it as the [entry](Self::entry) of `key`.
    pub(crate) fn compile_into_cache(&self, wasm: &Path, key: &str) -> anyhow::Result<()> {
        let (_, artifact) = load::compile(&self.0.wasmtime, wasm, self.0.bounds)?;
        Ok(self.entry(key).write(&artifact)?)
    }

    pub(crate) fn entry(&self, key: &str) -> Entry {
        Entry::new(&self.0.cache, key, self.0.bounds)
    }

    pub(crate) fn wasmtime(&self) -> &wasmtime::Engine {
        &self.0.wasmtime
    }

    pub(crate) fn share(&self) -> Share {
        Share::of(self.0.budgets.clone())
    }

    pub(crate) fn ticker(&self) -> &Ticker {
        &self.0.ticker
    }

    /// Removes the compiled code of `key` from `cache`.
    pub fn evict(cache: &Path, key: &str) {
        for bounds in Bounds::ALL {
            Entry::new(cache, key, bounds).remove();
        }
    }
}

pub(super) fn config(bounds: Bounds) -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(MAX_STACK)
        .async_stack_size(2 * MAX_STACK)
        // No toolchain for plugins needs it, and it is where compilers' escapes have been found.
        .wasm_memory64(false)
        // A trap's stack needs only the names of functions.
        .generate_address_map(false)
        .native_unwind_info(false);
    if bounds == Bounds::Checked {
        config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(16 << 20);
    }
    config
}

/// A pool with room for every call that can be admitted.
fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(MAX_CALLS)
        .total_stacks(MAX_CALLS)
        .total_core_instances(MAX_CALLS * MAX_INSTANCES)
        .total_memories(MAX_CALLS * MAX_MEMORIES)
        .total_tables(MAX_CALLS * MAX_TABLES)
        .max_memories_per_module(MAX_MEMORIES)
        .max_tables_per_module(MAX_TABLES)
        .max_memory_size(MAX_MEMORY)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(16 << 20)
        .max_component_instance_size(64 << 20)
        .max_unused_warm_slots(MAX_CALLS)
        .table_keep_resident(MAX_TABLE_ELEMENTS * size_of::<usize>());
    // Without the kernel's list of touched pages, wiping in place would touch them all.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(KEEP_RESIDENT);
    }
    pool
}
