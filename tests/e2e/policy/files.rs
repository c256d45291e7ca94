//! The policy's own files: report mode, those that cannot be trusted, and drafts.

use std::os::unix::fs::symlink;

use super::*;
use crate::harness::{assert_contains, repository};

#[test]
fn a_file_in_report_mode_only_logs_while_the_others_hold() {
    let user = User::managed();
    ["spy", "flawed"].iter().for_each(|name| user.install(&user.parrot("..", name)));
    user.set_policy("banned_plugins: [spy]");
    user.manage(
        "policy.d/trial.yaml",
        format!("mode: report\nbanned_plugins: [flawed]\nceiling: {{read: []}}\n{RULES}"),
    );
    let report = user.dispatch(&user.bash("terraform destroy"));
    assert_eq!((&report["decision"], &report["context"]), (&json!("pass"), &json!(["flawed"])));
    assert_eq!(user.dispatch(&user.bash("git status"))["decision"], "pass");
    let reported = Value::from_iter(user.audited("policy").into_iter().filter(|entry| entry["enforced"] == false));
    for effect in ["bans flawed", "does not allow all of `read ${workspace}`", "the rule `infra`"] {
        assert_contains(&reported, effect);
    }
}

#[test]
fn a_policy_that_cannot_be_trusted_denies_until_it_is_mended() {
    let user = User::managed();
    let passes = || assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "pass");
    let denies = |cause: &str| {
        assert_contains(user.denial(&user.bash("ls")), cause);
        assert_contains(user.fails(&["policy", "check"]), cause);
        assert_contains(user.fails(&["plugin", "list"]), cause);
    };
    passes();
    user.set_policy("wasm_only: false\nbaned_plugins: [spy]");
    denies(&format!("{POLICY}:2"));
    user.set_policy("managed_hooks_path: /etc/plugward/gone.json");
    denies("cannot be read");

    let file = user.set_policy("\u{feff}wasm_only: false\r\n");
    for path in file.ancestors().take(2) {
        passes();
        fs::set_permissions(path, fs::Permissions::from_mode(0o757)).unwrap();
        denies("can be written by others");
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    assert_eq!(user.json(&["policy", "check"]), json!({"files": [{"path": POLICY, "enforced": true}]}));
    fs::remove_file(&file).unwrap();
    symlink("nowhere", &file).unwrap();
    denies("cannot be read");
}

#[test]
fn a_managed_hook_that_would_never_run_or_that_others_can_edit_costs_the_policy() {
    let user = User::managed();
    user.set_policy("managed_hooks_path: hooks.json");
    let script = user.manage("hooks/guard.sh", "true");
    let hooks = json!([shell("sh ${CLAUDE_PLUGIN_ROOT}/guard.sh")]);
    let write = |event: &str, matcher: &str| {
        user.manage("hooks.json", json!({"hooks": {event: [{"matcher": matcher, "hooks": hooks}]}}).to_string())
    };
    for (event, matcher, fix) in [("PreTooluse", "Bash", "write `PreToolUse`"), ("PreToolUse", "Bash(rm *)", "`if`")] {
        write(event, matcher);
        assert_contains(user.denial(&user.bash("ls")), fix);
    }
    write("PreToolUse", "Bash");
    assert_eq!(user.dispatch(&user.bash("ls"))["hooks"][0]["outcome"], "pass");
    fs::set_permissions(script, fs::Permissions::from_mode(0o666)).unwrap();
    assert_contains(user.denial(&user.bash("ls")), "can be written by others");
}

#[test]
fn the_manual_names_every_key_of_the_schema() {
    let manual = fs::read_to_string(repository("docs/policy.md")).unwrap();
    let keys = User::new().json(&["schema", "policy"])["properties"].take();
    assert_eq!(
        (&keys["wasm_only"]["type"], &keys["banned_plugins"]["items"]["type"]),
        (&json!("boolean"), &json!("string"))
    );
    keys.as_object().unwrap().keys().for_each(|key| assert_contains(&manual, &format!("| `{key}")));
}

#[test]
fn the_manuals_example_is_a_valid_draft() {
    let (user, manual) = (User::new(), fs::read_to_string(repository("docs/policy.md")).unwrap());
    user.write("draft.yaml", manual.split("```yaml").nth(1).unwrap().split("```").next().unwrap());
    let call = ["--tool", "Bash", "--input", r#"{"command": "terraform destroy"}"#];
    assert_eq!(user.json(&[&["policy", "explain", "--draft", "draft.yaml"], &call[..]].concat())["decision"], "deny");
}
