//! Messages as they are stored, in the shape of Claude Code's transcripts, which published hooks read.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    User,
    Assistant,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Message {
    pub role: Role,
    pub content: Vec<Block>,
    /// The model that wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block {
    Text {
        text: String,
    },
    ToolUse(ToolUse),
    ToolResult {
        tool_use_id: String,
        name: String,
        content: String,
        is_error: bool,
    },
    /// This and the next two mean something only to the model that wrote them, which wants them back.
    Thinking {
        thinking: String,
    },
    Signature {
        signature: String,
    },
    Opaque {
        data: Value,
    },
}

/// A model's request to run a tool.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolUse {
    /// The model's name for this call.
    pub id: String,
    /// The tool.
    pub name: String,
    /// Its arguments: an object, or the text that the model wrote if that was no JSON.
    pub input: Value,
}

impl ToolUse {
    /// The tool and its main argument, for a line of progress. An approval must show all of `input`.
    pub fn title(&self) -> String {
        let keys = ["command", "file_path", "pattern", "skill", "skill_name", "subagent_type"];
        let subject = keys.iter().find_map(|key| self.input.get(key)?.as_str()?.lines().next());
        subject.map_or_else(|| self.name.clone(), |subject| format!("{} {subject:.120}", self.name))
    }

    pub(super) fn result(&self, content: String, is_error: bool) -> Block {
        Block::ToolResult { tool_use_id: self.id.clone(), name: self.name.clone(), content, is_error }
    }
}

impl Message {
    pub fn user(text: String) -> Self {
        Self { role: Role::User, content: vec![Block::Text { text }], model: None }
    }

    pub fn text(&self) -> String {
        let texts =
            self.content.iter().filter_map(|block| if let Block::Text { text } = block { Some(&**text) } else { None });
        texts.collect::<Vec<_>>().join("\n\n")
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolUse> {
        self.content.iter().filter_map(|block| if let Block::ToolUse(call) = block { Some(call) } else { None })
    }

    /// Whether each call that it answers failed, in the order of the calls.
    pub fn failures(&self) -> impl Iterator<Item = bool> {
        self.content
            .iter()
            .filter_map(|block| if let Block::ToolResult { is_error, .. } = block { Some(*is_error) } else { None })
    }
}
