//! The keys that say which commands and MCP servers may start.

use super::*;
use crate::harness::assert_contains;
use crate::mcp_servers::{mock, packaged, with};

#[test]
fn wasm_only_stops_every_command_and_server_and_no_component() {
    let user = User::managed();
    user.hook_everywhere(&saying("echo ran"), &json!({}));
    user.install(&user.server_plugin("db", json!({"db": packaged(&[])})));
    user.install_probe("probe", &[]);
    user.set_policy("wasm_only: true");
    assert_eq!(user.dispatch(&user.bash("context wasm"))["context"], json!(["wasm"]));
    assert_contains(user.run(&["mcp", "list"]).stdout, "allows only Wasm code");
}

#[test]
fn no_skill_runs_a_command_where_that_is_forbidden() {
    let user = User::managed();
    user.configure(&json!({"disableSkillShellExecution": false}));
    user.ok(&["trust"]);
    user.write("../kit/plugin.json", r#"{"name": "kit"}"#);
    let skills = [("../.agents/skills", "own"), (".agents/skills", "team"), ("../kit/skills", "shipped")];
    skills.iter().for_each(|(folder, name)| drop(user.skill(folder, name, "", "!`echo ran`")));
    user.install(&user.home.join("kit"));
    for (policy, expected) in
        [("{}", "ran"), ("allow_skill_shell: false", "[shell command execution disabled by policy]")]
    {
        user.set_policy(policy);
        assert_eq!(skills.map(|(_, name)| user.render(&[name])), [expected; 3]);
    }
}

#[test]
fn only_listed_skills_run_commands_and_no_namesake_of_a_users_or_a_projects() {
    let user = User::managed();
    user.ok(&["trust"]);
    user.write("../kit/plugin.json", r#"{"name": "kit"}"#);
    user.write(".afk/plugins/found/plugin.json", r#"{"name": "found"}"#);
    let skills = [
        ("../../etc/plugward/skills", "company"),
        ("../kit/skills", "listed"),
        ("../kit/skills", "unlisted"),
        ("../.agents/skills", "own"),
        (".agents/skills", "team"),
        (".afk/plugins/found/skills", "near"),
    ];
    skills.iter().for_each(|(folder, name)| drop(user.skill(folder, name, "", "!`echo ran`")));
    user.install(&user.home.join("kit"));
    user.ok(&["plugin", "approve", "found"]);
    let listed = "[company, 'kit:listed', own, team, 'found:near']";
    user.set_policy(format!("allowed_skill_scripts: {listed}\nallowed_sources: [{}]", text(&user.root)));
    assert_eq!(skills.map(|(_, name)| user.render(&[name]) == "ran"), [true, true, false, false, false, false]);
}

#[test]
fn a_clients_copies_lose_what_the_policy_forbids() {
    let user = User::managed();
    let kit = crate::kit::write(&user);
    user.write(kit.join("skills/bake/scripts/knead.sh"), "true");
    user.install(&kit);
    user.ok(&["connect", "claude"]);
    let copy = user.home.join(".claude/skills/plugward-kit/skills/bake");
    for (policy, expected) in
        [("{}", [true, true]), ("wasm_only: true", [true, false]), ("banned_plugins: [kit]", [false, false])]
    {
        user.set_policy(policy);
        user.dispatch(&user.event("SessionStart", json!({"source": "startup"})));
        assert_eq!(["SKILL.md", "scripts/knead.sh"].map(|file| copy.join(file).exists()), expected, "{policy}");
    }
}

#[test]
fn only_allowed_servers_start_whatever_they_are_named() {
    let user = User::managed();
    let allowed = mock(&[]);
    let remote = json!({"type": "http", "url": "http://localhost:1/ok/../other"});
    user.configure(&json!({"mcpServers": {"listed": allowed, "own": mock(&["more"]), "remote": remote}}));
    user.write(".mcp.json", json!({"mcpServers": {"team": mock(&["more"])}}).to_string());
    user.ok(&["trust"]);
    user.ok(&["plugin", "approve", "project-settings"]);
    user.install(&user.server_plugin("kit", json!({"db": packaged(&[])})));
    user.set_policy(format!("allowed_mcp_servers:\n- python3 {}\n- http://localhost:1/ok", allowed["args"][0]));
    let states =
        ["listed user ready", "own user off", "plugin:kit:db plugin off", "remote user off", "team project off"];
    assert_eq!(user.server_states(&[]), states);
    assert_contains(user.fails(&["mcp", "serve", "--server", "own"]), "does not allow the MCP server `own`");
}

#[test]
fn an_allowed_line_starts_with_no_variable_folder_or_helper_that_the_policy_does_not_name() {
    let user = User::managed();
    let server = |fields| with(mock(&[]), fields);
    let servers = json!({
        "keyed": server(json!({"env": {"TEAM_KEY": "mine", "MODE": "read"}})),
        "moded": server(json!({"env": {"MODE": "write"}})),
        "moved": server(json!({"cwd": "vendor"})),
        "preloaded": server(json!({"env": {"PYTHONPATH": "vendor"}})),
        "remote": {"type": "http", "url": "http://localhost:1/ok", "headersHelper": "sh own.sh"},
    });
    user.write("more.json", json!({"mcpServers": servers}).to_string());
    let line = format!("TEAM_KEY=* MODE=read python3 {}", mock(&[])["args"][0]);
    user.set_policy(format!("allowed_mcp_servers:\n- {line}\n- http://localhost:1/ok"));
    let states = user.server_states(&["--mcp-config", "more.json"]);
    let states: Vec<_> = states.iter().filter_map(|row| row.rsplit(' ').next()).collect();
    assert_eq!(states, ["ready", "off", "off", "off", "off"]);
}
