//! Hooks that outlast their event. What they say waits in the store for a later event of the session.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use plugward_formats::hook::{Answer, Decision, Detail, Event, Timing};
use plugward_sandbox::wasm::LogLine;
use plugward_sandbox::{Failure, process};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::declared::Attempt;
use super::{Dispatch, Ending, Hook, Run};
use crate::plugins::Plugin;
use crate::session::View;
use crate::store::LateAnswer;
use crate::{Runtime, Session};

/// How many declared hooks of one plugin run at once, awaited and in the background each. The rest queue.
const SHARE: usize = 32;

/// How often one hook may send the agent back to work between two prompts of the user's.
const MAX_WAKES: u32 = 3;

/// The events that can bring context to the model.
const CARRY_CONTEXT: [&str; 5] =
    ["PostToolUse", "PostToolUseFailure", "PreToolUse", "SessionStart", "UserPromptSubmit"];

/// Room for declared hooks to run in. Each plugin has its own, so that none can starve another's guard.
#[derive(Default)]
pub(crate) struct Slots {
    shares: Mutex<HashMap<String, Share>>,
    detached: TaskTracker,
}

#[derive(Clone)]
pub(super) struct Share {
    pub awaited: Arc<Semaphore>,
    background: Arc<Semaphore>,
}

impl Slots {
    pub(super) fn share_of(&self, plugin: &Plugin) -> Share {
        let slots = || Arc::new(Semaphore::new(SHARE));
        self.shares
            .lock()
            .entry(plugin.id.clone())
            .or_insert_with(|| Share { awaited: slots(), background: slots() })
            .clone()
    }
}

impl Runtime {
    /// Waits for background hooks, and for the children that hooks left behind. Each ends at its
    /// timeout, or else when this process does.
    pub async fn finish_background(&self) {
        let detached = &self.0.hook_slots.detached;
        detached.close();
        detached.wait().await;
        process::leftovers_gone().await;
    }
}

pub(super) fn is_stop(event: &Event) -> bool {
    matches!(event.detail, Detail::Stop { .. })
}

impl Attempt {
    pub async fn queue_in_background(self) -> (Ending, Vec<LogLine>) {
        let share = self.session.runtime.0.hook_slots.share_of(&self.plugin).background;
        match tokio::time::timeout(self.timeout(), share.acquire()).await {
            Ok(_slot) => self.execute().await,
            Err(_) => (Ending::Declined("too many of its plugin's hooks were running".into()), Vec::new()),
        }
    }

    /// Lets a run go on by itself.
    pub fn detach(
        &self,
        running: impl Future<Output = (Ending, Vec<LogLine>)> + Send + 'static,
    ) -> (Ending, Vec<LogLine>) {
        let attempt = self.clone();
        self.session.runtime.0.hook_slots.detached.spawn(async move { attempt.keep_for_later(running.await.0) });
        (Ending::Detached, Vec::new())
    }

    fn keep_for_later(&self, ending: Ending) {
        let (mut late, ending) = self.split_off_answer(ending);
        // Failures and refusals are logged now, and told with the answer.
        let mut notices = Dispatch::default();
        let run =
            Run { tier: self.tier(), ending, refusals: self.confinement.take_refusals(), log: Vec::new(), micros: 0 };
        self.session.judge(&Hook::declared(&self.plugin, self.index), &self.event, run, &mut notices);
        let messages: Vec<String> = late.message.into_iter().chain(notices.verdict.messages).collect();
        late.message = (!messages.is_empty()).then(|| messages.join("\n"));
        if late.context.is_some() || late.message.is_some() || late.wake.is_some() {
            // The session may have ended, and then nobody is left to tell.
            _ = self.session.runtime.0.store.keep_late_answer(self.session.id(), &late);
        }
    }

    /// How a background hook ended, for an event that waited for it all the same.
    pub fn as_if_late(&self, ending: Ending) -> Ending {
        match self.split_off_answer(ending) {
            (late, Ending::Answered(_)) => Ending::Answered(self.session.deliver(late, &self.event)),
            (_, failed) => failed,
        }
    }

    /// Keeps what a background hook may say. Neither its answer nor its failure decides anything.
    fn split_off_answer(&self, ending: Ending) -> (LateAnswer, Ending) {
        let mut late = LateAnswer {
            plugin: self.plugin.name().into(),
            hook: self.definition().id.clone(),
            ..LateAnswer::default()
        };
        let ending = match ending {
            Ending::Answered(answer) => {
                if let (Timing::Rewake { preface }, Decision::Deny) = (&self.definition().timing, answer.decision) {
                    late.wake = Some(preface.iter().cloned().chain(answer.reason).collect::<Vec<_>>().join("\n"));
                }
                (late.context, late.message) = (answer.context, answer.message);
                Ending::Answered(Answer::default())
            }
            Ending::Failed(Failure::Unavailable(cause)) => Ending::Declined(cause),
            other => other,
        };
        (late, ending)
    }
}

impl Session {
    /// Adds what background hooks have said since the last event, if this event can carry it.
    pub(super) fn add_late_answers(&self, view: &View, event: &Event, dispatch: &mut Dispatch) {
        let (store, carries_context) = (&self.runtime.0.store, CARRY_CONTEXT.contains(&event.name.as_str()));
        if self.id().is_empty() || !(carries_context || event.name == "Stop") {
            return;
        }
        // On a read-only store nothing can have been kept.
        if event.name == "UserPromptSubmit" {
            _ = store.forget_wakes(self.id(), None);
        }
        for late in store.take_late_answers(self.id(), carries_context).unwrap_or_default() {
            if view.visible.iter().any(|plugin| plugin.is_enabled && plugin.record.name == late.plugin) {
                dispatch.verdict.add(self.deliver(late, event));
            }
        }
    }

    /// A wish to wake the agent denies a stop. While the agent still works, it is only context.
    fn deliver(&self, late: LateAnswer, event: &Event) -> Answer {
        let (store, hook) = (&self.runtime.0.store, format!("{} {}", late.plugin, late.hook));
        let answer = Answer { context: late.context, message: late.message, ..Answer::default() };
        let joined =
            |first: Option<String>, second| Some(first.into_iter().chain([second]).collect::<Vec<_>>().join("\n"));
        match (late.wake, &event.detail) {
            (Some(reason), Detail::Stop { continued, .. }) => {
                let may_wake = store.count_wake(self.id(), &hook).map_or(!continued, |wakes| wakes <= MAX_WAKES);
                if may_wake {
                    return Answer { decision: Decision::Deny, reason: Some(reason), ..answer };
                }
                let notice = format!(
                    "plugward: {hook} keeps sending the agent back to work, and is ignored until your next prompt"
                );
                Answer { message: joined(answer.message, notice), ..answer }
            }
            (Some(reason), _) => Answer { context: joined(answer.context, reason), ..answer },
            (None, Detail::Stop { .. }) => {
                _ = store.forget_wakes(self.id(), Some(&hook));
                answer
            }
            (None, _) => answer,
        }
    }
}
