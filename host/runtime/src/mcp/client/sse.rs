//! The HTTP transport of protocol 2024-11-05, which rmcp has dropped and published plugins have not:
//! one stream of events from the server, whose first says where to post.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use futures::stream::BoxStream;
use http::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpError};
use url::Url;

type Error = StreamableHttpError<reqwest::Error>;

pub(super) struct Legacy {
    client: AuthClient<reqwest::Client>,
    endpoint: Arc<str>,
    headers: HashMap<HeaderName, HeaderValue>,
    events: BoxStream<'static, String>,
}

impl Legacy {
    pub async fn connect(
        client: AuthClient<reqwest::Client>,
        url: &Url,
        headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<Self> {
        let events = client.get_stream(url.as_str().into(), None, None, None, headers.clone()).await;
        let events = events.context("cannot be reached")?.take_while(|event| std::future::ready(event.is_ok()));
        let mut events = events.filter_map(async |event| event.ok()?.data).boxed();
        let endpoint =
            events.next().await.and_then(|path| url.join(&path).ok()).context("did not say where to post")?;
        // Only this origin has been checked, and only it may have the headers.
        ensure!(endpoint.origin() == url.origin(), "asked for messages to be posted to another host");
        Ok(Self { client, endpoint: endpoint.as_str().into(), headers, events })
    }
}

impl Transport<RoleClient> for Legacy {
    type Error = Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), Error>> + Send + 'static {
        let (client, endpoint, headers) = (self.client.clone(), self.endpoint.clone(), self.headers.clone());
        async move { client.post_message(endpoint, message, None, None, headers).await.map(drop) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            match serde_json::from_str(&self.events.next().await?) {
                Ok(message) => return Some(message),
                Err(_) => tokio::task::yield_now().await,
            }
        }
    }

    async fn close(&mut self) -> Result<(), Error> {
        Ok(())
    }
}
