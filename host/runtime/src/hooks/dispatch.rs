//! Finds the hooks that match an event, and runs them in the right order.

use std::sync::Arc;
use std::time::Instant;

use futures::future::join_all;
use plugward_formats::hook::{Answer, Client, Decision, Event};
use plugward_formats::permission::Power;
use plugward_formats::text::printable_lines;
use plugward_sandbox::Failure;
use tokio::time::timeout_at;

use super::{Dispatch, Hook, component};
use crate::clients::drops_context;
use crate::plugins::Scope;
use crate::policy::{Action, Ruling};
use crate::session::View;
use crate::{Caller, Runtime, Session};

impl Runtime {
    /// Runs the hooks for an event. It cannot fail: where plugward cannot run a hook that it should,
    /// a gating event is denied, with the cause.
    pub async fn dispatch(&self, event: impl Into<Arc<Event>>, caller: &Caller) -> Dispatch {
        let (event, deadline) = (event.into(), Instant::now() + caller.patience);
        let session = self.session_of(&event, caller);
        let dispatch = session.dispatch_in_pieces(event.clone(), deadline).await;
        if event.name == "SessionEnd" {
            session.end();
        }
        dispatch
    }
}

impl Session {
    /// Runs the hooks for an event of this session, all before `deadline`.
    pub async fn dispatch(&self, event: Arc<Event>, deadline: Instant) -> Dispatch {
        let mut dispatch = Dispatch::default();
        let view = self.view();
        match &view {
            Ok(view) => {
                let news = view.notices.iter().filter(|notice| self.claim_notice(&notice.topic));
                news.for_each(|notice| dispatch.tell_user(&notice.text));
                view.missing.iter().for_each(|ruling| self.fail_closed(&mut dispatch, &event, &ruling.to_string()));
                for broken in view.broken.iter().filter(|broken| may_hook(view, &broken.record.name)) {
                    self.fail_closed(
                        &mut dispatch,
                        &event,
                        &format!("{} cannot run: {}", broken.record.name, broken.cause),
                    );
                }
                let may_have_late_answers = event.client == Some(Client::Gemini)
                    || !self.scoped_hooks.is_empty()
                    || view.plugins.iter().any(|plugin| !plugin.package.hooks.is_empty());
                if may_have_late_answers && !drops_context(&event) {
                    self.add_late_answers(view, &event, &mut dispatch);
                }
                let mut hooks = self.matching_hooks(view, &event, deadline, &mut dispatch).await;
                hooks.retain(|hook| self.includes(hook.plugin.name(), &hook.id));
                self.run_hooks(&hooks, event.clone(), deadline, &mut dispatch).await;
            }
            Err(error) if error.is::<Ruling>() => self.fail_closed(&mut dispatch, &event, &error.to_string()),
            Err(error) => {
                let fix = "mend or restore that file, or delete it and install your plugins again";
                self.fail_closed(&mut dispatch, &event, &format!("no hook can run: {error:#}; {fix}"));
            }
        }
        self.guard_itself(&event, &mut dispatch);
        self.keep_context_that_would_be_dropped(&event, &dispatch);
        let view = view.as_deref().ok();
        let rule = view.and_then(|view| self.apply_tool_rules(&view.snapshot.policy, &event, &mut dispatch.verdict));
        self.log_verdict(view, &event, &dispatch, rule);
        dispatch
    }

    /// Matching starts no instance, save for a component's one activation.
    async fn matching_hooks(
        &self,
        view: &View,
        event: &Event,
        deadline: Instant,
        dispatch: &mut Dispatch,
    ) -> Vec<Hook> {
        let mut listening = Vec::new();
        let scoped = self.scoped_plugins(view, event);
        let plugins = view
            .plugins
            .iter()
            .filter(|plugin| self.audience.includes(plugin))
            .chain(&scoped)
            .filter(|plugin| may_hook(view, plugin.name()));
        for (plugin, main) in plugins.clone().filter_map(|plugin| Some((plugin, plugin.main.as_ref()?))) {
            match main.may_hear(event).then(|| self.grant_of(plugin).check_event(&event.name)) {
                Some(Ok(())) => listening.push((plugin, main)),
                Some(Err(refusal)) if main.declared_are_current => self.report_refusals(dispatch, plugin, &[refusal]),
                _ => {}
            }
        }
        let activations =
            listening.iter().map(|(_, main)| timeout_at(deadline.into(), main.entrypoint.activate(&self.runtime)));
        let activations = join_all(activations).await;
        let mut hooks = Vec::with_capacity(listening.len());
        for ((plugin, main), activation) in listening.into_iter().zip(activations) {
            let late = |_| Err(Failure::Unavailable("it was still activating at the event's deadline".into()));
            component::add_matching(&mut hooks, plugin, main, activation.unwrap_or_else(late), event);
        }
        plugins.for_each(|plugin| self.add_declared(&mut hooks, plugin, &view.snapshot.settings, event));
        hooks
    }

    /// Hooks that may rewrite run first, in order. The others then run at once, on the final input.
    async fn run_hooks(&self, hooks: &[Hook], mut event: Arc<Event>, deadline: Instant, dispatch: &mut Dispatch) {
        let has_input = event.is_gating() && event.tool().is_some();
        let may_rewrite = |hook: &&Hook| has_input && self.grant_of(&hook.plugin).has_power(Power::Rewrite);
        let (rewriters, mut judges): (Vec<&Hook>, Vec<&Hook>) = hooks.iter().partition(may_rewrite);
        let mut judged_so_far = Vec::new();
        for hook in rewriters {
            let run = hook.run(self, &event, deadline).await;
            let mut answer = self.judge(hook, &event, run, dispatch);
            match answer.updated_input.as_deref().map(|input| event.with_field("tool_input", input)) {
                Some(Ok(rewritten)) => {
                    event = Arc::new(rewritten);
                    // They judged an input that will no longer run, so they judge again.
                    judges.append(&mut judged_so_far);
                }
                Some(Err(error)) => {
                    answer =
                        Answer::deny(format!("plugward: the rewrite by {} is refused: {error}", hook.plugin.name()))
                }
                None => {}
            }
            judged_so_far.extend((hook.is_guard || answer.updated_input.is_none()).then_some(hook));
            dispatch.verdict.add(answer);
        }
        let runs = join_all(judges.iter().map(|hook| hook.run(self, &event, deadline))).await;
        for (hook, run) in judges.into_iter().zip(runs) {
            let mut answer = self.judge(hook, &event, run, dispatch);
            if answer.updated_input.take().is_some() && answer.decision == Decision::Allow {
                answer.decision = Decision::Pass;
            }
            if may_rewrite(&hook) {
                // It has had its say once already.
                (answer.context, answer.message) = (None, None);
            }
            dispatch.verdict.add(answer);
        }
    }

    /// Denies a gating event for a fault of plugward's own. On any other, the user hears of it once.
    fn fail_closed(&self, dispatch: &mut Dispatch, event: &Event, cause: &str) {
        if event.is_gating() {
            dispatch.verdict.add(Answer::deny(format!("plugward: {}", printable_lines(cause))));
        } else if self.claim_notice(cause) {
            dispatch.tell_user(cause);
        }
    }
}

/// `enablePluginHooks: false` spares the hooks in settings files, and nothing stops the administrator's.
pub(super) fn may_hook(view: &View, plugin: &str) -> bool {
    let is_wanted = view.snapshot.settings.enable_plugin_hooks != Some(false)
        || Scope::ALL.iter().any(|it| it.plugin_name() == plugin);
    is_wanted && view.snapshot.policy.permits(Action::RunHooks(plugin))
        || view.plugins.iter().any(|it| it.is_imposed && it.name() == plugin)
}

impl Dispatch {
    pub(super) fn tell_user(&mut self, text: &str) {
        self.verdict.messages.push(format!("plugward: {}", printable_lines(text)));
    }
}
