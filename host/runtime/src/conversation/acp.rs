//! The Agent Client Protocol, by which editors and other programs drive conversations.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::{ConnectionTo, Responder, schema as wire};
use agent_client_protocol::{
    self as protocol, Client, ConnectTo, JsonRpcResponse, UntypedMessage, on_receive_notification, on_receive_request,
};
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use parking_lot::Mutex;
use plugward_formats::hook::Event;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{Conversation, Ending, Frontend, Resume, Setup, ToolUse, Update};
use crate::{Caller, Runtime, Session};

const ALLOW: &str = "allow";

struct Server {
    runtime: Runtime,
    setup: Setup,
    caller: Caller,
    open: Mutex<HashMap<String, Arc<Open>>>,
}

struct Open {
    session: Session,
    /// Locked while a turn runs.
    conversation: tokio::sync::Mutex<Option<Conversation>>,
    cancelled: Notify,
}

/// Serves one client on standard input and output, until it leaves.
pub async fn serve_stdio(runtime: Runtime, setup: Setup, caller: Caller) -> Result<()> {
    let server = Arc::new(Server { runtime, setup, caller, open: Mutex::default() });
    let served = connect(&server, protocol::Stdio::new()).await;
    let ids: Vec<_> = server.open.lock().keys().cloned().collect();
    for id in ids {
        server.close(&id).await?;
    }
    Ok(served?)
}

async fn connect(server: &Arc<Server>, transport: impl ConnectTo<protocol::Agent> + 'static) -> protocol::Result<()> {
    protocol::Agent
        .v1()
        .on_receive_request(
            async |_: wire::InitializeRequest, responder, _| responder.respond(introduction()),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: wire::NewSessionRequest, responder, client: ConnectionTo<Client>| {
                let server = server.clone();
                client.clone().spawn(async move {
                    let editor = Editor::new(client);
                    match server.open(None, request.cwd, request.mcp_servers, &editor).await {
                        // A client drops the updates of a session that it has not heard of.
                        Ok(id) => {
                            responder.respond(wire::NewSessionResponse::new(id.clone())).map(|()| editor.introduce(&id))
                        }
                        Err(error) => responder.respond_with_error(failure(error)),
                    }
                })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: wire::LoadSessionRequest, responder, client: ConnectionTo<Client>| {
                let server = server.clone();
                respond_later(&client.clone(), responder, async move {
                    let (id, editor) = (&*request.session_id.0, Editor::new(client));
                    server.close(id).await?;
                    editor.introduce(
                        &server.open(Some(Resume::Id(id)), request.cwd, request.mcp_servers, &editor).await?,
                    );
                    Ok(wire::LoadSessionResponse::new())
                })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: wire::PromptRequest, responder, client: ConnectionTo<Client>| {
                respond_later(&client, responder, server.clone().prompt(request, client.clone()))
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: wire::CancelNotification, _| {
                server.find(&cancel.session_id.0).iter().for_each(|open| open.cancelled.notify_waiters());
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async |request: UntypedMessage, responder: Responder<Value>, client: ConnectionTo<Client>| match request
                .method
                .trim_start_matches('_')
            {
                "skill/list" | "plugin/list" | "hook/dispatch" => {
                    respond_later(&client, responder, server.clone().extension(request))
                }
                _ => responder.respond_with_error(protocol::Error::method_not_found()),
            },
            on_receive_request!(),
        )
        .connect_to(transport)
        .await
}

/// A handler holds up every other message, the answer to an approval among them.
fn respond_later<T: JsonRpcResponse>(
    client: &ConnectionTo<Client>,
    responder: Responder<T>,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> protocol::Result<()> {
    client.spawn(async { responder.respond_with_result(work.await.map_err(failure)) })
}

fn failure(error: anyhow::Error) -> protocol::Error {
    const INTERNAL_ERROR: i32 = -32603;
    protocol::Error::new(INTERNAL_ERROR, format!("{error:#}"))
}

fn introduction() -> wire::InitializeResponse {
    let prompts = wire::PromptCapabilities::new().embedded_context(true);
    let servers = wire::McpCapabilities::new().http(true).sse(true);
    let capabilities = wire::AgentCapabilities::new().prompt_capabilities(prompts).mcp_capabilities(servers);
    wire::InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities.load_session(true))
        .agent_info(wire::Implementation::new("plugward", env!("CARGO_PKG_VERSION")))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExtensionParams {
    session_id: Option<String>,
    event: Option<Value>,
}

impl Server {
    fn find(&self, id: &str) -> Result<Arc<Open>> {
        self.open.lock().get(id).cloned().with_context(|| format!("the session {id} is not open"))
    }

    async fn open(
        &self,
        resume: Option<Resume<'_>>,
        cwd: PathBuf,
        servers: Vec<wire::McpServer>,
        editor: &Arc<Editor>,
    ) -> Result<String> {
        anyhow::ensure!(cwd.is_absolute() && cwd.is_dir(), "`cwd` must be the absolute path of a folder");
        let mut setup = self.setup.clone();
        setup.mcp_servers.extend(servers.into_iter().map(declaration).collect::<Result<Vec<_>>>()?);
        let caller = Caller { cwd, ..self.caller.clone() };
        let conversation = self.runtime.converse(resume, setup, &caller, editor.clone()).await?;
        let session = conversation.session().clone();
        for (is_users, text) in conversation.said()?.into_iter().filter(|(_, text)| !text.is_empty()) {
            let chunk = wire::ContentChunk::new(text.into());
            editor.send(if is_users {
                wire::SessionUpdate::UserMessageChunk(chunk)
            } else {
                wire::SessionUpdate::AgentMessageChunk(chunk)
            });
        }
        editor.send(commands(&session)?);
        let id = session.id().to_owned();
        let open = Open { session, conversation: Some(conversation).into(), cancelled: Notify::new() };
        self.open.lock().insert(id.clone(), Arc::new(open));
        Ok(id)
    }

    /// Ends a session's turn and lets go of its transcript, if it is open.
    async fn close(&self, id: &str) -> Result<()> {
        let Some(open) = self.open.lock().remove(id) else { return Ok(()) };
        open.cancelled.notify_waiters();
        let Some(conversation) = open.conversation.lock().await.take() else { return Ok(()) };
        conversation.end().await
    }

    async fn prompt(
        self: Arc<Self>,
        request: wire::PromptRequest,
        client: ConnectionTo<Client>,
    ) -> Result<wire::PromptResponse> {
        let open = self.find(&request.session_id.0)?;
        let cancelled = open.cancelled.notified();
        let prompt = request.prompt.into_iter().map(as_text).collect::<Result<Vec<_>>>()?.join("\n\n");
        let mut turn = open.conversation.try_lock().context("a turn is already running in this session")?;
        let reply = tokio::select! {
            reply = turn.as_mut().context("the session has ended")?.prompt(&prompt) => reply?,
            () = cancelled => return Ok(wire::PromptResponse::new(wire::StopReason::Cancelled)),
        };
        if matches!(reply.ending, Ending::Stopped | Ending::OutOfSteps) {
            client.send_notification(wire::SessionNotification::new(request.session_id, notice(&reply.text)))?;
        }
        Ok(wire::PromptResponse::new(match reply.ending {
            Ending::Done => wire::StopReason::EndTurn,
            Ending::OutOfTokens => wire::StopReason::MaxTokens,
            Ending::OutOfSteps => wire::StopReason::MaxTurnRequests,
            Ending::Stopped => wire::StopReason::Refusal,
        }))
    }

    async fn extension(self: Arc<Self>, request: UntypedMessage) -> Result<Value> {
        let params: Option<ExtensionParams> = serde_json::from_value(request.params)?;
        let session = match params.as_ref().and_then(|params| params.session_id.as_deref()) {
            Some(id) => self.find(id)?.session.clone(),
            None => self.runtime.transient_session(&self.caller),
        };
        Ok(match request.method.trim_start_matches('_') {
            "skill/list" => json!({"skills": session.skills()?.entries()}),
            "plugin/list" => json!({"plugins": session.plugins()?}),
            _ => {
                let event = params.and_then(|params| params.event).context("`event` is missing")?;
                json!(self.runtime.dispatch(Event::parse(event.to_string())?, &self.caller).await)
            }
        })
    }
}

/// A server that the client lists, by name and as `.mcp.json` would have it.
fn declaration(server: wire::McpServer) -> Result<(String, Value)> {
    // The client has filled in its own variables, so what looks like one is text.
    let escaped = |piece: &str| piece.replacen("${", "$${", piece.ends_with('}').into());
    let literal = |text: &str| text.split_inclusive('}').map(escaped).collect::<String>();
    let remote = |kind, url: &str, headers: Vec<wire::HttpHeader>| {
        let headers: Value = headers.into_iter().map(|header| (header.name, literal(&header.value))).collect();
        json!({"type": kind, "url": literal(url), "headers": headers})
    };
    Ok(match server {
        wire::McpServer::Http(server) => (server.name, remote("http", &server.url, server.headers)),
        wire::McpServer::Sse(server) => (server.name, remote("sse", &server.url, server.headers)),
        wire::McpServer::Stdio(server) => {
            let args: Vec<_> = server.args.iter().map(|word| literal(word)).collect();
            let env: Value = server.env.into_iter().map(|variable| (variable.name, literal(&variable.value))).collect();
            (server.name, json!({"command": server.command, "args": args, "env": env}))
        }
        _ => bail!("an MCP server must be reached by stdio, http or sse"),
    })
}

fn commands(session: &Session) -> Result<wire::SessionUpdate> {
    let catalog = session.skills()?;
    let skills = catalog.entries().iter().filter(|entry| entry.skill.user_invocable).map(|entry| {
        let hint = entry.skill.argument_hint.as_ref().map(wire::UnstructuredCommandInput::new);
        wire::AvailableCommand::new(&entry.name, &entry.skill.description)
            .input(hint.map(wire::AvailableCommandInput::Unstructured))
    });
    let compact = wire::AvailableCommand::new("compact", "Replace the conversation so far with a summary");
    Ok(wire::SessionUpdate::AvailableCommandsUpdate(wire::AvailableCommandsUpdate::new(
        skills.chain([compact]).collect(),
    )))
}

fn as_text(block: wire::ContentBlock) -> Result<String> {
    use wire::{ContentBlock, EmbeddedResource, EmbeddedResourceResource::TextResourceContents};
    Ok(match block {
        ContentBlock::Text(content) => content.text,
        ContentBlock::ResourceLink(link) => link.uri,
        ContentBlock::Resource(EmbeddedResource { resource: TextResourceContents(file), .. }) => {
            format!("{}:\n{}", file.uri, file.text)
        }
        _ => bail!("a prompt can hold only text, links and text files"),
    })
}

/// The protocol has no stable message for the user alone, and a thought is not taken for the answer.
fn notice(text: &str) -> wire::SessionUpdate {
    wire::SessionUpdate::AgentThoughtChunk(wire::ContentChunk::new(format!("{text}\n").into()))
}

/// The client, as one conversation's frontend.
struct Editor {
    client: ConnectionTo<Client>,
    /// The session's id, or until that is known, the updates that wait for it.
    session: Mutex<Result<String, Vec<wire::SessionUpdate>>>,
}

impl Editor {
    fn new(client: ConnectionTo<Client>) -> Arc<Self> {
        Arc::new(Self { client, session: Mutex::new(Err(Vec::new())) })
    }

    fn introduce(&self, id: &str) {
        let waiting = std::mem::replace(&mut *self.session.lock(), Ok(id.into()));
        waiting.err().into_iter().flatten().for_each(|update| self.send(update));
    }

    fn send(&self, update: wire::SessionUpdate) {
        match &mut *self.session.lock() {
            // If the client has left, the connection ends and takes the turn with it.
            Ok(id) => _ = self.client.send_notification(wire::SessionNotification::new(id.clone(), update)),
            Err(waiting) => waiting.push(update),
        }
    }
}

fn describe(call: &ToolUse) -> wire::ToolCall {
    let kind = match call.name.as_str() {
        "read" => wire::ToolKind::Read,
        "write" | "edit" => wire::ToolKind::Edit,
        "glob" | "grep" => wire::ToolKind::Search,
        "shell" => wire::ToolKind::Execute,
        _ => wire::ToolKind::Other,
    };
    wire::ToolCall::new(call.id.clone(), call.title()).kind(kind).raw_input(call.input.clone())
}

#[async_trait]
impl Frontend for Editor {
    fn show(&self, update: Update<'_>) {
        self.send(match update {
            Update::Text(text) => wire::SessionUpdate::AgentMessageChunk(wire::ContentChunk::new(text.into())),
            Update::Notice(text) => notice(text),
            Update::Call(call) => wire::SessionUpdate::ToolCall(describe(call)),
            Update::Called { call, output, is_error } => {
                let status = if is_error { wire::ToolCallStatus::Failed } else { wire::ToolCallStatus::Completed };
                let fields = wire::ToolCallUpdateFields::new().status(status).content(vec![output.into()]);
                wire::SessionUpdate::ToolCallUpdate(wire::ToolCallUpdate::new(call.id.clone(), fields))
            }
        });
    }

    async fn approve(&self, call: &ToolUse, reason: Option<&str>) -> Option<bool> {
        let id = self.session.lock().clone().ok()?;
        let options = vec![
            wire::PermissionOption::new(ALLOW, "Allow", wire::PermissionOptionKind::AllowOnce),
            wire::PermissionOption::new("deny", "Deny", wire::PermissionOptionKind::RejectOnce),
        ];
        let call = describe(call).content(reason.into_iter().map(Into::into).collect());
        let answer =
            self.client.send_request(wire::RequestPermissionRequest::new(id, call.into(), options)).block_task().await;
        Some(
            matches!(answer.ok()?.outcome, wire::RequestPermissionOutcome::Selected(chosen) if &*chosen.option_id.0 == ALLOW),
        )
    }
}
