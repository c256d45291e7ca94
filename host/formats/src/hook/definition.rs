//! A hook that a file declares: when it runs, what it runs, and what a failure means.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;

use super::Matcher;
use crate::dialect::Dialect;
use crate::tool::ToolRule;
use crate::written;

/// One handler of one event.
#[derive(Debug, Clone)]
pub struct HookDefinition {
    /// Such as `hook:PreToolUse:1`, for the first handler of that event in its package.
    pub id: String,
    /// The event's name.
    pub event: String,
    /// The subjects that it is for.
    pub matcher: Matcher,
    /// Its `if`: the tool calls that it is for.
    pub condition: Option<ToolRule>,
    /// What it runs.
    pub handler: Handler,
    /// How long it may take.
    pub timeout: Duration,
    /// Whether the agent waits for it.
    pub timing: Timing,
    /// What happens when it gives no verdict.
    pub on_failure: OnFailure,
    /// Whether it runs only once in a session.
    pub once: bool,
    /// Whose tool names and payloads it expects.
    pub dialect: Dialect,
    /// The file that declares it.
    pub source: PathBuf,
    /// The text that approval is bound to.
    pub definition: String,
}

/// What a hook runs.
#[derive(Debug, Clone, PartialEq)]
pub enum Handler {
    /// A line for the shell.
    Shell(String),
    /// A program and its arguments, with no shell.
    Exec(Vec<String>),
    /// A POST of the event.
    Http {
        /// Where to.
        url: String,
        /// Headers, whose values may use the variables in `allowed_variables`.
        headers: IndexMap<String, String>,
        /// The only variables that are filled in.
        allowed_variables: Vec<String>,
    },
    /// A call of an MCP server's tool.
    McpTool {
        /// The server's name.
        server: String,
        /// The tool's name.
        tool: String,
        /// Its arguments, in which `${tool_input.x}` stands for a field of the event.
        input: Value,
    },
    /// A question for a model.
    Model {
        /// The question, in which `$ARGUMENTS` stands for the event.
        prompt: String,
        /// Which model to ask.
        model: Option<String>,
        /// Whether it may use tools: an `agent` handler rather than a `prompt` one.
        uses_tools: bool,
    },
}

/// Whether the agent waits for a hook.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Timing {
    /// It waits for the answer.
    Awaited,
    /// `async`: the hook decides nothing, and its context arrives with a later event.
    Background,
    /// `asyncRewake`: as `Background`, but a denial sends the agent back to work.
    Rewake {
        /// What to say before the hook's own reason.
        preface: Option<String>,
    },
}

/// What happens when a hook gives no verdict.
#[derive(Debug, Clone, PartialEq)]
pub enum OnFailure {
    /// The action goes on.
    Continue,
    /// A gating event is denied.
    Block,
    /// Another handler answers instead.
    Fallback(Handler),
}

impl HookDefinition {
    /// Whether the hook fails closed.
    pub fn is_guard(&self) -> bool {
        self.on_failure == OnFailure::Block
    }

    /// Its handler, then its fallback.
    pub fn handlers(&self) -> impl Iterator<Item = &Handler> {
        let fallback = match &self.on_failure {
            OnFailure::Fallback(handler) => Some(handler),
            _ => None,
        };
        [&self.handler].into_iter().chain(fallback)
    }

    /// Muse and Codex plugins name their own scripts by relative paths, though hooks start in the project.
    pub(crate) fn anchor_in(&mut self, root: &Path) {
        let is_shipped = |word: &str| Path::new(word).is_relative() && root.join(word).is_file();
        let anchored = |path: &str| format!("${{CLAUDE_PLUGIN_ROOT}}/{}", path.trim_start_matches("./"));
        match (&mut self.handler, self.dialect) {
            (Handler::Exec(words), Dialect::Muse) => {
                words.iter_mut().filter(|word| is_shipped(word)).for_each(|word| *word = anchored(word));
            }
            (Handler::Shell(line), Dialect::Codex)
                if line.starts_with("./") && line.split_whitespace().next().is_some_and(is_shipped) =>
            {
                *line = anchored(line);
            }
            _ => {}
        }
    }
}

impl Handler {
    /// The script that a command starts with, as written: the program, or an interpreter's first operand.
    pub fn script(&self) -> Option<String> {
        const INTERPRETERS: [&str; 9] = ["bash", "bun", "deno", "node", "perl", "python", "ruby", "sh", "uv"];
        let words = match self {
            Self::Shell(line) => shlex::Shlex::new(line).collect(),
            Self::Exec(words) => words.clone(),
            _ => return None,
        };
        let (program, arguments) = words.split_first()?;
        let name = program.rsplit('/').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        if !INTERPRETERS.contains(&name) {
            return Some(program.clone());
        }
        let mut before_inline_code = arguments.iter().take_while(|word| !matches!(word.as_str(), "-c" | "-e"));
        before_inline_code.find(|word| !word.starts_with('-') && *word != "run").cloned()
    }

    /// That script's path below the plugin's folder, if it is the plugin's own and is spelt out.
    pub fn own_script(&self) -> Option<String> {
        let script = self.script()?;
        let (variable, below) = script.strip_prefix('$')?.split_once('/')?;
        let is_own = variable.trim_end_matches('}').ends_with("PLUGIN_ROOT");
        let is_literal = !below.contains(['$', '*', '?', '`', ';', '&', '|', '<', '>', ')']);
        (is_own && is_literal && !below.starts_with('/') && !below.contains("..")).then(|| below.to_owned())
    }
}

impl fmt::Display for HookDefinition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "on {}", self.event)?;
        if !matches!(self.matcher, Matcher::All) {
            write!(f, " of {}", self.matcher)?;
        }
        self.condition.iter().try_for_each(|rule| write!(f, " if {rule}"))?;
        if self.timing != Timing::Awaited {
            f.write_str(", in the background")?;
        }
        if self.is_guard() {
            f.write_str(", as a guard")?;
        }
        write!(f, ", {}", self.handler)?;
        self.handlers().skip(1).try_for_each(|fallback| write!(f, "; if that fails, {fallback}"))
    }
}

impl fmt::Display for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shell(line) => write!(f, "runs: {line}"),
            Self::Exec(words) => write!(f, "runs: {}", written::command_line(words)),
            Self::Http { url, headers, .. } => {
                write!(f, "posts the event to {url}")?;
                headers.iter().try_for_each(|(name, value)| write!(f, ", sending {name}: {value}"))
            }
            Self::McpTool { server, tool, input } => write!(f, "calls {tool} of the MCP server {server} with {input}"),
            Self::Model { prompt, uses_tools: false, .. } => write!(f, "asks a model: {prompt}"),
            Self::Model { prompt, uses_tools: true, .. } => write!(f, "starts an agent: {prompt}"),
        }
    }
}
