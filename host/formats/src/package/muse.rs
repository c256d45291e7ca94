//! Muse's manifest lists each part itself. This turns its lists into the blocks that other dialects write.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Capabilities {
    skills: Vec<Markdown>,
    commands: Vec<Markdown>,
    agents: Vec<Markdown>,
    hooks: Vec<Hook>,
    mcp_servers: Vec<Server>,
    pub reminders: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Markdown {
    path: PathBuf,
}

#[derive(Deserialize)]
struct Hook {
    event: String,
    #[serde(flatten)]
    handler: Map<String, Value>,
}

#[derive(Deserialize)]
struct Server {
    id: String,
    #[serde(flatten)]
    definition: Map<String, Value>,
}

impl Capabilities {
    pub fn skill_paths(&self) -> Vec<PathBuf> {
        paths(&self.skills)
    }

    pub fn command_paths(&self) -> Vec<PathBuf> {
        paths(&self.commands)
    }

    pub fn agent_paths(&self) -> Vec<PathBuf> {
        paths(&self.agents)
    }

    pub fn hook_block(&self) -> Value {
        let mut events: IndexMap<&str, Vec<Value>> = IndexMap::new();
        for hook in &self.hooks {
            events.entry(&hook.event).or_default().push(json!({"hooks": [hook.handler]}));
        }
        json!({"hooks": events})
    }

    pub fn server_block(&self) -> Value {
        let servers: IndexMap<_, _> = self.mcp_servers.iter().map(|server| (&server.id, &server.definition)).collect();
        json!({"mcpServers": servers})
    }
}

fn paths(entries: &[Markdown]) -> Vec<PathBuf> {
    entries.iter().map(|entry| entry.path.clone()).collect()
}
