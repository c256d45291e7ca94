//! One request to a model, streamed, and tried again where that is safe.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, CustomPart, MessageContent, StopReason,
    StreamEnd, Tool, ToolCall, ToolResponse,
};
use genai::{Client, ServiceTarget};
use plugward_sandbox::Environment;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::message::{Block, Message, Role, ToolUse};
use super::{Update, provider};

/// The waits before each further attempt, unless the provider names its own.
const BACKOFF: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(6)];

/// If a provider asks for a longer wait than this, the user hears of it instead.
const MAX_WAIT: Duration = Duration::from_secs(60);

/// How long a model may send nothing at all. Some think for minutes.
const SILENCE_LIMIT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(super) struct Model {
    name: String,
    target: ServiceTarget,
    client: Client,
}

pub(super) struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [Tool],
}

pub(super) struct Completion {
    pub message: Message,
    /// Of the request and the answer together, if the provider counts them.
    pub tokens: Option<usize>,
    pub is_out_of_tokens: bool,
}

/// Why one attempt gave no answer.
struct Fault {
    cause: String,
    /// Whether the same request may work later.
    is_passing: bool,
    retry_after: Option<Duration>,
}

impl Model {
    pub fn new(name: &str, environment: &Environment) -> Result<Self> {
        let target = provider::target(name, environment)?;
        Ok(Self { name: name.into(), target, client: Client::builder().build().context("cannot set up HTTPS")? })
    }

    /// Another model, over the same connections.
    pub fn other(&self, name: &str, environment: &Environment) -> Result<Self> {
        Ok(Self { name: name.into(), target: provider::target(name, environment)?, client: self.client.clone() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// `said` gathers the text as it comes, so that the caller keeps it if the stream is cut.
    pub async fn complete(
        &self,
        request: &Request<'_>,
        said: &mut String,
        show: &(dyn Fn(Update<'_>) + Sync),
    ) -> Result<Completion> {
        let mut backoff = BACKOFF.into_iter();
        loop {
            let fault = match self.attempt(request, said, show).await {
                Ok(completion) => return Ok(completion),
                Err(fault) => fault,
            };
            let wait = backoff.next().map(|usual| fault.retry_after.unwrap_or(usual));
            // Once the user has seen some of an answer, a second would only confuse.
            match wait.filter(|wait| fault.is_passing && said.is_empty() && *wait <= MAX_WAIT) {
                Some(wait) => {
                    show(Update::Notice(&format!("{} {}; trying again in {wait:.1?}", self.name, fault.cause)));
                    sleep(wait).await;
                }
                None => return Err(anyhow!("{} {}", self.name, fault.cause)),
            }
        }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        said: &mut String,
        show: &(dyn Fn(Update<'_>) + Sync),
    ) -> Result<Completion, Fault> {
        let passing = |cause: &str| Fault { cause: cause.into(), is_passing: true, retry_after: None };
        let silent = |_| passing("stopped answering");
        let options = ChatOptions::default()
            .with_capture_content(true)
            .with_capture_reasoning_content(true)
            .with_capture_tool_calls(true)
            .with_capture_usage(true);
        let messages = request.messages.iter().flat_map(|message| self.to_wire(message)).collect();
        let mut wire = ChatRequest::new(messages).with_system(request.system);
        wire.tools = (!request.tools.is_empty()).then(|| request.tools.to_vec());

        let started = timeout(SILENCE_LIMIT, self.client.exec_chat_stream(self.target.clone(), wire, Some(&options)));
        let mut stream = started.await.map_err(silent)??.stream;
        while let Some(event) = timeout(SILENCE_LIMIT, stream.next()).await.map_err(silent)? {
            match event? {
                ChatStreamEvent::Chunk(chunk) => {
                    show(Update::Text(&chunk.content));
                    *said += &chunk.content;
                }
                ChatStreamEvent::End(end) if self.is_whole(&end) => return Ok(self.completion(end)),
                _ => {}
            }
        }
        Err(passing("was cut off in mid-answer"))
    }

    /// For these two, the library reports an end even when the connection merely closed.
    fn is_whole(&self, end: &StreamEnd) -> bool {
        match self.target.model.adapter_kind {
            AdapterKind::Gemini => end.captured_stop_reason.is_some(),
            AdapterKind::OpenAIResp => end.captured_stop_reason.is_some() || end.captured_response_id.is_some(),
            _ => true,
        }
    }

    fn completion(&self, end: StreamEnd) -> Completion {
        let block = |part| match part {
            ContentPart::Text(text) => (!text.is_empty()).then_some(Block::Text { text }),
            ContentPart::ToolCall(call) => {
                Some(Block::ToolUse(ToolUse { id: call.call_id, name: call.fn_name, input: call.fn_arguments }))
            }
            ContentPart::ReasoningContent(thinking) => Some(Block::Thinking { thinking }),
            ContentPart::ThoughtSignature(signature) => Some(Block::Signature { signature }),
            ContentPart::Custom(custom) => Some(Block::Opaque { data: custom.data }),
            ContentPart::Binary(_) | ContentPart::ToolResponse(_) => None,
        };
        let content = end.captured_content.into_iter().flat_map(MessageContent::into_parts).filter_map(block).collect();
        Completion {
            message: Message { role: Role::Assistant, content, model: Some(self.name.clone()) },
            tokens: end.captured_usage.and_then(|usage| usize::try_from(usage.total_tokens?).ok()),
            is_out_of_tokens: matches!(end.captured_stop_reason, Some(StopReason::MaxTokens(_))),
        }
    }

    /// Providers want the results of calls apart from, and before, any other text.
    fn to_wire(&self, message: &Message) -> impl Iterator<Item = ChatMessage> {
        let is_own = message.model.as_deref() == Some(&self.name);
        let (mut results, mut parts) = (Vec::new(), Vec::new());
        for block in message.content.iter().cloned() {
            match block {
                Block::Text { text } => parts.push(ContentPart::Text(text)),
                Block::ToolUse(ToolUse { id, name, input }) => {
                    let fn_arguments = if input.is_object() { input } else { json!({}) };
                    parts.push(ToolCall { call_id: id, fn_name: name, fn_arguments, thought_signatures: None }.into());
                }
                Block::ToolResult { tool_use_id, name, content, is_error } => {
                    let content = if is_error { format!("Error: {content}") } else { content };
                    results.push(ToolResponse::new(tool_use_id, content).with_fn_name(name));
                }
                _ if !is_own => {}
                Block::Thinking { thinking } => parts.push(ContentPart::ReasoningContent(thinking)),
                Block::Signature { signature } => parts.push(ContentPart::ThoughtSignature(signature)),
                Block::Opaque { data } => {
                    parts.push(CustomPart { model_iden: Some(self.target.model.clone()), data }.into())
                }
            }
        }
        let said = if message.role == Role::User { ChatMessage::user } else { ChatMessage::assistant };
        (!results.is_empty()).then(|| results.into()).into_iter().chain((!parts.is_empty()).then(|| said(parts)))
    }
}

impl From<genai::Error> for Fault {
    fn from(error: genai::Error) -> Self {
        use genai::Error::{ChatResponse, HttpError, WebStream};
        let error = match error {
            WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => *inner,
                Err(other) => {
                    let causes = std::iter::successors(Some(&*other as &dyn std::error::Error), |cause| cause.source());
                    let cause = format!("could not be reached, or was cut off: {}", causes.last().unwrap_or(&*other));
                    return Self { cause, is_passing: true, retry_after: None };
                }
            },
            other => other,
        };
        let retry_after = error.headers().and_then(|headers| headers.get("retry-after")?.to_str().ok()?.parse().ok());
        let retry_after = retry_after.map(Duration::from_secs);
        let (cause, is_passing) = match &error {
            HttpError { status, body, .. } => {
                let what = match (status.as_u16(), retry_after) {
                    (429, Some(wait)) => format!("is over its rate limit for {wait:?}"),
                    (429, None) => "is over its rate limit".into(),
                    (401 | 403, _) => "did not accept the API key".into(),
                    _ => format!("answered {status}"),
                };
                let is_passing = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
                (
                    format!("{what}: {}", explanation(&serde_json::from_str(body).unwrap_or_else(|_| json!(body)))),
                    is_passing,
                )
            }
            ChatResponse { body, .. } => (format!("failed: {}", explanation(body)), true),
            other => (format!("failed: {other}"), false),
        };
        Self { cause, is_passing, retry_after }
    }
}

fn explanation(body: &Value) -> String {
    let message = [&body["error"]["message"], &body["message"], body].into_iter().find_map(Value::as_str);
    format!("{:.500}", message.map_or_else(|| body.to_string(), str::to_owned))
}
