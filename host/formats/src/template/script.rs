//! Turns a command's placeholders into references to shell variables.
//!
//! Only references are ever written into the script. So a mistake here about quoting can split or
//! spoil a value, but cannot run it.

use super::Variables;
use super::placeholder::{self, Meaning, Placeholder};

/// How the shell reads some place in a script.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    None,
    Double,
    Single,
    /// The body of a here-document, and whether its quoted delimiter makes it literal.
    Document {
        is_literal: bool,
    },
}

/// The placeholders in a command that the shell would expand.
pub(super) fn placeholders(command: &str) -> Vec<Placeholder<'_>> {
    let mut found = Vec::new();
    walk(command, &[], |placeholder, quoting| {
        if matches!(quoting, Quoting::None | Quoting::Double) {
            found.push(placeholder);
        }
        None
    });
    found
}

/// A script that expects the whole input and then each word as its arguments, and the variables in its environment.
pub(super) fn rewrite(command: &str, names: &[String], first_position: usize, variables: &Variables) -> String {
    let script = walk(command, names, |found, quoting| {
        let word = |index: usize| format!("SKILL_WORDS[{index}]");
        let name = match found.meaning {
            Meaning::Whole if quoting == Quoting::None && found.default.is_none() => "SKILL_WORDS[@]".into(),
            Meaning::Whole => "ARGUMENTS".into(),
            Meaning::Index(index) | Meaning::Named(index) => word(index),
            // It is awk's or perl's.
            Meaning::Position(_) if quoting == Quoting::Single => return None,
            // The shell's own `$1` is right, within functions too; it only lacks quotes.
            Meaning::Position(number) if first_position == 1 => number.to_string(),
            Meaning::Position(number) => word(number),
            Meaning::Variable(name) => variables.contains_key(&*name).then_some(name)?.into_owned(),
        };
        let default = found.default.map(|default| format!(":-{default}")).unwrap_or_default();
        Some(match quoting {
            // A missing word must not become an empty one, as in `git log $1`.
            Quoting::None if default.is_empty() && !name.ends_with("[@]") => format!("${{{name}+\"${{{name}}}\"}}"),
            Quoting::None => format!("\"${{{name}{default}}}\""),
            Quoting::Single => format!("'\"${{{name}{default}}}\"'"),
            Quoting::Double | Quoting::Document { .. } => format!("${{{name}{default}}}"),
        })
    });
    format!("exec 2>&1; export ARGUMENTS=\"$1\"; shift; SKILL_WORDS=(\"$@\"); {script}")
}

/// Copies a command, offering each placeholder to `replace`.
fn walk<'a>(
    command: &'a str,
    names: &[String],
    mut replace: impl FnMut(Placeholder<'a>, Quoting) -> Option<String>,
) -> String {
    let mut script = String::with_capacity(command.len());
    let mut stack = Vec::new();
    // The delimiter of the here-document that starts on the next line, or that is being read.
    let mut document: Option<(&str, bool)> = None;
    let mut at = 0;
    while let Some(c) = command[at..].chars().next() {
        let (rest, quoting) = (&command[at..], stack.last().copied().unwrap_or(Quoting::None));
        if c == '$'
            && let Some(found) = placeholder::at(command, at, names)
            && let (end, Some(reference)) = (found.range.end, replace(found, quoting))
        {
            script.push_str(&reference);
            at = end;
            continue;
        }
        let mut length = c.len_utf8();
        match (quoting, c) {
            (Quoting::Single, '\'') | (Quoting::Double, '"') | (Quoting::None, ')') => drop(stack.pop()),
            (Quoting::Single, _) => {}
            // The delimiter lost its quotes so that placeholders expand, and nothing else may.
            (Quoting::Document { is_literal: true }, '$' | '`' | '\\') => script.push('\\'),
            (_, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (_, '$') if rest.starts_with("$(") => {
                stack.push(Quoting::None);
                length = 2;
            }
            (Quoting::None, '(') => stack.push(Quoting::None),
            (Quoting::None, '"') => stack.push(Quoting::Double),
            // The inner shell of `sh -c '…'` must get references, not values that it would parse.
            (Quoting::None, '\'') if ["-c", "eval"].iter().any(|word| script.trim_end().ends_with(word)) => {
                length = rest[1..].find('\'').map_or(rest.len(), |end| end + 2);
            }
            (Quoting::None, '\'') => stack.push(Quoting::Single),
            (Quoting::None, '#') if script.chars().next_back().is_none_or(char::is_whitespace) => {
                length = rest.find('\n').unwrap_or(rest.len());
            }
            (Quoting::None, '<') if rest.starts_with("<<<") => length = 3,
            (Quoting::None, '<') => {
                if let Some((operator, delimiter, written)) = document_start(rest) {
                    script.extend([operator, delimiter]);
                    document = Some((delimiter, written.len() > delimiter.len()));
                    at += operator.len() + written.len();
                    continue;
                }
            }
            (Quoting::None | Quoting::Document { .. }, '\n') => {
                if let Some((delimiter, is_literal)) = document {
                    if quoting == Quoting::None {
                        stack.push(Quoting::Document { is_literal });
                    }
                    if rest[1..].lines().next().is_some_and(|line| line.trim_start_matches('\t') == delimiter) {
                        stack.pop();
                        document = None;
                    }
                }
            }
            _ => {}
        }
        script.push_str(&rest[..length]);
        at += length;
    }
    script
}

/// For `<<'EOF'`: the operator, the delimiter, and the delimiter as written.
fn document_start(text: &str) -> Option<(&str, &str, &str)> {
    let rest = text.strip_prefix("<<")?.trim_start_matches(['-', ' ']);
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let written = &rest[..rest.find(|c| !is_name(c) && !matches!(c, '\'' | '"')).unwrap_or(rest.len())];
    let delimiter = written.trim_matches(['\'', '"']);
    let is_plain = delimiter.starts_with(|c: char| c.is_ascii_alphabetic()) && delimiter.chars().all(is_name);
    is_plain.then_some((&text[..text.len() - rest.len()], delimiter, written))
}
