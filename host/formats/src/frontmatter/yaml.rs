//! The YAML parser, under limits that suit a header.

use std::path::Path;

use serde_json::Value;

use crate::diagnostic::Diagnostic;

/// The most values in a header, with its aliases expanded.
const MAX_NODES: usize = 20_000;

/// Why some YAML cannot be read.
pub(super) struct Error {
    pub message: String,
    /// Counted from 1, within the text that was parsed.
    pub line: usize,
    pub is_past_limit: bool,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), line: 1, is_past_limit: false }
    }

    pub fn diagnostic(&self, path: &Path, first_line: usize) -> Diagnostic {
        Diagnostic::error(path, format!("the frontmatter cannot be read: {}", self.message))
            .at_line(first_line + self.line.saturating_sub(1))
    }
}

pub(super) fn parse(text: &str) -> Result<Value, Error> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: MAX_NODES, max_depth: 32, max_total_scalar_bytes: 1 << 20 },
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let is_past_limit = error.budget_breach().is_some();
        let message = match is_past_limit {
            true => "its YAML is too large or too deep, once aliases are expanded".into(),
            // The parser counts lines within the one field, so its position would mislead.
            false => error.to_string().split(" at line ").next().unwrap_or_default().into(),
        };
        Error { message, line: error.location().map_or(1, |location| location.line() as usize), is_past_limit }
    })
}

/// YAML forbids the tabs that some editors indent with.
pub(super) fn indented_with_spaces(text: String) -> String {
    if !text.contains("\n\t") {
        return text;
    }
    let with_spaces = |line: &str| {
        let rest = line.trim_start_matches('\t');
        "  ".repeat(line.len() - rest.len()) + rest
    };
    text.split_inclusive('\n').map(with_spaces).collect()
}

/// Whether some value starts with `&name`.
pub(super) fn may_have_anchor(text: &str) -> bool {
    memchr::memchr_iter(b'&', text.as_bytes()).any(|at| {
        text[..at].trim_end().ends_with([':', '-', '[', '{', ',']) && !text[at + 1..].starts_with(char::is_whitespace)
    })
}

/// The text of a value that is neither a list nor a map.
pub(super) fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Null => Some(String::new()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(_) | Value::Object(_) => None,
    }
}
