//! An event, in Claude Code's vocabulary, which is the one that plugward uses inside.

use std::fmt;

use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use super::Client;
use super::object::Object;
use crate::tool::resolve;

/// The most bytes in one event. A model cannot write a hundredth of this in one call.
pub const MAX_EVENT_BYTES: usize = 64 << 20;

/// Whether the agent waits for this event's answer before it acts, so that a failed guard must deny.
pub fn is_gating(event_name: &str) -> bool {
    matches!(event_name, "PreToolUse" | "PermissionRequest" | "UserPromptSubmit" | "SubagentStart")
}

/// Why some input is no event.
#[derive(Debug, thiserror::Error)]
#[error("the hook event is malformed: {0}; send one JSON object with `hook_event_name` and that event's fields")]
pub struct InvalidEvent(pub String);

/// Something that happened, or is about to, in an agent's session.
#[derive(Debug, Clone)]
pub struct Event {
    /// Such as `PreToolUse`. The set is open, so that a client's new events reach hooks.
    pub name: String,
    /// The agent's session, or empty if it named none.
    pub session_id: String,
    /// The agent's working folder at this moment.
    pub cwd: Option<String>,
    /// The file that records the session.
    pub transcript_path: Option<String>,
    /// What matchers are tried on: a tool's name, a session's source, an agent's type.
    pub subject: Option<String>,
    /// What is particular to the kind of event.
    pub detail: Detail,
    /// The compound tool whose call this is one piece of, such as `apply_patch`.
    pub piece_of: Option<String>,
    /// The client that sent it, if one did.
    pub client: Option<Client>,
    pub(super) payload: String,
}

/// What is particular to a kind of event.
#[derive(Debug, Clone)]
pub enum Detail {
    /// A tool call, about to run or finished.
    Tool(ToolCall),
    /// What the user typed.
    Prompt(String),
    /// The end of a turn.
    Stop {
        /// Whether the agent is only still running because a hook denied its last stop.
        continued: bool,
        /// The agent's last words.
        last_message: Option<String>,
    },
    /// Anything else.
    Other,
}

/// A call of one of the agent's tools.
#[derive(Debug, Clone)]
pub struct ToolCall {
    /// Such as `Bash`.
    pub name: String,
    /// The arguments.
    pub input: Box<RawValue>,
    /// The client's name for this call.
    pub id: Option<String>,
    /// The result, once it has run.
    pub response: Option<Box<RawValue>>,
    /// The error, if it failed.
    pub error: Option<String>,
}

impl Event {
    /// Reads an event in Claude Code's wire format.
    pub fn parse(payload: String) -> Result<Self, InvalidEvent> {
        check_size(payload.as_bytes())?;
        let fields: Fields<'_> = serde_json::from_str(&payload).map_err(|error| InvalidEvent(error.to_string()))?;
        let name = fields.hook_event_name.clone();
        let subject = fields.subject();
        let (detail, piece_of) = (fields.detail()?, text(fields.piece_of));
        let (session_id, cwd, transcript_path) =
            (fields.session_id.unwrap_or_default(), fields.cwd, fields.transcript_path);
        Ok(Self { name, session_id, cwd, transcript_path, subject, detail, piece_of, client: None, payload })
    }

    /// The whole event as JSON, with every field that the client sent.
    pub fn payload(&self) -> &str {
        &self.payload
    }

    /// The tool call, if this event is about one.
    pub fn tool(&self) -> Option<&ToolCall> {
        match &self.detail {
            Detail::Tool(call) => Some(call),
            _ => None,
        }
    }

    /// See [`is_gating`].
    pub fn is_gating(&self) -> bool {
        is_gating(&self.name)
    }

    /// The same event with one field replaced, such as `tool_input` after a rewrite.
    pub fn with_field(&self, key: &str, value: &RawValue) -> Result<Self, InvalidEvent> {
        let mut fields = Object::parse(&self.payload)?;
        fields.set(key, value);
        Ok(Self { client: self.client, ..fields.to_event()? })
    }
}

pub(super) fn check_size(event: &[u8]) -> Result<(), InvalidEvent> {
    if event.len() > MAX_EVENT_BYTES {
        return Err(InvalidEvent(format!("it is larger than the limit of {} MiB", MAX_EVENT_BYTES >> 20)));
    }
    Ok(())
}

/// Fields stay raw until the event's name says what they mean: clients reuse names with other types.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Fields<'a> {
    hook_event_name: String,
    session_id: Option<String>,
    cwd: Option<String>,
    transcript_path: Option<String>,
    #[serde(borrow)]
    tool_name: Option<&'a RawValue>,
    tool_input: Option<&'a RawValue>,
    tool_use_id: Option<&'a RawValue>,
    tool_response: Option<&'a RawValue>,
    piece_of: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    prompt: Option<&'a RawValue>,
    stop_hook_active: Option<bool>,
    last_assistant_message: Option<&'a RawValue>,
    source: Option<&'a RawValue>,
    reason: Option<&'a RawValue>,
    agent_type: Option<&'a RawValue>,
    trigger: Option<&'a RawValue>,
    notification_type: Option<&'a RawValue>,
    provider: Option<&'a RawValue>,
    command_name: Option<&'a RawValue>,
    mcp_server_name: Option<&'a RawValue>,
}

impl Fields<'_> {
    fn subject(&self) -> Option<String> {
        text(match self.hook_event_name.as_str() {
            "SessionStart" | "ConfigChange" => self.source,
            "SessionEnd" => self.reason,
            "SubagentStart" | "SubagentStop" => self.agent_type,
            "StopFailure" => self.error,
            "PreCompact" | "PostCompact" | "Setup" => self.trigger,
            "Notification" => self.notification_type,
            "PreLLMCall" | "PostLLMCall" => self.provider,
            "UserPromptExpansion" => self.command_name,
            "Elicitation" | "ElicitationResult" => self.mcp_server_name,
            _ => self.tool_name,
        })
    }

    fn detail(&self) -> Result<Detail, InvalidEvent> {
        let missing = |field| InvalidEvent(format!("{} needs `{field}`", self.hook_event_name));
        Ok(match self.hook_event_name.as_str() {
            "PreToolUse" | "PermissionRequest" | "PostToolUse" | "PostToolUseFailure" => Detail::Tool(ToolCall {
                name: text(self.tool_name).ok_or_else(|| missing("tool_name"))?,
                input: self.tool_input.ok_or_else(|| missing("tool_input"))?.to_owned(),
                id: text(self.tool_use_id),
                response: self.tool_response.map(ToOwned::to_owned),
                error: text(self.error),
            }),
            "UserPromptSubmit" => Detail::Prompt(text(self.prompt).ok_or_else(|| missing("prompt"))?),
            "Stop" | "SubagentStop" => Detail::Stop {
                continued: self.stop_hook_active.unwrap_or(false),
                last_message: text(self.last_assistant_message),
            },
            _ => Detail::Other,
        })
    }
}

/// A tool's path as Claude Code would send it, which is what guards compare with.
pub(super) fn absolute(path: &str, cwd: Option<&str>) -> String {
    match cwd {
        Some(cwd) if !path.starts_with("~/") => resolve(path, cwd.as_ref(), None).to_string_lossy().into_owned(),
        _ => path.to_owned(),
    }
}

/// Reads a JSON string. JavaScript clients send half a surrogate pair when they cut text, and
/// serde_json accepts that only as bytes.
pub(super) fn text(raw: Option<&RawValue>) -> Option<String> {
    struct Lossy;

    impl de::Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }

    raw?.deserialize_bytes(Lossy).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(payload: &str) -> Result<Event, InvalidEvent> {
        Event::parse(payload.to_owned())
    }

    #[test]
    fn an_unknown_event_is_kept_whole() {
        let payload = r#"{"hook_event_name":"Sunrise","reason":{"hour":6}}"#;
        assert_eq!(parse(payload).unwrap().payload(), payload);
    }

    #[test]
    fn a_tool_event_without_its_input_is_malformed() {
        let error = parse(r#"{"hook_event_name":"PreToolUse","tool_name":"Bash"}"#).unwrap_err();
        assert!(error.to_string().contains("PreToolUse needs `tool_input`"), "{error}");
    }

    #[test]
    fn half_a_surrogate_pair_does_not_lose_the_prompt() {
        let event = parse(r#"{"hook_event_name":"UserPromptSubmit","prompt":"hi \ud83d"}"#).unwrap();
        assert!(matches!(event.detail, Detail::Prompt(prompt) if prompt.starts_with("hi \u{fffd}")));
    }

    #[test]
    fn a_rewrite_keeps_every_other_field() {
        let event = parse(r#"{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{},"x":1.0}"#).unwrap();
        let input = RawValue::from_string(r#"{"command":"ls"}"#.into()).unwrap();
        assert_eq!(
            event.with_field("tool_input", &input).unwrap().payload(),
            r#"{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"ls"},"x":1.0}"#
        );
    }
}
