//! Skills as tools: the four with which a model reads Markdown skills, and each skill that is code.

use anyhow::Result;
use plugward_formats::template::Arguments;
use rmcp::model::{self, JsonObject, ToolAnnotations};
use serde_json::{Value, json};

use super::{Listing, Route, Tool};
use crate::Session;
use crate::catalog::{Invoker, SkillKind, SkillTool};

/// The one argument of a skill: the text that a user would type after its name.
pub(crate) const ARGUMENTS: &str = "arguments";

pub(super) fn skill_tools() -> impl Iterator<Item = Tool> {
    SkillTool::ALL.into_iter().map(|tool| {
        let definition = model::Tool::new(tool.name(), tool.description(), model::object(tool.input_schema()));
        let annotations = ToolAnnotations::new().read_only(SkillTool::READ_ONLY.contains(&tool));
        Tool::own(None, definition.with_annotations(annotations), Route::Skills(tool))
    })
}

impl Session {
    pub(super) fn add_code_skills(&self, listing: &mut Listing) -> Result<()> {
        // The catalog knows best which may be used, and is not worth a scan where there is none.
        let view = self.view()?;
        if view.plugins.iter().flat_map(|plugin| &plugin.version.registered).all(|it| it.skills.is_empty()) {
            return Ok(());
        }
        for entry in self.skills()?.entries().iter().filter(|entry| entry.kind == SkillKind::Code) {
            let skill = &entry.skill;
            let text = json!({"type": "string", "description": skill.argument_hint.as_deref().unwrap_or("Its input.")});
            let schema = model::object(json!({"type": "object", "properties": {ARGUMENTS: text}}));
            // A plugin may have a tool and a skill of one name.
            let definition = model::Tool::new(format!("skill_{}", skill.name), skill.description.clone(), schema);
            let plugin = entry.name.split_once(':').map(|(plugin, _)| plugin);
            listing.tools.push(Tool::own(plugin, definition, Route::CodeSkill(entry.name.as_str().into())));
        }
        Ok(())
    }

    pub(super) async fn call_code_skill(&self, name: &str, arguments: &JsonObject) -> Result<String> {
        Ok(self.invoke_skill(name, &skill_arguments(arguments), Invoker::Model).await?.text)
    }
}

/// What a client gave as [`ARGUMENTS`].
pub(crate) fn skill_arguments(given: &JsonObject) -> Arguments {
    match given.get(ARGUMENTS) {
        None | Some(Value::Null) => Arguments::parse(""),
        Some(Value::String(text)) => Arguments::parse(text),
        Some(other) => Arguments::parse(&other.to_string()),
    }
}
