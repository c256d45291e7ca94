//! A tool call over MCP on standard streams: of a Wasm tool beside ACT, and of a server by way of plugward.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use serde_json::json;

use crate::home::{Home, binary, source};
use crate::report::{Line, Target};
use crate::timing::medians;

const TARGET: Target = Target::Within { must: 1.0, goal: 0.5 };

pub fn measure() -> Result<Vec<Line>> {
    // Waking another core takes longer than a call, and would hide the difference. Children inherit this.
    let (all_cores, mut one_core) = (sched_getaffinity(None)?, CpuSet::new());
    one_core.set(sched_getcpu());
    sched_setaffinity(None, &one_core)?;
    let lines = beside_act().and_then(|lines| Ok(lines.into_iter().chain(proxied()?).collect()));
    sched_setaffinity(None, &all_cores)?;
    lines
}

fn beside_act() -> Result<[Line; 3]> {
    let home = Home::new()?;
    home.install(&source("sample-plugins/hello"))?;
    let (mut ours, mut act) = (home.command(binary("plugward")?), home.command(source("target/peers/act/bin/act")));
    ours.args(["mcp", "serve"]);
    act.args(["run", "--mcp"]).arg(source("target/peers/act-hello.wasm"));

    // Ending a server is no part of its start, so they are kept until the race is over.
    let (mut our_clients, mut act_clients) = (Vec::new(), Vec::new());
    let start = |command: &mut Command, tool, clients: &mut Vec<Client>| {
        let mut client = Client::start(command, tool, "name")?;
        client.call("Ada").map(|()| clients.push(client))
    };
    let mut start_ours = || start(&mut ours, "hello__hello", &mut our_clients);
    let [our_start, act_start] = medians(30, 1, [&mut start_ours, &mut || start(&mut act, "hello", &mut act_clients)])?;
    our_clients.truncate(1);
    act_clients.truncate(1);

    let (ours, act) = (&mut our_clients[0], &mut act_clients[0]);
    let [our_call, act_call] = race(ours, act, "Ada", 500)?;
    let [our_large, act_large] = race(ours, act, &large_text(), 2)?;
    Ok([
        Line::timed("MCP call of a Wasm tool over stdio, on one core", our_call, "ACT", act_call, TARGET),
        Line::timed("The same, from start to first answer", our_start, "ACT", act_start, TARGET),
        Line::timed("The same call with 1 MB in and out", our_large, "ACT", act_large, Target::Ratio),
    ])
}

fn proxied() -> Result<[Line; 2]> {
    let (home, script) = (Home::new()?, source("tests/mcp/mock_server.py").canonicalize()?);
    fs::create_dir_all(home.dirs().config)?;
    let settings = json!({"mcpServers": {"mock": {"command": "python3", "args": [script]}}});
    fs::write(home.dirs().config_file(), settings.to_string())?;
    let through = &mut Client::start(
        home.command(binary("plugward")?).args(["mcp", "serve", "--server", "mock"]),
        "echo",
        "text",
    )?;
    let direct = &mut Client::start(home.command("python3").arg(&script), "echo", "text")?;

    let peer = "the server unconfined and direct";
    let ([ours, peers], [our_large, peers_large]) =
        (race(through, direct, "Ada", 200)?, race(through, direct, &large_text(), 2)?);
    Ok([
        Line::timed("Call of a confined Python server through `mcp serve`", ours, peer, peers, Target::Ratio),
        Line::timed("The same with 1 MB in and out", our_large, peer, peers_large, Target::Ratio),
    ])
}

fn race(a: &mut Client, b: &mut Client, text: &str, turn: usize) -> Result<[std::time::Duration; 2]> {
    medians(20, turn, [&mut || a.call(text), &mut || b.call(text)])
}

fn large_text() -> String {
    "Ada ".repeat(250_000)
}

/// A client that does as little as it can, for a tool that answers with the text of its one argument.
struct Client {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    tool: &'static str,
    argument: &'static str,
    last_id: u64,
    line: String,
}

impl Client {
    fn start(command: &mut Command, tool: &'static str, argument: &'static str) -> Result<Self> {
        let server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut server = server.with_context(|| format!("cannot start {command:?}; run scripts/bench"))?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
        let output = BufReader::with_capacity(1 << 16, output);
        let mut client = Self { server, input, output, tool, argument, last_id: 0, line: String::new() };
        let about = r#"{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}"#;
        client.request("initialize", about)?;
        client.input.write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")?;
        Ok(client)
    }

    fn call(&mut self, text: &str) -> Result<()> {
        let Self { tool, argument, .. } = self;
        let params = format!(r#"{{"name":"{tool}","arguments":{{"{argument}":"{text}"}}}}"#);
        self.request("tools/call", &params)?;
        ensure!(self.line.len() > text.len() && self.line.contains("Ada"), "the answer is wrong: {}", self.line);
        Ok(())
    }

    fn request(&mut self, method: &str, params: &str) -> Result<()> {
        self.last_id += 1;
        let id = self.last_id;
        self.input.write_all(
            format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{params}}}\n").as_bytes(),
        )?;
        loop {
            self.line.clear();
            ensure!(self.output.read_line(&mut self.line)? > 0, "the server has ended");
            if self.line.contains("\"id\":") {
                return Ok(());
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
