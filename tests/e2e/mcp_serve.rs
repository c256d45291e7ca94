//! `plugward mcp serve`, with Wasm plugins behind it.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::harness::{PLUGWARD, User, assert_contains, built};

fn with_hello() -> User {
    let user = User::new();
    user.install(&built("sample-plugins/hello"));
    user
}

#[test]
fn a_wasm_tool_is_listed_called_and_audited() {
    let user = with_hello();
    let mut client = user.serve(&["--only", "wasm"]);
    assert_eq!(client.greeting["serverInfo"]["name"], "plugward");
    assert_eq!(client.call("hello__hello", json!({"name": "Ada"})).unwrap(), "Hello, Ada!");
    let listed = client.request("tools/list", json!({}));
    assert_eq!(listed["result"]["tools"][0]["inputSchema"]["required"], json!(["name"]));
    assert_contains(client.call("hello__hello", json!({})).unwrap_err(), "missing field `name`");
    assert_contains(client.call("goodbye", json!({})).unwrap_err(), "no tool is named `goodbye`");
    client.finish();

    let calls = user.audited("called");
    assert_eq!((calls.len(), &calls[0]["tool"]), (2, &json!("mcp__plugward__hello__hello")));
    assert!(!json!(calls).to_string().contains("Ada"));
}

#[test]
fn two_plugins_tools_of_one_name_are_both_callable() {
    let user = with_hello();
    user.install(&user.variant_of(&built("sample-plugins/hello"), "howdy", json!({})));
    assert_eq!(user.serve(&["--only", "wasm"]).tool_names(), ["hello__hello", "howdy__hello"]);
    for name in ["hello__hello", "mcp__plugward__howdy__hello"] {
        assert_eq!(user.ok(&["mcp", "call", name, r#"{"name": "Ada"}"#]), "Hello, Ada!\n");
    }
    assert_contains(user.fails(&["mcp", "call", "hello"]), "several tools are named `hello`");
    assert_contains(user.fails(&["mcp", "call", "howdy__helo"]), "did you mean `howdy__hello`?");
    assert_contains(user.fails(&["mcp", "call", "howdy__hello", "name=Ada"]), "give one JSON object");
}

#[test]
fn disabling_a_plugin_takes_its_tool_from_a_live_client() {
    let user = with_hello();
    let mut client = user.serve(&["--only", "wasm"]);
    assert_eq!(client.tool_names(), ["hello__hello"]);
    user.ok(&["plugin", "disable", "hello"]);
    assert_contains(client.call("hello__hello", json!({"name": "Ada"})).unwrap_err(), "disabled or removed");
    assert!(client.tool_names().is_empty());
}

#[test]
fn a_trap_a_refusal_or_an_endless_tool_costs_only_that_call() {
    let user = User::new();
    user.install_probe("probe", &["event=Stop"]);
    let mut client = user.serve(&[]);
    let endless = client.begin("tools/call", json!({"name": "probe__run", "arguments": {"script": "loop"}}));
    assert_contains(client.call("probe__run", json!({"script": "trap oops"})).unwrap_err(), "crashed");
    let refused = client.call("probe__run", json!({"script": "env TEAM_TOKEN\nfail no token"})).unwrap_err();
    assert_contains(refused, "plugward plugin grant probe --env TEAM_TOKEN");
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": endless}}));
    assert_contains(client.call("probe__run", json!({"script": "option event"})).unwrap(), "Stop");
    client.finish();
}

#[test]
fn hooks_judge_each_call_unless_the_client_runs_them() {
    let user = with_hello();
    user.install_probe("guard", &["matcher=mcp__plugward__hello__hello", "script=deny no greetings"]);
    let greet = |args| user.serve(args).call("hello__hello", json!({"name": "Ada"}));
    assert_eq!(greet(&[]).unwrap_err(), "no greetings");
    assert_eq!(greet(&["--no-hooks"]).unwrap(), "Hello, Ada!");

    user.ok(&["plugin", "config", "guard", "script=ask really?"]);
    assert_contains(greet(&[]).unwrap_err(), "really?");
    user.ok(&["plugin", "config", "guard", "event=PostToolUse", "script=context be polite"]);
    assert_eq!(greet(&[]).unwrap(), "Hello, Ada!\nbe polite");
}

#[test]
fn skills_are_tools_for_the_model_and_prompts_for_the_user() {
    let user = User::new();
    user.install_probe("probe", &["event=Stop"]);
    let skill = |name: &str, header: &str| {
        let text = format!("---\nname: {name}\ndescription: Moves things.\n{header}\n---\nMove $1 to $2.");
        user.write(user.home.join(format!(".agents/skills/{name}/SKILL.md")), text);
    };
    skill("move", "argument-hint: <from> <to>");
    skill("hidden", "user-invocable: false");
    let mut client = user.serve(&[]);
    assert_contains(client.call("read_skill_md", json!({"skill_name": "hidden"})).unwrap(), "Move $1 to $2.");
    assert_contains(client.call("probe__skill_run", json!({"arguments": "option event"})).unwrap(), "Stop");

    let prompts = client.request("prompts/list", json!({})).to_string();
    assert!(prompts.contains("<from> <to>") && !prompts.contains("hidden"), "{prompts}");
    let get = |name| json!({"name": name, "arguments": {"arguments": "attic shed"}});
    assert_contains(&client.request("prompts/get", get("move"))["result"]["messages"], "Move attic to shed.");
    assert_contains(&client.request("prompts/get", get("hidden"))["error"], "only a model");
    assert_eq!(user.serve(&["--only", "wasm"]).greeting["capabilities"].get("prompts"), None);
}

#[test]
fn a_malformed_message_is_answered_and_the_session_goes_on() {
    let user = with_hello();
    let mut client = user.serve(&[]);
    for (line, code) in [
        ("{half", -32700),
        (r#"{"jsonrpc": "1.0", "id": 7, "method": "tools/call", "params": {"name": "hello__hello"}}"#, -32600),
        (r#"{"jsonrpc": "2.0", "id": 8, "method": "tools/call", "params": {"name": 5}}"#, -32602),
    ] {
        client.send_line(line);
        assert_eq!(client.reply()["error"]["code"], code, "{line}");
    }
    client.send_line("\r");
    assert_eq!(client.call("hello__hello", json!({"name": "Zoë"})).unwrap(), "Hello, Zoë!");
}

#[test]
fn http_needs_the_token_and_a_local_host_and_origin() {
    let user = with_hello();
    let mut server = user.command(PLUGWARD).args(["mcp", "serve", "--http", "0", "--json"]).spawn().unwrap();
    let mut printed = serde_json::Deserializer::from_reader(server.stdout.take().unwrap()).into_iter::<Value>();
    let started = printed.next().unwrap().unwrap();
    let address = started["url"].as_str().unwrap().split('/').nth(2).unwrap();
    let post = |headers: &str| {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({"name": "hello__hello", "arguments": {"name": "Ada"}, "_meta": meta});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
        let request = format!(
            "POST /mcp HTTP/1.1\r\n{headers}\r\nConnection: close\r\nAccept: application/json, text/event-stream\r\n\
             MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: hello__hello\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let (mut connection, mut response) = (TcpStream::connect(address).unwrap(), String::new());
        connection.write_all(request.as_bytes()).unwrap();
        connection.read_to_string(&mut response).unwrap();
        response
    };
    let bearer = format!("Authorization: Bearer {}", started["token"].as_str().unwrap());
    let responses = [
        (format!("Host: {address}\r\n{bearer}"), "Hello, Ada!"),
        (format!("Host: {address}"), "401 Unauthorized"),
        (format!("Host: {address}\r\n{bearer}0"), "401 Unauthorized"),
        (format!("Host: rebound.example\r\n{bearer}"), "403 Forbidden"),
        (format!("Host: {address}\r\nOrigin: https://page.example\r\n{bearer}"), "403 Forbidden"),
    ]
    .map(|(headers, expected)| (post(&headers), expected));
    server.kill().unwrap();
    server.wait().unwrap();
    responses.into_iter().for_each(|(response, expected)| assert_contains(response, expected));

    assert_contains(user.fails(&["mcp", "serve", "--http", "0.0.0.0:0"]), "not a loopback address");
    let user = user.with_env("PLUGWARD_MCP_TOKEN", "1234");
    assert_contains(user.fails(&["mcp", "serve", "--http", "0"]), "the token is too short");
}
