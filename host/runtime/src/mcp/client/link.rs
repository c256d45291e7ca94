//! Starts a server when it is first used, and again after it has failed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{bail, ensure};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use rmcp::model::{self, ToolListChangedNotification};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::connection::Connection;
use super::fault::Fault;
use super::{Changes, Server};
use crate::tools::Listener;
use crate::{Digest, Session};

/// How long a failure to start stands, so that a model's retries do not each start a process.
const RETRY_DELAY: Duration = Duration::from_secs(2);

/// How long a listing waits for one server. Clients give up on the whole listing soon after.
const PATIENCE: Duration = Duration::from_secs(5);

type Attempt = Shared<BoxFuture<'static, Result<Arc<Connection>, Fault>>>;

/// The life of one server under one set of rights.
pub(super) struct Link {
    pub fingerprint: Digest,
    attempt: Mutex<Option<Attempt>>,
    /// Whether a listing has gone out without its tools.
    was_missed: AtomicBool,
    stop: DropGuard,
}

impl Link {
    pub fn new(fingerprint: Digest) -> Self {
        let stop = CancellationToken::new().drop_guard();
        Self { fingerprint, attempt: Mutex::default(), was_missed: AtomicBool::new(false), stop }
    }

    /// Ends the server, with the calls that it has in hand.
    pub fn cut(&self) {
        self.stop.token().cancel();
    }

    /// As [`Self::cut`], and waits until it is gone.
    pub async fn close(&self) {
        self.cut();
        let attempt = self.attempt.lock().take();
        if let Some(Ok(connection)) = attempt.as_ref().and_then(Shared::peek) {
            connection.closed().await;
        }
    }
}

impl Server {
    /// The live connection. A caller that gives up does not cut a start short.
    pub(in crate::mcp) async fn connection(self: &Arc<Self>, session: &Session) -> Result<Arc<Connection>, Fault> {
        let is_usable = |attempt: &Attempt| match attempt.peek() {
            None => true,
            Some(Ok(connection)) => connection.is_open(),
            Some(Err(fault)) => fault.time.elapsed() < RETRY_DELAY,
        };
        let attempt = {
            let mut latest = self.link.attempt.lock();
            let usable = latest.take().filter(is_usable);
            latest.insert(usable.unwrap_or_else(|| self.start(session))).clone()
        };
        attempt.await
    }

    fn start(self: &Arc<Self>, session: &Session) -> Attempt {
        let (server, session, stop) = (self.clone(), session.clone(), self.link.stop.token().child_token());
        let attempt = async move { Connection::open(&session, &server, stop).await.map(Arc::new) }.boxed().shared();
        tokio::spawn(attempt.clone());
        attempt
    }

    /// Its tools, but for those that are switched off or not as they were reviewed, and what has changed since.
    pub async fn tools(self: &Arc<Self>, session: &Session) -> Result<(Vec<model::Tool>, Changes), Fault> {
        let definitions = self.connection(session).await?.definitions(session).await?;
        let changes = self.changes(session, &definitions);
        let is_offered = |tool: &&model::Tool| self.declaration.offers(&tool.name) && !changes.withholds(&tool.name);
        Ok((definitions.tools.iter().filter(is_offered).cloned().collect(), changes))
    }

    /// As [`Self::tools`], or `None` if it is slow. Then the news that its tools have changed follows.
    pub async fn tools_soon(self: &Arc<Self>, session: &Session) -> Option<Result<(Vec<model::Tool>, Changes), Fault>> {
        let (server, session) = (self.clone(), session.clone());
        // A server that has kept one listing waiting holds up no other.
        let patience = if self.link.was_missed.load(Ordering::Relaxed) { Duration::ZERO } else { PATIENCE };
        let listing = tokio::spawn(async move {
            let tools = server.tools(&session).await;
            if tools.is_ok() && server.link.was_missed.swap(false, Ordering::Relaxed) {
                _ = session.servers().news.send((server.name.clone(), ToolListChangedNotification::default().into()));
            }
            tools
        });
        let tools = timeout(patience, listing).await.ok().and_then(Result::ok);
        self.link.was_missed.fetch_or(tools.is_none(), Ordering::Relaxed);
        tools
    }

    /// Calls one of its tools, unless that is switched off or not as it was reviewed.
    pub async fn call(
        self: &Arc<Self>,
        session: &Session,
        tool: &str,
        arguments: model::JsonObject,
        listener: Option<Listener>,
    ) -> anyhow::Result<model::CallToolResult> {
        ensure!(self.declaration.offers(tool), "`{tool}` is switched off");
        let connection = self.connection(session).await?;
        if self.is_redefined(tool, &*connection.definitions(session).await?) {
            bail!("`{tool}` has changed since the user reviewed it; they can run `{}`", self.command("approve"));
        }
        let request = model::CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        Ok(connection.call(session, request, listener).await?)
    }
}
