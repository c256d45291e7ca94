//! How the time of each interface grows with its job.

mod events;
mod plugins;
mod sessions;

use std::fmt;
use std::time::Duration;

use anyhow::Result;

use crate::guard;
use crate::home::Home;
use crate::report::time;
use crate::rows::scripts;

type Measure = fn() -> Result<Table>;

/// Each table, by its name.
pub const ALL: &[(&str, Measure)] =
    &[("plugins", plugins::measure), ("events", events::measure), ("sessions", sessions::measure)];

/// The time of each work at one size.
type Column = Vec<(String, Duration)>;

/// The same works at several sizes, each under its heading.
pub struct Table(Vec<(String, Column)>);

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headings = Vec::from_iter(self.0.iter().map(|(heading, _)| heading.as_str()));
        write!(f, "| Work | {} |\n|---|{}", headings.join(" | "), "--:|".repeat(headings.len()))?;
        self.0[0].1.iter().enumerate().try_for_each(|(row, (work, _))| {
            let times = Vec::from_iter(self.0.iter().map(|(_, column)| time(column[row].1)));
            write!(f, "\n| {work} | {} |", times.join(" | "))
        })
    }
}

/// Three users with the same guard: as a component, in the `script` tier, and in the `process` tier.
fn one_guard_in_each_tier() -> Result<[Home; 3]> {
    let (wasm, script, process) = (Home::new()?, Home::new()?, Home::new()?);
    wasm.install(&guard::folder())?;
    scripts::lend_interpreters(&script)?;
    scripts::install(&script, &guard::folder(), "python3 ${CLAUDE_PLUGIN_ROOT}/guard.py")?;
    // `exec` keeps it out of the `script` tier.
    scripts::install(&process, &guard::folder(), "exec python3 ${CLAUDE_PLUGIN_ROOT}/guard.py")?;
    Ok([wasm, script, process])
}
