//! The manual's examples of each SDK build, and do what they say.

#[allow(dead_code, reason = "these tests need only some of it")]
#[path = "../support/manual.rs"]
mod page;

use std::fs;

use self::page::Page;
use crate::author::Author;
use crate::harness::{assert_contains, repository};

/// Installs a new plugin whose `source` is the first example in `fence` on a page.
fn install(page: &str, fence: &str, language: &str, source: &str) -> Author {
    let author = Author::new();
    author.0.ok(&["plugin", "new", "--lang", language, "example"]);
    let folder = author.0.workspace.join("example");
    fs::write(folder.join(source), &Page::at(page).examples(fence)[0]).unwrap();
    if language == "typescript" {
        // It needs Zod, as the conformance guest does.
        for file in ["package.json", "package-lock.json"] {
            fs::copy(repository("tests/languages/guests/typescript").join(file), folder.join(file)).unwrap();
        }
    }
    author.build(&folder);
    author.0.install(&folder);
    author
}

fn denies(Author(user): &Author, command: &str) {
    assert_eq!(user.dispatch_in_process(&user.bash(command))["decision"], "deny");
    assert_eq!(user.dispatch_in_process(&user.bash("git status"))["decision"], "pass");
}

fn greets(Author(user): &Author) {
    assert_contains(user.ok(&["mcp", "call", "hello", r#"{"name": "world"}"#]), "Hello, world!");
}

#[test]
fn rust() {
    for (page, command) in [
        ("README.md", "git commit --no-verify"),
        ("docs/sdk-rust.md", "git commit --no-verify"),
        ("host/runtime/src/catalog/builtin/skills/write-plugin/SKILL.md", "git push --force"),
    ] {
        denies(&install(page, "rust", "rust", "src/lib.rs"), command);
    }
}

#[test]
fn typescript() {
    let author = install("docs/sdk-typescript.md", "ts", "typescript", "src/index.ts");
    denies(&author, "git commit --no-verify");
    greets(&author);
}

#[test]
fn python() {
    let author = install("docs/sdk-python.md", "python", "python", "src/main.py");
    denies(&author, "git commit --no-verify");
    greets(&author);
}

#[test]
fn c() {
    greets(&install("docs/sdk-c.md", "c", "c", "src/main.c"));
}
