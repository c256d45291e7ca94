//! What a component may use works as it would outside a sandbox.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::harness::{User, assert_contains, built};

#[test]
fn ordinary_file_operations_work_within_a_grant() {
    let user = User::new();
    user.install_probe_with("probe", json!({"write": ["${workspace}"]}), &[]);
    for (operation, result) in [
        ("mkdir $workspace/a/b", "ok"),
        ("write $workspace/a/b/file one", "ok"),
        ("append $workspace/a/b/file  two three", "ok"),
        ("resize $workspace/a/b/file 7", "ok"),
        ("sync $workspace/a/b/file", "ok"),
        ("touch $workspace/a/b/file", "ok"),
        ("rename $workspace/a/b $workspace/a/c", "ok"),
        ("link $workspace/a/c/file $workspace/a/twin", "ok"),
        ("symlink c/file $workspace/a/link", "ok"),
        ("readlink $workspace/a/link", "ok c/file"),
        ("read $workspace/a/link", "ok one two"),
        ("stat $workspace/a/twin", "ok 7"),
        ("list $workspace/a", "ok c link twin"),
        ("rename $workspace/a/twin $data/kept", "ok"),
        ("create $workspace/a/link", "error File exists"),
        ("read $workspace/a/missing", "error No such file"),
        ("read $workspace/a/c/file/", "error Not a directory"),
        ("write-opened $workspace/a/c/file", "error bad-descriptor"),
        ("rmdir $workspace/a", "error Directory not empty"),
        ("rename $workspace/a $data/a", "error Cross-device"),
        ("link $data/kept $workspace/twin", "error Cross-device"),
        ("remove-tree $workspace/a", "ok"),
        ("list $workspace", "ok .git"),
    ] {
        let said = user.probe(operation);
        assert!(said == result || said.starts_with("error") && said.starts_with(result), "{operation}: {said}");
    }
    assert!(user.audited("refused").is_empty());
}

#[test]
fn a_large_file_is_read_whole() {
    let user = User::new();
    user.install_probe_with("probe", json!({"read": ["${workspace}/large"]}), &[]);
    let text = (0..30_000).map(|number| number.to_string()).collect::<Vec<_>>().join(" ");
    user.write("large", &text);
    assert!(user.probe("read $workspace/large") == format!("ok {text}"));
}

#[test]
fn a_maze_of_links_is_given_up_on() {
    let user = User::new();
    user.install_probe_with("probe", json!({}), &[]);
    let detour = "a/../".repeat(300);
    let maze = format!("write $data/end text\nsymlink {detour}end $data/near\nsymlink {detour}near $data/far");
    assert_eq!(user.probe(&format!("{maze}\nread $data/near")), "ok\nok\nok\nok text");
    assert_contains(user.probe("read $data/far"), "error Filename too long");
}

#[test]
fn a_fifo_is_not_opened() {
    let user = User::new();
    user.install_probe_with("probe", json!({"write": ["${workspace}"]}), &[]);
    assert!(Command::new("mkfifo").arg(user.workspace.join("fifo")).status().unwrap().success());
    assert_contains(user.probe("read $workspace/fifo"), "error Not supported");
    assert_contains(user.probe("write $workspace/fifo text"), "error Not supported");
}

#[test]
fn a_folder_can_be_listed_though_something_in_it_is_out_of_bounds() {
    let user = User::new();
    user.install_probe_with("probe", json!({"read": ["~/.local/share"]}), &[]);
    assert_eq!(user.probe("list $home/.local/share"), "ok plugward");
    assert!(user.audited("refused").is_empty());
}

#[test]
fn a_write_to_the_home_folder_stays_private() {
    let user = User::new();
    user.install_probe_with("probe", json!({}), &[]);
    let diary = user.write("../diary.txt", "original");
    assert_eq!(user.probe("write $home/diary.txt changed\nread $home/diary.txt"), "ok\nok changed");
    assert_eq!(fs::read_to_string(diary).unwrap(), "original");
}

#[test]
fn a_hook_sees_its_options_its_prompts_and_the_whole_event() {
    let user = User::new();
    user.install(&built("tests/guests/probe"));
    assert_eq!(user.probe("option guard\noption undeclared"), "ok false\nok none");
    assert_eq!(user.probe("prompts"), r#"ok [["a.md","First prompt.\n"],["b.md","Second prompt.\n"]]"#);
    assert_contains(user.probe("prompts .."), "error the package has no skill named ..");
    assert_eq!(user.probe("payload"), format!("ok {}", user.bash("payload")));
}

#[test]
fn what_a_hook_logs_and_prints_goes_to_its_report() {
    let user = User::new();
    user.install_probe_with("probe", json!({}), &[]);
    let log = &user.dispatch(&user.bash("log a\nprint b\neprint c"))["hooks"][0]["log"];
    let line = |level, message| json!({"level": level, "message": message});
    assert_eq!(*log, json!([line("info", "a"), line("info", "b"), line("warn", "c")]));
}

#[test]
fn a_hook_cannot_fork_even_with_the_power() {
    let user = User::new();
    user.install_probe_with("probe", json!({"powers": ["subagents"]}), &[]);
    assert_contains(user.probe("fork a task"), "error only skills and tools can start subagents");
}

#[test]
fn activation_sees_the_package_and_nothing_else() {
    let user = User::new().with_env("GRANTED", "value");
    let notes = user.write("notes.txt", "text");
    let script = format!("on_activate=stat $package/plugin.wasm\nread {}\nenv GRANTED\nstate-get key", notes.display());
    user.install_probe_with("probe", json!({"read": ["${workspace}"], "env": ["GRANTED"]}), &[&script]);
    let said = user.probe("activation");
    let results: Vec<_> = said.split_once(' ').unwrap().1.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(results, ["ok", "error", "error", "error"], "{said}");
}
