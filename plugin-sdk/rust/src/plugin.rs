//! Registration.
//!
//! The author's function runs in every instance. During activation each entry is recorded. In any
//! other call entries are only counted, and the one that the host asked for runs on the spot. So a
//! handler is never boxed, and may borrow from the function that registers it.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::hooks::Hook;
use crate::bindings::exports::plugward::plugin::handlers::{Registration, Tool};
use crate::skills::Skill;
use crate::subagents::Agent;
use crate::{Answer, Event, Result};

const ENTRIES_CHANGED: &str = "the plugin registered other handlers than at activation; \
    put whatever registration depends on, options aside, in `Plugin::once`";

/// What the host wants of this instance. A number counts the entries of that kind still to pass.
pub(crate) enum Call {
    Activate,
    Hook(u32, Event),
    Skill(u32, String),
    Tool(u32, String),
    Answered(Result<Answer>),
    Returned(Result<String>),
}

/// Collects what a plugin offers: hooks, skills, tools and agents.
pub struct Plugin {
    call: Call,
    registration: Registration,
    /// How much of `registration.shared` the calls to [`Self::once`] have used.
    shared_read: usize,
}

impl Plugin {
    /// Starts a hook on an event, such as `PreToolUse`, that the manifest lists in `permissions.events`.
    pub fn on<'a>(&'a mut self, event: &'a str) -> HookBuilder<'a> {
        HookBuilder { plugin: self, event, matcher: None, timeout: None }
    }

    /// Starts a skill whose text is computed. The model reads `description` to decide when to use it.
    pub fn skill<'a>(&'a mut self, name: &'a str, description: &'a str) -> SkillBuilder<'a> {
        SkillBuilder { plugin: self, name, description, argument_hint: None }
    }

    /// Adds a tool. Its input schema comes from `I`, doc comments included.
    #[cfg(feature = "schemars")]
    pub fn tool<I>(&mut self, name: &str, description: &str, handler: impl FnOnce(I) -> Result<String>)
    where
        I: DeserializeOwned + schemars::JsonSchema,
    {
        let schema = if self.is_activating() { schemars::schema_for!(I).as_value().to_string() } else { String::new() };
        self.tool_with_schema(name, description, &schema, handler);
    }

    /// Adds a tool whose input is described by `schema`, the text of a JSON Schema.
    pub fn tool_with_schema<I: DeserializeOwned>(
        &mut self,
        name: &str,
        description: &str,
        schema: &str,
        handler: impl FnOnce(I) -> Result<String>,
    ) {
        match &mut self.call {
            Call::Activate => self.registration.tools.push(Tool {
                name: name.into(),
                description: description.into(),
                input_schema: schema.into(),
            }),
            Call::Tool(0, input) => {
                let input = serde_json::from_str(input).map_err(|error| format!("invalid input: {error}").into());
                self.call = Call::Returned(input.and_then(handler));
            }
            Call::Tool(ahead, _) => *ahead -= 1,
            _ => {}
        }
    }

    /// Adds a named agent.
    pub fn agent(&mut self, agent: Agent) {
        self.registration.agents.push(agent);
    }

    /// Runs `compute` at activation only. Every later call gets the same value, by way of JSON.
    ///
    /// `compute` sees the package's files and the options, and nothing else.
    pub fn once<T: Serialize + DeserializeOwned>(&mut self, compute: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_activating() {
            serde_json::to_writer(&mut self.registration.shared, &compute()?)?;
            self.registration.shared.push(b'\n');
        }
        // Activation reads its own value back too, so that one which JSON cannot carry fails early.
        let unread = &self.registration.shared[self.shared_read..];
        let mut values = serde_json::Deserializer::from_slice(unread).into_iter();
        let value = values.next().ok_or(ENTRIES_CHANGED)??;
        self.shared_read += values.byte_offset();
        Ok(value)
    }

    fn is_activating(&self) -> bool {
        matches!(self.call, Call::Activate)
    }

    pub(crate) fn new(call: Call, shared: Vec<u8>) -> Self {
        let registration = Registration { hooks: vec![], skills: vec![], agents: vec![], tools: vec![], shared };
        Self { call, registration, shared_read: 0 }
    }

    pub(crate) fn into_registration(self) -> Registration {
        self.registration
    }

    pub(crate) fn into_answer(self) -> Result<Answer> {
        let Call::Answered(answer) = self.call else { return Err(ENTRIES_CHANGED.into()) };
        answer
    }

    pub(crate) fn into_text(self) -> Result<String> {
        let Call::Returned(text) = self.call else { return Err(ENTRIES_CHANGED.into()) };
        text
    }
}

/// A hook that still needs its handler.
#[must_use = "finish the hook with `guard` or `run`"]
pub struct HookBuilder<'a> {
    plugin: &'a mut Plugin,
    event: &'a str,
    matcher: Option<&'a str>,
    timeout: Option<Duration>,
}

impl<'a> HookBuilder<'a> {
    /// Limits the hook to some tools (or other subjects): a name, a list such as `Write|Edit`, or a
    /// regular expression. The host does the matching, so other events cost nothing.
    pub fn matching(self, matcher: &'a str) -> Self {
        Self { matcher: Some(matcher), ..self }
    }

    /// Shortens the time limit, which is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Adds a hook that fails closed: if `handler` fails or panics, the action is denied.
    pub fn guard(self, handler: impl FnOnce(&Event) -> Result<Answer>) {
        self.add(true, handler);
    }

    /// Adds a hook that fails open: if `handler` fails or panics, that is logged and the action goes on.
    pub fn run(self, handler: impl FnOnce(&Event) -> Result<Answer>) {
        self.add(false, handler);
    }

    fn add(self, guard: bool, handler: impl FnOnce(&Event) -> Result<Answer>) {
        match &mut self.plugin.call {
            Call::Activate => self.plugin.registration.hooks.push(Hook {
                event: self.event.into(),
                matcher: self.matcher.map(Into::into),
                timeout_ms: self.timeout.map(|timeout| timeout.as_millis().try_into().unwrap_or(u32::MAX)),
                guard,
            }),
            Call::Hook(0, event) => self.plugin.call = Call::Answered(handler(event)),
            Call::Hook(ahead, _) => *ahead -= 1,
            _ => {}
        }
    }
}

/// A skill that still needs its handler.
#[must_use = "finish the skill with `run`"]
pub struct SkillBuilder<'a> {
    plugin: &'a mut Plugin,
    name: &'a str,
    description: &'a str,
    argument_hint: Option<&'a str>,
}

impl<'a> SkillBuilder<'a> {
    /// Sets what is shown after the name while the user types, such as `<file> [--fix]`.
    pub fn argument_hint(self, hint: &'a str) -> Self {
        Self { argument_hint: Some(hint), ..self }
    }

    /// Adds the skill. `handler` turns the text after the skill's name into Markdown for the conversation.
    pub fn run(self, handler: impl FnOnce(&str) -> Result<String>) {
        match &mut self.plugin.call {
            Call::Activate => self.plugin.registration.skills.push(Skill {
                name: self.name.into(),
                description: self.description.into(),
                argument_hint: self.argument_hint.map(Into::into),
            }),
            Call::Skill(0, arguments) => self.plugin.call = Call::Returned(handler(arguments)),
            Call::Skill(ahead, _) => *ahead -= 1,
            _ => {}
        }
    }
}
