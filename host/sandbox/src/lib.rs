//! Grants, and the ways to run a plugin's code under one.
//!
//! [`grant`] decides what is allowed, without I/O. [`files`] and [`net`] apply it to the real file
//! system and network, for every tier alike.

mod confinement;
mod failure;
pub mod files;
pub mod grant;
pub mod net;
pub mod process;
pub mod script;
pub mod wasm;

pub use confinement::{Confinement, Environment};
pub use failure::{Exceeded, Failure};

#[cfg(test)]
#[path = "../../../tests/support/seeded.rs"]
mod testing;
