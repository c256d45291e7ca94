//! The tools that plugins' components register.

use anyhow::{Context, Result, anyhow};
use futures::future::join_all;
use rmcp::model::{self, CallToolResult, JsonObject};
use serde_json::json;

use super::{Listing, Route, Tool, success};
use crate::Session;
use crate::session::View;

impl Session {
    pub(super) async fn add_component_tools(&self, listing: &mut Listing) -> Result<()> {
        let view = self.view()?;
        let mains: Vec<_> = view.plugins.iter().filter_map(|plugin| Some((plugin, plugin.main.as_ref()?))).collect();
        let activations = join_all(mains.iter().map(|(_, main)| main.entrypoint.activate(&self.runtime))).await;
        for ((plugin, _), activation) in mains.into_iter().zip(activations) {
            let name = plugin.name();
            let activation = activation.map_err(|failure| listing.problems.push(format!("{name} {failure}")));
            for tool in activation.iter().flat_map(|activated| &activated.registration.tools) {
                // A schema that is no JSON object is reported as one that describes none.
                let schema =
                    serde_json::from_str(&tool.input_schema).unwrap_or_else(|_| model::object(json!({"type": null})));
                let definition = model::Tool::new(tool.name.clone(), tool.description.clone(), schema);
                listing.add(Tool::own(Some(name), definition, Route::Component((*plugin.id).into())));
            }
        }
        listing.problems.extend(view.broken.iter().map(|it| format!("{} cannot run: {}", it.record.name, it.cause)));
        Ok(())
    }

    pub(super) async fn call_component(
        &self,
        view: &View,
        id: &str,
        tool: &str,
        arguments: &JsonObject,
    ) -> Result<CallToolResult> {
        let gone = || format!("`{tool}` is gone, as its plugin has been changed, disabled or removed");
        let plugin = view.plugins.iter().find(|plugin| plugin.id == id).with_context(gone)?;
        let activation = plugin.main.as_ref().with_context(gone)?.entrypoint.activate(&self.runtime).await;
        let activated = activation.map_err(|failure| anyhow!("{} {failure}", plugin.name()))?;
        let registration = &activated.registration;
        let index = registration.tools.iter().position(|known| known.name == tool).with_context(gone)?;

        let call = self.task_call(plugin);
        let confinement = call.confinement.clone();
        let input = serde_json::to_string(arguments)?;
        let finished = activated.component.call_tool(call, index as u32, &registration.shared, &input).await;
        let refusals = self.explain_refusals(plugin, &confinement);
        finished.result.map(success).map_err(|failure| anyhow!("`{tool}` of {} {failure}{refusals}", plugin.name()))
    }
}
