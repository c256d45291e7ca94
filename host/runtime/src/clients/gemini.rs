//! Gemini CLI loads each folder in `~/.gemini/extensions`, so connecting edits none of its settings.

use std::path::{Path, PathBuf};

use anyhow::Result;
use plugward_formats::agent::Agent;
use plugward_formats::hook::{Client, is_gating};
use plugward_formats::skill;
use plugward_formats::tool::ToolAccess;
use serde_json::{Map, Value, json};
use toml_edit::Table;

use super::connection::{Connection, Launcher};
use super::files::Layout;
use super::native::{self, Native, NativePlugin, items, read_json};
use super::offer::{Offer, OfferedSkill, SERVE, markdown, permits_wholly};
use super::{Adapter, Events, HOOK_TIMEOUT_SECONDS};
use crate::catalog::SkillKind;

const MANIFEST: &str = "gemini-extension.json";

const EVENTS: Events = Events {
    always: "Notification PostToolUse PreToolUse SessionEnd SessionStart Stop UserPromptSubmit",
    if_heard: "AfterModel BeforeModel BeforeToolSelection PreCompact",
};

/// The tools that an agent with limits can be given.
const TOOLS: &str =
    "glob google_web_search grep_search list_directory read_file replace run_shell_command web_fetch write_file";

pub(super) struct Gemini;

impl Adapter for Gemini {
    fn folder(&self, home: &Path, variable: &dyn Fn(&str) -> Option<PathBuf>) -> PathBuf {
        variable("GEMINI_CLI_HOME").as_deref().unwrap_or(home).join(".gemini")
    }

    fn plugin_lists(&self) -> &'static [&'static str] {
        &["settings.json", "extensions"]
    }

    fn native(&self, folder: &Path) -> Result<Native> {
        let (mut native, file) = (Native::default(), folder.join("settings.json"));
        // Gemini allows comments there. Nothing that plugward writes depends on the file.
        let settings = read_json(&file).unwrap_or_else(|_| {
            native.hooks.push(format!("any hooks and MCP servers in {}, which is not plain JSON", file.display()));
            Value::Null
        });
        native.add_settings(&settings);
        for folder in native::dropped_in(&folder.join("extensions"), MANIFEST) {
            let id = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
            native.plugins.push(NativePlugin { id, is_enabled: true, folder, ..NativePlugin::default() });
        }
        let hooks = &settings["hooksConfig"];
        if hooks["enabled"] == false || items(&hooks["disabled"]).any(|name| name == "plugward") {
            native.obstacles.push(format!("switch plugward's hooks on under `hooksConfig` in {}", file.display()));
        }
        let enablement = read_json(&folder.join("extensions/extension-enablement.json")).unwrap_or_default();
        if items(&enablement["plugward"]["overrides"]).filter_map(Value::as_str).any(|rule| rule.starts_with('!')) {
            native.obstacles.push("run `gemini extensions enable plugward`".into());
        }
        Ok(native)
    }

    fn native_in(&self, _: &Path, project: &Path) -> Native {
        let native = self.native(&project.join(".gemini")).unwrap_or_default();
        // It loads no extension of a project's.
        Native { plugins: Vec::new(), ..native }
    }

    /// Gemini has no `onFailure`, and lets an action run after a crash that leaves no message.
    fn hook_line(&self, launcher: &Launcher) -> String {
        let line = launcher.hook_line(Client::Gemini);
        format!("{line} || {{ echo 'plugward gave no answer; see plugward doctor' >&2; exit 2; }}")
    }

    fn layout(&self, connection: &Connection, offer: Option<&Offer>) -> Result<Layout> {
        let (mut layout, launcher) = (Layout::new(Client::Gemini), &connection.launcher);
        let Some(offer) = offer else { return Ok(layout) };
        let root = connection.folder.join("extensions/plugward");
        let generated = layout.folder(root.clone());

        let passed_on = offer.variables.iter().map(|name| (name.clone(), format!("${name}")));
        let env: Value = passed_on.chain(launcher.variables.clone()).collect();
        let server =
            |flags: &[&str]| json!({"command": launcher.program, "args": ([&SERVE[..], flags].concat()), "env": env});
        let mut servers = json!({"plugward": server(&["--only", "wasm,skills", "--max-name", "50"])});
        for (name, offered) in offer.servers_in_one_list() {
            servers[name] = server(&["--server", &offered.full_name]);
        }
        generated
            .json(MANIFEST, &json!({"name": "plugward", "version": env!("CARGO_PKG_VERSION"), "mcpServers": servers}));

        let hook = |event| {
            let command = if is_gating(event) { self.hook_line(launcher) } else { launcher.hook_line(Client::Gemini) };
            let handler = json!({"type": "command", "name": "plugward", "command": command, "timeout": HOOK_TIMEOUT_SECONDS * 1000});
            (Client::Gemini.event_name(event).to_owned(), json!([{"hooks": [handler]}]))
        };
        generated.json("hooks/hooks.json", &json!({"hooks": EVENTS.wanted(offer).map(hook).collect::<Map<_, _>>()}));

        for offered in &offer.skills {
            let name = offered.full_name.replace(':', "-");
            let below = Path::new("skills").join(&name);
            let folder = root.join(&below);
            offered.copy_files(generated, &below);
            if offered.skill.model_invocable && offered.kind == SkillKind::Skill {
                let header = json!({"name": name, "description": offered.skill.description});
                generated.text(below.join(skill::FILE), markdown(&header, &offered.text_or_referral(&folder)));
            }
            if offered.skill.user_invocable {
                let file = format!("commands/{}.toml", offered.full_name.replace(':', "/"));
                generated.text(file, command_file(offered, &folder, launcher));
            }
        }
        for (plugin, agent) in &offer.agents {
            let name = format!("{plugin}-{}", agent.name).to_lowercase();
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
            generated.text(format!("agents/{name}.md"), agent_file(&name, agent));
        }
        Ok(layout)
    }
}

fn command_file(offered: &OfferedSkill, folder: &Path, launcher: &Launcher) -> String {
    // Gemini would run what follows `!{` and read what follows `@{`, and it has no positions.
    let has_positions = offered
        .instructions
        .as_ref()
        .is_some_and(|it| it.template().first_position().is_some() || !it.arguments.is_empty());
    let is_inert = |text: &String| !["!{", "@{", "{{args}}", "$ARGUMENTS["].iter().any(|mark| text.contains(mark));
    let fixed = offered.fixed_text(folder).filter(|text| !has_positions && is_inert(text));
    let fixed = fixed
        .map(|text| text.replace("$ARGUMENTS", "{{args}}"))
        .filter(|text| !text.contains("!{") && !text.contains("@{"));
    let render = launcher.command_line(&["skill", "render", &offered.full_name, "--stdin"]);
    let prompt = fixed.unwrap_or_else(|| format!("!{{printf %s {{{{args}}}} | {render}}}"));
    Table::from_iter([("description", &offered.skill.description), ("prompt", &prompt)]).to_string()
}

/// A tool that it may use only in part is left out.
fn agent_file(name: &str, agent: &Agent) -> String {
    let tools: Vec<_> = TOOLS.split(' ').filter(|tool| permits_wholly(&agent.tools, tool)).collect();
    // An empty list would be read as no limit.
    let tools = if tools.is_empty() { vec!["get_internal_docs"] } else { tools };
    let tools = (agent.tools != ToolAccess::default()).then_some(tools);
    markdown(
        &json!({"name": name, "description": agent.description, "tools": tools, "max_turns": agent.max_turns}),
        &agent.prompt,
    )
}
