//! Reads a `hooks` block, `{Event: [{matcher, hooks: [handler]}]}`, in any dialect.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Handler, HookDefinition, Matcher, OnFailure, Timing, afk};
use crate::diagnostic::Diagnostic;
use crate::dialect::Dialect;
use crate::json::{is_remark, misspelt_keys};
use crate::text;
use crate::written::{self, number};

/// The events that some agent is known to send. Others load too, with a warning.
#[rustfmt::skip]
const EVENTS: [&str; 38] = [
    "ConfigChange", "CwdChanged", "DirectoryAdded", "Elicitation", "ElicitationResult", "FileChanged",
    "InstructionsLoaded", "Interrupt", "MessageDisplay", "Notification", "PermissionDenied", "PermissionRequest",
    "PostCompact", "PostLLMCall", "PostModelRequest", "PostToolBatch", "PostToolUse", "PostToolUseFailure",
    "PreCompact", "PreLLMCall", "PreModelRequest", "PreToolUse", "SessionEnd", "SessionFork", "SessionStart", "Setup",
    "Stop", "StopFailure", "SubagentStart", "SubagentStop", "TaskCompleted", "TaskCreated", "TeammateIdle",
    "ToolUseStart", "UserPromptExpansion", "UserPromptSubmit", "WorktreeCreate", "WorktreeRemove",
];

/// The known event that `name` is a misspelling of, if it is one.
pub fn event_meant_by(name: &str) -> Option<&'static str> {
    text::nearest(name, EVENTS).filter(|_| !EVENTS.contains(&name))
}

/// The keys of a handler whose misspelling would change what it does.
const WORKING_KEYS: [&str; 7] = ["allowedEnvVars", "args", "async", "asyncRewake", "headers", "onFailure", "timeout"];

/// The most hooks in one package, each of which is matched against every event.
const MAX_HOOKS: usize = 4096;

const SHAPE: &str =
    r#"write {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": …}]}]}}"#;

/// Reads one block. Its hooks are named `PREFIX:Event:N`, and a bad one costs only itself.
pub fn read_hooks(
    block: &Value,
    path: &Path,
    dialect: Dialect,
    id_prefix: &str,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<HookDefinition> {
    let mut reader = HookReader::new(id_prefix, diagnostics);
    reader.read(block, path, dialect);
    reader.finish()
}

/// Numbers the hooks of several blocks as one list.
pub(crate) struct HookReader<'a> {
    id_prefix: &'a str,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// Bad handlers count too, so that mending one renames no other.
    counts: HashMap<String, usize>,
    hooks: Vec<HookDefinition>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `hooks`")]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Value>,
    #[serde(flatten)]
    others: IndexMap<String, IgnoredAny>,
}

impl<'a> HookReader<'a> {
    pub fn new(id_prefix: &'a str, diagnostics: &'a mut Vec<Diagnostic>) -> Self {
        Self { id_prefix, diagnostics, counts: HashMap::new(), hooks: Vec::new() }
    }

    pub fn finish(self) -> Vec<HookDefinition> {
        self.hooks
    }

    pub fn read(&mut self, block: &Value, path: &Path, dialect: Dialect) {
        let Some(events) = block.as_object() else {
            return self.diagnostics.push(Diagnostic::error(path, "`hooks` is not an object").with_fix(SHAPE));
        };
        for (event, groups) in events.iter().filter(|(key, _)| *key != "description" && !is_remark(key)) {
            if !EVENTS.contains(&event.as_str()) {
                let warning = Diagnostic::warning(path, format!("no agent is known to send the event `{event}`"));
                let fix = text::nearest(event, EVENTS).map(|meant| format!("write `{meant}`"));
                self.diagnostics.push(Diagnostic { fix, ..warning });
            }
            for group in groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice) {
                match Group::deserialize(group) {
                    Ok(group) => self.read_group(event, &group, path, dialect),
                    Err(cause) => self.diagnostics.push(
                        Diagnostic::error(path, format!("an entry of {event} is skipped: {cause}")).with_fix(SHAPE),
                    ),
                }
            }
        }
    }

    fn read_group(&mut self, event: &str, group: &Group, path: &Path, dialect: Dialect) {
        self.diagnostics.extend(misspelt_keys(group.others.keys(), &["matcher"], Some(event), path));
        if self.hooks.len() + group.hooks.len() > MAX_HOOKS {
            let message = format!("an entry of {event} is skipped: it passes the limit of {MAX_HOOKS} hooks");
            return self.diagnostics.push(Diagnostic::error(path, message));
        }
        for handler in &group.hooks {
            let count = self.counts.entry(event.to_owned()).or_default();
            *count += 1;
            let id = format!("{}:{event}:{count}", self.id_prefix);
            let hook = written::fields::<Written>(handler).and_then(|written| {
                self.diagnostics.extend(misspelt_keys(written.others.keys(), &WORKING_KEYS, Some(&id), path));
                if written.others.contains_key("matcher") {
                    let warning = Diagnostic::warning(path, format!("`matcher` in {id} is ignored"));
                    self.diagnostics.push(warning.with_fix("put it one level up, beside `hooks`"));
                }
                let matcher = group.matcher.as_deref();
                let is_afk = !written.timeout_ms.is_null() || matcher.is_some_and(afk::is_named_in);
                let dialect = if is_afk && dialect != Dialect::Muse { Dialect::Afk } else { dialect };
                let definition = written::canonical(dialect, json!([event, matcher, handler]));
                written.define(id.clone(), event, matcher, dialect, path, definition)
            });
            match hook {
                Ok(hook) => self.hooks.push(hook),
                Err(cause) => self.diagnostics.push(Diagnostic::error(path, format!("{id} is skipped: {cause}"))),
            }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a handler, which is an object")]
struct Written {
    r#type: Option<String>,
    command: Option<written::Command>,
    args: Option<Vec<String>>,
    shell: Option<String>,
    url: Option<String>,
    headers: IndexMap<String, String>,
    allowed_env_vars: Vec<String>,
    server: Option<String>,
    tool: Option<String>,
    input: Option<Value>,
    prompt: Option<String>,
    model: Option<String>,
    r#if: Option<String>,
    timeout: Value,
    #[serde(rename = "timeout_ms", alias = "timeoutMs")]
    timeout_ms: Value,
    r#async: bool,
    async_rewake: bool,
    rewake_message: Option<String>,
    /// A word, or in Muse another handler.
    on_failure: Value,
    once: bool,
    #[serde(flatten)]
    others: IndexMap<String, IgnoredAny>,
}

impl Written {
    fn define(
        mut self,
        id: String,
        event: &str,
        matcher: Option<&str>,
        dialect: Dialect,
        path: &Path,
        definition: String,
    ) -> Result<HookDefinition, String> {
        let handler = self.take_handler()?;
        let matcher = if dialect == Dialect::Afk { afk::matcher(matcher) } else { Matcher::new(matcher) };
        let declared = written::duration(number("timeout_ms", &self.timeout_ms)?, number("timeout", &self.timeout)?)?;
        Ok(HookDefinition {
            id,
            event: event.to_owned(),
            matcher: matcher.map_err(|error| format!("its matcher is not a valid regular expression: {error}"))?,
            condition: self
                .r#if
                .map(|rule| rule.parse())
                .transpose()
                .map_err(|error| format!("in its `if`, {error}"))?,
            timeout: declared.unwrap_or_else(|| default_timeout(event, &handler, dialect)),
            handler,
            timing: match (self.async_rewake, self.r#async) {
                (true, _) => Timing::Rewake { preface: self.rewake_message },
                (false, true) => Timing::Background,
                (false, false) => Timing::Awaited,
            },
            on_failure: on_failure(&self.on_failure)?,
            once: self.once,
            dialect,
            source: path.to_owned(),
            definition,
        })
    }

    fn take_handler(&mut self) -> Result<Handler, String> {
        let needed = |field: &mut Option<String>, name: &str| {
            field.take().filter(|text| !text.trim().is_empty()).ok_or_else(|| format!("it needs a `{name}`"))
        };
        Ok(match self.r#type.as_deref().unwrap_or("command") {
            "command" => self.take_command()?,
            "http" => Handler::Http {
                url: needed(&mut self.url, "url")?,
                headers: std::mem::take(&mut self.headers),
                allowed_variables: std::mem::take(&mut self.allowed_env_vars),
            },
            "mcp_tool" => Handler::McpTool {
                server: needed(&mut self.server, "server")?,
                tool: needed(&mut self.tool, "tool")?,
                input: self.input.take().unwrap_or_else(|| json!({})),
            },
            kind @ ("prompt" | "agent") => Handler::Model {
                prompt: needed(&mut self.prompt, "prompt")?,
                model: self.model.take(),
                uses_tools: kind == "agent",
            },
            other => {
                return Err(format!("`{other}` is no type of handler; write command, http, mcp_tool, prompt or agent"));
            }
        })
    }

    fn take_command(&mut self) -> Result<Handler, String> {
        if let Some(shell) = self.shell.as_deref().filter(|shell| !matches!(*shell, "bash" | "sh")) {
            return Err(format!("it needs the shell `{shell}`, and hooks run in bash"));
        }
        let handler = match (self.command.take().ok_or("it needs a `command`")?, self.args.take()) {
            (written::Command::Line(line), None) => Handler::Shell(line),
            (command, args) => Handler::Exec(command.with_args(args.unwrap_or_default())),
        };
        match &handler {
            Handler::Shell(line) if line.contains("${user_config.") => Err("an option cannot be pasted into a shell \
                 line; use \"$CLAUDE_PLUGIN_OPTION_<KEY>\", or pass it in `args`"
                .into()),
            Handler::Shell(line) if line.trim().is_empty() => Err("its `command` is empty".into()),
            Handler::Exec(words) if words.first().is_none_or(String::is_empty) => Err("its `command` is empty".into()),
            Handler::Shell(line) if line.contains('\0') => Err("its `command` holds a NUL character".into()),
            Handler::Exec(words) if words.concat().contains('\0') => Err("its `args` hold a NUL character".into()),
            _ => Ok(handler),
        }
    }
}

fn on_failure(declared: &Value) -> Result<OnFailure, String> {
    match declared {
        Value::Null => Ok(OnFailure::Continue),
        Value::String(word) if word == "continue" => Ok(OnFailure::Continue),
        Value::String(word) if word == "block" => Ok(OnFailure::Block),
        Value::Object(_) => written::fields::<Written>(declared)
            .and_then(|mut fallback| fallback.take_handler())
            .map(OnFailure::Fallback)
            .map_err(|cause| format!("in its `onFailure`, {cause}")),
        other => Err(format!(r#"its `onFailure` is {other}; write "block", "continue" or another handler"#)),
    }
}

fn default_timeout(event: &str, handler: &Handler, dialect: Dialect) -> Duration {
    Duration::from_secs(match (handler, dialect, event) {
        (Handler::Model { uses_tools: true, .. }, ..) => 60,
        (Handler::Model { .. }, ..)
        | (_, Dialect::Afk, _)
        | (_, Dialect::Claude | Dialect::Native, "UserPromptSubmit") => 30,
        _ => 600,
    })
}
