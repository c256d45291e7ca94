//! A model on loopback that follows a script and records what it is sent.
//!
//! It speaks the Anthropic Messages, OpenAI Responses and Gemini formats, and tells them apart by path.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{DefaultBodyLimit, Json, State};
use axum::http::Uri;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde_json::{Value, json};

/// One answer of the model.
#[derive(Debug, Clone)]
pub enum Step {
    /// Text, which ends the turn.
    Say(String),
    /// A call of a tool. In the Responses format, `namespace/tool` names a tool in a namespace,
    /// and an input that is a string makes it a free-form call.
    Call { tool: String, input: Value },
}

pub fn call(tool: &str, input: Value) -> Step {
    Step::Call { tool: tool.into(), input }
}

/// A request that took a step of the script.
#[derive(Debug, Clone)]
pub struct Request {
    format: Format,
    pub body: Value,
}

pub struct ScriptedModel {
    /// Such as `http://127.0.0.1:4000`, with no path.
    pub url: String,
    conversation: Arc<Mutex<Conversation>>,
    _server: tokio::runtime::Runtime,
}

#[derive(Default)]
struct Conversation {
    script: VecDeque<Step>,
    requests: Vec<Request>,
}

#[derive(Debug, Clone, Copy)]
enum Format {
    Anthropic,
    Responses,
    Gemini,
}

impl ScriptedModel {
    pub fn start() -> Self {
        let server = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = server.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let conversation = Arc::default();
        let routes = Router::new().fallback(post(answer)).layer(DefaultBodyLimit::disable());
        server.spawn(axum::serve(listener, routes.with_state(Arc::clone(&conversation))).into_future());
        Self { url, conversation, _server: server }
    }

    /// Begins anew. Each request takes the next step, and after the last the model says "done".
    pub fn follow(&self, script: impl IntoIterator<Item = Step>) {
        *self.conversation.lock().unwrap() =
            Conversation { script: script.into_iter().collect(), requests: Vec::new() };
    }

    pub fn requests(&self) -> Vec<Request> {
        self.conversation.lock().unwrap().requests.clone()
    }
}

impl Request {
    /// What the model has been told of each of its calls so far, as JSON text.
    pub fn tool_results(&self) -> Vec<String> {
        fn list(value: &Value) -> impl Iterator<Item = &Value> {
            value.as_array().into_iter().flatten()
        }
        let results: Vec<&Value> = match self.format {
            Format::Anthropic => list(&self.body["messages"])
                .flat_map(|message| list(&message["content"]))
                .filter(|block| block["type"] == "tool_result")
                .map(|block| &block["content"])
                .collect(),
            Format::Responses => list(&self.body["input"]).filter_map(|item| item.get("output")).collect(),
            Format::Gemini => list(&self.body["contents"])
                .flat_map(|content| list(&content["parts"]))
                .filter_map(|part| part.pointer("/functionResponse/response"))
                .collect(),
        };
        results.into_iter().map(Value::to_string).collect()
    }
}

async fn answer(State(conversation): State<Arc<Mutex<Conversation>>>, uri: Uri, Json(body): Json<Value>) -> Response {
    let path = uri.path();
    if path.ends_with("count_tokens") || path.ends_with("countTokens") {
        return Json(json!({"input_tokens": 1, "totalTokens": 1})).into_response();
    }
    let format = match path.rsplit('/').next() {
        Some("messages") => Format::Anthropic,
        Some("responses") => Format::Responses,
        _ => Format::Gemini,
    };
    let mut conversation = conversation.lock().unwrap();
    let number = conversation.requests.len();
    // Clients also ask for titles and the like, and offer no tools when they do.
    let step = if body["tools"].as_array().is_some_and(|tools| !tools.is_empty()) {
        conversation.requests.push(Request { format, body });
        conversation.script.pop_front().unwrap_or_else(|| Step::Say("done".into()))
    } else {
        Step::Say("{}".into())
    };
    let events = match format {
        Format::Anthropic => anthropic(step, number),
        Format::Responses => responses(step, number),
        Format::Gemini if path.ends_with(":generateContent") => return Json(gemini(step)).into_response(),
        Format::Gemini => vec![gemini(step)],
    };
    let frame = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    ([(CONTENT_TYPE, "text/event-stream")], events.iter().map(frame).collect::<String>()).into_response()
}

fn anthropic(step: Step, number: usize) -> Vec<Value> {
    let (block, delta, stop_reason) = match step {
        Step::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Step::Call { tool, input } => (
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": "scripted",
        "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(step: Step, number: usize) -> Vec<Value> {
    let call_id = format!("call_{number}");
    let item = match step {
        Step::Say(text) => json!({"type": "message", "role": "assistant", "id": format!("msg_{number}"),
            "content": [{"type": "output_text", "text": text}]}),
        Step::Call { tool, input: Value::String(text) } => {
            json!({"type": "custom_tool_call", "call_id": call_id, "name": tool, "input": text})
        }
        Step::Call { tool, input } => {
            let (namespace, name) = tool.split_once('/').map_or((None, &*tool), |(space, name)| (Some(space), name));
            json!({"type": "function_call", "call_id": call_id, "namespace": namespace, "name": name,
                "arguments": input.to_string()})
        }
    };
    let (id, usage) = (format!("resp_{number}"), json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}));
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn gemini(step: Step) -> Value {
    let part = match step {
        Step::Say(text) => json!({"text": text}),
        Step::Call { tool, input } => json!({"functionCall": {"name": tool, "args": input}}),
    };
    json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    })
}
