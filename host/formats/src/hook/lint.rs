//! Mistakes that make a well-formed hook do nothing, or block everything.

use std::path::Path;

use super::{Handler, HookDefinition};
use crate::diagnostic::Diagnostic;
use crate::text;

/// Variables that published hooks expect to hold the event, and that no agent sets.
const IMAGINED_VARIABLES: [&str; 5] =
    ["$CLAUDE_TOOL_", "$CLAUDE_FILE_PATH", "$TOOL_NAME", "$TOOL_INPUT", "$TOOL_OUTPUT"];

const COMMON_TOOLS: [&str; 9] = ["Bash", "Edit", "Glob", "Grep", "MultiEdit", "Read", "WebFetch", "WebSearch", "Write"];

pub(crate) fn lint(hook: &HookDefinition, root: &Path) -> Vec<Diagnostic> {
    let warning = |message: String| Diagnostic::warning(&hook.source, format!("{} {message}", hook.id));
    let mut found = Vec::new();
    if let Some(script) = hook.handler.own_script().filter(|script| !root.join(script).exists()) {
        let message = format!("runs {script}, which the plugin does not have");
        found.push(warning(message).with_fix("add the file, or correct the path"));
    }
    if let Handler::Shell(line) = &hook.handler
        && let Some(variable) = imagined_variable(line)
    {
        let fix = "read the event from standard input, where it comes as JSON";
        found.push(warning(format!("reads ${variable}, which is never set")).with_fix(fix));
    }
    if matches!(&hook.handler, Handler::Shell(line) if line.contains('\u{a0}')) {
        let message = "holds a no-break space, at which a shell does not split words";
        found.push(warning(message.into()).with_fix("type a plain space"));
    }
    if hook.condition.is_some() && !is_about_a_tool(hook) {
        found
            .push(warning(format!("never runs, as an `if` cannot hold on {}", hook.event)).with_fix("remove the `if`"));
    }
    if let Some((tool, _)) = hook.matcher.to_string().split_once('(').filter(|(tool, _)| COMMON_TOOLS.contains(tool))
        && !hook.matcher.matches(Some(tool))
    {
        let fix = format!("match `{tool}`, and put the rule in the handler's `if`");
        found.push(warning("never runs, as a matcher sees only the tool's name".into()).with_fix(fix));
    }
    if let Some((written, meant)) = misspelt_tool(hook) {
        found.push(warning(format!("waits for a tool named `{written}`")).with_fix(format!("write `{meant}`")));
    }
    found
}

/// A word of the matcher that looks like a common tool's name, though the matcher misses that tool.
fn misspelt_tool(hook: &HookDefinition) -> Option<(String, &'static str)> {
    let misses = |tool: &&str| !hook.matcher.matches(Some(tool)) && !hook.matcher.matches(Some(hook.tool_name(tool)));
    let matcher = hook.matcher.to_string();
    let mut words = matcher.split('|').filter(|_| is_about_a_tool(hook));
    words.find_map(|word| Some((word.to_owned(), text::nearest(word, COMMON_TOOLS).filter(misses)?)))
}

fn is_about_a_tool(hook: &HookDefinition) -> bool {
    hook.event.contains("ToolUse") || hook.event.starts_with("Permission")
}

fn imagined_variable(line: &str) -> Option<String> {
    let line = line.replace("${", "$");
    let start = IMAGINED_VARIABLES.iter().find_map(|variable| line.find(variable))?;
    let name: String = line[start + 1..].chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
    (!line.contains(&format!("{name}="))).then_some(name)
}
