//! Hooks that the agent does not wait for.

use serde_json::{Value, json};

use crate::harness::{User, assert_contains, eventually, in_session};

/// Holds a hook back until the test lets it go, which shows that nobody waited for it.
const WAIT: &str = r#"until rm "$CLAUDE_PLUGIN_DATA/go" 2>/dev/null; do sleep 0.05; done"#;

fn after_a_tool(user: &User) -> Value {
    user.event("PostToolUse", json!({"tool_name": "Bash", "tool_input": {}}))
}

/// Lets the plugin's hook go, and repeats `event` until it brings something.
fn next_news(user: &User, plugin: &str, event: &Value) -> Value {
    user.write(user.data_folder(plugin).join("go"), "");
    let mut report = Value::Null;
    eventually("the hook's answer arrives", || {
        assert_eq!(user.dispatch(&in_session("other", event.clone()))["context"], json!([]));
        report = user.dispatch(event);
        report["context"] != json!([]) || report["messages"] != json!([]) || report["decision"] != "pass"
    });
    report
}

#[test]
fn an_async_hook_decides_nothing_and_its_words_come_once_with_a_later_event() {
    let answer = json!({"decision": "block", "systemMessage": "m", "hookSpecificOutput": {"additionalContext": "c"}});
    let declared = json!({"command": format!("{WAIT}; echo '{answer}'"), "async": true});
    let announced = json!({"command": format!(r#"echo '{{"async": true}}'; {WAIT}; echo '{answer}'"#)});
    for handler in [declared, announced] {
        for dispatch in [User::dispatch, User::dispatch_in_process] {
            let user = User::new();
            user.install_hook("slow", "PostToolUse", handler.clone());
            assert_eq!(dispatch(&user, &after_a_tool(&user))["hooks"][0]["outcome"], "background");

            let news = next_news(&user, "slow", &user.bash("ls"));
            assert_eq!([&news["decision"], &news["context"][0], &news["messages"][0]], ["pass", "c", "m"]);
            assert_eq!(user.dispatch(&user.bash("ls"))["context"], json!([]));
        }
    }
}

#[test]
fn a_guard_cannot_announce_its_way_out_of_a_verdict() {
    let user = User::new();
    let command = r#"echo '{"async": true}'; sleep 0.2; exit 2"#;
    user.install_hook("guard", "PreToolUse", json!({"command": command, "onFailure": "block"}));
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "deny");
}

#[test]
fn a_background_failure_is_told_later() {
    let user = User::new();
    user.install_hook("broken", "PostToolUse", json!({"command": format!("{WAIT}; exit 7"), "async": true}));
    user.dispatch(&after_a_tool(&user));
    assert_contains(&next_news(&user, "broken", &user.bash("ls"))["messages"], "exit code 7");
}

#[test]
fn a_rewake_hook_sends_a_stopping_agent_back_to_work() {
    let user = User::new();
    let command = format!("{WAIT}; echo 'a test fails' >&2; exit 2");
    user.install_hook("ci", "PostToolUse", json!({"command": command, "asyncRewake": true, "rewakeMessage": "Look:"}));
    user.dispatch(&after_a_tool(&user));
    let news = next_news(&user, "ci", &user.event("Stop", json!({})));
    assert_eq!([&news["decision"], &news["reason"]], ["deny", "Look:\na test fails"]);
}

#[test]
fn a_stop_hook_that_always_rewakes_is_ignored_after_three_rounds_until_the_next_prompt() {
    let user = User::new();
    user.install_hook("nag", "Stop", json!({"command": "echo again >&2; exit 2", "asyncRewake": true}));
    let stop = || user.dispatch_in_process(&user.event("Stop", json!({})));
    assert_eq!([(); 3].map(|()| stop()["decision"].take()), ["deny"; 3]);
    let last = stop();
    assert_eq!(last["decision"], "pass");
    assert_contains(&last["messages"], "nag hook:Stop:1 keeps sending the agent back to work");

    user.dispatch_in_process(&user.event("UserPromptSubmit", json!({"prompt": "go on"})));
    assert_eq!(stop()["decision"], "deny");
}
