//! Signing in to a remote server with a browser, and out again.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::routing::get;
use http::Uri;
use plugward_formats::mcp::{self, Transport};
use rmcp::transport::auth::{AuthorizationRequest, AuthorizationSession};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::Server;
use super::connection::Connection;
use super::launch::Launch;
use super::oauth::{self, Login, Tokens};
use super::remote::Remote;
use crate::Session;
use crate::audit::{Action, Entry};
use crate::store::Vault;

/// How long the user has to sign in.
const TIMEOUT: Duration = Duration::from_secs(600);

const CALLBACK_PATH: &str = "/callback";

impl Session {
    /// Signs in to a server by OAuth, for `scopes` beside those that it asks for. `visit` is given the
    /// page that the user must open.
    pub async fn mcp_login(&self, name: &str, scopes: &[String], visit: impl FnOnce(&str)) -> Result<()> {
        let server = self.server(name)?;
        let Transport::Remote(declared) = &server.declaration.transport else {
            bail!("the MCP server `{name}` is a local program, with nothing to sign in to");
        };
        let launch = Launch::new(self, &server);
        let signed_in = self.sign_in(&server, &launch, declared, scopes, visit).await;
        signed_in.map_err(|error| anyhow::anyhow!(launch.explain(self, &format!("did not sign you in: {error:#}"))))
    }

    /// Forgets the user's login to a server. Says whether there was one.
    pub fn mcp_logout(&self, name: &str) -> Result<bool> {
        let (server, store) = (self.server(name)?, &self.runtime.0.store);
        let logins: Vec<_> = oauth::login_keys(&server.record, &server.declaration.name).collect();
        for &(key, vault) in &logins {
            store.secret(&server.record, key, *vault).delete()?;
            store.update_record(&server.record, |record| Ok(record.secrets.remove(key)))?;
            self.record_about(&server, Action::SignedOut { server: server.name.clone() })?;
        }
        Ok(!logins.is_empty())
    }

    async fn sign_in(
        &self,
        server: &Server,
        launch: &Launch,
        declared: &mcp::Remote,
        wanted_scopes: &[String],
        visit: impl FnOnce(&str),
    ) -> Result<()> {
        let remote = Remote::new(self, server, launch, declared).await?;
        let challenge = Connection::challenge(self, server).await;
        let mut manager = oauth::discover(&remote, challenge.as_deref()).await?;

        let mut scopes = manager.select_initial_scopes(&[]).await;
        // Asking for one more scope must not cost those that the user has.
        let earlier = Tokens::stored(self, server, &remote.url)?.and_then(|it| it.login.into_inner().credentials);
        let held = earlier.filter(|_| !wanted_scopes.is_empty()).map(|it| it.granted_scopes).unwrap_or_default();
        scopes.extend(held.iter().chain(&declared.oauth.scopes).chain(wanted_scopes).cloned());
        scopes.sort();
        scopes.dedup();

        let mut callback = Callback::listen(declared.oauth.callback_port).await?;
        let fill = |text: &Option<String>| text.as_deref().map(|text| launch.fill(text)).transpose();
        let (client_id, client_secret) = match fill(&declared.oauth.client_id)? {
            Some(id) => (id, fill(&declared.oauth.client_secret)?),
            None => {
                let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
                let client = manager.register_client("plugward", &callback.url, &scopes).await;
                let client = client.context("plugward could not register itself, so set `oauth.clientId`")?;
                (client.client_id, client.client_secret)
            }
        };
        let (key, vault) = (oauth::login_key(server, &remote.url), Vault::best(self.runtime.dirs()));
        let login = Login { credentials: None, client_secret: client_secret.clone(), challenge };
        manager.set_credential_store(Tokens::new(self, server, &key, vault, login));

        let mut request = AuthorizationRequest::new(&callback.url).with_preregistered_client(client_id);
        (request.client_secret, request.scopes, request.use_initial_scopes) = (client_secret, scopes, true);
        let attempt = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
        let page = Url::parse(attempt.get_authorization_url())?;
        // The system opens other schemes with whichever program claims them.
        let is_web = page.scheme() == "https" || page.scheme() == "http" && oauth::is_on_this_machine(&page);
        ensure!(is_web, "its page for signing in is not at an https address");
        visit(page.as_str());
        let redirect =
            timeout(TIMEOUT, callback.redirect_from(&page)).await.context("the browser never came back")??;
        attempt.handle_callback_url(redirect.as_str()).await?;

        let store = &self.runtime.0.store;
        let replaced = store.update_record(&server.record, |record| Ok(record.secrets.insert(key.clone(), vault)))?;
        replaced.filter(|old| *old != vault).map_or(Ok(()), |old| store.secret(&server.record, &key, old).delete())?;
        self.record_about(server, Action::SignedIn { server: server.name.clone() })
    }

    pub(super) fn record_about(&self, server: &Server, action: Action) -> Result<()> {
        self.runtime.audit().record(Entry::new(action).about(server.plugin.name(), server.plugin.version.digest))
    }
}

/// The loopback port that the browser is sent back to.
struct Callback {
    url: String,
    visits: mpsc::Receiver<Uri>,
    _serving: AbortOnDropHandle<std::io::Result<()>>,
}

impl Callback {
    async fn listen(registered_port: Option<u16>) -> Result<Self> {
        let port = registered_port.unwrap_or(0);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen for the browser on port {port}"))?;
        // Clients that plugins register beforehand name their port under `localhost`.
        let host = if registered_port.is_some() { "localhost" } else { "127.0.0.1" };
        let url = format!("http://{host}:{}{CALLBACK_PATH}", listener.local_addr()?.port());
        let (sender, visits) = mpsc::channel(8);
        let page = async move |visit: Uri| {
            _ = sender.send(visit).await;
            "You can close this page and return to plugward.\n"
        };
        let serving = axum::serve(listener, Router::new().route(CALLBACK_PATH, get(page))).into_future();
        Ok(Self { url, visits, _serving: AbortOnDropHandle::new(tokio::spawn(serving)) })
    }

    /// Waits for the redirect that answers `page`. Any program or web page can send others.
    async fn redirect_from(&mut self, page: &Url) -> Result<Url> {
        let field = |url: &Url, name| url.query_pairs().find(|(key, _)| key == name).map(|(_, it)| it.into_owned());
        loop {
            let visit = self.visits.recv().await.context("the port for the browser has closed")?;
            let redirect = Url::parse(&format!("{}?{}", self.url, visit.query().unwrap_or_default()))?;
            match field(&redirect, "error") {
                _ if field(&redirect, "state") != field(page, "state") => {}
                Some(error) => bail!("it answered {}", field(&redirect, "error_description").unwrap_or(error)),
                None => return Ok(redirect),
            }
        }
    }
}
