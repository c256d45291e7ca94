//! The daemon's own memory, with many plugins and after many events.
//!
//! Each event is for one plugin's own tool, in turn. Every thousandth is for Bash, which all of
//! them guard, and starts a new session; no session is ever ended. Events go straight to the
//! socket, as a million processes would take a quarter of an hour.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, ensure};
use plugward_formats::daemon::{self, Reply, Request};
use plugward_formats::hook::Client;

use crate::guard::{self, DANGEROUS, HARMLESS, SESSION};
use crate::home::{Home, binary};
use crate::report::{Line, Target};
use crate::timing::{finish, start};

const PLUGINS: usize = 100;
const EVENTS: usize = 1_000_000;
const EVENTS_PER_SESSION: usize = 1000;

pub fn measure() -> Result<Vec<Line>> {
    let home = Home::new()?;
    guard::install_distinct(&home, PLUGINS)?;
    let last_tool = guard::own_tool(PLUGINS - 1);
    let first = start(&mut home.command(binary("plugward-hook")?), &home.event(SESSION, &last_tool, DANGEROUS))?;
    ensure!(finish(first)?.contains("deny"), "the last plugin does not guard its tool");
    let pid = home.plugward(&["daemon", "status"])?["pid"].as_u64().context("no daemon is running")?;

    send(&home, 0..EVENTS / 2)?;
    let halfway = anonymous_megabytes(pid)?;
    send(&home, EVENTS / 2..EVENTS)?;
    let end = anonymous_megabytes(pid)?;
    Ok(vec![Line {
        work: "The daemon's anonymous memory: 100 distinct Rust plugins, a million events".into(),
        ours: format!("{halfway:.1} MB halfway, {end:.1} MB at the end"),
        peer: "none".into(),
        result: halfway.max(end),
        target: Target::AtMost { must: 64.0, goal: 32.0, unit: " MB" },
    }])
}

fn send(home: &Home, numbers: std::ops::Range<usize>) -> Result<()> {
    let socket = home.dirs().run().join(daemon::socket_name(&home.dirs(), &binary("plugward")?)?);
    let cwd = home.project().to_string_lossy().into_owned();
    for number in numbers {
        let tool = if number % EVENTS_PER_SESSION == 0 { "Bash".into() } else { guard::own_tool(number % PLUGINS) };
        let event = home.event(&format!("session-{}", number / EVENTS_PER_SESSION), &tool, HARMLESS);
        let request =
            Request { client: Client::Claude, json: false, cwd: &cwd, environment: "", event: event.as_bytes() };
        let (mut stream, mut received) = (UnixStream::connect(&socket)?, Vec::new());
        stream.write_all(&request.encode())?;
        stream.read_to_end(&mut received)?;
        let reply = Reply::decode(&received);
        ensure!(reply == Some(Reply::default()), "event {number} did not pass: {reply:?}");
    }
    Ok(())
}

fn anonymous_megabytes(pid: u64) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB"));
    Ok(kilobytes.context("the kernel does not report RssAnon")?.parse::<f64>()? * 1024.0 / 1e6)
}
