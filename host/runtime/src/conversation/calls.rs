//! The way of every tool call: the agent's limits, hooks, rules, the user's approval, and then the tool.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use plugward_formats::hook::{Decision, Verdict};
use plugward_formats::tool::{CallRule, RuleAction, ToolRule, Use};
use serde_json::{Value, json};

use super::ToolUse;
use super::agent::Agent;
use super::tools::{Tool, Toolbox};
use crate::audit::{Action, Entry};
use crate::catalog::excerpt;

/// The most characters of one result that reach the model.
const MAX_OUTPUT: usize = 100_000;

/// What the model is told of a call: its output, or why there is none.
pub(super) type Told = Result<String, String>;

impl Agent {
    /// An error is the conversation's own. One of the call's is [`Told`].
    pub async fn call(&mut self, toolbox: &Toolbox, call: &ToolUse) -> Result<Told> {
        let Some(tool) = toolbox.get(&call.name) else {
            return Ok(Err(format!("there is no tool named `{}`", call.name)));
        };
        if !call.input.is_object() {
            return Ok(Err(format!(
                "the arguments must be one JSON object, and were: {:.300}",
                call.input.to_string()
            )));
        }
        let name = tool.name_for_hooks();
        let mut call = call.clone();
        if let Some(why) = self.objection(tool, &mut call).await? {
            return Ok(Err(format!("denied: {why}")));
        }
        let start = Instant::now();
        let result = self.run_tool(tool, &call.input).await.map_err(|error| format!("{error:#}"));
        let told = result.map(|output| excerpt(&output, MAX_OUTPUT)).map_err(|error| excerpt(&error, MAX_OUTPUT));

        let mut fields = fields(name, &call);
        fields["duration_ms"] = json!(start.elapsed().as_millis() as u64);
        let (event, key, text) = match &told {
            Ok(output) => ("PostToolUse", "tool_response", output),
            Err(error) => ("PostToolUseFailure", "error", error),
        };
        fields[key] = json!(text);
        let replaced = self.fire_after(event, fields).await?.updated_output;
        Ok(match replaced {
            Some(output) => {
                told.map(|_| serde_json::from_str(output.get()).unwrap_or_else(|_| output.get().to_owned()))
            }
            None => told,
        })
    }

    /// Why the call may not run, if it may not. Hooks may have rewritten it by then.
    async fn objection(&mut self, tool: &Tool, call: &mut ToolUse) -> Result<Option<String>> {
        let name = tool.name_for_hooks();
        let mut spellings = tool.spellings(&call.input, &self.session);
        call.input = spellings[0].clone();
        let beyond_limits = || Some("this call is beyond the tools that your role or skill allows".into());
        if !self.profile.permits(&self.as_use(name, &call.input)) {
            return Ok(beyond_limits());
        }
        let Verdict { decision, reason, updated_input, .. } = self.fire("PreToolUse", fields(name, call)).await?;
        if let Some(input) = updated_input {
            spellings = tool.spellings(&serde_json::from_str(input.get())?, &self.session);
            call.input = spellings[0].clone();
        }
        let (rules, final_call) = (self.session.session_settings()?.rules, self.as_use(name, &call.input));
        if decision == Decision::Deny {
            return Ok(Some(reason.unwrap_or_default()));
        } else if !self.profile.permits(&final_call) {
            return Ok(beyond_limits());
        }
        let rule = self.deciding_rule(rules.iter().chain(&self.profile.shared.setup.rules), name, &spellings).cloned();
        let rule = rule.as_ref();
        let objection = match (rule.map(|rule| rule.action), decision) {
            (Some(RuleAction::Deny), _) => rule.map(CallRule::to_string),
            (Some(RuleAction::RequestApproval), _) => self.ask(name, call, rule.map(CallRule::to_string)).await?,
            (_, Decision::Ask) => self.ask(name, call, reason).await?,
            (Some(RuleAction::Allow), _) | (_, Decision::Allow) => None,
            _ if tool.is_harmless() || self.profile.preapproved.allows(&final_call) => None,
            _ => self.ask(name, call, None).await?,
        };
        if objection.is_some() {
            let denial =
                Action::Verdict { event: "approval".into(), subject: Some(name.into()), decision: Decision::Deny };
            self.session.runtime.audit().note(Entry::new(denial).in_session(self.session.id()));
        }
        Ok(objection)
    }

    /// Where a rule or a hook has given a `reason` to ask, no other hook can answer for the user.
    async fn ask(&mut self, name: &str, call: &ToolUse, reason: Option<String>) -> Result<Option<String>> {
        let verdict = self.fire("PermissionRequest", fields(name, call)).await?;
        match verdict.decision {
            Decision::Deny => return Ok(Some(verdict.reason.unwrap_or_default())),
            // An allow for another input says nothing of this one, which is what the guards have seen.
            Decision::Allow if reason.is_none() && verdict.updated_input.is_none() => return Ok(None),
            _ => {}
        }
        let message = format!("plugward needs your approval for {name}");
        self.fire("Notification", json!({"notification_type": "permission_prompt", "message": message})).await?;
        Ok(match (self.profile.shared.frontend.approve(call, reason.as_deref()).await, reason) {
            (Some(true), _) => None,
            (Some(false), _) => Some("the user said no".into()),
            (None, Some(reason)) => Some(format!("it needs approval, and nobody can be asked: {reason}")),
            (None, None) => {
                Some(format!("it needs approval, and nobody can be asked; the user can pass `--allow {name}`"))
            }
        })
    }

    /// Any spelling of the call can be denied, but only the one that runs can be allowed.
    fn deciding_rule<'r>(
        &self,
        rules: impl Iterator<Item = &'r CallRule> + Clone,
        tool: &str,
        spellings: &[Value],
    ) -> Option<&'r CallRule> {
        let calls = self.starts_of_paths().flat_map(|cwd| {
            spellings.iter().enumerate().map(move |(rank, input)| (rank, Use { cwd, ..self.as_use(tool, input) }))
        });
        let deciding = |(rank, call)| {
            CallRule::strongest(rules.clone(), &call).filter(|rule| rank == 0 || rule.action != RuleAction::Allow)
        };
        calls.filter_map(deciding).max_by_key(|rule| rule.action)
    }

    /// Tells which files a search by `tool` must pass over: those that a rule denies to it or to `Read`, or
    /// would have the user asked about.
    pub fn hidden_from(&self, tool: &'static str, input: &Value) -> Result<impl Fn(&Path) -> bool + Send + use<>> {
        let settings = self.session.session_settings()?;
        let rules = settings.rules.iter().chain(&self.profile.shared.setup.rules);
        let rules = rules.filter(|rule| rule.action != RuleAction::Allow).map(|rule| &rule.condition);
        // The user has already been asked about a rule that covers the search itself.
        let is_settled = |rule: &ToolRule| {
            self.starts_of_paths().any(|cwd| rule.may_match(&Use { cwd, ..self.as_use(tool, input) }))
        };
        let rules: Vec<_> =
            rules.chain(self.profile.bars()).filter(|rule| !rule.is_whole() && !is_settled(rule)).cloned().collect();
        let starts: Vec<_> = self.starts_of_paths().map(Path::to_owned).collect();
        let home = self.session.places.home.clone();
        Ok(move |file: &Path| {
            let (input, home) = (&json!({"path": file.to_string_lossy()}), home.as_deref());
            let mut calls = starts.iter().flat_map(|cwd| [tool, "Read"].map(|tool| Use { tool, input, cwd, home }));
            calls.any(|call| rules.iter().any(|rule| rule.may_match(&call)))
        })
    }

    /// A rule's paths may start at the working folder or at the workspace.
    fn starts_of_paths(&self) -> impl Iterator<Item = &Path> {
        [self.transcript.cwd()].into_iter().chain(self.session.workspace())
    }

    fn as_use<'a>(&'a self, tool: &'a str, input: &'a Value) -> Use<'a> {
        Use { tool, input, cwd: self.transcript.cwd(), home: self.session.places.home.as_deref() }
    }
}

fn fields(name: &str, call: &ToolUse) -> Value {
    json!({"tool_name": name, "tool_input": call.input, "tool_use_id": call.id})
}
