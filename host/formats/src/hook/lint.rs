//! Mistakes that make a well-formed hook do nothing, or block everything.

use std::path::Path;

use super::{Handler, HookDefinition};
use crate::diagnostic::Diagnostic;

/// Variables that published hooks expect to hold the event, and that no agent sets.
const IMAGINED_VARIABLES: [&str; 5] =
    ["$CLAUDE_TOOL_", "$CLAUDE_FILE_PATH", "$TOOL_NAME", "$TOOL_INPUT", "$TOOL_OUTPUT"];

const ROOT_VARIABLES: [&str; 3] = ["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "MUSE_PLUGIN_ROOT"];

pub(crate) fn lint(hook: &HookDefinition, root: &Path) -> Vec<Diagnostic> {
    let warning = |message: String| Diagnostic::warning(&hook.source, format!("{} {message}", hook.id));
    let mut found = Vec::new();
    if let Some(script) = missing_script(&hook.handler, root) {
        let message = format!("runs {script}, which the plugin does not have");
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

/// The plugin's own script that a handler starts, if the plugin in `root` lacks it.
fn missing_script(handler: &Handler, root: &Path) -> Option<String> {
    let script = handler.script()?;
    let (variable, below) = script.strip_prefix('$')?.split_once('/')?;
    let is_own = ROOT_VARIABLES.contains(&variable.trim_matches(['{', '}']));
    let is_literal = !below.contains(['$', '*', '?', '`', ';', '&', '|', '<', '>', ')']);
    (is_own && is_literal && !root.join(below).exists()).then(|| below.to_owned())
}
