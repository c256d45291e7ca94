//! Runs hooks around a call, as an agent would, so that guards also hold for a client that has none.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use plugward_formats::hook::{Decision, Event, Verdict};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use serde_json::Value;

use super::Served;
use crate::tools::{Listener, Tool, failure, text_of};

/// How long the hooks of one event may take between them.
const PATIENCE: Duration = Duration::from_secs(600);

impl Served {
    pub(super) async fn call(&self, tool: &Tool, arguments: JsonObject, listener: Listener) -> CallToolResult {
        if !self.offer.hooks {
            return self.session.call_tool_unhooked(tool, arguments, Some(listener)).await;
        }
        if self.session.may_hook_tools() {
            let result = Box::pin(self.call_between_hooks(tool, arguments, listener)).await;
            return result.unwrap_or_else(|error| failure(format!("{error:#}")));
        }
        self.session.call_tool(tool, arguments, Some(listener)).await
    }

    async fn call_between_hooks(&self, tool: &Tool, input: JsonObject, listener: Listener) -> Result<CallToolResult> {
        let mut event = self.session.event_before(tool, &input);
        let before = self.dispatch(&event).await?;
        match (before.decision, before.reason.unwrap_or_default()) {
            (Decision::Deny, reason) => bail!(reason),
            (Decision::Ask, reason) => bail!("denied, as a hook wants the user to confirm this call: {reason}"),
            (Decision::Pass | Decision::Allow, _) => {}
        }
        if let Some(rewritten) = before.updated_input {
            event["tool_input"] = serde_json::from_str(rewritten.get())?;
        }
        let input = event["tool_input"].as_object().context("a hook rewrote the arguments to what is no object")?;
        let mut result = self.session.call_tool(tool, input.clone(), Some(listener)).await;

        let (name, field, outcome) = match result.is_error {
            Some(true) => ("PostToolUseFailure", "error", text_of(&result).into()),
            _ => ("PostToolUse", "tool_response", serde_json::to_value(&result.content)?),
        };
        (event["hook_event_name"], event[field]) = (name.into(), outcome);
        let after = self.dispatch(&event).await?;
        let feedback = after.reason.filter(|_| after.decision == Decision::Deny);
        result.content.extend(before.context.into_iter().chain(after.context).chain(feedback).map(ContentBlock::text));
        Ok(result)
    }

    async fn dispatch(&self, event: &Value) -> Result<Verdict> {
        let event = Arc::new(Event::parse(event.to_string())?);
        let verdict = self.session.dispatch(event, Instant::now() + PATIENCE).await.verdict;
        verdict.messages.iter().for_each(|message| (self.offer.warn)(message));
        Ok(verdict)
    }
}

impl crate::Session {
    /// Whether an event about a tool could meet a hook, or a fault that denies it.
    fn may_hook_tools(&self) -> bool {
        let Ok(view) = self.view() else { return true };
        let has_hooks = view.plugins.iter().any(|plugin| {
            let registers = plugin.main.iter().any(|main| !main.declared_are_current || !main.declared.is_empty());
            registers || !plugin.package.hooks.is_empty()
        });
        has_hooks || !view.broken.is_empty() || !view.missing.is_empty() || view.snapshot.policy.has_tool_rules()
    }
}
