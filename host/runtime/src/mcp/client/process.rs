//! A server that is a confined child process.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use indexmap::IndexMap;
use plugward_sandbox::process::{Child, Command};
use rmcp::RoleClient;
use rmcp::model::{CallToolResult, ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult};
use rmcp::transport::Transport;
use serde::Deserialize;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::launch::Launch;
use super::{Layer, Server};
use crate::Session;
use crate::mcp::lines;
use crate::policy::{Action, Tier};

/// Many servers print a banner or a log where only messages belong. This many lines in a row are junk.
const MAX_JUNK_LINES: usize = 10_000;

/// How long a server has to exit once its input or output is closed.
const GRACE: Duration = Duration::from_millis(500);

pub(super) struct Process {
    child: Child,
    input: lines::Writer<RoleClient, ChildStdin>,
    output: lines::Reader<ChildStdout>,
    errors: AbortOnDropHandle<()>,
    junk_lines: usize,
    launch: Arc<Launch>,
}

/// A command of `server`'s, under its grant and in the workspace, if policy allows one at all.
pub(super) fn command(session: &Session, server: &Server, launch: &Launch, words: &[String]) -> Result<Command> {
    let denied = |denial| anyhow!("cannot start, as {denial}");
    session.runtime.decide(Action::UseTier(Tier::Process)).map_err(denied)?;
    server.plugin.check_unchanged(&session.runtime)?;
    let confinement = launch.confinement.clone();
    let data = confinement.grant.rights.data.clone().context("has no data folder")?;
    let unconfined = confinement.grant.check_unconfined(&server.declaration.part_id()).is_ok();
    let cwd = session.folder().map_or(data, Path::to_owned);
    Ok(Command { unconfined, ..Command::new(&words[0], &words[1..], cwd, confinement) })
}

impl Process {
    pub async fn start(
        session: &Session,
        server: &Server,
        launch: &Arc<Launch>,
        words: &[&String],
        env: &IndexMap<String, String>,
        cwd: Option<&str>,
    ) -> Result<Self> {
        let mut words = words.iter().map(|word| launch.fill(word)).collect::<Result<Vec<_>>>()?;
        let package = (server.layer == Layer::Plugin).then_some(&*server.plugin.package.root);
        if let (Some(package), None) = (package, cwd) {
            words.iter_mut().take(2).for_each(|word| anchor(word, package));
        }
        let mut command = command(session, server, launch, &words)?;
        if let Some(cwd) = cwd {
            command.cwd = package.unwrap_or(&command.cwd).join(launch.fill(cwd)?);
        }
        let mut variables: IndexMap<_, _> = launch.confinement.supplied.iter().collect();
        let declared = launch.fill_entries(env)?;
        variables.extend(declared.iter().map(|(name, value)| (&**name, &**value)));
        command.confinement.supplied = variables.into_iter().collect();

        let mut child = command.spawn().await?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), errors) = pipes.context("has no pipes")?;
        Ok(Self {
            child,
            input: lines::writer(input),
            output: lines::Reader::new(output),
            errors: AbortOnDropHandle::new(tokio::spawn(overhear(errors, launch.clone()))),
            junk_lines: 0,
            launch: launch.clone(),
        })
    }

    /// The next message, or why there will be no more.
    async fn next(&mut self) -> Result<ServerJsonRpcMessage, String> {
        while self.junk_lines < MAX_JUNK_LINES {
            // A child that it left behind may keep the pipe open.
            let exit = async { (self.child.wait().await, sleep(GRACE).await) };
            let line = tokio::select! {
                biased;
                line = self.output.next() => line.map_err(|error| format!("sent {error}"))?,
                _ = exit => None,
            };
            let Some(line) = line else { return Err(self.cause_of_death().await) };
            if let Ok(message) = decode(&line) {
                self.junk_lines = 0;
                return Ok(message);
            }
            self.junk_lines += 1;
            self.launch.overhear(&line);
            tokio::task::yield_now().await;
        }
        Err(format!("printed {MAX_JUNK_LINES} lines that are not MCP"))
    }

    async fn cause_of_death(&mut self) -> String {
        let exit = timeout(GRACE, self.child.wait()).await;
        if !self.errors.is_finished() {
            _ = timeout(GRACE, &mut self.errors).await;
        }
        match exit {
            Ok(Ok(code)) => format!("exited with code {code}"),
            Ok(Err(failure)) => failure.to_string(),
            Err(_) => "closed its output".into(),
        }
    }
}

impl Transport<RoleClient> for Process {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let sending = self.input.send(message);
        // A write fails when the server has ended, and reading tells how.
        async { sending.await.or(Ok(())) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.next().await.map_err(|cause| self.launch.ends(cause)).ok()
    }

    async fn close(&mut self) -> io::Result<()> {
        _ = timeout(GRACE, async { (self.input.close().await, self.child.wait().await) }).await;
        self.child.kill().await;
        Ok(())
    }
}

/// Plugins name their own program or script by a relative path, though servers start in the workspace.
fn anchor(word: &mut String, package: &Path) {
    let shipped: PathBuf = package.join(&*word).components().collect();
    if let Some(path) = shipped.to_str().filter(|_| shipped.is_file()) {
        *word = path.to_owned();
    }
}

/// Nearly every message is a tool's result, which rmcp would try as fifteen others first.
fn decode(line: &[u8]) -> serde_json::Result<ServerJsonRpcMessage> {
    #[derive(Deserialize)]
    struct Called {
        id: RequestId,
        result: CallToolResult,
    }
    match serde_json::from_slice(line) {
        Ok(Called { id, result }) => Ok(ServerJsonRpcMessage::response(ServerResult::CallToolResult(result), id)),
        Err(_) => serde_json::from_slice(line),
    }
}

/// Keeps the pipe empty, at a pace that leaves a flood no way to keep this process busy.
async fn overhear(mut errors: ChildStderr, launch: Arc<Launch>) {
    let mut buffer = vec![0; 16 << 10];
    while let Ok(count @ 1..) = errors.read(&mut buffer).await {
        launch.overhear(&buffer[..count]);
        sleep(Duration::from_millis(1)).await;
    }
}
