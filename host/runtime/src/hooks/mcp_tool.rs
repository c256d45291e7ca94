//! `mcp_tool` handlers: a call of a server's tool, whose text is read as a command's output.

use plugward_formats::hook::Answer;
use plugward_formats::variables::expand;
use plugward_sandbox::Failure;
use serde_json::Value;

use super::declared::Attempt;
use crate::tools::text_of;

impl Attempt {
    pub async fn call_mcp_tool(&self, server: &str, tool: &str, input: &Value) -> Result<Answer, Failure> {
        let definition = self.definition();
        let call = async {
            let tool = self.session.tool_for_hook(&self.plugin, server, tool).await?;
            let event = serde_json::from_str(&definition.payload(&self.event))?;
            let arguments = filled(input, &event).as_object().cloned().unwrap_or_default();
            anyhow::Ok(self.session.call_tool(&tool, arguments, None).await)
        };
        let result = tokio::time::timeout(self.timeout(), Box::pin(call)).await;
        let result = result.map_err(|_| Failure::TimedOut(self.timeout()))?;
        let result = result.map_err(|error| Failure::Returned(format!("{error:#}")))?;
        match result.is_error {
            Some(true) => Err(Failure::Returned(text_of(&result))),
            _ => self.read_output(0, text_of(&result).as_bytes(), b""),
        }
    }
}

/// Fills each `${tool_input.file_path}` in `template` from `event`: text as it is, other values as
/// JSON, and an absent field as nothing.
fn filled(template: &Value, event: &Value) -> Value {
    let field = |path: &str| match event.pointer(&format!("/{}", path.replace('.', "/"))) {
        None | Some(Value::Null) => Some(String::new()),
        Some(Value::String(text)) => Some(text.clone()),
        Some(other) => Some(other.to_string()),
    };
    match template {
        Value::String(text) => expand(text, field).into(),
        Value::Array(items) => items.iter().map(|item| filled(item, event)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key, filled(value, event))).collect(),
        other => other.clone(),
    }
}
