use plugward_sdk::{Answer, Plugin, Result};

plugward_sdk::export!(register);

fn register(plugin: &mut Plugin) -> Result<()> {
    plugin.on("PreToolUse").matching("Bash").guard(|event| {
        if event.tool()?.command()?.contains("--no-verify") {
            return Ok(Answer::deny("Let the commit hooks run."));
        }
        Ok(Answer::pass())
    });
    Ok(())
}
