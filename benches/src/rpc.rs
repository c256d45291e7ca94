//! A JSON-RPC client on a child's standard streams, which does as little as it can.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A server, which is killed when this is dropped.
pub struct Server {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    last_id: u64,
    line: String,
}

impl Server {
    /// Starts a server of the Model Context Protocol, and greets it.
    pub fn mcp(command: &mut Command) -> Result<Self> {
        let mut server = Self::start(command)?;
        let about = r#"{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}"#;
        server.request("initialize", about)?;
        server.input.write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")?;
        Ok(server)
    }

    /// Starts an agent of the Agent Client Protocol, and greets it.
    pub fn acp(command: &mut Command) -> Result<Self> {
        let mut server = Self::start(command)?;
        server.request("initialize", r#"{"protocolVersion":1}"#)?;
        Ok(server)
    }

    fn start(command: &mut Command) -> Result<Self> {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut child = child.with_context(|| format!("cannot start {command:?}; run scripts/bench"))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        Ok(Self { child, input, output: BufReader::with_capacity(1 << 16, output), last_id: 0, line: String::new() })
    }

    /// Gives the answer's line, unparsed. An error is a failure.
    pub fn request(&mut self, method: &str, params: &str) -> Result<&str> {
        self.last_id += 1;
        let id = self.last_id;
        let request = format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{params}}}\n");
        self.input.write_all(request.as_bytes())?;
        loop {
            self.line.clear();
            ensure!(self.output.read_line(&mut self.line)? > 0, "the server has ended");
            if self.line.contains("\"id\":") {
                ensure!(self.line.contains("\"result\":"), "{method} failed: {}", self.line);
                return Ok(&self.line);
            }
        }
    }

    /// Calls a tool that answers with the text of its one argument.
    pub fn echo(&mut self, [tool, argument]: [&str; 2], text: &str) -> Result<()> {
        let answer =
            self.request("tools/call", &format!(r#"{{"name":"{tool}","arguments":{{"{argument}":"{text}"}}}}"#))?;
        ensure!(answer.len() > text.len() && answer.contains(&text[..3]), "the answer is wrong: {answer}");
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
