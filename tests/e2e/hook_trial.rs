//! `hook explain` and `hook test`.

use serde_json::json;

use crate::harness::{PLUGWARD, Ran, User, assert_contains, start};

fn user_with_guards() -> User {
    let user = User::new();
    let guard = json!({"command": "touch seen; if grep -q reboot; then echo 'not now' >&2; exit 2; fi"});
    let hooks = json!({"hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [guard, {"command": "true", "if": "Bash(git *)"}]},
            {"matcher": "Write", "hooks": [{"command": "true"}]},
        ],
        "Stop": [{"hooks": [{"command": "exit 1"}]}],
    }});
    user.install(&user.command_plugin("guards", "", json!({}), &[("hooks/hooks.json", &hooks.to_string())]));
    user
}

#[test]
fn explain_accounts_for_every_hook() {
    let user = user_with_guards();
    let waiting = user.command_plugin("new", "PreToolUse", json!({"command": "true"}), &[]);
    user.ok(&["plugin", "install", waiting.to_str().unwrap()]);
    let explain = |flags: &[&str]| {
        Ran::wait(start(user.command(PLUGWARD).args(["hook", "explain"]).args(flags), user.bash("reboot").to_string()))
    };

    let report = explain(&["--json"]).json();
    assert_eq!(report["hooks"][0]["answer"]["decision"], "deny");
    let reasons: Vec<_> = report["skipped"].as_array().unwrap().iter().map(|hook| &hook["reason"]).collect();
    assert_eq!(
        reasons,
        [
            "its `if` does not hold: Bash(git *)",
            "its matcher `Write` does not match `Bash`",
            "it is for Stop",
            "it waits for review; see `plugward plugin approve new`",
        ]
    );
    let shown = explain(&[]).success();
    for expected in
        ["Verdict: deny", "guards:hook:PreToolUse:1: deny, in ", "to allow it: plugward plugin grant guards --write"]
    {
        assert_contains(&shown, expected);
    }
}

#[test]
fn a_fixture_passes_only_if_a_hook_answers_as_expected() {
    let user = user_with_guards();
    let call = |command| json!({"tool_name": "Bash", "tool_input": {"command": command}});
    let denied = json!({"decision": "deny", "reason": "not now"});
    let test = |fixture: serde_json::Value| {
        user.write("case.json", fixture.to_string());
        user.run(&["hook", "test", "guards", "--fixture", "case.json"])
    };
    test(json!([{"event": "PreToolUse", "stdin": call("reboot"), "expect": denied}, user.bash("ls")])).success();

    for (fixture, problem) in [
        (json!({"event": "PreToolUse", "stdin": call("ls"), "expect": denied}), "the decision is pass, not deny"),
        (json!({"event": "Stop"}), "guards:hook:Stop:1 gave no verdict"),
        (json!({"event": "SessionEnd"}), "no hook ran"),
    ] {
        let failed = test(fixture);
        assert_eq!(failed.code, Some(1));
        assert_contains(failed.stdout, problem);
    }
    assert_contains(user.fails(&["hook", "test", "nobody", "--fixture", "case.json"]), "names no hook");
}
