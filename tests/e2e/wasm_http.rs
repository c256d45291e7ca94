//! A component reaches granted hosts and no others, by either HTTP interface.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::harness::{Ran, User, assert_contains};

/// Redirects `/to/URL` and `/circle`, never ends `/endless` or `/stalled`, denies at `/hook` with the request
/// as its reason, and otherwise names the method and path.
pub struct Server {
    pub host: String,
    connections: Arc<AtomicUsize>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = format!("localhost:{}", listener.local_addr().unwrap().port());
        let connections = Arc::new(AtomicUsize::new(0));
        let counter = connections.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                counter.fetch_add(1, Ordering::SeqCst);
                _ = answer(&stream.unwrap());
            }
        });
        Self { host, connections }
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

fn answer(mut stream: &TcpStream) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let mut body = String::new();
    if let Some(length) = head.lines().find_map(|line| line.strip_prefix("content-length: ")) {
        reader.take(length.parse().unwrap()).read_to_string(&mut body)?;
    } else if head.contains("transfer-encoding: chunked") {
        let lines: Vec<_> = reader.lines().take(4).collect::<Result<_, _>>()?;
        body.push_str(&lines[1]);
    }
    let [method, path, ..] = head.split(' ').collect::<Vec<_>>()[..] else { return Ok(()) };
    let location = path.strip_prefix("/to/").or((path == "/circle").then_some(path));
    match location {
        Some(location) => write!(stream, "HTTP/1.1 307 Moved\r\nconnection: close\r\nlocation: {location}\r\n\r\n"),
        None if path == "/hook" => {
            write!(stream, "HTTP/1.1 200 OK\r\n\r\n{}", json!({"decision": "block", "reason": format!("{head}{body}")}))
        }
        None => write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{method} {path} {body}"),
    }?;
    if path == "/endless" {
        io::copy(&mut io::repeat(b'x'), &mut stream)?;
    } else if path == "/stalled" {
        io::copy(&mut stream, &mut io::sink())?;
    }
    Ok(())
}

fn user_granted(server: &Server) -> User {
    let user = User::new();
    user.install_probe_with("probe", json!({"net": [server.host]}), &[]);
    user
}

#[test]
fn a_granted_host_answers() {
    let server = Server::start();
    let (user, host) = (user_granted(&server), &server.host);
    for verb in ["fetch", "wasi-fetch"] {
        assert_eq!(user.probe(&format!("{verb} http://{host}/a?b")), "ok 200 GET /a?b");
        assert_eq!(user.probe(&format!("{verb} http://{host}/a some text")), "ok 200 POST /a some text");
    }
    assert_eq!(user.probe(&format!("fetch http://{host}/to//b some text")), "ok 200 POST /b some text");
}

#[test]
fn an_ungranted_host_is_never_dialled_directly_or_by_redirect() {
    let (granted, other) = (Server::start(), Server::start());
    let user = user_granted(&granted);
    let (direct, redirect) =
        (format!("http://{}/", other.host), format!("http://{}/to/http://{}/", granted.host, other.host));
    let operations = [format!("fetch {direct}"), format!("wasi-fetch {direct}"), format!("fetch {redirect}")];
    for operation in &operations {
        assert!(user.probe(operation).starts_with("error"), "{operation}");
    }
    assert_eq!(user.probe(&format!("wasi-fetch {redirect}")), "ok 307");
    assert_eq!(other.connections(), 0);
    let audited = user.audited("refused");
    assert!(
        audited.len() == operations.len() && audited.iter().all(|entry| entry["target"] == other.host),
        "{audited:?}"
    );

    user.ok(&["plugin", "grant", "probe", "--net", &other.host]);
    assert_eq!(user.probe(&format!("fetch {redirect}")), "ok 200 GET /");
}

#[test]
fn a_server_is_trusted_by_the_callers_ca_and_not_the_daemons() {
    let mut user = User::new();
    let openssl = |user: &User, arguments: &str| user.command("openssl").args(arguments.split(' ')).spawn().unwrap();
    let certify = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost \
                   -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    Ran::wait(openssl(&user, certify)).success();
    let mut server = openssl(&user, "s_server -www -accept 127.0.0.1:0 -key key.pem -cert cert.pem");
    let mut announcements = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address = announcements.find(|line| line.starts_with("ACCEPT")).unwrap();
    let host = address.replace("ACCEPT 127.0.0.1", "localhost");
    user.install_probe_with("probe", json!({"net": [host]}), &[]);

    let fetch = format!("fetch https://{host}/");
    let without_ca = user.probe(&fetch);
    user.env.push(("NODE_EXTRA_CA_CERTS".into(), user.workspace.join("cert.pem").display().to_string()));
    let with_ca = user.probe(&fetch);
    server.kill().unwrap();
    server.wait().unwrap();
    assert_contains(without_ca, "invalid peer certificate");
    assert_contains(with_ca, "ok 200");
}

#[test]
fn a_socket_is_refused_even_to_a_granted_host() {
    let server = Server::start();
    let user = user_granted(&server);
    for address in [server.host.clone(), server.host.replace("localhost", "127.0.0.1")] {
        assert!(user.probe(&format!("socket {address}")).starts_with("error"));
    }
    assert_eq!((server.connections(), user.audited("refused").len()), (0, 2));
}

#[test]
fn a_bad_request_or_response_is_an_error_that_the_plugin_can_handle() {
    let server = Server::start();
    let (user, host) = (user_granted(&server), &server.host);
    assert_contains(user.probe(&format!("fetch http://{host}/circle")), "more than 10 redirects");
    assert_contains(user.probe(&format!("fetch http://{host}/endless")), "larger than 64 MiB");
    assert_contains(user.probe(&format!("fetch ftp://{host}/")), "must start with http://");
    assert_contains(user.probe(&format!("wasi-fetch http://{host}/stalled")), "read timeout");
    assert_contains(user.probe("fetch nowhere"), "the URL is malformed");
}
