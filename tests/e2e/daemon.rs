//! `plugward-hook` and its daemon lose no denial.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::*;

impl User {
    pub fn daemon_pid(&self) -> i32 {
        self.json(&["daemon", "status"])["pid"].as_i64().unwrap() as i32
    }

    /// How many of the files that the daemon holds open have a name with this ending.
    fn daemons_files(&self, ending: &str) -> usize {
        let descriptors = fs::read_dir(format!("/proc/{}/fd", self.daemon_pid())).unwrap().flatten();
        descriptors.flat_map(|it| it.path().read_link()).filter(|it| it.to_string_lossy().ends_with(ending)).count()
    }
}

fn signal_daemon(user: &User, signal: Signal) {
    kill_process(Pid::from_raw(user.daemon_pid()).unwrap(), signal).unwrap();
}

/// Sends an event whose hook takes a while, and signals the daemon once the hook has begun.
fn interrupt(user: &User, event: impl Fn(&str) -> Value, signal: Signal) -> Ran {
    let marker = user.json(&["plugin", "inspect", "probe"])["data_folder"].as_str().unwrap().to_owned() + "/runs";
    let client = user.start_hook(&["--json"], &event("append $data/runs x\nsleep 2000\ndeny no"));
    eventually("the hook has begun", || fs::exists(&marker).unwrap());
    signal_daemon(user, signal);
    let ran = Ran::wait(client);
    Ran { stderr: format!("{}runs: {}", ran.stderr, fs::read_to_string(marker).unwrap()), ..ran }
}

#[test]
fn twenty_clients_with_no_daemon_start_one_and_are_all_denied() {
    let user = User::new();
    user.install_probe("probe", &[]);
    let clients: Vec<_> = (0..20).map(|_| user.start_hook(&["--json"], &user.bash("deny no"))).collect();
    for client in clients {
        assert_eq!(Ran::wait(client).json()["decision"], "deny");
    }
    let files = fs::read_dir(user.store().join("run")).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(files.filter(|file| file.extension().unwrap() == "pid").count(), 1);
    assert_eq!(user.audited("verdict").len(), 20);
}

#[test]
fn a_gating_event_is_tried_again_when_the_daemon_is_killed_mid_call() {
    let user = User::new();
    user.install_probe("probe", &[]);
    let ran = interrupt(&user, |script| user.bash(script), Signal::KILL);
    assert_eq!(ran.stderr, "runs: xx");
    assert_eq!(ran.json()["decision"], "deny");

    assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "deny");
    assert_eq!(user.json(&["daemon", "status"])["running"], true);
}

#[test]
fn a_call_whose_sender_gives_up_is_dropped_and_spoils_no_other() {
    let user = User::new();
    user.install_probe("probe", &[]);
    user.dispatch(&user.bash("ls"));
    let daemon = user.daemon_pid();

    let mut client = user.start_hook(&[], &user.bash("hold $data/held"));
    eventually("the hook has begun", || user.daemons_files("/held") == 1);
    client.kill().unwrap();
    client.wait().unwrap();
    eventually("the call is dropped", || user.daemons_files("/held") == 0);
    assert_eq!(user.dispatch(&user.bash("deny no"))["reason"], "no");
    assert_eq!(user.daemon_pid(), daemon);
    assert!(user.audited("no_verdict").is_empty(), "the call ran until its deadline");
}

#[test]
fn the_daemon_lets_go_of_code_that_later_changes_have_replaced() {
    let user = User::new();
    user.install_probe("probe", &[]);
    for change in 0..28 {
        user.ok(&["plugin", "config", "probe", &format!("script=deny {change}")]);
        assert_eq!(user.dispatch(&user.bash("ls"))["reason"], change.to_string());
    }
    assert_eq!(user.daemons_files(".cwasm"), 24);
}

#[test]
fn a_gating_event_is_tried_again_when_the_daemon_hangs() {
    let user = User::new();
    user.install_probe("probe", &[]);
    let ran = interrupt(&user, |script| user.bash(script), Signal::STOP);
    signal_daemon(&user, Signal::CONT);
    assert_eq!(ran.json()["decision"], "deny");
}

#[test]
fn no_other_event_is_repeated() {
    let user = User::new();
    user.install_probe("probe", &["event=PostToolUse"]);
    let finished =
        |script: &str| user.event("PostToolUse", json!({"tool_name": "Bash", "tool_input": {"command": script}}));
    let ran = interrupt(&user, finished, Signal::KILL);
    assert_eq!(ran.code, Some(1));
    assert!(ran.stderr.ends_with("not repeated\nruns: x"), "{ran:?}");
}

#[test]
fn a_disable_holds_from_the_very_next_event() {
    let user = User::new();
    user.install_probe("probe", &[]);
    for _ in 0..5 {
        assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "deny");
        user.ok(&["plugin", "disable", "probe"]);
        assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "pass");
        user.ok(&["plugin", "enable", "probe"]);
    }
}

#[test]
fn variables_come_from_each_caller_and_never_from_the_one_that_started_the_daemon() {
    let mut user = User::new().with_env("TEAM_TOKEN", "first");
    user.install_probe("probe", &[]);
    user.configure(&json!({"pluginHookEnv": {"probe": ["TEAM_TOKEN"]}}));
    assert_eq!(user.dispatch(&user.bash("env TEAM_TOKEN"))["context"], json!(["ok first"]));
    user.env.clear();
    assert_eq!(user.dispatch(&user.bash("env TEAM_TOKEN"))["context"], json!(["ok none"]));
}

#[test]
fn the_daemon_holds_none_of_the_agents_pipes() {
    let user = User::new();
    user.install_probe("probe", &[]);
    // Reading to the end would never return if the daemon kept descriptor 7.
    let mut shell = user.command("sh");
    let ran =
        Ran::wait(start(shell.args(["-c", r#""$0" --json 7>&1"#, PLUGWARD_HOOK]), user.bash("deny no").to_string()));
    assert_eq!(ran.json()["decision"], "deny");
    assert_eq!(user.json(&["daemon", "stop"])["stopped"], true);
    assert_eq!(user.json(&["daemon", "status"])["running"], false);
}

#[test]
fn a_store_with_a_long_path_still_has_a_daemon() {
    let user = User::new();
    let store = user.root.join("long-name".repeat(20));
    let user = user.with_env("PLUGWARD_HOME", store.to_str().unwrap());
    user.install_probe("probe", &[]);
    assert_eq!(user.dispatch(&user.bash("deny no"))["decision"], "deny");
    assert_eq!(user.json(&["daemon", "status"])["running"], true);
    assert_eq!(fs::read_dir(&user.home).unwrap().count(), 1, "only the project is in the home folder");
    assert_eq!(store.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn events_are_answered_in_process_where_nothing_can_be_written() {
    let user = User::new();
    user.install_probe("probe", &[]);
    // Root can write to a read-only folder, so block each thing that would be made.
    user.write(user.store().join("run"), "");
    for database in ["state.db", "audit.db"].map(|name| user.store().join(name)) {
        _ = fs::remove_file(&database);
        fs::create_dir(database).unwrap();
    }
    assert_eq!(user.dispatch(&user.bash("deny no"))["reason"], "no");
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "pass");
}
