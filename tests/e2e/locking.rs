//! The lock file: the same bytes on another machine, and no more than that.

use std::fs;

use serde_json::{Value, json};

use crate::harness::*;

fn read_lock(user: &User) -> Value {
    serde_json::from_slice(&fs::read(user.workspace.join("plugward.lock")).unwrap()).unwrap()
}

fn teammate_with(lock: &Value) -> User {
    let teammate = User::new();
    teammate.write("plugward.lock", lock.to_string());
    teammate
}

#[test]
fn a_teammate_gets_the_same_bytes_after_every_source_has_moved_on() {
    let user = User::new();
    let (tools, shop) = (user.repository("tools"), user.repository("shop"));
    let commit = tools.speaker("1").commit();
    let catalog = |version: &str| {
        let remote = json!({"name": "remote", "source": {"source": "url", "url": tools.url}});
        json!({"name": "shop", "plugins": [{"name": "tea", "source": "./tea", "version": version}, remote]})
    };
    shop.write("marketplace.json", catalog("1")).write("tea/SKILL.md", "Brew.").commit();
    let own = user.write("kits/own/plugin.json", r#"{"name": "own"}"#);
    user.ok(&["marketplace", "add", &shop.url]);
    user.ok(&["plugin", "install", &tools.url, "tea@shop", "remote@shop", "kits/own", "--approve"]);
    user.ok(&["plugin", "grant", "speaker", "--net", "example.com"]);
    user.ok(&["lock"]);
    let lock = read_lock(&user);
    assert_eq!(lock["plugins"]["speaker"]["commit"], commit);
    assert_eq!(
        lock["plugins"]["speaker"]["permissions"].as_array().unwrap().len(),
        2,
        "requests are listed, and grants are not"
    );
    tools.speaker("2").commit();
    shop.write("marketplace.json", catalog("2")).commit();

    let teammate = teammate_with(&lock);
    teammate.write("kits/own/plugin.json", fs::read(own).unwrap());
    teammate.ok(&["sync"]);
    assert_eq!(teammate.heard(), "", "a lock file approves nothing");
    assert_contains(teammate.ok(&["plugin", "list"]), &format!("{} at {}", tools.url, &commit[..12]));
    teammate.ok(&["lock"]);
    assert_eq!(read_lock(&teammate), lock);

    fs::remove_dir_all(&tools.path).unwrap();
    teammate.ok(&["sync", "--approve"]);
    assert_eq!(teammate.heard(), "1 1");
}

#[test]
fn a_lock_file_that_misstates_a_plugin_installs_nothing() {
    let user = User::new();
    let tools = user.repository("tools");
    tools.speaker("1").commit();
    user.ok(&["plugin", "install", &tools.url]);
    user.ok(&["lock"]);
    let changes = [
        ("commit", json!(tools.speaker("2").commit()), "the lock file pins sha256:"),
        ("commit", json!("main"), "whole id"),
        ("digest", json!("sha256:00"), "is not a digest"),
        ("permissions", json!([]), "which the lock file does not list"),
        ("source", json!({"kind": "git", "url": "--upload-pack=x:y"}), "starts with `-`"),
    ];
    for (key, value, cause) in changes {
        let mut lock = read_lock(&user);
        lock["plugins"]["speaker"][key] = value;
        let teammate = teammate_with(&lock);
        assert_contains(teammate.fails(&["sync", "--approve"]), cause);
        assert_eq!(teammate.stored("packages"), 0);
    }
    let renamed = json!({"format": 1, "plugins": {"guard": read_lock(&user)["plugins"]["speaker"]}});
    assert_contains(teammate_with(&renamed).fails(&["sync"]), "holds speaker, not guard");
    assert_contains(teammate_with(&json!({"format": 2})).fails(&["sync"]), "upgrade plugward");
}

#[test]
fn locking_keeps_other_entries_and_warns_of_what_it_cannot_pin() {
    let user = User::new();
    let servers = json!({"db": {"command": "npx", "args": ["-y", "db@latest"]}});
    user.write("a/plugin.json", json!({"name": "a", "mcpServers": servers}).to_string());
    user.write("b/plugin.json", r#"{"name": "b"}"#);
    user.ok(&["plugin", "install", "a", "b"]);
    let locked = || read_lock(&user)["plugins"].as_object().unwrap().keys().cloned().collect::<String>();
    assert_contains(user.run(&["lock", "a"]).stderr, "downloads db@latest when it starts");
    assert_eq!(locked(), "a");

    user.ok(&["plugin", "remove", "a"]);
    user.ok(&["lock"]);
    assert_eq!(locked(), "ab");
    user.ok(&["lock", "--remove", "a"]);
    assert_eq!(locked(), "b");

    let conflict = user.write("plugward.lock", "{\n<<<<<<< ours\n");
    assert_contains(user.fails(&["lock"]), "plugward.lock:2: holds a merge conflict");
    assert_contains(fs::read_to_string(conflict).unwrap(), "ours");
}
