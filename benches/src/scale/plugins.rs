//! Each interface, with more and more plugins. Each plugin has a guard of its own, a skill and an agent.

use std::fs;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use plugward_formats::hook::Event;
use serde_json::{Value, json};

use super::{Column, Table};
use crate::guard::{self, HARMLESS, SESSION};
use crate::home::{Home, binary};
use crate::model::ScriptedModel;
use crate::rows::embedded::Embedded;
use crate::rpc::Server;
use crate::timing::{finish, finish_silently, median, median_after, start};

const COMMANDS: &[&str] = &[
    "plugin list",
    "plugin inspect guard-0",
    "hook list",
    "skill list",
    "skill render guard-0:task-0",
    "agent list",
    "mcp list",
    "policy explain guard-0",
    "audit",
    "doctor",
];

pub fn measure() -> Result<Table> {
    let home = Home::new()?;
    let column = |numbers: Range<usize>| {
        let (heading, added) = (format!("Plugins: {}", numbers.end), numbers.len() as u32);
        let (folders, began) = (write_plugins(&home, numbers)?, Instant::now());
        home.install_all(&folders)?;
        let install =
            vec![("`plugin install --approve`, for each plugin, with compiling".into(), began.elapsed() / added)];
        Ok((heading, [hooks(&home)?, servers(&home)?, commands(&home)?, install].concat()))
    };
    Ok(Table([0..1, 1..100, 100..1000].into_iter().map(column).collect::<Result<_>>()?))
}

fn write_plugins(home: &Home, numbers: Range<usize>) -> Result<Vec<PathBuf>> {
    let folders = guard::distinct_copies(home, numbers.clone())?;
    for (folder, number) in folders.iter().zip(numbers) {
        let body = "Read the files that the task names, then make the change.\n".repeat(60);
        let text = format!("---\nname: task-{number}\ndescription: Does task {number}, step by step.\n---\n{body}");
        for file in [format!("skills/task-{number}/SKILL.md"), format!("agents/task-{number}.md")] {
            fs::create_dir_all(folder.join(&file).with_file_name(""))?;
            fs::write(folder.join(file), &text)?;
        }
    }
    Ok(folders)
}

fn hooks(home: &Home) -> Result<Column> {
    let for_one = |session: &str| home.event(session, &guard::own_tool(0), HARMLESS);
    let (one, all) = (for_one(SESSION), home.event(SESSION, "Bash", HARMLESS));
    let (hook, plugward) = (binary("plugward-hook")?, binary("plugward")?);
    let send = |event: &str| finish_silently(start(&mut home.command(&hook), event)?);
    let mut sessions = (0..).map(|number| for_one(&format!("{:?}-{number}", Instant::now())));
    let change = || ["disable", "enable"].iter().try_for_each(|it| home.plugward(&["plugin", it, "guard-0"]).map(drop));
    let in_process = || finish_silently(start(home.command(&plugward).args(["hook", "run"]), &one)?);
    let (embedded, event) = (Embedded::new(home)?, Arc::new(Event::parse(one.clone())?));
    let column = [
        ("`plugward-hook`, one guard matches", median(|| send(&one))?),
        ("The same, all match", median(|| send(&all))?),
        ("One matches, first event of a session", median_after(|| sessions.next().context("no id"), |it| send(&it))?),
        ("One matches, first event after a change", median_after(change, |()| send(&one))?),
        ("One matches, the daemon has to start", median_after(|| home.plugward(&["daemon", "stop"]), |_| send(&one))?),
        ("`hook run`, one matches", median(in_process)?),
        ("Library, one matches", median(|| embedded.pass(event.clone()))?),
    ];
    Ok(column.map(|(work, time)| (work.into(), time)).into())
}

fn servers(home: &Home) -> Result<Column> {
    let (model, plugward) = (ScriptedModel::start(), binary("plugward")?);
    let agent = |arguments: &[&str]| {
        let mut command = home.command(&plugward);
        command.args(arguments).env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", "none");
        command
    };
    let list_tools = || Server::mcp(&mut agent(&["mcp", "serve"]))?.request("tools/list", "{}").map(drop);
    let new_session = json!({"cwd": home.project(), "mcpServers": []}).to_string();
    let begin_session = || Server::acp(&mut agent(&["serve"]))?.request("session/new", &new_session).map(drop);
    let column = [
        ("`mcp serve`, from start to the list of tools", median(list_tools)?),
        ("`serve` (ACP), from start to a new session", median(begin_session)?),
        ("`run`, one turn of a scripted model", median(|| finish(start(&mut agent(&["run", "go"]), "")?).map(drop))?),
        ("`console`, the list of plugins", console(home)?),
    ];
    Ok(column.map(|(work, time)| (work.into(), time)).into())
}

fn console(home: &Home) -> Result<Duration> {
    let mut command = home.command(binary("plugward")?);
    let mut console = command.args(["--json", "console", "--no-open"]).stdout(Stdio::piped()).spawn()?;
    let time = ask_console(&mut console);
    console.kill().and_then(|()| console.wait())?;
    time
}

fn ask_console(console: &mut Child) -> Result<Duration> {
    let mut printed = BufReader::new(console.stdout.as_mut().context("no pipe")?);
    printed.fill_buf()?;
    let started: Value = serde_json::Deserializer::from_reader(printed).into_iter().next().context("no address")??;
    let (page, token) = started["url"].as_str().and_then(|url| url.split_once("#token=")).context("no token")?;
    let client = reqwest::blocking::Client::builder().no_proxy().build()?;
    median(|| {
        let request = client.post(format!("{page}api")).bearer_auth(token).json(&json!({"request": "plugins"}));
        ensure!(request.send()?.text()?.contains("guard-0"), "the console lists no plugin");
        Ok(())
    })
}

fn commands(home: &Home) -> Result<Column> {
    let time = |line: &str| median(|| home.plugward(&Vec::from_iter(line.split(' '))).map(drop));
    let mut column: Column =
        COMMANDS.iter().map(|line| Ok((format!("`{line}`"), time(line)?))).collect::<Result<_>>()?;
    let switch = |verb| home.plugward(&["plugin", verb, "guard-0"]).map(drop);
    column.push(("`plugin enable guard-0`".into(), median_after(|| switch("disable"), |()| switch("enable"))?));
    Ok(column)
}
