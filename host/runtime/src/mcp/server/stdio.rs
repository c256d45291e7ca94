//! Serves the client that started this process.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;

use anyhow::Result;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage, JsonRpcVersion2_0, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;

use super::handler::Handler;
use super::{Offer, Served};
use crate::Session;
use crate::mcp::lines;

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;

impl Session {
    /// Serves `offer` on this process's standard streams, until the client closes them.
    pub async fn serve_stdio(&self, offer: Offer) -> Result<()> {
        let (warn, (input, output)) = (offer.warn, streams());
        let transport = Stdio { input: lines::Reader::new(input), output: lines::writer(output), warn };
        match Handler(Served::start(self, offer).await?).serve(transport).await {
            Ok(service) => Ok(service.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

/// The streams, with no thread between them and the executor. Node hands a child sockets, not pipes.
fn streams() -> (Input, Output) {
    match socket(io::stdin()).zip(socket(io::stdout())) {
        Some((input, output)) => (Box::new(input), Box::new(output)),
        None => {
            let (input, output) = rmcp::transport::io::stdio_pipes();
            (Box::new(input), Box::new(output))
        }
    }
}

fn socket(stream: impl AsFd) -> Option<UnixStream> {
    let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    let is_socket = file.metadata().ok()?.file_type().is_socket();
    let socket = is_socket.then(|| std::os::unix::net::UnixStream::from(std::os::fd::OwnedFd::from(file)))?;
    socket.set_nonblocking(true).ok()?;
    UnixStream::from_std(socket).ok()
}

struct Stdio {
    input: lines::Reader<Input>,
    output: lines::Writer<RoleServer, Output>,
    warn: fn(&str),
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let line = self.input.next().await;
            let line =
                line.inspect_err(|error| (self.warn)(&format!("cannot read from the client: {error}"))).ok()??;
            match decode(&line) {
                Ok(message) => return Some(message),
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(error) => drop(tokio::spawn(self.output.send(rejection(&line, &error)))),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}

/// Nearly every message is a tool call, which rmcp would try as thirteen other requests first.
fn decode(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Call {
        #[serde(rename = "jsonrpc")]
        _version: JsonRpcVersion2_0,
        #[serde(rename = "method")]
        _method: CallToolRequestMethod,
        id: RequestId,
        params: CallToolRequestParams,
    }
    let Ok(Call { id, mut params, .. }) = serde_json::from_slice(line) else { return serde_json::from_slice(line) };
    let meta = params.meta.take();
    let mut request = CallToolRequest::new(params);
    meta.and_then(|meta| request.extensions.insert(meta));
    Ok(ClientJsonRpcMessage::request(request.into(), id))
}

fn rejection(line: &[u8], error: &serde_json::Error) -> ServerJsonRpcMessage {
    #[derive(Deserialize)]
    struct Addressed {
        id: RequestId,
    }
    let id = serde_json::from_slice(line).ok().map(|Addressed { id }| id);
    let kind = if error.is_data() { ErrorData::invalid_request } else { ErrorData::parse_error };
    ServerJsonRpcMessage::error(kind(error.to_string(), None), id)
}
