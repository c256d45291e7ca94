//! What a command's exit code and output mean.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::event::text;
use super::{Answer, Decision, Event, HookDefinition, Timing};
use crate::dialect::Dialect;

/// The exit code by which a hook denies.
const DENIED: i32 = 2;

/// The most bytes of a failed hook's output that are quoted.
const MAX_QUOTED_BYTES: usize = 400;

/// An announcement is one short line, so only this much of a growing output is searched for it.
const MAX_ANNOUNCEMENT_BYTES: usize = 1024;

/// Here plain output is context for the model.
const TAKE_PLAIN_CONTEXT: [&str; 3] = ["SessionStart", "UserPromptExpansion", "UserPromptSubmit"];

/// These report what has already happened, so a denial can only be shown to the user.
#[rustfmt::skip]
const CANNOT_BE_DENIED: [&str; 9] = [
    "CwdChanged", "FileChanged", "InstructionsLoaded", "Notification", "PostCompact", "SessionEnd", "SessionStart",
    "Setup", "StopFailure",
];

/// Why what a hook did is no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NoVerdict(pub String);

/// Whether `stdout` starts with `{"async": true}`, by which a running hook says not to wait for it.
pub fn announces_async(stdout: &[u8]) -> bool {
    after_announcement(stdout).is_some()
}

fn after_announcement(stdout: &[u8]) -> Option<&[u8]> {
    #[derive(Deserialize)]
    struct Announcement {
        r#async: bool,
    }

    let start = &stdout[..stdout.len().min(MAX_ANNOUNCEMENT_BYTES)];
    let mut values = serde_json::Deserializer::from_slice(start).into_iter::<Announcement>();
    values.next()?.ok()?.r#async.then(|| &stdout[values.byte_offset()..])
}

/// Texts stay raw, so that an odd one cannot cost the decision beside it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Output<'a> {
    r#continue: Option<bool>,
    #[serde(borrow)]
    stop_reason: Option<&'a RawValue>,
    system_message: Option<&'a RawValue>,
    decision: Option<String>,
    reason: Option<&'a RawValue>,
    hook_specific_output: Option<Specific<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Specific<'a> {
    #[serde(borrow)]
    additional_context: Option<&'a RawValue>,
    permission_decision: Option<String>,
    permission_decision_reason: Option<&'a RawValue>,
    updated_input: Option<&'a RawValue>,
    #[serde(alias = "updatedMCPToolOutput")]
    updated_tool_output: Option<&'a RawValue>,
    decision: Option<PermissionAnswer<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PermissionAnswer<'a> {
    behavior: Option<String>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    updated_input: Option<&'a RawValue>,
    interrupt: bool,
}

impl HookDefinition {
    /// The answer in a finished command's exit code and output. An HTTP body counts as the output of exit code 0.
    pub fn read_output(&self, event: &Event, code: i32, stdout: &[u8], stderr: &[u8]) -> Result<Answer, NoVerdict> {
        let stdout = String::from_utf8_lossy(after_announcement(stdout).unwrap_or(stdout));
        let stdout = stdout.trim_start_matches('\u{feff}').trim();
        let stderr = String::from_utf8_lossy(stderr);
        let stderr = stderr.trim();
        let json = stdout.starts_with('{').then(|| read_json(event, stdout));
        let mut answer = match (code, json) {
            (DENIED, json) if !is_missing_script(stderr) => {
                let said = json.and_then(Result::ok).unwrap_or_default();
                let reason = said.reason.clone().filter(|_| said.decision == Decision::Deny);
                let reason = reason.or_else(|| (!stderr.is_empty()).then(|| stderr.to_owned()));
                Answer { decision: Decision::Deny, reason, updated_input: None, ..said }
            }
            (0, Some(json)) => json?,
            (0, None) => self.read_plain(event, stdout)?,
            (_, Some(Ok(said))) if self.counts_despite_failure(&said) => said,
            _ if stderr.is_empty() => return Err(NoVerdict(format!("exit code {code}"))),
            _ => return Err(NoVerdict(format!("exit code {code}: {}", gist(stderr)))),
        };
        let can_always_deny = matches!(self.timing, Timing::Rewake { .. })
            || (self.dialect == Dialect::Afk && event.name == "SessionStart");
        if answer.decision == Decision::Deny && CANNOT_BE_DENIED.contains(&event.name.as_str()) && !can_always_deny {
            answer.decision = Decision::Pass;
            answer.message = answer.message.or(answer.reason.take());
        }
        Ok(answer)
    }

    fn read_plain(&self, event: &Event, stdout: &str) -> Result<Answer, NoVerdict> {
        if stdout.is_empty() {
            Ok(Answer::default())
        } else if TAKE_PLAIN_CONTEXT.contains(&event.name.as_str()) {
            Ok(Answer { context: (self.dialect != Dialect::Afk).then(|| stdout.to_owned()), ..Answer::default() })
        } else if event.is_gating() {
            // It may be a denial behind a stray log line.
            Err(NoVerdict(format!("its output is not a JSON object: {}", gist(stdout))))
        } else {
            Ok(Answer::default())
        }
    }

    /// Agents obey JSON whatever the exit code, but a guard that failed must not let an action through.
    fn counts_despite_failure(&self, said: &Answer) -> bool {
        let has_text = said.context.is_some() || said.message.is_some() || said.stop.is_some();
        said.decision >= Decision::Ask || (!self.is_guard() && (has_text || said.decision == Decision::Allow))
    }
}

fn read_json(event: &Event, stdout: &str) -> Result<Answer, NoVerdict> {
    let output: Output<'_> = serde_json::from_str(stdout)
        .map_err(|error| NoVerdict(format!("its output is not a valid answer: {error}")))?;
    let specific = output.hook_specific_output.unwrap_or_default();
    let permission = specific.decision.unwrap_or_default();
    let asks_permission = matches!(event.name.as_str(), "PreToolUse" | "PermissionRequest");

    let mut answer = Answer {
        context: text(specific.additional_context),
        message: text(output.system_message),
        ..Answer::default()
    };
    let opinions = [
        (output.decision, output.reason),
        (specific.permission_decision.filter(|_| event.is_gating()), specific.permission_decision_reason),
        (permission.behavior.filter(|_| asks_permission), permission.message),
    ];
    let mut fault = None;
    for (word, reason) in opinions {
        let decision = word.as_deref().map_or(Ok(Decision::Pass), read_decision);
        let decision = decision.map_err(|unknown| fault = Some(unknown)).unwrap_or_default();
        if decision > answer.decision && (asks_permission || decision != Decision::Allow) {
            (answer.decision, answer.reason) = (decision, text(reason).or_else(|| text(output.reason)));
        }
    }
    match specific.updated_input.or(permission.updated_input).filter(|_| asks_permission) {
        Some(input) if input.get().starts_with('{') => answer.updated_input = Some(input.to_owned()),
        Some(_) => fault = Some(NoVerdict("its `updatedInput` is not an object".into())),
        None => {}
    }
    answer.updated_output = specific.updated_tool_output.filter(|_| event.name == "PostToolUse").map(ToOwned::to_owned);
    if output.r#continue == Some(false) || (permission.interrupt && answer.decision == Decision::Deny) {
        let why = text(output.stop_reason);
        // Some agents take this to block the action and others to end the turn, so it does both.
        if event.is_gating() && answer.decision != Decision::Deny {
            (answer.decision, answer.reason) = (Decision::Deny, why.clone().or_else(|| text(output.reason)));
        }
        answer.stop = Some(why.unwrap_or_default());
    }
    // A denial holds, whatever is wrong beside it.
    fault.filter(|_| answer.decision != Decision::Deny).map_or(Ok(answer), Err)
}

fn read_decision(word: &str) -> Result<Decision, NoVerdict> {
    match word.to_ascii_lowercase().as_str() {
        "" => Ok(Decision::Pass),
        "allow" | "approve" => Ok(Decision::Allow),
        // Only Claude Code can put a call off until later. Asking also keeps it from running now.
        "ask" | "defer" => Ok(Decision::Ask),
        "block" | "deny" => Ok(Decision::Deny),
        _ => Err(NoVerdict(format!("`{}` is not a decision; it must be allow, ask, deny or block", gist(word)))),
    }
}

/// The line of some output that most likely says what went wrong.
fn gist(output: &str) -> &str {
    let line =
        output.lines().rfind(|line| line.contains("Error:")).or(output.lines().last()).unwrap_or_default().trim();
    &line[..line.floor_char_boundary(MAX_QUOTED_BYTES)]
}

/// Python and dash report a missing script by the very code that means a denial. Only the start of
/// the message counts, as the rest of a real denial may quote the command that it denies.
fn is_missing_script(stderr: &str) -> bool {
    stderr.split_once(": ").is_some_and(|(program, complaint)| match program.rsplit('/').next() {
        Some("sh" | "dash") => complaint.starts_with("0: cannot open "),
        name => name.is_some_and(|name| name.starts_with("python")) && complaint.starts_with("can't open file "),
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::{Value, json};

    use super::*;
    use crate::hook::read_hooks;

    fn read_as(handler: Value, event: &str, code: i32, stdout: &str) -> Result<Answer, NoVerdict> {
        let block = json!({event: [{"hooks": [handler]}]});
        let hook = read_hooks(&block, Path::new(""), Dialect::Claude, "hook", &mut Vec::new()).remove(0);
        let event = json!({"hook_event_name": event, "tool_name": "Bash", "tool_input": {}, "prompt": ""});
        hook.read_output(&Event::parse(event.to_string()).unwrap(), code, stdout.as_bytes(), b"oops\n")
    }

    fn read(event: &str, code: i32, stdout: &str) -> Result<Answer, NoVerdict> {
        read_as(json!({"command": "x"}), event, code, stdout)
    }

    #[test]
    fn every_way_to_deny_gives_its_reason() {
        for (event, code, stdout, reason) in [
            ("PreToolUse", 2, "", "oops"),
            ("PreToolUse", 2, r#"{"decision":"approve"}"#, "oops"),
            ("Stop", 0, r#"{"decision":"block","reason":"r"}"#, "r"),
            ("PreToolUse", 1, r#"{"decision":"block","reason":"r"}"#, "r"),
            ("PreToolUse", 0, r#"{"decision":"block","reason":"r\ud83d"}"#, "r\u{fffd}"),
            (
                "PreToolUse",
                0,
                r#"{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"r"}}"#,
                "r",
            ),
            ("PermissionRequest", 0, r#"{"hookSpecificOutput":{"decision":{"behavior":"deny","message":"r"}}}"#, "r"),
            ("UserPromptSubmit", 0, r#"{"continue":false,"stopReason":"r"}"#, "r"),
        ] {
            let answer = read(event, code, stdout).unwrap();
            assert_eq!(answer.decision, Decision::Deny, "{stdout}");
            assert!(answer.reason.unwrap().starts_with(reason), "{stdout}");
        }
    }

    #[test]
    fn junk_and_crashes_are_no_verdict() {
        for (code, stdout) in [(1, ""), (1, "{}"), (0, r#"{"decision":"#), (0, "log\n{}"), (0, r#"{"decision":"no"}"#)]
        {
            assert!(read("PreToolUse", code, stdout).is_err(), "{code} {stdout}");
        }
        let guard = json!({"command": "x", "onFailure": "block"});
        assert!(read_as(guard, "PreToolUse", 1, r#"{"decision":"approve"}"#).is_err());
    }

    #[test]
    fn plain_output_is_context_only_where_agents_take_it() {
        assert_eq!(read("SessionStart", 0, "hello\n").unwrap().context.as_deref(), Some("hello"));
        assert_eq!(read("PostToolUse", 0, "hello\n").unwrap().context, None);
    }

    #[test]
    fn approving_a_stop_asks_for_no_power_and_denying_a_start_is_a_message() {
        assert_eq!(read("Stop", 0, r#"{"decision":"approve"}"#).unwrap().decision, Decision::Pass);
        let answer = read("SessionStart", 2, "").unwrap();
        assert_eq!((answer.decision, answer.message.as_deref()), (Decision::Pass, Some("oops")));
    }

    #[test]
    fn an_announcement_is_not_part_of_the_answer() {
        let stdout = "{\"async\": true, \"asyncTimeout\": 5}\n{\"systemMessage\": \"done\"}";
        assert!(announces_async(stdout.as_bytes()) && !announces_async(br#"{"async": false}"#));
        assert_eq!(read("SessionStart", 0, stdout).unwrap().message.as_deref(), Some("done"));
    }
}
