//! Sensitive options. These users have no session bus, so their secrets go to files and never to a keyring.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use crate::harness::{PLUGWARD, Ran, User, assert_contains, built, start};

const SECRET: &str = "correct-horse-battery";

fn files_holding_it(user: &User) -> Vec<PathBuf> {
    let search = Ran::wait(user.command("grep").args(["-rlF", SECRET]).arg(&user.home).spawn().unwrap());
    search.stdout.lines().map(PathBuf::from).collect()
}

fn user_with_a_secret() -> User {
    let user = User::new();
    let manifest = json!({"userConfig": {"token": {"sensitive": true}}});
    user.install(&user.variant_of(&built("tests/guests/probe"), "vault", manifest));
    let setting = start(user.command(PLUGWARD).args(["plugin", "config", "vault", "token=-"]), format!("{SECRET}\n"));
    assert_contains(Ran::wait(setting).success(), "(secret)");
    user
}

#[test]
fn a_secret_reaches_its_plugin_and_one_private_file() {
    let user = user_with_a_secret();
    assert_contains(user.dispatch(&user.bash("option token")), SECRET);
    assert!(!user.dispatch(&user.bash("env CLAUDE_PLUGIN_OPTION_TOKEN")).to_string().contains(SECRET));
    assert!(!user.json(&["plugin", "inspect", "vault"]).to_string().contains(SECRET));

    user.ok(&["daemon", "stop"]);
    let [file] = &files_holding_it(&user)[..] else { panic!("{:?}", files_holding_it(&user)) };
    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_new_secret_holds_from_the_next_event() {
    let user = user_with_a_secret();
    assert_contains(user.dispatch(&user.bash("option token")), SECRET);
    user.ok(&["plugin", "config", "vault", "token=rotated"]);
    assert_contains(user.dispatch(&user.bash("option token")), "rotated");
}

#[test]
fn unsetting_or_removing_deletes_a_secret() {
    for command in [&["plugin", "config", "vault", "--unset", "token"][..], &["plugin", "remove", "vault"]] {
        let user = user_with_a_secret();
        user.ok(command);
        assert_eq!(files_holding_it(&user), [] as [PathBuf; 0]);
    }
}
