//! One hook's answer, and the verdict that several answers merge into.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// What should happen to the action. A later variant beats an earlier one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// No opinion.
    #[default]
    Pass,
    /// Skip the user's approval.
    Allow,
    /// Have the user confirm.
    Ask,
    /// Stop the action.
    Deny,
}

impl std::fmt::Display for Decision {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What one hook said.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Answer {
    /// What should happen to the action.
    pub decision: Decision,
    /// Why.
    pub reason: Option<String>,
    /// Text for the model's context.
    pub context: Option<String>,
    /// Text for the user.
    pub message: Option<String>,
    /// A replacement for the tool's input.
    pub updated_input: Option<Box<RawValue>>,
    /// A replacement for the tool's result, as the model sees it.
    pub updated_output: Option<Box<RawValue>>,
    /// End the agent's turn, with this reason.
    pub stop: Option<String>,
}

impl Answer {
    /// A denial.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self { decision: Decision::Deny, reason: Some(reason.into()), ..Self::default() }
    }
}

/// What all the hooks said together.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Verdict {
    /// The strongest decision.
    pub decision: Decision,
    /// The reasons of the hooks that gave it, one a line.
    pub reason: Option<String>,
    /// Text for the model's context.
    pub context: Vec<String>,
    /// Text for the user.
    pub messages: Vec<String>,
    /// Whether to end the agent's turn.
    pub stop: bool,
    /// Why to end it.
    pub stop_reason: Option<String>,
    /// The tool's input after every rewrite, if there was one.
    pub updated_input: Option<Box<RawValue>>,
    /// The last replacement for the tool's result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_output: Option<Box<RawValue>>,
}

impl Verdict {
    /// Merges in one more answer.
    pub fn add(&mut self, answer: Answer) {
        if answer.updated_input.is_some() {
            // An earlier allow was for an input that will no longer run.
            if self.decision == Decision::Allow {
                (self.decision, self.reason) = (Decision::Pass, None);
            }
            self.updated_input = answer.updated_input;
        }
        if answer.decision > self.decision {
            (self.decision, self.reason) = (answer.decision, None);
        }
        if answer.decision == self.decision && answer.decision != Decision::Pass {
            add_line(&mut self.reason, answer.reason);
        }
        if self.decision == Decision::Deny {
            self.updated_input = None;
        }
        self.updated_output = answer.updated_output.or(self.updated_output.take());
        self.stop |= answer.stop.is_some();
        add_line(&mut self.stop_reason, answer.stop);
        self.context.extend(answer.context.filter(|text| !text.is_empty()));
        self.messages.extend(answer.message.filter(|text| !text.is_empty()));
    }
}

fn add_line(lines: &mut Option<String>, line: Option<String>) {
    match (lines, line.filter(|line| !line.is_empty())) {
        (_, None) => {}
        (Some(lines), Some(line)) => lines.extend(["\n", &line]),
        (lines, line) => *lines = line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(answers: impl IntoIterator<Item = Answer>) -> Verdict {
        let mut verdict = Verdict::default();
        answers.into_iter().for_each(|answer| verdict.add(answer));
        verdict
    }

    fn saying(decision: Decision) -> Answer {
        Answer { decision, reason: Some(decision.to_string()), ..Answer::default() }
    }

    fn rewrite() -> Answer {
        Answer { updated_input: RawValue::from_string("{}".into()).ok(), ..Answer::default() }
    }

    #[test]
    fn the_strongest_decision_wins_in_either_order_with_its_own_reason() {
        use Decision::*;
        for (weak, strong) in [(Pass, Allow), (Allow, Ask), (Ask, Deny), (Allow, Deny)] {
            for order in [[weak, strong], [strong, weak]] {
                let verdict = merged(order.map(saying));
                assert_eq!((verdict.decision, verdict.reason), (strong, Some(strong.to_string())));
            }
        }
    }

    #[test]
    fn an_allow_counts_only_for_the_final_input() {
        assert_eq!(merged([saying(Decision::Allow), rewrite()]).decision, Decision::Pass);
        assert_eq!(merged([rewrite(), saying(Decision::Allow)]).decision, Decision::Allow);
    }

    #[test]
    fn a_silent_hook_keeps_a_rewrite_and_a_denial_drops_it() {
        assert!(merged([rewrite(), Answer::default()]).updated_input.is_some());
        assert!(merged([rewrite(), Answer::deny("no")]).updated_input.is_none());
    }
}
