//! A tool call over MCP on standard streams: of a Wasm tool beside ACT, and of a server by way of plugward.

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use serde_json::json;

use crate::home::{Home, binary, source};
use crate::report::{Line, Target};
use crate::rpc::Server;
use crate::timing::medians;

const TARGET: Target = Target::Within { must: 1.0, goal: 0.5 };

// Each server's tool, and that tool's argument.
pub const HELLO: [&str; 2] = ["hello__hello", "name"];
const ACT_HELLO: [&str; 2] = ["hello", "name"];
const ECHO: [&str; 2] = ["echo", "text"];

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
    let (mut our_servers, mut act_servers) = (Vec::new(), Vec::new());
    let start = |command: &mut Command, tool, servers: &mut Vec<Server>| {
        let mut server = Server::mcp(command)?;
        server.echo(tool, "Ada").map(|()| servers.push(server))
    };
    let mut start_ours = || start(&mut ours, HELLO, &mut our_servers);
    let [our_start, act_start] =
        medians(30, 1, [&mut start_ours, &mut || start(&mut act, ACT_HELLO, &mut act_servers)])?;
    our_servers.truncate(1);
    act_servers.truncate(1);

    let servers = &mut [(our_servers.remove(0), HELLO), (act_servers.remove(0), ACT_HELLO)];
    let [our_call, act_call] = race(servers, "Ada", 500)?;
    let [our_large, act_large] = race(servers, &large_text(), 2)?;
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
    let through = Server::mcp(home.command(binary("plugward")?).args(["mcp", "serve", "--server", "mock"]))?;
    let servers = &mut [(through, ECHO), (Server::mcp(home.command("python3").arg(&script))?, ECHO)];

    let peer = "the server unconfined and direct";
    let ([ours, peers], [our_large, peers_large]) = (race(servers, "Ada", 200)?, race(servers, &large_text(), 2)?);
    Ok([
        Line::timed("Call of a confined Python server through `mcp serve`", ours, peer, peers, Target::Ratio),
        Line::timed("The same with 1 MB in and out", our_large, peer, peers_large, Target::Ratio),
    ])
}

fn race([a, b]: &mut [(Server, [&str; 2]); 2], text: &str, turn: usize) -> Result<[Duration; 2]> {
    medians(20, turn, [&mut || a.0.echo(a.1, text), &mut || b.0.echo(b.1, text)])
}

fn large_text() -> String {
    "Ada ".repeat(250_000)
}
