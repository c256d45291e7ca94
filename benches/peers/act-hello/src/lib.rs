//! `sample-plugins/hello`, for ACT.

use act_sdk::prelude::*;

#[act_component]
mod component {
    use super::*;

    #[act_tool(description = "Greets someone by name.")]
    fn hello(name: String) -> ActResult<String> {
        Ok(format!("Hello, {name}!"))
    }
}
