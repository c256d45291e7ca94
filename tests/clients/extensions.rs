//! Plugins' context, tools, servers, skills and agents reach the model, and the model's key reaches none of them.

use std::fs;

use plugward_formats::hook::Client;
use serde_json::json;

use crate::agent::{API_KEY, Agent};
use crate::harness::*;
use crate::kit;
use crate::model::call;

crate::for_clients!([claude: Claude, codex: Codex, gemini: Gemini], [every_part_works_and_none_sees_the_models_key]);
crate::for_clients!([claude_commands: Claude, gemini_commands: Gemini], [a_typed_command_gets_its_arguments_as_text]);

fn every_part_works_and_none_sees_the_models_key(agent: Agent) {
    let user = &agent.user;
    let settings = fs::read(agent.settings_file()).unwrap();
    user.install(&built("sample-plugins/hello"));
    user.install(&kit::write(user));
    agent.connect();

    let (plain_skill, rendered_skill) = match agent.client {
        Client::Claude => (call("Skill", json!({"skill": "kit:bake"})), call("Skill", json!({"skill": "kit:report"}))),
        other => (
            match other {
                Client::Codex => agent.shell("cat ~/.codex/skills/plugward_codex/kit:bake/SKILL.md"),
                _ => call("activate_skill", json!({"name": "kit-bake"})),
            },
            agent.own_tool("use_skill", json!({"skill_name": "kit:report"})),
        ),
    };
    let hello = agent.own_tool("hello__hello", json!({"name": "Ada"}));
    let heard = agent.session("go", [hello, agent.mcp("kit", "notes", "read", json!({})), plain_skill, rendered_skill]);

    assert_contains(&heard.results[0], "Hello, Ada!");
    assert_contains(&heard.results[1], "server ran read with");
    for text in ["hook ran with", "Bakes bread.", "Knead well.", "preprocessing ran with"] {
        assert!(heard.all.contains(text), "the model never saw `{text}`: {:#?}", heard.results);
    }
    // Codex lists agents only once the model searches for the tool that starts one.
    assert!(agent.client == Client::Codex || heard.all.contains("Scouts ahead."));
    assert!(!heard.all.contains(API_KEY));

    assert_contains(user.ok(&["doctor"]), "a session last reached plugward");
    user.ok(&["disconnect", agent.client.name()]);
    assert_eq!(fs::read(agent.settings_file()).unwrap(), settings);
    let heard = agent.session("go", []);
    assert!(!heard.all.contains("hook ran with") && !heard.all.contains("Bakes bread."));
}

fn a_typed_command_gets_its_arguments_as_text(agent: Agent) {
    // A store that the client's environment does not lead to.
    let store = agent.user.root.join("other store");
    for args in [
        &["plugin", "install", kit::write(&agent.user).to_str().unwrap(), "--approve"][..],
        &["connect", agent.client.name()],
    ] {
        Ran::wait(agent.user.command(PLUGWARD).env("PLUGWARD_HOME", &store).args(args).spawn().unwrap()).success();
    }
    assert_contains(agent.session("/kit:greet Ada", []).all, "Say hello to Ada.");

    let typed = "/kit:report it's $(touch a); touch b";
    let heard = match agent.client {
        Client::Claude => agent.session_with([], &["-p", typed, "--permission-mode", "manual"]),
        _ => agent.session(typed, []),
    };
    assert!(heard.all.contains("Report on [it's $(touch a); touch b]: preprocessing ran with"));
    assert_eq!(agent.files(), [""; 0]);
}

#[test]
fn a_skills_own_hooks_run_confined_and_its_allowed_tools_wait_for_the_power() {
    let agent = Agent::new(Client::Claude);
    agent.user.install(&kit::write(&agent.user));
    agent.connect();
    let use_skill = || {
        let script = [agent.shell("touch a"), agent.shell("touch scoped")];
        agent.session_with(script, &["-p", "/kit:report", "--permission-mode", "manual"])
    };
    let heard = use_skill();
    assert_contains(&heard.results[1], "skill hook ran with");
    assert!(!heard.all.contains(API_KEY));
    assert_eq!(agent.files(), [""; 0]);

    agent.user.ok(&["plugin", "grant", "kit", "--power", "allow"]);
    use_skill();
    assert_eq!(agent.files(), ["a"]);
}
