//! Whether a declared hook hears an event, and in what words. Nothing here starts a process.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use super::{Event, HookDefinition, afk};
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

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Event => "it is for another event",
            Self::Matcher => "its matcher does not match",
            Self::Condition => "its `if` does not hold",
        })
    }
}

impl HookDefinition {
    /// Whether this hook hears `event`. `home` is what `~` means in its `if`.
    pub fn check(&self, event: &Event, home: Option<&Path>) -> Result<(), Mismatch> {
        if self.event != event.name {
            return Err(Mismatch::Event);
        }
        let subject = event.subject.as_deref();
        let in_own_words = || self.dialect == Dialect::Afk && self.matcher.matches(subject.map(afk::tool_name));
        if !self.matcher.matches(subject) && !in_own_words() {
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

    /// The event as this hook's dialect words it.
    pub fn payload<'e>(&self, event: &'e Event) -> Cow<'e, str> {
        if self.dialect == Dialect::Afk { afk::payload(event) } else { Cow::Borrowed(event.payload()) }
    }
}
