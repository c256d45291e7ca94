use serde_json::json;

use super::*;

fn call<'a>(tool: &'a str, input: &'a Value) -> Use<'a> {
    Use { tool, input, cwd: Path::new("/repo"), home: Some(Path::new("/home/me")) }
}

fn allows(list: &str, tool: &str, input: Value) -> bool {
    list.parse::<ToolList>().unwrap().allows(&call(tool, &input))
}

fn may_match(rule: &str, command: &str) -> bool {
    rule.parse::<ToolRule>().unwrap().may_match(&call("Bash", &json!({ "command": command })))
}

fn only(list: &str) -> ToolAccess {
    ToolAccess { only: Some(list.parse().unwrap()), ..ToolAccess::default() }
}

#[test]
fn lists_are_read_however_they_are_separated() {
    for written in ["Read Bash(git\u{a0}add:*) Agent(a, b)", r#"["Read", 'Bash (git add:*)',Agent(a, b),]"#] {
        assert_eq!(written.parse::<ToolList>().unwrap().to_string(), "Read, Bash(git add:*), Agent(a, b)");
    }
    for unreadable in ["Bash(git *", "[Read, Grep", "everything except Bash", "“Read”", "Bash: false", "-Bash"] {
        assert!(unreadable.parse::<ToolList>().is_err(), "{unreadable}");
    }
}

#[test]
fn a_list_allows_a_shell_line_only_if_it_covers_every_command() {
    let allows = |command: &str| allows("Bash(git:*), Bash(head *)", "Bash", json!({ "command": command }));
    for line in ["git", "git log 2>&1 | head -3", "git commit -m 'a; b' >/dev/null", "git show ${REF} # it's; fine"] {
        assert!(allows(line), "{line}");
    }
    for line in [
        "",
        "gitk",
        "git log; rm x",
        "git log & rm x",
        "git log\nrm x",
        "git log \"$(rm x)\"",
        "git log `rm x`",
        "git log > notes",
        "git log &>notes",
        "git log >&notes",
        "git diff <(rm x)",
        "git log ${X@P}",
        "git log $'\\'' ; rm x #'",
        "PAGER=rm git log",
        "git log 'open",
    ] {
        assert!(!allows(line), "{line}");
    }
}

#[test]
fn a_rule_may_match_any_command_of_a_line_and_any_line_it_cannot_read() {
    for line in ["ls && rm -r x", "A=1 rm x", "sudo -u me /bin/rm x", "r'm' x", "sh -c 'rm x'", "$X y", "echo $(date)"]
    {
        assert!(may_match("Bash(rm *)", line), "{line}");
    }
    for line in ["ls", "echo 'rm x'", "rmdir x", "bash build.sh"] {
        assert!(!may_match("Bash(rm *)", line), "{line}");
    }
}

#[test]
fn paths_are_resolved_before_they_are_matched() {
    let allows = |list, path: &str| allows(list, "Edit", json!({ "file_path": path }));
    assert!(allows("Edit(src/**)", "/repo/src/a/b.rs"));
    assert!(!allows("Edit(src/**)", "src/../Cargo.toml"));
    assert!(allows("Edit(*.md)", "docs/a.md"));
    assert!(!allows("Edit(*.md)", "/elsewhere/a.md"));
    assert!(allows("Edit(~/notes)", "/home/me/notes/a"));
    assert!(allows("Edit(//tmp/*)", "/tmp/a"));
}

#[test]
fn a_path_of_any_length_is_judged() {
    let input = json!({"file_path": "a/".repeat(1 << 20)});
    assert!("Edit(*.key)".parse::<ToolRule>().unwrap().may_match(&call("Edit", &input)));
    assert!(!allows("Edit(a/**)", "Edit", input));
    assert!(allows("Edit(b)", "Edit", json!({"file_path": "a/../".repeat(10_000) + "b"})));
}

#[test]
fn hosts_and_servers_are_matched_whole() {
    assert!(allows("WebFetch(domain:example.com)", "WebFetch", json!({"url": "https://Example.com/a"})));
    assert!(!allows("WebFetch(domain:example.com)", "WebFetch", json!({"url": "https://example.com@example.org"})));
    assert!(allows("mcp__my-docs", "mcp__my_docs__search", json!({})));
    assert!(!allows("mcp__my", "mcp__my_docs__search", json!({})));
}

#[test]
fn a_list_holds_under_another_agents_names_for_the_tools() {
    assert!(allows("Read", "read_file", json!({})));
    assert!(!allows("Read", "write_file", json!({})));
}

#[test]
fn agent_scopes_limit_which_agents_can_be_started() {
    assert!(only("Task(scout, kit:judge)").may_start("kit:judge"));
    assert!(!only("Agent(scout)").may_start("judge"));
    assert!(only("Agent(scout), Agent").may_start("judge"));
    assert!(!only("Read").may_start("scout"));
    assert!(!only("Agent()").may_start("scout") && !only("Agent()").offers("Agent"));
}

#[test]
fn reading_only_narrows_and_never_widens() {
    let permits = |mut access: ToolAccess, command: &str| {
        access.restrict_to_reading();
        assert!(!access.offers("Write"));
        access.permits(&call("Bash", &json!({ "command": command })))
    };
    assert!(permits(ToolAccess::default(), "git log | head"));
    assert!(!permits(ToolAccess::default(), "git diff --output=x"));
    assert!(!permits(only("Bash(rm *)"), "rm x"));
    assert!(!permits(only("Read"), "ls"));
    assert!(permits(only("Bash(ls -l *)"), "ls -l src") && !permits(only("Bash(ls -l *)"), "cat x"));
}
