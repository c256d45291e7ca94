//! Child agents. Skills and tools may start them, given the `subagents` power; hooks never can.

pub use crate::api::subagents::{Agent, Config, Outcome, Status, Subagent, describe_failure, fork};
use crate::{HostError, Result};

impl Agent {
    /// An agent with its parent's tools and model.
    pub fn new(name: impl Into<String>, description: impl Into<String>, prompt: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), prompt: prompt.into(), tools: None, model: None }
    }
}

impl Config {
    /// A child that is set up like its parent.
    pub fn inherit() -> Self {
        Self { agent: None, system_prompt: None, tools: None, model: None, max_turns: None }
    }

    /// A child that is set up like a named agent.
    pub fn agent(name: impl Into<String>) -> Self {
        Self { agent: Some(name.into()), ..Self::inherit() }
    }
}

impl Outcome {
    /// The child's last message, or why it failed.
    pub fn into_output(self) -> Result<String> {
        match self.status {
            Status::Succeeded => Ok(self.output),
            Status::Failed | Status::Cancelled => Err(describe_failure(&self).into()),
        }
    }
}

/// Forks a child and starts it on `task`. Start several before asking for a result, and they work in parallel.
pub fn spawn(config: &Config, task: &str) -> Result<Subagent, HostError> {
    let child = fork(config)?;
    child.run(task)?;
    Ok(child)
}
