//! Each tier and interface, with a longer and longer command to judge.

use std::sync::Arc;

use anyhow::{Result, ensure};
use plugward_formats::hook::Event;

use super::{Table, one_guard_in_each_tier};
use crate::guard::{self, HARMLESS, SESSION};
use crate::home::{Home, binary, source};
use crate::rows::embedded::Embedded;
use crate::rows::mcp_call::HELLO;
use crate::rpc::Server;
use crate::timing::{finish_silently, median, start};

pub fn measure() -> Result<Table> {
    let [wasm, script, process] = one_guard_in_each_tier()?;
    wasm.install(&source("sample-plugins/hello"))?;
    let (hook, plugward, embedded) = (binary("plugward-hook")?, binary("plugward")?, Embedded::new(&wasm)?);
    let mut mcp = Server::mcp(wasm.command(&plugward).args(["mcp", "serve", "--no-hooks"]))?;
    let mut acp = Server::acp(wasm.command(&plugward).arg("serve").env("ANTHROPIC_API_KEY", "none"))?;

    let column = |(heading, bytes): (&str, usize)| {
        let line = format!("{HARMLESS} && echo \"done\"\n");
        let (text, command) = ("Ada ".repeat(bytes / 4), line.repeat(bytes / line.len()));
        let time = |home: &Home, mut program| {
            let event = home.event(SESSION, "Bash", &command);
            median(|| finish_silently(start(&mut program, &event)?))
        };
        let (mut python, mut in_process) = (wasm.command("python3"), wasm.command(&plugward));
        python.arg(guard::folder().join("guard.py"));
        in_process.args(["hook", "run"]);
        let event = wasm.event(SESSION, "Bash", &command);
        let params = format!(r#"{{"event":{event}}}"#);
        let dispatch = || {
            ensure!(acp.request("_hook/dispatch", &params)?.contains(r#""outcome":"pass""#), "the guard did not pass");
            Ok(())
        };
        let column = [
            ("A guard in python3, for comparison", time(&wasm, python)?),
            ("`plugward-hook`, a Rust guard", time(&wasm, wasm.command(&hook))?),
            ("The Python guard in the `script` tier", time(&script, script.command(&hook))?),
            ("The Python guard in the `process` tier", time(&process, process.command(&hook))?),
            ("`hook run`, a Rust guard", time(&wasm, in_process)?),
            ("Library, with parsing", median(|| embedded.pass(Arc::new(Event::parse(event.clone())?)))?),
            ("ACP `_hook/dispatch`", median(dispatch)?),
            ("MCP call of a Wasm tool, in and out", median(|| mcp.echo(HELLO, &text))?),
        ];
        Ok((heading.into(), column.map(|(work, time)| (work.into(), time)).into()))
    };
    let sizes = [("Event: 1 KB", 1000), ("1 MB", 1_000_000), ("10 MB", 10_000_000)];
    Ok(Table(sizes.into_iter().map(column).collect::<Result<_>>()?))
}
