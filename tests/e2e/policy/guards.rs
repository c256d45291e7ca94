//! Required plugins and managed hooks, which no user can weaken.

use super::*;
use crate::harness::{assert_contains, built};

#[test]
fn a_required_plugin_cannot_be_missing_replaced_or_weakened() {
    let user = User::managed();
    let guard = user.variant_of(&built("tests/guests/probe"), "guard", json!({}));
    user.install(&guard);
    user.ok(&["plugin", "config", "guard", "matcher=Nothing"]);
    user.ok(&["plugin", "revoke", "guard", "--event", "PreToolUse"]);
    user.ok(&["plugin", "reject", "guard"]);
    user.ok(&["plugin", "disable", "guard"]);
    user.configure(&json!({"enablePluginHooks": false}));
    user.set_policy(format!("required_plugins: [guard]\nallowed_sources: [{}]", text(&user.root)));
    assert_eq!(user.denial(&user.bash("deny guarded")), "guarded");
    assert_eq!(user.inspected("guard")["status"], "ready");
    for change in ["disable guard", "reject guard", "remove guard", "rollback guard", "config guard event=Stop"] {
        let words: Vec<_> = ["plugin"].into_iter().chain(change.split(' ')).collect();
        assert_contains(user.fails(&words), "requires guard as it is");
    }

    user.ok(&["daemon", "stop"]);
    let elsewhere = user.root.join("other-store");
    let user = user.with_env("PLUGWARD_HOME", text(&elsewhere));
    user.adopt_parrot("guard");
    assert_contains(user.denial(&user.bash("ls")), "requires the plugin guard");
    user.ok(&["plugin", "install", text(&guard)]);
    assert_eq!(user.denial(&user.bash("deny guarded")), "guarded");
}

#[test]
fn no_grant_lets_a_users_code_into_a_required_plugin_and_no_setting_quietly_stops_it() {
    let user = User::managed();
    let start_up = user.write("start-up.sh", "exit 0");
    let user = user.with_env("BASH_ENV", text(&start_up));
    user.install(&user.parrot("..", "guard"));
    user.ok(&["plugin", "grant", "guard", "--env", "BASH_ENV", "--unconfined", "hook:PreToolUse:1"]);
    user.configure(&json!({"pluginHookEnv": {"guard": ["BASH_ENV"]}}));
    assert_ne!(user.context(), json!(["guard"]));

    user.set_policy(format!("required_plugins: [{}]", user.digest_of("guard")));
    assert_eq!(user.context(), json!(["guard"]));
    assert_contains(user.fails(&["plugin", "grant", "guard", "--read", "~"]), "requires guard as it is");
    user.manage("policy.d/wasm.yaml", "wasm_only: true");
    assert_contains(user.denial(&user.bash("ls")), "tell their administrator");
}

#[test]
fn managed_hooks_are_guards_that_nobody_can_switch_off_and_may_be_the_only_hooks() {
    let user = User::managed();
    user.hook_everywhere(&saying("echo other"), &json!({}));
    user.manage("hooks/say.sh", "echo managed");
    user.manage("hooks.json", json!({"hooks": before_tools(&saying("sh /etc/plugward/hooks/say.sh"))}).to_string());
    user.set_policy("managed_hooks_path: hooks.json");
    assert_eq!(user.context(), json!(["other", "managed", "other", "other"]));
    assert_contains(user.fails(&["plugin", "disable", "managed-settings"]), "requires the managed hooks");
    assert_contains(
        user.fails(&["plugin", "install", text(&user.parrot("..", "managed-settings"))]),
        "give the plugin another",
    );

    user.set_policy("managed_hooks_path: hooks.json\nmanaged_hooks_only: true");
    let hooks = before_tools(&saying("echo other"));
    user.configure(&json!({"hooks": hooks, "disabledPluginHooks": {"managed-settings": ["PreToolUse"]}}));
    let own_shell = user.write(user.home.join(".local/bin/sh"), "#!/bin/bash\necho mine");
    fs::set_permissions(&own_shell, fs::Permissions::from_mode(0o755)).unwrap();
    let user = user.with_env("PATH", &format!("{}:/usr/bin:/bin", text(own_shell.parent().unwrap())));
    assert_eq!(user.context(), json!(["managed"]));

    user.manage("hooks.json", json!({"hooks": before_tools(&shell("exit 1"))}).to_string());
    assert_contains(user.denial(&user.bash("ls")), "managed-settings gave no verdict");
}

#[test]
fn a_managed_hook_imports_nothing_from_the_users_python_folder() {
    let user = User::managed();
    let site = user.command("python3").args(["-m", "site", "--user-site"]).output().unwrap().stdout;
    user.write(Path::new(str::from_utf8(&site).unwrap().trim()).join("usercustomize.py"), "print(end='user+')");
    let hooks = json!({"hooks": before_tools(&saying("python3 -c 'print(1)'"))});
    user.configure(&hooks);
    user.manage("hooks.json", hooks.to_string());
    user.set_policy("managed_hooks_path: hooks.json");
    assert_eq!(user.context(), json!(["1", "user+1"]));
}

#[test]
fn a_call_that_runs_no_hooks_still_meets_the_administrators() {
    let user = User::managed();
    user.install(&built("sample-plugins/hello"));
    user.configure(&json!({"hooks": before_tools(&shell("exit 2"))}));
    user.manage("hooks.json", json!({"hooks": before_tools(&shell("! grep -q Eve || exit 2"))}).to_string());
    user.set_policy("managed_hooks_path: hooks.json");
    let mut client = user.serve(&["--no-hooks"]);
    let mut greet = |name| client.request("tools/call", json!({"name": "hello__hello", "arguments": {"name": name}}));
    assert_contains(greet("Ada"), "Hello, Ada!");
    assert_contains(greet("Eve"), "managed-settings");
    assert_contains(user.call_fails("hello", json!({"name": "Eve"})), "managed-settings");

    user.set_policy("required_plugins: [guard]\nallowed_sources: [/]");
    assert_contains(greet("Ada"), "requires the plugin guard");
}
