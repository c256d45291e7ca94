//! One request to a model, streamed, and tried again where that is safe.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, CustomPart, MessageContent,
    ReasoningEffort, StopReason, StreamEnd, Tool, ToolCall, ToolResponse,
};
use genai::{Client, ServiceTarget, WebConfig};
use plugward_formats::permission::is_local;
use plugward_sandbox::{Environment, net};
use serde_json::json;
use tokio::time::{sleep, timeout};
use url::Url;
use uuid::Uuid;

use super::fault::{Fault, Remedy};
use super::message::{Block, Message, Role, ToolUse};
use super::{Update, provider};

/// The waits before each further attempt, unless the provider names its own.
const BACKOFF: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(6)];

/// If a provider asks for a longer wait than this, the user hears of it instead.
const MAX_WAIT: Duration = Duration::from_secs(60);

/// How long a model may send nothing at all. Some think for minutes.
const SILENCE_LIMIT: Duration = Duration::from_secs(600);

const CONNECT_LIMIT: Duration = Duration::from_secs(30);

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

impl Model {
    pub fn new(name: &str, environment: &Environment) -> Result<Self> {
        let target = provider::target(name, environment)?;
        Ok(Self { name: name.into(), client: client_for(&target).context("cannot set up HTTPS")?, target })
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
    ) -> Result<Completion, Fault> {
        let mut backoff = BACKOFF.into_iter();
        loop {
            let fault = match self.attempt(request, said, show).await {
                Ok(completion) => return Ok(completion),
                Err(fault) => Fault { cause: format!("{} {fault}", self.name), ..fault },
            };
            let wait = match fault.remedy {
                // Once the user has seen some of an answer, a second would only confuse.
                Remedy::Retry(asked) if said.is_empty() => backoff.next().map(|usual| asked.unwrap_or(usual)),
                _ => None,
            };
            let Some(wait) = wait.filter(|wait| *wait <= MAX_WAIT) else { return Err(fault) };
            show(Update::Notice(&format!("{fault}; trying again in {wait:.1?}")));
            sleep(wait).await;
        }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        said: &mut String,
        show: &(dyn Fn(Update<'_>) + Sync),
    ) -> Result<Completion, Fault> {
        let (silent, options) = (|_| Fault::passing("stopped answering"), self.options());
        let messages = request.messages.iter().flat_map(|message| self.to_wire(message)).collect();
        let mut wire = ChatRequest::new(messages).with_system(request.system);
        // Unless told not to, OpenAI's Responses API makes every argument of a tool required.
        let strict = (self.target.model.adapter_kind == AdapterKind::OpenAIResp).then_some(false);
        let tools = request.tools.iter().map(|tool| Tool { strict, ..tool.clone() });
        wire.tools = (!request.tools.is_empty()).then(|| tools.collect());

        let started = timeout(SILENCE_LIMIT, self.client.exec_chat_stream(self.target.clone(), wire, Some(&options)));
        let mut stream = started.await.map_err(silent)??.stream;
        while let Some(event) = timeout(SILENCE_LIMIT, stream.next()).await.map_err(silent)? {
            match event? {
                ChatStreamEvent::Chunk(chunk) => {
                    show(Update::Text(&chunk.content));
                    *said += &chunk.content;
                }
                ChatStreamEvent::End(end) if self.is_whole(&end) => return self.completion(end, request.messages),
                _ => {}
            }
        }
        Err(Fault::passing("was cut off in mid-answer"))
    }

    fn options(&self) -> ChatOptions {
        let options = ChatOptions::default()
            .with_capture_content(true)
            .with_capture_reasoning_content(true)
            .with_capture_tool_calls(true)
            .with_capture_usage(true);
        // Given no effort, the library takes one from the end of a name, and asks for `qwen3` in place of
        // `qwen3-max`. A budget is an effort that it does not send to OpenAI.
        let under_whole_name = |options: ChatOptions| options.with_reasoning_effort(ReasoningEffort::Budget(0));
        match self.target.model.adapter_kind {
            // The others cache what a conversation repeats without being asked.
            AdapterKind::Anthropic => options.with_cache_control(CacheControl::Ephemeral),
            AdapterKind::OpenAI => under_whole_name(options),
            // The library would ask for summaries of reasoning, which only verified organisations may.
            AdapterKind::OpenAIResp => under_whole_name(options).with_extra_body(json!({"reasoning": {}})),
            _ => options,
        }
    }

    /// For these two, the library reports an end even when the connection merely closed.
    fn is_whole(&self, end: &StreamEnd) -> bool {
        match self.target.model.adapter_kind {
            AdapterKind::Gemini => end.captured_stop_reason.is_some(),
            AdapterKind::OpenAIResp => end.captured_stop_reason.is_some() || end.captured_response_id.is_some(),
            _ => true,
        }
    }

    fn completion(&self, end: StreamEnd, history: &[Message]) -> Result<Completion, Fault> {
        let is_out_of_tokens = matches!(end.captured_stop_reason, Some(StopReason::MaxTokens(_)));
        let block = |part| match part {
            ContentPart::Text(text) => (!text.is_empty()).then_some(Block::Text { text }),
            ContentPart::ToolCall(ToolCall { call_id, fn_name, fn_arguments, .. }) => {
                // Gemini and many compatible servers send nothing for a call with no arguments.
                let has_none = !is_out_of_tokens && (fn_arguments.is_null() || fn_arguments == "");
                let input = if has_none { json!({}) } else { fn_arguments };
                Some(Block::ToolUse(ToolUse { id: distinct_id(call_id, history), name: fn_name, input }))
            }
            ContentPart::ReasoningContent(thinking) => Some(Block::Thinking { thinking }),
            ContentPart::ThoughtSignature(signature) => Some(Block::Signature { signature }),
            ContentPart::Custom(custom) => Some(Block::Opaque { data: custom.data }),
            ContentPart::Binary(_) | ContentPart::ToolResponse(_) => None,
        };
        let content = end.captured_content.into_iter().flat_map(MessageContent::into_parts).filter_map(block).collect();
        let message = Message { role: Role::Assistant, content, model: Some(self.name.clone()) };
        match end.captured_stop_reason {
            Some(StopReason::ContentFilter(reason)) => {
                Err(Fault { cause: format!("was stopped by its provider's filter: {reason}"), remedy: Remedy::None })
            }
            // Such as Gemini's MALFORMED_FUNCTION_CALL. Compatible servers also have their own words for a normal end.
            Some(StopReason::Other(reason))
                if self.target.model.adapter_kind == AdapterKind::Gemini || message.content.is_empty() =>
            {
                Err(Fault::passing(format!("did not finish its answer: {reason}")))
            }
            _ => {
                let tokens = end.captured_usage.and_then(|usage| usize::try_from(usage.total_tokens?).ok());
                Ok(Completion { message, tokens, is_out_of_tokens })
            }
        }
    }

    /// Providers want the results of calls apart from, and before, any other text.
    fn to_wire(&self, message: &Message) -> impl Iterator<Item = ChatMessage> {
        let is_own = message.model.as_deref() == Some(&self.name);
        let (mut results, mut parts, mut signatures) = (Vec::new(), Vec::new(), None::<Vec<String>>);
        for block in message.content.iter().cloned() {
            match block {
                // Anthropic's models write such text, and its API refuses to take it back.
                Block::Text { text } if text.trim().is_empty() => {}
                Block::Text { text } => parts.push(ContentPart::Text(text)),
                Block::ToolUse(ToolUse { id, name, input }) => {
                    let fn_arguments = if input.is_object() { input } else { json!({}) };
                    // Gemini wants them on the first call, and not on the text before it.
                    let thought_signatures = signatures.take();
                    parts.push(ToolCall { call_id: id, fn_name: name, fn_arguments, thought_signatures }.into());
                }
                Block::ToolResult { tool_use_id, name, content, is_error } => {
                    let content = if is_error { format!("Error: {content}") } else { content };
                    results.push(ToolResponse::new(tool_use_id, content).with_fn_name(name));
                }
                _ if !is_own => {}
                Block::Thinking { thinking } => parts.push(ContentPart::ReasoningContent(thinking)),
                Block::Signature { signature } => {
                    signatures.get_or_insert_default().push(signature.clone());
                    parts.push(ContentPart::ThoughtSignature(signature));
                }
                Block::Opaque { data } => {
                    parts.push(CustomPart { model_iden: Some(self.target.model.clone()), data }.into())
                }
            }
        }
        let said = if message.role == Role::User { ChatMessage::user } else { ChatMessage::assistant };
        (!results.is_empty()).then(|| results.into()).into_iter().chain((!parts.is_empty()).then(|| said(parts)))
    }
}

/// The key goes to no other host by a redirect, and what is said to a model on this machine to no proxy.
fn client_for(target: &ServiceTarget) -> Result<Client> {
    let http = reqwest::Client::builder().redirect(net::redirects_within_origin()).connect_timeout(CONNECT_LIMIT);
    let is_local = Url::parse(target.endpoint.base_url())?.host().is_some_and(|host| is_local(&host.to_owned()));
    let http = WebConfig::default().apply_to_builder(if is_local { http.no_proxy() } else { http });
    Ok(Client::builder().with_reqwest(http.build()?).build()?)
}

/// Where a provider gives a call no id, the library makes one that repeats and that other providers refuse.
fn distinct_id(id: String, history: &[Message]) -> String {
    let is_used = history.iter().flat_map(Message::calls).any(|call| call.id == id);
    if is_used || id.is_empty() || id.contains('#') { format!("call_{}", Uuid::new_v4().simple()) } else { id }
}
