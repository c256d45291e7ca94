//! Applies the policy to an agent's tool calls.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use plugward_formats::hook::{Answer, Client, Decision, Event, Verdict};
use plugward_formats::tool::{Use, canonical_name};
use serde_json::Value;

use super::enforce::entry;
use super::{Layer, Policy, Ruling};
use crate::Session;
use crate::session::Audience;
use crate::tools::{CallToolResult, JsonObject, Listener, Tool, failure};

/// How long the administrator's hooks may take between them, where no client sets a limit.
const PATIENCE: Duration = Duration::from_secs(600);

impl Session {
    /// As [`Self::call_tool`], for a caller that runs no hooks. The administrator's can still deny the call.
    pub async fn call_tool_unhooked(
        &self,
        tool: &Tool,
        input: JsonObject,
        listener: Option<Listener>,
    ) -> CallToolResult {
        if self.runtime.policy().is_ok_and(|policy| policy.imposes_any())
            && let Err(denial) = Box::pin(self.ask_imposed_hooks(tool, &input)).await
        {
            return failure(denial);
        }
        self.call_tool(tool, input, listener).await
    }

    async fn ask_imposed_hooks(&self, tool: &Tool, input: &JsonObject) -> Result<()> {
        let event = Arc::new(Event::parse(self.event_before(tool, input).to_string())?);
        let verdict = self.heard_by(Audience::Imposed).dispatch(event, Instant::now() + PATIENCE).await.verdict;
        ensure!(verdict.decision != Decision::Deny, verdict.reason.unwrap_or_default());
        Ok(())
    }

    /// Adds the tool rules' word on a call, as the hooks have left it. Returns the rule that then decides.
    pub(crate) fn apply_tool_rules(&self, policy: &Policy, event: &Event, verdict: &mut Verdict) -> Option<String> {
        let call = event.tool().filter(|_| policy.has_tool_rules() && event.is_gating())?;
        // An input that cannot be read falls under every rule that restricts its tool.
        let input = serde_json::from_str(verdict.updated_input.as_deref().unwrap_or(&call.input).get());
        let cwd = Path::new(event.cwd.as_deref().unwrap_or("/"));
        // A client that was told to allow a call asks all the same only if a hook wants it to. Codex cannot be told.
        let may_allow = event.name == "PreToolUse" || event.client == Some(Client::Codex);
        let mut deciding = None;
        for ruling in self.rule_on_call(policy, &call.name, &input.unwrap_or_default(), cwd) {
            let restricts = ruling.decision > Decision::Allow;
            if ruling.enforced && ruling.decision >= verdict.decision && (restricts || may_allow) {
                let reason = Some(format!("plugward: {ruling}"));
                verdict.add(Answer { decision: ruling.decision, reason, ..Answer::default() });
                deciding = Some(ruling.rule);
            } else if !ruling.enforced && restricts {
                self.runtime.audit().note(entry(&ruling, None).in_session(self.id()));
            }
        }
        deciding
    }

    /// Each file's tool rule for a call.
    pub(super) fn rule_on_call(&self, policy: &Policy, tool: &str, input: &Value, cwd: &Path) -> Vec<Ruling> {
        let call = Use { tool, input, cwd, home: self.places.home.as_deref() };
        let readings: Vec<_> = [call].into_iter().chain(kin_of(&call).map(|tool| Use { tool, ..call })).collect();
        // A relative path in a rule still restricts once the agent has moved to another folder.
        let workspace = self.workspace().filter(|workspace| *workspace != cwd);
        let strongest = |layer: &Layer| {
            let from_workspace = readings.iter().filter_map(|it| layer.rule_on(&Use { cwd: workspace?, ..*it }));
            let restricting = from_workspace.filter(|ruling| ruling.decision > Decision::Allow);
            readings.iter().filter_map(|it| layer.rule_on(it)).chain(restricting).max_by_key(|ruling| ruling.decision)
        };
        policy.layers.iter().filter_map(strongest).collect()
    }
}

/// The tool whose work a call does under another name, and so whose rules cover it too.
fn kin_of(call: &Use<'_>) -> Option<&'static str> {
    match canonical_name(call.tool) {
        "Write" | "NotebookEdit" => Some("Edit"),
        "Grep" if call.input["path"].is_string() => Some("Read"),
        "Monitor" if call.input["command"].is_string() => Some("Bash"),
        _ => None,
    }
}
