//! A component is activated once per process, for each package and set of options.

use std::collections::HashSet;

use serde_json::json;

use crate::harness::*;

#[test]
fn a_hundred_sessions_at_once_activate_a_plugin_once() {
    let user = User::new();
    user.install_probe("slow", &["on_activate=sleep 300"]);
    let before = user.audited("activated").len();

    let start = |number| user.start_hook(&["--json"], &in_session(&format!("s{number}"), user.bash("activation")));
    let sessions: Vec<_> = (0..100).map(start).collect();
    let activation_ids: HashSet<_> =
        sessions.into_iter().map(|it| Ran::wait(it).json()["context"][0].to_string()).collect();

    assert_eq!(activation_ids.len(), 1);
    assert!(!activation_ids.contains("null"));
    assert_eq!(user.audited("activated").len(), before + 1);
}

#[test]
fn a_failed_activation_is_reported_once_is_not_retried_and_stops_no_other_plugin() {
    let user = User::new();
    user.install_probe("broken", &["on_activate=fail no licence file"]);
    user.install_probe("sound", &[]);
    let failures = || user.audited("activated").iter().filter(|entry| entry["plugin"] == "broken").count();
    let before = failures();

    let first = user.dispatch(&user.bash("context fine"));
    assert_eq!((&first["decision"], &first["context"]), (&json!("pass"), &json!(["fine"])));
    assert_contains(&first["messages"], "broken gave no verdict");
    assert_contains(&first["messages"], "no licence file");
    assert_eq!(user.dispatch(&user.bash("ls"))["messages"], json!([]));
    user.dispatch(&in_session("other", user.bash("ls")));
    assert_eq!(failures(), before + 1);
}

#[test]
fn a_guard_whose_plugin_later_fails_to_activate_denies_what_it_guarded() {
    let user = User::new();
    user.install_probe("probe", &["guard=true", "matcher=Bash"]);
    user.ok(&["plugin", "config", "probe", "on_activate=trap gone"]);

    let report = user.dispatch(&user.bash("ls"));
    assert_eq!(report["decision"], "deny");
    assert_contains(&report["reason"], "plugward plugin disable probe");
    let read = user.event("PreToolUse", json!({"tool_name": "Read", "tool_input": {}}));
    assert_eq!(user.dispatch(&read)["decision"], "pass");
}

#[test]
fn a_changed_option_takes_effect_at_the_next_event() {
    let user = User::new();
    user.install_probe("probe", &["script=context one"]);
    assert_eq!(user.dispatch(&user.bash("ls"))["context"], json!(["one"]));
    user.ok(&["plugin", "config", "probe", "script=context two"]);
    assert_eq!(user.dispatch(&user.bash("ls"))["context"], json!(["two"]));
    user.ok(&["plugin", "config", "probe", "--unset", "script"]);
    assert_eq!(user.dispatch(&user.bash("ls"))["context"], json!([]));
}

#[test]
fn an_event_that_no_hook_matches_activates_nothing() {
    let user = User::new();
    user.install_probe("probe", &["matcher=Write"]);
    let before = user.audited("activated").len();
    assert_eq!(user.dispatch(&user.bash("deny no"))["hooks"], json!([]));
    assert_eq!(user.audited("activated").len(), before);
}

#[test]
fn state_lasts_across_processes_and_belongs_to_one_plugin() {
    let user = User::new();
    user.install_probe("a", &[]);
    assert_eq!(user.dispatch(&user.bash("state-count n"))["context"], json!(["ok 1"]));
    user.install_probe("b", &[]);
    assert_eq!(user.dispatch_in_process(&user.bash("state-count n"))["context"], json!(["ok 2", "ok 1"]));
}
