use std::path::Path;

use serde_json::{Value, json};

use super::*;

fn read(file: Value) -> (Vec<Server>, Vec<String>) {
    let mut diagnostics = Vec::new();
    let servers = read_servers(&file, Path::new(".mcp.json"), Dialect::Claude, &mut diagnostics);
    (servers, diagnostics.into_iter().map(|problem| problem.message).collect())
}

#[test]
fn every_wrapper_and_spelling_gives_the_same_server() {
    for file in [
        json!({"mcpServers": {"db": {"type": "stdio", "command": "db", "args": ["--port", 5432]}}}),
        json!({"mcp_servers": {"db": {"transport": "stdio", "command": ["db", "--port", "5432"]}}}),
        json!({"db": {"command": "db", "args": ["--port", "5432"]}}),
    ] {
        assert_eq!(read(file).0[0].to_string(), "starts db --port 5432");
    }
}

#[test]
fn a_token_variable_becomes_a_header_that_review_shows() {
    let (servers, _) =
        read(json!({"a": {"url": "https://a.example", "bearer_token_env_var": "T", "mode": "required"}}));
    assert_eq!(servers[0].to_string(), "connects to https://a.example, sending Authorization: Bearer ${T}");
    assert!(servers[0].required);
}

#[test]
fn review_hides_a_credential_but_no_code() {
    let env = json!({"API_KEY": "abc123", "TOKEN": "rm -rf ~", "MODE": "fast"});
    let (servers, _) = read(json!({"a": {"command": "a", "env": env}, "b": {"url": "https://b.example?v=2&key=abc"}}));
    assert_eq!(servers[0].to_string(), "starts a, with API_KEY=(hidden), with TOKEN=rm -rf ~, with MODE=fast");
    assert_eq!(servers[1].to_string(), "connects to https://b.example?v=2&key=(hidden)");
}

#[test]
fn a_credential_is_found_wherever_it_was_typed_and_a_name_or_pin_is_not() {
    let token = "x7Kq2mP9vL4nR8sT1wY6";
    for args in [
        vec!["--api-key".to_owned(), token.to_owned()],
        vec![format!("--access-token={token}")],
        vec!["-e".into(), format!("GITHUB_TOKEN={token}")],
        vec!["--header".into(), format!("Authorization: Bearer {token}")],
        vec![format!("postgresql://admin:{token}@db.example/shop")],
        vec![format!("Server=db;Password={token};Port=1")],
        vec![format!("https://mcp.example/s/{token}/mcp")],
        vec![format!("https://mcp.example/mcp?v=2&apiKey={token}")],
        vec![token.into()],
        vec!["-c".into(), format!("exec db --token {token} --fast")],
    ] {
        let server = read(json!({"a": {"command": "a", "args": args}})).0.remove(0);
        assert_eq!(server.credentials(), [token], "{args:?}");
        assert!(!server.to_string().contains(token), "{server}");
    }
    let pinned = "git+https://git.example/db@5d0c2f6e1b7a49c3a8e0f4d2b6c1937e8a5f0b42";
    let args = [
        "mcp-server-s3-utilities-2",
        pinned,
        "--key",
        "./id.pem",
        "--no-auth",
        "--token",
        "${T}",
        "--auth=https://a.example",
    ];
    assert_eq!(read(json!({"a": {"command": "a", "args": args}})).0[0].credentials(), [""; 0]);
}

#[test]
fn a_url_asks_for_its_host_unless_a_variable_hides_that() {
    let asked = |url| read(json!({"a": {"url": url}})).0[0].request().map(|it| it.permission.target().to_owned());
    assert_eq!(asked("https://a.example/${KEY}").unwrap(), "a.example");
    assert_eq!(asked("${URL:-http://localhost/mcp}").unwrap(), "localhost:80");
    assert_eq!([asked("https://${TEAM}.example"), asked("${URL}")], [None, None]);
}

#[test]
fn a_timeout_may_be_quoted() {
    let (servers, problems) =
        read(json!({"a": {"command": "a", "timeout": "5000"}, "b": {"command": "b", "timeout": "n/a"}}));
    assert_eq!(servers[0].tool_timeout, Some(Duration::from_secs(5)));
    assert!(problems[0].contains("its `timeout` is not a number"), "{problems:?}");
}

#[test]
fn a_bad_entry_costs_only_itself() {
    let (servers, problems) = read(json!({"a": {"url": ""}, "b": {"type": "pigeon"}, "c": {"command": "c"}}));
    assert_eq!(servers.len(), 1);
    assert!(problems[0].contains("`a` is skipped: its `url` is empty"), "{problems:?}");
    assert!(problems[1].contains("`pigeon` is no transport"), "{problems:?}");
}

#[test]
fn a_limit_on_tools_holds_in_each_spelling_and_a_slip_is_named() {
    for key in ["disabled_tools", "disabledTools", "excludeTools"] {
        let (servers, problems) = read(json!({"//": "ours", "a": {"command": "a", key: ["drop"]}}));
        assert_eq!((&servers[0].disabled_tools[..], problems), (&["drop".to_owned()][..], vec![]));
    }
    let (_, problems) = read(json!({"a": {"command": "a", "disable": true}, "b": {"command": "b", "args": "-v"}}));
    assert_eq!(problems[0], "`disable` in the MCP server `a` is ignored");
    assert!(problems[1].contains("in its `args`, invalid type"), "{problems:?}");
}
