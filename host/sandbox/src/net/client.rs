//! HTTP under a grant.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderName, Method, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper_util::client::proxy::matcher::Intercept;
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Body, Certificate, Proxy, Request, Response, redirect};
use url::{Host, Origin, Url};

use super::{NetError, look_up, route};
use crate::Confinement;

/// The most bytes in the body of a request or a response.
pub const MAX_BODY_BYTES: usize = 64 << 20;

const MAX_REDIRECTS: usize = 10;

/// The most servers that one run keeps an idle connection to.
const MAX_ORIGINS: usize = 8;

/// Headers that could address another host than the URL does, or change the protocol.
const RESERVED_HEADERS: [HeaderName; 5] =
    [header::HOST, header::CONNECTION, header::PROXY_AUTHORIZATION, header::TRANSFER_ENCODING, header::UPGRADE];

/// Variables that name a PEM file of further CAs to trust.
const CA_VARIABLES: [&str; 4] = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

/// One run's HTTP client. It costs nothing until it is used, and shares no connection with another run.
#[derive(Debug, Clone)]
pub struct Client {
    confinement: Confinement,
    origins: Arc<Mutex<HashMap<Origin, reqwest::Client>>>,
}

impl Client {
    /// A client that reaches what `confinement` grants, and records there what it refuses.
    pub fn new(confinement: Confinement) -> Self {
        Self { confinement, origins: Arc::default() }
    }

    /// Sends a request and follows redirects, each to a granted host. One that would need a streamed
    /// body sent again is returned as the response.
    pub async fn send(&self, mut request: Request) -> Result<Response, NetError> {
        for _ in 0..=MAX_REDIRECTS {
            let again = request.try_clone();
            let response = self.send_once(request).await?;
            match again.and_then(|request| redirected(request, &response)) {
                Some(next) => request = next,
                None => return Ok(response),
            }
        }
        Err(NetError::Failed(format!("more than {MAX_REDIRECTS} redirects")))
    }

    /// Sends a request, and returns even a redirect as the response.
    pub async fn send_once(&self, mut request: Request) -> Result<Response, NetError> {
        // TRACE would echo the proxy's credentials.
        if matches!(*request.method(), Method::CONNECT | Method::TRACE) {
            return Err(NetError::Invalid(format!("the method {} is not supported", request.method())));
        }
        for name in RESERVED_HEADERS {
            request.headers_mut().remove(name);
        }
        if request.body().is_none_or(|body| body.as_bytes().is_some()) {
            request.headers_mut().remove(header::CONTENT_LENGTH);
        }
        Ok(self.kept_for(request.url()).await?.execute(request).await?)
    }

    /// A client for a library that wants its own, such as an MCP transport. Only the origin of `url` has
    /// been checked, so use it for no other. It follows [`redirects_within_origin`].
    pub async fn for_origin(&self, url: &Url) -> Result<reqwest::Client, NetError> {
        self.new_for(url, redirects_within_origin()).await
    }

    async fn new_for(&self, url: &Url, redirects: redirect::Policy) -> Result<reqwest::Client, NetError> {
        let (Origin::Tuple(scheme, host, port), "http" | "https") = (url.origin(), url.scheme()) else {
            return Err(NetError::Invalid("the URL must start with http:// or https://".into()));
        };
        let proxy = route(&self.confinement, &scheme, &host, port).await?;
        let resolver = Resolver { confinement: self.confinement.clone(), host, port };
        // Reading the system's certificates takes milliseconds.
        let building = tokio::task::spawn_blocking(move || build(resolver, proxy, scheme == "https", redirects));
        building.await.map_err(std::io::Error::from)?
    }

    async fn kept_for(&self, url: &Url) -> Result<reqwest::Client, NetError> {
        let origin = url.origin();
        if let Some(client) = self.origins.lock().get(&origin) {
            return Ok(client.clone());
        }
        let client = self.new_for(url, redirect::Policy::none()).await?;
        let mut origins = self.origins.lock();
        if origins.len() == MAX_ORIGINS {
            origins.clear();
        }
        origins.insert(origin, client.clone());
        Ok(client)
    }
}

/// Follows the redirects that keep a request whole and its headers with one server, as from `/mcp` to `/mcp/`.
pub fn redirects_within_origin() -> redirect::Policy {
    redirect::Policy::custom(|attempt| {
        let keeps_request = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        if keeps_request && stays && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}

/// Reads a response's body, of at most [`MAX_BODY_BYTES`].
pub async fn read_body(response: Response) -> Result<Bytes, NetError> {
    match Limited::new(Body::from(response), MAX_BODY_BYTES).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) => Err(match error.downcast::<reqwest::Error>() {
            Ok(error) => (*error).into(),
            Err(_) => NetError::Invalid(format!("the response is larger than {} MiB", MAX_BODY_BYTES >> 20)),
        }),
    }
}

/// One client per origin, because a resolver is not told the port, which the grant needs.
pub(super) fn build(
    resolver: Resolver,
    proxy: Option<Intercept>,
    is_tls: bool,
    redirects: redirect::Policy,
) -> Result<reqwest::Client, NetError> {
    let credentials = resolver.confinement.grant.rights.credentials.iter();
    let credentials = credentials.filter_map(|credential| credential.header_for(is_tls, &resolver.host, resolver.port));
    let mut builder = reqwest::Client::builder()
        .default_headers(credentials.collect())
        .user_agent(concat!("plugward/", env!("CARGO_PKG_VERSION")))
        .redirect(redirects)
        .pool_max_idle_per_host(1)
        .no_proxy();
    if is_tls || proxy.as_ref().is_some_and(|proxy| proxy.uri().scheme_str() == Some("https")) {
        for variable in CA_VARIABLES {
            builder = builder.tls_certs_merge(certificates(&resolver.confinement, variable)?);
        }
    } else {
        builder = builder.tls_certs_only([]);
    }
    let builder = match proxy {
        None => builder.dns_resolver(resolver),
        Some(proxy) => {
            let through = Proxy::all(proxy.uri().to_string())?;
            builder.proxy(proxy.basic_auth().cloned().into_iter().fold(through, Proxy::custom_http_auth))
        }
    };
    Ok(builder.build()?)
}

fn certificates(confinement: &Confinement, variable: &str) -> Result<Vec<Certificate>, NetError> {
    let Some(path) = confinement.caller.get(variable).filter(|path| !path.is_empty()) else { return Ok(Vec::new()) };
    let invalid = |cause: &dyn std::fmt::Display| NetError::Invalid(format!("{variable} is not usable: {cause}"));
    let pem = plugward_formats::text::read(path.as_ref()).map_err(|error| invalid(&error))?;
    Certificate::from_pem_bundle(pem.as_bytes()).map_err(|error| invalid(&error))
}

/// The request that `response` redirects to, as browsers make it.
fn redirected(mut request: Request, response: &Response) -> Option<Request> {
    let becomes_get = match response.status() {
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => request.method() == Method::POST,
        StatusCode::SEE_OTHER => request.method() != Method::HEAD,
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => false,
        _ => return None,
    };
    let location = response.headers().get(header::LOCATION)?;
    let url = request.url().join(str::from_utf8(location.as_bytes()).ok()?).ok()?;
    if becomes_get {
        (*request.method_mut(), *request.body_mut()) = (Method::GET, None);
        request.headers_mut().remove(header::CONTENT_TYPE);
    }
    if url.origin() != request.url().origin() {
        // A credential can be in a header of any name, so keep only those known to hold none.
        let kept = [header::ACCEPT, header::CONTENT_TYPE, header::RANGE, header::USER_AGENT];
        let headers = kept.into_iter().filter_map(|name| Some((name.clone(), request.headers().get(name)?.clone())));
        *request.headers_mut() = headers.collect();
    }
    *request.url_mut() = url;
    Some(request)
}

/// Looks one host up for each new connection, so the address that is checked is the one dialled.
#[derive(Clone)]
pub(super) struct Resolver {
    pub confinement: Confinement,
    pub host: Host,
    pub port: u16,
}

impl Resolve for Resolver {
    fn resolve(&self, _: Name) -> Resolving {
        let Self { confinement, host, port } = self.clone();
        Box::pin(async move { Ok(Box::new(look_up(&confinement, host, port).await?.into_iter()) as Addrs) })
    }
}
