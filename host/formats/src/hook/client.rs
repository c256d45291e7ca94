//! The agents that send plugward events, each in its own wire format.

use std::io::{self, Read};
use std::str::FromStr;
use std::time::Duration;

use super::{Event, InvalidEvent, MAX_EVENT_BYTES, Verdict, claude};
use crate::text;

/// An agent that calls plugward as a hook.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Client {
    /// Claude Code.
    #[default]
    Claude,
}

impl Client {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
        }
    }

    /// Reads an event as this client sends it.
    pub fn parse_event(self, bytes: &[u8]) -> Result<Event, InvalidEvent> {
        let payload = text::decode(bytes).ok_or_else(|| InvalidEvent("it is not UTF-8 text".into()))?;
        Event::parse(payload.into_owned())
    }

    /// How long plugward may take over an event. It is shorter than the client's own timeout,
    /// because a client that tires of waiting lets the action run.
    pub fn patience(self, event: &Event) -> Duration {
        Duration::from_secs(if event.name == "UserPromptSubmit" { 25 } else { 590 })
    }

    /// What to print for this client. With no opinion, that is nothing.
    pub fn render(self, event: &Event, verdict: &Verdict) -> String {
        claude::render(event, verdict)
    }
}

impl FromStr for Client {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "claude" => Ok(Self::Claude),
            _ => Err(format!("`{name}` is not a supported client; use claude")),
        }
    }
}

/// Reads an event's bytes from standard input, stopping just past the limit.
pub fn read_event_bytes() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    io::stdin().take(MAX_EVENT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
