//! Reading an event, and writing the answer to it.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Answer, Decision, Detail, Event, Result, ToolCall, TurnEnd, api};

impl Event {
    /// The tool call of PreToolUse, PermissionRequest, PostToolUse or PostToolUseFailure.
    pub fn tool(&self) -> Result<&ToolCall> {
        let Detail::Tool(call) = &self.detail else { return self.lacks("tool call") };
        Ok(call)
    }

    /// What the user typed, on UserPromptSubmit.
    pub fn prompt(&self) -> Result<&str> {
        let Detail::Prompt(prompt) = &self.detail else { return self.lacks("prompt") };
        Ok(prompt)
    }

    /// How the turn ended, on Stop or SubagentStop.
    pub fn turn_end(&self) -> Result<&TurnEnd> {
        let Detail::Stop(end) = &self.detail else { return self.lacks("end of a turn") };
        Ok(end)
    }

    /// The whole event as the agent sent it, with the fields that this type leaves out.
    pub fn payload<T: DeserializeOwned>(&self) -> Result<T> {
        let Some(payload) = api::host::payload() else { return self.lacks("payload") };
        Ok(serde_json::from_str(&payload)?)
    }

    fn lacks<T>(&self, part: &str) -> Result<T> {
        Err(format!("a {} event has no {part}", self.name).into())
    }
}

impl ToolCall {
    /// The tool's arguments, as any type that reads from JSON.
    pub fn input<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_str(&self.input).map_err(|error| format!("the input of {}: {error}", self.name).into())
    }

    /// What the tool returned, on PostToolUse.
    pub fn response<'a, T: Deserialize<'a>>(&'a self) -> Result<Option<T>> {
        Ok(self.response.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// The command line of a `Bash` call.
    pub fn command(&self) -> Result<Cow<'_, str>> {
        #[derive(Deserialize)]
        struct Input<'a> {
            #[serde(borrow)]
            command: Cow<'a, str>,
        }
        Ok(self.input::<Input>()?.command)
    }

    /// The file of a `Read`, `Write` or `Edit` call.
    pub fn file_path(&self) -> Result<Cow<'_, str>> {
        #[derive(Deserialize)]
        struct Input<'a> {
            #[serde(borrow)]
            file_path: Cow<'a, str>,
        }
        Ok(self.input::<Input>()?.file_path)
    }
}

impl Answer {
    /// No opinion.
    pub fn pass() -> Self {
        Self { decision: Decision::Pass, reason: None, context: None, message: None, updated_input: None, stop: None }
    }

    /// Skips the user's approval. Needs the `allow` power.
    pub fn allow() -> Self {
        Self { decision: Decision::Allow, ..Self::pass() }
    }

    /// Has the user confirm.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self { decision: Decision::Ask, reason: Some(reason.into()), ..Self::pass() }
    }

    /// Stops the action, and tells the model why. On Stop, it keeps the agent working.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self { decision: Decision::Deny, reason: Some(reason.into()), ..Self::pass() }
    }

    /// Also adds text to the model's context.
    pub fn with_context(self, context: impl Into<String>) -> Self {
        Self { context: Some(context.into()), ..self }
    }

    /// Also shows text to the user, and not to the model.
    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// Also replaces the tool's input. Needs the `rewrite` power.
    pub fn with_input(self, input: &impl Serialize) -> Result<Self> {
        Ok(Self { updated_input: Some(serde_json::to_string(input)?), ..self })
    }

    /// Also ends the agent's turn.
    pub fn with_stop(self, reason: impl Into<String>) -> Self {
        Self { stop: Some(reason.into()), ..self }
    }
}
