//! Events and answers, between plugward's model and the PluginApi.
//!
//! The event's records mirror those in `wit/hooks.wit` but borrow their text, which the generated
//! ones would copy once more for each hook. wasmtime checks them against the component's types.

use plugward_formats::hook as model;
use serde_json::value::RawValue;
use wasmtime::component::{ComponentType, Lower};

use super::api::bindings::plugward::plugin::hooks::{Answer, Decision};

/// The most bytes kept of a reason, context, message or error: more than any client passes on.
const MAX_TEXT_BYTES: usize = 256 << 10;

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct Event<'a> {
    name: &'a str,
    #[component(name = "session-id")]
    session_id: &'a str,
    cwd: Option<&'a str>,
    #[component(name = "transcript-path")]
    transcript_path: Option<&'a str>,
    subject: Option<&'a str>,
    detail: Detail<'a>,
}

#[derive(ComponentType, Lower)]
#[component(variant)]
pub enum Detail<'a> {
    #[component(name = "tool")]
    Tool(ToolCall<'a>),
    #[component(name = "prompt")]
    Prompt(&'a str),
    #[component(name = "stop")]
    Stop(TurnEnd<'a>),
    #[component(name = "other")]
    Other,
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct ToolCall<'a> {
    name: &'a str,
    input: &'a str,
    id: Option<&'a str>,
    response: Option<&'a str>,
    error: Option<&'a str>,
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct TurnEnd<'a> {
    continued: bool,
    #[component(name = "last-message")]
    last_message: Option<&'a str>,
}

impl<'a> From<&'a model::Event> for Event<'a> {
    fn from(event: &'a model::Event) -> Self {
        let detail = match &event.detail {
            model::Detail::Tool(call) => Detail::Tool(ToolCall {
                name: &call.name,
                input: call.input.get(),
                id: call.id.as_deref(),
                response: call.response.as_deref().map(RawValue::get),
                error: call.error.as_deref(),
            }),
            model::Detail::Prompt(prompt) => Detail::Prompt(prompt),
            model::Detail::Stop { continued, last_message } => {
                Detail::Stop(TurnEnd { continued: *continued, last_message: last_message.as_deref() })
            }
            model::Detail::Other => Detail::Other,
        };
        Self {
            name: &event.name,
            session_id: &event.session_id,
            cwd: event.cwd.as_deref(),
            transcript_path: event.transcript_path.as_deref(),
            subject: event.subject.as_deref(),
            detail,
        }
    }
}

/// Checks a guest's answer. Long texts are cut and not refused, so that a wordy denial still denies.
pub fn answer(answer: Answer) -> Result<model::Answer, &'static str> {
    let as_object = |json| RawValue::from_string(json).ok().filter(|json| json.get().starts_with('{'));
    let updated_input = answer.updated_input.map(|json| as_object(json).ok_or("its updated input is no JSON object"));
    Ok(model::Answer {
        decision: match answer.decision {
            Decision::Pass => model::Decision::Pass,
            Decision::Allow => model::Decision::Allow,
            Decision::Ask => model::Decision::Ask,
            Decision::Deny => model::Decision::Deny,
        },
        reason: answer.reason.map(shortened),
        context: answer.context.map(shortened),
        message: answer.message.map(shortened),
        updated_input: updated_input.transpose()?,
        updated_output: None,
        stop: answer.stop.map(shortened),
    })
}

/// Cuts a text that is past the limit, and says so in it.
pub fn shortened(text: String) -> String {
    if text.len() <= MAX_TEXT_BYTES {
        return text;
    }
    format!("{}… [cut at {} KiB]", &text[..text.floor_char_boundary(MAX_TEXT_BYTES)], MAX_TEXT_BYTES >> 10)
}
