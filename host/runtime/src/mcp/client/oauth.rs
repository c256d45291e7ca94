//! A remote server's login: where its tokens are kept, and which hosts signing in may reach.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use plugward_formats::dirs;
use plugward_formats::permission::{HostPattern, Right, is_local};
use plugward_sandbox::{Confinement, net};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, CredentialRefreshGuard, CredentialStore, OAuthClientConfig,
    OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRedirectPolicy, OAuthHttpRequest, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use url::Url;

use super::Server;
use super::launch::widened;
use super::remote::Remote;
use crate::store::{Record, Secret, Vault};
use crate::{Digest, Session};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

const OWN_METADATA: &str = "/.well-known/oauth-authorization-server";

/// The key of a login among its plugin's secrets. It names the URL, so no other address gets the token.
pub(super) fn login_key(server: &Server, url: &Url) -> String {
    format!("{}{}", login_prefix(&server.declaration.name), Digest::of(url.as_str()).hex())
}

/// The logins of the server that its plugin calls `name`, at any URL.
pub(super) fn login_keys<'a>(
    record: &'a Record,
    name: &str,
) -> impl Iterator<Item = (&'a String, &'a Vault)> + use<'a> {
    let prefix = login_prefix(name);
    record.secrets.iter().filter(move |(key, _)| key.strip_prefix(&prefix).is_some_and(|rest| !rest.contains(':')))
}

fn login_prefix(name: &str) -> String {
    format!("login:{name}:")
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Login {
    pub credentials: Option<StoredCredentials>,
    pub client_secret: Option<String>,
    /// How the server asked for it, which may be the only word of where its metadata is.
    pub challenge: Option<String>,
}

/// One login in the vault, with a copy in memory, since rmcp asks for it before every request.
pub(super) struct Tokens {
    secret: Secret,
    pub login: Mutex<Login>,
    lock_folder: PathBuf,
}

impl Tokens {
    pub fn new(session: &Session, server: &Server, key: &str, vault: Vault, login: Login) -> Self {
        let secret = session.runtime.0.store.secret(&server.record, key, vault);
        Self { secret, login: Mutex::new(login), lock_folder: session.runtime.dirs().run() }
    }

    /// The user's login at `url`, if they have signed in.
    pub fn stored(session: &Session, server: &Server, url: &Url) -> Result<Option<Self>> {
        let key = login_key(server, url);
        let Some(&vault) = server.record.secrets.get(&key) else { return Ok(None) };
        let tokens = Self::new(session, server, &key, vault, Login::default());
        tokens.reload()?;
        Ok(Some(tokens))
    }

    fn reload(&self) -> Result<()> {
        // A damaged login is as good as none: the user is asked to sign in.
        *self.login.lock() = self.secret.read()?.and_then(|it| serde_json::from_value(it).ok()).unwrap_or_default();
        Ok(())
    }

    fn replace(&self, credentials: Option<StoredCredentials>) -> Result<()> {
        let mut login = self.login.lock();
        login.credentials = credentials;
        self.secret.write(&serde_json::to_value(&*login)?)
    }
}

#[async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.login.lock().credentials.clone())
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.replace(Some(credentials)).map_err(store_error)
    }

    /// rmcp clears a login when discovery names another issuer, which a passing fault can also cause.
    async fn clear(&self) -> Result<(), AuthError> {
        self.login.lock().credentials = None;
        Ok(())
    }

    /// A refresh token often works only once, and each of the user's agents has a plugward of its own.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let folder = self.lock_folder.clone();
        let lock = move || {
            dirs::create_private(&folder)?;
            let file = File::create(folder.join("login.lock"))?;
            file.lock().map(|()| file)
        };
        let file = tokio::task::spawn_blocking(lock).await.map_err(store_error)?.map_err(store_error)?;
        self.reload().map_err(store_error)?;
        Ok(Some(CredentialRefreshGuard::new(file)))
    }
}

fn store_error(error: impl std::fmt::Display) -> AuthError {
    AuthError::CredentialStoreError(format!("{error:#}"))
}

/// What signs requests to `remote`, and refreshes its tokens. With none, it signs nothing.
pub(super) async fn resume(remote: &Remote, tokens: Option<Tokens>) -> Result<AuthorizationManager> {
    let Some(tokens) = tokens else { return manager(remote).await };
    let Login { credentials, client_secret, challenge } = tokens.login.lock().clone();
    let mut manager = discover(remote, challenge.as_deref()).await?;
    manager.set_credential_store(tokens);
    if manager.initialize_from_store().await?
        && let Some((credentials, secret)) = credentials.zip(client_secret)
    {
        let client = OAuthClientConfig::new(credentials.client_id, remote.url.as_str());
        manager.configure_client(client.with_client_secret(secret))?;
    }
    Ok(manager)
}

/// Finds out where the users of `remote` sign in.
pub(super) async fn discover(remote: &Remote, challenge: Option<&str>) -> Result<AuthorizationManager> {
    let mut manager = manager(remote).await?;
    let is_own = |issuer: &str| Url::parse(issuer).is_ok_and(|issuer| issuer.origin() == remote.url.origin());
    let metadata = match manager.resolve_metadata_from_challenge(challenge).await {
        // Under protocol 2025-03-26 a server is its own issuer, and may name itself by a path.
        Err(AuthError::AuthorizationServerMismatch { expected_issuer, received_issuer })
            if is_own(&expected_issuer) && is_own(&received_issuer) =>
        {
            let request = reqwest::Request::new(http::Method::GET, remote.url.join(OWN_METADATA)?);
            let response = net::Client::new(remote.network.clone()).send_once(request).await?;
            let metadata: AuthorizationMetadata = serde_json::from_slice(&net::read_body(response).await?)?;
            ensure!(metadata.issuer == Some(received_issuer), "it names two different issuers");
            metadata
        }
        resolved => resolved?.metadata,
    };
    manager.set_metadata(metadata);
    Ok(manager)
}

async fn manager(remote: &Remote) -> Result<AuthorizationManager> {
    let http = SignInHttp { network: remote.network.clone(), is_server_local: is_on_this_machine(&remote.url) };
    Ok(AuthorizationManager::new_with_oauth_http_client(remote.url.clone(), Arc::new(http)).await?)
}

pub(super) fn is_on_this_machine(url: &Url) -> bool {
    url.host().is_some_and(|host| is_local(&host.to_owned()))
}

/// The server chooses where its users sign in. That may be any public host, but is on this machine
/// only if the server is, and in a private network only with a grant.
struct SignInHttp {
    network: Confinement,
    is_server_local: bool,
}

impl SignInHttp {
    async fn send(&self, request: OAuthHttpRequest) -> Result<http::Response<Vec<u8>>> {
        let follows_redirects = request.redirect_policy == OAuthHttpRedirectPolicy::Follow;
        let mut request = reqwest::Request::try_from(request.request)?;
        *request.timeout_mut() = Some(REQUEST_TIMEOUT);
        let url = request.url();
        let reach = match self.is_server_local && is_on_this_machine(url) {
            true => HostPattern::Exact(url.host().context("no host")?.to_owned(), url.port_or_known_default()),
            false => HostPattern::AnyPublic,
        };
        let client = net::Client::new(widened(&self.network, [Right::Net(reach)]));
        let response = if follows_redirects { client.send(request).await? } else { client.send_once(request).await? };

        let mut answer = http::Response::new(Vec::new());
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        // Discovery also probes the server itself, whose stream of events has no end.
        let content_type = answer.headers().get(http::header::CONTENT_TYPE);
        if !content_type.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream")) {
            *answer.body_mut() = net::read_body(response).await?.into();
        }
        Ok(answer)
    }
}

impl OAuthHttpClient for SignInHttp {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async { Ok(self.send(request).await?) })
    }
}
