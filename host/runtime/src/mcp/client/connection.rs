//! One run of one server: the handshake, and requests with a deadline.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use plugward_formats::mcp::{Protocol, Transport};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam, ClientRequest, ContentBlock,
    DEFAULT_MRTR_MAX_ROUNDS, ListToolsRequest, PaginatedRequestParams, ProtocolVersion, ServerPeerInfo, ServerResult,
    SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, PeerRequestOptions, RequestHandle, RunningService,
    Subscription,
};
use rmcp::{RoleClient, ServiceError};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Server;
use super::fault::{Cause, Fault};
use super::handler::Handler;
use super::launch::Launch;
use super::oauth::Tokens;
use super::process::Process;
use super::remote::Remote;
use super::review::Definitions;
use super::wire::{Switchboard, Watched, Wire};
use crate::Session;
use crate::tools::Listener;

/// Unless its declaration says otherwise. The first start of an `npx` server downloads it.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(60);
const TOOL_TIMEOUT: Duration = Duration::from_secs(300);

/// The most that a server's list of tools may hold.
const MAX_LISTING_PAGES: usize = 1000;
const MAX_LISTING_BYTES: usize = 16 << 20;

pub(in crate::mcp) struct Connection {
    service: RunningService<RoleClient, Handler>,
    switchboard: Arc<Switchboard>,
    definitions: Mutex<Option<Arc<Definitions>>>,
    startup_timeout: Duration,
    tool_timeout: Duration,
    /// Cancelled once the transport, and with it the process, is gone.
    gone: CancellationToken,
    /// From protocol 2026-07-28 on, a server tells of changes only while this is kept.
    _subscription: Option<Subscription>,
}

impl Connection {
    /// Starts or reaches `server`, until `stop` is cancelled.
    pub(super) async fn open(session: &Session, server: &Server, stop: CancellationToken) -> Result<Self, Fault> {
        Self::open_as(session, server, true, stop).await
    }

    /// How `server` asks a stranger to sign in, if it does.
    pub(super) async fn challenge(session: &Session, server: &Server) -> Option<String> {
        let stranger = Self::open_as(session, server, false, CancellationToken::new());
        async { stranger.await?.definitions(session).await }.await.err()?.challenge
    }

    async fn open_as(
        session: &Session,
        server: &Server,
        is_signed_in: bool,
        stop: CancellationToken,
    ) -> Result<Self, Fault> {
        let launch = Arc::new(Launch::new(session, server));
        let switchboard = Arc::new(Switchboard::new(launch.clone(), session.servers().news.clone()));
        let startup_timeout = server.declaration.startup_timeout.unwrap_or(STARTUP_TIMEOUT);
        let shake_hands = async |mode, protocol| {
            let gone = CancellationToken::new();
            let wire = wire(session, server, &launch, is_signed_in, protocol).await.map_err(Cause::from)?;
            let transport = Watched::new(wire, switchboard.clone(), gone.clone().drop_guard());
            let handler = Handler::new(switchboard.clone(), session.workspace());
            Ok::<_, Cause>((handler.serve_with_lifecycle(transport, mode).await, gone))
        };
        let open = async {
            // Some servers ignore a probe for the newer protocol, or die of it, so the handshake comes first.
            let (mut service, mut gone) = shake_hands(ClientLifecycleMode::Initialize, None).await?;
            if let Err(ClientInitializeError::JsonRpcError(_)) = service
                && let preferred_versions = vec![ProtocolVersion::LATEST]
                && let Ok(modern @ (Ok(_), _)) =
                    shake_hands(ClientLifecycleMode::Discover { preferred_versions }, None).await
            {
                (service, gone) = modern;
            }
            let mut service = service.map_err(Cause::from);
            // A bare `url` does not say which of the two HTTP transports it means.
            if service.as_ref().is_err_and(Cause::suggests_older_transport)
                && let Ok((Ok(older), its_end)) =
                    shake_hands(ClientLifecycleMode::Initialize, Some(Protocol::Sse)).await
            {
                (service, gone) = (Ok(older), its_end);
            }
            let service = service?;
            let subscription = subscribe(&service).await;
            Ok((service, gone, subscription))
        };
        let opened = stop.run_until_cancelled(timeout(startup_timeout, Box::pin(open))).await;
        let opened = opened.unwrap_or(Ok(Err(Cause::Closed))).unwrap_or(Err(Cause::Silent(startup_timeout)));
        let (service, gone, _subscription) = opened.map_err(|cause| cause.explain(session, &launch))?;

        let (ended, service_stop) = (gone.clone(), service.cancellation_token());
        tokio::spawn(async move { ended.run_until_cancelled(stop.cancelled()).await.map(|()| service_stop.cancel()) });
        let tool_timeout = server.declaration.tool_timeout.unwrap_or(TOOL_TIMEOUT);
        let definitions = Mutex::default();
        Ok(Self { service, switchboard, definitions, startup_timeout, tool_timeout, gone, _subscription })
    }

    pub(super) fn is_open(&self) -> bool {
        !self.service.is_closed() && !self.gone.is_cancelled() && self.switchboard.launch.end().is_none()
    }

    pub(super) async fn closed(&self) {
        self.gone.cancelled().await;
    }

    /// What the server said of itself.
    pub fn info(&self) -> Option<Arc<ServerPeerInfo>> {
        self.service.peer_info()
    }

    /// Its tools, which are fetched again only after it has said that they changed.
    pub(super) async fn definitions(&self, session: &Session) -> Result<Arc<Definitions>, Fault> {
        let mut known = self.definitions.lock().await;
        if self.switchboard.tools_changed.swap(false, Ordering::Relaxed) {
            *known = None;
        }
        if let Some(definitions) = &*known {
            return Ok(definitions.clone());
        }
        let fetched = timeout(self.startup_timeout, Box::pin(self.fetch_definitions())).await;
        let fetched = fetched.unwrap_or(Err(Cause::Silent(self.startup_timeout)));
        Ok(known.insert(Arc::new(fetched.map_err(|cause| self.fault(session, cause))?)).clone())
    }

    async fn fetch_definitions(&self) -> Result<Definitions, Cause> {
        let mut definitions = Definitions::default();
        if self.info().is_some_and(|info| info.capabilities.tools.is_none() && has_other_uses(&info)) {
            return Ok(definitions);
        }
        let mut cursor = None;
        for _ in 0..MAX_LISTING_PAGES {
            let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
            let ServerResult::ListToolsResult(page) = self.exchange(request.into(), None).await? else {
                return Err(Cause::Junk("tools/list"));
            };
            page.tools.into_iter().for_each(|tool| definitions.add(tool));
            cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
            match cursor {
                _ if definitions.bytes > MAX_LISTING_BYTES => break,
                None => return Ok(definitions),
                Some(_) => {}
            }
        }
        Err(Cause::Other(format!(
            "lists more than {MAX_LISTING_PAGES} pages or {} MiB of tools",
            MAX_LISTING_BYTES >> 20
        )))
    }

    pub(super) async fn call(
        &self,
        session: &Session,
        request: CallToolRequestParams,
        listener: Option<Listener>,
    ) -> Result<CallToolResult, Fault> {
        let mut result = self.call_in_rounds(request, listener).await.map_err(|cause| self.fault(session, cause))?;
        let launch = &self.switchboard.launch;
        let refusals = session.explain_refusals(&launch.plugin, &launch.confinement);
        if result.is_error == Some(true) && !refusals.is_empty() {
            result.content.push(ContentBlock::text(refusals.trim_start()));
        }
        Ok(result)
    }

    /// From protocol 2026-07-28 on, a server's questions come as a result, and it is called again.
    async fn call_in_rounds(
        &self,
        mut request: CallToolRequestParams,
        listener: Option<Listener>,
    ) -> Result<CallToolResult, Cause> {
        for _ in 0..DEFAULT_MRTR_MAX_ROUNDS {
            match self.exchange(CallToolRequest::new(request.clone()).into(), listener.clone()).await? {
                ServerResult::CallToolResult(result) => return Ok(result),
                ServerResult::InputRequiredResult(needs) => {
                    let answers = self.service.service().answer_all(needs.input_requests, listener.as_ref());
                    (request.input_responses, request.request_state) = (Box::pin(answers).await, needs.request_state);
                }
                _ => return Err(Cause::Junk("tools/call")),
            }
        }
        Err(Cause::Other(format!("asked more than {DEFAULT_MRTR_MAX_ROUNDS} rounds of questions")))
    }

    /// Passes on a request that is about no tool.
    pub async fn forward(&self, session: &Session, request: ClientRequest) -> Result<ServerResult, rmcp::ErrorData> {
        self.exchange(request, None).await.map_err(|cause| match cause {
            Cause::Answered(error) => error,
            cause => rmcp::ErrorData::internal_error(self.fault(session, cause).to_string(), None),
        })
    }

    async fn exchange(&self, request: ClientRequest, listener: Option<Listener>) -> Result<ServerResult, Cause> {
        let caller = listener.map(|listener| self.switchboard.connect(listener));
        let handle = self.service.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        caller.iter().for_each(|caller| _ = caller.token.set(handle.progress_token.clone()));
        let mut pending = Pending { handle, is_answered: false };
        let answer = tokio::select! {
            biased;
            answer = &mut pending.handle.rx => answer,
            () = self.deadline() => return Err(Cause::Silent(self.tool_timeout)),
        };
        pending.is_answered = true;
        Ok(answer.unwrap_or(Err(ServiceError::TransportClosed))?)
    }

    /// A call whose time runs out while the user is being asked gets it anew once they have answered.
    async fn deadline(&self) {
        sleep(self.tool_timeout).await;
        while self.switchboard.asking.try_write().is_err() {
            drop(self.switchboard.asking.write().await);
            sleep(self.tool_timeout).await;
        }
    }

    fn fault(&self, session: &Session, cause: Cause) -> Fault {
        // The next use then reads the login anew.
        if matches!(cause, Cause::Challenged(_)) {
            self.service.cancellation_token().cancel();
        }
        cause.explain(session, &self.switchboard.launch)
    }
}

/// A request that is cancelled at the server if it is dropped unanswered.
struct Pending {
    handle: RequestHandle<RoleClient>,
    is_answered: bool,
}

impl Drop for Pending {
    fn drop(&mut self) {
        if !self.is_answered
            && let Ok(executor) = tokio::runtime::Handle::try_current()
        {
            let (peer, id) = (self.handle.peer.clone(), self.handle.id.clone());
            executor.spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
        }
    }
}

async fn wire(
    session: &Session,
    server: &Server,
    launch: &Arc<Launch>,
    is_signed_in: bool,
    protocol: Option<Protocol>,
) -> anyhow::Result<Box<dyn Wire>> {
    match &server.declaration.transport {
        Transport::Stdio { command, args, env, cwd } => {
            let words: Vec<_> = [command].into_iter().chain(args).collect();
            Ok(Box::new(Process::start(session, server, launch, &words, env, cwd.as_deref()).await?))
        }
        Transport::Remote(declared) => {
            let remote = Remote::new(session, server, launch, declared).await?;
            let tokens = if is_signed_in { Tokens::stored(session, server, &remote.url)? } else { None };
            remote.connect(protocol.unwrap_or(declared.protocol), tokens).await
        }
    }
}

async fn subscribe(service: &RunningService<RoleClient, Handler>) -> Option<Subscription> {
    let info = service.peer_info().filter(|info| !info.protocol_version.has_initialize())?;
    let all = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().resources_list_changed();
    let offered = all.build().supported_by(&info.capabilities);
    if offered == SubscriptionFilter::new() { None } else { service.listen(offered).await.ok() }
}

/// A server that announces nothing at all has more likely forgotten to announce its tools.
fn has_other_uses(info: &ServerPeerInfo) -> bool {
    info.capabilities.prompts.is_some() || info.capabilities.resources.is_some()
}
