//! What a client is told unasked: that a list has changed, and what the server behind has said.

use std::sync::{Arc, Weak};
use std::time::Duration;

use rmcp::model::{PromptListChangedNotification, ServerNotification, ToolListChangedNotification};
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::time::{Interval, MissedTickBehavior, interval, sleep};

use super::{Content, Served};
use crate::mcp::client::News;
use crate::session::View;

/// How often the store and settings are looked at. A call always sees them as they are.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// A client lists anew for each change that it hears of, so a server may cause only so many.
const CHANGE_DELAY: Duration = Duration::from_millis(100);

pub(super) struct Feed<'a> {
    served: &'a Served,
    servers: broadcast::Receiver<News>,
    polls: Interval,
    view: Weak<View>,
}

impl Served {
    pub(super) fn news(&self) -> Feed<'_> {
        let mut polls = interval(POLL_INTERVAL);
        polls.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let servers = self.session.servers().news.subscribe();
        Feed { served: self, servers, polls, view: self.current_view() }
    }

    fn current_view(&self) -> Weak<View> {
        self.session.view().as_ref().map(Arc::downgrade).unwrap_or_default()
    }
}

impl Feed<'_> {
    /// What there is to tell, which is nothing at least once in each interval.
    pub async fn next(&mut self) -> Vec<ServerNotification> {
        let tools_changed = ToolListChangedNotification::default().into();
        let news = tokio::select! {
            news = self.servers.recv() => news,
            _ = self.polls.tick() => return self.poll(),
        };
        let notification = match (news, &self.served.offer.content) {
            (Ok((server, notification)), Content::Server(served)) if server == *served => notification,
            (Ok((_, ServerNotification::ToolListChangedNotification(_))), Content::Extensions { .. }) => tools_changed,
            (Err(RecvError::Lagged(_)), _) => tools_changed,
            _ => return Vec::new(),
        };
        if notification.method().ends_with("list_changed") {
            sleep(CHANGE_DELAY).await;
        }
        vec![notification]
    }

    fn poll(&mut self) -> Vec<ServerNotification> {
        let earlier = std::mem::replace(&mut self.view, self.served.current_view());
        if earlier.ptr_eq(&self.view) {
            return Vec::new();
        }
        let has_prompts = matches!(self.served.offer.content, Content::Extensions { prompts: true, .. });
        let prompts_changed = has_prompts.then(|| PromptListChangedNotification::default().into());
        [ToolListChangedNotification::default().into()].into_iter().chain(prompts_changed).collect()
    }
}
