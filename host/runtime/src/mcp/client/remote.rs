//! A server at a URL.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderName, HeaderValue};
use indexmap::IndexMap;
use plugward_formats::mcp::{self, Protocol};
use plugward_formats::permission::{HostPattern, Right};
use plugward_sandbox::net::{self, NetError};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use url::Url;

use super::launch::{Launch, widened};
use super::oauth::{self, Tokens};
use super::wire::Wire;
use super::{Server, process, sse};
use crate::Session;
use crate::mcp::lines::MAX_MESSAGE_BYTES;

const HELPER_TIMEOUT: Duration = Duration::from_secs(10);

/// A remote server's declaration, filled in.
pub(super) struct Remote {
    pub url: Url,
    /// Reaches what the server's grant allows.
    pub network: plugward_sandbox::Confinement,
    headers: HashMap<HeaderName, HeaderValue>,
}

impl Remote {
    pub async fn new(session: &Session, server: &Server, launch: &Launch, declared: &mcp::Remote) -> Result<Self> {
        let url = Url::parse(launch.fill(&declared.url)?.trim()).context("has a `url` that is not valid")?;
        // Many services put the key in the path or the query.
        launch.keep_secret("url", url.as_str());
        url.query_pairs().for_each(|(name, value)| launch.keep_secret(&name, &value));
        let host = url.host().context("has a `url` with no host; start it with https://")?.to_owned();
        let own_host = Right::Net(HostPattern::Exact(host, url.port_or_known_default()));
        let network = widened(&launch.confinement, server.is_users_own().then_some(own_host));

        let mut headers = launch.fill_entries(&declared.headers)?;
        if let Some(helper) = &declared.headers_helper {
            headers.extend(run_helper(session, server, launch, helper).await?);
        }
        let mut headers: HashMap<_, _> =
            headers.iter().map(|(name, value)| header(name, value)).collect::<Result<_>>()?;
        // People copy these from a server's documentation. The transport sets them, and refuses or repeats another.
        headers.retain(|name, _| ![ACCEPT, CONTENT_TYPE].contains(name));
        Ok(Self { url, network, headers })
    }

    /// Connects, signed in if there are `tokens`.
    pub async fn connect(mut self, protocol: Protocol, tokens: Option<Tokens>) -> Result<Box<dyn Wire>> {
        if tokens.is_some() {
            self.headers.remove(&AUTHORIZATION);
        }
        if protocol == Protocol::Ws {
            bail!("speaks WebSocket, which is no part of MCP; use its streamable HTTP address");
        }
        // The refusal itself is told with the others.
        let http = net::Client::new(self.network.clone()).for_origin(&self.url).await.map_err(|error| match error {
            NetError::Refused(_) => anyhow!("is at a host that it may not reach"),
            error => anyhow!("cannot be reached: {error}"),
        })?;
        let client = AuthClient::new(http, oauth::resume(&self, tokens).await.context("has a login that failed")?);
        if protocol == Protocol::Sse {
            return Ok(Box::new(sse::Legacy::connect(client, &self.url, self.headers).await?));
        }
        let config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .custom_headers(self.headers)
            .max_json_response_size(MAX_MESSAGE_BYTES)
            .max_sse_event_size(MAX_MESSAGE_BYTES)
            .max_error_response_size(512);
        Ok(Box::new(StreamableHttpClientTransport::with_client(client, config)))
    }
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
    let invalid = || format!("has a header `{name}` with a character that HTTP does not allow");
    let mut value = HeaderValue::try_from(value.trim()).with_context(invalid)?;
    value.set_sensitive(true);
    Ok((HeaderName::try_from(name.trim()).with_context(invalid)?, value))
}

async fn run_helper(
    session: &Session,
    server: &Server,
    launch: &Launch,
    line: &str,
) -> Result<IndexMap<String, String>> {
    let command = process::command(session, server, launch, &["sh", "-c", line].map(str::to_owned))?;
    let output =
        command.run(b"", HELPER_TIMEOUT).await.map_err(|failure| anyhow!("has a `headersHelper` that {failure}"))?;
    launch.overhear(&output.stderr);
    ensure!(output.code == 0, "has a `headersHelper` that exited with code {}", output.code);
    // The parser's own message could quote a token.
    let headers: IndexMap<String, String> = serde_json::from_slice(&output.stdout)
        .ok()
        .context("has a `headersHelper` that printed no JSON object of strings")?;
    headers.iter().for_each(|(name, value)| launch.keep_secret(name, value.strip_prefix("Bearer ").unwrap_or(value)));
    Ok(headers)
}
