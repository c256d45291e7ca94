//! The sample plugins that are not in Rust.

use serde_json::json;

use crate::author::Author;
use crate::harness::assert_contains;
use crate::server;

fn passes_its_own_tests(sample: &str) {
    let author = Author::new();
    let folder = author.build_copy(&[sample]);
    author.0.ok(&["plugin", "test", folder.to_str().unwrap()]);
}

#[test]
fn syntax_check() {
    passes_its_own_tests("sample-plugins/syntax-check");
}

#[test]
fn invisible_text() {
    passes_its_own_tests("sample-plugins/invisible-text");
}

#[test]
fn github_issues_calls_the_api_with_a_token_that_it_never_sees() {
    let port = server::serve(|request| {
        let post = |login, body| json!({"user": {"login": login}, "body": body});
        let issue = json!({"title": "It crashes", "state": "open", "html_url": "https://example.com/7", "comments": 1,
            "user": {"login": "reporter"}, "body": "On start."});
        let is_authorized = request.headers.get("authorization").is_some_and(|value| value == "Bearer t0ken");
        let body = match &*request.line {
            _ if !is_authorized => return ("401 Unauthorized".into(), "Bad credentials".into()),
            "GET /search/issues?q=repo%3Aa%2Fb%20crash&per_page=20" => json!({"total_count": 9, "items": [issue]}),
            "GET /repos/a/b/issues/7" => issue,
            "GET /repos/a/b/issues/7/comments?per_page=100" => json!([post("maintainer", "Fixed.")]),
            other => return ("404 Not Found".into(), other.into()),
        };
        ("200 OK".into(), body.to_string())
    });
    let author = Author::new();
    let user = &author.0;
    user.install(&author.build_copy(&["sample-plugins/github-issues"]));
    user.ok(&["plugin", "config", "github-issues", &format!("host=localhost:{port}")]);
    let call = |tool: &str, input: serde_json::Value| {
        let ran = user.run(&["mcp", "call", &format!("github-issues__{tool}"), &input.to_string()]);
        ran.stdout + &ran.stderr
    };
    assert_contains(call("search_issues", json!({"query": "crash"})), "can set a token");

    user.ok(&["plugin", "config", "github-issues", "token=t0ken"]);
    assert_contains(call("search_issues", json!({"query": "repo:a/b crash"})), "1 of 9 results\n- It crashes (open)");
    assert_contains(call("read_issue", json!({"repository": "a/b", "number": 7})), "**maintainer** wrote:\n\nFixed.");
    assert_contains(call("read_issue", json!({"repository": "a/..", "number": 7})), "invalid input: repository");
}
