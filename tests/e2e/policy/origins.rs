//! The keys that say which plugins may load, and which need no review.

use std::os::unix::fs::symlink;

use super::*;
use crate::harness::assert_contains;

#[test]
fn plugins_come_only_from_allowed_sources_and_marketplaces() {
    let user = User::managed();
    let (good, bad) = (user.parrot("../approved", "good"), user.parrot("../approved-not", "bad"));
    for shop in ["ours", "theirs"] {
        user.parrot(format!("../{shop}"), shop);
        let catalog = json!({"name": shop, "plugins": [{"name": shop, "source": format!("./{shop}")}]});
        user.write(format!("../{shop}/marketplace.json"), catalog.to_string());
        user.ok(&["marketplace", "add", &format!("../{shop}")]);
        user.ok(&["plugin", "install", &format!("{shop}@{shop}"), "--approve"]);
    }
    [&good, &bad].iter().for_each(|folder| user.install(folder));
    user.adopt_parrot("found");
    assert_eq!(user.context(), json!(["bad", "found", "good", "ours", "theirs"]));

    let home = text(&user.home);
    user.set_policy(format!("allowed_marketplaces: [{home}/ours]"));
    assert_eq!(user.context(), json!(["ours"]));
    user.set_policy(format!("allowed_marketplaces: [{home}/ours]\nallowed_sources: [{home}/approved]"));
    assert_eq!(user.context(), json!(["good", "ours"]));

    symlink(&bad, user.home.join("approved/link")).unwrap();
    for source in ["../approved/link", "theirs@theirs", &format!("file://{home}/nothing.git")] {
        assert_contains(user.fails(&["plugin", "install", source]), "allows no plugin from");
    }
    assert_contains(user.fails(&["marketplace", "add", "../theirs", "--name", "ours"]), &format!("{POLICY}:1"));
    user.write(bad.join("tests/a.json"), user.bash("ls").to_string());
    assert_contains(user.fails(&["plugin", "test", text(&bad)]), "allows no plugin from");
}

#[test]
fn only_allowed_signers_run_and_a_trusted_ones_updates_need_no_review() {
    let user = User::managed();
    let sign = |folder: &Path, key: &str| {
        let key = user.root.join(key);
        user.command("ssh-keygen").args(["-q", "-N", "", "-t", "ed25519", "-f"]).arg(&key).output().unwrap();
        user.json(&["plugin", "sign", text(folder), "--key", text(&key)])["signer"].take()
    };
    let [good, other, unsigned] = ["good", "other", "unsigned"].map(|name| user.parrot("..", name));
    let signer = sign(&good, "ours");
    sign(&other, "theirs");
    [&good, &other, &unsigned].iter().for_each(|folder| user.install(folder));
    user.adopt_parrot("found");
    user.set_policy(format!("allowed_signers: [{signer}]\ntrusted_signers: [{signer}]"));
    assert_eq!(user.context(), json!(["good"]));
    fs::copy(good.join("plugin.sig"), unsigned.join("plugin.sig")).unwrap();
    assert_contains(user.fails(&["plugin", "update", "unsigned"]), "does not hold");
    assert_contains(user.fails(&["plugin", "update", "other", "--signer", "none"]), "allows only certain signers");

    user.write(good.join("run.sh"), "new code");
    sign(&good, "ours");
    user.ok(&["plugin", "update", "good"]);
    assert_eq!(user.inspected("good")["status"], "ready");
}

#[test]
fn a_ban_holds_by_name_or_digest_wherever_the_plugin_comes_from() {
    let user = User::managed();
    let (spy, flawed) = (user.parrot("..", "spy"), user.parrot("..", "flawed"));
    [&spy, &flawed, &user.parrot("..", "good")].iter().for_each(|folder| user.install(folder));
    user.adopt_parrot("found");
    user.set_policy(format!("banned_plugins:\n- Spy\n- found\n- {}", user.digest_of("flawed")));
    user.ok(&["plugin", "enable", "spy"]);
    let report = user.dispatch(&user.bash("ls"));
    assert_eq!(report["context"], json!(["good"]));
    assert_contains(&report["messages"], &format!("bans spy ({POLICY}:2)"));
    assert_eq!(user.inspected("spy")["status"], "forbidden");
    let explained = user.json(&["policy", "explain", "flawed"]);
    assert_eq!(
        (&explained["decision"], &explained["rulings"][0]["rule"]),
        (&json!("deny"), &json!(format!("{POLICY}:4")))
    );

    let first = user.digest_of("good");
    user.write("../good/run.sh", "mended");
    user.ok(&["plugin", "update", "good", "--approve"]);
    user.set_policy(format!("banned_plugins: [spy, found, {}, {first}]", user.digest_of("flawed")));
    assert_eq!(user.context(), json!(["good"]), "a live session leaves a banned version for the one after it");

    user.ok(&["daemon", "stop"]);
    let elsewhere = user.root.join("other-store");
    let user = user.with_env("PLUGWARD_HOME", text(&elsewhere));
    assert_contains(user.fails(&["plugin", "install", text(&user.parrot("copy", "flawed"))]), "bans flawed");
}

#[test]
fn a_preapproved_plugin_needs_no_review_and_its_namesakes_do() {
    let user = User::managed();
    let pinned = user.parrot("..", "pinned");
    user.ok(&["plugin", "install", text(&pinned)]);
    let listed = format!("[{}, named, found]", user.digest_of("pinned"));
    user.set_policy(format!("preapproved_plugins: {listed}\nallowed_sources: [{}]", text(&user.home)));
    for folder in [&pinned, &user.parrot("..", "named"), &user.parrot("..", "unlisted")] {
        user.ok(&["plugin", "install", text(folder)]);
    }
    user.parrot(".afk/plugins", "found");
    user.ok(&["trust"]);
    assert_eq!(user.context(), json!(["named", "pinned"]));

    user.write(pinned.join("run.sh"), "new code");
    user.ok(&["plugin", "update", "pinned"]);
    assert_eq!(user.inspected("pinned")["status"], "update_waiting");
    assert_eq!(user.audited("approved")[0]["rule"], format!("{POLICY}:1"));
}
