//! Tries a connection as its client would use it.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use plugward_formats::hook::Client;
use plugward_formats::text;
use rmcp::ServiceExt;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::timeout;

use super::adapter;
use super::connection::Connection;
use super::offer::SERVE;
use crate::{Caller, Runtime};

/// How long the hook or the server may take. Either may have components to compile.
const PATIENCE: Duration = Duration::from_secs(60);

/// How one connected client stands.
#[derive(Debug)]
pub struct Finding {
    /// Which client.
    pub client: Client,
    /// What was seen to work or, for a problem, its cause and fix.
    pub result: Result<String>,
    /// What the client still runs outside the sandbox.
    pub outside: Vec<String>,
}

impl Runtime {
    /// Checks each connected client's files, then runs its hook and its server as the client would.
    pub async fn check_connections(&self, caller: &Caller) -> Vec<Finding> {
        let mut findings = Vec::new();
        for client in Client::ALL {
            let mut outside = Vec::new();
            let result = match Connection::load(self.dirs(), client).transpose() {
                None => continue,
                Some(Ok(connection)) => self.check(connection, caller, &mut outside).await,
                Some(Err(error)) => Err(error),
            };
            findings.push(Finding { client, result, outside });
        }
        findings
    }

    async fn check(&self, mut connection: Connection, caller: &Caller, outside: &mut Vec<String>) -> Result<String> {
        let mend = format!("run `plugward connect {}`", connection.client.name());
        let report = self.update(&mut connection, caller, true).await?;
        *outside = report.outside;
        ensure!(report.obstacles.is_empty(), "it does not use plugward; {}", report.obstacles.join("; "));
        if let Some(change) = report.changes.first() {
            bail!("{} is not as plugward left it; {mend}", change.path.display());
        }
        let tried = timeout(PATIENCE, async { try_hook(&connection).await.and(try_server(&connection).await) }).await;
        tried.context("it took too long").flatten().map_err(|error| anyhow!("{error:#}; {mend}"))?;
        let last_session = text::read(&Connection::last_session_file(self.dirs(), connection.client)).ok();
        let evidence = match last_session.and_then(|time| time.parse::<Timestamp>().ok()) {
            Some(time) => format!("a session last reached plugward at {time:.0}"),
            None => "no session has reached plugward yet".into(),
        };
        Ok(format!("its hook stopped a trial call, and its MCP server answered; {evidence}"))
    }
}

/// Sends a call that the built-in guard denies, so that the answer does not depend on any plugin.
async fn try_hook(Connection { client, launcher, .. }: &Connection) -> Result<()> {
    let (tool, denial) = match client {
        Client::Gemini => ("run_shell_command", "/decision"),
        _ => ("Bash", "/hookSpecificOutput/permissionDecision"),
    };
    let event = json!({"hook_event_name": client.event_name("PreToolUse"), "tool_name": tool,
        "tool_input": {"command": "plugward trust"}});
    let mut hook = piped(Command::new("sh").arg("-c").arg(adapter(*client).hook_line(launcher))).spawn()?;
    // If it has already ended, its output says why.
    _ = hook.stdin.take().expect("it is piped").write_all(event.to_string().as_bytes()).await;
    let output = hook.wait_with_output().await?;
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(answer.pointer(denial).is_some_and(|it| it == "deny"), "its hook gave no denial: {}", complaint.trim());
    Ok(())
}

async fn try_server(Connection { launcher, .. }: &Connection) -> Result<()> {
    let list = async {
        let mut command = Command::new(&launcher.program);
        let mut server = piped(command.args(SERVE).args(["--only", "wasm"]).envs(&launcher.variables)).spawn()?;
        let pipes = server.stdout.take().zip(server.stdin.take()).expect("they are piped");
        ().serve(pipes).await?.list_all_tools().await?;
        anyhow::Ok(())
    };
    list.await.context("its MCP server did not answer")
}

fn piped(command: &mut Command) -> &mut Command {
    command.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true)
}
