//! AFK's names for tools, its matchers and its payloads. The other dialects share Claude Code's.

use regex::RegexBuilder;

use super::Matcher;

/// Claude Code's name for each tool, and AFK's.
const TOOLS: [(&str, &str); 12] = [
    ("Agent", "agent"),
    ("Bash", "bash"),
    ("Edit", "edit_file"),
    ("Glob", "glob"),
    ("Grep", "grep"),
    ("LS", "list_directory"),
    ("MultiEdit", "edit_file"),
    ("Read", "read_file"),
    ("Task", "agent"),
    ("WebFetch", "web_scrape"),
    ("WebSearch", "web_scrape"),
    ("Write", "write_file"),
];

/// Whether a matcher lists only AFK's tools. AFK plugins use Claude Code's files, so little else tells them apart.
pub(super) fn is_named_in(matcher: &str) -> bool {
    matcher.split('|').all(|name| TOOLS.iter().any(|(_, afk)| *afk == name.trim()))
}

/// In AFK a pattern must match the whole name, unless it is written `/pattern/flags`.
pub(super) fn matcher(written: Option<&str>) -> Result<Matcher, regex::Error> {
    if let Some((pattern, flags)) = written.and_then(|written| written.strip_prefix('/')?.rsplit_once('/')) {
        return RegexBuilder::new(pattern).case_insensitive(flags.contains('i')).build().map(Matcher::Pattern);
    }
    match Matcher::new(written)? {
        Matcher::Pattern(pattern) => Matcher::new(Some(&format!("^(?:{pattern})$"))),
        other => Ok(other),
    }
}
