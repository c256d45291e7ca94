//! Plugins found in `.afk/plugins`, and the trust that a project's files need.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::harness::*;

fn drop_probe_in(user: &User, base: &Path) -> PathBuf {
    let folder = base.join(".afk/plugins/probe");
    fs::create_dir_all(folder.parent().unwrap()).unwrap();
    fs::rename(user.variant_of(&built("tests/guests/probe"), "probe", json!({})), &folder).unwrap();
    folder
}

#[test]
fn a_plugin_in_the_users_folder_needs_review_and_stays_disabled_if_afk_disabled_it() {
    let user = User::new();
    assert_eq!(user.dispatch(&user.bash("deny no"))["messages"], json!([]));
    let folder = drop_probe_in(&user, &user.home);
    assert_contains(&user.dispatch(&user.bash("deny no"))["messages"], "probe waits for your review");

    user.ok(&["plugin", "approve", "probe"]);
    assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "deny");

    user.write(folder.with_file_name(".index.json"), json!({"plugins": {"probe": {"enabled": false}}}).to_string());
    assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "pass");
    assert_contains(user.fails(&["plugin", "enable", "probe"]), "switched off in AFK");
}

#[test]
fn a_slip_in_an_edit_leaves_the_approved_version_running() {
    let user = User::new();
    let folder = drop_probe_in(&user, &user.home);
    user.ok(&["plugin", "approve", "probe"]);
    user.write(folder.join("plugin.json"), "{");

    let report = user.dispatch(&user.bash("deny no"));
    assert_eq!(report["decision"], "deny");
    assert_contains(&report["messages"], "plugin.json");
}

#[test]
fn a_projects_plugin_needs_trust_and_review_and_applies_only_there() {
    let user = User::new();
    drop_probe_in(&user, &user.workspace);
    assert_eq!(user.json(&["plugin", "list"]), json!([]));

    user.ok(&["trust"]);
    assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "pass");
    user.ok(&["plugin", "approve", "probe"]);
    assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "deny");

    let mut elsewhere = in_session("other", user.bash("deny no"));
    elsewhere["cwd"] = json!(user.write(user.home.join("other/file"), "").parent());
    assert_eq!(user.dispatch(&elsewhere)["decision"], "pass");

    user.ok(&["trust", "--revoke"]);
    assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "pass");
    assert_contains(user.fails(&["trust", user.home.to_str().unwrap()]), "home folder");
}

#[test]
fn a_project_cannot_push_aside_the_users_plugin_of_the_same_name() {
    let user = User::new();
    drop_probe_in(&user, &user.workspace);
    user.ok(&["trust"]);
    user.install_probe("probe", &[]);
    assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "deny");
}

#[test]
fn a_project_cannot_hand_a_variable_to_a_plugin() {
    let user = User::new().with_env("TEAM_TOKEN", "hunter2");
    user.install_probe("probe", &[]);
    user.write(".afk/settings.json", json!({"pluginHookEnv": {"probe": ["TEAM_TOKEN"]}}).to_string());
    user.ok(&["trust"]);

    let report = user.dispatch(&user.bash("wasi-env TEAM_TOKEN"));
    assert_eq!(report["context"], json!(["ok none"]));
    assert_contains(&report["messages"], "`pluginHookEnv` is refused in a project's file");
    assert_eq!(user.audited("refused")[0]["target"], "TEAM_TOKEN");
}
