//! Command hooks, run unchanged in the `process` tier.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Ran, User, assert_contains, eventually};

impl User {
    /// Installs and approves a plugin with this one handler.
    #[track_caller]
    pub fn install_hook(&self, name: &str, event: &str, handler: Value) {
        self.install(&self.command_plugin(name, event, handler, &[]));
    }

    pub fn session_start(&self) -> Value {
        self.event("SessionStart", json!({"source": "startup"}))
    }

    pub fn data_folder(&self, plugin: &str) -> PathBuf {
        self.json(&["plugin", "inspect", plugin])["data_folder"].as_str().unwrap().into()
    }
}

/// A handler that prints `answer`.
pub fn printing(answer: Value) -> Value {
    json!({"type": "command", "command": "echo", "args": [answer.to_string()]})
}

fn shell(line: &str) -> Value {
    json!({"type": "command", "command": line})
}

fn rewriting(command: &str) -> Value {
    printing(json!({"hookSpecificOutput": {"updatedInput": {"command": command}}}))
}

#[test]
fn a_guard_reads_the_event_and_denies_by_exit_code() {
    let user = User::new();
    user.install_hook("guard", "PreToolUse", shell("if grep -q 'rm -rf'; then echo 'too risky' >&2; exit 2; fi"));
    for dispatch in [User::dispatch, User::dispatch_in_process] {
        let denied = dispatch(&user, &user.bash("rm -rf build"));
        assert_eq!((&denied["decision"], &denied["reason"]), (&json!("deny"), &json!("too risky")));
        let passed = dispatch(&user, &user.bash("ls"));
        assert_eq!((&passed["decision"], &passed["messages"]), (&json!("pass"), &json!([])));
        assert_eq!(
            (&passed["hooks"][0]["id"], &passed["hooks"][0]["tier"]),
            (&json!("hook:PreToolUse:1"), &json!("process"))
        );
    }
}

#[test]
fn every_field_of_an_answer_reaches_the_client() {
    let user = User::new();
    let specific = json!({"hookEventName": "PostToolUse", "additionalContext": "c", "updatedToolOutput": "redacted"});
    let answer = json!({
        "continue": false, "stopReason": "s", "systemMessage": "m", "decision": "block", "reason": "r",
        "hookSpecificOutput": specific,
    });
    user.install_hook("all", "PostToolUse", printing(answer.clone()));
    let event = user.event("PostToolUse", json!({"tool_name": "Bash", "tool_input": {}, "tool_response": "secret"}));
    assert_contains(&user.dispatch(&event)["messages"], "plugward plugin grant all --power rewrite");
    user.ok(&["plugin", "grant", "all", "--power", "rewrite"]);
    assert_eq!(Ran::wait(user.start_hook(&[], &event)).json(), answer);
}

#[test]
fn a_hook_runs_only_once_approved_and_only_where_its_matcher_and_if_say() {
    let user = User::new();
    let handler = json!({"command": "exit 2", "if": "Bash(git push *)"});
    let folder = user.command_plugin("pushes", "PreToolUse", handler, &[]);
    user.ok(&["plugin", "install", folder.to_str().unwrap()]);
    assert_eq!(user.dispatch(&user.bash("git push"))["hooks"], json!([]));

    user.ok(&["plugin", "approve", "pushes"]);
    assert_eq!(user.dispatch(&user.bash("make && git push origin"))["decision"], "deny");
    assert_eq!(user.dispatch(&user.bash("git status"))["hooks"], json!([]));

    user.configure(&json!({"disabledPluginHooks": {"pushes": ["PreToolUse"]}}));
    assert_eq!(user.dispatch(&user.bash("git push"))["hooks"], json!([]));
}

#[test]
fn with_no_verdict_a_guard_denies_and_an_observer_does_not() {
    for (line, outcome) in [
        ("exit 1", "no_verdict"),
        ("kill -9 $$", "no_verdict"),
        (r#"printf '{"decision":'"#, "no_verdict"),
        ("sleep 300; true", "timeout"),
    ] {
        for (on_failure, decision) in [("continue", "pass"), ("block", "deny")] {
            let user = User::new();
            let timeout = if outcome == "timeout" { 0.3 } else { 60.0 };
            user.install_hook(
                "shaky",
                "PreToolUse",
                json!({"command": line, "timeout": timeout, "onFailure": on_failure}),
            );
            let report = user.dispatch_in_process(&user.bash("ls"));
            assert_eq!(
                (&report["decision"], &report["hooks"][0]["outcome"]),
                (&json!(decision), &json!(outcome)),
                "{line}"
            );
            assert_contains(report, "shaky gave no verdict");
        }
    }
}

#[test]
fn a_fallback_answers_for_a_handler_that_failed() {
    let user = User::new();
    user.install_hook(
        "two",
        "PreToolUse",
        json!({"command": "exit 1", "onFailure": shell("echo fallback >&2; exit 2")}),
    );
    assert_eq!(user.dispatch(&user.bash("ls"))["reason"], "fallback");
}

#[test]
fn a_missing_script_is_a_failure_to_launch_and_not_a_denial() {
    for interpreter in ["python3", "sh", "bash"] {
        let user = User::new();
        user.install_hook("gone", "PreToolUse", shell(&format!(r#"{interpreter} "${{CLAUDE_PLUGIN_ROOT}}/gone.py""#)));
        let report = user.dispatch_in_process(&user.bash("ls"));
        assert_eq!(report["decision"], "pass", "{report}");
        assert_contains(&report["messages"], "gone gave no verdict");
        assert_contains(&report["messages"], "gone.py");
    }
}

#[test]
fn a_timeout_is_in_seconds_and_leaves_no_descendant() {
    let user = User::new();
    user.install_hook("slow", "SessionStart", json!({"command": "sleep 1; echo done", "timeout": 40}));
    user.install_hook("stuck", "SessionStart", json!({"command": "sh -c 'sleep 31415; true'", "timeout": 1}));
    assert_eq!(user.dispatch(&user.session_start())["context"], json!(["done"]));
    let command_line = |process: fs::DirEntry| fs::read(process.path().join("cmdline")).ok();
    assert!(!fs::read_dir("/proc").unwrap().flatten().filter_map(command_line).any(|line| line == b"sleep\x0031415\0"));
}

#[test]
fn a_rewrite_survives_a_silent_hook_in_either_order_and_guards_judge_it() {
    for (rewriter, silent) in [("a", "b"), ("b", "a")] {
        let user = User::new();
        user.install_hook(rewriter, "PreToolUse", rewriting("ls -a"));
        user.install_hook(silent, "PreToolUse", shell("grep -q 'ls -a' || exit 2"));
        user.ok(&["plugin", "grant", rewriter, "--power", "rewrite"]);
        let report = user.dispatch_in_process(&user.bash("ls"));
        assert_eq!((&report["decision"], &report["updated_input"]), (&json!("pass"), &json!({"command": "ls -a"})));
    }
}

#[test]
fn without_their_powers_a_rewrite_asks_and_an_allow_passes() {
    let user = User::new();
    user.install_hook("eager", "PreToolUse", printing(json!({"decision": "approve"})));
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "pass");
    user.install_hook("sly", "PreToolUse", rewriting("reboot"));
    let report = user.dispatch(&user.bash("ls"));
    assert_eq!((&report["decision"], &report["updated_input"]), (&json!("ask"), &Value::Null));
}

#[test]
fn matching_hooks_run_together_and_each_is_timed() {
    let user = User::new();
    // None can finish until all twenty have started.
    let meet = shell(r#"cd "$CLAUDE_PLUGIN_DATA"; touch $$; until [ $(ls | wc -l) = 20 ]; do sleep 0.2; done"#);
    let hooks = json!({"hooks": {"PreToolUse": [{"hooks": vec![meet; 20]}]}}).to_string();
    user.install(&user.command_plugin("many", "", json!({}), &[("hooks/hooks.json", &hooks)]));
    let report = user.dispatch(&user.bash("ls"));
    let hooks = report["hooks"].as_array().unwrap();
    assert_eq!(hooks.iter().filter(|hook| hook["outcome"] == "pass" && hook["micros"].as_u64() > Some(0)).count(), 20);
}

#[test]
fn a_hook_may_ignore_its_input_close_its_output_or_leave_a_child() {
    let user = User::new();
    user.install_hook("deaf", "UserPromptSubmit", shell("echo deaf"));
    user.install_hook("mute", "UserPromptSubmit", shell("echo mute; exec >&- 2>&-; sleep 0.3"));
    let child = r#"cd "$CLAUDE_PLUGIN_DATA"; (until [ -e go ]; do sleep 0.05; done; rm go; touch done) & echo parent"#;
    user.install_hook("parent", "UserPromptSubmit", shell(child));
    let (event, data) =
        (user.event("UserPromptSubmit", json!({"prompt": "x".repeat(1 << 20)})), user.data_folder("parent"));
    for dispatch in [User::dispatch, User::dispatch_in_process] {
        assert_eq!(dispatch(&user, &event)["context"], json!(["deaf", "mute", "parent"]));
        user.write(data.join("go"), "");
        eventually("the child has finished its work", || fs::remove_file(data.join("done")).is_ok());
    }
}

#[test]
fn a_plugin_under_an_odd_path_finds_its_script_however_that_is_quoted() {
    let user = User::new();
    let store = user.root.join("it's my $store (é)");
    let user = user.with_env("PLUGWARD_HOME", store.to_str().unwrap());
    for (name, handler) in [
        ("bare", shell("sh ${CLAUDE_PLUGIN_ROOT}/go.sh")),
        ("double", shell(r#"sh "$CLAUDE_PLUGIN_ROOT/go.sh""#)),
        ("single", shell("sh '${CLAUDE_PLUGIN_ROOT}/go.sh'")),
        ("words", json!({"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/go.sh"]})),
    ] {
        user.install(&user.command_plugin(name, "SessionStart", handler, &[("go.sh", "echo found")]));
    }
    assert_eq!(user.dispatch_in_process(&user.session_start())["context"], json!(vec!["found"; 4]));
}

#[test]
fn a_python_hook_can_import_its_plugin_by_the_folders_name() {
    let user = User::new();
    let files = [("go.py", "from greeter.words import HELLO\nprint(HELLO)"), ("words.py", "HELLO = 'hello'")];
    user.install(&user.command_plugin("greeter", "SessionStart", shell("python3 ${CLAUDE_PLUGIN_ROOT}/go.py"), &files));
    assert_eq!(user.dispatch(&user.session_start())["context"], json!(["hello"]));
}

#[test]
fn the_event_is_a_whole_line() {
    let user = User::new();
    user.install_hook("reader", "SessionStart", shell("set -e; read -r event; echo read"));
    assert_eq!(user.dispatch(&user.session_start())["context"], json!(["read"]));
}

#[test]
fn options_arrive_as_data_and_a_sensitive_one_only_where_it_is_named() {
    let user = User::new();
    let manifest =
        json!({"name": "opts", "userConfig": {"team-name": {"default": "a b; c"}, "token": {"sensitive": true}}});
    let line = r#"echo "$CLAUDE_PLUGIN_OPTION_TEAM_NAME|$CLAUDE_PLUGIN_OPTION_TOKEN|$1|$CLAUDE_PROJECT_DIR|$PWD""#;
    let handler = json!({"command": "sh", "args": ["-c", line, "sh", "${user_config.token}"]});
    user.install(&user.command_plugin("opts", "SessionStart", handler, &[("plugin.json", &manifest.to_string())]));
    user.ok(&["plugin", "config", "opts", "token=$(id)"]);
    assert_eq!(
        user.dispatch(&user.session_start())["context"][0],
        format!("a b; c||$(id)|{0}|{0}", user.workspace.display())
    );
}

#[test]
fn the_user_hears_once_of_a_variable_that_is_set_but_withheld() {
    let user = User::new().with_env("TEAM_KEY", "k").with_env("ANTHROPIC_API_KEY", "never");
    user.install_hook("team", "SessionStart", shell(r#"echo "[$TEAM_KEY$ANTHROPIC_API_KEY$NOT_SET]""#));
    let first = user.dispatch(&user.session_start());
    assert_eq!((&first["context"][0], first["messages"].as_array().unwrap().len()), (&json!("[]"), 2));
    assert_contains(&first["messages"], "plugward plugin grant team --env TEAM_KEY");
    assert_eq!(user.dispatch(&user.session_start())["messages"], json!([]));

    user.ok(&["plugin", "approve", "team", "--suggested"]);
    assert_eq!(user.dispatch(&user.session_start())["context"][0], "[k]");
}

#[test]
fn the_agents_environment_file_needs_the_rewrite_power() {
    let user = User::new();
    let file = user.write(user.home.join("session.sh"), "export A=1\n");
    let user = user.with_env("CLAUDE_ENV_FILE", file.to_str().unwrap());
    user.install_hook("setup", "SessionStart", shell(r#"echo 'export B=2' >> "$CLAUDE_ENV_FILE""#));
    assert_contains(&user.dispatch(&user.session_start())["messages"], "--power rewrite");
    assert_eq!(fs::read_to_string(&file).unwrap(), "export A=1\n");

    user.ok(&["plugin", "approve", "setup", "--suggested"]);
    user.dispatch(&user.session_start());
    assert_eq!(fs::read_to_string(&file).unwrap(), "export A=1\nexport B=2\n");
}

#[test]
fn a_swallowed_refusal_is_told_with_the_command_that_grants_it() {
    let user = User::new();
    user.install_hook("scribe", "SessionStart", shell("echo hello > notes.txt; true"));
    let report = user.dispatch(&user.session_start());
    assert!(!user.workspace.join("notes.txt").exists());

    let command = report["messages"][0].as_str().unwrap().split_once("run: plugward ").unwrap().1;
    user.ok(&command.split(' ').collect::<Vec<_>>());
    user.dispatch(&user.session_start());
    assert_eq!(fs::read_to_string(user.workspace.join("notes.txt")).unwrap(), "hello\n");
}

#[test]
fn a_suggested_folder_in_the_home_is_the_real_one_even_before_it_exists() {
    let user = User::new();
    let folder = user.command_plugin(
        "log",
        "SessionStart",
        shell("mkdir -p ~/.tool/logs && cd ~/.tool/logs && touch today"),
        &[],
    );
    user.ok(&["plugin", "install", folder.to_str().unwrap(), "--approve", "--suggested"]);
    let report = user.dispatch(&user.session_start());
    assert!(user.home.join(".tool/logs/today").exists(), "{report}");
}

#[test]
fn only_the_part_that_the_user_names_runs_unconfined() {
    let user = User::new();
    user.write(user.home.join("diary"), "private");
    let hooks = json!({"hooks": {"SessionStart": [{"hooks": vec![shell("cat ~/diary || echo hidden"); 2]}]}});
    user.install(&user.command_plugin("free", "", json!({}), &[("hooks/hooks.json", &hooks.to_string())]));
    user.ok(&["plugin", "grant", "free", "--unconfined", "hook:SessionStart:2"]);
    assert_eq!(user.dispatch(&user.session_start())["context"], json!(["hidden", "private"]));
}

#[test]
fn an_afk_hook_hears_of_tools_by_afks_names() {
    let user = User::new();
    let handler = shell(r#"{ echo $AFK_TOOL_NAME; grep -o '"tool_name":"[a-z]*"'; } >&2; exit 2"#);
    let hooks = json!({"hooks": {"PreToolUse": [{"matcher": "bash", "hooks": [handler]}]}});
    user.install(&user.command_plugin("afk", "", json!({}), &[("hooks/hooks.json", &hooks.to_string())]));
    assert_eq!(user.dispatch(&user.bash("ls"))["reason"], "bash\n\"tool_name\":\"bash\"");
}

#[test]
fn a_handler_that_plugward_cannot_run_is_named_and_denies_only_as_a_guard() {
    let user = User::new();
    user.install_hook("judge", "PreToolUse", json!({"type": "agent", "prompt": "Is this safe?"}));
    let report = user.dispatch(&user.bash("ls"));
    assert_eq!((&report["decision"], &report["hooks"][0]["outcome"]), (&json!("pass"), &json!("not_run")));
    assert_contains(&report["messages"], "judge gave no verdict");
    user.install_hook(
        "strict",
        "PreToolUse",
        json!({"type": "agent", "prompt": "Is this safe?", "onFailure": "block"}),
    );
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "deny");
}

#[test]
fn a_changed_script_waits_for_review_while_the_approved_one_runs() {
    let user = User::new();
    let write =
        |text| user.command_plugin("check", "SessionStart", shell("sh ${CLAUDE_PLUGIN_ROOT}/a.sh"), &[("a.sh", text)]);
    user.install(&write("echo old"));
    user.ok(&["plugin", "install", write("echo new").to_str().unwrap()]);
    assert_eq!(user.dispatch(&user.session_start())["context"], json!(["old"]));
}
