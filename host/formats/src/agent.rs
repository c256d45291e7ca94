//! Named agents: a system prompt, a model and limits on tools.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::diagnostic::Diagnostic;
use crate::frontmatter::Document;
use crate::hook::HookDefinition;
use crate::markdown::{self, Found};
use crate::tool::ToolAccess;

/// The keys whose misspelling is worth a warning.
const FIELDS: [&str; 5] = ["description", "hooks", "max-turns", "model", "skills"];

/// Claude Code's keys that have no effect here, and why.
const IGNORED: [(&str, &str); 4] = [
    ("permissionMode", "an agent cannot change how tool calls are approved"),
    ("mcpServers", "servers belong to the session"),
    ("memory", "agents keep no memory between sessions"),
    ("isolation", "an agent works in its parent's folder"),
];

/// A worker that a session can hand a task to.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Agent {
    /// Its name, without its plugin's.
    pub name: String,
    /// When to use it.
    pub description: String,
    /// The limits on its tools, and on the agents that it may start.
    pub tools: ToolAccess,
    /// Its model, if not its parent's.
    pub model: Option<String>,
    /// How hard the model should think.
    pub effort: Option<String>,
    /// The most times that it may call the model.
    pub max_turns: Option<u32>,
    /// Skills to load before it starts.
    pub skills: Vec<String>,
    /// Whether it always runs while its parent goes on.
    pub background: bool,
    /// The colour to show it in.
    pub color: Option<String>,
    /// The first message when it leads a session.
    pub initial_prompt: Option<String>,
    /// Hooks that hold while it runs, as written.
    pub hooks: Option<Value>,
    /// Its system prompt.
    pub prompt: String,
    /// Its Markdown file, if it has one.
    pub path: Option<PathBuf>,
    /// Problems that did not keep it from loading.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

/// The agents at `root`, which is a file or a folder, in order of path. Of two with one name, the
/// second is named after its file.
pub fn find_agents(root: &Path) -> Found<Agent> {
    let read = |path: &Path, name: &str| Ok((Agent::parse(&markdown::read(path)?, path, name)?, name.to_owned()));
    let mut names = HashSet::new();
    let mut settle = |(mut agent, file_name): (Agent, String)| {
        if !names.insert(agent.name.clone()) && names.insert(file_name.clone()) {
            let message = format!("another agent is named `{}`, so this one loads as `{file_name}`", agent.name);
            let path = agent.path.clone().unwrap_or_default();
            agent.warnings.push(Diagnostic::warning(path, message).with_fix("rename one of them"));
            agent.name = file_name;
        }
        agent
    };
    markdown::read_named(root, read).into_iter().map(|found| found.map(&mut settle)).collect()
}

impl Agent {
    /// Reads a definition. It is called `file_name` unless it gives a name of its own.
    pub fn parse(text: &str, path: &Path, file_name: &str) -> Result<Self, Diagnostic> {
        let document = Document::parse(text, path)?;
        let mut warnings = Vec::new();
        // A name must be usable within `Agent(a, b)`, and must not pose as a plugin's.
        let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let name = document.text("name").filter(|name| is_plain(name)).unwrap_or_else(|| {
            let message = format!("has no `name` that can be used, so the agent loads as `{file_name}`");
            let warning = Diagnostic::warning(path, message).with_fix("give it a name of letters, digits and hyphens");
            warnings.push(document.at("name", warning));
            file_name.into()
        });
        let description = document.description();
        if description.is_empty() {
            return Err(Diagnostic::error(path, "is empty").with_fix("write a `description`, then the system prompt"));
        }
        let tools = document.access(document.tools("tools")?.or(document.tools("allowed-tools")?))?;
        warnings.extend(document.misspelt_tool_keys(&tools));
        let limit = |key| document.parsed(key, "write a whole number", |text| text.parse().ok());
        Ok(Self {
            name,
            description,
            tools,
            model: document.text("model").filter(|model| model != "inherit"),
            effort: document.text("effort"),
            max_turns: limit("max-turns")?.into_iter().chain(limit("max-tool-use-iterations")?).min(),
            skills: document.words("skills"),
            background: document.flag("background")?.unwrap_or(false),
            color: document.text("color"),
            initial_prompt: document.text("initial-prompt"),
            hooks: document.value("hooks")?,
            prompt: document.body.trim().into(),
            path: Some(path.into()),
            warnings,
        })
    }

    /// The hooks that hold while it runs. To an agent, `Stop` means its own end.
    pub fn hook_definitions(&self, problems: &mut Vec<Diagnostic>) -> Vec<HookDefinition> {
        let (path, id) = (self.path.clone().unwrap_or_default(), format!("agent:{}:hook", self.name));
        let mut hooks = markdown::hooks(self.hooks.as_ref(), &path, &id, problems);
        hooks.iter_mut().filter(|hook| hook.event == "Stop").for_each(|hook| hook.event = "SubagentStop".into());
        hooks
    }

    /// All that its author should know, beyond [`Self::warnings`].
    pub fn lints(&self) -> Result<Vec<Diagnostic>, Diagnostic> {
        let Some(path) = &self.path else { return Ok(Vec::new()) };
        let text = markdown::read(path)?;
        let document = Document::parse(&text, path)?;
        let ignored = IGNORED.iter().filter(|(key, _)| document.text(key).is_some()).map(|(key, why)| {
            document.at(key, Diagnostic::warning(path, format!("`{key}` has no effect here: {why}")))
        });
        let mut lints: Vec<_> = document.lints(&FIELDS).into_iter().chain(ignored).collect();
        self.hook_definitions(&mut lints);
        Ok(lints)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(header: &str) -> Result<Agent, Diagnostic> {
        Agent::parse(&format!("---\ndescription: Looks.\n{header}\n---\nLook.\n"), Path::new("scout.md"), "scout")
    }

    #[test]
    fn a_misspelt_limit_holds_and_is_named() {
        let agent = parse("name: scout\nallowedTools: Grep").unwrap();
        assert!(!agent.tools.offers("Bash"));
        assert_eq!(
            agent.warnings[0].message,
            "`allowedTools` is taken to mean `allowed-tools`, so this can use only Grep"
        );
    }

    #[test]
    fn limits_combine() {
        let agent =
            parse("name: a\ndisallowedTools: Write\nbash: read-only\nmaxTurns: 9\nmaxToolUseIterations: 4").unwrap();
        assert_eq!(agent.tools.to_string(), "all tools, except Write; its shell can only read");
        assert_eq!((agent.max_turns, agent.warnings.len()), (Some(4), 0));
    }

    #[test]
    fn a_limit_that_cannot_be_read_costs_the_agent() {
        for header in ["tools: [Grep", "disallowedTools: {a: b}", "bash: readonly-ish", "maxTurns: few"] {
            assert_eq!(parse(header).unwrap_err().line, Some(3), "{header}");
        }
    }

    #[test]
    fn an_agent_cannot_take_a_plugins_name() {
        assert_eq!(parse("name: kit:judge").unwrap().name, "scout");
    }
}
