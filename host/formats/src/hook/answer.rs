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
    use proptest::bool::weighted;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::testing::seeded;

    fn merged(answers: impl IntoIterator<Item = Answer>) -> Verdict {
        let mut verdict = Verdict::default();
        answers.into_iter().for_each(|answer| verdict.add(answer));
        verdict
    }

    /// Answers that can be told apart by their texts. Each rewrites with the chance given.
    fn answers(rewrites: f64) -> impl Strategy<Value = Vec<Answer>> {
        let decision = select(&[Decision::Pass, Decision::Allow, Decision::Ask, Decision::Deny][..]);
        let answer = (decision, weighted(rewrites), weighted(0.1), any::<u32>());
        let answer = answer.prop_map(|(decision, rewrites, stops, mark)| Answer {
            decision,
            reason: Some(mark.to_string()),
            context: Some(mark.to_string()),
            updated_input: RawValue::from_string(mark.to_string()).ok().filter(|_| rewrites),
            stop: stops.then(String::new),
            ..Answer::default()
        });
        prop::collection::vec(answer, 0..6)
    }

    proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn the_strongest_decision_wins_in_any_order_with_its_own_reasons(answers in answers(0.0)) {
            let verdict = merged(answers.clone());
            prop_assert_eq!(verdict.decision, answers.iter().map(|it| it.decision).max().unwrap_or_default());
            let winners = answers.iter().filter(|it| it.decision == verdict.decision && it.decision != Decision::Pass);
            let reasons: Vec<_> = winners.filter_map(|it| it.reason.clone()).collect();
            prop_assert_eq!(verdict.reason.unwrap_or_default(), reasons.join("\n"));
        }

        #[test]
        fn a_rewrite_voids_earlier_allows_and_nothing_else(answers in answers(0.3)) {
            let verdict = merged(answers.clone());
            let last_rewrite = answers.iter().rposition(|it| it.updated_input.is_some());
            let counts = |(at, it): &(usize, &Answer)| it.decision != Decision::Allow || Some(*at) >= last_rewrite;
            let strongest = answers.iter().enumerate().filter(counts).map(|(_, it)| it.decision).max();
            prop_assert_eq!(verdict.decision, strongest.unwrap_or_default());

            let input = last_rewrite.filter(|_| verdict.decision != Decision::Deny).and_then(|at| answers[at].reason.clone());
            prop_assert_eq!(verdict.updated_input.map(|it| it.to_string()), input);
            prop_assert_eq!(verdict.stop, answers.iter().any(|it| it.stop.is_some()));
            prop_assert_eq!(verdict.context, answers.into_iter().filter_map(|it| it.context).collect::<Vec<_>>());
        }
    }
}
