//! Runs a component's start-up work at build time, and keeps its memory as the new starting point.
//!
//! Start-up work is the export `wizer-initialize`, if there is one. The JavaScript and Python
//! toolchains take their own snapshots.

use anyhow::{Context, Result};
use wasmtime::component::{Component, Instance, Lift, Linker};
use wasmtime::{Engine, Store};
use wasmtime_wizer::{ComponentInstanceState, Wizer};

pub const WARM_UP: &str = "wizer-initialize";

pub fn take(component: &[u8]) -> Result<Vec<u8>> {
    let mut wizer = Wizer::new();
    // Wizer cannot take an export out of a component.
    wizer.keep_init_func(true);
    let (context, instrumented) = wizer.instrument_component(component)?;
    let mut started = start(&instrumented).map_err(anyhow::Error::from).context(
        "the plugin's start-up work failed; at build time it cannot reach the host, files or the clock, or print",
    )?;
    Ok(futures::executor::block_on(wizer.snapshot_component(&context, &mut started))?)
}

fn start(instrumented: &[u8]) -> wasmtime::Result<Started> {
    let engine = Engine::default();
    let component = Component::new(&engine, instrumented)?;
    let mut linker = Linker::new(&engine);
    // Whatever an import returned would be frozen in the snapshot, and stale in every call.
    linker.allow_shadowing(true).define_unknown_imports_as_traps(&component)?;
    // Only hash tables use this seed, and a fixed one keeps builds reproducible.
    for (name, _) in component.component_type().imports(&engine) {
        if name.starts_with("wasi:random/insecure-seed@") {
            linker.instance(name)?.func_wrap("insecure-seed", |_, ()| Ok(((0_u64, 0_u64),)))?;
        }
    }
    let mut store = Store::new(&engine, ());
    let instance = linker.instantiate(&mut store, &component)?;
    if let Some(warm_up) = instance.get_func(&mut store, WARM_UP) {
        warm_up.call(&mut store, &[], &mut [])?;
    }
    Ok(Started { store, instance })
}

/// An instance whose memory and globals can be read, through the exports that Wizer added.
struct Started {
    store: Store<()>,
    instance: Instance,
}

impl Started {
    fn read<T: Lift + 'static>(&mut self, interface: &str, accessor: &str) -> T {
        let Self { store, instance } = self;
        let interface = instance.get_export_index(&mut *store, None, interface);
        let accessor = instance.get_export_index(&mut *store, interface.as_ref(), accessor).expect("Wizer added it");
        let read = instance.get_typed_func::<(), (T,)>(&mut *store, accessor).and_then(|it| it.call(store, ()));
        read.expect("Wizer's accessors cannot fail").0
    }
}

impl ComponentInstanceState for Started {
    async fn call_func_ret_list_u8(&mut self, interface: &str, accessor: &str, contents: impl FnOnce(&[u8]) + Send) {
        contents(self.read::<wasmtime::component::WasmList<u8>>(interface, accessor).as_le_slice(&self.store));
    }

    async fn call_func_ret_s32(&mut self, interface: &str, accessor: &str) -> i32 {
        self.read(interface, accessor)
    }

    async fn call_func_ret_s64(&mut self, interface: &str, accessor: &str) -> i64 {
        self.read(interface, accessor)
    }

    async fn call_func_ret_f32(&mut self, interface: &str, accessor: &str) -> u32 {
        self.read::<f32>(interface, accessor).to_bits()
    }

    async fn call_func_ret_f64(&mut self, interface: &str, accessor: &str) -> u64 {
        self.read::<f64>(interface, accessor).to_bits()
    }
}
