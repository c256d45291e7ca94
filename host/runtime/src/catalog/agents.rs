//! The registry of named agents.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use indexmap::IndexMap;
use plugward_formats::agent::{self, Agent};
use plugward_formats::diagnostic::{Diagnostic, Severity};
use plugward_formats::markdown::Found;
use plugward_formats::template;
use plugward_formats::tool::ToolAccess;
use plugward_sandbox::wasm;
use serde::Serialize;

use super::{Origin, ScopedHooks, builtin, unknown};
use crate::Session;
use crate::plugins::Plugin;

/// An agent, and where it comes from.
#[derive(Serialize)]
pub struct AgentEntry {
    /// Its definition. A plugin's is named `<plugin>:<name>`.
    #[serde(flatten)]
    pub agent: Agent,
    /// Where it comes from.
    pub origin: Origin,
    /// The origins of the namesakes that it replaces.
    pub shadows: Vec<Origin>,
    #[serde(
        rename = "plugin",
        skip_serializing_if = "Option::is_none",
        serialize_with = "super::owner::serialize_name"
    )]
    plugin: Option<Arc<Plugin>>,
    /// Its name within its plugin.
    #[serde(skip)]
    own_name: String,
}

/// The agents of a session at one moment.
#[derive(Default)]
pub struct Agents {
    by_name: IndexMap<String, AgentEntry>,
    /// Files that were refused. A lesser namesake may have more tools, so none stands in for them.
    refused: IndexMap<String, Diagnostic>,
    /// Why some did not load, and what is amiss with some that did.
    pub diagnostics: Vec<Diagnostic>,
}

impl Session {
    /// Scans for agents. `own` are the embedder's, which beat all others.
    pub async fn agents(&self, own: Vec<Agent>) -> Result<Agents> {
        let view = self.view()?;
        let mut agents = Agents { diagnostics: Vec::from_iter(self.unread_agents(&view)), ..Agents::default() };
        agents.add_all(own.into_iter().map(Ok).collect(), Origin::Sdk, None);
        for (root, origin) in self.agent_roots(&view) {
            agents.add_all(agent::find_agents(&root), origin, None);
        }
        for plugin in &view.plugins {
            agents.add_all(plugin.package.agents(), Origin::Plugin, Some(plugin));
            agents.add_all(self.registered_agents(plugin).await, Origin::Plugin, Some(plugin));
        }
        agents.add_all(builtin::agents(), Origin::BuiltIn, None);
        for AgentEntry { agent, plugin, .. } in agents.by_name.values_mut() {
            let variables = self.variables(plugin.as_deref(), None);
            agent.prompt = template::expand_variables(&agent.prompt, &variables);
            agent.tools.map_specifiers(|text| template::expand_variables(text, &variables));
        }
        Ok(agents)
    }

    /// The hooks that hold while this agent runs.
    pub fn hooks_of(&self, entry: &AgentEntry) -> Result<ScopedHooks> {
        let agent = Agent { name: entry.own_name.clone(), ..entry.agent.clone() };
        let folder = agent.path.as_deref().and_then(|path| path.parent());
        let owner = self.owner(entry.origin, entry.plugin.as_ref(), folder)?;
        ScopedHooks::new(&owner, |problems| agent.hook_definitions(problems))
    }

    async fn registered_agents(&self, plugin: &Plugin) -> Found<Agent> {
        let has_agents = plugin.version.registered.as_ref().is_some_and(|registered| registered.has_agents);
        let Some(main) = plugin.main.as_ref().filter(|_| has_agents) else { return Vec::new() };
        let problem = |message: String| Diagnostic::error(PathBuf::from(plugin.name()), message);
        let convert = |agent: &wasm::Agent| {
            let only = agent.tools.as_ref().map(|tools| tools.join(", ").parse()).transpose();
            let only = only.map_err(|error| problem(format!("its agent `{}` is refused: {error}", agent.name)))?;
            Ok(Agent {
                name: agent.name.clone(),
                description: agent.description.clone(),
                prompt: agent.prompt.clone(),
                model: agent.model.clone(),
                tools: ToolAccess { only, ..ToolAccess::default() },
                ..Agent::default()
            })
        };
        match main.entrypoint.activate(&self.runtime).await {
            Ok(activated) => activated.registration.agents.iter().map(convert).collect(),
            Err(failure) => vec![Err(problem(format!("has no agents, as it {failure}")))],
        }
    }
}

impl Agents {
    /// Every agent that can be started.
    pub fn entries(&self) -> impl Iterator<Item = &AgentEntry> + Clone {
        self.by_name.values()
    }

    /// The agent of this name, or the only one that some plugin calls so.
    pub fn get(&self, name: &str) -> Result<&AgentEntry> {
        match (self.by_name.get(name), self.refused.get(name)) {
            (Some(entry), _) => Ok(entry),
            (None, Some(problem)) => bail!(problem.clone()),
            (None, None) => match self.entries().filter(|entry| entry.own_name == name).collect::<Vec<_>>()[..] {
                [only] => Ok(only),
                _ => Err(unknown("agent", name, self.by_name.keys().map(String::as_str), &self.diagnostics)),
            },
        }
    }

    fn add_all(&mut self, found: Found<Agent>, origin: Origin, plugin: Option<&Arc<Plugin>>) {
        let qualified = |name: &str| plugin.map_or_else(|| name.into(), |plugin| format!("{}:{name}", plugin.name()));
        let mut refused = Vec::new();
        for agent in found {
            let mut agent = match agent {
                Ok(agent) if plugin.is_some_and(|plugin| plugin.is_off(&format!("agent:{}", agent.name))) => continue,
                Ok(agent) => agent,
                Err(problem) => {
                    let name = qualified(&problem.path.file_stem().unwrap_or_default().to_string_lossy());
                    refused.extend((problem.severity == Severity::Error).then(|| (name, problem.clone())));
                    self.diagnostics.push(problem);
                    continue;
                }
            };
            self.diagnostics.append(&mut agent.warnings);
            let name = qualified(&agent.name);
            let own_name = std::mem::replace(&mut agent.name, name.clone());
            if let Some(winner) = self.by_name.get_mut(&name) {
                winner.shadows.push(origin);
            } else if !self.refused.contains_key(&name) {
                self.by_name
                    .insert(name, AgentEntry { agent, origin, shadows: Vec::new(), plugin: plugin.cloned(), own_name });
            }
        }
        self.refused.extend(refused);
    }
}
