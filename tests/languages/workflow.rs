//! From an empty folder to an installed guard, as the manual tells it.

use std::fs;

use crate::author::Author;
use crate::harness::assert_contains;

fn starts_a_working_guard(language: &str, source: &str) {
    let author = Author::new();
    let (user, name) = (&author.0, format!("my-{language}-guard"));
    user.ok(&["plugin", "new", "--lang", language, &name]);
    let folder = user.workspace.join(&name);
    author.build(&folder);
    assert_contains(user.ok(&["plugin", "test", &name]), "2 of 2 passed");
    user.ok(&["plugin", "install", &name, "--approve"]);
    assert_eq!(user.dispatch(&user.bash("git commit --no-verify"))["decision"], "deny");
    assert_eq!(user.dispatch(&user.bash("git commit"))["decision"], "pass");

    let component = fs::read(folder.join("plugin.wasm")).unwrap();
    fs::write(folder.join(source), "this is ( not code").unwrap();
    let broken = author.try_build(&folder);
    assert_eq!(broken.code, Some(1));
    assert_contains(broken.stderr, source.trim_start_matches("src/"));
    assert!(fs::read(folder.join("plugin.wasm")).unwrap() == component, "a failed build must keep the last component");
}

#[test]
fn rust() {
    starts_a_working_guard("rust", "src/lib.rs");
}

#[test]
fn typescript() {
    starts_a_working_guard("typescript", "src/index.ts");
}

#[test]
fn python() {
    starts_a_working_guard("python", "src/main.py");
}

#[test]
fn c() {
    starts_a_working_guard("c", "src/main.c");
}
