//! Plugins in every language, built by the real toolchains. These tests are slow, and need Node.js and Python.

#[allow(dead_code, reason = "these tests need only some of it")]
#[path = "../e2e/harness.rs"]
mod harness;

mod afk;
mod author;
mod conformance;
mod guest;
mod manual;
mod samples;
mod server;
mod services;
mod slips;
mod workflow;
