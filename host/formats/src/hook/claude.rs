//! A verdict in Claude Code's wire format.

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Decision, Event, Verdict};

/// On any other event, `hookSpecificOutput` would make the client drop the whole answer.
const TAKE_CONTEXT: &[&str] = &[
    "Notification",
    "PostToolBatch",
    "PostToolUse",
    "PostToolUseFailure",
    "PreToolUse",
    "SessionStart",
    "Setup",
    "SubagentStart",
    "UserPromptExpansion",
    "UserPromptSubmit",
];

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Output<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    r#continue: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Specific::says_nothing")]
    hook_specific_output: Specific<'a>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Specific<'a> {
    hook_event_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision: Option<Decision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision_reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_input: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_tool_output: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<PermissionAnswer<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_context: Option<String>,
}

impl Specific<'_> {
    fn says_nothing(&self) -> bool {
        self.permission_decision.is_none()
            && self.updated_input.is_none()
            && self.updated_tool_output.is_none()
            && self.decision.is_none()
            && self.additional_context.is_none()
    }
}

#[derive(Serialize)]
#[serde(tag = "behavior", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum PermissionAnswer<'a> {
    Allow {
        #[serde(skip_serializing_if = "Option::is_none")]
        updated_input: Option<&'a RawValue>,
    },
    Deny {
        message: &'a str,
    },
}

pub(super) fn render(event: &Event, verdict: &Verdict) -> String {
    let joined = |texts: &[String]| (!texts.is_empty()).then(|| texts.join("\n"));
    let (reason, updated_input) = (verdict.reason.as_deref(), verdict.updated_input.as_deref());
    let mut output = Output {
        r#continue: verdict.stop.then_some(false),
        stop_reason: verdict.stop_reason.as_deref(),
        system_message: joined(&verdict.messages),
        hook_specific_output: Specific { hook_event_name: &event.name, ..Specific::default() },
        ..Output::default()
    };
    let specific = &mut output.hook_specific_output;
    specific.updated_tool_output = verdict.updated_output.as_deref();
    let mut context = joined(&verdict.context);
    if TAKE_CONTEXT.contains(&event.name.as_str()) {
        specific.additional_context = context.take();
    }
    match (event.name.as_str(), verdict.decision) {
        ("PreToolUse", decision) => {
            specific.permission_decision = (decision != Decision::Pass).then_some(decision);
            specific.permission_decision_reason = reason;
            specific.updated_input = updated_input;
        }
        ("PermissionRequest", Decision::Allow) => specific.decision = Some(PermissionAnswer::Allow { updated_input }),
        ("PermissionRequest", Decision::Deny) => {
            specific.decision = Some(PermissionAnswer::Deny { message: reason.unwrap_or_default() });
        }
        // The client is already asking.
        ("PermissionRequest", _) => {}
        // Elsewhere it cannot ask, so a doubt about an action that has yet to happen stops it.
        (_, decision) if decision == Decision::Deny || decision == Decision::Ask && event.is_gating() => {
            output.decision = Some("block");
            output.reason = Some(reason.into_iter().chain(context.as_deref()).collect::<Vec<_>>().join("\n"));
        }
        _ => {}
    }
    match serde_json::to_string(&output).expect("the output has only text keys") {
        json if json == "{}" => String::new(),
        json => json + "\n",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn rendered(event_name: &str, decision: Decision) -> Option<Value> {
        let event = json!({"hook_event_name": event_name, "tool_name": "Bash", "tool_input": {}, "prompt": ""});
        let verdict =
            Verdict { decision, reason: (decision != Decision::Pass).then(|| "why".into()), ..Verdict::default() };
        let output = render(&Event::parse(event.to_string()).unwrap(), &verdict);
        (!output.is_empty()).then(|| serde_json::from_str(&output).unwrap())
    }

    #[test]
    fn no_opinion_prints_nothing() {
        assert_eq!(rendered("PreToolUse", Decision::Pass), None);
        assert_eq!(rendered("PermissionRequest", Decision::Ask), None);
        assert_eq!(rendered("Stop", Decision::Ask), None);
    }

    #[test]
    fn each_event_is_denied_in_the_form_that_the_client_obeys() {
        let specific = |event| rendered(event, Decision::Deny).unwrap()["hookSpecificOutput"].take();
        assert_eq!(
            specific("PreToolUse"),
            json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "why"})
        );
        assert_eq!(specific("PermissionRequest")["decision"], json!({"behavior": "deny", "message": "why"}));
        assert_eq!(rendered("Stop", Decision::Deny), Some(json!({"decision": "block", "reason": "why"})));
        assert_eq!(rendered("UserPromptSubmit", Decision::Ask), Some(json!({"decision": "block", "reason": "why"})));
    }
}
