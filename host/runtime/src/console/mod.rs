//! A page on this machine for skills, plugins and what hooks do.
//!
//! The page can approve code, so three things guard it: it listens only on loopback, it answers only under
//! its own name and origin, and its API wants a token that no other user and no plugin can read.

mod api;
mod editor;
mod markup;

use std::io::Write;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http::{HeaderName, StatusCode, header};
use plugward_formats::{dirs, text};
use serde_json::json;
use tempfile::NamedTempFile;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{Caller, Digest, Session};

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Path, type and content.
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/console.css", "text/css; charset=utf-8", include_str!("page/console.css")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/activity.js", SCRIPT, include_str!("page/activity.js")),
    ("/api.js", SCRIPT, include_str!("page/api.js")),
    ("/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/editor.js", SCRIPT, include_str!("page/editor.js")),
    ("/main.js", SCRIPT, include_str!("page/main.js")),
    ("/plugins.js", SCRIPT, include_str!("page/plugins.js")),
    ("/skills.js", SCRIPT, include_str!("page/skills.js")),
];

/// Plugins write much of what the page shows. With these, the browser itself refuses to read text as markup.
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// A console that is being served, until this is dropped.
pub struct Console {
    /// Its address, with the token. Browsers send nobody the part that holds that.
    pub url: String,
    doorway: NamedTempFile,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Console {
    /// A private file that leads to [`Self::url`]. Give this to a browser, as any user can read a program's arguments.
    pub fn doorway(&self) -> &Path {
        self.doorway.path()
    }
}

struct Served {
    session: Session,
    caller: Caller,
    /// Comparing digests takes no longer for a nearly right token.
    authorization: Digest,
    hosts: [String; 2],
}

impl Session {
    /// Serves the console for this session's workspace, on `port` or with 0 on any that is free.
    pub async fn serve_console(&self, port: u16, caller: &Caller) -> Result<Console> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
        let (address, token) = (listener.local_addr()?, uuid::Uuid::new_v4().simple());
        let served = Arc::new(Served {
            session: self.clone(),
            caller: caller.clone(),
            authorization: Digest::of(format!("Bearer {token}")),
            hosts: [address.to_string(), format!("localhost:{}", address.port())],
        });
        let router = FILES.iter().fold(Router::new(), |router, &(path, kind, content)| {
            router.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], content)))
        });
        let router = router
            .route("/api", post(answer))
            .layer(DefaultBodyLimit::max(2 * text::MAX_FILE_BYTES as usize))
            .layer(middleware::from_fn_with_state(served.clone(), guard))
            .with_state(served);

        let (url, folder) = (format!("http://{address}/#token={token}"), self.runtime.dirs().run());
        dirs::create_private(&folder)?;
        let mut doorway = NamedTempFile::with_suffix_in(".html", folder)?;
        write!(doorway, r#"<!doctype html><meta http-equiv="refresh" content="0; url={url}">"#)?;
        let server = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()));
        Ok(Console { url, doorway, _server: server })
    }
}

/// Any web page can reach a loopback port, under a name of its own or from an origin of its own.
async fn guard(State(served): State<Arc<Served>>, request: Request, next: Next) -> Response {
    let [host, origin, authorization] = [header::HOST, header::ORIGIN, header::AUTHORIZATION]
        .map(|name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default()));
    let is_own_host = served.hosts.iter().any(|own| Some(&**own) == host);
    let response = if !is_own_host || origin.is_some_and(|origin| origin.strip_prefix("http://") != host) {
        failure(StatusCode::FORBIDDEN, "The console answers only its own page.")
    } else if request.uri().path() == "/api" && authorization.map(Digest::of) != Some(served.authorization) {
        failure(StatusCode::UNAUTHORIZED, "Open the address that `plugward console` printed, which holds the key.")
    } else {
        next.run(request).await
    };
    (HEADERS, response).into_response()
}

async fn answer(State(served): State<Arc<Served>>, Json(request): Json<api::Request>) -> Response {
    match api::answer(&served.session, &served.caller, request).await {
        Ok(answer) => Json(answer).into_response(),
        Err(error) => failure(StatusCode::UNPROCESSABLE_ENTITY, &format!("{error:#}")),
    }
}

fn failure(status: StatusCode, cause: &str) -> Response {
    (status, Json(json!({"error": cause}))).into_response()
}
