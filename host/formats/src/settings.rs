//! The settings of a user or a project, in plugward's own file and in other tools'.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::diagnostic::Diagnostic;
use crate::dialect::Dialect;
use crate::dirs::Dirs;
use crate::permission::Requests;
use crate::text;
use crate::tool::CallRule;

/// What plugward reads from a settings file. Other tools' keys are left alone.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// `false` stops every plugin's hooks. Otherwise approval is enough.
    pub enable_plugin_hooks: Option<bool>,
    /// `false` runs every command hook as a process, and prepares no interpreter.
    pub enable_script_tier: Option<bool>,
    /// Only `true` lets the hooks in AFK's own files run.
    pub enable_shell_hooks: Option<bool>,
    /// `false` stops the hooks in a project's AFK files, even where the project is trusted.
    pub allow_project_hooks: Option<bool>,
    /// The hooks of each plugin, by name, that are switched off: `Event`, or `Event:matcher`.
    pub disabled_plugin_hooks: BTreeMap<String, Vec<String>>,
    /// The variables that each plugin, by name, may read. Only the user's own settings can give these.
    pub plugin_hook_env: BTreeMap<String, Vec<String>>,
    /// The operator's instructions, which take the place of `AFK.md`.
    pub system_prompt: Option<String>,
    /// For plugward's own agent. Only the user's settings can give these.
    pub session: Option<SessionSettings>,
    disable_skill_shell_execution: bool,
    /// Apart from the other spelling, since a file may have both.
    #[serde(rename = "disable_skill_shell_execution")]
    disable_skill_shell_execution_snake: bool,
}

impl Settings {
    /// The keys of plugward's own settings file.
    pub const KEYS: [&str; 14] = [
        "allowProjectHooks",
        "disableSkillShellExecution",
        "disable_skill_shell_execution",
        "disabledPluginHooks",
        "enablePluginHooks",
        "enableScriptTier",
        "enableShellHooks",
        "hooks",
        "mcpServers",
        "mcp_servers",
        "permissions",
        "pluginHookEnv",
        "session",
        "systemPrompt",
    ];

    /// Whether any of the files forbids skills to run commands.
    pub fn disables_skill_shell(&self) -> bool {
        self.disable_skill_shell_execution || self.disable_skill_shell_execution_snake
    }

    /// The user's settings files, the one that wins first.
    pub fn user_files(dirs: &Dirs) -> Vec<(PathBuf, Dialect)> {
        vec![
            (dirs.config_file(), Dialect::Native),
            (dirs.home.join(".afk/config/afk.config.json"), Dialect::Afk),
            (dirs.home.join(".afk/config/settings.json"), Dialect::Afk),
            (dirs.xdg_config.join("muse/settings.json"), Dialect::Muse),
        ]
    }

    /// A project's settings files, the one that wins first.
    pub fn project_files(workspace: &Path) -> Vec<(PathBuf, Dialect)> {
        vec![
            (workspace.join("afk.config.json"), Dialect::Afk),
            (workspace.join(".afk/settings.json"), Dialect::Afk),
            (workspace.join(".muse/hooks.json"), Dialect::Muse),
        ]
    }

    /// Merges those of `files` that exist. A bad value costs only its own setting, since another may be a limit.
    pub fn read(files: &[PathBuf], diagnostics: &mut Vec<Diagnostic>) -> Self {
        let mut merged = Self::default();
        for file in files.iter().filter(|file| file.exists()) {
            let fields = text::read_json::<Map<String, Value>>(file).map_err(|problem| diagnostics.push(problem));
            for (key, value) in fields.unwrap_or_default() {
                match Self::deserialize(json!({&key: value})) {
                    Ok(setting) => merged.fall_back_on(setting),
                    Err(cause) => diagnostics.push(Diagnostic::error(file, format!("`{key}` is ignored: {cause}"))),
                }
            }
        }
        merged
    }

    fn fall_back_on(&mut self, lower: Self) {
        self.enable_plugin_hooks = self.enable_plugin_hooks.or(lower.enable_plugin_hooks);
        self.enable_script_tier = self.enable_script_tier.or(lower.enable_script_tier);
        self.disable_skill_shell_execution |= lower.disables_skill_shell();
        self.session = self.session.take().or(lower.session);
        self.system_prompt = self.system_prompt.take().or(lower.system_prompt);
        self.enable_shell_hooks = self.enable_shell_hooks.or(lower.enable_shell_hooks);
        self.allow_project_hooks = self.allow_project_hooks.or(lower.allow_project_hooks);
        for (plugin, hooks) in lower.disabled_plugin_hooks {
            self.disabled_plugin_hooks.entry(plugin).or_default().extend(hooks);
        }
        for (plugin, names) in lower.plugin_hook_env {
            self.plugin_hook_env.entry(plugin).or_default().extend(names);
        }
    }
}

/// The settings of `plugward run`, `chat` and `serve`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SessionSettings {
    /// The model to use.
    pub model: Option<String>,
    /// Models by other names, such as the `haiku` that an agent asks for.
    pub model_aliases: BTreeMap<String, String>,
    /// The size of the model's context, within which compaction keeps the history.
    pub context_tokens: usize,
    /// What the file tools and the shell may touch beyond the workspace.
    pub permissions: Requests,
    /// Rules on tool calls.
    pub rules: Vec<CallRule>,
}

impl Default for SessionSettings {
    fn default() -> Self {
        Self {
            model: None,
            model_aliases: BTreeMap::new(),
            context_tokens: 128_000,
            permissions: Requests::default(),
            rules: Vec::new(),
        }
    }
}

/// AFK's `.index.json`, which lies beside the plugins that it describes.
#[derive(Debug, Default, Deserialize)]
pub struct AfkIndex {
    #[serde(default)]
    plugins: BTreeMap<String, AfkIndexEntry>,
}

#[derive(Debug, Deserialize)]
struct AfkIndexEntry {
    enabled: Option<bool>,
}

impl AfkIndex {
    /// The index's name in a folder of plugins.
    pub const FILE: &str = ".index.json";

    /// Whether the user switched off, in AFK, the plugin in the folder of this name.
    pub fn disables(&self, folder_name: &str) -> bool {
        self.plugins.get(folder_name).is_some_and(|entry| entry.enabled == Some(false))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_value_costs_no_other_setting() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let settings = json!({"session": {"contextTokens": "many"}, "enablePluginHooks": false});
        std::fs::write(&file, settings.to_string()).unwrap();
        let mut problems = Vec::new();
        assert_eq!(Settings::read(&[file.path().into()], &mut problems).enable_plugin_hooks, Some(false));
        assert!(problems[0].message.starts_with("`session` is ignored: invalid type"), "{problems:?}");
    }

    #[test]
    fn every_setting_is_a_known_key() {
        let schema = crate::schema::settings();
        for key in schema.as_value()["properties"].as_object().unwrap().keys() {
            assert!(Settings::KEYS.contains(&key.as_str()), "{key}");
        }
    }
}
