//! A guard is never skipped because its input is large.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::harness::*;

/// Each client, its name for the event before a tool runs, and for its shell.
const CLIENTS: [(&str, &str, &str); 3] =
    [("claude", "PreToolUse", "Bash"), ("codex", "PreToolUse", "Bash"), ("gemini", "BeforeTool", "run_shell_command")];

/// The way through the daemon, and the way in process.
fn hook_commands(user: &User, client: &str) -> [Command; 2] {
    [(PLUGWARD_HOOK, &[][..]), (PLUGWARD, &["hook", "run"])].map(|(program, start)| {
        let mut command = user.command(program);
        command.args(start).args(["--client", client]);
        command
    })
}

fn call(user: &User, tool: &str, input: Value) -> Value {
    user.event("PreToolUse", json!({"tool_name": tool, "tool_input": input}))
}

#[test]
fn hooks_see_the_end_of_ten_megabytes_from_every_client() {
    let user = User::new();
    user.install_probe("component", &[]);
    user.install_command("command", "tail -c 100 | grep -q deny && echo by-command >&2 && exit 2", "sh", json!({}));
    let input = json!({"command": "x".repeat(10_000_000) + "\ndeny by-component"});
    for (client, event, tool) in CLIENTS {
        let event = user.event(event, json!({"tool_name": tool, "tool_input": input})).to_string();
        for mut command in hook_commands(&user, client) {
            let answer = Ran::wait(start(&mut command, &event)).success();
            ["\"deny\"", "by-component", "by-command"].iter().for_each(|part| assert_contains(&answer, part));
        }
    }
}

#[test]
fn an_event_past_the_limit_is_taken_whole_and_denied() {
    let user = User::new();
    // The limit falls within a character.
    let event = "é".repeat(33 << 20);
    for mut command in CLIENTS.iter().flat_map(|(client, ..)| hook_commands(&user, client)) {
        let mut hook = command.stdin(Stdio::piped()).spawn().unwrap();
        hook.stdin.take().unwrap().write_all(event.as_bytes()).expect("a client may ignore a hook that stops reading");
        let ran = Ran::wait(hook);
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(2), ""));
        assert_contains(ran.stderr, "larger than the limit of 64 MiB");
    }
}

#[test]
fn a_denial_may_quote_an_event_that_is_larger_than_the_limit_on_output() {
    let user = User::new();
    user.install_command("quoting", "cat >&2; exit 2", "sh", json!({}));
    let answer = Ran::wait(user.start_hook(&[], &user.bash(&"x".repeat(17 << 20)))).success();
    assert_contains(&answer[..answer.len().min(200)], r#""permissionDecision":"deny""#);
}

/// Work that grew faster than these would outlast the client, which then lets the call run.
#[test]
fn a_call_of_very_many_parts_is_still_judged() {
    let user = User::new();
    let many = |part: &str| part.repeat(200_000);
    let in_store = format!("{}/{}", user.store().display(), many("a/"));
    for (tool, input, cause) in [
        ("Bash", json!({"command": many("-/plugward ") + "; plugward trust"}), "only the user may run it"),
        ("Write", json!({"file_path": in_store}), "only the user may change it"),
        ("web_fetch", json!({"prompt": many("a://b ")}), "limit of 1000 files or addresses"),
        ("web_fetch", json!({"prompt": "a://b ".repeat(1000) + &many("x")}), "limit of 64 MiB"),
    ] {
        let report = user.dispatch(&call(&user, tool, input));
        assert_eq!(report["decision"], "deny");
        assert_contains(&report["reason"], cause);
    }
}
