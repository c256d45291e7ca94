//! Rules that allow a tool call, deny it, or have the user asked about it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ToolList, ToolRule, Use};

/// What a rule does with the calls that it covers. A later variant beats an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RuleAction {
    /// Run them without asking.
    Allow,
    /// Ask the user, whatever hooks and other rules allow.
    #[serde(alias = "ask")]
    RequestApproval,
    /// Never run them.
    Deny,
}

/// One rule on tool calls.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallRule {
    /// Its name in messages.
    pub id: String,
    /// The calls that it covers, such as `Bash(git push *)`.
    #[schemars(with = "String")]
    pub condition: ToolRule,
    /// What it does with them.
    pub action: RuleAction,
    /// Why, for the user and the model.
    pub reason: Option<String>,
}

impl CallRule {
    /// The rule that decides a call. A doubt counts against the call: it is denied or asked about if
    /// any part of it may match, and allowed only if the rules that allow cover all of it.
    pub fn strongest<'a>(rules: impl IntoIterator<Item = &'a Self>, call: &Use<'_>) -> Option<&'a Self> {
        let (allowing, others): (Vec<_>, Vec<_>) = rules.into_iter().partition(|rule| rule.action == RuleAction::Allow);
        let matches = |rule: &&Self| rule.condition.may_match(call);
        others.into_iter().rev().filter(matches).max_by_key(|rule| rule.action).or_else(|| {
            let is_covered = ToolList(allowing.iter().map(|rule| rule.condition.clone()).collect()).allows(call);
            allowing.into_iter().find(matches).filter(|_| is_covered)
        })
    }
}

impl fmt::Display for CallRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the rule `{}` covers {}", self.id, self.condition)?;
        self.reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn deny_beats_approval_beats_allow_and_an_allow_must_cover_the_whole_line() {
        let rules: Vec<CallRule> = serde_json::from_value(json!([
            {"id": "git", "condition": "Bash(git *)", "action": "allow"},
            {"id": "push", "condition": "Bash(git push *)", "action": "request_approval"},
            {"id": "force", "condition": "Bash(git push --force *)", "action": "deny"},
        ]))
        .unwrap();
        let deciding = |command| {
            let call = Use { tool: "Bash", input: &json!({"command": command}), cwd: "/".as_ref(), home: None };
            CallRule::strongest(&rules, &call).map(|rule| rule.id.as_str())
        };
        assert_eq!(deciding("git status"), Some("git"));
        assert_eq!(deciding("git status; make"), None);
        assert_eq!(deciding("git add . && git push origin"), Some("push"));
        assert_eq!(deciding("git push --force origin"), Some("force"));
    }
}
