//! Rules about an agent's tools, such as `Bash(git *)`, and lists of them.
//!
//! Rules are matched on text. They neither follow links nor know what a program will do, so they
//! narrow what an agent tries, and are no sandbox.

mod call_rule;
mod command;
mod list;
mod rule;

use std::path::Path;

pub use call_rule::{CallRule, RuleAction};
pub use list::{ToolAccess, ToolList};
pub use rule::{InvalidRule, MAX_PATH_BYTES, ToolRule, resolve};
use serde_json::Value;

/// One call of a tool, as rules see it.
#[derive(Debug, Clone, Copy)]
pub struct Use<'a> {
    /// The tool's name, in any agent's spelling.
    pub tool: &'a str,
    /// The tool's arguments.
    pub input: &'a Value,
    /// The folder that relative paths start from.
    pub cwd: &'a Path,
    /// What `~` stands for.
    pub home: Option<&'a Path>,
}

/// Claude Code's name for each common tool, and its other names.
const TOOLS: &[(&str, &[&str])] = &[
    ("Agent", &["Task", "spawn_agent"]),
    ("Bash", &["shell", "run_shell_command", "exec_command"]),
    ("Edit", &["MultiEdit", "edit_file", "replace"]),
    ("Glob", &[]),
    ("Grep", &["grep_search", "search_file_content"]),
    ("LS", &["list_directory"]),
    ("Read", &["read_file"]),
    ("Skill", &["activate_skill"]),
    ("WebFetch", &["web_fetch", "web_scrape"]),
    ("WebSearch", &["web_search", "google_web_search"]),
    ("Write", &["write_file"]),
];

/// Claude Code's name for a tool, such as `Read` for `read_file`. Any other name stays as it is.
pub fn canonical_name(tool: &str) -> &str {
    let is_it = |name: &str| name.eq_ignore_ascii_case(tool);
    TOOLS.iter().find(|(name, others)| is_it(name) || others.iter().copied().any(is_it)).map_or(tool, |(name, _)| name)
}

/// The common tool that a name in a rule looks like a misspelling of.
pub fn misspelt_tool(written: &str) -> Option<&'static str> {
    let meant = crate::text::nearest(written, TOOLS.iter().map(|(name, _)| *name))?;
    (canonical_name(written) != meant && !written.contains('*')).then_some(meant)
}

#[cfg(test)]
mod tests;
