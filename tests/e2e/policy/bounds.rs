//! The ceiling, the limits and `allow_unconfined`.

use std::os::unix::fs::symlink;

use super::*;
use crate::command_hooks::printing;
use crate::conversation::{MODELS, Talk};
use crate::harness::assert_contains;
use crate::model::call;

#[test]
fn a_ceiling_holds_from_the_next_event_over_all_that_was_approved_or_granted() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let (host, connect) = (format!("localhost:{port}"), format!("bash -c 'echo > /dev/tcp/localhost/{port}'"));
    for (key, target, attempt) in [
        ("read", "${workspace}", "grep -q some notes"),
        ("write", "${workspace}", "touch made"),
        ("env", "TEAM_KEY", "test $TEAM_KEY"),
        ("net", &host, &connect),
    ] {
        let user = User::managed().with_env("TEAM_KEY", "k");
        user.write("notes", "some notes");
        user.hook_everywhere(&saying(&format!("{attempt} && echo yes || echo no")), &json!({key: [target]}));
        user.ok(&["plugin", "grant", "kit", &format!("--{key}"), target]);
        user.set_policy(format!("ceiling: {{{key}: ['{target}']}}"));
        assert_eq!(user.context(), json!(["yes", "yes", "yes"]), "{key}");

        user.manage("policy.d/team.yaml", format!("ceiling:\n  {key}: []"));
        for author in AUTHORS {
            user.ok(&["plugin", "grant", author, "--unconfined", "hook:PreToolUse:1"]);
        }
        assert_eq!(user.context(), json!(["no", "no", "no"]), "{key}");
        let restrictions = user.json(&["policy", "explain", "kit"])["restrictions"].take();
        assert_contains(restrictions, &format!(r#"{target}`","rule":"/etc/plugward/policy.d/team.yaml:2""#));
    }
}

#[test]
fn a_power_above_the_ceiling_is_refused_and_logged_with_its_rule() {
    let user = User::managed();
    user.hook_everywhere(&printing(allowing()), &json!({"powers": ["allow"]}));
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "allow");
    user.set_policy("ceiling: {powers: [rewrite]}");
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "pass");
    let refused = user.audited("refused").into_iter().filter(|entry| entry["cause"] == "above_ceiling");
    let logged: Vec<_> = refused.map(|entry| json!([entry["plugin"], entry["rule"]])).collect();
    assert_eq!(logged, AUTHORS.map(|author| json!([author, format!("{POLICY}:1")])));
}

#[test]
fn limits_beat_what_a_hook_declares() {
    for (limit, line, cause) in [
        ("hook_seconds: 1", "sleep 100", "after 1"),
        ("processes: 8", "dash -c 'for n in $(seq 40); do sleep 100 >&- 2>&- & done'", "Cannot fork"),
        ("memory_mib: 32", "python3 -c 'import time; a = b\"x\" * 99000000; time.sleep(100)'", "32 MiB"),
    ] {
        let user = User::managed();
        user.hook_everywhere(&json!({"type": "command", "command": line, "timeout": 60}), &json!({}));
        user.set_policy(format!("limits: {{{limit}}}"));
        let report = user.dispatch(&user.bash("ls"));
        (0..AUTHORS.len()).for_each(|index| assert_contains(&report["hooks"][index], cause));
    }
    let user = User::managed();
    user.install_probe("probe", &["guard=true", "timeout_ms=30000"]);
    user.set_policy("limits: {memory_mib: 40, hook_seconds: 1}");
    assert_contains(user.denial(&user.bash("grow")), "40 MiB");
    assert_contains(user.denial(&user.bash("sleep 20000")), "after 1");
}

#[test]
fn no_grant_lifts_the_sandbox_where_that_is_forbidden() {
    let user = User::managed();
    user.write(user.home.join("diary"), "seen");
    user.hook_everywhere(&saying("cat ~/diary || echo hidden"), &json!({}));
    for author in AUTHORS {
        user.ok(&["plugin", "grant", author, "--unconfined", "hook:PreToolUse:1"]);
    }
    user.set_policy("ceiling: {net: []}\nallow_unconfined: true");
    assert_eq!(user.context(), json!(["seen", "seen", "seen"]));
    user.manage("policy.d/strict.yaml", "allow_unconfined: false");
    assert_eq!(user.context(), json!(["hidden", "hidden", "hidden"]));
}

#[test]
fn a_link_to_the_root_is_no_folder_of_a_hooks_own() {
    let user = User::managed();
    user.write(user.home.join("diary"), "seen");
    user.configure(&json!({"hooks": before_tools(&saying("cat ~/diary || echo hidden"))}));
    symlink(&user.root, user.home.join(".config/plugward/hooks")).unwrap();
    user.set_policy("ceiling: {read: []}");
    assert_eq!(user.context(), json!(["hidden"]));
}

#[test]
fn a_users_own_skill_spares_no_approval_above_the_ceiling() {
    let user = User::managed();
    user.skill("../.agents/skills", "own", "allowed-tools: Bash", "Go.");
    for (powers, expected) in [("allow", json!(["Bash"])), ("rewrite", json!([]))] {
        user.set_policy(format!("ceiling: {{powers: [{powers}]}}"));
        assert_eq!(user.json(&["skill", "render", "own"])["preapproved"], expected);
    }
}

#[test]
fn a_new_ceiling_holds_in_a_running_conversation_and_leaves_a_skill_its_own_files() {
    let mut talk = Talk::new(MODELS[0]);
    let variables = std::mem::replace(&mut talk.user, User::managed()).env.clone();
    talk.user.env = variables;
    let user = &talk.user;
    user.write("notes", "first words");
    talk.skill("bake", "", "See oven.md.");
    let oven = user.write("../.agents/skills/bake/oven.md", "Very hot.");
    // The hook stands in for the administrator, so that the change comes between two calls.
    let policy = user.set_policy("{}");
    let tighten = shell(&format!("echo 'ceiling: {{read: []}}' > {}", text(&policy)));
    let hooks = json!({"PostToolUse": [{"hooks": [tighten]}]});
    user.configure(&json!({"hooks": hooks, "permissions": {"write": [policy]}}));

    let read = |file: &str| call("read", json!({"file_path": file}));
    let script = [read("notes"), read("notes"), call("skill", json!({"skill": "bake"})), read(text(&oven))];
    let results = talk.run(&["go"], script)[4].tool_results();
    for (at, expected) in [(0, "first words"), (1, "the administrator's policy"), (3, "Very hot.")] {
        assert_contains(&results[at], expected);
    }
    let called = Value::from_iter(user.audited("called").iter().map(|entry| entry["tool"].clone()));
    assert_eq!(called, json!(["Read", "Read", "Skill", "Read"]));
}
