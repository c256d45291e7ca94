//! A model on loopback that follows a script and records what it is sent.
//!
//! It speaks the Anthropic Messages, OpenAI Responses, OpenAI Chat and Gemini formats, and tells them apart by path.

#![allow(dead_code, reason = "each test target that includes it uses a part")]

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{DefaultBodyLimit, Json, State};
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{StatusCode, Uri};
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
    /// A call of this tool, whose arguments are no JSON object.
    Garbled(String),
    /// Text, after which the stream stops short.
    CutOff(String),
    /// Text, held back until this many requests have come.
    SayOnceAsked(usize, String),
    /// A refusal that says when to come back.
    RateLimit { seconds: u32 },
    /// A refusal of the request as malformed, with this message.
    BadRequest(String),
    /// These very events, for what only one provider says.
    Events(Vec<Value>),
}

pub fn call(tool: &str, input: Value) -> Step {
    Step::Call { tool: tool.into(), input }
}

/// A request that took a step of the script.
#[derive(Debug, Clone)]
pub struct Request {
    format: Format,
    path: String,
    pub at: Instant,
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
    /// Requests that offer no tools, as for a title or a summary. They take no step.
    asides: Vec<Request>,
    aside_answer: Option<String>,
}

#[derive(Debug, Clone, Copy)]
enum Format {
    Anthropic,
    Responses,
    Chat,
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
        let mut conversation = self.conversation.lock().unwrap();
        let aside_answer = conversation.aside_answer.take();
        *conversation = Conversation { script: script.into_iter().collect(), aside_answer, ..Conversation::default() };
    }

    pub fn answer_asides(&self, text: &str) {
        self.conversation.lock().unwrap().aside_answer = Some(text.into());
    }

    pub fn asides(&self) -> Vec<Request> {
        self.conversation.lock().unwrap().asides.clone()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.conversation.lock().unwrap().requests.clone()
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Request {
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_else(|| self.path.rsplit(['/', ':']).nth(1).unwrap())
    }

    /// The system prompt, as JSON text.
    pub fn system(&self) -> String {
        let apart = ["system", "instructions", "systemInstruction"].iter().filter_map(|key| self.body.get(key));
        apart.chain(self.messages().filter(|message| message["role"] == "system")).map(Value::to_string).collect()
    }

    /// All the other messages, as JSON text.
    pub fn history(&self) -> String {
        self.messages().filter(|message| message["role"] != "system").map(Value::to_string).collect()
    }

    fn messages(&self) -> impl Iterator<Item = &Value> {
        ["messages", "input", "contents"].iter().flat_map(|key| list(&self.body[key]))
    }

    pub fn tool_names(&self) -> Vec<&str> {
        let tools = list(&self.body["tools"])
            .flat_map(|tool| list(&tool["functionDeclarations"]).chain([tool, &tool["function"]]));
        tools.filter_map(|tool| tool["name"].as_str()).collect()
    }

    /// What the model has been told of each of its calls so far, as JSON text.
    pub fn tool_results(&self) -> Vec<String> {
        let results: Vec<&Value> = match self.format {
            Format::Anthropic => list(&self.body["messages"])
                .flat_map(|message| list(&message["content"]))
                .filter(|block| block["type"] == "tool_result")
                .map(|block| &block["content"])
                .collect(),
            Format::Responses => list(&self.body["input"]).filter_map(|item| item.get("output")).collect(),
            Format::Chat => {
                self.messages().filter(|message| message["role"] == "tool").map(|it| &it["content"]).collect()
            }
            Format::Gemini => list(&self.body["contents"])
                .flat_map(|content| list(&content["parts"]))
                .filter_map(|part| part.pointer("/functionResponse/response"))
                .collect(),
        };
        results.into_iter().map(Value::to_string).collect()
    }
}

impl Conversation {
    /// The step that answers `request`, and its number.
    fn take(&mut self, request: Request) -> (Step, usize) {
        let step = if list(&request.body["tools"]).next().is_some() {
            self.requests.push(request);
            self.script.pop_front().unwrap_or_else(|| Step::Say("done".into()))
        } else {
            self.asides.push(request);
            Step::Say(self.aside_answer.clone().unwrap_or_else(|| "{}".into()))
        };
        (step, self.requests.len())
    }
}

/// What an answer holds, in any format.
enum Content {
    Text(String),
    /// A tool, its input, and that input as JSON text.
    Call(String, Value, String),
}

async fn answer(State(conversation): State<Arc<Mutex<Conversation>>>, uri: Uri, Json(body): Json<Value>) -> Response {
    let path = uri.path();
    if path.ends_with("count_tokens") || path.ends_with("countTokens") {
        return Json(json!({"input_tokens": 1, "totalTokens": 1})).into_response();
    }
    let format = match path.rsplit('/').next() {
        Some("messages") => Format::Anthropic,
        Some("responses") => Format::Responses,
        Some("completions") => Format::Chat,
        _ => Format::Gemini,
    };
    let (step, number) =
        conversation.lock().unwrap().take(Request { format, path: path.into(), at: Instant::now(), body });
    let is_cut = matches!(step, Step::CutOff(_));
    let content = match step {
        Step::Say(text) | Step::CutOff(text) => Content::Text(text),
        Step::Call { tool, input } => Content::Call(tool, input.clone(), input.to_string()),
        Step::Garbled(tool) => Content::Call(tool, json!([]), r#"{"file_path": "#.into()),
        Step::SayOnceAsked(count, text) => {
            while conversation.lock().unwrap().requests.len() < count {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            Content::Text(text)
        }
        Step::Events(events) => return stream(&events),
        Step::BadRequest(message) => {
            return (StatusCode::BAD_REQUEST, Json(json!({"error": {"message": message}}))).into_response();
        }
        Step::RateLimit { seconds } => {
            let error = Json(json!({"error": {"message": "slow down"}}));
            return (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, seconds.to_string())], error).into_response();
        }
    };
    let mut events = match format {
        Format::Anthropic => anthropic(content, number),
        Format::Responses => responses(content, number),
        Format::Chat => chat(content, number),
        Format::Gemini if path.ends_with(":generateContent") => return Json(gemini(content, true)).into_response(),
        Format::Gemini => vec![gemini(content, !is_cut)],
    };
    if is_cut && events.len() > 1 {
        events.pop();
    }
    stream(&events)
}

fn stream(events: &[Value]) -> Response {
    let frame = |event: &Value| match (event["type"].as_str(), event.as_str()) {
        (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
        (None, Some(marker)) => format!("data: {marker}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    };
    ([(CONTENT_TYPE, "text/event-stream")], events.iter().map(frame).collect::<String>()).into_response()
}

fn anthropic(content: Content, number: usize) -> Vec<Value> {
    let (block, delta, stop_reason) = match content {
        Content::Text(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Content::Call(tool, _, arguments) => (
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments}),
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

fn responses(content: Content, number: usize) -> Vec<Value> {
    let (id, call_id) = (format!("resp_{number}"), format!("call_{number}"));
    let (item, delta) = match content {
        Content::Text(text) => (
            json!({"type": "message", "role": "assistant", "id": format!("msg_{number}"),
                "content": [{"type": "output_text", "text": text}]}),
            Some(json!({"type": "response.output_text.delta", "output_index": 0, "content_index": 0, "delta": text})),
        ),
        Content::Call(tool, Value::String(text), _) => {
            (json!({"type": "custom_tool_call", "call_id": call_id, "name": tool, "input": text}), None)
        }
        Content::Call(tool, _, arguments) => {
            let (namespace, name) = tool.split_once('/').map_or((None, &*tool), |(space, name)| (Some(space), name));
            let item = json!({"type": "function_call", "call_id": call_id, "namespace": namespace, "name": name,
                "arguments": arguments});
            (
                item,
                Some(json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": arguments})),
            )
        }
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
    let response = json!({"id": id, "status": "completed", "model": "scripted", "output": [item], "usage": usage});
    let mut events = vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": item}),
    ];
    events.extend(delta);
    events.push(json!({"type": "response.output_item.done", "output_index": 0, "item": item}));
    events.push(json!({"type": "response.completed", "response": response}));
    events
}

fn chat(content: Content, number: usize) -> Vec<Value> {
    let (delta, finish_reason) = match content {
        Content::Text(text) => (json!({"content": text}), "stop"),
        Content::Call(tool, _, arguments) => {
            let call =
                json!({"index": 0, "id": format!("call_{number}"), "function": {"name": tool, "arguments": arguments}});
            (json!({"tool_calls": [call]}), "tool_calls")
        }
    };
    vec![
        json!({"choices": [{"index": 0, "delta": delta}]}),
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]}),
        json!("[DONE]"),
    ]
}

fn gemini(content: Content, is_last: bool) -> Value {
    let part = match content {
        Content::Text(text) => json!({"text": text}),
        Content::Call(tool, input, _) => json!({"functionCall": {"name": tool, "args": input}}),
    };
    json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": is_last.then_some("STOP")}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    })
}
