//! Events as Codex and Gemini CLI send them, and answers in the forms that they obey.

use serde_json::{Value, json};

use crate::harness::*;

/// What the client would read, or null for nothing.
fn answer(user: &User, client: &str, event: &Value) -> Value {
    let output = Ran::wait(user.start_hook(&["--client", client], event)).success();
    if output.is_empty() { Value::Null } else { serde_json::from_str(&output).unwrap() }
}

fn call(user: &User, event: &str, tool: &str, input: Value) -> Value {
    user.event(event, json!({"tool_name": tool, "tool_input": input}))
}

fn patch(user: &User, body: &str) -> Value {
    call(user, "PreToolUse", "apply_patch", json!({"command": format!("*** Begin Patch\n{body}\n*** End Patch\n")}))
}

fn with_powers() -> User {
    let user = User::new();
    user.install_probe("probe", &[]);
    user.ok(&["plugin", "grant", "probe", "--power", "allow", "--power", "rewrite"]);
    user
}

#[test]
fn codex_gets_only_the_answers_that_it_supports() {
    let user = with_powers();
    let codex = |script| answer(&user, "codex", &user.bash(script));
    assert_eq!(codex("allow"), Value::Null);
    let rewrite =
        json!({"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": {"command": "ls"}});
    assert_eq!(codex("rewrite ls"), json!({"hookSpecificOutput": rewrite}));
    // `continue: false` would void the denial beside it.
    let denial = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "no"});
    assert_eq!(codex("stop no"), json!({"hookSpecificOutput": denial}));

    let question = &codex("ask sure?\nrewrite ls")["hookSpecificOutput"];
    assert_eq!((&question["permissionDecision"], &question["updatedInput"]), (&json!("deny"), &Value::Null));
    assert_contains(&question["permissionDecisionReason"], "sure?");
    assert_contains(&question["permissionDecisionReason"], "cannot ask for in Codex");
}

#[test]
fn gemini_gets_its_own_form_of_each_answer() {
    let user = with_powers();
    let gemini =
        |script| answer(&user, "gemini", &call(&user, "BeforeTool", "run_shell_command", json!({"command": script})));
    assert_eq!(gemini("allow"), Value::Null);
    assert_eq!(gemini("deny no\nmessage m"), json!({"decision": "deny", "reason": "no", "systemMessage": "m"}));
    assert_eq!(gemini("ask sure?")["decision"], "deny");
    assert_eq!(gemini("rewrite ls")["hookSpecificOutput"]["tool_input"], json!({"command": "ls"}));

    user.ok(&["plugin", "config", "probe", r#"script=rewrite-raw {"pattern":"x","path":"src"}"#]);
    let search = call(&user, "BeforeTool", "grep_search", json!({"pattern": "x", "dir_path": "."}));
    let rewritten = &answer(&user, "gemini", &search)["hookSpecificOutput"]["tool_input"];
    assert_eq!(*rewritten, json!({"pattern": "x", "dir_path": "src"}));

    // Its own denial would hide the tool's result.
    user.ok(&["plugin", "config", "probe", "event=PostToolUse", "script=deny lint failed"]);
    let feedback = json!({"additionalContext": "lint failed", "hookEventName": "AfterTool"});
    assert_eq!(
        answer(&user, "gemini", &call(&user, "AfterTool", "replace", json!({}))),
        json!({"hookSpecificOutput": feedback})
    );
}

#[test]
fn hooks_hear_geminis_calls_in_claude_codes_words() {
    let user = User::new();
    user.install_probe("probe", &["script=payload"]);
    let heard = |event: &Value| -> Value {
        let report = Ran::wait(user.start_hook(&["--client", "gemini", "--json"], event)).json();
        serde_json::from_str(report["context"][0].as_str().unwrap().strip_prefix("ok ").unwrap()).unwrap()
    };
    let read = heard(&call(&user, "BeforeTool", "read_file", json!({"file_path": "a.txt"})));
    assert_eq!(read, call(&user, "PreToolUse", "Read", json!({"file_path": user.workspace.join("a.txt")})));

    let shell = heard(&call(&user, "BeforeTool", "run_shell_command", json!({"command": "ls", "dir_path": "/etc"})));
    assert_eq!((&shell["tool_name"], &shell["cwd"]), (&json!("Bash"), &json!("/etc")));

    let mut mcp = call(&user, "BeforeTool", "mcp_my_db_run_query", json!({}));
    mcp["mcp_context"] = json!({"server_name": "my_db", "tool_name": "run_query"});
    assert_eq!(heard(&mcp)["tool_name"], "mcp__my_db__run_query");
}

#[test]
fn a_guard_on_write_sees_each_file_of_a_patch() {
    let user = User::new();
    user.install_probe("probe", &["matcher=Write", "script=payload"]);
    let report = user.dispatch(&patch(&user, "*** Add File: a.txt\n+1\n*** Update File: b.txt\n@@\n-1\n+2"));
    let [first, second] = &report["context"].as_array().unwrap()[..] else { panic!("{report}") };
    for (heard, file) in [(first, "a.txt"), (second, "b.txt")] {
        assert_contains(heard.as_str().unwrap(), &format!(r#""file_path":"{}""#, user.workspace.join(file).display()));
    }
}

#[test]
fn denying_either_file_stops_the_whole_patch() {
    let user = User::new();
    user.install(&built("sample-plugins/secret-guard"));
    let decision =
        |body: &str| answer(&user, "codex", &patch(&user, body))["hookSpecificOutput"]["permissionDecision"].clone();
    let (harmless, key) = (
        "*** Add File: a.txt\n+1",
        format!("*** Add File: b.txt\n+token = ghp_{}", ('A'..='R').chain('i'..='z').rev().collect::<String>()),
    );
    assert_eq!(decision(harmless), Value::Null);
    assert_eq!(decision(&format!("{harmless}\n{key}")), "deny");
    assert_eq!(decision(&format!("{key}\n{harmless}")), "deny");
    assert_eq!(decision("*** Rewrite File: a.txt"), "deny");
    assert_eq!(decision(&[harmless; 1001].join("\n")), "deny");
}

#[test]
fn a_rewrite_of_one_file_in_a_patch_is_refused_with_what_was_wanted() {
    let user = with_powers();
    user.ok(&["plugin", "config", "probe", r#"script=rewrite-raw {"content":"tidy"}"#]);
    let denial = &answer(&user, "codex", &patch(&user, "*** Add File: a.txt\n+1"))["hookSpecificOutput"];
    assert_eq!(denial["permissionDecision"], "deny");
    assert_contains(&denial["permissionDecisionReason"], "tidy");
}

/// Installs a plugin whose manifest lies in `manifest_folder`, with one command hook.
fn install_hook(user: &User, manifest_folder: &str, event: &str, matcher: &str, handler: Value) {
    let root = user.root.join("hooked");
    user.write(root.join(manifest_folder).join("plugin.json"), r#"{"name": "hooked"}"#);
    let hooks = json!({"hooks": {event: [{"matcher": matcher, "hooks": [handler]}]}});
    user.write(root.join("hooks/hooks.json"), hooks.to_string());
    user.install(&root);
}

#[test]
fn a_claude_hook_keeps_its_seconds_and_its_tool_names_under_gemini() {
    let user = User::new();
    let handler = json!({"type": "command", "command": "sleep 1; echo 'only Read' >&2; exit 2", "timeout": 4});
    install_hook(&user, ".claude-plugin", "PreToolUse", "^(?!Read$).*", handler);
    let gemini = |tool| answer(&user, "gemini", &call(&user, "BeforeTool", tool, json!({"file_path": "a"})));
    assert_eq!(gemini("read_file"), Value::Null);
    assert_eq!(gemini("write_file"), json!({"decision": "deny", "reason": "only Read"}));
}

#[test]
fn a_hook_from_a_codex_plugin_reads_the_patch_itself() {
    let user = User::new();
    let handler = json!({"type": "command", "command": "jq -r .tool_input.command >&2; exit 2"});
    install_hook(&user, ".codex-plugin", "PreToolUse", "Write|Edit", handler);
    let report = user.dispatch(&patch(&user, "*** Delete File: a\n*** Delete File: b"));
    assert_contains(report["reason"].as_str().unwrap(), "*** Delete File: a\n*** Delete File: b");
    assert_eq!(report["hooks"].as_array().unwrap().len(), 1);
}

#[test]
fn a_replaced_result_reaches_the_model_in_place_of_the_real_one() {
    let user = User::new();
    let redact = r#"jq '{hookSpecificOutput: {updatedToolOutput: (.tool_response.stdout | sub("hunter2"; "***"))}}'"#;
    install_hook(&user, ".claude-plugin", "PostToolUse", "Bash", json!({"type": "command", "command": redact}));
    user.ok(&["plugin", "grant", "hooked", "--power", "rewrite"]);
    let after = |event, tool, response: Value| {
        user.event(event, json!({"tool_name": tool, "tool_input": {}, "tool_response": response}))
    };
    let codex = answer(&user, "codex", &after("PostToolUse", "Bash", "pw hunter2".into()));
    assert_eq!(codex, json!({"decision": "block", "reason": "pw ***"}));
    let gemini = after("AfterTool", "run_shell_command", json!({"returnDisplay": "pw hunter2"}));
    assert_eq!(answer(&user, "gemini", &gemini), json!({"decision": "deny", "reason": "pw ***"}));
}
