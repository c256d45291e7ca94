//! A plugin that the client installed moves into the sandbox and back, and the user's rules hold throughout.

use std::fs;

use plugward_formats::hook::Client;
use serde_json::{Value, json};

use crate::agent::{API_KEY, Agent, Heard};
use crate::harness::*;
use crate::kit;

crate::for_clients!([claude: Claude, codex: Codex], [a_deny_rule_holds_after_import_and_disconnect_undoes_it]);

/// Has the client install `kit` in its own way, and forbids its tool `erase`.
fn install_natively(agent: &Agent) {
    let marketplace = kit::write(&agent.user).with_file_name("");
    agent.cli(&["plugin", "marketplace", "add", marketplace.to_str().unwrap()]);
    agent.cli(&["plugin", if agent.client == Client::Claude { "install" } else { "add" }, "kit@shop"]);
    let settings = fs::read_to_string(agent.settings_file()).unwrap();
    let settings = if agent.client == Client::Claude {
        let mut settings: Value = serde_json::from_str(&settings).unwrap();
        settings["permissions"] = json!({"deny": ["mcp__plugin_kit_notes__erase"]});
        format!("{settings:#}\n")
    } else {
        settings + "\n[plugins.\"kit@shop\".mcp_servers.notes]\ndisabled_tools = [\"erase\"]\n"
    };
    fs::write(agent.settings_file(), settings).unwrap();
}

fn a_deny_rule_holds_after_import_and_disconnect_undoes_it(agent: Agent) {
    let use_notes = || {
        let heard = agent.session("go", ["read", "erase"].map(|tool| agent.mcp("kit", "notes", tool, json!({}))));
        assert_contains(&heard.results[0], "server ran read");
        assert!(!heard.results[1].contains("server ran"), "{}", heard.results[1]);
        heard
    };
    install_natively(&agent);
    // A confined server's environment names plugward's folders.
    let is_confined = |heard: &Heard| heard.results[0].contains("plugward");
    assert!(!is_confined(&use_notes()));
    let settings = fs::read_to_string(agent.settings_file()).unwrap();

    let report = agent.user.json(&["import", agent.client.name(), "--approve"]);
    assert_eq!((&report["plugins"][0]["moved"], &report["outside"]), (&json!(true), &json!([])), "{report}");
    let heard = use_notes();
    assert!(is_confined(&heard) && !heard.all.contains(API_KEY));
    assert_eq!((heard.all.matches("hook ran with").count(), heard.all.matches("- kit:bake:").count()), (1, 1));

    agent.user.ok(&["disconnect", agent.client.name()]);
    assert_eq!(fs::read_to_string(agent.settings_file()).unwrap(), settings);
    assert!(!is_confined(&use_notes()));
}

#[test]
fn a_plugin_that_both_have_runs_once() {
    let agent = Agent::new(Client::Claude);
    install_natively(&agent);
    agent.user.install(&kit::write(&agent.user));
    agent.connect();
    let heard = agent.session("go", []);
    assert_eq!((heard.all.matches("hook ran with").count(), heard.all.matches("- kit:bake:").count()), (1, 1));
}

#[test]
fn geminis_rule_about_a_server_holds_for_the_proxied_one() {
    let agent = Agent::new(Client::Gemini);
    let rule = "[[rule]]\nmcpName = \"notes\"\ntoolName = \"erase\"\ndecision = \"deny\"\npriority = 500\n";
    agent.user.write(agent.user.home.join(".gemini/policies/notes.toml"), rule);
    agent.user.install(&kit::write(&agent.user));
    agent.connect();
    let heard = agent.session("go", ["read", "erase"].map(|tool| agent.mcp("kit", "notes", tool, json!({}))));
    assert_eq!(heard.results.iter().map(|it| it.contains("server ran")).collect::<Vec<_>>(), [true, false]);
}
