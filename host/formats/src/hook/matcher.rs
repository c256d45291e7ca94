//! Which subjects a hook wants to hear about.

use regex::Regex;

/// A hook's `matcher`, compiled.
#[derive(Debug, Clone)]
pub enum Matcher {
    /// Absent, empty or `*`.
    All,
    /// Exact names, as in `Write|Edit`.
    Names(Vec<String>),
    /// Anything else is a regular expression, found anywhere in the subject.
    Pattern(Regex),
}

impl Matcher {
    /// Compiles a matcher by Claude Code's rules.
    pub fn new(written: Option<&str>) -> Result<Self, regex::Error> {
        let is_list = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '|' | ',' | ' ');
        Ok(match written.map_or("", str::trim) {
            "" | "*" => Self::All,
            list if list.chars().all(is_list) => {
                Self::Names(list.split(['|', ',']).map(|name| name.trim().into()).collect())
            }
            pattern => Self::Pattern(Regex::new(pattern)?),
        })
    }

    /// An event with no subject, such as Stop, matches whatever the matcher says.
    pub fn matches(&self, subject: Option<&str>) -> bool {
        match (self, subject) {
            (Self::All, _) | (_, None) => true,
            (Self::Names(names), Some(subject)) => names.iter().any(|name| name == subject),
            (Self::Pattern(pattern), Some(subject)) => pattern.is_match(subject),
        }
    }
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
    }
}
