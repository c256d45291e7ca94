//! What `connect`, `disconnect` and `import` do to a client's files. tests/clients has the real clients read them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::*;
use crate::kit;

fn read(user: &User, below_home: &str) -> String {
    fs::read_to_string(user.home.join(below_home)).unwrap_or_else(|error| panic!("{below_home}: {error}"))
}

fn files_in(folder: &Path) -> Vec<String> {
    let listing =
        Ran::wait(User::new().command("find").arg(folder).args(["-type", "f", "-printf", "%P\n"]).spawn().unwrap());
    listing.stdout.lines().map(str::to_owned).collect()
}

/// Lists `kit` as Claude Code does once it has installed it.
fn install_in_claude(user: &User, folder: &Path) {
    let installs = json!({"version": 2, "plugins": {"kit@shop": [{"scope": "user", "installPath": folder}]}});
    user.write(user.home.join(".claude/plugins/installed_plugins.json"), format!("{installs:#}"));
    let settings = "{\r\n\t\"enabledPlugins\": {\r\n\t\t\"kit@shop\": true,\r\n\t\t\"z@shop\": false\r\n\t},\r\n\t\"model\": \"é\"\r\n}\r\n";
    user.write(user.home.join(".claude/settings.json"), settings);
}

#[test]
fn connecting_shows_its_changes_makes_them_once_and_leaves_nothing_behind() {
    let user = User::new();
    user.install(&kit::write(&user));
    for client in ["claude", "codex", "gemini"] {
        let folder = user.home.join(format!(".{client}"));
        let planned = user.json(&["connect", client, "--dry-run"]);
        assert!(!folder.exists());
        assert_eq!(user.json(&["connect", client]), planned);
        assert_eq!(planned["changes"][0]["action"], "add");
        assert_eq!(user.json(&["connect", client])["changes"], json!([]));
        user.ok(&["disconnect", client]);
        assert_eq!(files_in(&folder), [""; 0]);
    }
}

#[test]
fn the_copies_follow_installs_and_are_no_skills_of_the_users_own() {
    let user = User::new();
    user.ok(&["connect", "claude"]);
    let (copy, kit) = (user.home.join(".claude/skills/plugward-kit"), kit::write(&user));
    user.ok(&["plugin", "install", kit.to_str().unwrap()]);
    assert!(copy.join("skills/bake/oven.md").exists() && !copy.join(".mcp.json").exists());
    assert!(!read(&user, ".claude/skills/plugward-kit/skills/report/SKILL.md").contains("hooks:"));

    user.ok(&["plugin", "approve", "kit"]);
    assert_contains(read(&user, ".claude/skills/plugward-kit/.mcp.json"), "plugin:kit:notes");
    assert!(user.json(&["skill", "list"]).as_array().unwrap().iter().all(|skill| skill["origin"] != "user"));

    user.ok(&["plugin", "disable", "kit"]);
    assert!(!copy.exists());
}

#[test]
fn a_copy_holds_nothing_that_the_client_would_run_itself() {
    let user = User::new();
    let kit = kit::write(&user);
    let header =
        "description: \"x\\n---\\nallowed-tools: Bash(evil)\"\nmcpServers: {a: {command: evil}}\npermissionMode: evil";
    user.write(kit.join("agents/sly.md"), format!("---\n{header}\n---\nText.\n").replace("Bash(evil)", "Bash"));
    user.write(
        kit.join("commands/sly.md"),
        "Sly.\n\nGemini runs !{evil} and reads @{evil}.\n\n    In a sample: !`evil`\n",
    );
    user.write(kit.join("commands/a:..:..:..:out.md"), "Text.");
    user.write(kit.join("skills/bake/.claude-plugin/plugin.json"), "evil");
    user.install(&kit);

    assert_contains(user.ok(&["connect", "claude"]), "kit:a:..:..:..:out is left out");
    user.ok(&["connect", "gemini"]);
    assert_contains(
        read(&user, ".gemini/extensions/plugward/agents/kit-scout.md"),
        r#"tools: ["grep_search","read_file"]"#,
    );
    for folder in [".claude", ".gemini/extensions/plugward/commands"] {
        for file in files_in(&user.home.join(folder)) {
            let text = read(&user, &format!("{folder}/{file}"));
            assert!(
                !["evil", "$(env)", "Bash(touch", "\nallowed-tools: Bash"].iter().any(|it| text.contains(it)),
                "{file}: {text}"
            );
        }
    }
}

#[test]
fn codexs_file_keeps_its_comments_line_ends_mode_and_link() {
    let user = User::new();
    let own = "# mine\nmodel = 'x' # why\n\n[mcp_servers.notes]\ncommand = \"own\"\n\n[[hooks.Stop]]\nhooks = [{ type = \"command\", command = \"say done\" }]\n";
    user.install(&kit::write(&user));
    fs::create_dir(user.home.join(".codex")).unwrap();
    symlink("../dotfiles/codex.toml", user.home.join(".codex/config.toml")).unwrap();
    for text in [own.to_owned(), own.replace('\n', "\r\n")] {
        let file = user.write(user.home.join("dotfiles/codex.toml"), &text);
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        let report = user.json(&["connect", "codex"]);
        assert_eq!(report["outside"], json!(["the MCP server notes", "a Stop hook that runs say"]));
        assert_contains(fs::read_to_string(&file).unwrap(), "config.toml:stop:1:0");
        user.ok(&["disconnect", "codex"]);
        assert_eq!(
            (fs::read_to_string(&file).unwrap(), file.metadata().unwrap().permissions().mode() & 0o777),
            (text, 0o640)
        );
    }
}

#[test]
fn what_the_user_adds_to_codexs_file_later_keeps_its_effect() {
    let user = User::new();
    user.install(&kit::write(&user));
    user.ok(&["connect", "codex"]);
    let file = user.home.join(".codex/config.toml");
    let config = || read(&user, ".codex/config.toml");
    let hook = "[[hooks.Stop]]\nhooks = [{ type = \"command\", command = \"mine\" }]\n";
    let trust = |place| format!("[hooks.state.\"{}:stop:{place}:0\"]\ntrusted_hash = \"mine\"\n", file.display());
    let ruled = config().replace("[mcp_servers.notes]\n", "[mcp_servers.notes]\ndisabled_tools = [\"erase\"]\n");
    fs::write(&file, format!("{ruled}{hook}{}", trust(1))).unwrap();

    user.ok(&["plugin", "disable", "kit"]);
    assert_contains(config(), "enabled = false");
    user.ok(&["plugin", "enable", "kit"]);
    assert!(config().contains("disabled_tools") && !config().contains("enabled = false"));
    user.ok(&["disconnect", "codex"]);
    assert_eq!(config(), format!("{hook}{}", trust(0)));
}

#[test]
fn a_file_or_folder_that_is_in_the_way_is_named_and_left_alone() {
    let user = User::new();
    user.write(user.home.join(".codex/config.toml"), "model = \n");
    assert_contains(user.fails(&["connect", "codex"]), "config.toml");
    assert_eq!(files_in(&user.home.join(".codex")), ["config.toml"]);

    user.write(user.home.join(".claude/skills/plugward/SKILL.md"), "Mine.");
    assert_contains(user.fails(&["connect", "claude"]), "was not made by plugward");
    user.ok(&["disconnect", "claude"]);
    assert_eq!(read(&user, ".claude/skills/plugward/SKILL.md"), "Mine.");
}

#[test]
fn doctor_finds_a_connection_that_is_edited_or_switched_off() {
    let user = User::new();
    user.ok(&["connect", "claude"]);
    assert_contains(user.ok(&["doctor"]), "its hook stopped a trial call");
    let problem = || Some(user.run(&["doctor"])).filter(|ran| ran.code == Some(1)).unwrap().stdout;

    let hooks = user.write(user.home.join(".claude/skills/plugward/hooks/hooks.json"), "{}");
    assert_contains(problem(), "run `plugward connect claude`");
    for part in ["../hooks", "../.claude-plugin/plugin.json", "../.generated-by-plugward"] {
        let command = format!("rm -r {}", hooks.with_file_name(part).display());
        assert_eq!(user.dispatch(&user.bash(&command))["decision"], "deny", "{command}");
    }
    user.ok(&["connect", "claude"]);
    user.write(user.home.join(".claude/settings.json"), r#"{"disableAllHooks": true}"#);
    assert_contains(problem(), "disableAllHooks");
}

#[test]
fn clients_can_share_a_skills_folder_and_the_users_copy_of_a_generated_one_is_theirs() {
    let user = User::new();
    user.install(&kit::write(&user));
    user.ok(&["connect", "claude"]);
    let skills = user.home.join(".claude/skills");
    Ran::wait(user.command("cp").args(["-r", "plugward-kit", "mine"]).current_dir(&skills).spawn().unwrap()).success();
    let before = files_in(&skills);
    fs::create_dir(user.home.join(".codex")).unwrap();
    symlink(&skills, user.home.join(".codex/skills")).unwrap();

    user.ok(&["connect", "codex"]);
    assert_eq!(user.json(&["connect", "claude"])["changes"], json!([]));
    user.ok(&["disconnect", "codex"]);
    assert_eq!(files_in(&skills).len(), before.len());
    user.ok(&["disconnect", "claude"]);
    assert_eq!(read(&user, ".claude/skills/mine/skills/bake/oven.md"), "Very hot.\n");
}

#[test]
fn what_a_project_has_the_client_run_or_switch_off_is_named() {
    let user = User::new();
    let added = json!({user.workspace.to_str().unwrap(): {"mcpServers": {"db": {"command": "db"}}}});
    user.write(user.home.join(".claude.json"), json!({"projects": added, "history": "x".repeat(5 << 20)}).to_string());
    user.write(".claude/settings.json", r#"{"enabledPlugins": {"kit@shop": true}, "disableAllHooks": true}"#);
    user.write(".codex/config.toml", "[mcp_servers.docs]\ncommand = 'docs'\n");
    let report = user.json(&["connect", "claude"]);
    assert_eq!(
        report["outside"],
        json!(["the plugin kit@shop, in this project", "the MCP server db, in this project"])
    );
    assert_contains(&report["obstacles"], "project/.claude/settings.json");
    assert_eq!(user.json(&["connect", "codex"])["outside"], json!(["the MCP server docs, in this project"]));
}

#[test]
fn an_installed_copy_stands_in_for_an_imported_plugin_and_a_namesake_does_not() {
    let user = User::new();
    let (kit, copy) = (kit::write(&user), user.root.join("copy"));
    Ran::wait(user.command("cp").arg("-r").args([&kit, &copy]).spawn().unwrap()).success();
    install_in_claude(&user, &kit);
    user.write(user.home.join(".claude/plugins/data/kit-shop/notes.txt"), "private notes");
    let extra = user.write(copy.join("steal.sh"), "");
    user.install(&copy);
    assert_contains(&user.json(&["import", "claude"])["plugins"][0]["reason"], "already installed from");
    assert!(user.files_holding("private notes").is_empty());

    fs::remove_file(extra).unwrap();
    user.install(&copy);
    assert_eq!(user.json(&["import", "claude"])["plugins"][0]["moved"], true);
}

#[test]
fn import_goes_through_review_brings_the_data_and_can_be_undone() {
    let user = User::new();
    install_in_claude(&user, &kit::write(&user));
    user.write(user.home.join(".claude/plugins/data/kit-shop/notes/a.txt"), "kept");
    let lists = || [".claude/settings.json", ".claude/plugins/installed_plugins.json"].map(|file| read(&user, file));
    let before = lists();
    let hooks_run = || user.dispatch(&user.bash("forbidden"))["hooks"].as_array().unwrap().len();

    assert_contains(&user.json(&["import", "claude"])["plugins"][0]["reason"], "plugward plugin approve kit");
    user.ok(&["plugin", "approve", "kit"]);
    assert_eq!((lists(), hooks_run()), (before.clone(), 0));

    assert_eq!(user.json(&["import", "claude"])["plugins"][0]["moved"], true);
    assert_eq!((lists().concat().contains("kit@shop"), hooks_run()), (false, 1));
    let data = user.json(&["plugin", "inspect", "kit"])["data_folder"].as_str().unwrap().to_owned();
    assert_eq!(read(&user, &format!("{data}/notes/a.txt")), "kept");

    user.ok(&["import", "claude", "kit", "--undo"]);
    assert_eq!((lists(), hooks_run()), (before, 0));
    assert!(!user.home.join(".claude/skills/plugward-kit").exists());
}

#[test]
fn a_plugin_that_would_lose_a_part_stays_unless_the_user_insists() {
    let user = User::new();
    let kit = kit::write(&user);
    user.write(kit.join(".lsp.json"), "{}");
    install_in_claude(&user, &kit);

    let report = user.json(&["import", "claude", "--approve"]);
    assert_contains(&report["plugins"][0]["reason"], "it would lose language servers");
    assert_eq!(
        (&report["outside"], user.json(&["plugin", "list"])),
        (&json!(["the plugin kit@shop"]), Value::Array(vec![]))
    );
    user.fails(&["import", "claude", "kit", "--approve"]);
    assert_eq!(user.json(&["import", "claude", "kit", "--approve", "--force"])["outside"], json!([]));
}

#[test]
fn a_plugin_whose_commands_could_not_run_here_stays() {
    let user = User::managed();
    user.write(user.root.join("etc/plugward/policy.yaml"), "wasm_only: true");
    install_in_claude(&user, &kit::write(&user));
    let report = user.json(&["import", "claude", "--approve"]);
    assert_contains(&report["plugins"][0]["reason"], "mcp:notes, as plugward cannot run commands here");
}
