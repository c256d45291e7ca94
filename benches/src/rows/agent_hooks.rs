//! What ten hooks add to each tool call of a whole agent: `plugward run` beside Claude Code.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::guard;
use crate::home::{Home, binary, claude_code};
use crate::model::{ScriptedModel, call};
use crate::report::{Line, Target};

const HOOKS: usize = 10;
const CALLS: usize = 30;
const ROUNDS: usize = 3;

pub fn measure() -> Result<Vec<Line>> {
    let claude = claude_code()?;
    let (model, plain, hooked) = (ScriptedModel::start(), Home::new()?, Home::new()?);
    guard::install_distinct(&hooked, HOOKS)?;
    // Claude Code runs identical commands only once.
    let hook = |number| json!({"type": "command", "command": format!("/usr/bin/python3 {} {number}", guard::folder().join("guard.py").display())});
    let settings =
        json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": Vec::from_iter((0..HOOKS).map(hook))}]}});
    std::fs::create_dir(hooked.path().join(".claude"))?;
    std::fs::write(hooked.path().join(".claude/settings.json"), settings.to_string())?;

    let added = |tool, agent: &dyn Fn(&Home) -> Command| {
        let mut gaps = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            for (home, gaps) in [&plain, &hooked].into_iter().zip(&mut gaps) {
                gaps.extend(gaps_between_requests(&model, tool, agent(home))?);
            }
        }
        let [without, with] = gaps.map(|mut gaps| *gaps.select_nth_unstable(ROUNDS * CALLS / 2).1);
        anyhow::Ok(with.saturating_sub(without).max(Duration::from_micros(1)))
    };
    let with_arguments = |mut command: Command, arguments: &[&str]| {
        command.args(arguments);
        command
    };
    let plugward = binary("plugward")?;
    let ours = added("shell", &|home| with_arguments(home.command(&plugward), &["run", "--allow", "Bash", "go"]))?;
    let theirs = added("Bash", &|home| {
        with_arguments(home.command(&claude), &["-p", "go", "--permission-mode", "manual", "--allowedTools", "Bash"])
    })?;
    let (work, peer) =
        ("Time that ten Wasm guards add to a tool call in `plugward run`", "ten python3 guards in Claude Code");
    Ok(vec![Line::timed(work, ours, peer, theirs, Target::Faster { must: 50.0, goal: 100.0 })])
}

/// The time from each request to the next, with one shell call between them.
fn gaps_between_requests(model: &ScriptedModel, tool: &str, mut agent: Command) -> Result<Vec<Duration>> {
    model.follow(std::iter::repeat_n(call(tool, json!({"command": "true"})), CALLS));
    agent.env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", "none");
    let output = agent.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").stdin(Stdio::null()).output()?;
    let requests = model.requests();
    ensure!(output.status.success() && requests.len() == CALLS + 1, "the agent failed: {output:?}");
    Ok(requests.windows(2).map(|pair| pair[1].at - pair[0].at).collect())
}
