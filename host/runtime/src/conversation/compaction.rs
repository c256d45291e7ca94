//! Replaces a long history with a summary. The transcript keeps it all, and brings back the skills in use.

use std::fmt::Write;

use anyhow::{Result, ensure};
use plugward_formats::hook::Decision;
use serde_json::json;

use super::Update;
use super::agent::Agent;
use super::message::{Block, Message, Role};
use super::model::Request;
use super::profile::Part;
use super::transcript::Entry;
use crate::catalog::excerpt;

const INSTRUCTIONS: &str = "Summarise this conversation between a user and an agent, so that the agent can go on from \
    the summary alone. Keep what the user asked for, what was decided, the files and facts that matter, and what is \
    left to do. Write only the summary.";

/// The most characters of one call or result that the summariser reads.
const MAX_DETAIL: usize = 2000;

/// A rough rate, for what no provider has counted yet.
const BYTES_PER_TOKEN: usize = 4;

impl Agent {
    pub async fn compact_if_due(&mut self) -> Result<()> {
        let messages = self.transcript.messages();
        let estimate =
            |messages: &[Message]| serde_json::to_vec(messages).map_or(0, |bytes| bytes.len() / BYTES_PER_TOKEN);
        // The provider has counted all but what came after its last answer.
        let tokens = if self.tokens == 0 {
            estimate(messages)
        } else {
            self.tokens + estimate(&messages[messages.len().saturating_sub(1)..])
        };
        let is_full = messages.len() > 1 && tokens > self.session.session_settings()?.context_tokens / 5 * 4;
        match self.wants_compaction.take() {
            Some(focus) => self.compact("tool", &focus).await.map(drop),
            None if is_full => self.compact("auto", "").await.map(drop),
            None => Ok(()),
        }
    }

    /// Returns whether it was done: a hook may object.
    pub async fn compact(&mut self, cause: &str, focus: &str) -> Result<bool> {
        ensure!(!self.transcript.messages().is_empty(), "there is nothing to compact yet");
        let trigger = if cause == "auto" { "auto" } else { "manual" };
        let verdict = self.fire("PreCompact", json!({"trigger": trigger, "custom_instructions": focus})).await?;
        if verdict.decision == Decision::Deny || verdict.stop {
            self.show(Update::Notice(&format!("a hook objects to compacting: {}", verdict.reason.unwrap_or_default())));
            return Ok(false);
        }
        let messages = [Message::user(as_prose(self.transcript.messages()))];
        let request = Request { system: &format!("{INSTRUCTIONS}\n{focus}"), messages: &messages, tools: &[] };
        let answer = self.profile.model.complete(&request, &mut String::new(), &|_| {}).await?;
        let summary = answer.message.text();
        ensure!(
            !answer.is_out_of_tokens && !summary.trim().is_empty(),
            "the model gave no whole summary, so the conversation stays as it was"
        );

        let mut text = format!("The conversation so far, in summary:\n\n{summary}");
        if cause != "manual" {
            write!(text, "\n\nGo on with the user's last request, which was:\n\n{}", self.transcript.last_prompt())?;
        }
        self.transcript.record(Entry::Compaction { summary: text })?;
        self.tokens = 0;
        self.show(Update::Notice("the conversation was compacted"));
        self.fire("PostCompact", json!({"trigger": trigger, "compact_summary": summary})).await?;
        if self.profile.part == Part::Lead {
            self.fire("SessionStart", json!({"source": "compact"})).await?;
        }
        Ok(true)
    }
}

/// As plain text, since some providers refuse past calls in a request that offers no tools.
fn as_prose(messages: &[Message]) -> String {
    let line = |role, block: &Block| match (block, role) {
        (Block::Text { text }, Role::User) => Some(format!("User: {text}")),
        (Block::Text { text }, Role::Assistant) => Some(format!("Agent: {text}")),
        (Block::ToolUse(call), _) => {
            Some(format!("Agent calls {}: {}", call.name, excerpt(&call.input.to_string(), MAX_DETAIL)))
        }
        (Block::ToolResult { content, .. }, _) => Some(format!("Result: {}", excerpt(content, MAX_DETAIL))),
        _ => None,
    };
    let lines =
        messages.iter().flat_map(|message| message.content.iter().filter_map(|block| line(message.role, block)));
    lines.collect::<Vec<_>>().join("\n\n")
}
