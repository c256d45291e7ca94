//! plugward's own tools. Their inputs have Claude Code's shapes, so that published hooks understand them.

use anyhow::{Context, Result};
use plugward_sandbox::Confinement;
use schemars::{JsonSchema, schema_for};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{files, search, shell};
use crate::audit::{Action, Entry};
use crate::conversation::agent::Agent;
use crate::conversation::subagents::Brief;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::conversation) enum BuiltIn {
    Read,
    Write,
    Edit,
    Glob,
    Grep,
    Shell,
    Skill,
    Agent,
    Compact,
}

#[derive(Deserialize, JsonSchema)]
struct SkillInput {
    /// The skill's name, as listed.
    skill: String,
    /// What would follow the name if the user typed it.
    #[serde(default)]
    args: String,
}

#[derive(Deserialize, JsonSchema)]
struct AgentInput {
    /// The whole task. The subagent sees nothing of this conversation.
    prompt: String,
    /// Which agent to start.
    subagent_type: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct CompactInput {
    /// What the summary must be sure to keep.
    #[serde(default)]
    focus: String,
}

impl BuiltIn {
    pub const ALL: [Self; 9] = [
        Self::Read,
        Self::Write,
        Self::Edit,
        Self::Glob,
        Self::Grep,
        Self::Shell,
        Self::Skill,
        Self::Agent,
        Self::Compact,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Edit => "edit",
            Self::Glob => "glob",
            Self::Grep => "grep",
            Self::Shell => "shell",
            Self::Skill => "skill",
            Self::Agent => "agent",
            Self::Compact => "compact",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Read => "Reads a text file, with its lines numbered.",
            Self::Write => "Creates a file, or replaces all of one.",
            Self::Edit => "Replaces an exact piece of text in a file.",
            Self::Glob => "Finds files by name. It skips what git ignores.",
            Self::Grep => "Finds lines in files by a regular expression. It skips what git ignores.",
            Self::Shell => "Runs a bash command in the working folder. Each command starts afresh.",
            Self::Skill => "Uses a skill: loads its instructions, or has it carried out and gives the result.",
            Self::Agent => "Hands a task to a subagent, and gives its answer. The agents are:",
            Self::Compact => "Replaces the conversation so far with a summary, to make room.",
        }
    }

    pub fn input_schema(self) -> Value {
        Value::from(match self {
            Self::Read => schema_for!(files::Read),
            Self::Write => schema_for!(files::Write),
            Self::Edit => schema_for!(files::Edit),
            Self::Glob => schema_for!(search::Glob),
            Self::Grep => schema_for!(search::Grep),
            Self::Shell => schema_for!(shell::Shell),
            Self::Skill => schema_for!(SkillInput),
            Self::Agent => schema_for!(AgentInput),
            Self::Compact => schema_for!(CompactInput),
        })
    }
}

impl Agent {
    pub(super) async fn run_built_in(&mut self, tool: BuiltIn, input: &Value) -> Result<String> {
        let (confinement, cwd) = (self.profile.confinement(&self.session)?, self.transcript.cwd().to_owned());
        let result = match tool {
            BuiltIn::Read => blocking(input, &confinement, files::Read::run).await,
            BuiltIn::Write => blocking(input, &confinement, files::Write::run).await,
            BuiltIn::Edit => blocking(input, &confinement, files::Edit::run).await,
            BuiltIn::Glob => {
                let is_hidden = self.hidden_from("Glob", input)?;
                blocking(input, &confinement, move |glob: search::Glob, bounds| glob.run(bounds, &cwd, is_hidden)).await
            }
            BuiltIn::Grep => {
                let is_hidden = self.hidden_from("Grep", input)?;
                blocking(input, &confinement, move |grep: search::Grep, bounds| grep.run(bounds, &cwd, is_hidden)).await
            }
            BuiltIn::Shell => parse::<shell::Shell>(input)?.run(&self.session, &confinement, &cwd).await,
            BuiltIn::Skill => {
                let SkillInput { skill, args } = parse(input)?;
                self.use_skill(&skill, &args).await
            }
            BuiltIn::Agent => {
                let AgentInput { prompt, subagent_type } = parse(input)?;
                Brief { agent: subagent_type, ..Brief::default() }.run(self.acting(), prompt).await
            }
            BuiltIn::Compact => {
                self.wants_compaction = Some(parse::<CompactInput>(input)?.focus);
                Ok("The conversation is compacted before your next step.".into())
            }
        };
        let mut refused = String::new();
        for refusal in confinement.take_refusals() {
            refused += &format!("\n[sandbox: {refusal}]");
            self.session.runtime.audit().note(Entry::new(Action::Refused(refusal)).in_session(self.session.id()));
        }
        // A program seldom says why it failed in the sandbox. The file tools do.
        result.map_err(|error| if tool == BuiltIn::Shell { anyhow::anyhow!("{error:#}{refused}") } else { error })
    }
}

fn parse<T: DeserializeOwned>(input: &Value) -> Result<T> {
    T::deserialize(input).context("the arguments are malformed")
}

async fn blocking<T: DeserializeOwned + Send + 'static>(
    input: &Value,
    confinement: &Confinement,
    run: impl FnOnce(T, &Confinement) -> Result<String> + Send + 'static,
) -> Result<String> {
    let (input, confinement) = (parse(input)?, confinement.clone());
    tokio::task::spawn_blocking(move || run(input, &confinement)).await?
}
