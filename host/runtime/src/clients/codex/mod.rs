//! Codex takes hooks and servers from `config.toml`, and skills and agents from folders.
//!
//! A plugin would need no edit of that file's lists, but Codex stops a plugin's hooks whenever any of
//! its files changes, and so after every install.

mod config;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use plugward_formats::agent::Agent;
use plugward_formats::hook::Client;
use plugward_formats::skill;
use serde_json::json;
use toml_edit::Table;

use self::config::Config;
use super::connection::{Connection, Launcher};
use super::files::{Edit, Layout};
use super::native::{Native, NativePlugin, SetAside, read_json};
use super::offer::{Offer, markdown, permits_wholly};
use super::{Adapter, Events};
use crate::catalog::SkillKind;

const EVENTS: Events = Events {
    always: "PermissionRequest PostCompact PostToolUse PreCompact PreToolUse SessionEnd SessionStart Stop SubagentStart \
             SubagentStop UserPromptSubmit",
    if_heard: "Interrupt PostModelRequest PreModelRequest",
};

pub(super) struct Codex;

impl Adapter for Codex {
    fn folder(&self, home: &Path, variable: &dyn Fn(&str) -> Option<PathBuf>) -> PathBuf {
        // Codex resolves this one, and trust in a hook goes by its file's path.
        variable("CODEX_HOME").map_or_else(|| home.join(".codex"), |folder| crate::real_path(&folder))
    }

    fn plugin_lists(&self) -> &'static [&'static str] {
        &[config::FILE]
    }

    fn native(&self, folder: &Path) -> Result<Native> {
        let config = Config::read(folder)?;
        let mut native = hooks_and_servers(folder, &config);
        for (id, is_enabled) in config.plugins() {
            let Some((name, marketplace)) = id.split_once('@') else { continue };
            let versions = folder.join("plugins/cache").join(marketplace).join(name);
            native.plugins.push(NativePlugin {
                has_rule_by_path: config.disables_a_skill_in(&versions),
                is_enabled,
                runs_hooks: is_enabled && config.trusts_hooks_of(&id),
                folder: newest_in(&versions),
                data: Some(folder.join("plugins/data").join(format!("{name}-{marketplace}"))),
                id,
                ..NativePlugin::default()
            });
        }
        Ok(native)
    }

    fn native_in(&self, _: &Path, project: &Path) -> Native {
        let folder = project.join(".codex");
        Config::read(&folder).map(|config| hooks_and_servers(&folder, &config)).unwrap_or_default()
    }

    fn hook_line(&self, launcher: &Launcher) -> String {
        launcher.hook_line(Client::Codex)
    }

    fn layout(&self, connection: &Connection, offer: Option<&Offer>) -> Result<Layout> {
        let (mut layout, mut config) = (Layout::new(Client::Codex), Config::read(&connection.folder)?);
        let events: Vec<_> = offer.into_iter().flat_map(|offer| EVENTS.wanted(offer)).collect();
        config.set_hooks(&events, &self.hook_line(&connection.launcher))?;
        config.set_servers(offer, &connection.launcher)?;
        layout.edit(config.into_edit());
        let Some(offer) = offer else { return Ok(layout) };

        // Many link this `skills` to Claude Code's, which has its own `plugward`.
        let root = connection.folder.join("skills/plugward_codex");
        // Code is reached as a tool.
        for offered in offer.skills.iter().filter(|offered| offered.kind != SkillKind::Code) {
            let (below, generated) = (PathBuf::from(&offered.full_name), layout.folder(root.clone()));
            let header = json!({"name": offered.full_name, "description": offered.skill.description});
            offered.copy_files(generated, &below);
            generated.text(below.join(skill::FILE), markdown(&header, &offered.text_or_referral(&root.join(&below))));
            if !offered.skill.model_invocable {
                generated
                    .text(below.join("agents/openai.yaml"), "policy:\n  allow_implicit_invocation: false\n".into());
            }
        }
        for (plugin, agent) in &offer.agents {
            let name = format!("{plugin}:{}", agent.name);
            layout
                .folder(connection.folder.join("agents/plugward"))
                .text(format!("{name}.toml"), agent_file(&name, agent));
        }
        Ok(layout)
    }

    fn set_aside(&self, folder: &Path, id: &str) -> Result<(SetAside, Vec<Edit>)> {
        let mut config = Config::read(folder)?;
        config.switch_plugin(id, false);
        Ok((SetAside { id: id.to_owned(), entries: Vec::new() }, vec![config.into_edit()]))
    }

    fn put_back(&self, folder: &Path, set_aside: &SetAside) -> Result<Vec<Edit>> {
        let mut config = Config::read(folder)?;
        config.switch_plugin(&set_aside.id, true);
        Ok(vec![config.into_edit()])
    }
}

fn hooks_and_servers(folder: &Path, config: &Config) -> Native {
    let mut native = Native { servers: config.users_servers(), obstacles: config.obstacles(), ..Native::default() };
    native.add_settings(&read_json(&folder.join("hooks.json")).unwrap_or_default());
    native.add_settings(&json!({"hooks": config.users_hooks()}));
    native
}

/// The version of a plugin that Codex installed last.
fn newest_in(versions: &Path) -> PathBuf {
    let found = fs::read_dir(versions).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
    let newest = found.max_by_key(|entry| entry.metadata().and_then(|metadata| metadata.modified()).ok());
    newest.map_or_else(|| versions.to_owned(), |entry| entry.path())
}

/// Codex has no list of an agent's tools. One that may change no file gets its read-only sandbox.
fn agent_file(name: &str, agent: &Agent) -> String {
    let may_write = ["Write", "Edit"].iter().any(|tool| permits_wholly(&agent.tools, tool));
    let fields = [("name", name), ("description", &agent.description), ("developer_instructions", &agent.prompt)];
    Table::from_iter(fields.into_iter().chain((!may_write).then_some(("sandbox_mode", "read-only")))).to_string()
}
