//! Turns a command's placeholders into references to shell variables.
//!
//! Only references are ever written into the script. So a mistake here about quoting can split or
//! spoil a value, but cannot run it.

use super::Variables;
use super::placeholder::{self, Meaning, Placeholder};
use crate::shell::{self, Quoting};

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
            Meaning::Variable(name) => variables.contains_key(&*name).then_some(name)?.into_owned(),
            // An inner shell inherits the variables, and not the words.
            _ if matches!(quoting, Quoting::InnerShell { .. }) => return None,
            Meaning::Index(index) | Meaning::Named(index) => word(index),
            // It is awk's or perl's.
            Meaning::Position(_) if quoting == Quoting::Single => return None,
            // The shell's own `$1` is right, within functions too; it only lacks quotes.
            Meaning::Position(number) if first_position == 1 => number.to_string(),
            Meaning::Position(number) => word(number),
        };
        let default = found.default.map(|default| format!(":-{default}")).unwrap_or_default();
        Some(match quoting {
            // A missing word must not become an empty one, as in `git log $1`.
            Quoting::None if default.is_empty() && !name.ends_with("[@]") => format!("${{{name}+\"${{{name}}}\"}}"),
            _ => quoting.protect(&format!("${{{name}{default}}}")),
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
    shell::replace_references(command, |at, quoting| {
        // A value that was pasted into another program's code would be run.
        let found = placeholder::at(command, at, names).filter(|_| quoting != Quoting::Code)?;
        Some((found.range.end, replace(found, quoting)?))
    })
}
