//! Child agents, whether the model, a forked skill or a plugin starts them.

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use plugward_formats::agent::Agent as Definition;
use plugward_formats::hook::Decision;
use plugward_formats::tool::ToolAccess;
use plugward_sandbox::wasm::api::{Config, Outcome, Status};
use plugward_sandbox::wasm::{ApiError, Subagent};
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::agent::Agent;
use super::profile::{Part, Profile};
use super::transcript::Transcript;
use super::{Ending, Update};
use crate::Session;
use crate::catalog::{Invocation, Invoker};

/// What a child is called when no named agent is asked for.
pub(super) const DEFAULT_AGENT: &str = "general-purpose";

const USUAL_DEPTH: usize = 3;
const MAX_DEPTH: usize = 6;

/// How to set up a child. What is left out comes from the named agent, then from the parent.
#[derive(Default)]
pub(super) struct Brief {
    pub agent: Option<String>,
    /// A skill in fork mode, whose instructions are the child's prompt.
    pub skill: Option<Invocation>,
    pub prompt: Option<String>,
    /// Further limits.
    pub tools: ToolAccess,
    pub model: Option<String>,
    pub max_steps: Option<u32>,
}

/// How many generations of children an agent may have.
pub(super) fn depth_limit(session: &Session) -> usize {
    let names = ["AFK_MAX_NESTING_DEPTH", "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH"];
    names
        .iter()
        .find_map(|name| session.environment.get(name)?.trim().parse().ok())
        .unwrap_or(USUAL_DEPTH)
        .min(MAX_DEPTH)
}

impl Brief {
    /// Runs a child of the agent that `session` acts for, and gives its last message.
    ///
    /// Boxed, as a child may come back here for children of its own.
    pub fn run(self, session: Session, task: String) -> BoxFuture<'static, Result<String>> {
        async move {
            let parent = session.agent.clone().context("subagents need a conversation")?;
            let _slot =
                parent.shared.subagent_slots.try_acquire().map_err(|_| anyhow!("too many subagents are at work"))?;
            let mut child = self.prepare(session, &parent).await?;
            let reply = child.answer(&task).await?;
            ensure!(reply.ending == Ending::Done, "the subagent did not finish: {}", reply.text);
            Ok(reply.text)
        }
        .boxed()
    }

    async fn prepare(self, session: Session, parent: &Profile) -> Result<Agent> {
        let limit = depth_limit(&session);
        ensure!(parent.depth < limit, "subagents may be nested only {limit} deep");
        let agents = session.agents(parent.shared.setup.agents.clone()).await?;
        let entry = agents.get(self.agent.as_deref().unwrap_or(DEFAULT_AGENT))?;
        let Definition { name, .. } = &entry.agent;
        ensure!(parent.may_start(name), "your role does not let you start the agent {name}");

        let id = uuid::Uuid::now_v7().to_string();
        let mut profile = parent.for_child(&entry.agent.tools, Part::Subagent { id: id.clone(), name: name.clone() });
        profile.limits.push(self.tools);
        profile.choose_model(&session, self.model.as_deref().or(entry.agent.model.as_deref()))?;
        let hooks = session.hooks_of(entry)?;
        let path = session.runtime.transcript_path(session.id())?.with_extension("").join(format!("{id}.jsonl"));
        let mut child = Agent::new(session.with_hooks(&hooks), profile, Transcript::new(path, session.cwd()));
        hooks.warnings.iter().for_each(|warning| child.show(Update::Notice(warning)));
        child.max_steps = self.max_steps.or(entry.agent.max_turns).unwrap_or(child.max_steps).min(child.max_steps);
        child.role = Some(self.prompt.unwrap_or_else(|| entry.agent.prompt.clone()));
        if let Some(skill) = self.skill {
            child.profile.take_on(&session, &skill)?;
            child.session = child.session.with_hooks(&skill.hooks);
            child.role = Some(match child.role.take().filter(|_| self.agent.is_some()) {
                Some(role) => format!("{role}\n\n{}", skill.text),
                None => skill.text,
            });
        }

        let verdict = child.fire("SubagentStart", json!({})).await?;
        if verdict.decision >= Decision::Ask {
            bail!("a hook denied the subagent: {}", verdict.reason.unwrap_or_default());
        }
        for name in &entry.agent.skills {
            let skill = child.invoke(name, "", Invoker::Model).await?;
            child.load(skill)?;
        }
        Ok(child)
    }
}

impl Profile {
    /// A child that lists its tools gets those, which is the point of letting a reader start a
    /// specialist. One that lists none gets its parent's. What is ruled out stays ruled out.
    fn for_child(&self, tools: &ToolAccess, part: Part) -> Self {
        let mut child = Self { part, depth: self.depth + 1, tools: tools.clone(), ..self.clone() };
        child
            .limits
            .push(ToolAccess { only: self.tools.only.clone().filter(|_| tools.only.is_none()), ..self.tools.clone() });
        child
    }
}

/// A child that a plugin has forked.
enum Forked {
    Ready(Box<Brief>, Session),
    Running(AbortOnDropHandle<Result<String>>),
    Ended(Outcome),
}

const CANCELLED: Forked = Forked::Ended(Outcome { status: Status::Cancelled, output: String::new(), error: None });

impl Session {
    /// The PluginApi's `fork`.
    pub(crate) fn fork(&self, config: Config) -> Result<Box<dyn Subagent>, ApiError> {
        if self.agent.is_none() {
            return Err(ApiError::Unavailable(
                "subagents need a conversation, as in `plugward run` or `plugward chat`".into(),
            ));
        }
        let only = config.tools.map(|tools| tools.join(", ").parse()).transpose();
        let tools =
            ToolAccess { only: only.map_err(|error| ApiError::Invalid(format!("{error}")))?, ..ToolAccess::default() };
        let brief = Brief {
            agent: config.agent,
            skill: None,
            prompt: config.system_prompt,
            tools,
            model: config.model,
            max_steps: config.max_turns,
        };
        Ok(Box::new(Forked::Ready(Box::new(brief), self.clone())))
    }
}

#[async_trait]
impl Subagent for Forked {
    fn run(&mut self, task: String) -> Result<(), ApiError> {
        match std::mem::replace(self, CANCELLED) {
            Self::Ready(brief, session) => {
                *self = Self::Running(AbortOnDropHandle::new(tokio::spawn(brief.run(session, task))))
            }
            used => {
                *self = used;
                return Err(ApiError::Invalid("a subagent runs one task; fork another".into()));
            }
        }
        Ok(())
    }

    async fn result(&mut self) -> Result<Outcome, ApiError> {
        let outcome = match self {
            Self::Ready(..) => return Err(ApiError::Invalid("the subagent has no task yet".into())),
            Self::Ended(outcome) => outcome.clone(),
            Self::Running(task) => match task.await.unwrap_or_else(|panic| Err(panic.into())) {
                Ok(output) => Outcome { status: Status::Succeeded, output, error: None },
                Err(error) => {
                    Outcome { status: Status::Failed, output: String::new(), error: Some(format!("{error:#}")) }
                }
            },
        };
        *self = Self::Ended(outcome.clone());
        Ok(outcome)
    }

    fn cancel(&mut self) {
        if !matches!(self, Self::Ended(_)) {
            *self = CANCELLED;
        }
    }
}
