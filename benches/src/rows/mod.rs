//! One module for each row of the table.

mod agent_hooks;
mod confined_command;
mod daemon_memory;
mod embedded;
mod languages;
mod mcp_call;
mod one_guard;
pub mod scripts;
mod skill_list;
mod twenty_guards;

use anyhow::Result;

use crate::report::Line;

/// Sets a row up, and measures it.
type Measure = fn() -> Result<Vec<Line>>;

/// Each row, by its letter.
pub const ALL: &[(&str, Measure)] = &[
    ("A", one_guard::measure),
    ("B", twenty_guards::measure),
    ("C", embedded::measure),
    ("D", mcp_call::measure),
    ("E", scripts::measure),
    ("F", confined_command::measure),
    ("G", skill_list::measure),
    ("H", daemon_memory::measure),
    ("L", languages::measure),
    ("S", agent_hooks::measure),
];
