//! All that a server sends passes here first, over any transport: to be slowed if it floods, and to
//! reach the right call in the order that it was sent.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use parking_lot::Mutex;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ProgressToken, ServerJsonRpcMessage, ServerNotification};
use rmcp::transport::Transport;
use tokio::sync::{RwLock, broadcast};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::DropGuard;

use super::News;
use super::launch::Launch;
use crate::tools::{Interim, Listener};

/// A server may send this many messages in each window, beyond its answers. The rest wait in its pipe.
const MESSAGES_PER_WINDOW: u32 = 200;
const WINDOW: Duration = Duration::from_millis(100);

/// With this many messages that it has not taken, a server is given up.
const MAX_UNSENT: usize = 4096;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct WireError(#[source] pub Box<dyn Error + Send + Sync>);

/// A transport with its type erased, so that rmcp's client is compiled once.
pub(super) trait Wire: Send {
    fn put(&mut self, message: ClientJsonRpcMessage) -> BoxFuture<'static, Result<(), WireError>>;
    fn take(&mut self) -> BoxFuture<'_, Option<ServerJsonRpcMessage>>;
    fn hang_up(&mut self) -> BoxFuture<'_, ()>;
}

impl<T: Transport<RoleClient> + 'static> Wire for T {
    fn put(&mut self, message: ClientJsonRpcMessage) -> BoxFuture<'static, Result<(), WireError>> {
        self.send(message).map_err(|error| WireError(error.into())).boxed()
    }

    fn take(&mut self) -> BoxFuture<'_, Option<ServerJsonRpcMessage>> {
        self.receive().boxed()
    }

    fn hang_up(&mut self) -> BoxFuture<'_, ()> {
        self.close().map(drop).boxed()
    }
}

/// A call in hand that wants to hear from the server.
pub(super) struct Caller {
    pub listener: Listener,
    /// rmcp chooses it as it sends the request.
    pub token: OnceLock<ProgressToken>,
}

/// Where a server's notifications and questions go.
pub(super) struct Switchboard {
    pub launch: Arc<Launch>,
    pub tools_changed: AtomicBool,
    /// Held for reading while the user is being asked, which is not the server's time.
    pub asking: RwLock<()>,
    callers: Mutex<Vec<Weak<Caller>>>,
    news: broadcast::Sender<News>,
}

impl Switchboard {
    pub fn new(launch: Arc<Launch>, news: broadcast::Sender<News>) -> Self {
        Self { launch, news, tools_changed: AtomicBool::new(false), asking: RwLock::new(()), callers: Mutex::default() }
    }

    /// Connects `listener` for as long as the result is kept.
    pub fn connect(&self, listener: Listener) -> Arc<Caller> {
        let caller = Arc::new(Caller { listener, token: OnceLock::new() });
        let mut callers = self.callers.lock();
        callers.retain(|earlier| earlier.strong_count() > 0);
        callers.push(Arc::downgrade(&caller));
        caller
    }

    /// The latest call with this token. Only progress says which call it is about.
    pub fn listener(&self, token: Option<&ProgressToken>) -> Option<Listener> {
        let is_meant = |caller: &Arc<Caller>| token.zip(caller.token.get()).is_none_or(|(asked, own)| asked == own);
        let callers = self.callers.lock();
        callers.iter().rev().filter_map(Weak::upgrade).find(is_meant).map(|caller| caller.listener.clone())
    }

    fn route(&self, note: ServerNotification) {
        let listener = match &note {
            ServerNotification::ProgressNotification(progress) => {
                let Some(listener) = self.listener(Some(&progress.params.progress_token)) else { return };
                Some(listener)
            }
            ServerNotification::LoggingMessageNotification(_) => self.listener(None),
            ServerNotification::ToolListChangedNotification(_) if self.tools_changed.swap(true, Ordering::Relaxed) => {
                return;
            }
            _ => None,
        };
        match listener {
            Some(listener) => _ = listener.try_send(Interim::Note(note)),
            None => _ = self.news.send((self.launch.name.clone(), note)),
        }
    }
}

pub(super) struct Watched {
    wire: Box<dyn Wire>,
    switchboard: Arc<Switchboard>,
    window_ends: Instant,
    allowance: u32,
    /// Each message on its way holds a clone.
    unsent: Arc<()>,
    _gone: DropGuard,
}

impl Watched {
    /// `gone` is dropped after the wire is.
    pub fn new(wire: Box<dyn Wire>, switchboard: Arc<Switchboard>, gone: DropGuard) -> Self {
        Self { wire, switchboard, window_ends: Instant::now(), allowance: 0, unsent: Arc::default(), _gone: gone }
    }
}

impl Transport<RoleClient> for Watched {
    type Error = WireError;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), WireError>> + Send + 'static {
        if matches!(message, JsonRpcMessage::Request(_)) {
            self.allowance = self.allowance.saturating_add(1);
        }
        let unsent = self.unsent.clone();
        self.wire.put(message).inspect(|_| drop(unsent))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if Arc::strong_count(&self.unsent) > MAX_UNSENT {
                self.switchboard.launch.ends("stopped reading its input".into());
                return None;
            }
            if self.allowance == 0 {
                sleep_until(self.window_ends).await;
                (self.window_ends, self.allowance) = (Instant::now() + WINDOW, MESSAGES_PER_WINDOW);
            }
            let message = self.wire.take().await?;
            self.allowance -= 1;
            match message {
                JsonRpcMessage::Notification(message) if !is_for_rmcp(&message.notification) => {
                    self.switchboard.route(message.notification);
                    // The listener gets its turn before more arrives than it can hold.
                    tokio::task::yield_now().await;
                }
                message => return Some(message),
            }
        }
    }

    async fn close(&mut self) -> Result<(), WireError> {
        self.wire.hang_up().map(Ok).await
    }
}

fn is_for_rmcp(note: &ServerNotification) -> bool {
    matches!(
        note,
        ServerNotification::CancelledNotification(_) | ServerNotification::SubscriptionsAcknowledgedNotification(_)
    )
}
