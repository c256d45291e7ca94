//! Claude Code loads each folder in `~/.claude/skills` that has a manifest as a plugin, so
//! connecting edits none of its settings. Each plugin gets a stand-in of the same name.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use plugward_formats::agent::Agent;
use plugward_formats::hook::{Client, is_gating};
use plugward_formats::skill::{self, Mode};
use plugward_formats::text;
use plugward_formats::tool::ToolList;
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Map, Value, json};

use super::connection::{Connection, Launcher};
use super::files::{Edit, Layout};
use super::native::{self, Native, NativePlugin, SetAside, entries, items, read_json};
use super::offer::{Offer, OfferedSkill, SERVE, markdown};
use super::{Adapter, Events, HOOK_TIMEOUT_SECONDS};
use crate::Digest;
use crate::catalog::SkillKind;

const MANIFEST: &str = ".claude-plugin/plugin.json";
const OWN_ID: &str = "plugward@skills-dir";
const SETTINGS: &str = "settings.json";
const INSTALLED: &str = "plugins/installed_plugins.json";

/// The files that list plugins, and the key of the list in each. An installed plugin keeps its name
/// from a stand-in even while it is switched off, so an imported one must leave both.
const LISTS: [(&str, &str); 2] = [(SETTINGS, "enabledPlugins"), (INSTALLED, "plugins")];

const EVENTS: Events = Events {
    always: "Notification PermissionRequest PostCompact PostToolUse PostToolUseFailure PreCompact PreToolUse SessionEnd \
             SessionStart Stop SubagentStart SubagentStop UserPromptSubmit",
    if_heard: "ConfigChange CwdChanged DirectoryAdded Elicitation ElicitationResult InstructionsLoaded MessageDisplay \
               PermissionDenied PostToolBatch Setup StopFailure TaskCompleted TaskCreated TeammateIdle UserPromptExpansion",
};

pub(super) struct Claude;

impl Adapter for Claude {
    fn folder(&self, home: &Path, variable: &dyn Fn(&str) -> Option<PathBuf>) -> PathBuf {
        variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude"))
    }

    fn plugin_lists(&self) -> &'static [&'static str] {
        &[SETTINGS, INSTALLED]
    }

    fn native(&self, folder: &Path) -> Result<Native> {
        let (settings, installed) = (read_json(&folder.join(SETTINGS))?, read_json(&folder.join(INSTALLED))?);
        let mut native = Native::default();
        native.add_settings(&json!({"hooks": settings["hooks"]}));
        native.add_settings(&state(folder));

        let switch = |id: &str| settings["enabledPlugins"][id].as_bool();
        for (id, installs) in entries(&installed["plugins"]) {
            let for_user = items(installs).find(|install| install["scope"] == "user").unwrap_or(&installs[0]);
            let is_enabled = switch(id) == Some(true);
            let data_name = id.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'), "-");
            native.plugins.push(NativePlugin {
                id: id.clone(),
                is_enabled,
                runs_hooks: is_enabled,
                folder: for_user["installPath"].as_str().unwrap_or_default().into(),
                data: Some(folder.join("plugins/data").join(data_name)),
                options: settings["pluginConfigs"][id]["options"].as_object().cloned().unwrap_or_default(),
                is_fixed: match items(installs).all(|install| install["scope"] == "user") {
                    false => Some("it is also installed for a project, or by an administrator"),
                    true if for_user["entryDeclarations"]["strict"] == false => {
                        Some("its marketplace defines it, so install it from there with `plugward plugin install`")
                    }
                    true => None,
                },
                ..NativePlugin::default()
            });
        }
        for folder in native::dropped_in(&folder.join("skills"), MANIFEST) {
            let name = read_json(&folder.join(MANIFEST)).unwrap_or_default()["name"].as_str().map(str::to_owned);
            let id = format!("{}@skills-dir", name.unwrap_or_default());
            let is_enabled = switch(&id) != Some(false);
            let is_fixed = Some("it is a folder of your own; move it out of skills/, and install it from there");
            native.plugins.push(NativePlugin {
                id,
                is_enabled,
                runs_hooks: is_enabled,
                folder,
                is_fixed,
                ..Default::default()
            });
        }
        native.obstacles.extend(obstacles(&settings, &folder.join(SETTINGS)));
        Ok(native)
    }

    fn native_in(&self, folder: &Path, project: &Path) -> Native {
        let mut native = Native::default();
        // This is where `claude mcp add` puts a server, unless told otherwise.
        native.add_settings(&state(folder)["projects"][&*project.to_string_lossy()]);
        for file in [".claude/settings.json", ".claude/settings.local.json", ".mcp.json"].map(|it| project.join(it)) {
            let settings = read_json(&file).unwrap_or_default();
            native.add_settings(&settings);
            native.obstacles.extend(obstacles(&settings, &file));
            for (id, switch) in entries(&settings["enabledPlugins"]) {
                native.plugins.retain(|plugin| plugin.id != *id);
                native.plugins.push(NativePlugin { id: id.clone(), is_enabled: switch == true, ..Default::default() });
            }
        }
        native
    }

    fn hook_line(&self, launcher: &Launcher) -> String {
        launcher.hook_line(Client::Claude)
    }

    fn layout(&self, connection: &Connection, offer: Option<&Offer>) -> Result<Layout> {
        let (mut layout, launcher) = (Layout::new(Client::Claude), &connection.launcher);
        let Some(offer) = offer else { return Ok(layout) };
        let root = |plugin: &str| connection.folder.join("skills").join(folder_name(plugin));
        let server = |flags: &[&str]| json!({"command": launcher.program, "args": ([&SERVE[..], flags].concat()), "env": launcher.variables});

        let mut servers = json!({"plugward": {"tools": server(&["--only", "wasm", "--max-name", "96"])}});
        for offered in &offer.servers {
            servers[offered.plugin.as_deref().unwrap_or("plugward")][&offered.name] =
                server(&["--server", &offered.full_name]);
        }
        for (plugin, servers) in entries(&servers) {
            layout.folder(root(plugin)).json(".mcp.json", &json!({"mcpServers": servers}));
        }
        let events = EVENTS.wanted(offer).map(|event| (event, true));
        layout
            .folder(root("plugward"))
            .json("hooks/hooks.json", &json!({"hooks": hooks(events, &self.hook_line(launcher))}));
        for offered in &offer.skills {
            let (root, name) = (root(&offered.plugin), &offered.skill.name);
            let (below, file) = match offered.kind {
                SkillKind::Skill => (Path::new("skills").join(name), skill::FILE.to_owned()),
                _ => ("commands".into(), name.replace(':', "/") + ".md"),
            };
            let (text, generated) = (skill_file(offered, &root.join(&below), launcher), layout.folder(root));
            offered.copy_files(generated, &below);
            generated.text(below.join(file), text);
        }
        for (plugin, agent) in &offer.agents {
            layout.folder(root(plugin)).text(format!("agents/{}.md", agent.name.replace(':', "/")), agent_file(agent));
        }
        for plugin in offer.plugins().chain(["plugward"]) {
            let manifest = json!({"name": plugin, "description": "Runs in plugward's sandbox"});
            layout.folder(root(plugin)).json(MANIFEST, &manifest);
        }
        Ok(layout)
    }

    fn notes(&self, native: &Native, offer: &Offer) -> Vec<String> {
        let in_the_way = native.plugins.iter().filter(|plugin| offer.plugins().any(|name| name == plugin.name()));
        let note =
            |id| format!("{id} is switched off, but hides its sandboxed namesake; run `claude plugin uninstall {id}`");
        in_the_way.map(|plugin| note(text::shell_word(&plugin.id))).collect()
    }

    fn set_aside(&self, folder: &Path, id: &str) -> Result<(SetAside, Vec<Edit>)> {
        let mut entries = Vec::new();
        let edits = edit_lists(folder, &format!("- {id}"), |list| {
            let place = list.keys().position(|key| key == id);
            entries.push(place.zip(list.shift_remove(id)));
        })?;
        Ok((SetAside { id: id.to_owned(), entries }, edits))
    }

    fn put_back(&self, folder: &Path, SetAside { id, entries }: &SetAside) -> Result<Vec<Edit>> {
        let mut entries = entries.iter().cloned();
        edit_lists(folder, &format!("+ {id}"), |list| {
            // If the user has installed it again since, that is the newer word.
            if let Some((place, value)) = entries.next().flatten().filter(|_| !list.contains_key(id)) {
                list.shift_insert(place.min(list.len()), id.clone(), value);
            }
        })
    }
}

/// Claude Code's own records. They lie beside the default folder and inside any other, and grow to many megabytes.
fn state(folder: &Path) -> Value {
    let bytes = fs::read(folder.join(".claude.json")).or_else(|_| fs::read(folder.with_extension("json")));
    serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default()
}

fn obstacles(settings: &Value, file: &Path) -> impl Iterator<Item = String> + use<> {
    let switches = [
        ("disableAllHooks", settings["disableAllHooks"] == true),
        (OWN_ID, settings["enabledPlugins"][OWN_ID] == false),
    ];
    switches
        .map(|(key, is_off)| is_off.then(|| format!("remove `{key}` from {}", file.display())))
        .into_iter()
        .flatten()
}

fn folder_name(plugin: &str) -> String {
    if plugin == "plugward" { plugin.to_owned() } else { format!("plugward-{plugin}") }
}

/// Without `onFailure`, a crash of plugward would let the action run.
fn hooks<'a>(events: impl Iterator<Item = (&'a str, bool)>, command: &str) -> Map<String, Value> {
    let entry = |(event, is_guard): (&str, bool)| {
        let mut handler = json!({"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS});
        if is_guard && is_gating(event) {
            handler["onFailure"] = "block".into();
        }
        (event.to_owned(), json!([{"hooks": [handler]}]))
    };
    events.map(entry).collect()
}

fn skill_file(offered: &OfferedSkill, folder: &Path, launcher: &Launcher) -> String {
    let OfferedSkill { skill, full_name, instructions, .. } = offered;
    let rules =
        |list: &ToolList| list.0.iter().map(|rule| offered.expand(&rule.to_string(), folder)).collect::<Vec<_>>();
    let mut allowed = rules(&offered.preapproved);
    // Claude Code must find nothing to run in it, and counts `$1` from 0 whatever the author meant.
    let counts_from_one = instructions.as_ref().is_some_and(|it| it.template().first_position() == Some(1));
    let fixed =
        offered.fixed_text(folder).filter(|text| !counts_from_one && !text.contains("!`") && !text.contains("`!"));
    let body = fixed.unwrap_or_else(|| {
        let render = launcher.command_line(&["skill", "render", full_name]);
        allowed.push(format!("Bash({render} *)"));
        // The arguments are pasted in as text, so they go where the shell reads none of it.
        let end = format!("ARGUMENTS_{}", &Digest::of(folder.as_os_str().as_encoded_bytes()).hex()[..16]);
        format!("```!\n{render} --stdin <<'{end}'\n$ARGUMENTS\n{end}\n```")
    });
    let hook_line = launcher.command_line(&["hook", "run", "--skill", full_name]);
    let hooks = hooks(offered.hook_events.iter().map(|(event, is_guard)| (&**event, *is_guard)), &hook_line);
    let mut header = json!({
        "description": skill.description,
        "argument-hint": skill.argument_hint,
        // A model reaches code as a tool.
        "disable-model-invocation": (!skill.model_invocable || instructions.is_none()).then_some(true),
        "user-invocable": (!skill.user_invocable).then_some(false),
        "allowed-tools": allowed,
        "hooks": (!hooks.is_empty()).then_some(hooks),
    });
    if let Some(instructions) = instructions {
        for (key, value) in [
            ("context", json!((instructions.mode == Mode::Fork).then_some("fork"))),
            ("agent", json!(instructions.agent)),
            ("background", json!(instructions.background)),
            ("model", json!(instructions.model)),
            ("effort", json!(instructions.effort)),
            ("arguments", json!(instructions.arguments)),
            ("paths", json!(instructions.paths)),
            ("disallowed-tools", json!(rules(&instructions.tools.except))),
        ] {
            header[key] = value;
        }
    }
    markdown(&header, &body)
}

fn agent_file(agent: &Agent) -> String {
    let mut disallowed: Vec<_> = agent.tools.except.0.iter().map(ToString::to_string).collect();
    // Claude Code has no shell that only reads.
    disallowed.extend(agent.tools.read_only_shell.then(|| "Bash".into()));
    let header = json!({
        "name": agent.name.rsplit(':').next(),
        "description": agent.description,
        "tools": agent.tools.only.as_ref().map(ToString::to_string),
        "disallowedTools": disallowed,
        "model": agent.model,
        "effort": agent.effort,
        "maxTurns": agent.max_turns,
        "skills": agent.skills,
        "background": agent.background.then_some(true),
        "color": agent.color,
    });
    markdown(&header, &agent.prompt)
}

/// Changes each of [`LISTS`] in turn. A file keeps the order of its keys, its indent and its line ends.
fn edit_lists(folder: &Path, detail: &str, mut change: impl FnMut(&mut Map<String, Value>)) -> Result<Vec<Edit>> {
    let mut edit = |(file, key): (&str, &str)| {
        let path = folder.join(file);
        let (mut settings, old) = (read_json(&path)?, text::read(&path).unwrap_or_default());
        let malformed = || format!("{}: `{key}` is not an object", path.display());
        let object = if settings.is_null() { None } else { Some(settings.as_object_mut().with_context(malformed)?) };
        let mut blank = Map::new();
        let object = object.unwrap_or(&mut blank);
        change(object.entry(key).or_insert_with(|| json!({})).as_object_mut().with_context(malformed)?);

        let second_line = old.lines().nth(1).unwrap_or("  ");
        let indent = &second_line[..second_line.len() - second_line.trim_start().len()];
        let mut writer =
            serde_json::Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(indent.as_bytes()));
        object.serialize(&mut writer)?;
        let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let text = String::from_utf8(writer.into_inner())?.replace('\n', line_end) + &old[old.trim_end().len()..];
        Ok(Edit { path, text, details: vec![detail.to_owned()] })
    };
    LISTS.into_iter().map(&mut edit).collect()
}
