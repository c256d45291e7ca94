//! Keeps credentials out of prompts, written files and commands, and key files out of the model's sight.

mod credentials;
mod files;
mod judge;
#[cfg(test)]
mod tests;

use judge::Judge;
use plugward_sdk::{Answer, Event, Plugin, Result};

plugward_sdk::export!(register);

fn register(plugin: &mut Plugin) -> Result<()> {
    plugin.on("UserPromptSubmit").guard(|event| answer(event, |judge| Ok(judge.prompt(event.prompt()?))));
    plugin.on("PreToolUse").guard(|event| {
        let tool = event.tool()?;
        answer(event, |judge| Ok(judge.tool(&tool.name, &tool.input()?)))
    });
    Ok(())
}

fn answer(event: &Event, decide: impl FnOnce(Judge) -> Result<Answer>) -> Result<Answer> {
    let home = plugward_sdk::locations().home;
    decide(Judge { options: plugward_sdk::options()?, cwd: event.cwd.as_deref(), home: home.as_deref() })
}
