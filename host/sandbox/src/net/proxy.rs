//! The company's proxy, as the caller's environment describes it.

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use plugward_formats::permission::is_local;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Host;

use super::NetError;
use crate::Environment;

/// The most bytes in a proxy's answer to `CONNECT`.
const MAX_HEAD_BYTES: usize = 16 << 10;

/// The proxy for `host`, if any. A grant of `localhost` means this machine, not the proxy's.
pub(super) fn choose(caller: &Environment, scheme: &str, host: &Host) -> Result<Option<Intercept>, NetError> {
    if is_local(host) {
        return Ok(None);
    }
    let setting = |name: &str| caller.get(name).or_else(|| caller.get(&name.to_uppercase())).unwrap_or_default();
    let matcher = Matcher::builder()
        .all(setting("all_proxy"))
        .http(setting("http_proxy"))
        .https(setting("https_proxy"))
        .no(setting("no_proxy"))
        .build_strict()
        .map_err(|_| NetError::Invalid("HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not a proxy's URL".into()))?;
    let uri: Uri = format!("{scheme}://{host}").parse().map_err(|_| NetError::Invalid("malformed host".into()))?;
    Ok(matcher.intercept(&uri))
}

/// Asks the proxy for a connection to `host`.
pub(super) async fn tunnel(proxy: &Intercept, host: &Host, port: u16) -> Result<TcpStream, NetError> {
    let (Some("http"), Some(proxy_host)) = (proxy.uri().scheme_str(), proxy.uri().host()) else {
        return Err(NetError::Invalid(format!("cannot tunnel through {}; use an http:// proxy", proxy.uri())));
    };
    let mut stream = TcpStream::connect(format!("{proxy_host}:{}", proxy.uri().port_u16().unwrap_or(80))).await?;
    let mut request = format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n");
    if let Some(credentials) = proxy.basic_auth().and_then(|value| value.to_str().ok()) {
        request.extend(["Proxy-Authorization: ", credentials, "\r\n"]);
    }
    request.push_str("\r\n");
    stream.write_all(request.as_bytes()).await?;

    // A byte at a time, since what follows the head belongs to the caller.
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if head.len() == MAX_HEAD_BYTES {
            return Err(NetError::Failed("the proxy's answer is not HTTP".into()));
        }
        head.push(stream.read_u8().await?);
    }
    let head = String::from_utf8_lossy(&head);
    match head.lines().next().and_then(|line| line.split_once(' ')).unwrap_or_default() {
        (_, status) if status.starts_with('2') => Ok(stream),
        (_, status) => Err(NetError::Failed(format!("the proxy answered {status}"))),
    }
}
