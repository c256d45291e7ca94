//! Skills, and commands, which are skills in a single file.

mod find;
pub mod standard;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

pub use self::find::{file_in, find_commands, find_skills};
use crate::diagnostic::{Diagnostic, Severity};
use crate::frontmatter::Document;
use crate::hook::HookDefinition;
use crate::markdown;
use crate::template::{Signature, Template};
use crate::text;
use crate::tool::{ToolAccess, ToolList};

/// The name of a skill's file.
pub const FILE: &str = "SKILL.md";

/// The file that marks a folder as one that plugward generated for a client. The skills in it are only copies.
pub const GENERATED_MARK: &str = ".generated-by-plugward";

/// The end of the id of the part that is a skill's shell commands.
pub const SHELL: &str = "shell";
/// The end of the id of the part that is a skill's `allowed-tools`.
pub const TOOLS: &str = "tools";
/// The end of the id of the part that is a skill's scripts, and the name of their folder.
pub const SCRIPTS: &str = "scripts";

/// Agents that authors list under `tools`, to say where a skill works.
const AGENTS: &[&str] = &["antigravity", "claude", "claude-code", "codex", "copilot", "cursor", "gemini", "windsurf"];

/// Whose rules a file is read by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    /// A skill that loads under its folder's name whatever its own, and whose `allowed-tools` is a grant.
    Common,
    /// As `Common`, in a plugin, where skills may also lie within other skills.
    Plugin,
    /// A skill under `.afk/skills`: its name must be right, and `allowed-tools` is a limit.
    Afk,
    /// A command, named after its file.
    Command,
}

/// Where a skill's instructions are carried out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// In the conversation that asked for it.
    #[default]
    Load,
    /// By a child agent.
    Fork,
}

/// What a listing needs to know of a skill. [`Self::load`] reads the rest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Skill {
    /// Its name, without its plugin's.
    #[serde(skip)]
    pub name: String,
    /// What it does, and when to use it.
    pub description: String,
    /// Shown after the name while the user types.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argument_hint: Option<String>,
    /// Whether a model may choose it.
    pub model_invocable: bool,
    /// Whether a user may call it by name.
    pub user_invocable: bool,
    /// Its Markdown file.
    #[serde(serialize_with = "text::serialize_path")]
    pub path: PathBuf,
    /// The rules that it was read by.
    #[serde(skip)]
    pub convention: Convention,
    /// Problems that did not keep it from loading.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

/// A skill's body, and the fields that say how to carry it out.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Instructions {
    /// Where they are carried out.
    pub mode: Mode,
    /// The named agent that carries out a forked skill.
    pub agent: Option<String>,
    /// Whether a forked skill may run while the conversation goes on.
    pub background: Option<bool>,
    /// The model to use.
    pub model: Option<String>,
    /// How hard the model should think.
    pub effort: Option<String>,
    /// The limits on tools while the skill is in use.
    pub tools: ToolAccess,
    /// The calls that the skill asks to make without the user's approval.
    pub preapproved: ToolList,
    /// Names for the positions of its arguments.
    pub arguments: Vec<String>,
    /// Globs of the files that it is about.
    pub paths: Vec<String>,
    /// The shell that its commands are written for, if not bash.
    pub shell: Option<String>,
    /// Hooks that hold while it is in use, as written.
    pub hooks: Option<Value>,
    /// Its licence.
    pub license: Option<String>,
    /// What it needs from its surroundings.
    pub compatibility: Option<String>,
    /// Whatever else its author recorded.
    pub metadata: Option<Value>,
    /// The Markdown, with nothing filled in.
    pub body: String,
    /// The line of the file on which the body starts.
    #[serde(skip)]
    pub body_line: usize,
    #[serde(skip)]
    has_hint: bool,
    #[serde(skip)]
    is_command: bool,
}

impl Skill {
    /// Reads the header of the skill or command in `path`, which is to be called `name`.
    pub fn read(path: PathBuf, name: &str, convention: Convention) -> Result<Self, Diagnostic> {
        let start = markdown::read_header(&path)?;
        Self::parse(&start, path, name, convention)
    }

    /// As [`Self::read`], for text that is at hand.
    pub fn parse(text: &str, path: PathBuf, name: &str, convention: Convention) -> Result<Self, Diagnostic> {
        let document = Document::parse(text, &path)?;
        let mut warnings = Vec::new();
        if convention != Convention::Command {
            let folder = name.rsplit(':').next().unwrap_or(name);
            match (standard::name_problem(&document, folder), convention) {
                (None, _) => {}
                (Some(problem), Convention::Afk) => return Err(problem.with_consequence("so the skill is skipped")),
                (Some(problem), _) => {
                    warnings.push(problem.with_consequence(&format!("so the skill loads as `{name}`")).tolerated());
                }
            }
        }
        let mut description = document.description();
        if description.is_empty() {
            return Err(Diagnostic::error(&path, "is empty").with_fix("write a `description`, then the instructions"));
        }
        description.extend(document.text("when_to_use").iter().flat_map(|when| [" ", when]));
        warnings.extend(document.misspelt_tool_keys(&tools(&document, convention)?.0));
        let argument_hint = document.text("argument-hint");
        let hidden = document.flag("disable-model-invocation")?.or(document.flag("hide-from-slash-command-tool")?);
        let is_internal = document.text("audience").is_some_and(|audience| audience == "internal");
        let user_invocable = document.flag("user-invocable")?.unwrap_or(!is_internal);
        drop(document);
        let model_invocable = !hidden.unwrap_or(false);
        Ok(Self {
            name: name.into(),
            description,
            argument_hint,
            model_invocable,
            user_invocable,
            path,
            convention,
            warnings,
        })
    }

    /// The folder that holds its other files.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Where it would keep its scripts. A command has no folder of its own.
    pub fn scripts_folder(&self) -> Option<PathBuf> {
        (self.convention != Convention::Command).then(|| self.folder().join(SCRIPTS))
    }

    /// The id by which review knows one of its parts, such as `skill:deploy:shell`.
    pub fn part_id(&self, part: &str) -> String {
        format!("{}:{part}", self.id())
    }

    /// Its id within its plugin, such as `skill:deploy`.
    pub fn id(&self) -> String {
        format!("{}:{}", if self.convention == Convention::Command { "command" } else { "skill" }, self.name)
    }

    /// The hooks that hold while it is in use.
    pub fn hook_definitions(&self, instructions: &Instructions, problems: &mut Vec<Diagnostic>) -> Vec<HookDefinition> {
        markdown::hooks(instructions.hooks.as_ref(), &self.path, &self.part_id("hook"), problems)
    }

    /// Reads the whole file, as it is now.
    pub fn load(&self) -> Result<Instructions, Diagnostic> {
        self.load_from(&markdown::read(&self.path)?)
    }

    /// As [`Self::load`], for text that is at hand.
    pub fn load_from(&self, text: &str) -> Result<Instructions, Diagnostic> {
        let document = Document::parse(text, &self.path)?;
        let (tools, preapproved) = tools(&document, self.convention)?;
        let body = document.body.trim_start_matches('\n');
        Ok(Instructions {
            mode: mode(&document).ok().flatten().unwrap_or_default(),
            agent: document.text("agent"),
            background: document.flag("background")?,
            model: document.text("model").filter(|model| model != "inherit"),
            effort: document.text("effort"),
            tools,
            preapproved,
            arguments: document.words("arguments"),
            paths: document.words("paths"),
            shell: document.text("shell").filter(|shell| shell != "bash"),
            hooks: document.value("hooks")?,
            license: document.text("license"),
            compatibility: document.text("compatibility"),
            metadata: document.value("metadata").unwrap_or_else(|_| document.text("metadata").map(Value::String)),
            body: body.trim_end().into(),
            body_line: document.body_line() + document.body.len() - body.len(),
            has_hint: document.text("argument-hint").is_some(),
            is_command: self.convention == Convention::Command,
        })
    }

    /// All that its author should know, beyond [`Self::warnings`].
    pub fn lints(&self) -> Result<Vec<Diagnostic>, Diagnostic> {
        self.lints_of(&markdown::read(&self.path)?)
    }

    /// As [`Self::lints`], for text that is at hand.
    pub fn lints_of(&self, text: &str) -> Result<Vec<Diagnostic>, Diagnostic> {
        let (document, instructions) = (Document::parse(text, &self.path)?, self.load_from(text)?);
        let mut lints = document.lints(&FIELDS);
        if self.convention != Convention::Command {
            lints.extend(standard::length_problems(&document).map(Diagnostic::tolerated));
        }
        lints.extend(mode(&document).err().map(Diagnostic::tolerated));
        self.hook_definitions(&instructions, &mut lints);
        let template = instructions.template();
        if let Some(first) = template.first_position() {
            lints.push(Diagnostic::new(
                Severity::Note,
                &self.path,
                match first {
                    0 => "`$0` is the first argument, since the body uses `$0`",
                    _ => "`$1` is the first argument, since the body does not use `$0`",
                },
            ));
        }
        if let (Some(shell), Some(command)) = (&instructions.shell, template.commands().first()) {
            let lint = Diagnostic::warning(&self.path, format!("its commands are for {shell}, so they will not run"));
            lints.push(lint.at_line(instructions.body_line + command.line).with_fix("write them for bash"));
        }
        Ok(lints)
    }
}

/// The keys whose misspelling is worth a warning.
const FIELDS: [&str; 7] =
    ["argument-hint", "compatibility", "context", "description", "disable-model-invocation", "hooks", "user-invocable"];

impl Instructions {
    /// The body, ready to render.
    pub fn template(&self) -> Template<'_> {
        let signature = Signature { has_hint: self.has_hint, names: &self.arguments, is_command: self.is_command };
        Template::new(&self.body, signature)
    }
}

fn mode(document: &Document<'_>) -> Result<Option<Mode>, Diagnostic> {
    document.parsed("context", "write load or fork", |context| match context.to_ascii_lowercase().as_str() {
        "load" | "inline" => Some(Mode::Load),
        "fork" => Some(Mode::Fork),
        _ => None,
    })
}

/// The limits on a skill's tools, and the calls that it asks to have approved in advance.
fn tools(document: &Document<'_>, convention: Convention) -> Result<(ToolAccess, ToolList), Diagnostic> {
    let names_agents = |list: &ToolList| !list.0.is_empty() && list.0.iter().all(|rule| AGENTS.contains(&rule.tool()));
    let only = document.tools("tools")?.filter(|list| !names_agents(list));
    let (only, preapproved) = match (convention, document.tools("allowed-tools")?) {
        (Convention::Afk, allowed) => (only.or(allowed), ToolList::default()),
        (_, allowed) => (only, allowed.unwrap_or_default()),
    };
    Ok((document.access(only)?, preapproved))
}

#[cfg(test)]
mod tests;
