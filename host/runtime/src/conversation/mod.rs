//! A small agent whose purpose is to host extensions: a model, tools, skills and subagents, with
//! every hook live.
//!
//! To cancel a turn, drop its future. That ends its tools and subagents too, and the conversation
//! can go on.

pub mod acp;
mod agent;
mod calls;
mod compaction;
mod fault;
mod history;
mod judge;
mod message;
mod model;
mod profile;
mod provider;
mod skills;
mod subagents;
mod tools;
mod transcript;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use plugward_formats::agent::Agent as AgentDefinition;
use plugward_formats::hook::Decision;
use plugward_formats::tool::CallRule;
use serde::Serialize;
use serde_json::{Map, Value, json};

pub(crate) use history::derive_facet;
pub use message::ToolUse;
pub(crate) use profile::Profile;

use crate::catalog::SkillTool;
use crate::{Caller, Runtime, Session};
use agent::Agent;
use message::{Block, Role};
use transcript::Transcript;

/// What the program that runs a conversation adds to the user's own settings and extensions.
#[derive(Debug, Clone)]
pub struct Setup {
    /// Such as `claude-sonnet-5-6` or `openai/qwen3`. Without one, settings and then API keys decide.
    pub model: Option<String>,
    /// Instructions that follow the base prompt, in place of `AFK.md`.
    pub instructions: Option<String>,
    /// Named agents, which beat all others of their name.
    pub agents: Vec<AgentDefinition>,
    /// Folders of skills, which beat the project's and the user's.
    pub skill_folders: Vec<PathBuf>,
    /// Files of MCP servers, which beat all others of their name.
    pub mcp_configs: Vec<PathBuf>,
    /// More MCP servers by name, each as in `.mcp.json`. They beat those of the files.
    pub mcp_servers: Map<String, Value>,
    /// Which of the skill tools the model gets.
    pub skill_tools: Vec<SkillTool>,
    /// Rules on tool calls, beside the user's.
    pub rules: Vec<CallRule>,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            model: None,
            instructions: None,
            agents: Vec::new(),
            skill_folders: Vec::new(),
            mcp_configs: Vec::new(),
            mcp_servers: Map::new(),
            skill_tools: SkillTool::ALL.into(),
            rules: Vec::new(),
        }
    }
}

/// Something for the user to see while a turn runs. Its texts are untrusted.
#[derive(Debug, Clone, Copy)]
pub enum Update<'a> {
    /// The next piece of the model's answer.
    Text(&'a str),
    /// The model, or a subagent, asks for a tool.
    Call(&'a ToolUse),
    /// That call has ended, or was denied.
    Called {
        /// The call.
        call: &'a ToolUse,
        /// What the model is told.
        output: &'a str,
        /// Whether it failed.
        is_error: bool,
    },
    /// A message from plugward or a hook, which the model does not see.
    Notice(&'a str),
}

/// The user's side of a conversation. Subagents that work in parallel may call it at the same time.
#[async_trait]
pub trait Frontend: Send + Sync {
    /// Shows progress.
    fn show(&self, update: Update<'_>);

    /// Asks the user whether a call may run. `None`, the default, means that nobody can be asked.
    async fn approve(&self, _call: &ToolUse, _reason: Option<&str>) -> Option<bool> {
        None
    }
}

/// How a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The model finished.
    Done,
    /// The answer was cut at the model's limit.
    OutOfTokens,
    /// It called the model as many times as one turn may.
    OutOfSteps,
    /// A hook rejected the prompt, or ended the turn.
    Stopped,
}

/// The end of a turn.
#[derive(Debug, Clone, Serialize)]
pub struct Reply {
    /// How it ended.
    pub ending: Ending,
    /// The model's last words, or why it was stopped.
    pub text: String,
}

impl Reply {
    fn stopped(why: String) -> Self {
        Self { ending: Ending::Stopped, text: why }
    }
}

/// Which stored conversation to go on with.
#[derive(Debug, Clone, Copy)]
pub enum Resume<'a> {
    /// The one with this id.
    Id(&'a str),
    /// The one last used in the caller's workspace.
    Latest,
}

/// A conversation with a model. Each message is stored as it happens.
pub struct Conversation {
    agent: Agent,
}

impl Runtime {
    /// Begins a conversation in the caller's folder, or resumes one where it began.
    pub async fn converse(
        &self,
        resume: Option<Resume<'_>>,
        setup: Setup,
        caller: &Caller,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Conversation> {
        let id = match resume {
            None => uuid::Uuid::now_v7().to_string(),
            Some(Resume::Id(id)) => id.to_owned(),
            Some(Resume::Latest) => self.latest_conversation(&self.transient_session(caller))?,
        };
        let path = self.transcript_path(&id)?;
        let transcript = if resume.is_some() { Transcript::resume(&path)? } else { Transcript::new(path, &caller.cwd) };
        let mut session = self.session(&id, transcript.path().to_str(), transcript.cwd(), caller);
        session.skill_folders = setup.skill_folders.clone();
        setup.mcp_configs.iter().try_for_each(|file| session.add_mcp_config(file))?;
        session.add_mcp_servers(&setup.mcp_servers)?;
        let profile = Profile::new(&session, setup, transcript.last_model(), frontend)?;
        let mut agent = Agent::new(session, profile, transcript);
        if resume.is_some() {
            agent.restore_skill_hooks()?;
        }
        agent.fire("SessionStart", json!({"source": if resume.is_some() { "resume" } else { "startup" }})).await?;
        Ok(Conversation { agent })
    }
}

impl Conversation {
    /// The session that it runs in, whose id resumes it.
    pub fn session(&self) -> &Session {
        &self.agent.session
    }

    /// The model's name.
    pub fn model(&self) -> &str {
        self.agent.profile.model.name()
    }

    /// Runs one turn. `/name arguments` uses a skill, and `/compact` shortens the history.
    pub async fn prompt(&mut self, prompt: &str) -> Result<Reply> {
        ensure!(!prompt.trim().is_empty(), "the prompt is empty");
        let agent = &mut self.agent;
        agent.begin_turn()?;
        let command = slash_command(prompt);
        if let Some(("compact", focus)) = command {
            if !agent.compact("manual", focus).await? {
                bail!("the conversation was not compacted");
            }
            return Ok(Reply { ending: Ending::Done, text: String::new() });
        }
        agent.session.start_required_mcp_servers().await?;
        let verdict = agent.fire("UserPromptSubmit", json!({"prompt": prompt})).await?;
        if verdict.decision >= Decision::Ask {
            return Ok(Reply::stopped(format!("the prompt was rejected: {}", verdict.reason.unwrap_or_default())));
        }
        let reply = match command {
            Some((name, arguments)) => agent.run_slash_command(prompt, name, arguments).await,
            None => agent.answer(prompt).await,
        };
        agent.transcript.sync()?;
        reply
    }

    /// What was said so far, as (whether the user said it, the text).
    pub fn said(&self) -> Result<Vec<(bool, String)>> {
        let turns = history::turns(&self.agent.transcript.entries()?);
        Ok(turns.into_iter().flat_map(|turn| [(true, turn.user), (false, turn.assistant)]).collect())
    }

    /// Tells the hooks that the session is over. It can still be resumed.
    pub async fn end(mut self) -> Result<()> {
        self.agent.fire("SessionEnd", json!({"reason": "other"})).await?;
        self.agent.session.stop_mcp_servers().await;
        self.agent.session.end();
        Ok(())
    }
}

impl Agent {
    /// Takes the user's words, and works until there is an answer.
    async fn answer(&mut self, prompt: &str) -> Result<Reply> {
        self.add_prompt(prompt)?;
        self.work().await
    }

    fn add_prompt(&mut self, prompt: &str) -> Result<()> {
        self.pass_on_context()?;
        self.transcript.add_prompt(prompt)
    }

    fn add_text(&mut self, text: String) -> Result<()> {
        self.transcript.add(Role::User, vec![Block::Text { text }])
    }
}

/// The name and arguments of `/name arguments`. A prompt that starts with a path is no command.
pub fn slash_command(prompt: &str) -> Option<(&str, &str)> {
    let rest = prompt.trim().strip_prefix('/')?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    (!name.is_empty() && !name.contains('/')).then(|| (name, arguments.trim()))
}
