//! Completes slash commands, and hints at their arguments.

use std::sync::Arc;

use console::style;
use plugward_formats::text::printable;
use reedline::{Completer, CompletionResult, Hinter, History, Span, Suggestion};

pub struct SlashCommand {
    pub name: String,
    pub argument_hint: String,
    pub description: String,
}

#[derive(Clone)]
pub struct Commands(pub Arc<[SlashCommand]>);

impl Completer for Commands {
    fn complete(&mut self, line: &str, position: usize) -> CompletionResult {
        let typed = line[..position].strip_prefix('/');
        let matching = self.0.iter().filter(|command| typed.is_some_and(|typed| command.name.starts_with(typed)));
        let suggestion = |command: &SlashCommand| Suggestion {
            value: format!("/{}", printable(&command.name)),
            description: Some(format!("{:.80}", printable(&command.description))),
            span: Span::new(0, position),
            append_whitespace: true,
            ..Suggestion::default()
        };
        CompletionResult::fresh(matching.map(suggestion).collect::<Vec<_>>())
    }
}

impl Hinter for Commands {
    fn handle(&mut self, line: &str, _: usize, _: &dyn History, _: bool, _: &str) -> String {
        let name = line.strip_prefix('/').and_then(|rest| rest.strip_suffix(' '));
        let command = self.0.iter().find(|command| Some(&*command.name) == name);
        command.map(|command| style(printable(&command.argument_hint)).dim().to_string()).unwrap_or_default()
    }

    /// A hint shows what to type, and is never itself typed.
    fn complete_hint(&self) -> String {
        String::new()
    }

    fn next_hint_token(&self) -> String {
        String::new()
    }
}
