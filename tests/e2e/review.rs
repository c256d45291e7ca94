//! Nothing runs until it is approved, and an approval covers only what was shown.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::*;

/// Installs a version of one plugin, which says its version when it runs.
fn install_version(user: &User, version: &str, permissions: Value) -> PathBuf {
    let options = json!({"script": {"default": format!("context {version}")}, "event": {"default": "PreToolUse"}});
    let manifest = json!({"version": version, "permissions": permissions, "userConfig": options});
    let folder = user.variant_of(&built("tests/guests/probe"), "probe", manifest);
    user.ok(&["plugin", "install", folder.to_str().unwrap()]);
    folder
}

fn events() -> Value {
    json!({"events": ["PreToolUse"]})
}

fn version_run_by(user: &User, session: &str) -> Value {
    user.dispatch(&in_session(session, user.bash("ls")))["context"][0].clone()
}

#[test]
fn a_hook_waits_for_approval_and_the_user_is_told_once_a_session() {
    let user = User::new();
    install_version(&user, "1", events());
    let first = user.dispatch(&user.bash("ls"));
    assert_eq!(first["hooks"], json!([]));
    assert_contains(&first["messages"], "plugward plugin approve probe");
    assert_eq!(user.dispatch_in_process(&user.bash("ls"))["messages"], json!([]));
    assert_eq!(user.json(&["hook", "list"])[0]["state"], "waiting");
    assert_eq!(user.audited("activated"), [] as [Value; 0]);

    user.ok(&["plugin", "approve", "probe"]);
    assert_eq!(version_run_by(&user, "test"), "1");
    assert_eq!(user.json(&["hook", "list"])[0]["event"], "PreToolUse");
    user.ok(&["plugin", "reject", "probe"]);
    assert_eq!(version_run_by(&user, "test"), Value::Null);
}

#[test]
fn an_update_waits_while_the_approved_version_runs_and_a_live_session_keeps_its_code() {
    let user = User::new();
    install_version(&user, "1", events());
    user.ok(&["plugin", "approve", "probe"]);
    install_version(&user, "2", json!({"events": ["PreToolUse"], "net": ["api.example.com"]}));
    assert_eq!(version_run_by(&user, "old"), "1");
    assert_contains(user.ok(&["plugin", "inspect", "probe"]), "[NEW] send what it sees to api.example.com");

    user.ok(&["plugin", "approve", "probe"]);
    user.ok(&["daemon", "stop"]);
    assert_eq!([version_run_by(&user, "old"), version_run_by(&user, "new")], ["1", "2"]);

    user.dispatch(&in_session("old", user.event("SessionEnd", json!({}))));
    assert_eq!(version_run_by(&user, "old"), "2");
}

#[test]
fn editing_the_source_changes_nothing_and_new_markdown_needs_no_review() {
    let user = User::new();
    let folder = install_version(&user, "1", events());
    user.ok(&["plugin", "approve", "probe"]);
    let before = user.json(&["plugin", "list"])[0].take();
    user.write(folder.join("README.md"), "New words.");
    assert_eq!(user.json(&["plugin", "list"])[0], before);

    let after = user.json(&["plugin", "install", folder.to_str().unwrap()]);
    assert_ne!(after["digest"], before["digest"]);
    assert_eq!(after["status"], "ready");
    assert_eq!(version_run_by(&user, "test"), "1");
}

#[test]
fn inspect_says_in_plain_words_what_a_plugin_can_touch_and_shows_escapes_as_text() {
    let user = User::new();
    let optional = json!({"value": "any-public", "optional": true, "reason": "sync\u{1b}[2J\n  - nothing else"});
    install_version(&user, "1", json!({"read": ["${workspace}", "~/.ssh"], "net": [optional], "powers": ["rewrite"]}));
    let shown = user.ok(&["plugin", "approve", "probe"]);
    for words in [
        "read the files of the workspace, except secrets",
        "read ~/.ssh, which is PROTECTED",
        "rewrite tool calls",
        "[optional, not granted] send what it sees to ANY host",
        r"sync\u{1b}[2J\n  - nothing else",
    ] {
        assert_contains(&shown, words);
    }
}

#[test]
fn a_namesake_from_another_source_inherits_nothing_and_a_reinstall_keeps_its_data() {
    let user = User::new();
    user.install_probe("probe", &[]);
    user.ok(&["plugin", "grant", "probe", "--power", "allow"]);
    user.dispatch(&user.bash("write $data/notes kept"));
    let namesake = user.variant_of(&built("tests/guests/probe"), "elsewhere", json!({"name": "probe"}));
    assert_contains(user.fails(&["plugin", "install", namesake.to_str().unwrap()]), "plugward plugin remove probe");

    user.ok(&["plugin", "remove", "probe"]);
    user.install(&namesake);
    let report = user.dispatch(&user.bash("allow\nread $data/notes"));
    assert_eq!(report["decision"], "pass");
    assert_contains(&report["context"], "error");

    user.ok(&["plugin", "remove", "probe"]);
    user.install_probe("probe", &[]);
    assert_eq!(user.dispatch(&user.bash("read $data/notes"))["context"], json!(["ok kept"]));
    user.ok(&["plugin", "remove", "probe", "--purge"]);
    user.install_probe("probe", &[]);
    assert_contains(&user.dispatch(&user.bash("read $data/notes"))["context"], "error");
}

#[test]
fn mistakes_in_managing_a_plugin_name_their_cause() {
    let user = User::new();
    user.install_probe("probe", &[]);
    for (args, cause) in [
        (&["enable", "absent"][..], "no plugin is named `absent`"),
        (&["approve", "probe", "side"], "has no part `side`"),
        (&["config", "probe", "colour=red"], "has no option `colour`"),
        (&["config", "probe", "timeout_ms=soon"], "must be a number"),
        (&["grant", "probe", "--net", "https://example.com/"], "no scheme or path"),
        (&["grant", "probe", "--env", "ANTHROPIC_API_KEY"], "no plugin can be given"),
        (&["revoke", "probe", "--power", "allow"], "does not hold"),
    ] {
        assert_contains(user.fails(&[&["plugin"], args].concat()), cause);
    }
}

#[test]
fn a_version_that_loses_its_hooks_waits_for_review_like_any_other() {
    let user = User::new();
    let folder = install_version(&user, "1", events());
    user.ok(&["plugin", "approve", "probe"]);
    user.write(folder.join("plugin.json"), r#"{"name": "probe", "mian": "plugin.wasm"}"#);
    assert_contains(user.ok(&["plugin", "install", folder.to_str().unwrap()]), "`main`");
    assert_eq!(version_run_by(&user, "before"), "1");

    user.ok(&["plugin", "approve", "probe"]);
    assert_eq!(version_run_by(&user, "after"), Value::Null);
    assert_eq!(user.json(&["plugin", "list"])[0]["status"], "ready");
}

#[test]
fn a_revoked_permission_stays_revoked_when_settings_are_edited() {
    let user = User::new();
    user.write("notes", "");
    let reading = |command| json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}});
    user.configure(&reading("cat notes || exit 2"));
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "pass");
    user.ok(&["plugin", "revoke", "user-settings", "--read", "${workspace}"]);
    user.configure(&reading("cat  notes || exit 2"));
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "deny");
}
