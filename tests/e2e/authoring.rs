//! The commands for a plugin's author, as far as they need no compiler.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::time::Duration;

use plugward_runtime::sandbox::wasm::api::VERSION;
use serde_json::{Value, json};

use crate::harness::{PLUGWARD, User, assert_contains, built, repository};
use crate::wasm_http::Server;

/// A copy of the probe with these permissions, whose fixtures are these scripts and expectations.
fn project(user: &User, permissions: Value, cases: &[(&str, Value)]) -> (PathBuf, String) {
    let folder = user.variant_of(&built("tests/guests/probe"), "probe", json!({ "permissions": permissions }));
    let fixture = |(command, expect): &(&str, Value)| json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}, "expect": expect});
    user.write(folder.join("tests/cases.json"), cases.iter().map(fixture).collect::<Value>().to_string());
    user.write(folder.join("tests/workspace/notes.txt"), "hello");
    let text = folder.to_str().unwrap().to_owned();
    (folder, text)
}

#[test]
fn new_overwrites_nothing_and_takes_only_a_usable_name() {
    let user = User::new();
    let kept = user.write("taken/notes.txt", "mine");
    assert_contains(user.fails(&["plugin", "new", "--lang", "c", "taken"]), "is not an empty folder");
    assert_eq!(kept.parent().unwrap().read_dir().unwrap().count(), 1);
    assert_contains(user.fails(&["plugin", "new", "--lang", "c", "My Plugin"]), "cannot be a plugin's name");
    assert_contains(user.fails(&["plugin", "new", "--lang", "cobol", "old"]), "rust, typescript, python and c");

    user.ok(&["plugin", "new", "--lang", "rust", "fresh"]);
    assert_contains(user.fails(&["plugin", "test", "fresh"]), "build the plugin first");
}

#[test]
fn build_checks_a_component_that_another_tool_made() {
    let user = User::new();
    let (folder, path) = project(&user, json!({}), &[]);
    assert_contains(user.ok(&["plugin", "build", &path]), "Checked");
    user.write(folder.join("plugin.wasm"), b"\0asm\x01\0\0\0");
    assert_contains(user.fails(&["plugin", "build", &path]), "is a core Wasm module");
    fs::remove_file(folder.join("plugin.wasm")).unwrap();
    assert_contains(user.fails(&["plugin", "build", &path]), "has no source to build");
}

#[test]
fn tests_run_in_the_sandbox_and_leave_the_authors_store_alone() {
    let user = User::new();
    let cases = [
        ("read ${workspace}/notes.txt", json!({"context": "ok hello"})),
        ("write ${workspace}/notes.txt changed", json!({"context": "error"})),
        ("option matcher", json!({"context": "Bash"})),
    ];
    let (_, path) = project(&user, json!({"events": ["PreToolUse"], "read": ["${workspace}"]}), &cases);
    assert_contains(user.ok(&["plugin", "test", &path, "--option", "matcher=Bash"]), "3 of 3 passed");
    assert_eq!(user.json(&["plugin", "list"]), json!([]));

    let (_, path) = project(&user, json!({"events": ["PreToolUse"]}), &[("trap oops", json!({"decision": "deny"}))]);
    let ran = user.run(&["plugin", "test", &path]);
    assert_eq!(ran.code, Some(1));
    ["the decision is pass, not deny", "oops", "    at "].iter().for_each(|part| assert_contains(&ran.stdout, part));
}

#[test]
fn tests_name_a_misspelt_event_and_a_source_that_was_not_built() {
    let user = User::new();
    let (folder, path) = project(&user, json!({"events": ["PreToolUse"]}), &[("option event", json!({}))]);
    assert_contains(user.fails(&["plugin", "test", &path, "--option", "event=PreTooluse"]), "should say `PreToolUse`");

    let source = fs::File::open(user.write(folder.join("src/main.c"), "")).unwrap();
    let built = folder.join("plugin.wasm").metadata().unwrap().modified().unwrap();
    let second = Duration::from_secs(1);
    for (saved, is_stale) in [(built - second, false), (built + second, true)] {
        source.set_modified(saved).unwrap();
        assert_eq!(user.run(&["plugin", "test", &path]).stderr.contains("main.c is newer"), is_stale);
    }
}

#[test]
fn learning_proposes_the_least_and_tries_nothing_outside_that_is_not_declared() {
    let (user, declared, undeclared) = (User::new(), Server::start(), Server::start());
    let script = format!(
        "read $workspace/notes.txt\nread $workspace/out.txt\nwrite $workspace/out.txt x\nenv TEAM\nallow\n\
         fetch http://{}/\nfetch http://{}/",
        declared.host, undeclared.host
    );
    let wide = json!({"events": ["*"], "write": ["${workspace}"], "net": [declared.host], "powers": ["sessions"]});
    let (_, path) = project(&user, wide, &[(&script, json!({}))]);
    let learned = user.json(&["plugin", "test", &path, "--learn"]);

    let mut hosts = [&declared.host, &undeclared.host];
    hosts.sort();
    let (read, write) = (["${workspace}/notes.txt"], ["${workspace}/out.txt"]);
    assert_eq!(
        learned["permissions"],
        json!({"events": ["PreToolUse"], "read": read, "write": write, "env": ["TEAM"], "net": hosts, "powers": ["allow"]})
    );
    assert_eq!(
        learned["untried"],
        json!([{"kind": "env", "target": "TEAM"}, {"kind": "net", "target": undeclared.host}])
    );
    assert!(declared.connections() > 0 && undeclared.connections() == 0);
}

#[test]
fn dev_follows_the_source_into_live_sessions_until_permissions_grow() {
    struct Running(std::process::Child);
    impl Drop for Running {
        fn drop(&mut self) {
            _ = self.0.kill();
            _ = self.0.wait();
        }
    }

    let user = User::new();
    let save = |script: &str, permissions: Value| {
        let manifest = json!({"name": "probe", "main": "plugin.wasm", "permissions": permissions, "userConfig": {
            "event": {"default": "PreToolUse"}, "guard": {"type": "boolean", "default": false}, "script": {"default": script}}});
        fs::rename(user.write("saving", manifest.to_string()), user.workspace.join("probe/plugin.json")).unwrap();
    };
    user.write("probe/plugin.wasm", fs::read(built("tests/guests/probe").join("plugin.wasm")).unwrap());
    save("deny first", json!({"events": ["PreToolUse"]}));
    assert_contains(user.fails(&["plugin", "dev", "probe"]), "waits for review");

    let mut dev = Running(user.command(PLUGWARD).args(["plugin", "dev", "probe", "--approve"]).spawn().unwrap());
    let mut said = BufReader::new(dev.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut warned = BufReader::new(dev.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let reason = || user.dispatch(&user.bash("ls"))["reason"].clone();
    assert_contains(said.next().unwrap(), "Installed probe");
    assert_contains(reason(), "first");

    save("deny second", json!({"events": ["PreToolUse"]}));
    assert_contains(said.next().unwrap(), "Installed probe");
    assert_contains(reason(), "second");

    save("deny third", json!({"events": ["PreToolUse"], "env": ["TEAM"]}));
    assert_contains(warned.next().unwrap(), "waits for review");
    assert_contains(reason(), "second");
}

#[test]
fn the_schemas_describe_what_the_files_take() {
    let user = User::new();
    let manifest = user.json(&["schema", "manifest"]);
    assert_eq!(manifest["required"], json!(["name"]));
    ["\"powers\"", "\"sendTo\"", "\"userConfig\""].iter().for_each(|key| assert_contains(&manifest, key));
    assert!(!manifest.to_string().contains("\"unconfined\""));
    assert!(user.json(&["schema", "settings"])["properties"]["pluginHookEnv"].is_object());
}

#[test]
fn a_component_of_each_version_of_the_api_still_runs() {
    assert!(repository("tests/api-versions").join(VERSION).is_dir(), "add a component that is built for {VERSION}");
    let entries = repository("tests/api-versions").read_dir().unwrap().map(|entry| entry.unwrap().path());
    for folder in entries.filter(|path| path.is_dir()) {
        User::new().ok(&["plugin", "test", folder.to_str().unwrap()]);
    }
}
