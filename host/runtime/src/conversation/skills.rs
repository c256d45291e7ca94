//! Using a skill: its instructions join the conversation, or in fork mode become a child's prompt.

use anyhow::Result;
use plugward_formats::hook::Decision;
use plugward_formats::skill::Mode;
use plugward_formats::template::Arguments;
use serde_json::json;

use super::agent::Agent;
use super::subagents::Brief;
use super::transcript::Entry;
use super::{Reply, Update};
use crate::catalog::{Invocation, Invoker};

impl Agent {
    /// The user's `/name arguments`. The instructions come just before the user's own words.
    pub async fn run_slash_command(&mut self, typed: &str, name: &str, arguments: &str) -> Result<Reply> {
        let fields = json!({"expansion_type": "slash_command", "command_name": name, "command_args": arguments, "prompt": typed});
        let verdict = self.fire("UserPromptExpansion", fields).await?;
        if verdict.decision >= Decision::Ask {
            return Ok(Reply::stopped(format!("/{name} was rejected: {}", verdict.reason.unwrap_or_default())));
        }
        let skill = self.invoke(name, arguments, Invoker::User).await?;
        if skill.mode == Mode::Fork {
            self.add_prompt(typed)?;
            let answer = self.fork_skill(skill, arguments).await?;
            return self.say(answer);
        }
        self.load(skill)?;
        self.answer(typed).await
    }

    /// The model's `skill` tool.
    pub async fn use_skill(&mut self, name: &str, arguments: &str) -> Result<String> {
        let skill = self.invoke(name, arguments, Invoker::Model).await?;
        if skill.mode == Mode::Fork {
            return self.fork_skill(skill, arguments).await;
        }
        self.load(skill)?;
        Ok(format!("The skill {name} is loaded. Its instructions follow."))
    }

    pub async fn invoke(&self, name: &str, arguments: &str, invoker: Invoker) -> Result<Invocation> {
        let skill = self.acting().invoke_skill(name, &Arguments::parse(arguments), invoker).await?;
        skill.warnings.iter().for_each(|warning| self.show(Update::Notice(warning)));
        Ok(skill)
    }

    /// Its limits and approvals hold for this turn, and its instructions and hooks from now on.
    pub fn load(&mut self, skill: Invocation) -> Result<()> {
        self.profile.take_on(&self.session, &skill)?;
        self.session = self.session.with_hooks(&skill.hooks);
        self.transcript.record(Entry::Skill { name: skill.name, text: skill.text })
    }

    /// The instructions of a resumed conversation's skills still hold, and so must their guards.
    pub fn restore_skill_hooks(&mut self) -> Result<()> {
        let catalog = self.session.skills()?;
        for entry in self.transcript.skills_in_use().filter_map(|name| catalog.get(name).ok()) {
            self.session = self.session.with_hooks(&self.session.skill_hooks(entry)?);
        }
        Ok(())
    }

    async fn fork_skill(&self, skill: Invocation, arguments: &str) -> Result<String> {
        let task = if arguments.is_empty() { "Carry out your instructions." } else { arguments };
        let brief = Brief { agent: skill.agent.clone(), skill: Some(skill), ..Brief::default() };
        brief.run(self.acting(), task.into()).await
    }
}
