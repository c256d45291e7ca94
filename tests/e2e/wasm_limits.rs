//! A component that misbehaves is stopped, and harms neither its next call nor other plugins.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{Ran, User, assert_contains, eventually};

fn user_with_probe(options: &[&str]) -> User {
    let user = User::new();
    user.install_probe_with("probe", json!({}), options);
    user
}

fn data_folder(user: &User) -> PathBuf {
    let locations: Value = serde_json::from_str(user.probe("locations").trim_start_matches("ok ")).unwrap();
    locations["data"].as_str().unwrap().into()
}

#[track_caller]
fn assert_stopped(user: &User, script: &str, outcome: &str, cause: &str) -> Value {
    let report = user.dispatch(&user.bash(script));
    assert_eq!(report["hooks"][0]["outcome"], outcome, "{script}: {:.2000}", report.to_string());
    assert_contains(&report["hooks"][0]["cause"], cause);
    assert_eq!(user.probe("memory-count"), "ok 1", "the call after `{script}`");
    report
}

#[test]
fn a_hook_that_loops_or_sleeps_times_out_and_denies() {
    let user = user_with_probe(&["timeout_ms=1000"]);
    for script in ["loop", "sleep 3600000"] {
        assert_eq!(assert_stopped(&user, script, "timeout", "timed out after 1s")["decision"], "deny");
        // A command has one thread, which the guest must give back.
        assert_eq!(user.dispatch_in_process(&user.bash(script))["hooks"][0]["outcome"], "timeout");
    }
}

#[test]
fn each_kind_of_greed_is_stopped_at_a_limit_that_the_cause_names() {
    let user = user_with_probe(&[]);
    for (script, limit) in [
        ("recurse", "1 MiB of stack"),
        ("grow", "512 MiB of memory"),
        ("flood-log", "16 MiB of output"),
        ("flood-output", "16 MiB of output"),
        ("flood-handles", "2048 handles"),
        ("flood-open $package/plugin.json", "128 open files"),
        ("flood-entries $data", "256 MiB written"),
        ("create $data/sparse\nresize $data/sparse 1000000000000", "256 MiB written"),
    ] {
        let report = assert_stopped(&user, script, "no_verdict", limit);
        assert!(report.to_string().len() < 100 << 10, "the report on `{script}` is not capped");
    }
}

#[test]
fn what_a_stopped_call_held_is_given_back() {
    let user = user_with_probe(&[]);
    // Together these take more than all calls may hold at once.
    for _ in 0..6 {
        assert_stopped(&user, "grow", "no_verdict", "512 MiB of memory");
        assert_stopped(&user, "flood-open $package/plugin.json", "no_verdict", "128 open files");
    }
}

#[test]
fn a_full_data_folder_stops_a_writer_until_it_deletes_something() {
    let user = user_with_probe(&[]);
    let data = data_folder(&user);
    File::create(data.join("old")).unwrap().set_len((1 << 30) - (1 << 20)).unwrap();
    assert_stopped(&user, "fill $data/new", "no_verdict", "1024 MiB in its data folder");
    assert!(data.join("new").metadata().unwrap().len() <= 1 << 20);
    assert_stopped(&user, "fill $home/elsewhere", "no_verdict", "1024 MiB in its data folder");
    assert_eq!(user.probe("remove $data/old\nwrite $data/note text"), "ok\nok");
}

#[test]
fn a_trap_is_reported_with_its_message_and_stack() {
    let user = user_with_probe(&[]);
    let report = assert_stopped(&user, "trap out of cheese", "no_verdict", "out of cheese");
    assert_contains(&report["hooks"][0]["cause"], "at probe::");
    assert_stopped(&user, "eprint giving up\nexit 1", "no_verdict", "giving up (it exited with status 1)");
    for junk in ["[]", "{", "\"ls\""] {
        assert_stopped(&user, &format!("rewrite-raw {junk}"), "no_verdict", "no JSON object");
    }
}

#[test]
fn a_wordy_denial_is_cut_and_still_denies() {
    let user = user_with_probe(&[]);
    let report = user.dispatch(&user.bash("deny\nwordy 1000000"));
    let reason = report["reason"].as_str().unwrap();
    assert_eq!(report["decision"], "deny");
    assert!(reason.len() < 300 << 10 && reason.ends_with("[cut at 256 KiB]"));
}

#[test]
fn a_plugin_that_loops_in_every_slot_it_has_holds_up_no_other() {
    let user = User::new();
    user.install_probe_with("busy", json!({}), &["matcher=Busy"]);
    user.install_probe_with("other", json!({}), &["matcher=Bash"]);
    let for_busy =
        |script: &str| user.event("PreToolUse", json!({"tool_name": "Busy", "tool_input": {"command": script}}));
    let start = |number| user.start_hook(&[], &for_busy(&format!("create $data/{number}\nloop")));
    let mut loops: Vec<_> = (0..40).map(start).collect();
    let data = user.store().join("data");
    let running = || count_files(&data);
    eventually("the busy plugin has used up its share", || running() >= 32);

    assert_eq!(user.dispatch(&user.bash("deny at once"))["reason"], "at once");
    assert_eq!(running(), 32);
    for child in &mut loops {
        assert!(child.try_wait().unwrap().is_none(), "a loop ended before the other plugin answered");
    }
    for mut child in loops {
        child.kill().unwrap();
        Ran::wait(child);
    }
    // Its calls end with their callers.
    assert_eq!(user.dispatch(&for_busy("context again"))["context"][0], "again");
}

/// How many files the plugins' data folders hold.
fn count_files(data: &Path) -> usize {
    data.read_dir().into_iter().flatten().map(|folder| folder.unwrap().path().read_dir().unwrap().count()).sum()
}
