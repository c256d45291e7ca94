//! Codex's wire format: Claude Code's, less some answers.
//!
//! Codex takes an answer with anything that it does not support as a failure of the hook, and a
//! denial inside it is lost. So each answer is cut down to what its event supports.

use std::borrow::Cow;

use super::object::Object;
use super::{Client, Decision, Event, InvalidEvent, Verdict, claude};

pub(super) fn parse(payload: String) -> Result<Event, InvalidEvent> {
    let event = Event::parse(payload)?;
    match event.tool().and_then(|call| call.response.as_ref().filter(|_| call.name == "Bash")) {
        Some(output) if output.get().starts_with('"') => {
            let mut fields = Object::parse(event.payload())?;
            let mut response = Object::default();
            response.set("stdout", output);
            response.set("stderr", "");
            fields.set("tool_response", response);
            fields.to_event()
        }
        _ => Ok(event),
    }
}

/// The event for a hook that was written for Codex, where a shell's response is its output alone.
pub(super) fn payload(event: &Event) -> Cow<'_, str> {
    let translate = || {
        let response = event.tool().filter(|call| call.name == "Bash")?.response.as_ref()?;
        let mut fields = Object::parse(event.payload()).ok()?;
        fields.set("tool_response", Object::parse(response.get()).ok()?.get("stdout")?);
        Some(fields.to_json())
    };
    translate().map_or(Cow::Borrowed(event.payload()), Cow::Owned)
}

pub(super) fn render(event: &Event, verdict: &Verdict) -> String {
    let mut verdict = verdict.clone();
    match event.name.as_str() {
        "PreToolUse" => {
            verdict.decision = match verdict.decision {
                Decision::Ask | Decision::Deny => Client::Codex.deny_for_want_of_asking(&mut verdict),
                // Here an allow only carries a rewrite. It skips no approval.
                _ if verdict.updated_input.is_some() => Decision::Allow,
                _ => Decision::Pass,
            };
            verdict.reason.take_if(|_| verdict.decision != Decision::Deny);
            (verdict.stop, verdict.stop_reason) = (false, None);
        }
        "PermissionRequest" => {
            // The allow was for an input that cannot be put in place here, so the user decides.
            if verdict.updated_input.take().is_some() && verdict.decision == Decision::Allow {
                verdict.decision = Decision::Pass;
            }
            (verdict.stop, verdict.stop_reason) = (false, None);
        }
        // A denial's reason takes the place of the tool's result, which is the only way to replace that.
        "PostToolUse" if verdict.updated_output.is_some() => {
            (verdict.decision, verdict.reason) = (Decision::Deny, verdict.take_output_as_text());
        }
        "PostToolUse" | "Stop" | "SubagentStop" | "UserPromptSubmit" => {}
        // These have no `decision`, but can be stopped.
        "PostCompact" | "PreCompact" | "SessionStart" | "SubagentStart" => {
            let refuses = verdict.decision == Decision::Deny || verdict.decision == Decision::Ask && event.is_gating();
            if refuses && matches!(event.name.as_str(), "PreCompact" | "SubagentStart") {
                (verdict.stop, verdict.stop_reason) = (true, verdict.reason.take());
            }
            verdict.decision = Decision::Pass;
        }
        _ => verdict = Verdict { messages: verdict.messages, ..Verdict::default() },
    }
    claude::render(event, &verdict)
}
