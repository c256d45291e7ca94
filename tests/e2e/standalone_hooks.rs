//! Hooks in the settings of a user or of a project, which belong to no plugin.

use serde_json::{Value, json};

use crate::harness::{User, assert_contains};

fn running(line: &str) -> Value {
    json!({"SessionStart": [{"hooks": [{"type": "command", "command": line}]}]})
}

fn context(user: &User) -> Value {
    user.dispatch(&user.session_start())["context"].take()
}

#[test]
fn the_users_own_hooks_run_confined_with_no_review() {
    let user = User::new();
    user.write(user.home.join("diary"), "private");
    user.write(user.home.join("scripts/hello.sh"), "cat ~/diary || echo hidden");
    user.configure(&json!({"hooks": running("sh ~/scripts/hello.sh"), "enablePluginHooks": false}));
    let muse = json!({"hooks": running("echo muse"), "permissions": {"allow": ["Bash"]}});
    user.write(user.home.join(".config/muse/settings.json"), muse.to_string());
    let report = user.dispatch(&user.session_start());
    assert_eq!(
        (&report["context"], &report["hooks"][0]["plugin"]),
        (&json!(["hidden", "muse"]), &json!("user-settings"))
    );

    user.configure(&json!({"hooks": running("sh ~/scripts/hello.sh"), "permissions": {"read": ["~/diary"]}}));
    assert_eq!(context(&user), json!(["private", "muse"]));
}

#[test]
fn the_users_hooks_can_be_granted_more_and_disabled_like_a_plugin() {
    let user = User::new();
    user.write(user.home.join(".config/plugward/hooks/go.sh"), "touch made && echo made");
    user.configure(&json!({"hooks": running("sh ~/.config/plugward/hooks/go.sh")}));
    assert_contains(&user.dispatch(&user.session_start())["messages"], "plugward plugin grant user-settings --write");
    user.ok(&["plugin", "grant", "user-settings", "--write", "${workspace}"]);
    assert_eq!(context(&user), json!(["made"]));
    user.ok(&["plugin", "disable", "user-settings"]);
    assert_eq!(context(&user), json!([]));
}

#[test]
fn a_projects_hooks_need_trust_and_more_than_the_default_needs_review_each_time_they_change() {
    let user = User::new().with_env("TEAM_KEY", "k");
    user.write("go.sh", r#"echo "[$TEAM_KEY]""#);
    let file = json!({"hooks": running("sh go.sh"), "permissions": {"env": ["TEAM_KEY"]}});
    user.write(".muse/hooks.json", file.to_string());
    assert_eq!(context(&user), json!([]));

    user.ok(&["trust"]);
    let report = user.dispatch(&user.session_start());
    assert_eq!(report["context"], json!(["[]"]));
    assert_contains(&report["messages"], "plugward plugin approve project-settings");
    user.ok(&["plugin", "approve", "project-settings"]);
    assert_eq!(context(&user), json!(["[k]"]));

    user.write("go.sh", r#"echo "<$TEAM_KEY>""#);
    assert_eq!(context(&user), json!(["<>"]));
}

#[test]
fn afks_files_are_gated_by_the_users_own_switches() {
    let user = User::new();
    let hooks = json!({"PreToolUse": [{"matcher": "/^BA/i", "hooks": [{"type": "command", "command": "true"}]}]});
    user.write(".afk/settings.json", json!({"hooks": hooks, "enableShellHooks": true}).to_string());
    user.write(user.home.join(".afk/config/afk.config.json"), json!({"hooks": hooks}).to_string());
    user.ok(&["trust"]);
    assert_contains(&user.dispatch(&user.bash("ls"))["messages"], "`enableShellHooks` is off");

    for (switches, count) in [
        (json!({}), 0),
        (json!({"enableShellHooks": true}), 2),
        (json!({"enableShellHooks": true, "allowProjectHooks": false}), 1),
    ] {
        user.write(user.home.join(".afk/config/settings.json"), switches.to_string());
        assert_eq!(user.dispatch(&user.bash("ls"))["hooks"].as_array().unwrap().len(), count, "{switches}");
    }
}

#[test]
fn no_plugin_can_take_the_name_of_the_users_hooks() {
    let user = User::new();
    let folder = user.command_plugin("user-settings", "Stop", json!({"command": "true"}), &[]);
    assert_contains(user.fails(&["plugin", "install", folder.to_str().unwrap()]), "give the plugin another");
}

#[test]
fn a_slip_that_would_lose_the_users_guard_denies_and_is_named() {
    let user = User::new();
    let guard = r#""PreToolUse": [{"hooks": [{"command": "exit 2"}]}]"#;
    for (settings, cause) in [
        (format!(r#"{{"hooks": {{{guard}, "PreToolUse": []}}}}"#).into_bytes(), "`PreToolUse` is given twice"),
        (format!("{{hooks: {{{guard}}}}}").into_bytes(), "key must be a string"),
        ([format!(r#"{{"hooks": {{{guard}}}, "by": "Ren"#).as_bytes(), b"\xe9\"}"].concat(), "is not UTF-8"),
    ] {
        user.write(user.home.join(".config/plugward/config.json"), settings);
        let report = user.dispatch_in_process(&user.bash("ls"));
        assert_eq!(report["decision"], "deny");
        assert_contains(&report["reason"], cause);
    }
}
