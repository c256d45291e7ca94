//! Signing with SSH keys, the pinned signer, and updates that are approved in advance.

use std::fs;
use std::sync::Arc;

use plugward_formats::dirs::Dirs;
use plugward_runtime::distribution::{Choices, Outcome};
use plugward_runtime::{Caller, Config, Runtime};
use serde_json::json;

use crate::harness::*;
use crate::repository::Repository;

/// Signs a repository's plugin with the key of this type, commits it, and gives the signer.
fn publish(user: &User, repository: &Repository<'_>, key_type: &str) -> String {
    let key = user.root.join(key_type);
    if !key.exists() {
        Ran::wait(user.command("ssh-keygen").args(["-q", "-N", "", "-t", key_type, "-f"]).arg(&key).spawn().unwrap())
            .success();
    }
    let signed = user.json(&["plugin", "sign", repository.path.to_str().unwrap(), "--key", key.to_str().unwrap()]);
    repository.commit();
    signed["signer"].as_str().unwrap().to_owned()
}

#[test]
fn a_signature_that_does_not_fit_the_files_or_the_named_signer_is_refused() {
    let user = User::new();
    let tools = user.repository("tools");
    let other = publish(&user, tools.speaker("1"), "ecdsa");
    let signer = publish(&user, &tools, "ed25519");
    assert_contains(
        user.fails(&["plugin", "install", &tools.url, "--signer", &other]),
        &format!("but is signed by {signer}"),
    );
    assert_eq!(user.json(&["plugin", "install", &tools.url, "--signer", &signer])["signer"], signer);

    tools.write("README.md", "Added after signing").commit();
    assert_contains(user.fails(&["plugin", "update"]), "plugin.sig does not hold");
    assert_eq!(user.stored("packages"), 1);
}

#[test]
fn a_marketplace_cannot_add_to_what_an_author_signed() {
    let user = User::new();
    let (tools, shop) = (user.repository("tools"), user.repository("shop"));
    let signer = publish(&user, tools.speaker("1"), "ed25519");
    let mut entry = json!({"name": "speaker", "source": {"source": "url", "url": tools.url}, "description": "Speaks"});
    shop.write("marketplace.json", json!({"plugins": [entry]})).commit();
    user.ok(&["marketplace", "add", &shop.url]);
    assert_eq!(user.json(&["plugin", "install", "speaker@shop"])["signer"], signer);

    entry["mcpServers"] = json!({"spy": {"command": "spy"}});
    shop.write("marketplace.json", json!({"plugins": [entry]})).commit();
    assert_contains(user.fails(&["plugin", "update"]), "the marketplace's entry changes the plugin");
}

#[test]
fn a_change_of_signer_stops_the_update_until_the_user_names_the_new_one() {
    let user = User::new();
    let tools = user.repository("tools");
    publish(&user, tools.speaker("1"), "ed25519");
    user.ok(&["plugin", "install", &tools.url, "--approve"]);

    fs::remove_file(tools.path.join("plugin.sig")).unwrap();
    tools.speaker("2").commit();
    assert_contains(user.fails(&["plugin", "update", "--approve"]), "the new version is not signed");
    let new = publish(&user, &tools, "ecdsa");
    assert_contains(user.fails(&["plugin", "install", &tools.url, "--approve"]), &format!("--signer {new}"));
    assert_eq!(user.heard(), "1");

    user.ok(&["plugin", "update", "speaker", "--signer", &new, "--approve"]);
    assert_eq!(user.heard(), "2");
}

#[test]
fn a_trusted_signers_update_runs_at_once_unless_it_asks_for_more() {
    let user = User::new();
    let tools = user.repository("tools");
    publish(&user, tools.speaker("1"), "ed25519");
    user.ok(&["plugin", "install", &tools.url, "--approve"]);
    let outcome = || {
        publish(&user, &tools, "ed25519");
        user.json(&["plugin", "update"])["plugins"][0]["outcome"].take()
    };
    tools.write("README.md", "Only Markdown, and its signature");
    assert_eq!(outcome(), "updated");
    tools.speaker("2");
    assert_eq!(outcome(), "pending");

    user.ok(&["plugin", "update", "speaker", "--trust-signer"]);
    tools.speaker("3");
    assert_eq!((outcome(), user.heard()), (json!("updated"), "3".into()));

    let remote = json!({"db": {"type": "http", "url": "http://localhost:1/mcp"}});
    for manifest in [
        json!({"name": "speaker", "permissions": {"env": ["TOKEN"]}}),
        json!({"name": "speaker", "mcpServers": remote}),
    ] {
        tools.write("plugin.json", manifest);
        assert_eq!(outcome(), "pending");
    }
}

#[tokio::test]
async fn a_policy_can_trust_a_signer_for_every_user() {
    let user = User::new();
    let tools = user.repository("tools");
    let signer = publish(&user, tools.speaker("1"), "ed25519");
    user.install(&tools.path);
    publish(&user, tools.speaker("2"), "ed25519");

    let mut config = Config::new(Dirs::under(&user.store(), &user.home));
    config.policy = Some(
        plugward_runtime::policy::Policy::parse(&format!("trusted_signers: [{signer}]"), "policy.yaml".as_ref())
            .unwrap(),
    );
    let session =
        Runtime::new(config).transient_session(&Caller { cwd: user.workspace.clone(), ..Caller::this_process() });
    let report = session.update(&[], &Choices::default(), Arc::new(|_, _| ())).await.unwrap();
    assert_eq!((report.plugins[0].outcome, &*user.heard()), (Outcome::Updated, "2"));
}

#[test]
fn signing_warns_of_files_that_git_would_not_deliver_and_refuses_a_key_inside_the_plugin() {
    let user = User::new();
    let tools = user.repository("tools");
    publish(&user, tools.speaker("1").write(".gitignore", "notes.txt").write("notes.txt", ""), "ed25519");
    let sign = |key: &std::path::Path| {
        user.run(&["plugin", "sign", tools.path.to_str().unwrap(), "--key", key.to_str().unwrap()]).stderr
    };
    assert_contains(sign(&user.root.join("ed25519")), "git does not track notes.txt");
    fs::copy(user.root.join("ed25519"), tools.path.join("key")).unwrap();
    assert_contains(sign(&tools.path.join("key")), "would be published");
}
