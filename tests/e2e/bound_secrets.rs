//! A secret that is bound to a host reaches that host, and neither the plugin nor anyone else.

use serde_json::{Value, json};

use crate::harness::{User, assert_contains, built, in_session};
use crate::wasm_http::Server;

const SECRET: &str = "hunter2-of-the-api";

/// Installs a version of the probe that may reach both servers, and has this `token` option.
fn install(user: &User, servers: [&Server; 2], token: Value) {
    let options = json!({
        "event": {"default": "PreToolUse"},
        "guard": {"type": "boolean", "default": false},
        "host": {"default": servers[0].host},
        "token": token,
    });
    let permissions = json!({"events": ["PreToolUse"], "net": servers.map(|server| &server.host)});
    let manifest = json!({"userConfig": options, "permissions": permissions});
    user.install(&user.variant_of(&built("tests/guests/probe"), "probe", manifest));
}

fn bound() -> Value {
    json!({"sensitive": true, "sendTo": {"host": "${option.host}", "prefix": "Bearer "}})
}

/// What the probe saw, in a session of its own so that it is the newest version.
fn run(user: &User, script: &str) -> String {
    user.dispatch_in_process(&in_session("", user.bash(script)))["context"].to_string()
}

#[test]
fn only_the_bound_host_gets_the_secret() {
    let (user, api, other) = (User::new(), Server::start(), Server::start());
    install(&user, [&api, &other], bound());
    assert_contains(user.ok(&["plugin", "config", "probe", &format!("token={SECRET}")]), "never sees");

    // At `/hook` the servers answer with the request that they got.
    for verb in ["fetch", "wasi-fetch"] {
        assert_contains(
            run(&user, &format!("{verb} http://{}/hook", api.host)),
            &format!("authorization: Bearer {SECRET}"),
        );
    }
    for url in [format!("{}/hook", other.host), format!("{}/to/http://{}/hook", api.host, other.host)] {
        let seen = run(&user, &format!("fetch http://{url}"));
        assert!(seen.contains("GET /hook") && !seen.contains(SECRET), "{seen}");
    }
    let seen = run(&user, "option token\nenv CLAUDE_PLUGIN_OPTION_TOKEN\nwasi-env CLAUDE_PLUGIN_OPTION_TOKEN");
    assert!(seen.contains("true") && !seen.contains(SECRET), "{seen}");
}

#[test]
fn no_update_or_option_can_redirect_or_reveal_a_stored_secret() {
    let (user, api, other) = (User::new(), Server::start(), Server::start());
    install(&user, [&api, &other], bound());
    user.ok(&["plugin", "config", "probe", &format!("token={SECRET}")]);
    let assert_withheld = || {
        let seen = run(&user, &format!("option token\nfetch http://{}/hook", other.host));
        assert!(seen.contains("GET /hook") && !seen.contains(SECRET), "{seen}");
    };
    user.ok(&["plugin", "config", "probe", &format!("host={}", other.host)]);
    assert_withheld();
    for token in [json!({"sensitive": true, "sendTo": {"host": other.host}}), json!({"sensitive": true}), json!({})] {
        install(&user, [&api, &other], token);
        assert_withheld();
    }
}

#[test]
fn a_binding_that_could_not_keep_its_promise_is_refused() {
    let user = User::new();
    for (token, expected) in [
        (json!({"sendTo": {"host": "example.com"}}), "sensitive"),
        (json!({"sensitive": true, "sendTo": {"host": "*.example.com"}}), "must be one host"),
        (json!({"sensitive": true, "sendTo": {"host": "example.com", "header": "a: b"}}), "`header` must be"),
    ] {
        let folder = user.variant_of(&built("tests/guests/probe"), "probe", json!({"userConfig": {"token": token}}));
        assert_contains(user.fails(&["plugin", "install", folder.to_str().unwrap()]), expected);
    }
}
