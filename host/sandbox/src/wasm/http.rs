//! `wasi:http` and the PluginApi's `http.send`, both over [`crate::net`].

use std::time::Duration;

use http::{HeaderName, HeaderValue, Method};
use http_body::Body as _;
use http_body_util::{BodyExt, LengthLimitError, Limited, StreamBody};
use reqwest::{Body, Request};
use wasmtime_wasi_http::{
    Error as WasiError, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

use super::Call;
use super::api::Error;
use super::api::bindings::plugward::plugin::http as api;
use super::host::{Descriptors, Host};
use crate::net::{self, Client, MAX_BODY_BYTES, NetError};

/// The most bytes in a URL, in one set of headers, and in one write to a body. The host holds each
/// for as long as the guest holds its handle.
const MAX_BUFFER_BYTES: usize = 64 << 10;

/// One call's HTTP.
pub struct Http {
    context: WasiHttpCtx,
    sender: Sender,
}

struct Sender {
    client: Client,
    connections: Descriptors,
}

impl Http {
    fn new(call: &Call) -> Box<Self> {
        let mut context = WasiHttpCtx::new();
        context.set_field_size_limit(MAX_BUFFER_BYTES);
        let client = Client::new(call.confinement.clone());
        Box::new(Self { context, sender: Sender { client, connections: Descriptors::default() } })
    }
}

impl From<NetError> for Error {
    fn from(error: NetError) -> Self {
        match error {
            NetError::Refused(refusal) => refusal.into(),
            NetError::Invalid(message) => Self::Invalid(message),
            NetError::Failed(message) => Self::Failed(message),
        }
    }
}

impl api::Host for Host {
    async fn send(&mut self, request: api::Request) -> Result<api::Response, Error> {
        let client = &self.http.get_or_insert_with(|| Http::new(&self.call)).sender.client;
        let response = client.send(parse(request).map_err(Error::Invalid)?).await?;
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        Ok(api::Response {
            status: response.status().as_u16(),
            headers: response.headers().iter().map(|(name, value)| (name.to_string(), text(value))).collect(),
            body: net::read_body(response).await?.into(),
        })
    }
}

fn parse(api::Request { method, url, headers, body }: api::Request) -> Result<Request, String> {
    let header_bytes: usize = headers.iter().map(|(name, value)| name.len() + value.len() + ": \r\n".len()).sum();
    if method.len() + url.len() + header_bytes > MAX_BUFFER_BYTES {
        return Err(format!("the URL and headers are larger than {} KiB", MAX_BUFFER_BYTES >> 10));
    }
    if body.len() > MAX_BODY_BYTES {
        return Err(format!("the body is larger than {} MiB", MAX_BODY_BYTES >> 20));
    }
    let method: Method = method.to_ascii_uppercase().parse().map_err(|_| "the method is malformed")?;
    let mut request = Request::new(method, url.parse().map_err(|error| format!("the URL is malformed: {error}"))?);
    for (name, value) in headers {
        let malformed = || format!("the header {name:?} is malformed");
        let parsed = name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok());
        let (name, value) = parsed.ok_or_else(malformed)?;
        request.headers_mut().append(name, value);
    }
    *request.body_mut() = (!body.is_empty()).then(|| body.into());
    Ok(request)
}

impl WasiHttpView for Host {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Http { context, sender } = &mut **self.http.get_or_insert_with(|| Http::new(&self.call));
        WasiHttpCtxView { hooks: sender, table: &mut self.table, ctx: context }
    }
}

type Pending<T> = Box<dyn Future<Output = Result<T, WasiError>> + Send>;

impl WasiHttpHooks for Sender {
    /// As `wasi:http` lays down, a redirect is left for the guest to follow with a new request.
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let (client, ticket) = (self.client.clone(), self.connections.ticket());
        let options = options.unwrap_or_default();
        let patience =
            options.first_byte_timeout.map(|it| it.saturating_add(options.connect_timeout.unwrap_or_default()));
        Box::new(async move {
            let ticket = ticket.map_err(|_| WasiError::ConnectionLimitReached)?;
            let request = Request::try_from(request.map(outgoing)).map_err(|_| WasiError::HttpRequestUriInvalid)?;
            let sent = tokio::time::timeout(patience.unwrap_or(Duration::MAX), client.send_once(request)).await;
            let response = sent.map_err(|_| WasiError::HttpResponseTimeout)?.map_err(|error| match error {
                NetError::Refused(_) => WasiError::HttpRequestDenied,
                other => WasiError::InternalError(Some(other.to_string())),
            })?;
            // wasmtime keeps this future for as long as the guest keeps the response.
            let holding = async move {
                let _ticket = ticket;
                std::future::pending().await
            };
            let response = http::Response::from(response).map(|body| incoming(body, options.between_bytes_timeout));
            Ok((response, Box::new(holding) as Pending<()>))
        })
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        MAX_BUFFER_BYTES
    }
}

fn outgoing(body: WasiBody) -> Body {
    if body.is_end_stream() {
        return Body::default();
    }
    Body::wrap_stream(Limited::new(body, MAX_BODY_BYTES).into_data_stream())
}

fn incoming(body: Body, between_bytes: Option<Duration>) -> WasiBody {
    let limited = Limited::new(body, MAX_BODY_BYTES).map_err(|error| match error.downcast::<LengthLimitError>() {
        Ok(_) => WasiError::HttpResponseBodySize(None),
        Err(_) => WasiError::HttpResponseIncomplete,
    });
    let Some(patience) = between_bytes else { return limited.boxed_unsync() };
    let next = move |mut body: WasiBody| async move {
        let frame = tokio::time::timeout(patience, body.frame()).await;
        Some((frame.unwrap_or(Some(Err(WasiError::ConnectionReadTimeout)))?, body))
    };
    StreamBody::new(futures::stream::unfold(limited.boxed_unsync(), next)).boxed_unsync()
}
