//! Tool rules.

use super::*;
use crate::command_hooks::printing;
use crate::harness::{Ran, assert_contains, built};

#[test]
fn tool_rules_judge_the_final_call_and_beat_every_hook() {
    let user = User::managed();
    user.set_policy(RULES);
    assert_eq!(user.dispatch(&user.bash("git status"))["decision"], "allow");
    user.hook_everywhere(&printing(allowing()), &json!({"powers": ["allow"]}));
    assert_eq!(user.dispatch(&user.bash("make && git push origin"))["decision"], "ask");
    assert_contains(user.denial(&user.bash("terraform destroy")), &format!("Use the pipeline ({POLICY}:4)"));

    user.install_probe("probe", &[]);
    user.ok(&["plugin", "grant", "probe", "--power", "rewrite"]);
    assert_contains(user.denial(&user.bash("rewrite terraform destroy")), "`infra`");

    let patch = json!({"command": "*** Begin Patch\n*** Add File: ../keys/a\n+1\n*** End Patch"});
    let fields = json!({"tool_name": "apply_patch", "tool_input": patch, "cwd": user.workspace.join("src")});
    assert_contains(user.denial(&user.event("PreToolUse", fields)), "`keys`");

    let explained = user.ok(&["policy", "explain", "--tool", "Bash", "--input", r#"{"command": "git push"}"#]);
    assert_contains(explained, &format!("ask\n  {POLICY}:3"));
    assert!(user.audited("verdict").iter().any(|entry| entry["rule"] == format!("{POLICY}:4")));
}

#[test]
fn a_rule_covers_the_tools_that_do_the_same_work() {
    let user = User::managed();
    user.set_policy(format!("{RULES}- {{id: payroll, condition: Read(payroll), action: deny}}"));
    for (tool, input, expected) in [
        ("Monitor", json!({"command": "terraform destroy"}), "deny"),
        ("Grep", json!({"pattern": ".", "path": "payroll/2027.csv"}), "deny"),
        ("Grep", json!({"pattern": "."}), "pass"),
    ] {
        let event = user.event("PreToolUse", json!({"tool_name": tool, "tool_input": input}));
        assert_eq!(user.dispatch(&event)["decision"], expected, "{event}");
    }
}

#[test]
fn a_rule_that_allows_answers_no_question_that_a_hook_has_raised() {
    let user = User::managed();
    user.set_policy(RULES);
    let question =
        user.event("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {"command": "git status"}}));
    for (client, expected) in [("claude", "pass"), ("codex", "allow")] {
        let report = Ran::wait(user.start_hook(&["--json", "--client", client], &question)).json();
        assert_eq!(report["decision"], expected, "{client}");
    }
}

#[test]
fn a_denied_tool_is_not_served_even_without_hooks() {
    let user = User::managed();
    user.install(&built("sample-plugins/hello"));
    let mut client = user.serve(&["--no-hooks"]);
    let mut greet = || client.request("tools/call", json!({"name": "hello__hello", "arguments": {"name": "Ada"}}));
    assert_contains(greet(), "Hello, Ada!");
    user.set_policy(RULES);
    assert!(!greet().to_string().contains("Hello, Ada!"));
}
