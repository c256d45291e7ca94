//! Turns one run of a hook into the answer that counts: its powers checked, its failure weighed.

use plugward_formats::hook::{Answer, Decision, Event};
use plugward_formats::permission::{Kind, Power};
use plugward_formats::text::printable_lines;
use plugward_sandbox::Failure;
use plugward_sandbox::grant::{Cause, Refusal};

use super::{Dispatch, Ending, Hook, HookReport, Outcome, Run};
use crate::audit::{Action, Entry, HookRun, hide_secrets};
use crate::plugins::{Plugin, secrets_of};
use crate::policy::Tier;
use crate::session::View;
use crate::{Digest, Session};

/// How many refusals a notice spells out. The audit log has them all.
const MAX_REFUSALS_SHOWN: usize = 3;

impl Session {
    /// Records the run in `dispatch` and the audit log, and returns its answer.
    pub(super) fn judge(&self, hook: &Hook, event: &Event, run: Run, dispatch: &mut Dispatch) -> Answer {
        let Run { tier, ending, mut refusals, log, micros } = run;
        let mut failed = |outcome, cause: String, always_denies: bool| {
            let answer = self.without_verdict(hook, event, outcome, &cause, always_denies, dispatch);
            (answer, outcome, Some(cause))
        };
        let (answer, outcome, cause) = match ending {
            Ending::Answered(answer) => {
                let answer = self.within_powers(&hook.plugin, event, answer, &mut refusals);
                let outcome = Outcome::Answered(answer.decision);
                (answer, outcome, None)
            }
            Ending::Failed(failure @ Failure::Unavailable(_)) => failed(Outcome::NotRun, failure.to_string(), true),
            Ending::Failed(failure @ Failure::TimedOut(_)) => {
                failed(Outcome::Timeout, failure.to_string(), tier == Tier::Wasm)
            }
            Ending::Failed(failure) => failed(Outcome::NoVerdict, failure.to_string(), false),
            Ending::Declined(reason) => failed(Outcome::NotRun, format!("was not run: {reason}"), false),
            Ending::Detached => (Answer::default(), Outcome::Background, None),
        };
        self.report_refusals(dispatch, &hook.plugin, &refusals);
        if matches!(tier, Tier::Script | Tier::Process) {
            self.report_withheld_variables(dispatch, &hook.plugin);
        }
        let (plugin, id) = (hook.plugin.name().to_owned(), hook.id.clone());
        let kept = (self.trial.is_some() && cause.is_none()).then(|| Box::new(answer.clone()));
        dispatch.hooks.push(HookReport { plugin, id, tier, outcome, micros, answer: kept, cause, refusals, log });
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
        if answer.updated_output.is_some()
            && let Err(refusal) = self.grant_of(plugin).check_power(Power::Rewrite)
        {
            refusals.push(refusal);
            answer.updated_output = None;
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
        always_denies: bool,
        dispatch: &mut Dispatch,
    ) -> Answer {
        let (plugin, name) = (&hook.plugin, hook.plugin.name());
        // The rest is a stack trace, which the report has.
        let cause = cause.lines().next().unwrap_or_default();
        self.audit(plugin, Action::NoVerdict { hook: hook.id.clone(), outcome });
        if (hook.is_guard || always_denies) && event.is_gating() {
            let fix = match plugin.is_imposed {
                true => "the policy requires it, so the user should tell their administrator".into(),
                false => format!("the user can mend the plugin, or run `plugward plugin disable {name}`"),
            };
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

    /// A process cannot be seen to ask for a variable, so this goes by what its scripts were found to read.
    fn report_withheld_variables(&self, dispatch: &mut Dispatch, plugin: &Plugin) {
        let grant = self.grant_of(plugin);
        let set = plugin.version.variables_read.iter().filter(|name| self.environment.get(name).is_some());
        let withheld: Vec<Refusal> = set.filter_map(|name| grant.check_env(name).err()).collect();
        if !withheld.is_empty() && self.claim_notice(&format!("{} lacks {withheld:?}", plugin.id)) {
            for refusal in withheld {
                dispatch.tell_user(&plugin.explain(&refusal));
                self.audit(plugin, Action::Refused(refusal));
            }
        }
    }

    /// Logs the verdict on an event, unless nothing had a say in it. `rule` is the policy's, if that decided.
    pub(super) fn log_verdict(&self, view: Option<&View>, event: &Event, dispatch: &Dispatch, rule: Option<String>) {
        let (decision, reports) = (dispatch.verdict.decision, &dispatch.hooks);
        if reports.is_empty() && decision == Decision::Pass {
            return;
        }
        let run = |it: &HookReport| HookRun { plugin: it.plugin.clone(), outcome: it.outcome, micros: it.micros };
        let verdict = Action::Verdict { event: event.name.clone(), subject: event.subject.clone(), decision };
        let mut entry = Entry { rule, hooks: reports.iter().map(run).collect(), ..Entry::new(verdict) };
        if decision != Decision::Pass
            && let Some(report) = reports.iter().find(|report| report.outcome == Outcome::Answered(decision))
            && let Some(plugin) = view.and_then(|view| view.plugins.iter().find(|it| it.name() == report.plugin))
        {
            entry = entry.about(plugin.name(), plugin.version.digest);
        }
        self.runtime.audit().note(entry.in_session(self.id()));
    }

    pub(crate) fn audit(&self, plugin: &Plugin, mut action: Action) {
        if let Action::Refused(Refusal { target, .. }) = &mut action {
            *target = self.without_secrets(plugin, target);
        }
        let rule = match &action {
            Action::Refused(Refusal { kind, cause: Cause::AboveCeiling, .. }) => {
                Some(plugin.rights.ceiling.on(*kind).map(|bound| &*bound.rule).collect::<Vec<_>>().join(", "))
            }
            _ => None,
        };
        let entry = Entry { rule, ..Entry::new(action) };
        self.runtime.audit().note(entry.about(plugin.name(), plugin.version.digest).in_session(self.id()));
    }

    /// A plugin may put a secret that it holds in a path or a host's name, and the log is read by others.
    fn without_secrets(&self, plugin: &Plugin, text: &str) -> String {
        let granted = plugin.held.iter().filter(|it| it.kind() == Kind::Env).map(|it| it.target());
        let variables = granted.filter_map(|name| Some((name, self.environment.get(name)?.to_owned())));
        // A variable that holds a path is no secret, and the refusal must name that path.
        let variables = variables.filter(|(_, value)| !value.starts_with('/'));
        hide_secrets(text, secrets_of(&plugin.package, &plugin.options).chain(variables))
    }
}
