//! The `script` tier, with real interpreters. The first run downloads and compiles them, which needs pip and npm.

#[allow(dead_code, reason = "these tests need only some of it")]
#[path = "../e2e/harness.rs"]
mod harness;
#[path = "../e2e/refusals.rs"]
mod refusals;
#[path = "../e2e/wasm_probe.rs"]
mod wasm_probe;

mod choice;
mod isolation;
mod likeness;
mod preparing;
mod probes;
mod support;
