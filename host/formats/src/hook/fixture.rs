//! A saved event, with what the hooks should say to it.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Decision, Event, InvalidEvent, Verdict};
use crate::diagnostic::Diagnostic;
use crate::text;

/// One test of a hook.
#[derive(Debug, Clone)]
pub struct Fixture {
    /// Its own name, or else its event's.
    pub name: String,
    fields: Map<String, Value>,
    expect: Option<Expectation>,
}

/// Each text need only be a part of what the hooks say.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Expectation {
    decision: Option<Decision>,
    reason: Option<String>,
    context: Option<String>,
    message: Option<String>,
    stop: Option<bool>,
    updated_input: Option<Value>,
}

impl Fixture {
    /// Reads one fixture, or a list. Each is an event as an agent sends it, or
    /// `{"event": NAME, "stdin": FIELDS}`, or `{"event": EVENT}`; any of them may have `name` and `expect`.
    pub fn read(path: &Path) -> Result<Vec<Self>, Diagnostic> {
        let entries = match text::read_json(path)? {
            Value::Array(entries) if entries.is_empty() => return Err(Diagnostic::error(path, "holds no fixture")),
            Value::Array(entries) => entries,
            entry => vec![entry],
        };
        let read = |(index, entry)| {
            Self::from_json(entry).map_err(|cause| Diagnostic::error(path, format!("fixture {}: {cause}", index + 1)))
        };
        entries.into_iter().enumerate().map(read).collect()
    }

    fn from_json(entry: Value) -> Result<Self, String> {
        let Value::Object(mut fields) = entry else { return Err("it is not an object".into()) };
        let expect = fields.shift_remove("expect").map(serde_json::from_value).transpose();
        let expect = expect.map_err(|error| format!("in `expect`, {error}"))?;
        let name = fields.shift_remove("name");
        if !fields.contains_key("hook_event_name") {
            for key in ["event", "stdin"] {
                match fields.shift_remove(key) {
                    Some(Value::Object(inner)) => fields.extend(inner),
                    Some(name) => drop(fields.insert("hook_event_name".into(), name)),
                    None => {}
                }
            }
        }
        // A misspelt `expect` would leave a test that checks nothing.
        if let Some(key) = fields.keys().find(|key| text::nearest(key, ["expect"]).is_some() || *key == "expected") {
            return Err(format!("`{key}` is ignored; write `expect`"));
        }
        let event = fields.get("hook_event_name").and_then(Value::as_str).ok_or("it needs a `hook_event_name`")?;
        let tool = fields.get("tool_name").and_then(Value::as_str).map(|tool| format!(" {tool}")).unwrap_or_default();
        let name = name.as_ref().and_then(Value::as_str).map_or_else(|| format!("{event}{tool}"), Into::into);
        Ok(Self { name, fields, expect })
    }

    /// The event, as if it happened in `cwd` unless it says otherwise. `${workspace}` in it stands for `cwd`.
    pub fn event(&self, cwd: &Path) -> Result<Event, InvalidEvent> {
        let mut fields = self.fields.clone();
        fields.entry("cwd").or_insert_with(|| cwd.to_string_lossy().into());
        fields.entry("session_id").or_insert_with(|| "fixture".into());
        let quoted = Value::from(cwd.to_string_lossy()).to_string();
        Event::parse(Value::Object(fields).to_string().replace("${workspace}", &quoted[1..quoted.len() - 1]))
    }

    /// Each way in which `verdict` is not what was expected.
    pub fn check(&self, verdict: &Verdict) -> Vec<String> {
        let Some(expect) = &self.expect else { return Vec::new() };
        let mut misses = Vec::new();
        if let Some(decision) = expect.decision.filter(|decision| *decision != verdict.decision) {
            misses.push(format!("the decision is {}, not {decision}", verdict.decision));
        }
        for (what, part, said) in [
            ("reason", &expect.reason, verdict.reason.clone().unwrap_or_default()),
            ("context", &expect.context, verdict.context.join("\n")),
            ("message", &expect.message, verdict.messages.join("\n")),
        ] {
            let missing = part.iter().filter(|part| !said.contains(*part));
            misses.extend(missing.map(|part| format!("the {what} is {said:?}, which lacks {part:?}")));
        }
        if expect.stop.is_some_and(|stop| stop != verdict.stop) {
            misses.push(format!("`stop` is {}", verdict.stop));
        }
        let input: Value = verdict.updated_input.as_ref().and_then(|raw| raw.get().parse().ok()).unwrap_or_default();
        let other_input = expect.updated_input.iter().filter(|expected| **expected != input);
        misses.extend(other_input.map(|expected| format!("the updated input is {input}, not {expected}")));
        misses
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_form_gives_the_same_event() {
        for entry in [
            json!({"hook_event_name": "UserPromptSubmit", "prompt": "hi"}),
            json!({"event": "UserPromptSubmit", "stdin": {"prompt": "hi"}}),
            json!({"event": {"hook_event_name": "UserPromptSubmit", "prompt": "hi"}, "expect": {}}),
        ] {
            assert_eq!(
                Fixture::from_json(entry).unwrap().event(Path::new("/a")).unwrap().payload(),
                r#"{"hook_event_name":"UserPromptSubmit","prompt":"hi","cwd":"/a","session_id":"fixture"}"#
            );
        }
    }

    #[test]
    fn each_unmet_expectation_is_named_and_a_misspelt_one_is_refused() {
        let fixture = |expect| Fixture::from_json(json!({"event": "Stop", "expect": expect}));
        assert_eq!(
            fixture(json!({"decision": "deny", "reason": "tests"})).unwrap().check(&Verdict::default()),
            ["the decision is pass, not deny", r#"the reason is "", which lacks "tests""#]
        );
        assert!(fixture(json!({"decison": "deny"})).is_err());
        assert!(Fixture::from_json(json!({"event": "Stop", "expected": {}})).is_err());
    }
}
