//! The files and wire messages of agent extensions, in every dialect, as one model.
//!
//! A dialect is translated here, at the edge, and nowhere else. Nothing in this crate runs a
//! plugin's code or decides what it may do.

pub mod agent;
pub mod binding;
pub mod daemon;
pub mod diagnostic;
pub mod dialect;
pub mod dirs;
mod frontmatter;
pub mod hook;
mod json;
pub mod location;
pub mod lock;
pub mod markdown;
pub mod marketplace;
pub mod mcp;
pub mod options;
pub mod package;
pub mod permission;
pub mod policy;
pub mod schema;
pub mod settings;
mod shell;
pub mod skill;
pub mod suggest;
pub mod template;
pub mod text;
pub mod tool;
pub mod variables;
mod written;

#[cfg(test)]
#[path = "../../../tests/support/seeded.rs"]
mod testing;
