//! The PluginApi's records, generated from `wit/`, where they are documented.

pub use bindings::exports::plugward::plugin::handlers::{Registration, Tool};
pub use bindings::plugward::plugin::hooks::Hook;
pub use bindings::plugward::plugin::sessions::{Facet, Session, ToolUse, Turn};
pub use bindings::plugward::plugin::skills::Skill;
pub use bindings::plugward::plugin::state::{Condition, Entry};
pub use bindings::plugward::plugin::subagents::{Agent, Config, Outcome, Status};
pub use bindings::plugward::plugin::types::Error;

/// The version of the PluginApi in `wit/`.
pub const VERSION: &str = "0.1.0";

#[allow(missing_docs, reason = "a field with no comment in the WIT has a name that says it all")]
pub(super) mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "plugin",
        imports: {
            "plugward:plugin/http.send": async,
            "plugward:plugin/files": async | trappable,
            "plugward:plugin/host.log": trappable,
            "plugward:plugin/host.random-bytes": trappable,
            "plugward:plugin/subagents.fork": trappable,
            "plugward:plugin/subagents.[method]subagent.run": trappable,
            "plugward:plugin/subagents.[method]subagent.result": async | trappable,
            "plugward:plugin/subagents.[method]subagent.cancel": trappable,
        },
        exports: { default: async },
        with: { "plugward:plugin/subagents.subagent": crate::wasm::imports::Child },
    });
}
