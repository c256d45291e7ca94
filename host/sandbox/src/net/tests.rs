use std::path::PathBuf;
use std::sync::Arc;

use plugward_formats::permission::{Kind, Right};
use reqwest::{Method, Request};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use super::*;
use crate::Environment;
use crate::grant::{Grant, Rights};

fn confinement(hosts: &[&str]) -> Confinement {
    let approved = hosts.iter().map(|host| Right::Net(host.parse().unwrap())).collect();
    let rights = Arc::new(Rights { package: PathBuf::from("/package"), approved, ..Rights::default() });
    Confinement::new(Grant { rights, places: Arc::default() }, Environment::default(), Environment::default())
}

/// A server that gives one answer. The task's result is the head of the request, in lower case.
async fn serve(answer: String) -> (u16, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let serving = async move {
        let mut stream = BufReader::new(listener.accept().await.unwrap().0);
        let mut head = String::new();
        while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
        stream.write_all(answer.as_bytes()).await.unwrap();
        head.to_lowercase()
    };
    (port, tokio::spawn(serving))
}

const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi";

fn get(port: u16, headers: &[(&'static str, &'static str)]) -> Request {
    let mut request = Request::new(Method::GET, format!("http://localhost:{port}/").parse().unwrap());
    for (name, value) in headers {
        request.headers_mut().insert(*name, value.parse().unwrap());
    }
    request
}

fn through(proxy: u16) -> Intercept {
    let caller = [("https_proxy", format!("http://user:pass@127.0.0.1:{proxy}"))].into_iter().collect();
    proxy::choose(&caller, "https", &Host::parse("example.test").unwrap()).unwrap().unwrap()
}

#[tokio::test]
async fn a_host_header_cannot_name_another_server() {
    let (port, server) = serve(OK.into()).await;
    let client = Client::new(confinement(&[&format!("localhost:{port}")]));
    let response = client.send(get(port, &[("host", "other.test")])).await.unwrap();
    assert_eq!(read_body(response).await.unwrap(), "hi");
    let head = server.await.unwrap();
    assert!(head.contains(&format!("host: localhost:{port}")) && !head.contains("other.test"), "{head}");
}

#[tokio::test]
async fn credentials_do_not_follow_a_redirect_to_another_origin() {
    let (second, server) = serve(OK.into()).await;
    let (first, _) = serve(format!("HTTP/1.1 302 Found\r\nlocation: http://localhost:{second}/next\r\n\r\n")).await;
    let client = Client::new(confinement(&[&format!("localhost:{first}"), &format!("localhost:{second}")]));
    client.send(get(first, &[("x-api-key", "secret"), ("accept", "text/plain")])).await.unwrap();
    let head = server.await.unwrap();
    assert!(head.starts_with("get /next") && head.contains("text/plain") && !head.contains("secret"), "{head}");
}

#[tokio::test]
async fn a_name_that_leads_to_this_machine_needs_a_grant_of_its_address() {
    let (port, _server) = serve(OK.into()).await;
    let confinement = confinement(&["any-public"]);
    let resolver = client::Resolver { confinement: confinement.clone(), host: Host::Domain("localhost".into()), port };
    let error =
        client::build(resolver, None, false, Default::default()).unwrap().execute(get(port, &[])).await.unwrap_err();
    assert!(matches!(error.into(), NetError::Refused(_)));
    assert_eq!(confinement.take_refusals()[0].kind, Kind::Net);
}

#[tokio::test]
async fn a_connection_needs_its_port_granted() {
    let (port, _server) = serve(OK.into()).await;
    let host = Host::parse("127.0.0.1").unwrap();
    assert!(matches!(connect(&confinement(&["localhost:1"]), &host, port).await, Err(NetError::Refused(_))));
    connect(&confinement(&[&format!("localhost:{port}")]), &host, port).await.unwrap();
}

#[test]
fn the_callers_variables_choose_the_proxy() {
    let caller = [("HTTPS_PROXY", "proxy.test:3128"), ("NO_PROXY", ".inner.test")].into_iter().collect();
    let is_proxied = |scheme, host| proxy::choose(&caller, scheme, &Host::parse(host).unwrap()).unwrap().is_some();
    assert!(is_proxied("https", "outer.test"));
    assert!(!is_proxied("http", "outer.test"));
    assert!(!is_proxied("https", "api.inner.test"));
    assert!(!is_proxied("https", "localhost"));
}

#[tokio::test]
async fn a_request_goes_through_the_proxy_with_its_credentials() {
    let ((proxy, server), (port, _origin)) = (serve(OK.into()).await, serve(String::new()).await);
    let resolver = client::Resolver { confinement: confinement(&[]), host: Host::Domain("localhost".into()), port };
    client::build(resolver, Some(through(proxy)), false, Default::default())
        .unwrap()
        .execute(get(port, &[]))
        .await
        .unwrap();
    let head = server.await.unwrap();
    assert!(head.starts_with("get http://localhost") && head.contains("proxy-authorization: basic"), "{head}");
}

#[tokio::test]
async fn a_tunnel_starts_right_after_the_proxys_answer() {
    let host = Host::parse("example.test").unwrap();
    let (proxy, server) = serve("HTTP/1.1 200 OK\r\n\r\ngreeting".into()).await;
    let mut received = String::new();
    proxy::tunnel(&through(proxy), &host, 443).await.unwrap().read_to_string(&mut received).await.unwrap();
    assert_eq!(received, "greeting");
    assert!(server.await.unwrap().starts_with("connect example.test:443 "));

    let (proxy, _) = serve("HTTP/1.1 403 Forbidden\r\n\r\n".into()).await;
    let error = proxy::tunnel(&through(proxy), &host, 443).await.unwrap_err();
    assert_eq!(error.to_string(), "the proxy answered 403 Forbidden");
}
