//! Mistakes that make a well-formed hook do nothing, or block everything.

use std::path::{Path, PathBuf};

use super::{Handler, HookDefinition};
use crate::diagnostic::Diagnostic;

/// Variables that published hooks expect to hold the event, and that no agent sets.
const IMAGINED_VARIABLES: [&str; 5] =
    ["$CLAUDE_TOOL_", "$CLAUDE_FILE_PATH", "$TOOL_NAME", "$TOOL_INPUT", "$TOOL_OUTPUT"];

const ROOT_VARIABLES: [&str; 3] = ["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "MUSE_PLUGIN_ROOT"];

pub(crate) fn lint(hook: &HookDefinition, root: &Path) -> Vec<Diagnostic> {
    let warning = |message: String| Diagnostic::warning(&hook.source, format!("{} {message}", hook.id));
    let mut found = Vec::new();
    if let Some(script) = hook.handler.missing_script(root) {
        let message = format!("runs {}, which the plugin does not have", script.display());
        found.push(warning(message).with_fix("add the file, or correct the path"));
    }
    if let Handler::Shell(line) = &hook.handler
        && let Some(variable) = imagined_variable(line)
    {
        let fix = "read the event from standard input, where it comes as JSON";
        found.push(warning(format!("reads ${variable}, which is never set")).with_fix(fix));
    }
    if hook.condition.is_some() && !hook.event.contains("ToolUse") && !hook.event.starts_with("Permission") {
        found
            .push(warning(format!("never runs, as an `if` cannot hold on {}", hook.event)).with_fix("remove the `if`"));
    }
    found
}

fn imagined_variable(line: &str) -> Option<String> {
    let line = line.replace("${", "$");
    let start = IMAGINED_VARIABLES.iter().find_map(|variable| line.find(variable))?;
    let name: String = line[start + 1..].chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
    (!line.contains(&format!("{name}="))).then_some(name)
}

impl Handler {
    /// The plugin's own script that this handler starts with, if the plugin in `root` lacks it.
    /// Python reports a missing script by exit code 2, which would pass for a denial.
    pub fn missing_script(&self, root: &Path) -> Option<PathBuf> {
        let words = match self {
            Self::Shell(line) => shlex::Shlex::new(line).take(3).collect(),
            Self::Exec(words) => words.clone(),
            _ => return None,
        };
        // The script is the program, or the first thing after an interpreter and its flags.
        let is_test = |word: &&String| matches!(word.as_str(), "[" | "[[" | "test" | "if" | "mkdir" | "touch");
        let leading = words.iter().filter(|word| !word.starts_with('-')).take(2).take_while(|word| !is_test(word));
        let script = leading.filter_map(|word| below_root(word)).next()?;
        let is_literal = !script.contains(['$', '*', '?', '`', ';', '&', '|', '<', '>', ')']);
        (is_literal && !root.join(script).exists()).then(|| script.into())
    }
}

fn below_root(word: &str) -> Option<&str> {
    let (variable, below) = word.strip_prefix('$')?.split_once('/')?;
    ROOT_VARIABLES.contains(&variable.trim_matches(['{', '}'])).then_some(below)
}
