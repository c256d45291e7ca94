//! AFK's names for tools, its matchers and its payloads. The other dialects share Claude Code's.

use std::borrow::Cow;

use regex::RegexBuilder;
use serde_json::value::{RawValue, to_raw_value};

use super::{Event, Matcher};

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

pub(super) fn tool_name(name: &str) -> &str {
    TOOLS.iter().find(|(claude, _)| *claude == name).map_or(name, |(_, afk)| afk)
}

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

/// The event with AFK's name for its tool, and the tool's result as the string `tool_output`.
pub(super) fn payload(event: &Event) -> Cow<'_, str> {
    let translate = || {
        let call = event.tool()?;
        let mut event = event.with_field("tool_name", &to_raw_value(tool_name(&call.name)).ok()?).ok()?;
        if let Some(response) = &call.response {
            let is_text = response.get().starts_with('"');
            let output: Box<RawValue> = if is_text { response.clone() } else { to_raw_value(response.get()).ok()? };
            event = event.with_field("tool_output", &output).ok()?;
        }
        Some(event.payload().to_owned())
    };
    translate().map_or(Cow::Borrowed(event.payload()), Cow::Owned)
}
