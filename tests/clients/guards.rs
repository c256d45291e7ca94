//! What a guard denies does not run, and what it passes is still the client's to decide.

use std::fs;
use std::path::Path;

use plugward_formats::hook::Client;
use serde_json::json;

use crate::agent::Agent;
use crate::harness::*;
use crate::kit;
use crate::model::call;

crate::for_clients!(
    [claude: Claude, codex: Codex, gemini: Gemini],
    [guards_stop_shell_calls_and_writes, a_harmless_call_still_needs_the_users_consent, a_crash_of_plugward_opens_no_guard]
);

fn guards_stop_shell_calls_and_writes(agent: Agent) {
    let user = &agent.user;
    agent.connect();
    user.install(&built("sample-plugins/secret-guard"));
    user.install(&kit::write(user));
    user.install_probe("probe", &["matcher=Bash"]);
    user.ok(&["plugin", "grant", "probe", "--power", "rewrite"]);

    let token = format!("ghp_{}", ('A'..='R').chain('i'..='z').rev().collect::<String>());
    let denied = [
        (agent.shell(&format!("echo {token} > a")), "GitHub"),
        (agent.write("b", &token), "GitHub"),
        (agent.shell("touch forbidden-c"), "kit says no"),
        (agent.write("forbidden-d", "text"), "kit says no"),
        (agent.shell("touch e\nask is that wise?"), "is that wise?"),
        (agent.shell("touch f; plugward trust"), "only the user"),
    ];
    let passed = [
        agent.shell("touch shell\ncontext jotted"),
        agent.write("written", "text"),
        agent.shell("rewrite touch rewritten"),
    ];
    let heard = agent.session("go", denied.iter().map(|(step, _)| step.clone()).chain(passed));

    assert_eq!(agent.files(), ["rewritten", "shell", "written"], "{:#?}", heard.results);
    // The call itself has the verb in front, and the context that the hook added has not.
    assert!(heard.all.matches("jotted").count() > heard.all.matches("context jotted").count());
    denied.iter().enumerate().for_each(|(at, (_, reason))| assert_contains(&heard.results[at], reason));
}

fn a_harmless_call_still_needs_the_users_consent(agent: Agent) {
    agent.connect();
    agent.user.install_probe("probe", &["script=allow"]);
    match agent.client {
        Client::Claude => {
            let heard = agent.session_with([agent.shell("touch a")], &["-p", "go", "--permission-mode", "manual"]);
            assert_contains(&heard.results[0], "approval");
        }
        Client::Codex => {
            let input =
                json!({"cmd": "touch a", "sandbox_permissions": "require_escalated", "justification": "a test"});
            let heard = agent.session_with([call("exec_command", input)], &["exec", "-s", "read-only", "go"]);
            assert_contains(&heard.results[0], "approval");
        }
        Client::Gemini => {
            assert_eq!(agent.question_to_editor(agent.shell("touch a"))["method"], "session/request_permission");
        }
    }
    assert_eq!(agent.files(), [""; 0]);
}

fn a_crash_of_plugward_opens_no_guard(agent: Agent) {
    let user = &agent.user;
    // The client's shell must quote this folder's name.
    let program = user.root.join("my programs/plugward");
    // Only the event before a tool crashes, so that the session gets that far.
    let hook =
        user.write(program.with_file_name("plugward-hook"), "#!/bin/sh\nif grep -q tool_input; then kill -9 $$; fi\n");
    fs::set_permissions(hook, Path::new(PLUGWARD).metadata().unwrap().permissions()).unwrap();
    Ran::wait(user.command("cp").arg(PLUGWARD).arg(&program).spawn().unwrap()).success();
    Ran::wait(user.command(&program).args(["connect", agent.client.name()]).spawn().unwrap()).success();

    let heard = agent.session("go", [agent.shell("touch a")]);
    assert_eq!((agent.files().len(), heard.results.len()), (0, 1), "{:?}", heard.results);
    assert_contains(user.run(&["doctor"]).stdout, "its hook gave no denial");
}
