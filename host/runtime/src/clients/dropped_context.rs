//! Gemini CLI drops the context that hooks add before a tool, so that comes with the next event instead.

use plugward_formats::hook::{Client, Decision, Event};

use crate::Session;
use crate::hooks::Dispatch;
use crate::store::LateAnswer;

/// Whether the client that sent `event` ignores the context in the answer.
pub(crate) fn drops_context(event: &Event) -> bool {
    event.client == Some(Client::Gemini) && event.name == "PreToolUse"
}

impl Session {
    pub(crate) fn keep_context_that_would_be_dropped(&self, event: &Event, Dispatch { verdict, hooks }: &Dispatch) {
        // A denial brings it along.
        let is_lost = drops_context(event) && !verdict.context.is_empty() && verdict.decision < Decision::Ask;
        if let Some(hook) = hooks.first().filter(|_| is_lost && !self.id().is_empty() && self.trial.is_none()) {
            let context = Some(verdict.context.join("\n"));
            let late = LateAnswer { plugin: hook.plugin.clone(), context, ..LateAnswer::default() };
            // On a read-only store there is nowhere to keep it.
            _ = self.runtime.0.store.keep_late_answer(self.id(), &late);
        }
    }
}
