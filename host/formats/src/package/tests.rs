use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::hook::Handler;

fn folder(files: &[(&str, Value)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (path, content) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.as_str().map_or_else(|| content.to_string(), str::to_owned)).unwrap();
    }
    folder
}

fn read(files: &[(&str, Value)]) -> Result<Package, Diagnostic> {
    Package::read_as(folder(files).path(), "My notes")
}

fn hooks(handler: Value) -> Value {
    json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]}})
}

fn messages(package: &Package) -> String {
    package.diagnostics.iter().map(|problem| format!("{problem}\n")).collect()
}

#[test]
fn the_manifest_s_place_gives_the_dialect() {
    let standard = json!({"name": "a", "$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"});
    for (path, manifest, dialect) in [
        ("plugin.json", json!({"name": "a"}), Dialect::Native),
        ("plugin.json", standard, Dialect::AgentPlugins),
        (".muse-plugin/plugin.json", json!({"name": "a", "capabilities": {}}), Dialect::Muse),
        (".claude-plugin/plugin.json", json!({"name": "a"}), Dialect::Claude),
        (".claude-plugin/plugin.json", json!({"name": "a", "main": "index.js"}), Dialect::Afk),
        (".codex-plugin/plugin.json", json!({"name": "a"}), Dialect::Codex),
    ] {
        assert_eq!(read(&[(path, manifest)]).unwrap().dialect, dialect);
    }
}

#[test]
fn a_folder_needs_no_manifest_but_must_hold_something() {
    let package = read(&[("SKILL.md", json!("Take notes."))]).unwrap();
    assert_eq!((package.name.as_str(), package.skill_paths), ("My-notes", vec![PathBuf::new()]));
    assert_eq!(read(&[("bin/tool", json!(""))]).unwrap_err().message, "holds no plugin");
}

#[test]
fn a_malformed_manifest_names_its_file_line_and_fix() {
    let problem = read(&[(".claude-plugin/plugin.json", json!("{\n\"name\": \"a\",\n}"))]).unwrap_err();
    assert!(problem.path.ends_with(".claude-plugin/plugin.json"));
    assert_eq!(problem.line, Some(3));
    assert!(problem.fix.unwrap().contains("trailing commas"));
}

#[test]
fn declared_skills_add_to_their_folder_and_declared_commands_replace_theirs() {
    let manifest = json!({"name": "a", "skills": ["./more/", "./skills", "./gone", "../out"], "commands": "./go.md"});
    let files = ["skills/a/SKILL.md", "more/SKILL.md", "commands/x.md", "go.md"].map(|path| (path, json!("")));
    let package = read(&[&files[..], &[("plugin.json", manifest)]].concat()).unwrap();
    assert_eq!(package.skill_paths, ["skills", "more"].map(PathBuf::from));
    assert_eq!(package.command_paths, [PathBuf::from("go.md")]);
    assert!(messages(&package).contains("`./gone` does not exist"));
    assert!(messages(&package).contains("`../out` is outside the plugin"));
}

#[test]
fn the_usual_hooks_file_counts_once_and_codex_can_turn_it_off() {
    let file = ("hooks/hooks.json", hooks(json!({"type": "command", "command": "true"})));
    let claude = (".claude-plugin/plugin.json", json!({"name": "a", "hooks": "./hooks/hooks.json"}));
    assert_eq!(read(&[file.clone(), claude]).unwrap().hooks.len(), 1);
    let codex = (".codex-plugin/plugin.json", json!({"name": "a", "hooks": {}}));
    assert!(read(&[file, codex]).unwrap().hooks.is_empty());
}

#[test]
fn muse_s_lists_become_hooks_servers_and_paths() {
    let capabilities = json!({
        "skills": [{"id": "s", "path": "s/SKILL.md"}],
        "hooks": [{"id": "g", "event": "Stop", "command": ["sh", "g.sh"], "timeoutMs": 1500}],
        "mcpServers": [{"id": "db", "transport": "stdio", "command": ["db", "-v"]}],
    });
    let manifest = (".muse-plugin/plugin.json", json!({"name": "a", "capabilities": capabilities}));
    let package = read(&[manifest, ("s/SKILL.md", json!("")), ("g.sh", json!(""))]).unwrap();
    assert_eq!(package.skill_paths, [PathBuf::from("s")]);
    assert_eq!(package.hooks[0].handler, Handler::Exec(vec!["sh".into(), "${CLAUDE_PLUGIN_ROOT}/g.sh".into()]));
    assert_eq!(package.hooks[0].timeout, Duration::from_millis(1500));
    assert_eq!(package.parts().iter().map(|part| &part.id).collect::<Vec<_>>(), ["hook:Stop:1", "mcp:db"]);
}

#[test]
fn what_cannot_be_confined_is_withheld_by_name() {
    let manifest = json!({"name": "a", "main": "index.js", "lspServers": {}, "apps": "./.app.json"});
    let package = read(&[("plugin.json", manifest), ("bin/tool", json!(""))]).unwrap();
    let parts: Vec<_> = package.withheld.iter().map(|withheld| &withheld.part).collect();
    assert_eq!(parts, ["language servers", "programs in bin/", "hosted connectors", "main (index.js)"]);
    assert_eq!(package.main, None);
}

#[test]
fn a_definition_follows_meaning_and_not_layout() {
    let definition = |handler| read(&[("hooks/hooks.json", hooks(handler))]).unwrap().parts().remove(0).definition;
    let plain = definition(json!({"type": "command", "command": "a"}));
    assert_eq!(plain, definition(json!({"command": "a", "type": "command"})));
    assert_ne!(plain, definition(json!({"type": "command", "command": "a", "async": true})));
}

#[test]
fn hooks_that_cannot_work_are_flagged() {
    for (handler, expected) in [
        (
            json!({"command": r#"python3 "${CLAUDE_PLUGIN_ROOT}/gone.py""#}),
            "runs gone.py, which the plugin does not have",
        ),
        (json!({"command": r#"test "$CLAUDE_TOOL_NAME" != Write"#}), "$CLAUDE_TOOL_NAME, which is never set"),
        (json!({"command": "true", "onfailure": "block"}), "write `onFailure`"),
        (json!({"command": "true", "matcher": "Edit"}), "put it one level up"),
        (json!({"command": "echo ${user_config.x}"}), "cannot be pasted into a shell line"),
        (json!({"command": "true", "timeout": "5s"}), "its `timeout` is not a number"),
        (json!({"command": "true", "once": "yes"}), "in its `once`, invalid type"),
        (json!({"command": "echo\u{a0}hi"}), "no-break space"),
        (json!({"command": "true\0"}), "holds a NUL character"),
        (json!({"type": "pigeon"}), "hook:PreToolUse:1 is skipped: `pigeon` is no type of handler"),
    ] {
        let found = messages(&read(&[("hooks/hooks.json", hooks(handler))]).unwrap());
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn a_matcher_that_just_misses_a_tool_is_flagged() {
    for (matcher, is_flagged) in
        [("BASH", true), ("Bash.", true), ("Edit|Wirte", true), ("bash", false), ("Edit|Write", false)]
    {
        let file = json!({"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [{"command": "true"}]}]}});
        let found = messages(&read(&[("hooks/hooks.json", file)]).unwrap());
        assert_eq!(found.contains("waits for a tool named"), is_flagged, "{matcher}: {found}");
    }
}

#[test]
fn options_that_share_a_variable_are_refused() {
    let manifest = json!({"name": "a", "userConfig": {"api-url": {}, "api_url": {}}});
    assert!(read(&[("plugin.json", manifest)]).unwrap_err().message.contains("CLAUDE_PLUGIN_OPTION_API_URL"));
}

#[test]
fn a_part_in_the_wrong_place_is_flagged_unless_some_dialect_reads_it_there() {
    let file = ("hooks.json", hooks(json!({"command": "true"})));
    let found = |manifest| messages(&read(&[file.clone(), manifest]).unwrap());
    for beside in [("plugin.json", json!({"name": "a"})), ("SKILL.md", json!("Take notes."))] {
        assert!(found(beside).contains("hooks.json: is not read here, so it has no effect; move it"));
    }
    assert_eq!(found(("plugin.json", json!({"name": "a", "hooks": "./hooks.json"}))), "");
    assert_eq!(found((".codex-plugin/plugin.json", json!({"name": "a"}))), "");
    assert_eq!(read(&[file]).unwrap_err().message, "holds no plugin");

    let nested =
        [(".claude-plugin/plugin.json", json!({"name": "a"})), (".claude-plugin/skills/a/SKILL.md", json!(""))];
    assert!(messages(&read(&nested).unwrap()).contains("move it to the plugin's `skills`"));
}

#[test]
fn a_misspelt_setting_is_flagged_in_plugward_s_own_file_only() {
    let folder = folder(&[("config.json", json!({"enablePluginHook": false, "hooks": {}, "theme": "dark"}))]);
    let found = |dialect| {
        messages(&Package::from_settings(folder.path(), "a", &[(folder.path().join("config.json"), dialect)]))
    };
    assert!(found(Dialect::Native).ends_with("`enablePluginHook` is ignored; write `enablePluginHooks`\n"));
    assert_eq!(found(Dialect::Muse), "");
}

#[test]
fn a_guard_s_timeout_may_be_quoted() {
    let package = read(&[("hooks/hooks.json", hooks(json!({"command": "true", "timeout": "5"})))]).unwrap();
    assert_eq!(package.hooks[0].timeout, Duration::from_secs(5));
}
