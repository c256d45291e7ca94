//! End-to-end tests, through the real binaries and real components.

mod harness;

mod activation;
mod background_hooks;
mod command_hooks;
mod daemon;
mod discovery;
mod dispatch;
mod hook_trial;
mod http_hooks;
mod install;
mod process_hooks;
mod published;
mod refusals;
mod review;
mod secrets;
mod self_guard;
mod skill_parts;
mod skills;
mod standalone_hooks;
mod wasm_http;
mod wasm_imports;
mod wasm_limits;
mod wasm_load;
mod wasm_probe;
mod wire_formats;
