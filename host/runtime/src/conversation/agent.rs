//! The loop of one agent, the user's or a child: ask the model, run its calls, and ask again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use genai::chat::Tool;
use plugward_formats::hook::{Decision, Event, Verdict};
use serde_json::{Value, json};

use super::fault::{Fault, Remedy};
use super::message::{Block, Message, Role, ToolUse};
use super::model::{Completion, Request};
use super::profile::{Part, Profile};
use super::tools::Toolbox;
use super::transcript::Transcript;
use super::{Ending, Reply, Update};
use crate::Session;

const BASE_PROMPT: &str = include_str!("base-prompt.md");

/// The most bytes of skills' names and descriptions in a system prompt.
const LISTING_BUDGET: usize = 16_000;

/// How many times one turn may call the model, unless an agent's definition says less.
const MAX_STEPS: u32 = 500;

/// How many times in a row hooks may send an agent back to work.
const MAX_CONTINUATIONS: u32 = 8;

/// The deadline of one event. Each hook's own timeout comes sooner.
const EVENT_PATIENCE: Duration = Duration::from_secs(660);

pub(super) struct Agent {
    pub session: Session,
    pub profile: Profile,
    pub transcript: Transcript,
    /// A child's own system prompt.
    pub role: Option<String>,
    pub max_steps: u32,
    /// The size of the last request and its answer, as the provider counted it.
    pub tokens: usize,
    /// The focus of a compaction that the model has asked for.
    pub wants_compaction: Option<String>,
    /// What hooks have said for the model, which it has yet to get.
    context: Vec<String>,
}

impl Agent {
    pub fn new(session: Session, profile: Profile, transcript: Transcript) -> Self {
        Self {
            session,
            profile,
            transcript,
            role: None,
            max_steps: MAX_STEPS,
            tokens: 0,
            wants_compaction: None,
            context: Vec::new(),
        }
    }

    pub fn begin_turn(&mut self) -> Result<()> {
        self.profile.reset();
        self.profile.shared.stop.lock().take();
        self.transcript.close_open_calls()
    }

    /// The session, for work done in this agent's name: a plugin's subagents become its children.
    pub fn acting(&self) -> Session {
        let mut session = self.session.clone();
        session.agent = Some(Arc::new(self.profile.clone()));
        session
    }

    pub fn show(&self, update: Update<'_>) {
        if self.profile.part == Part::Lead || !matches!(update, Update::Text(_)) {
            self.profile.shared.frontend.show(update);
        }
    }

    /// Runs the hooks for an event. Their messages are shown, and their context is kept for the model.
    pub async fn fire(&mut self, name: &str, fields: Value) -> Result<Verdict> {
        let mut payload = json!({
            "hook_event_name": name,
            "session_id": self.session.id(),
            "transcript_path": self.session.places.transcript,
            "cwd": self.transcript.cwd(),
            "permission_mode": "default",
            "model": self.profile.model.name(),
        });
        if let Part::Subagent { id, name } = &self.profile.part {
            (payload["agent_id"], payload["agent_type"]) = (json!(id), json!(name));
        }
        if let (Value::Object(payload), Value::Object(fields)) = (&mut payload, fields) {
            payload.extend(fields);
        }
        let event = Arc::new(Event::parse(payload.to_string())?);
        let mut verdict = self.acting().dispatch(event, Instant::now() + EVENT_PATIENCE).await.verdict;
        verdict.messages.iter().for_each(|message| self.show(Update::Notice(message)));
        // What hooks add to a prompt goes nowhere if the prompt does not.
        if !(name.starts_with("UserPrompt") && verdict.decision >= Decision::Ask) {
            self.context.append(&mut verdict.context);
        }
        if verdict.stop {
            *self.profile.shared.stop.lock() = Some(format!(
                "a hook ended the turn: {}",
                verdict.stop_reason.as_deref().unwrap_or("it gave no reason")
            ));
        }
        Ok(verdict)
    }

    /// Fires an event that follows an action, where a denial is feedback for the model.
    pub async fn fire_after(&mut self, name: &str, fields: Value) -> Result<Verdict> {
        let verdict = self.fire(name, fields).await?;
        self.context.extend(verdict.reason.clone().filter(|_| verdict.decision == Decision::Deny));
        Ok(verdict)
    }

    fn stop(&self) -> Option<String> {
        self.profile.shared.stop.lock().clone()
    }

    pub fn pass_on_context(&mut self) -> Result<()> {
        std::mem::take(&mut self.context).into_iter().try_for_each(|text| self.add_text(text))
    }

    /// Works until the model has finished, and no hook sends it back.
    pub async fn work(&mut self) -> Result<Reply> {
        let (toolbox, system) = (Toolbox::gather(self).await?, self.system_prompt()?);
        let mut continuations = 0;
        for _ in 0..self.max_steps {
            self.compact_if_due().await?;
            if let Some(why) = self.stop() {
                return Ok(Reply::stopped(why));
            }
            self.pass_on_context()?;
            let Completion { message, is_out_of_tokens, .. } = self.ask_model(&system, &toolbox).await?;
            let (text, calls): (_, Vec<_>) = (message.text(), message.calls().cloned().collect());
            if !calls.is_empty() {
                self.run_calls(&toolbox, &calls).await?;
            } else if is_out_of_tokens {
                return Ok(Reply { ending: Ending::OutOfTokens, text });
            } else if let Some(objection) = self.objection_to_stopping(&text, continuations).await? {
                continuations += 1;
                self.add_text(format!("A hook says that you are not done: {objection}"))?;
            } else {
                return Ok(Reply { ending: Ending::Done, text });
            }
        }
        Ok(Reply {
            ending: Ending::OutOfSteps,
            text: format!("the turn was ended after {} calls of the model", self.max_steps),
        })
    }

    async fn ask_model(&mut self, system: &str, toolbox: &Toolbox) -> Result<Completion> {
        let provider = json!({"provider": self.profile.model.name()});
        self.fire("PreLLMCall", provider.clone()).await?;
        let (tools, mut said) = (toolbox.offered_to(&self.profile), String::new());
        let mut answer = self.send_history(system, &tools, &mut said).await;
        // The model holds less than the settings say, or one step brought more than the room that was left.
        if answer.as_ref().is_err_and(|fault| fault.remedy == Remedy::Compact)
            && self.transcript.messages().len() > 1
            && self.compact("auto", "").await?
        {
            self.pass_on_context()?;
            answer = self.send_history(system, &tools, &mut said).await;
        }
        match answer {
            Ok(completion) => {
                self.tokens = completion.tokens.unwrap_or(0);
                if !completion.message.content.is_empty() {
                    self.transcript.add_message(completion.message.clone())?;
                }
                self.fire("PostLLMCall", provider).await?;
                Ok(completion)
            }
            Err(error) => {
                if !said.is_empty() {
                    self.transcript.add_message(Message { role: Role::Assistant, ..Message::user(said) })?;
                }
                self.fire("StopFailure", json!({"error": "model_error", "error_details": error.to_string()})).await?;
                Err(error.into())
            }
        }
    }

    async fn send_history(&self, system: &str, tools: &[Tool], said: &mut String) -> Result<Completion, Fault> {
        let request = Request { system, messages: self.transcript.messages(), tools };
        self.profile.model.complete(&request, said, &|update| self.show(update)).await
    }

    async fn run_calls(&mut self, toolbox: &Toolbox, calls: &[ToolUse]) -> Result<()> {
        for call in calls {
            self.show(Update::Call(call));
            let result = match self.stop() {
                Some(why) => Err(format!("not run, as {why}")),
                None => self.call(toolbox, call).await?,
            };
            let (is_error, Ok(output) | Err(output)) = (result.is_err(), result);
            self.show(Update::Called { call, output: &output, is_error });
            self.transcript.add(Role::User, vec![call.result(output, is_error)])?;
        }
        let listed = |call: &ToolUse| json!({"tool_name": toolbox.name_for_hooks(call), "tool_input": call.input, "tool_use_id": call.id});
        self.fire_after("PostToolBatch", json!({"tool_calls": calls.iter().map(listed).collect::<Value>()}))
            .await
            .map(drop)
    }

    async fn objection_to_stopping(&mut self, last_message: &str, continuations: u32) -> Result<Option<String>> {
        let mut fields = json!({"stop_hook_active": continuations > 0, "last_assistant_message": last_message});
        let event = match self.profile.part {
            Part::Lead => "Stop",
            Part::Subagent { .. } => {
                fields["agent_transcript_path"] = json!(self.transcript.path());
                "SubagentStop"
            }
            Part::Judge => return Ok(None),
        };
        let verdict = self.fire(event, fields).await?;
        let objection = verdict.reason.filter(|_| verdict.decision == Decision::Deny && !verdict.stop);
        if let Some(objection) = objection.as_ref().filter(|_| continuations >= MAX_CONTINUATIONS) {
            self.show(Update::Notice(&format!(
                "the turn ends, though a {event} hook still objects after {continuations} more rounds: {objection}"
            )));
            return Ok(None);
        }
        Ok(objection)
    }

    /// Skills appear by name and description alone. Their instructions come when they are used.
    fn system_prompt(&self) -> Result<String> {
        let base = format!(
            "{}\nThe working folder is {}.",
            self.role.as_deref().unwrap_or(BASE_PROMPT),
            self.transcript.cwd().display()
        );
        if self.profile.part == Part::Judge {
            return Ok(base);
        }
        let mut prompt = self.session.system_prompt(&base, self.profile.shared.setup.instructions.as_deref())?;
        if self.profile.offers("Skill") {
            prompt += "\n\n# Skills\n\nWhen one of these fits the task, use it first, with the `skill` tool.\n\n";
            prompt += &self.session.skills()?.listing(LISTING_BUDGET);
        }
        Ok(prompt)
    }

    /// Shows and stores an answer that came from elsewhere than this agent's model.
    pub fn say(&mut self, text: String) -> Result<Reply> {
        self.show(Update::Text(&text));
        self.transcript.add(Role::Assistant, vec![Block::Text { text: text.clone() }])?;
        Ok(Reply { ending: Ending::Done, text })
    }
}
