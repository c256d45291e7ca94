//! Turns one run of a hook into the answer that counts: its powers checked, its failure weighed.

use plugward_formats::hook::{Answer, Decision, Event};
use plugward_formats::permission::Power;
use plugward_formats::text::printable_lines;
use plugward_sandbox::Failure;
use plugward_sandbox::grant::Refusal;

use super::{Dispatch, Hook, HookReport, Outcome, Run};
use crate::audit::{Action, Entry};
use crate::plugins::Plugin;
use crate::policy::Tier;
use crate::{Digest, Session};

/// How many refusals a notice spells out. The audit log has them all.
const MAX_REFUSALS_SHOWN: usize = 3;

impl Session {
    /// Records the run in `dispatch` and the audit log, and returns its answer.
    pub(super) fn judge(&self, hook: &Hook, event: &Event, run: Run, dispatch: &mut Dispatch) -> Answer {
        let Run { result, mut refusals, log, micros } = run;
        let (answer, outcome, cause) = match result {
            Ok(answer) => {
                let answer = self.within_powers(&hook.plugin, event, answer, &mut refusals);
                let outcome = Outcome::Answered(answer.decision);
                (answer, outcome, None)
            }
            Err(failure) => {
                let outcome = match failure {
                    Failure::Returned(_) | Failure::Crashed(_) | Failure::NotActivated(_) => Outcome::NoVerdict,
                    Failure::TimedOut(_) => Outcome::Timeout,
                    Failure::Unavailable(_) => Outcome::NotRun,
                };
                let cause = failure.to_string();
                (self.without_verdict(hook, event, outcome, &cause, dispatch), outcome, Some(cause))
            }
        };
        self.report_refusals(dispatch, &hook.plugin, &refusals);
        let (plugin, id) = (hook.plugin.name().to_owned(), hook.id.clone());
        dispatch.hooks.push(HookReport { plugin, id, tier: hook.tier, outcome, micros, cause, refusals, log });
        answer
    }

    /// An answer is a way out of the sandbox too.
    fn within_powers(&self, plugin: &Plugin, event: &Event, mut answer: Answer, refusals: &mut Vec<Refusal>) -> Answer {
        let name = plugin.name();
        let is_about_to_run = event.is_gating() && event.tool().is_some();
        let mut may = |power| {
            is_about_to_run
                && self.grant_of(plugin).check_power(power).map_err(|refusal| refusals.push(refusal)).is_ok()
        };
        if answer.updated_input.is_some() && !may(Power::Rewrite) {
            answer.updated_input = None;
            // The hook thought the call unfit to run as it is.
            if is_about_to_run && answer.decision < Decision::Ask {
                answer.decision = Decision::Ask;
                answer.reason = Some(format!("{name} wanted to change this call, but lacks the `rewrite` power"));
            }
        }
        if answer.decision == Decision::Allow && !may(Power::Allow) {
            answer.decision = Decision::Pass;
        }
        if answer.stop.is_some() && event.is_gating() && answer.decision != Decision::Deny {
            (answer.decision, answer.reason) = (Decision::Deny, answer.stop.clone());
        }
        if answer.decision >= Decision::Ask && answer.reason.as_ref().is_none_or(|reason| reason.trim().is_empty()) {
            answer.reason = Some(format!("{name} objected to this, and gave no reason"));
        }
        answer
    }

    fn without_verdict(
        &self,
        hook: &Hook,
        event: &Event,
        outcome: Outcome,
        cause: &str,
        dispatch: &mut Dispatch,
    ) -> Answer {
        let (plugin, name) = (&hook.plugin, hook.plugin.name());
        // The rest is a stack trace, which the report has.
        let cause = cause.lines().next().unwrap_or_default();
        self.audit(plugin, Action::NoVerdict { hook: hook.id.clone(), outcome });
        let fails_closed =
            hook.is_guard || outcome == Outcome::NotRun || outcome == Outcome::Timeout && hook.tier == Tier::Wasm;
        if fails_closed && event.is_gating() {
            let fix = format!("the user can mend the plugin, or run `plugward plugin disable {name}`");
            return Answer::deny(format!(
                "plugward: denied, as {name} gave no verdict: it {}; {fix}",
                printable_lines(cause)
            ));
        }
        if self.claim_notice(&format!("{} gave no verdict", plugin.id)) {
            dispatch.tell_user(&format!("{name} gave no verdict on {}: it {cause}", event.name));
        }
        Answer::default()
    }

    /// Logs each refusal. The user hears of them once, and again only after the plugin's rights change.
    pub(super) fn report_refusals(&self, dispatch: &mut Dispatch, plugin: &Plugin, refusals: &[Refusal]) {
        if refusals.is_empty() {
            return;
        }
        refusals.iter().for_each(|refusal| self.audit(plugin, Action::Refused(refusal.clone())));
        let rights = Digest::of(format!("{:?}", plugin.rights.approved));
        if self.claim_notice(&format!("{} was refused under {rights}", plugin.id)) {
            for refusal in refusals.iter().take(MAX_REFUSALS_SHOWN) {
                dispatch.tell_user(&plugin.explain(refusal));
            }
        }
    }

    pub(crate) fn audit(&self, plugin: &Plugin, action: Action) {
        self.runtime.audit().note(Entry::new(action).about(plugin.name(), plugin.version.digest).in_session(self.id()));
    }
}
