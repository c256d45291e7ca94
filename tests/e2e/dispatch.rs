//! From an event to a verdict: merging, powers, and hooks that give no verdict.

use serde_json::{Value, json};

use crate::harness::*;

fn claude_output(user: &User, event: &Value) -> String {
    Ran::wait(user.start_hook(&[], event)).success()
}

#[test]
fn command_guard_passes_a_harmless_call_in_silence_and_denies_a_ruinous_one() {
    let user = User::new();
    user.install(&built("sample-plugins/command-guard"));
    assert_eq!(claude_output(&user, &user.bash("echo hi")), "");
    assert_eq!(claude_output(&user, &user.bash(r#"echo "rm -rf /""#)), "");

    let denial: Value = serde_json::from_str(&claude_output(&user, &user.bash("rm -rf ~"))).unwrap();
    assert_eq!(denial["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_contains(&denial["hookSpecificOutput"]["permissionDecisionReason"], "home");
}

#[test]
fn the_report_has_the_same_shape_with_and_without_the_daemon() {
    let user = User::new();
    user.install_probe("probe", &[]);
    let event = user.bash("ask sure?\ncontext c\nmessage m");
    for mut report in [user.dispatch(&event), user.dispatch_in_process(&event)] {
        assert!(report["hooks"][0].as_object_mut().unwrap().remove("micros").unwrap().is_u64());
        let hooks = json!([{"plugin": "probe", "id": "main:1", "tier": "wasm", "outcome": "ask"}]);
        let expected = json!({"decision": "ask", "reason": "sure?", "context": ["c"], "messages": ["m"],
            "stop": false, "stop_reason": null, "updated_input": null, "hooks": hooks});
        assert_eq!(report, expected);
    }
}

#[test]
fn a_trap_is_a_logged_no_op_unless_a_guard_traps_on_a_gating_event() {
    let user = User::new();
    user.install_probe("probe", &[]);
    let report = user.dispatch(&user.bash("trap oops"));
    assert_eq!((&report["decision"], &report["hooks"][0]["outcome"]), (&json!("pass"), &json!("no_verdict")));
    assert_contains(&report["messages"], "oops");
    assert_eq!(user.audited("no_verdict")[0]["plugin"], "probe");

    user.ok(&["plugin", "config", "probe", "guard=true"]);
    let report = user.dispatch(&user.bash("trap oops"));
    assert_eq!(report["decision"], "deny");
    assert_contains(&report["reason"], "oops");

    user.ok(&["plugin", "config", "probe", "event=Stop", "script=trap oops"]);
    let report = user.dispatch(&user.event("Stop", json!({})));
    assert_eq!((&report["decision"], &report["hooks"][0]["outcome"]), (&json!("pass"), &json!("no_verdict")));
}

#[test]
fn an_allow_without_the_power_is_a_pass_and_the_notice_says_how_to_grant_it() {
    let user = User::new();
    user.install_probe("probe", &[]);
    let report = user.dispatch(&user.bash("allow"));
    assert_eq!(report["decision"], "pass");
    assert_contains(&report["messages"], "plugward plugin grant probe --power allow");
    assert_eq!(user.audited("refused")[0]["target"], "allow");

    user.ok(&["plugin", "grant", "probe", "--power", "allow"]);
    assert_eq!(user.dispatch(&user.bash("allow"))["decision"], "allow");
    user.ok(&["plugin", "revoke", "probe", "--power", "allow"]);
    assert_eq!(user.dispatch(&user.bash("allow"))["decision"], "pass");
}

#[test]
fn a_rewrite_without_the_power_asks_about_the_original_call() {
    let user = User::new();
    user.install_probe("probe", &[]);
    let report = user.dispatch(&user.bash("rewrite ls -a"));
    assert_eq!((&report["decision"], &report["updated_input"]), (&json!("ask"), &Value::Null));
    assert_eq!(user.audited("refused")[0]["target"], "rewrite");
}

#[test]
fn every_guard_judges_the_rewritten_input_whatever_the_order() {
    for (guard, guard_may_rewrite) in [("a-guard", false), ("z-guard", false), ("a-guard", true), ("a-hook", true)] {
        let user = User::new();
        user.install_probe(guard, &[&format!("guard={}", guard.ends_with("guard"))]);
        user.install_probe("rewriter", &["script=rewrite ls -a"]);
        for plugin in ["rewriter"].into_iter().chain(guard_may_rewrite.then_some(guard)) {
            user.ok(&["plugin", "grant", plugin, "--power", "rewrite"]);
        }
        assert_eq!(user.dispatch(&user.bash("ls"))["updated_input"]["command"], "ls -a");

        user.ok(&["plugin", "config", "rewriter", "script=rewrite deny saw it"]);
        let report = user.dispatch(&user.bash("ls"));
        assert_eq!((&report["reason"], &report["updated_input"]), (&json!("saw it"), &Value::Null));
    }
}

#[test]
fn a_hook_on_an_event_that_is_not_granted_does_not_run() {
    let user = User::new();
    user.install_probe("probe", &["event=PreCompact", "script=context heard"]);
    let event = user.event("PreCompact", json!({"trigger": "auto"}));
    let report = user.dispatch(&event);
    assert_eq!(report["hooks"], json!([]));
    assert_contains(&report["messages"], "--event PreCompact");

    user.ok(&["plugin", "grant", "probe", "--event", "PreCompact"]);
    assert_eq!(user.dispatch(&event)["context"], json!(["heard"]));
}

#[test]
fn the_workspace_is_fixed_when_the_session_begins() {
    let user = User::new();
    user.install_probe("probe", &[]);
    let elsewhere = user.write(user.home.join("other/file"), "");
    user.dispatch(&user.bash("ls"));

    let mut moved = user.bash("locations");
    moved["cwd"] = json!(elsewhere.parent());
    for report in [user.dispatch(&moved), user.dispatch_in_process(&moved)] {
        assert_contains(report["context"][0].as_str().unwrap(), &format!(r#""workspace":{}"#, json!(user.workspace)));
    }
}

#[test]
fn a_malformed_event_is_a_denial_that_names_the_cause() {
    let user = User::new();
    for (input, cause) in [
        (&b""[..], "EOF"),
        (b"[1]", "malformed"),
        (br#"{"session_id": "s"}"#, "hook_event_name"),
        (br#"{"hook_event_name": "PreToolUse"}"#, "tool_name"),
    ] {
        let ran = Ran::wait(start(&mut user.command(PLUGWARD_HOOK), input));
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(2), ""));
        assert_contains(ran.stderr, cause);
    }
}

#[test]
fn an_unreadable_store_denies_gating_events_and_no_others() {
    let user = User::new();
    user.install_probe("probe", &[]);
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "pass");
    user.write(user.store().join("store.db"), "not a database ".repeat(100));

    let report = user.dispatch(&user.bash("ls"));
    assert_eq!(report["decision"], "deny");
    assert_contains(&report["reason"], "store.db");
    assert_eq!(user.dispatch(&user.event("Stop", json!({})))["decision"], "pass");
}

#[test]
fn an_explicit_false_in_settings_stops_approved_hooks() {
    let user = User::new();
    user.install_probe("probe", &[]);
    assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "deny");
    user.configure(&json!({"enablePluginHooks": false}));
    assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "pass");
}

#[test]
fn a_slip_in_a_file_that_decides_which_guards_run_denies() {
    for (file, content) in
        [(".config/plugward/config.json", r#"{"hooks": {} "x": 1}"#), (".afk/plugins/.index.json", "{")]
    {
        let user = User::new();
        user.write(user.home.join(file), content);
        let report = user.dispatch(&user.bash("ls"));
        assert_eq!(report["decision"], "deny");
        assert_contains(&report["reason"], file);
    }
}

#[test]
fn a_denial_holds_whatever_is_wrong_beside_it() {
    let user = User::new();
    let answer =
        json!({"decision": "perhaps", "hookSpecificOutput": {"permissionDecision": "deny", "updatedInput": "x"}});
    user.configure(
        &json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": format!("echo '{answer}'")}]}]}}),
    );
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "deny");
}
