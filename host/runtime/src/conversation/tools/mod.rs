//! The tools that an agent can offer its model: plugward's own, and those of extensions.

mod built_in;
mod files;
mod schema;
mod search;
mod shell;

use anyhow::{Result, ensure};
use genai::chat::Tool as Definition;
use indexmap::IndexMap;
use plugward_formats::tool::{canonical_name, resolve};
use serde_json::Value;

use super::agent::Agent;
use super::profile::{Part, Profile};
use super::{ToolUse, Update, subagents};
use crate::catalog::SkillTool;
use crate::tools::{self, Kind};
use crate::{Session, real_path};
use built_in::BuiltIn;

/// The longest name that every provider accepts.
const MAX_NAME_LENGTH: usize = 63;

pub(super) enum Tool {
    BuiltIn(BuiltIn),
    Skill(SkillTool),
    /// A component's, or an MCP server's.
    Extension(Box<tools::Tool>),
}

/// The tools of one turn, by the names that the model knows.
pub(super) struct Toolbox(IndexMap<String, (Tool, Definition)>);

impl Tool {
    /// Hooks and rules know the built-in tools by Claude Code's names.
    pub fn name_for_hooks(&self) -> &str {
        match self {
            Self::BuiltIn(tool) => canonical_name(tool.name()),
            Self::Skill(tool) => tool.name(),
            Self::Extension(tool) => &tool.full_name,
        }
    }

    /// Whether it runs without approval. What a server says of its own tools does not count.
    pub fn is_harmless(&self) -> bool {
        match self {
            Self::BuiltIn(tool) => !matches!(tool, BuiltIn::Write | BuiltIn::Edit | BuiltIn::Shell),
            Self::Skill(tool) => *tool != SkillTool::RunCommand,
            Self::Extension(_) => false,
        }
    }

    /// The ways to write one call, since guards and rules judge text. The first is the one that runs.
    pub fn spellings(&self, input: &Value, session: &Session) -> Vec<Value> {
        let key = match self {
            Self::BuiltIn(BuiltIn::Read | BuiltIn::Write | BuiltIn::Edit) => "file_path",
            Self::BuiltIn(BuiltIn::Glob | BuiltIn::Grep) => "path",
            Self::BuiltIn(BuiltIn::Skill) => "skill",
            _ => return vec![input.clone()],
        };
        let Some(written) = input[key].as_str().or((key == "path").then_some(".")) else { return vec![input.clone()] };
        let names = if key == "skill" {
            let catalog = session.skills().unwrap_or_default();
            let entry = catalog.get(written.trim_start_matches('/'));
            entry
                .map(|entry| [entry.name.clone(), entry.skill.name.clone()])
                .unwrap_or_else(|_| [written.into(), written.into()])
        } else {
            let path = resolve(written, session.cwd(), session.places.home.as_deref());
            [real_path(&path), path].map(|path| path.to_string_lossy().into_owned())
        };
        let spelt = |name: String| {
            let mut input = input.clone();
            input[key] = name.into();
            input
        };
        names.map(spelt).into()
    }
}

impl Toolbox {
    pub async fn gather(agent: &Agent) -> Result<Self> {
        let (session, profile) = (&agent.session, &agent.profile);
        let mut toolbox = Self(IndexMap::new());
        for tool in BuiltIn::ALL {
            let mut description = tool.description().to_owned();
            if tool == BuiltIn::Agent {
                if profile.depth >= subagents::depth_limit(session) || !profile.offers("Agent") {
                    continue;
                }
                let agents = session.agents(profile.shared.setup.agents.clone()).await?;
                let startable =
                    agents.entries().map(|entry| &entry.agent).filter(|agent| profile.may_start(&agent.name));
                description.extend(startable.map(|agent| format!("\n- {}: {:.300}", agent.name, agent.description)));
            }
            toolbox.add(tool.name(), &description, tool.input_schema(), Tool::BuiltIn(tool));
        }
        for &tool in &profile.shared.setup.skill_tools {
            toolbox.add(tool.name(), tool.description(), tool.input_schema(), Tool::Skill(tool));
        }
        // Servers belong to the session's lead. A child that needs one says so to its parent.
        let kinds: &[Kind] = if profile.part == Part::Lead { &[Kind::Wasm, Kind::Servers] } else { &[Kind::Wasm] };
        let listing = session.tools(kinds).await?;
        let news = listing.problems.iter().filter(|problem| session.claim_notice(problem));
        news.for_each(|problem| agent.show(Update::Notice(problem)));
        let names = tools::distinct_names(&listing.tools, |tool| &tool.full_name, MAX_NAME_LENGTH);
        for (name, tool) in names.into_iter().zip(listing.tools) {
            let (description, schema) =
                (tool.definition.description.clone(), Value::Object((*tool.definition.input_schema).clone()));
            toolbox.add(&name, &description.unwrap_or_default(), schema, Tool::Extension(Box::new(tool)));
        }
        Ok(toolbox)
    }

    fn add(&mut self, name: &str, description: &str, schema: Value, tool: Tool) {
        let definition = Definition::new(name).with_description(description).with_schema(schema::portable(schema));
        self.0.insert(name.into(), (tool, definition));
    }

    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.0.get(name).map(|(tool, _)| tool)
    }

    pub fn name_for_hooks<'a>(&'a self, call: &'a ToolUse) -> &'a str {
        self.get(&call.name).map_or(&call.name, Tool::name_for_hooks)
    }

    /// A skill that was loaded during the turn may have narrowed them.
    pub fn offered_to(&self, profile: &Profile) -> Vec<Definition> {
        self.0
            .values()
            .filter(|(tool, _)| profile.offers(tool.name_for_hooks()))
            .map(|(_, definition)| definition.clone())
            .collect()
    }
}

impl Agent {
    pub(in crate::conversation) async fn run_tool(&mut self, tool: &Tool, input: &Value) -> Result<String> {
        if !matches!(tool, Tool::Extension(_)) {
            self.session.audit_call(tool.name_for_hooks(), None);
        }
        match tool {
            Tool::BuiltIn(tool) => self.run_built_in(*tool, input).await,
            Tool::Skill(tool) => self.acting().call_skill_tool(*tool, input).await,
            Tool::Extension(tool) => {
                let result = self.acting().call_tool(tool, input.as_object().cloned().unwrap_or_default(), None).await;
                ensure!(result.is_error != Some(true), tools::text_of(&result));
                Ok(tools::text_of(&result))
            }
        }
    }
}
