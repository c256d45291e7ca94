//! Installing from a folder: what is refused, and what survives damage.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::json;

use crate::harness::*;

#[test]
fn a_bad_package_gets_one_message_with_its_file_and_changes_nothing() {
    type Spoil = fn(&Path) -> std::io::Result<()>;
    let cases: [(Spoil, &[&str]); 6] = [
        (
            |folder| fs::write(folder.join("plugin.json"), "{\n\"name\": \"probe\",\n}"),
            &["plugin.json:3", "trailing comma"],
        ),
        (
            |folder| fs::write(folder.join("plugin.json"), r#"{"name": "probe", "permissions": {"network": []}}"#),
            &["plugin.json", "network"],
        ),
        (|folder| fs::write(folder.join("plugin.json"), r#"{"name": "../probe"}"#), &["plugin.json", "name"]),
        (|folder| fs::remove_file(folder.join("plugin.wasm")), &["probe/plugin.wasm", "build"]),
        (|folder| fs::write(folder.join("plugin.wasm"), "text"), &["probe/plugin.wasm"]),
        (|folder| symlink("../../home", folder.join("out")), &["probe/out", "outside the plugin"]),
    ];
    let user = User::new();
    user.install_probe("probe", &[]);
    let state = || (user.json(&["plugin", "list"]), fs::read_dir(user.store().join("packages")).unwrap().count());
    let before = state();
    for (spoil, expected) in cases {
        let folder = user.variant_of(&built("tests/guests/probe"), "probe", json!({}));
        spoil(&folder).unwrap();
        let message = user.fails(&["plugin", "install", folder.to_str().unwrap(), "--approve"]);
        assert_eq!(message.lines().count(), 1, "{message}");
        expected.iter().for_each(|part| assert_contains(&message, part));
        assert_eq!(state(), before);
    }
}

#[test]
fn a_package_keeps_links_and_execute_bits_and_leaves_out_history_and_build_caches() {
    let user = User::new();
    let folder = user.write("kit/plugin.json", r#"{"name": "kit"}"#).with_file_name("");
    fs::set_permissions(user.write("kit/tools/a", "#!/bin/sh"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("a", folder.join("tools/b")).unwrap();
    user.write("kit/.git/HEAD", "");
    user.write("kit/target/CACHEDIR.TAG", "");

    let installed = user.json(&["plugin", "install", "kit"]);
    let package = Path::new(installed["package_folder"].as_str().unwrap());
    assert!(package.join("tools/b").is_symlink());
    assert_ne!(package.join("tools/b").metadata().unwrap().permissions().mode() & 0o100, 0);
    assert_eq!(fs::read_dir(package).unwrap().count(), 2);
}

#[test]
fn a_lost_package_denies_until_the_plugin_is_installed_again() {
    let user = User::new();
    user.install_probe("probe", &[]);
    fs::remove_dir_all(user.store().join("packages")).unwrap();
    let report = user.dispatch(&user.bash("ls"));
    assert_eq!(report["decision"], "deny");
    assert_contains(&report["reason"], "install it again");

    user.install_probe("probe", &[]);
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "pass");
}

#[test]
fn installs_at_the_same_moment_all_land() {
    let user = User::new();
    let install = |number| {
        user.write(format!("p{number}/plugin.json"), json!({"name": format!("p{number}")}).to_string());
        user.command(PLUGWARD).args(["plugin", "install", &format!("p{number}")]).spawn().unwrap()
    };
    (0..12).map(install).collect::<Vec<_>>().into_iter().for_each(|child| drop(Ran::wait(child).success()));
    assert_eq!(user.json(&["plugin", "list"]).as_array().unwrap().len(), 12);
}
