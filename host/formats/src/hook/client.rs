//! The agents that send plugward events, each in its own wire format.

use std::fmt;
use std::io::{self, Read};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::event::check_size;
use super::{Decision, Event, InvalidEvent, MAX_EVENT_BYTES, Verdict, claude, codex, gemini};
use crate::text;

/// An agent that calls plugward as a hook.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Client {
    /// Claude Code.
    #[default]
    Claude,
    /// Codex.
    Codex,
    /// Gemini CLI.
    Gemini,
}

impl Client {
    /// Every supported client.
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// Its own name for an event.
    pub fn event_name(self, name: &str) -> &str {
        if self == Self::Gemini { gemini::event_name(name) } else { name }
    }

    /// Reads an event as this client sends it.
    pub fn parse_event(self, bytes: &[u8]) -> Result<Event, InvalidEvent> {
        check_size(bytes)?;
        let payload = text::decode(bytes).ok_or_else(|| InvalidEvent("it is not UTF-8 text".into()))?;
        let event = match self {
            Self::Codex => codex::parse(payload.into_owned()),
            Self::Gemini => gemini::parse(&payload),
            Self::Claude => Event::parse(payload.into_owned()),
        };
        Ok(Event { client: Some(self), ..event? })
    }

    /// How long plugward may take over an event. It is shorter than the client's own timeout,
    /// because a client that tires of waiting lets the action run.
    pub fn patience(self, event: &Event) -> Duration {
        Duration::from_secs(if event.name == "UserPromptSubmit" { 25 } else { 590 })
    }

    /// What to print for this client. With no opinion, that is nothing.
    pub fn render(self, event: &Event, verdict: &Verdict) -> String {
        match self {
            Self::Claude => claude::render(event, verdict),
            Self::Codex => codex::render(event, verdict),
            Self::Gemini => gemini::render(event, verdict),
        }
    }

    /// Turns a question into a denial that says what the user would have been asked.
    pub(super) fn deny_for_want_of_asking(self, verdict: &mut Verdict) -> Decision {
        if verdict.decision == Decision::Ask {
            let question = verdict.reason.take().unwrap_or_default();
            let advice = "tell the user, who can do it themselves";
            verdict.reason = Some(format!(
                "{question}\nplugward: this needs the user's consent, which a hook cannot ask for in {self}; {advice}"
            ));
        }
        verdict.updated_input = None;
        Decision::Deny
    }
}

impl Verdict {
    /// The replacement for a tool's result, with any reason for a denial, for a client that takes only text.
    pub(super) fn take_output_as_text(&mut self) -> Option<String> {
        let output = self.updated_output.take()?;
        let text = super::event::text(Some(&output)).filter(|text| !text.trim().is_empty());
        let reason = self.reason.take().filter(|_| self.decision == Decision::Deny);
        Some(reason.into_iter().fold(text.unwrap_or_else(|| output.to_string()), |text, reason| text + "\n" + &reason))
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        })
    }
}

impl FromStr for Client {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|client| client.name() == name);
        found.ok_or_else(|| format!("`{name}` is not a supported client; use claude, codex or gemini"))
    }
}

/// Reads an event's bytes from standard input, and keeps no more than one past the limit.
pub fn read_event_bytes() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    io::stdin().take(MAX_EVENT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_EVENT_BYTES {
        // A client that cannot finish writing may take that for a failed hook, and ignore the denial.
        io::copy(&mut io::stdin(), &mut io::sink())?;
    }
    Ok(bytes)
}
