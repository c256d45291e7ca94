//! Which subjects a hook wants to hear about.

use std::fmt;

use regex::Regex;

use super::{Event, compound};

/// A hook's `matcher`, compiled.
#[derive(Debug, Clone)]
pub enum Matcher {
    /// Absent, empty or `*`.
    All,
    /// Exact names, as in `Write|Edit`.
    Names(Vec<String>),
    /// Anything else is a regular expression, found anywhere in the subject.
    Pattern(Regex),
    /// `^(?!excluded)rest`, the usual way to say "all but". Lookahead in general would need a
    /// backtracking engine, which a plugin could keep busy for ever.
    Except {
        /// What the subject must not start with.
        excluded: Regex,
        /// What it must start with.
        rest: Regex,
    },
}

impl Matcher {
    /// Compiles a matcher by Claude Code's rules.
    pub fn new(written: Option<&str>) -> Result<Self, regex::Error> {
        let is_list = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '|' | ',' | ' ');
        Ok(match written.map_or("", str::trim) {
            "" | "*" | ".*" => Self::All,
            list if list.chars().all(is_list) => {
                Self::Names(list.split(['|', ',']).map(|name| name.trim().into()).collect())
            }
            pattern => match split_lookahead(pattern) {
                Some((excluded, rest)) => Self::Except { excluded: at_start(excluded)?, rest: at_start(rest)? },
                None => Self::Pattern(Regex::new(pattern)?),
            },
        })
    }

    /// Whether a hook with this matcher hears `event`. A call that touches many files is heard file by file.
    pub fn selects(&self, event: &Event) -> bool {
        compound::selects(event, false, |subject| self.matches(subject))
    }

    /// An event with no subject, such as Stop, matches whatever the matcher says.
    pub fn matches(&self, subject: Option<&str>) -> bool {
        match (self, subject) {
            (Self::All, _) | (_, None) => true,
            (Self::Names(names), Some(subject)) => names.iter().any(|name| is_same_name(name, subject)),
            (Self::Pattern(pattern), Some(subject)) => pattern.is_match(subject),
            (Self::Except { excluded, rest }, Some(subject)) => !excluded.is_match(subject) && rest.is_match(subject),
        }
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("*"),
            Self::Names(names) => f.write_str(&names.join("|")),
            Self::Pattern(pattern) => write!(f, "{pattern}"),
            Self::Except { excluded, rest } => write!(f, "{rest} but not {excluded}"),
        }
    }
}

/// Some agents write a `-` in an MCP tool's name as `_`.
fn is_same_name(name: &str, subject: &str) -> bool {
    let plain = |byte| if byte == b'-' { b'_' } else { byte };
    name == subject || (name.starts_with("mcp__") && name.bytes().map(plain).eq(subject.bytes().map(plain)))
}

/// The two halves of `^(?!excluded)rest`. The lookahead ends at the first `)` that follows a whole pattern.
fn split_lookahead(pattern: &str) -> Option<(&str, &str)> {
    let inside = pattern.strip_prefix("^(?!")?;
    let mut halves = inside.match_indices(')').take(32).map(|(end, _)| (&inside[..end], &inside[end + 1..]));
    halves.find(|(excluded, _)| Regex::new(excluded).is_ok())
}

fn at_start(pattern: &str) -> Result<Regex, regex::Error> {
    Regex::new(&format!("^(?:{pattern})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_exact_and_patterns_are_not_anchored() {
        let matches = |written, subject| Matcher::new(Some(written)).unwrap().matches(Some(subject));
        assert!(matches("*", "Bash"));
        assert!(matches("Write | Edit", "Edit"));
        assert!(!matches("Write|Edit", "NotebookEdit"));
        assert!(matches("Edit$", "NotebookEdit"));
        assert!(!matches("mcp__.*", "Bash"));
        assert!(matches("mcp__my-tools__find", "mcp__my_tools__find"));
        assert!(matches("^(?!(Read|Grep)$).*", "Reader"));
        assert!(!matches("^(?!(Read|Grep)$).*", "Grep"));
    }
}
