//! What a client loads by itself, outside the sandbox.

use std::path::{Path, PathBuf};

use anyhow::Result;
use plugward_formats::text;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A client's own extensions.
#[derive(Default)]
pub(super) struct Native {
    pub plugins: Vec<NativePlugin>,
    /// The names of its MCP servers.
    pub servers: Vec<String>,
    /// Its hooks, each as the user would know it.
    pub hooks: Vec<String>,
    /// Settings that keep it from using plugward, each with its fix.
    pub obstacles: Vec<String>,
}

#[derive(Default)]
pub(super) struct NativePlugin {
    /// Such as `formatter@tools`.
    pub id: String,
    pub is_enabled: bool,
    /// Whether the client runs its hooks, which Codex does only once they are trusted.
    pub runs_hooks: bool,
    pub folder: PathBuf,
    pub data: Option<PathBuf>,
    /// The options that the user set.
    pub options: Map<String, Value>,
    /// Why `import` cannot take it from the client.
    pub is_fixed: Option<&'static str>,
    /// Whether a rule of the user's names its files, and so would not hold for a copy.
    pub has_rule_by_path: bool,
}

/// A plugin that was taken out of a client's settings, with all that putting it back needs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct SetAside {
    pub id: String,
    /// Its place and value in each list that it was taken from.
    pub entries: Vec<Option<(usize, Value)>>,
}

impl NativePlugin {
    pub fn name(&self) -> &str {
        self.id.split('@').next().unwrap_or(&self.id)
    }
}

impl Native {
    pub fn enabled(&self, name: &str) -> Option<&NativePlugin> {
        self.plugins.iter().find(|plugin| plugin.is_enabled && plugin.name() == name)
    }

    /// One line for each thing that runs with all of the user's rights.
    pub fn outside(&self) -> Vec<String> {
        let plugins = self.plugins.iter().filter(|it| it.is_enabled).map(|it| format!("the plugin {}", it.id));
        let servers = self.servers.iter().map(|name| format!("the MCP server {name}"));
        plugins.chain(servers).chain(self.hooks.iter().cloned()).collect()
    }

    /// Notes the `hooks` and `mcpServers` of a file in the shape that all three clients share.
    pub fn add_settings(&mut self, settings: &Value) {
        self.servers.extend(entries(&settings["mcpServers"]).map(|(name, _)| name.clone()));
        for (event, groups) in entries(&settings["hooks"]) {
            let handlers = items(groups).flat_map(|group| items(&group["hooks"]));
            // Only the program, since arguments may hold secrets.
            let programs = handlers.filter_map(|handler| handler["command"].as_str().map(program_of));
            self.hooks.extend(programs.map(|program| format!("a {event} hook that runs {program}")));
        }
    }
}

fn program_of(line: &str) -> &str {
    line.split_whitespace().find(|word| !word.contains('=')).unwrap_or_default()
}

/// A JSON file of a client's, or null if there is none.
pub(super) fn read_json(path: &Path) -> Result<Value> {
    let is_blank = !path.exists() || text::read(path)?.trim().is_empty();
    Ok(if is_blank { Value::Null } else { text::read_json(path)? })
}

pub(super) fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The folders in `parent` that hold `manifest`, and that plugward did not generate.
pub(super) fn dropped_in(parent: &Path, manifest: &str) -> Vec<PathBuf> {
    let found = parent.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_theirs = |folder: &PathBuf| {
        folder.join(manifest).exists() && !folder.join(plugward_formats::skill::GENERATED_MARK).exists()
    };
    let mut folders: Vec<_> = found.filter(is_theirs).collect();
    folders.sort();
    folders
}
