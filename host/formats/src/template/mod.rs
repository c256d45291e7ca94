//! A skill's body: text with placeholders, and shell commands whose output takes their place.
//!
//! Rendering makes one pass, so nothing in an argument or in a command's output is ever read as a
//! placeholder or a command.

mod arguments;
mod layout;
mod placeholder;
mod sample;
mod script;

use std::collections::BTreeMap;
use std::ops::Range;

pub use self::arguments::Arguments;
use self::layout::Layout;
use self::placeholder::{Meaning, Placeholder};

/// The variables that a body may use, as `$NAME` or `${NAME}`, by name.
pub type Variables = BTreeMap<String, String>;

/// What a file's header says about its arguments.
#[derive(Debug, Clone, Copy, Default)]
pub struct Signature<'a> {
    /// Whether it has an `argument-hint`.
    pub has_hint: bool,
    /// The names that its `arguments` gives to positions.
    pub names: &'a [String],
    /// Whether it is a command, which exists to be given arguments, rather than a skill.
    pub is_command: bool,
}

/// A command that runs before the model sees the body.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShellCommand {
    /// The command, as written.
    pub text: String,
    /// Its line in the body, counted from 0.
    pub line: usize,
    range: Range<usize>,
}

/// A body, with its placeholders and commands found.
#[derive(Debug)]
pub struct Template<'a> {
    body: &'a str,
    names: &'a [String],
    placeholders: Vec<Placeholder<'a>>,
    commands: Vec<ShellCommand>,
    first_position: Option<usize>,
}

/// The commands in a body. This is much quicker than [`Template::new`] for a body that has none.
pub fn shell_commands(body: &str) -> Vec<ShellCommand> {
    let may_mark_one = |at: usize| body[at + 1..].starts_with('`') || body[..at].trim_end().ends_with(['`', '~']);
    if memchr::memchr_iter(b'!', body.as_bytes()).any(may_mark_one) { Layout::of(body).commands } else { Vec::new() }
}

/// Fills in the variables of a short text, such as a tool rule.
pub fn expand_variables(text: &str, variables: &Variables) -> String {
    let values = placeholder::find(text, &[]).filter_map(|found| match &found.meaning {
        Meaning::Variable(name) => Some((found.range, variables.get(&**name)?.as_str())),
        _ => None,
    });
    splice(text, values)
}

impl<'a> Template<'a> {
    /// Finds what rendering will replace.
    pub fn new(body: &'a str, signature: Signature<'a>) -> Self {
        let layout = Layout::of(body);
        let placeholders = sample::meant(body, &layout, signature);
        let in_commands = layout.commands.iter().flat_map(|command| script::placeholders(&command.text));
        let positions = placeholders.iter().cloned().chain(in_commands).filter_map(|found| found.meaning.position());
        let first_position = positions.min().map(|least| least.min(1));
        Self { body, names: signature.names, placeholders, commands: layout.commands, first_position }
    }

    /// The commands, in order.
    pub fn commands(&self) -> &[ShellCommand] {
        &self.commands
    }

    /// The `N` for which `$N` is the first argument, or `None` if no `$N` in the body is an argument.
    pub fn first_position(&self) -> Option<usize> {
        self.first_position
    }

    /// The program and arguments that run a command, given `variables` in its environment. The
    /// script only refers to those and to the arguments, so the shell never parses either.
    pub fn command_line(&self, command: &ShellCommand, arguments: &Arguments, variables: &Variables) -> Vec<String> {
        let script = script::rewrite(&command.text, self.names, self.first_position.unwrap_or(1), variables);
        let start = ["bash", "-c", &script, "skill", &arguments.whole];
        start.into_iter().map(Into::into).chain(arguments.words.iter().cloned()).collect()
    }

    /// The body with all filled in. `outputs` are those of [`Self::commands`], in order.
    pub fn render(&self, arguments: &Arguments, variables: &Variables, outputs: &[String]) -> String {
        let word = |index: usize| arguments.words.get(index).map(String::as_str);
        let values = self.placeholders.iter().filter_map(|found| {
            let value = match &found.meaning {
                _ if found.is_escaped => return Some((found.range.start - 1..found.range.start, "")),
                Meaning::Whole => &arguments.whole,
                Meaning::Index(index) => word(*index)?,
                Meaning::Named(index) => word(*index).unwrap_or_default(),
                Meaning::Position(number) => word(number.checked_sub(self.first_position?)?)?,
                Meaning::Variable(name) => variables.get(&**name)?,
            };
            Some((found.range.clone(), value))
        });
        let outputs = self.commands.iter().zip(outputs).map(|(command, output)| (command.range.clone(), &**output));
        let mut changes: Vec<_> = values.chain(outputs).collect();
        changes.sort_by_key(|(range, _)| range.start);
        splice(self.body, changes)
    }

    /// Whether rendering puts any of these arguments in the text.
    pub fn shows(&self, arguments: &Arguments) -> bool {
        let has_word = |index: usize| index < arguments.words.len();
        self.placeholders.iter().filter(|found| !found.is_escaped).any(|found| match found.meaning {
            Meaning::Whole => true,
            Meaning::Index(index) | Meaning::Named(index) => has_word(index),
            Meaning::Position(number) => has_word(number.saturating_sub(self.first_position.unwrap_or(1))),
            Meaning::Variable(_) => false,
        })
    }
}

/// Replaces ranges, which are in order and do not overlap.
fn splice<T: AsRef<str>>(text: &str, changes: impl IntoIterator<Item = (Range<usize>, T)>) -> String {
    let (mut spliced, mut done) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in changes {
        spliced.extend([&text[done..range.start], replacement.as_ref()]);
        done = range.end;
    }
    spliced + &text[done..]
}

#[cfg(test)]
mod tests;
