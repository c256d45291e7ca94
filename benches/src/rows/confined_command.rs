//! What the `process` tier adds to a hook that is not changed at all.

use std::fs;

use anyhow::{Result, ensure};

use crate::guard::{DANGEROUS, HARMLESS, SESSION};
use crate::home::{Home, binary, write_command_hook};
use crate::report::{Line, Target};
use crate::timing::{finish, finish_silently, medians, start};

const TARGET: Target = Target::Within { must: 1.3, goal: 1.1 };

/// The commonest kind of published hook.
const SHELL_GUARD: &str = r#"command=$(cat | jq -r .tool_input.command)
if echo "$command" | grep -q 'rm -rf'; then echo '{"decision": "block", "reason": "deny"}'; fi"#;

/// It looks at more files than the shell does, in less time.
const PYTHON_GUARD: &str = r#"import json, sys
if "rm -rf" in json.load(sys.stdin)["tool_input"]["command"]: print(json.dumps({"decision": "block", "reason": "deny"}))"#;

/// Nearly all of its work is system calls that name a file, which is the worst case.
const GIT_GUARD: &str = r#"changed=$(git status --porcelain) || exit 1
if grep -q 'rm -rf' && [ "$changed" = "?? new" ]; then echo '{"decision": "block", "reason": "deny"}'; fi"#;

const REPOSITORY: &str =
    "for folder in src/{1..20}/{1..20}; do mkdir -p $folder; touch -d 2020-01-01 $folder/{1..50}.c; done
git init -q; git add .; git -c user.name=A -c user.email=a@example.com commit -qm first; touch new";

pub fn measure() -> Result<Vec<Line>> {
    Ok(vec![
        compare("Unchanged bash and jq hook, `process` tier, whole process", ["bash", SHELL_GUARD], "", 20, TARGET)?,
        // `exec` keeps it out of the `script` tier.
        compare("The same with a python3 hook", ["exec python3", PYTHON_GUARD], "", 20, TARGET)?,
        compare("The same with `git status` on 20,000 files", ["bash", GIT_GUARD], REPOSITORY, 4, Target::Ratio)?,
    ])
}

fn compare(work: &str, [interpreter, script]: [&str; 2], setup: &str, rounds: usize, target: Target) -> Result<Line> {
    let home = Home::new()?;
    finish(start(home.command("bash").args(["-ec", setup]), "")?)?;
    let (plugin, line) = (home.path().join("guard"), format!(r#"{interpreter} "${{CLAUDE_PLUGIN_ROOT}}/guard""#));
    write_command_hook(&plugin, &line)?;
    fs::write(plugin.join("guard"), script)?;
    home.install(&plugin)?;

    let mut confined = home.command(binary("plugward-hook")?);
    // The shell that plugward uses too.
    let mut direct = home.command("bash");
    direct.args(["-c", &line]).env("CLAUDE_PLUGIN_ROOT", &plugin);
    let (harmless, dangerous) = (home.event(SESSION, "Bash", HARMLESS), home.event(SESSION, "Bash", DANGEROUS));
    for command in [&mut confined, &mut direct] {
        ensure!(finish(start(command, &dangerous)?)?.contains("deny"), "{command:?} let `{DANGEROUS}` through");
    }
    let pass = |command: &mut _| finish_silently(start(command, &harmless)?);
    let [ours, peers] = medians(rounds, 5, [&mut || pass(&mut confined), &mut || pass(&mut direct)])?;
    Ok(Line::timed(work, ours, "the same command unconfined", peers, target))
}
