//! The audit log's filters, and its checks, through the real binary.

use std::fs;
use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::harness::{PLUGWARD, User, assert_contains, built, in_session};

#[test]
fn entries_say_who_and_what_can_be_filtered_and_hold_no_text_of_the_users() {
    let user = User::new().with_env("USER", "someone-else");
    user.install_probe("probe", &[]);
    user.dispatch_in_process(&user.bash("echo private-words"));
    user.dispatch_in_process(&in_session("other", user.bash("env TEAM_KEY\ndeny private-words")));

    let found = |filter: &[&str]| {
        let entries = user.json(&[&["audit"], filter].concat());
        entries.as_array().unwrap().iter().map(|it| it["action"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(found(&["--action", "verdict", "--plugin", "probe", "--since", "1h"]), "verdict verdict");
    assert_eq!(found(&["--session", "other"]), "refused verdict");
    assert_eq!(found(&["--session", "test", "--decision", "deny"]), "");
    assert_eq!(found(&["--since", "2999-01-01"]), "");
    assert_contains(user.fails(&["audit", "--action", "refusal"]), "refused");

    let denial = user.json(&["audit", "--decision", "deny"])[0].take();
    assert_eq!((&denial["plugin"], &denial["digest"]), (&json!("probe"), &user.inspected("probe")["digest"]));
    assert_eq!(denial["machine"], *rustix::system::uname().nodename().to_string_lossy());
    assert!(denial["user"].is_string() && denial["user"] != "someone-else");
    assert_eq!(user.files_holding("private-words"), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_secret_that_a_plugin_puts_in_a_path_a_host_or_an_error_is_not_recorded() {
    let user = User::new().with_env("TEAM_KEY", "Team-Secret");
    let options = json!({"token": {"sensitive": true}, "on_activate": {}});
    user.install(&user.variant_of(&built("tests/guests/probe"), "vault", json!({"userConfig": options})));
    user.ok(&["plugin", "grant", "vault", "--env", "TEAM_KEY"]);
    user.ok(&["plugin", "config", "vault", "token=Own-Secret"]);
    user.dispatch_in_process(&user.bash("read /srv/Own-Secret\nfetch https://Team-Secret.invalid/"));
    user.ok(&["plugin", "config", "vault", "on_activate=read /Own-Secret\nfail no such token as Own-Secret"]);

    let targets = Value::from_iter(user.audited("refused").iter().map(|entry| entry["target"].clone()));
    assert_eq!(targets, json!(["/srv/${token}", "${TEAM_KEY}.invalid", "/${token}"]));
    let log = user.ok(&["audit", "--json"]);
    assert!(log.contains(r#""failed": true"#) && !log.to_lowercase().contains("-secret"), "{log}");
}

#[test]
fn a_call_is_recorded_with_its_plugins_digest() {
    let user = User::new();
    user.install(&built("sample-plugins/hello"));
    user.call("hello", json!({"name": "Ada"}));
    assert_eq!(user.audited("called")[0]["digest"], user.inspected("hello")["digest"]);
}

#[test]
fn following_shows_each_new_entry_once() {
    let user = User::new();
    user.install_probe("probe", &[]);
    user.dispatch_in_process(&in_session("before", user.bash("deny no")));
    let mut follower = user.command(PLUGWARD).args(["audit", "-f", "--decision", "deny", "--json"]).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["session"].take();
    let first = next();
    user.dispatch_in_process(&user.bash("ls"));
    user.dispatch_in_process(&in_session("after", user.bash("deny no")));
    let second = next();
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert_eq!([first, second], ["before", "after"]);
}

#[test]
fn verify_finds_an_edit_and_with_a_checkpoint_a_log_that_was_put_back() {
    let user = User::new();
    let log = user.store().join("audit.db");
    user.ok(&["trust"]);
    let earlier = fs::read(&log).unwrap();
    user.install_probe("probe", &[]);
    user.write("checkpoint.json", user.ok(&["audit", "verify", "--json"]));
    user.dispatch_in_process(&user.bash("deny no"));
    assert_contains(user.ok(&["audit", "verify", "--checkpoint", "checkpoint.json"]), "are intact");

    let mut bytes = fs::read(&log).unwrap();
    while let Some(at) = bytes.windows(10).position(|it| it == br#""deny","pl"#) {
        bytes[at + 1..at + 5].copy_from_slice(b"pass");
    }
    fs::write(&log, bytes).unwrap();
    assert_contains(user.fails(&["audit", "verify"]), "was edited");

    fs::write(&log, earlier).unwrap();
    user.ok(&["audit", "verify"]);
    assert_contains(user.fails(&["audit", "verify", "--checkpoint", "checkpoint.json"]), "was rewritten");
}

#[test]
fn a_log_that_cannot_be_written_changes_no_verdict() {
    let user = User::new();
    user.install_probe("probe", &[]);
    fs::write(user.store().join("audit.db"), "this is no database, though it is long enough to be one").unwrap();
    let decide = |command| user.dispatch_in_process(&user.bash(command))["decision"].take();
    assert_eq!([decide("deny no"), decide("ls")], ["deny", "pass"]);
    assert_contains(user.fails(&["plugin", "disable", "probe"]), "the change was made, but the audit log");
    assert_eq!(decide("deny no"), "pass");
}
