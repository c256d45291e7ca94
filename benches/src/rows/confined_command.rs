//! What the `process` tier adds to a hook that is not changed at all.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::guard::{DANGEROUS, HARMLESS, SESSION};
use crate::home::{Home, binary};
use crate::report::{Line, Target};
use crate::timing::{finish, medians, start};

const TARGET: Target = Target::Within { must: 1.3, goal: 1.1 };

/// The commonest kind of published hook.
const SHELL_GUARD: &str = r#"command=$(cat | jq -r .tool_input.command)
if echo "$command" | grep -q 'rm -rf'; then echo '{"decision": "block", "reason": "deny"}'; fi"#;

/// It opens five times as many files as the shell does. `exec` keeps it out of the `script` tier.
const PYTHON_GUARD: &str = r#"exec python3 -c '
import json, sys
if "rm -rf" in json.load(sys.stdin)["tool_input"]["command"]: print(json.dumps({"decision": "block", "reason": "deny"}))'"#;

/// Nearly all of its work is system calls that name a file, which is the worst case.
const GIT_GUARD: &str = r#"changed=$(git status --porcelain) || exit 1
if grep -q 'rm -rf' && [ "$changed" = "?? new" ]; then echo '{"decision": "block", "reason": "deny"}'; fi"#;

const REPOSITORY: &str =
    "for folder in src/{1..20}/{1..20}; do mkdir -p $folder; touch -d 2020-01-01 $folder/{1..50}.c; done
git init -q; git add .; git -c user.name=A -c user.email=a@example.com commit -qm first; touch new";

pub fn measure() -> Result<Vec<Line>> {
    Ok(vec![
        compare("Unchanged bash and jq hook, `process` tier, whole process", SHELL_GUARD, "", 20, TARGET)?,
        compare("The same with a python3 hook", PYTHON_GUARD, "", 20, TARGET)?,
        compare("The same with `git status` on 20,000 files", GIT_GUARD, REPOSITORY, 4, Target::Ratio)?,
    ])
}

fn compare(work: &str, script: &str, setup: &str, rounds: usize, target: Target) -> Result<Line> {
    let home = Home::new()?;
    finish(start(home.command("bash").args(["-ec", setup]), "")?)?;
    let plugin = home.path().join("guard");
    let handler = json!({"type": "command", "command": r#"bash "${CLAUDE_PLUGIN_ROOT}/guard.sh""#});
    fs::create_dir_all(plugin.join("hooks"))?;
    fs::write(plugin.join("guard.sh"), script)?;
    fs::write(plugin.join("hooks/hooks.json"), json!({"hooks": {"PreToolUse": [{"hooks": [&handler]}]}}).to_string())?;
    home.install(&plugin)?;

    let mut confined = home.command(binary("plugward-hook")?);
    let mut direct = home.command("sh");
    direct.args(["-c", handler["command"].as_str().unwrap_or_default()]).env("CLAUDE_PLUGIN_ROOT", &plugin);
    let (harmless, dangerous) = (home.event(SESSION, "Bash", HARMLESS), home.event(SESSION, "Bash", DANGEROUS));
    for command in [&mut confined, &mut direct] {
        ensure!(finish(start(command, &dangerous)?)?.contains("deny"), "{command:?} let `{DANGEROUS}` through");
    }
    let pass = |command: &mut _| {
        let printed = finish(start(command, &harmless)?)?;
        ensure!(printed.is_empty(), "{command:?} did not pass: {printed}");
        Ok(())
    };
    let [ours, peers] = medians(rounds, 5, [&mut || pass(&mut confined), &mut || pass(&mut direct)])?;
    Ok(Line::timed(work, ours, "the same command unconfined", peers, target))
}
