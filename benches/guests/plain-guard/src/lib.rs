//! The guard that the benchmarks time. `guard.py` beside it does the same in Python.

use plugward_sdk::{Answer, Plugin, Result};

plugward_sdk::export!(register);

/// The benchmarks change the number in the built file, to make plugins that differ.
const TOOLS: &str = "Bash|Tool000";

const DANGEROUS: [&str; 5] = ["rm -rf ", "push --force", "reset --hard", "mkfs", "| sh"];

fn register(plugin: &mut Plugin) -> Result<()> {
    plugin.on("PreToolUse").matching(TOOLS).guard(|event| {
        let command = event.tool()?.command()?;
        Ok(match DANGEROUS.iter().find(|phrase| command.contains(**phrase)) {
            Some(phrase) => Answer::deny(format!("The command contains `{phrase}`.")),
            None => Answer::pass(),
        })
    });
    Ok(())
}
