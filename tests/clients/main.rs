//! The real Claude Code, Codex and Gemini CLI, connected to plugward and led by a scripted model.
//!
//! `scripts/test-clients` installs them, and runs this with no network but loopback.

#[path = "../e2e/harness.rs"]
#[expect(dead_code, reason = "the end-to-end tests use the rest")]
mod harness;
#[path = "../support/kit.rs"]
mod kit;
#[path = "../support/model.rs"]
mod model;

mod agent;
mod extensions;
mod guards;
mod import;

/// Makes a test of each function for each of these clients.
macro_rules! for_clients {
    ([$($module:ident: $client:ident),*], $tests:tt) => {
        $(crate::for_clients!($module: $client, $tests);)*
    };
    ($module:ident: $client:ident, [$($test:ident),* $(,)?]) => {
        mod $module {
            $(#[test]
            fn $test() {
                super::$test(crate::agent::Agent::new(plugward_formats::hook::Client::$client));
            })*
        }
    };
}
use for_clients;
