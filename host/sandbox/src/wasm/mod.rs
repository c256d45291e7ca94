//! The `wasm` tier: components, each call in a fresh instance.
//!
//! An [`Engine`] lives as long as the process, a [`Component`] as long as its plugin is loaded, and
//! the instance with its `Host` for one [`Call`]. So a trap or a timeout poisons nothing, and no
//! session sees another's memory.

pub(crate) mod admission;
pub mod api;
mod cache;
#[cfg(target_os = "linux")]
mod compiler;
mod component;
pub(crate) mod crash;
mod engine;
pub(crate) mod fs;
mod hook;
pub(crate) mod host;
mod http;
mod imports;
mod limits;
mod load;
mod log;
mod services;
mod ticker;
mod wasi;

pub use api::{Agent, Condition, Entry, Error as ApiError, Hook, Registration, Skill, Tool};
pub use component::{Call, Component, Finished};
pub use engine::{Allocation, Engine};
pub use load::LoadError;
pub use log::{Level, LogLine};
pub use services::{NoServices, Services, Subagent};
