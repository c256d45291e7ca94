//! One module for each row of the table.

mod agent_hooks;
mod confined_command;
mod daemon_memory;
pub mod embedded;
mod install;
mod languages;
pub mod mcp_call;
mod one_guard;
pub mod scripts;
mod skill_list;
mod twenty_guards;

use std::path::Path;

use anyhow::Result;

use crate::report::Line;

/// Sets a row up, and measures it. It may add lines from the folder of published repositories, if there is one.
type Measure = fn(Option<&Path>) -> Result<Vec<Line>>;

/// Each row, by its letter.
pub const ALL: &[(&str, Measure)] = &[
    ("A", |_| one_guard::measure()),
    ("B", |_| twenty_guards::measure()),
    ("C", |_| embedded::measure()),
    ("D", |_| mcp_call::measure()),
    ("E", scripts::measure),
    ("F", |_| confined_command::measure()),
    ("G", |_| skill_list::measure()),
    ("H", |_| daemon_memory::measure()),
    ("I", install::measure),
    ("L", |_| languages::measure()),
    ("S", |_| agent_hooks::measure()),
];
