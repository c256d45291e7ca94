//! `plugward mcp serve`, with MCP servers behind it, and some of them bad.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{User, assert_contains, built, eventually};
use crate::mcp_servers::{mock, packaged, with};

const ANSWERED: &str = r#"{"action": "accept", "content": {"age": 30, "name": "Ada"}}"#;

fn with_servers(servers: Value) -> User {
    let user = User::new();
    user.configure(&json!({"mcpServers": servers}));
    user
}

/// What each request carries under the protocol that has no handshake.
fn modern() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    })
}

/// How many processes have `word` in their command line.
fn running(word: &str) -> usize {
    let lines = fs::read_dir("/proc").unwrap().filter_map(|entry| fs::read(entry.ok()?.path().join("cmdline")).ok());
    lines.filter(|line| String::from_utf8_lossy(line).contains(word)).count()
}

#[test]
fn one_server_is_served_as_it_is() {
    let user = with_servers(json!({"db": mock(&["--tool", "a.b/c"])}));
    let mut client = user.serve(&["--server", "db"]);
    assert_eq!(
        (&client.greeting["serverInfo"]["name"], &client.greeting["instructions"]),
        (&json!("mock"), &json!("Be kind."))
    );
    assert_eq!(client.call("a.b/c", json!({})).unwrap(), "a.b/c");
    assert_eq!(client.request("prompts/list", json!({}))["result"]["prompts"], json!([{"name": "greet"}]));
    assert_eq!(client.request("resources/list", json!({}))["error"]["code"], -32601);
    assert_eq!(user.serve(&[]).call("db__a_b_c", json!({})).unwrap(), "a.b/c");
}

#[test]
fn a_declaration_can_switch_tools_off() {
    let user = with_servers(
        json!({"db": with(mock(&[]), json!({"enabled_tools": ["echo", "die"], "disabled_tools": ["die"]}))}),
    );
    let mut client = user.serve(&["--server", "db"]);
    assert_eq!(client.tool_names(), ["echo"]);
    assert_contains(client.call("die", json!({})).unwrap_err(), "no tool is named");
}

#[test]
fn progress_and_cancellation_pass_through() {
    let user = with_servers(json!({"db": mock(&[])}));
    let mut client = user.serve(&[]);
    client.request("tools/call", json!({"name": "db__progress", "_meta": {"progressToken": "mine"}}));
    let notes = client.notes.iter().filter(|note| note["method"] == "notifications/progress");
    let steps: Vec<_> =
        notes.map(|note| (note["params"]["progressToken"].as_str(), note["params"]["progress"].as_f64())).collect();
    assert_eq!(steps, [1.0, 2.0, 3.0].map(|step| (Some("mine"), Some(step))));

    let hanging = client.begin("tools/call", json!({"name": "db__hang"}));
    assert_eq!(client.call("db__cancelled", json!({})).unwrap(), "0");
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": hanging}}));
    eventually("the server hears of it", || client.call("db__cancelled", json!({})).unwrap() == "1");
}

#[test]
fn a_question_passes_between_any_two_versions_of_the_protocol() {
    let user = with_servers(json!({"old": mock(&[]), "new": mock(&["--modern"])}));
    let answer = json!({"action": "accept", "content": {"name": "Ada"}});
    for tool in ["old__ask", "new__ask"] {
        let mut client = user.serve(&[]);
        let question = client.request("tools/call", json!({"name": tool}));
        assert_eq!(question["params"]["message"], "Who is there?", "{question}");
        client.send(json!({"id": question["id"], "result": answer}));
        assert_eq!(client.reply()["result"]["content"][0]["text"], ANSWERED);

        let mut client = user.serve_without_handshake(&[]);
        let meta = modern();
        assert_contains(&client.request("server/discover", json!({"_meta": meta}))["result"], "2026-07-28");
        let asked = client.request("tools/call", json!({"name": tool, "_meta": meta}))["result"].take();
        let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
        let again = json!({"name": tool, "_meta": meta, "requestState": asked["requestState"], "inputResponses": {key: answer}});
        assert_eq!(client.request("tools/call", again.clone())["result"]["content"][0]["text"], ANSWERED);
        assert_contains(&client.request("tools/call", again)["error"], "no longer waiting");

        assert_eq!(user.ok(&["mcp", "call", tool, "--answer", r#"{"name": "Ada"}"#]).trim_end(), ANSWERED);
        assert_eq!(user.call(tool, json!({})), r#"{"action": "cancel"}"#);
    }
}

#[test]
fn a_server_that_fails_to_start_costs_only_its_own_tools() {
    let bad = |how| mock(&["--start", how]);
    let absent = json!({"command": "no-such-program"});
    let user = with_servers(
        json!({"good": mock(&[]), "hang": bad("hang"), "die": bad("die"), "junk": bad("junk"), "absent": absent}),
    );
    user.install(&built("sample-plugins/hello"));
    let mut client = user.serve(&["--only", "wasm,servers"]);
    eventually("the good server is listed", || client.tool_names().contains(&"good__echo".into()));
    assert!(client.tool_names().iter().all(|name| name.starts_with("good__") || name == "hello__hello"));
    assert_contains(client.finish(), "`hang` has not listed its tools yet");

    assert_contains(user.call_fails("die__echo", json!({})), "exited with code 1; it last printed:\n  no database");
    assert_contains(user.call_fails("junk__echo", json!({})), "lines that are not MCP");
    assert_contains(user.call_fails("absent__echo", json!({})), "no-such-program");

    user.configure(
        &json!({"mcpServers": {"hang": with(bad("hang"), json!({"required": true, "startup_timeout_sec": 0.2}))}}),
    );
    assert_contains(
        user.fails(&["mcp", "serve"]),
        "a required server is missing: the MCP server `hang` did not answer",
    );
    assert_eq!(user.run(&["mcp", "list"]).code, Some(1));
}

#[test]
fn a_listing_goes_out_without_a_slow_server_and_a_listening_client_hears_of_its_tools() {
    let user = with_servers(json!({"slow": mock(&["--start", "late"])}));
    let mut client = user.serve_without_handshake(&["--only", "servers"]);
    client.begin("subscriptions/listen", json!({"_meta": modern(), "notifications": {"toolsListChanged": true}}));
    assert_eq!(client.request("tools/list", json!({"_meta": modern()}))["result"]["tools"], json!([]));
    client.notes.clear();
    user.write("go", "");
    client.await_note("notifications/tools/list_changed");
    assert_contains(client.request("tools/list", json!({"_meta": modern()})), "slow__echo");
}

#[test]
fn a_server_that_dies_floods_or_answers_junk_costs_only_its_own_calls() {
    let impatient = with(mock(&[]), json!({"tool_timeout_sec": 3}));
    let user = with_servers(
        json!({"good": mock(&[]), "bad": mock(&[]), "logs": impatient, "errors": impatient, "hang": impatient}),
    );
    let mut client = user.serve(&[]);
    eventually("all have started", || client.tool_names().iter().filter(|name| name.ends_with("__pid")).count() == 5);
    let first_pid = client.call("good__pid", json!({})).unwrap();
    for (tool, arguments, cause) in [
        ("bad__wrong", json!({}), "something that is not MCP"),
        ("bad__die", json!({}), "exited with code 1"),
        ("bad__flood", json!({"with": "bytes"}), "a message of more than 32 MiB"),
        ("bad__flood", json!({"with": "lines"}), "lines that are not MCP"),
    ] {
        assert_contains(client.call(tool, arguments).unwrap_err(), cause);
        assert_eq!(client.call("bad__echo", json!({"text": "back"})).unwrap(), "back");
    }
    client.begin("tools/call", json!({"name": "logs__flood", "arguments": {"with": "logs"}}));
    client.begin("tools/call", json!({"name": "errors__flood", "arguments": {"with": "errors"}}));
    client.begin("tools/call", json!({"name": "hang__hang"}));
    (0..3).for_each(|_| assert_contains(client.reply(), "did not answer within 3s"));
    assert_eq!(client.call("good__pid", json!({})).unwrap(), first_pid);
}

#[test]
fn a_server_starts_when_it_is_first_used_and_ends_when_its_plugin_is_disabled() {
    let user = User::new();
    let marker = user.root.join("marker").display().to_string();
    user.install(&built("sample-plugins/hello"));
    user.install(&user.server_plugin("kit", json!({"db": packaged(&[&marker])})));
    let mut client = user.serve(&[]);
    client.call("hello__hello", json!({"name": "Ada"})).unwrap();
    assert_eq!(running(&marker), 0);
    eventually("it answers", || client.call("kit__db__echo", json!({})).is_ok());
    let pid = client.call("kit__db__pid", json!({})).unwrap();

    user.ok(&["plugin", "disable", "hello"]);
    assert_eq!(client.call("kit__db__pid", json!({})).unwrap(), pid);
    user.ok(&["plugin", "grant", "kit", "--env", "ANOTHER"]);
    assert_ne!(client.call("kit__db__pid", json!({})).unwrap(), pid);
    user.ok(&["plugin", "disable", "kit"]);
    eventually("it ends", || running(&marker) == 0);
    client.await_note("notifications/tools/list_changed");
}

#[test]
fn no_server_outlives_its_host() {
    for is_killed in [false, true] {
        let user = User::new();
        let marker = user.root.join("marker").display().to_string();
        let line =
            format!(r#"trap "" TERM HUP; python3 "$CLAUDE_PLUGIN_ROOT/server.py" --stubborn {marker}; sleep 600"#);
        user.install(&user.server_plugin("kit", json!({"db": {"command": "sh", "args": ["-c", line]}})));
        let mut client = user.serve(&["--server", "db"]);
        assert_eq!(client.call("echo", json!({})).unwrap(), "echo");
        assert!(running(&marker) >= 2);
        if is_killed {
            client.process.kill().unwrap();
            client.process.wait().unwrap();
        } else {
            client.finish();
        }
        eventually("the wrapper and the server end", || running(&marker) == 0);
    }
}
