//! Hook dispatch: one event in, one verdict out.

mod background;
mod command;
mod component;
mod declared;
mod dispatch;
mod explain;
mod http;
mod judge;
mod listing;
mod mcp_tool;
mod placement;
mod python;
mod script;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use plugward_formats::hook::{Answer, Decision, Event, Matcher, Verdict};
use plugward_sandbox::Failure;
use plugward_sandbox::grant::Refusal;
use plugward_sandbox::wasm::LogLine;
use serde::{Deserialize, Serialize};

pub(crate) use background::Slots;
pub(crate) use explain::Trial;
pub use explain::{Explanation, Skipped};
pub use listing::ListedHook;
pub use placement::Placement;

use crate::Session;
use crate::plugins::{Activated, Plugin};
use crate::policy::Tier;
use crate::store::DeclaredHook;

/// The verdict on an event, and how it was reached.
#[derive(Debug, Default, Serialize)]
pub struct Dispatch {
    /// What the hooks said together.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Each hook that matched.
    pub hooks: Vec<HookReport>,
}

/// What one hook did about one event.
#[derive(Debug, Serialize)]
pub struct HookReport {
    /// The plugin that it belongs to.
    pub plugin: String,
    /// Its id within the plugin.
    pub id: String,
    /// How it ran.
    pub tier: Tier,
    /// How it ended.
    pub outcome: Outcome,
    /// How long it took, queueing included.
    pub micros: u64,
    /// What it said, after its powers were checked. Only an explanation keeps this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<Box<Answer>>,
    /// Why it gave no verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// What it tried and was not allowed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<Refusal>,
    /// What it logged or printed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<LogLine>,
}

/// How a hook ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It trapped, crashed or answered junk.
    NoVerdict,
    /// It was stopped at its deadline.
    Timeout,
    /// plugward could not run it.
    NotRun,
    /// It goes on in the background, and what it says comes with a later event.
    Background,
    /// It answered, and after its powers were checked the answer was this.
    #[serde(untagged)]
    Answered(Decision),
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// When to call one of a component's hooks.
pub(crate) struct Trigger {
    pub declared: DeclaredHook,
    matcher: Matcher,
}

impl TryFrom<DeclaredHook> for Trigger {
    type Error = String;

    fn try_from(declared: DeclaredHook) -> Result<Self, String> {
        let matcher = Matcher::new(declared.matcher.as_deref());
        let matcher = matcher
            .map_err(|error| format!("gave its {} hook a matcher that is not valid: {error}", declared.event))?;
        Ok(Self { declared, matcher })
    }
}

impl Trigger {
    fn matches(&self, event: &Event) -> bool {
        self.declared.event == event.name && self.matcher.selects(event)
    }
}

/// A hook that matched the event in hand.
struct Hook {
    plugin: Arc<Plugin>,
    id: String,
    tier: Tier,
    /// Whether the action is denied if it gives no verdict.
    is_guard: bool,
    handler: Handler,
}

enum Handler {
    Component {
        activated: Arc<Activated>,
        index: usize,
    },
    /// One of its package's `hooks`.
    Declared {
        index: usize,
    },
    /// It is known beforehand that it cannot answer.
    Failed(Failure),
}

enum Ending {
    Answered(Answer),
    Failed(Failure),
    /// plugward does not run it, for this reason. Unlike a fault, that denies only if it is a guard.
    Declined(String),
    /// It goes on in the background.
    Detached,
}

impl From<Result<Answer, Failure>> for Ending {
    fn from(result: Result<Answer, Failure>) -> Self {
        result.map_or_else(Self::Failed, Self::Answered)
    }
}

/// One run of a hook, before its powers are checked.
struct Run {
    /// Where it ran, which for a command is settled only then.
    tier: Tier,
    ending: Ending,
    refusals: Vec<Refusal>,
    log: Vec<LogLine>,
    micros: u64,
}

impl Hook {
    async fn run(&self, session: &Session, event: &Arc<Event>, deadline: Instant) -> Run {
        let start = Instant::now();
        let confinement = session.confinement(&self.plugin);
        let (result, log) = match &self.handler {
            Handler::Component { activated, index } => {
                let call = component::call(
                    session,
                    &self.plugin,
                    confinement.clone(),
                    &activated.registration.hooks[*index],
                    deadline,
                );
                let finished =
                    activated.component.handle_hook(call, *index as u32, &activated.registration.shared, event).await;
                (finished.result, finished.log)
            }
            // Boxed, so that a component's call does not carry this larger future.
            Handler::Declared { index } => {
                return Box::pin(declared::Attempt::new(session, &self.plugin, *index, event).run(deadline)).await;
            }
            Handler::Failed(failure) => (Err(failure.clone()), Vec::new()),
        };
        Run {
            tier: self.tier,
            ending: result.into(),
            refusals: confinement.take_refusals(),
            log,
            micros: start.elapsed().as_micros() as u64,
        }
    }
}
