//! End-to-end tests, through the real binaries and real components.

mod harness;
#[path = "../support/kit.rs"]
mod kit;
#[path = "../support/model.rs"]
mod model;

mod activation;
mod audit;
mod authoring;
mod background_hooks;
mod bound_secrets;
mod command_hooks;
mod connect;
mod conversation;
mod conversation_faults;
mod conversation_frontends;
mod conversation_skills;
mod crashes;
mod daemon;
mod discovery;
mod dispatch;
mod git_sources;
mod hook_trial;
mod http_hooks;
mod install;
mod locking;
mod marketplaces;
mod mcp_client;
mod mcp_proxy;
mod mcp_remote;
mod mcp_serve;
mod mcp_servers;
mod policy;
mod probes;
mod process_hooks;
mod published;
mod refusals;
mod registry;
mod repository;
mod review;
mod secrets;
mod self_guard;
mod signatures;
mod skill_parts;
mod skills;
mod standalone_hooks;
mod store_format;
mod updates;
mod wasm_http;
mod wasm_imports;
mod wasm_limits;
mod wasm_load;
mod wasm_probe;
mod wire_formats;
