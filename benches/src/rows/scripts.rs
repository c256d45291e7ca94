//! Unchanged Python and Node hooks in the `script` tier, beside the same scripts run natively.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::guard::{self, HARMLESS, SESSION};
use crate::home::{Home, binary, source, write_command_hook};
use crate::report::{Line, Target};
use crate::timing::{finish, medians, start};

const PYTHON_GUARD: Target = Target::Faster { must: 5.0, goal: 8.0 };
const HOOKIFY: Target = Target::Faster { must: 3.0, goal: 8.0 };
const NODE_GUARD: Target = Target::Faster { must: 10.0, goal: 20.0 };

const TEMPLATES: &str = "davila7+claude-code-templates/cli-tool/components/hooks";
const NODE_HOOKS: &str = "karanb192+claude-code-hooks/plugins";

/// Published scripts: the folder of the repository, the folder in that to install, and the script in that.
const PUBLISHED: &[(&str, &str, &str, Target)] = &[
    ("anthropics+claude-plugins-official/plugins", "hookify", "hooks/pretooluse.py", HOOKIFY),
    (TEMPLATES, "security", "dangerous-command-blocker.py", PYTHON_GUARD),
    (TEMPLATES, "git", "conventional-commits.py", PYTHON_GUARD),
    (NODE_HOOKS, "block-dangerous-commands", "block-dangerous-commands.js", NODE_GUARD),
    (NODE_HOOKS, "protect-secrets", "protect-secrets.js", NODE_GUARD),
    (NODE_HOOKS, "config-guard", "config-guard.js", NODE_GUARD),
];

const HOOKIFY_RULE: &str = "---\nname: rm\nenabled: true\nevent: bash\npattern: rm\\s+-rf\naction: block\n---\nNo.\n";

pub fn measure(corpus: Option<&Path>) -> Result<Vec<Line>> {
    let node_folder = source("benches/guests/plain-guard-typescript");
    let mut lines = vec![
        race("Unchanged Python guard, `script` tier, whole process", &guard::folder(), "guard.py", PYTHON_GUARD)?,
        race("Unchanged Node guard", &node_folder, "guard.cjs", NODE_GUARD)?,
    ];
    let Some(corpus) = corpus else { return Ok(lines) };
    for (repository, folder, script, target) in PUBLISHED {
        let name = if script.contains('/') { folder } else { script };
        lines.push(race(&format!("Published: `{name}`"), &corpus.join(repository).join(folder), script, *target)?);
    }
    Ok(lines)
}

fn race(work: &str, folder: &Path, script: &str, target: Target) -> Result<Line> {
    let program = if script.ends_with(".py") { "python3" } else { "node" };
    let home = Home::new()?;
    lend_interpreters(&home)?;
    let plugin = install(&home, folder, &format!("{program} ${{CLAUDE_PLUGIN_ROOT}}/{script}"))?;
    fs::create_dir(home.project().join(".claude"))?;
    fs::write(home.project().join(".claude/hookify.rm.local.md"), HOOKIFY_RULE)?;

    let event = home.event(SESSION, "Bash", HARMLESS);
    let run = |command: &mut Command| finish(start(command, &event)?);
    let report: Value = serde_json::from_str(&run(home.command(binary("plugward-hook")?).arg("--json"))?)?;
    ensure!(report["hooks"][0]["tier"] == "script" && report["hooks"][0]["outcome"] == "pass", "{script}: {report}");

    let (mut hook, mut native) = (home.command(binary("plugward-hook")?), home.command(program));
    native.arg(plugin.join(script)).env("CLAUDE_PLUGIN_ROOT", &plugin);
    let [ours, theirs] = medians(6, 10, [&mut || run(&mut hook).map(drop), &mut || run(&mut native).map(drop)])?;
    Ok(Line::timed(work, ours, program, theirs, target))
}

/// Installs a copy of `folder` as a plugin whose only hook is `command`, and gives the copy.
pub fn install(home: &Home, folder: &Path, command: &str) -> Result<PathBuf> {
    let plugin = home.path().join("plugin");
    ensure!(Command::new("cp").arg("-R").args([folder, &plugin]).status()?.success(), "cannot copy {folder:?}");
    write_command_hook(&plugin, command)?;
    fs::write(plugin.join("plugin.json"), json!({"name": "timed"}).to_string())?;
    home.plugward(&["plugin", "install", &plugin.to_string_lossy(), "--approve", "--suggested"])?;
    Ok(plugin)
}

/// Prepares the interpreters once, where the tests keep theirs.
pub fn lend_interpreters(home: &Home) -> Result<()> {
    let shared = source("target/authoring");
    let mut prepare = Command::new(binary("plugward")?);
    finish(start(prepare.args(["hook", "prepare"]).env("PLUGWARD_HOME", &shared), "")?)?;
    fs::create_dir_all(home.dirs().cache)?;
    std::os::unix::fs::symlink(shared.join("cache/components"), home.dirs().cache.join("components"))
        .context("cannot share the interpreters")
}
