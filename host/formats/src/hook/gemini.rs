//! Gemini CLI's wire format, which has names of its own for events, tools and arguments.

use serde::Serialize;

use super::compound::is_compound;
use super::event::absolute;
use super::object::Object;
use super::{Client, Decision, Event, InvalidEvent, Verdict};
use crate::tool::canonical_name;

/// Claude Code's name for an event, and Gemini's. Any other keeps its name.
const EVENTS: &[(&str, &str)] = &[
    ("PreToolUse", "BeforeTool"),
    ("PostToolUse", "AfterTool"),
    ("PostToolUseFailure", "AfterTool"),
    ("UserPromptSubmit", "BeforeAgent"),
    ("Stop", "AfterAgent"),
    ("PreCompact", "PreCompress"),
];

/// A tool, Claude Code's name for one of its arguments, and Gemini's.
const ARGUMENTS: &[(&str, &str, &str)] = &[
    ("Bash", "run_in_background", "is_background"),
    ("Edit", "replace_all", "allow_multiple"),
    ("Glob", "path", "dir_path"),
    ("Grep", "glob", "include_pattern"),
    ("Grep", "path", "dir_path"),
    ("LS", "path", "dir_path"),
    ("Skill", "skill", "name"),
];

pub(super) fn event_name(name: &str) -> &str {
    EVENTS.iter().find(|(claude, _)| *claude == name).map_or(name, |(_, gemini)| gemini)
}

fn arguments_of(tool: &str) -> impl Iterator<Item = (&str, &str)> {
    ARGUMENTS.iter().filter(move |(name, ..)| *name == tool).map(|(_, claude, gemini)| (*claude, *gemini))
}

pub(super) fn parse(payload: &str) -> Result<Event, InvalidEvent> {
    let mut fields = Object::parse(payload)?;
    let sent = fields.text("hook_event_name").unwrap_or_default();
    // An automatic one comes before every request to the model, whether or not anything is compacted.
    let is_routine = sent == "PreCompress" && fields.text("trigger").as_deref() == Some("auto");
    if let Some((name, _)) = EVENTS.iter().find(|(_, gemini)| *gemini == sent && !is_routine) {
        fields.set("hook_event_name", name);
    }
    fields.rename("prompt_response", "last_assistant_message");
    if fields.text("notification_type").as_deref() == Some("ToolPermission") {
        fields.set("notification_type", "permission_prompt");
    }
    if let (Some(tool), Some(input)) = (tool_name(&fields), fields.object("tool_input")) {
        translate_input(&mut fields, &tool, input);
        translate_response(&mut fields, &tool);
        fields.set("tool_name", tool);
    }
    fields.to_event()
}

/// Gemini's own name for an MCP tool is ambiguous, and is cut when it is long.
fn tool_name(fields: &Object) -> Option<String> {
    if let Some(mcp) = fields.object("mcp_context") {
        return Some(format!("mcp__{}__{}", mcp.text("server_name")?, mcp.text("tool_name")?));
    }
    fields.text("tool_name").map(|name| if is_compound(&name) { name } else { canonical_name(&name).to_owned() })
}

fn translate_input(fields: &mut Object, tool: &str, mut input: Object) {
    let cwd = fields.text("cwd");
    let path = |key| input.text(key).map(|path| absolute(&path, cwd.as_deref()));
    match (tool, path("dir_path"), path("file_path")) {
        ("Bash", Some(folder), _) => fields.set("cwd", folder),
        ("Edit" | "Read" | "Write", _, Some(file)) => input.set("file_path", file),
        _ => {}
    }
    arguments_of(tool).for_each(|(claude, gemini)| input.rename(gemini, claude));
    fields.set("tool_input", input);
}

fn translate_response(fields: &mut Object, tool: &str) {
    let Some(mut response) = fields.object("tool_response") else { return };
    if let Some(error) = response.object("error") {
        fields.set("hook_event_name", "PostToolUseFailure");
        fields.set("error", error.text("message").unwrap_or_default());
    }
    if tool == "Bash" {
        let output = response.text("returnDisplay").or_else(|| response.text("llmContent"));
        response.set("stdout", output.unwrap_or_default());
        response.set("stderr", "");
        fields.set("tool_response", response);
    }
}

pub(super) fn render(event: &Event, verdict: &Verdict) -> String {
    let mut verdict = verdict.clone();
    // Gemini can ask, but without a terminal it waits for ever, and an event does not say which it is.
    if verdict.decision == Decision::Ask && event.is_gating() {
        verdict.decision = Client::Gemini.deny_for_want_of_asking(&mut verdict);
    }
    let (name, mut output, mut specific) = (event_name(&event.name), Object::default(), Object::default());
    let replacement = verdict.take_output_as_text();
    let reason = verdict.reason.filter(|_| verdict.decision == Decision::Deny);
    let for_model = lines(replacement.iter().chain(&reason).chain(&verdict.context));
    // After a tool, a denial takes the place of its result, where a hook's own only comments on it.
    if replacement.is_some() || verdict.decision == Decision::Deny && name != "AfterTool" {
        output.set("decision", "deny");
        output.set("reason", for_model.unwrap_or_default());
    } else if let Some(input) = verdict.updated_input.and_then(|input| Object::parse(input.get()).ok()) {
        specific.set("tool_input", own_input(event, input));
    } else if matches!(name, "AfterTool" | "BeforeAgent" | "SessionStart") {
        set_some(&mut specific, "additionalContext", for_model);
    }
    set_some(&mut output, "continue", verdict.stop.then_some(false));
    set_some(&mut output, "stopReason", verdict.stop_reason);
    set_some(&mut output, "systemMessage", lines(verdict.messages.iter()));
    if !specific.is_empty() {
        specific.set("hookEventName", name);
        output.set("hookSpecificOutput", specific);
    }
    if output.is_empty() { String::new() } else { output.to_json() + "\n" }
}

fn own_input(event: &Event, mut input: Object) -> Object {
    let tool = event.tool().map_or("", |call| &call.name);
    arguments_of(tool).for_each(|(claude, gemini)| input.rename(claude, gemini));
    input
}

fn lines<'a>(texts: impl Iterator<Item = &'a String>) -> Option<String> {
    texts.cloned().reduce(|all, text| all + "\n" + &text)
}

fn set_some(object: &mut Object, key: &str, value: Option<impl Serialize>) {
    value.into_iter().for_each(|value| object.set(key, value));
}
