//! Whether a declared hook hears an event, and in what words. Nothing here starts a process.

use std::borrow::Cow;
use std::path::Path;

use super::{Event, HookDefinition, afk, codex, compound};
use crate::dialect::Dialect;
use crate::tool::Use;

/// Why a hook does not hear an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mismatch {
    /// It is for another event.
    Event,
    /// Its matcher does not take the event's subject.
    Matcher,
    /// Its `if` does not hold.
    Condition,
}

impl HookDefinition {
    /// Whether this hook hears `event`. `home` is what `~` means in its `if`.
    pub fn check(&self, event: &Event, home: Option<&Path>) -> Result<(), Mismatch> {
        if self.event != event.name {
            return Err(Mismatch::Event);
        }
        let in_own_words =
            |subject: Option<&str>| self.dialect == Dialect::Afk && self.matcher.matches(subject.map(afk::tool_name));
        // A hook that was written for Codex reads the patch itself.
        let wants_whole = self.dialect == Dialect::Codex
            && event.piece_of.as_ref().or(event.subject.as_ref()).is_some_and(|tool| tool == "apply_patch");
        if !compound::selects(event, wants_whole, |subject| self.matcher.matches(subject) || in_own_words(subject)) {
            return Err(Mismatch::Matcher);
        }
        let Some(rule) = &self.condition else { return Ok(()) };
        let call = event.tool().ok_or(Mismatch::Condition)?;
        let cwd = Path::new(event.cwd.as_deref().unwrap_or("/"));
        // An input that cannot be read may be anything, so the hook gets to judge it.
        let holds = serde_json::from_str(call.input.get())
            .map_or(true, |input| rule.may_match(&Use { tool: &call.name, input: &input, cwd, home }));
        if holds { Ok(()) } else { Err(Mismatch::Condition) }
    }

    /// A tool's name in this hook's dialect.
    pub fn tool_name<'a>(&self, name: &'a str) -> &'a str {
        if self.dialect == Dialect::Afk { afk::tool_name(name) } else { name }
    }

    /// The event as this hook's dialect words it.
    pub fn payload<'e>(&self, event: &'e Event) -> Cow<'e, str> {
        match self.dialect {
            Dialect::Afk => afk::payload(event),
            Dialect::Codex => codex::payload(event),
            _ => Cow::Borrowed(event.payload()),
        }
    }
}
