//! Stops shell commands that would destroy files, disks or shared branches.

mod rules;
#[cfg(test)]
mod tests;

use plugward_sdk::{Answer, Plugin, Result};
use rules::{Finding, Judge};

plugward_sdk::export!(register);

fn register(plugin: &mut Plugin) -> Result<()> {
    plugin.on("PreToolUse").matching("Bash").guard(|event| {
        let locations = plugward_sdk::locations();
        let judge = Judge {
            options: plugward_sdk::options()?,
            cwd: event.cwd.as_deref(),
            home: locations.home.as_deref(),
            workspace: locations.workspace.as_deref(),
        };
        Ok(match judge.command(&event.tool()?.command()?) {
            None => Answer::pass(),
            Some(Finding::Ask(doubt)) => Answer::ask(format!("This command {doubt}.")),
            Some(Finding::Deny(harm)) => {
                Answer::deny(format!("This command {harm}. If that is really wanted, ask the user to run it."))
            }
        })
    });
    Ok(())
}
