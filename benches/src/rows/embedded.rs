//! What plugward adds to wasmtime: sessions, freshness checks, the grant, limits and the audit log.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use plugward_formats::hook::{Decision, Event};
use plugward_runtime::hooks::Outcome;
use plugward_runtime::{Caller, Config, Runtime};
use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker};
use wasmtime::{Enabled, Engine, PoolingAllocationConfig, Store};

use self::api::plugward::plugin::hooks;
use crate::guard::{self, HARMLESS, SESSION};
use crate::home::Home;
use crate::report::{Line, Target};
use crate::timing::medians;

mod api {
    wasmtime::component::bindgen!({ path: "../wit", interfaces: "import plugward:plugin/hooks@0.1.0;" });
}

pub fn measure() -> Result<Vec<Line>> {
    let home = Home::new()?;
    home.install(&guard::folder())?;
    let event = Arc::new(Event::parse(home.event(SESSION, "Bash", HARMLESS))?);
    let (embedded, bare) = (Embedded::new(&home)?, Bare::new(&event)?);
    let mut call = || embedded.executor.block_on(bare.call());
    let [ours, peer] = medians(100, 1000, [&mut || embedded.pass(event.clone()), &mut call])?;
    let target = Target::Within { must: 3.0, goal: 1.5 };
    Ok(vec![Line::timed(
        "Embedded dispatch of one guard",
        ours,
        "bare wasmtime, fresh instance and call",
        peer,
        target,
    )])
}

/// The library, as an agent holds it.
pub struct Embedded {
    runtime: Runtime,
    caller: Caller,
    executor: tokio::runtime::Runtime,
}

impl Embedded {
    pub fn new(home: &Home) -> Result<Self> {
        let executor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { runtime: Runtime::new(Config::new(home.dirs())), caller: Caller::this_process(), executor })
    }

    /// Dispatches an event that one guard should match, and pass.
    pub fn pass(&self, event: Arc<Event>) -> Result<()> {
        let dispatch = self.executor.block_on(self.runtime.dispatch(event, &self.caller));
        let has_passed = matches!(&dispatch.hooks[..], [hook] if hook.outcome == Outcome::Answered(Decision::Pass));
        ensure!(has_passed, "the guard did not pass: {dispatch:?}");
        Ok(())
    }
}

/// The same component at wasmtime's fastest: pooled, with epochs, and with no import behind it.
struct Bare {
    pre: InstancePre<()>,
    handler: ComponentExportIndex,
    event: hooks::Event,
}

impl Bare {
    fn new(event: &Event) -> Result<Self> {
        let mut pool = PoolingAllocationConfig::new();
        pool.linear_memory_keep_resident(8 << 20).table_keep_resident(1 << 20).pagemap_scan(Enabled::Auto);
        let engine = Engine::new(wasmtime::Config::new().epoch_interruption(true).allocation_strategy(pool))?;
        let component = Component::from_file(&engine, guard::folder().join("plugin.wasm"))?;
        let mut linker = Linker::new(&engine);
        linker.define_unknown_imports_as_traps(&component)?;
        let handlers = component.get_export_index(None, "plugward:plugin/handlers@0.1.0");
        let handler = component.get_export_index(handlers.as_ref(), "handle-hook").context("no handler")?;

        let call = event.tool().context("no tool call")?;
        let (name, input, id) = (call.name.clone(), call.input.get().into(), call.id.clone());
        let event = hooks::Event {
            name: event.name.clone(),
            session_id: event.session_id.clone(),
            cwd: event.cwd.clone(),
            transcript_path: event.transcript_path.clone(),
            subject: event.subject.clone(),
            detail: hooks::Detail::Tool(hooks::ToolCall { name, input, id, response: None, error: None }),
        };
        Ok(Self { pre: linker.instantiate_pre(&component)?, handler, event })
    }

    async fn call(&self) -> Result<()> {
        let mut store = Store::new(self.pre.engine(), ());
        store.set_epoch_deadline(1);
        let instance = self.pre.instantiate_async(&mut store).await?;
        let handler = instance.get_typed_func::<_, (Result<hooks::Answer, String>,)>(&mut store, self.handler)?;
        let (answer,) = handler.call_async(&mut store, (0u32, &[0u8; 0][..], &self.event)).await?;
        ensure!(answer.is_ok_and(|answer| answer.decision == hooks::Decision::Pass), "the guard did not pass");
        Ok(())
    }
}
