//! An embeddable runtime for the extensions of AI agents. It runs their code without trusting it.
//!
//! Open one [`Runtime`] per process, and hand it each event:
//!
//! ```no_run
//! use plugward_runtime::formats::dirs::Dirs;
//! use plugward_runtime::formats::hook::{Decision, Event};
//! use plugward_runtime::{Caller, Config, Runtime};
//!
//! # async fn example(payload: String) -> anyhow::Result<()> {
//! let runtime = Runtime::new(Config::new(Dirs::from_env()?));
//! let dispatch = runtime.dispatch(Event::parse(payload)?, &Caller::this_process()).await;
//! if dispatch.verdict.decision == Decision::Deny {
//!     // Leave the tool call unmade, and tell the model `dispatch.verdict.reason`.
//! }
//! # Ok(())
//! # }
//! ```

pub mod audit;
pub mod catalog;
pub mod clients;
pub mod console;
pub mod conversation;
mod database;
pub mod distribution;
mod durable;
pub mod hooks;
pub mod mcp;
pub mod plugins;
pub mod policy;
mod runtime;
pub mod scripts;
mod services;
mod session;
mod snapshot;
mod stamps;
mod store;
pub mod tools;
mod workspace;

pub use plugward_formats as formats;
pub use plugward_sandbox as sandbox;
pub use runtime::{Config, Runtime};
pub use session::{Caller, Session};
pub use store::{Digest, Source};
pub use workspace::real_path;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct Manual;

#[cfg(test)]
#[path = "../../../tests/support/seeded.rs"]
mod testing;
