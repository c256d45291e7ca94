//! The smallest plugin with a tool.

use plugward_sdk::{Plugin, Result};

plugward_sdk::export!(register);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Greeting {
    /// Whom to greet.
    name: String,
}

fn register(plugin: &mut Plugin) -> Result<()> {
    plugin.tool("hello", "Greets someone by name.", |Greeting { name }| Ok(format!("Hello, {name}!")));
    Ok(())
}
