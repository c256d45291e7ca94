//! An approval prepares the interpreter that it needs, and nothing else does so unasked.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::harness::{User, assert_contains};
use crate::support::{CACHE, user};

#[test]
fn an_approval_prepares_only_the_interpreter_that_it_needs() {
    let mut user = User::new();
    fs::create_dir_all(user.cache()).unwrap();
    symlink(CACHE.join("toolchains"), user.cache().join("toolchains")).unwrap();
    user.install_script("a", &[("a.js", "console.log(1)")]);
    assert_eq!(user.ask("").0, "process");

    user.is_online = true;
    user.install_script("b", &[("b.js", "console.log(2)")]);
    assert_eq!(user.ask("").0, "script");
    assert_eq!(user.cache().join("components").read_dir().unwrap().count(), 1);
}

#[test]
fn with_nowhere_to_download_from_an_approval_is_quiet_and_the_hook_is_a_process() {
    let mut user = User::new().with_env("PIP_NO_INDEX", "1");
    user.is_online = true;
    user.write("pip.py", "open(__file__ + '.ran', 'w')");
    let folder = user.script_plugin("a", "UserPromptSubmit", &[("a.py", "print(1)")], json!({}));
    let ran = user.run(&["plugin", "install", folder.to_str().unwrap(), "--approve"]);
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
    assert_eq!(user.ask(""), ("process".into(), "1".into()));
    assert_contains(user.placement("a"), "process: the Python interpreter is not prepared");
    assert_contains(user.fails(&["hook", "prepare", "python"]), "cannot install componentize-py");
    assert!(!user.workspace.join("pip.py.ran").exists(), "the workspace's own `pip` was run");
}

#[test]
fn a_damaged_interpreter_is_dropped_and_not_compiled_for_an_event() {
    let user = user();
    user.install_script("a", &[("a.js", "console.log(1)")]);
    for entry in user.cache().join("components").read_dir().unwrap() {
        let path = entry.unwrap().path();
        fs::remove_file(&path).and_then(|()| fs::write(&path, "damaged")).unwrap();
    }
    assert_eq!(user.ask(""), ("process".into(), "1".into()));
    assert_contains(user.placement("a"), "not prepared");
}
