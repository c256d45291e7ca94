//! Every tool that extensions offer a model: one listing, and one way to call them.
//!
//! Nothing here knows how a call arrived. Running hooks around it is the caller's part, since an
//! agent does that for its own tools too.

mod component;
mod names;
mod servers;
mod skills;

use std::sync::Arc;

use anyhow::{Result, bail};
use plugward_formats::text;
use plugward_sandbox::Confinement;
use rmcp::model::{self, ContentBlock, ElicitRequestParams, ElicitResult, ServerNotification};
pub use rmcp::model::{CallToolResult, JsonObject};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

pub(crate) use names::distinct_names;
pub(crate) use skills::{ARGUMENTS, skill_arguments};

use crate::Session;
use crate::audit::{Action, Entry};
use crate::catalog::SkillTool;
use crate::plugins::Plugin;
use crate::policy;

/// How many refusals a failed call spells out. The audit log has them all.
const MAX_REFUSALS_SHOWN: usize = 3;

/// Where tools come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A component: its tools, and its code-backed skills.
    Wasm,
    /// plugward: the tools that list, read and run Markdown skills.
    Skills,
    /// An MCP server.
    Servers,
}

impl Kind {
    /// Every kind, the cheapest to list first.
    pub const ALL: [Self; 3] = [Self::Wasm, Self::Skills, Self::Servers];
}

/// Something that a model can call.
#[derive(Debug, Clone, Serialize)]
pub struct Tool {
    /// What hooks, rules and policy call it: `mcp__<server>__<tool>`, at any length.
    pub full_name: String,
    /// Its name beside other tools in one server: `<plugin>__<tool>`, for one.
    pub short_name: String,
    /// Its own name, description and schemas, as their author wrote them.
    #[serde(flatten)]
    pub definition: model::Tool,
    /// The plugin that it belongs to.
    pub plugin: Option<String>,
    #[serde(skip)]
    route: Route,
}

impl Tool {
    fn is_named(&self, name: &str) -> bool {
        self.full_name == name || self.short_name == name
    }
}

#[derive(Debug, Clone, PartialEq)]
enum Route {
    /// The component of the plugin with this id.
    Component(Arc<str>),
    /// The skill of this name in the catalog.
    CodeSkill(Arc<str>),
    Skills(SkillTool),
    /// The MCP server of this name.
    Server(Arc<str>),
}

/// The tools of a session at one moment.
#[derive(Debug, Default)]
pub struct Listing {
    /// Those that can be called.
    pub tools: Vec<Tool>,
    /// Why some are missing.
    pub problems: Vec<String>,
}

impl Listing {
    /// Adds a tool of someone else's making. Clients drop a whole listing for one malformed schema.
    fn add(&mut self, mut tool: Tool) {
        let model::Tool { input_schema, output_schema, .. } = &mut tool.definition;
        if !input_schema.contains_key("type") {
            Arc::make_mut(input_schema).insert("type".into(), "object".into());
        }
        output_schema.take_if(|schema| !describes_object(schema));
        match describes_object(input_schema) {
            true => self.tools.push(tool),
            false => {
                self.problems.push(format!("{} is left out, as its input schema is not of an object", tool.full_name))
            }
        }
    }
}

fn describes_object(schema: &JsonObject) -> bool {
    let has_fields = |it: &Value| it.as_object().is_some_and(|fields| fields.values().all(Value::is_object));
    let has_names = |it: &Value| it.as_array().is_some_and(|names| names.iter().all(Value::is_string));
    schema.get("type").is_some_and(|kind| kind == "object")
        && schema.get("properties").is_none_or(has_fields)
        && schema.get("required").is_none_or(has_names)
}

/// What a tool says before its result.
#[derive(Debug)]
pub enum Interim {
    /// Progress, or a line of its log.
    Note(ServerNotification),
    /// A question for the user. Dropping the sender cancels it.
    Question(ElicitRequestParams, oneshot::Sender<ElicitResult>),
}

/// Where a call sends what it says meanwhile. Notes are dropped while it is full.
pub type Listener = mpsc::Sender<Interim>;

impl Session {
    /// The tools of these kinds that policy allows. A source that fails or is slow costs only its own.
    pub async fn tools(&self, kinds: &[Kind]) -> Result<Listing> {
        let mut listing = Listing::default();
        for kind in kinds {
            match kind {
                Kind::Wasm => {
                    self.add_component_tools(&mut listing).await?;
                    self.add_code_skills(&mut listing)?;
                }
                Kind::Skills => listing.tools.extend(skills::skill_tools()),
                Kind::Servers => self.add_server_tools(&mut listing).await?,
            }
        }
        listing.tools.retain(|tool| self.allows(tool));
        Ok(listing)
    }

    /// The tool of this full or short name, or of this own name if no other has it.
    pub async fn tool(&self, name: &str) -> Result<Tool> {
        let mut listing = self.tools(&[Kind::Wasm, Kind::Skills]).await?;
        self.add_tools_near(name, &mut listing).await?;
        let Listing { tools, problems } = listing;
        let is_qualified = tools.iter().any(|tool| tool.is_named(name));
        let is_meant = |tool: &&Tool| if is_qualified { tool.is_named(name) } else { tool.definition.name == name };
        match tools.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [tool] => Ok(tool.clone()),
            [] if !problems.is_empty() => bail!("no tool that works is named `{name}`:\n{}", problems.join("\n")),
            [] => {
                let known = tools.iter().flat_map(|tool| [&*tool.full_name, &tool.short_name, &tool.definition.name]);
                let hint = text::nearest(name, known).map(|meant| format!("did you mean `{meant}`?"));
                bail!("no tool is named `{name}`; {}", hint.as_deref().unwrap_or("see `plugward mcp list`"))
            }
            ref several => {
                let names: Vec<_> = several.iter().map(|tool| &*tool.full_name).collect();
                bail!("several tools are named `{name}`; choose one of {}", names.join(", "))
            }
        }
    }

    /// Calls a tool as it is now, however long ago it was listed. Dropping the future cancels the call.
    ///
    /// Every failure is a result, in words for the model.
    pub async fn call_tool(&self, tool: &Tool, arguments: JsonObject, listener: Option<Listener>) -> CallToolResult {
        self.try_call(tool, arguments, listener).await.unwrap_or_else(|error| failure(format!("{error:#}")))
    }

    async fn try_call(&self, tool: &Tool, arguments: JsonObject, listener: Option<Listener>) -> Result<CallToolResult> {
        let view = self.view()?;
        self.runtime.decide_under(&view.snapshot.policy, policy::Action::CallTool(&tool.full_name))?;
        let owner = view.plugins.iter().find(|plugin| Some(plugin.name()) == tool.plugin.as_deref());
        self.audit_call(&tool.full_name, owner.map(Arc::as_ref));
        match &tool.route {
            Route::Component(plugin) => self.call_component(&view, plugin, &tool.definition.name, &arguments).await,
            // These are boxed, so that the size of their futures costs a component's call nothing.
            Route::CodeSkill(name) => Box::pin(self.call_code_skill(name, &arguments)).await.map(success),
            Route::Skills(tool) => Box::pin(self.call_skill_tool(*tool, &arguments.into())).await.map(success),
            Route::Server(name) => {
                Box::pin(async { self.server(name)?.call(self, &tool.definition.name, arguments, listener).await })
                    .await
            }
        }
    }

    pub(crate) fn audit_call(&self, tool: &str, owner: Option<&Plugin>) {
        let action = Action::Called { tool: tool.to_owned() };
        match owner {
            Some(plugin) => self.audit(plugin, action),
            None => self.runtime.audit().note(Entry::new(action).in_session(self.id())),
        }
    }

    /// The PreToolUse event of a call that no client has announced.
    pub(crate) fn event_before(&self, tool: &Tool, input: &JsonObject) -> Value {
        json!({
            "hook_event_name": "PreToolUse",
            "session_id": self.id(),
            "cwd": self.folder().and_then(|folder| folder.to_str()),
            "tool_name": tool.full_name,
            "tool_input": input,
        })
    }

    pub(crate) fn allows(&self, tool: &Tool) -> bool {
        self.runtime.policy().is_ok_and(|it| it.permits(policy::Action::CallTool(&tool.full_name)))
    }

    /// Logs what `confinement` has refused since it was last asked, and says how to grant it.
    pub(crate) fn explain_refusals(&self, plugin: &Plugin, confinement: &Confinement) -> String {
        let refusals = self.audit_refusals(plugin, confinement);
        // The last ones are the likeliest cause of a failure.
        refusals.iter().rev().take(MAX_REFUSALS_SHOWN).flat_map(|refusal| ["\n", refusal]).collect()
    }
}

/// The result of a call that failed.
pub fn failure(cause: impl ToString) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(cause.to_string())])
}

/// The text in a result, or else its structured content as JSON.
pub fn text_of(result: &CallToolResult) -> String {
    let texts: Vec<_> = result.content.iter().filter_map(|block| Some(&*block.as_text()?.text)).collect();
    match &result.structured_content {
        Some(structured) if texts.is_empty() => structured.to_string(),
        _ => texts.join("\n"),
    }
}

fn success(text: String) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(text)])
}
