//! MCP servers at a URL, and signing in to them.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::harness::{User, assert_contains, repository};
use crate::wasm_http::Server;

/// The mock on a loopback port. It ends when its input is dropped.
struct Remote {
    host: String,
    process: Child,
}

impl Remote {
    fn start(user: &User) -> Self {
        let mut command = user.command("python3");
        let mut process =
            command.arg("-B").arg(repository("tests/mcp/mock_remote.py")).stdin(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { host: format!("127.0.0.1:{port}"), process }
    }

    fn stop(mut self) {
        self.process.wait().unwrap();
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.host)
    }
}

#[test]
fn headers_go_to_the_server_over_either_transport_and_into_no_message() {
    let user = User::new().with_env("DEMO_KEY", "demo-secret");
    let remote = Remote::start(&user);
    let headers = json!({"Authorization": "Bearer ${DEMO_KEY}"});
    user.configure(&json!({"mcpServers": {
        "new": {"type": "http", "url": remote.url("mcp?key=url-secret"), "bearer_token_env_var": "DEMO_KEY"},
        "old": {"type": "sse", "url": remote.url("sse"), "headers": headers},
        "helped": {"url": remote.url("mcp"), "headersHelper": r#"echo '{"Authorization": "printed"}'"#},
        "broken": {"url": remote.url("broken?key=url-secret"), "headers": headers},
    }}));
    for (tool, sent) in
        [("new__header", "Bearer demo-secret"), ("old__header", "Bearer demo-secret"), ("helped__header", "printed")]
    {
        assert_eq!(user.call(tool, json!({"name": "Authorization"})), sent);
    }
    let failure = user.call_fails("broken__echo", json!({}));
    assert_contains(&failure, "500");
    assert!(!failure.contains("-secret"), "{failure}");

    remote.stop();
    assert_contains(user.call_fails("new__echo", json!({})), "Connection refused");
    let listing = user.json(&["mcp", "list"]).to_string() + &user.ok(&["plugin", "inspect", "user-settings"]);
    assert!(!listing.contains("-secret"), "{listing}");
    assert!(user.files_holding("-secret").is_empty());
}

#[test]
fn a_server_is_reached_as_people_declare_it_but_by_no_redirect_to_another() {
    let user = User::new();
    let (remote, other) = (Remote::start(&user), Server::start());
    let copied = json!({"Accept": "application/json, text/event-stream", "Content-Type": "application/json"});
    user.configure(&json!({"mcpServers": {
        "moved": {"url": remote.url("moved?to=/mcp")},
        "untyped": {"url": remote.url("sse")},
        "copied": {"url": remote.url("mcp"), "headers": copied},
        "gone": {"url": remote.url(&format!("moved?to=http://{}/mcp", other.host))},
        "locked": {"url": remote.url("locked")},
    }}));
    for server in ["moved", "untyped", "copied"] {
        assert_eq!(user.call(&format!("{server}__echo"), json!({"text": "hi"})), "hi");
    }
    assert_contains(user.call_fails("gone__echo", json!({})), "307");
    assert_eq!(other.connections(), 0);
    assert_contains(user.call_fails("locked__echo", json!({})), "plugward mcp login locked");
}

#[test]
fn a_url_is_a_request_that_review_grants_and_the_user_can_revoke() {
    let user = User::new();
    let remote = Remote::start(&user);
    let servers = json!({"mcpServers": {"docs": {"type": "http", "url": remote.url("mcp")}}});
    user.install(&user.server_plugin("kit", servers.clone()));
    assert_contains(user.ok(&["plugin", "inspect", "kit"]), &remote.host);
    assert_eq!(user.call("kit__docs__echo", json!({"text": "hi"})), "hi");
    user.ok(&["plugin", "revoke", "kit", "--net", &remote.host]);
    assert_contains(user.call_fails("kit__docs__echo", json!({})), "plugward plugin grant kit --net");

    user.write(".mcp.json", servers.to_string());
    user.ok(&["trust"]);
    assert_contains(user.call_fails("docs__echo", json!({})), "plugward plugin grant project-settings --net");
    user.ok(&["plugin", "approve", "project-settings"]);
    assert_eq!(user.call("docs__echo", json!({"text": "hi"})), "hi");
    user.write(".mcp.json", servers.to_string().replace("/mcp", "/elsewhere"));
    assert_eq!(user.server_states(&[]), ["docs project failed"]);
}

#[test]
fn a_login_is_kept_refreshed_bound_to_its_url_and_forgotten() {
    let user = User::new().with_env("BROWSER", repository("tests/mcp/browser.py").to_str().unwrap());
    let remote = Remote::start(&user);
    let declare = |path| user.configure(&json!({"mcpServers": {"crm": {"url": remote.url(path)}}}));
    declare("private");
    assert_eq!(user.server_states(&[]), ["crm user needs-login"]);
    assert_contains(user.call_fails("crm__echo", json!({})), "plugward mcp login crm");

    let login = user.run(&["mcp", "login", "crm"]);
    assert!(!format!("{login:?}").contains("oauth-secret"));
    assert_eq!(login.success(), "Signed in to crm.\n");
    let tokens = [(); 3].map(|()| user.call("crm__header", json!({"name": "Authorization"})));
    assert!(tokens[0] != tokens[1] && tokens[1] != tokens[2], "{tokens:?}");
    let [vault] = &user.files_holding("oauth-secret")[..] else { panic!("the tokens are not in one file") };
    assert!(vault.starts_with(user.store().join("secrets")));
    assert_eq!(vault.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    declare("mcp");
    assert_eq!(user.call("crm__header", json!({"name": "Authorization"})), "None");
    declare("private");
    assert_eq!(user.ok(&["mcp", "logout", "crm"]), "Signed out of crm.\n");
    assert_eq!(user.server_states(&[]), ["crm user needs-login"]);
    assert!(user.files_holding("oauth-secret").is_empty());
}
