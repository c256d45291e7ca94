//! Serves clients on this machine over streamable HTTP.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::extract::Request;
use axum::response::IntoResponse;
use axum::routing::any;
use axum::serve::ListenerExt;
use http::{HeaderMap, StatusCode, header};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use uuid::Uuid;

use super::handler::Handler;
use super::{Offer, Served};
use crate::mcp::lines::MAX_MESSAGE_BYTES;
use crate::{Digest, Session};

/// Any user of the machine can reach the port, and guess as fast as it answers.
const MIN_TOKEN_LENGTH: usize = 16;

const PATH: &str = "/mcp";

/// A server that listens, and does not answer yet.
pub struct HttpServer {
    /// Where clients connect.
    pub url: String,
    /// What they must send as a bearer token.
    pub token: String,
    /// Whether to keep nothing about a client, so that any of several replicas can take its next request.
    pub is_stateless: bool,
    listener: TcpListener,
    served: Arc<Served>,
}

impl Session {
    /// Listens on a loopback address for clients that hold `token`, or else one that is made up now.
    pub async fn listen_http(&self, offer: Offer, address: SocketAddr, token: Option<&str>) -> Result<HttpServer> {
        ensure!(
            address.ip().is_loopback(),
            "{address} is not a loopback address, so the token would cross a network unencrypted; \
             listen on 127.0.0.1, behind an SSH tunnel or a TLS proxy"
        );
        let token = token.map_or_else(|| Uuid::new_v4().simple().to_string(), |token| token.trim().to_owned());
        ensure!(token.len() >= MIN_TOKEN_LENGTH, "the token is too short; give at least {MIN_TOKEN_LENGTH} characters");
        let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        let url = format!("http://{}{PATH}", listener.local_addr()?);
        Ok(HttpServer { url, token, is_stateless: false, listener, served: Served::start(self, offer).await? })
    }
}

impl HttpServer {
    /// Answers clients until the future is dropped.
    pub async fn run(self) -> Result<()> {
        let Self { token, is_stateless, listener, served, .. } = self;
        let address = listener.local_addr()?;
        // A web page can reach a loopback port, under a name of its own or from an origin of its own.
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(["localhost".to_owned(), address.ip().to_string()])
            .with_allowed_origins(["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"])
            .with_legacy_session_mode(!is_stateless)
            .with_max_request_body_bytes(MAX_MESSAGE_BYTES);
        let new_handler = move || Ok(Handler(served.clone()));
        let service = StreamableHttpService::new(new_handler, Arc::new(LocalSessionManager::default()), config);
        // Comparing digests takes no longer for a nearly right token.
        let expected = Digest::of(token);
        let answer = async move |request: Request| match bearer_token(request.headers()).map(Digest::of) {
            Some(given) if given == expected => service.handle(request).await.into_response(),
            _ => {
                let advice = "send the server's token, as `Authorization: Bearer TOKEN`\n";
                (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], advice).into_response()
            }
        };
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        Ok(axum::serve(listener, Router::new().route(PATH, any(answer))).await?)
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}
