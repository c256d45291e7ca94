//! Whatever cuts a change short, the store holds the old state or the new, whole.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::*;

/// A plugin's life, which ends where it began. Each step has the version that its source then holds.
const STEPS: [(&str, &[&str]); 5] = [
    ("1", &["plugin", "install", "kit"]),
    ("1", &["plugin", "approve", "speaker"]),
    ("2", &["plugin", "update", "speaker"]),
    ("2", &["plugin", "approve", "speaker"]),
    ("2", &["plugin", "remove", "speaker", "--purge"]),
];

fn write_source(user: &User, version: &str) {
    user.write_speaker("kit".as_ref(), json!({"name": "speaker", "version": version}), version);
    for number in 0..10 {
        user.write(format!("kit/data/{number}"), version.repeat(8 << 10));
    }
}

/// All that is known of the plugin, or null. `inspect` fails unless its packages match their digests.
fn state(mut plugward: Command) -> Value {
    let ran = Ran::wait(plugward.args(["plugin", "inspect", "speaker", "--json"]).spawn().unwrap());
    if ran.stderr.contains("no plugin is named") { Value::Null } else { ran.json() }
}

/// Takes each step undisturbed, and gives the state that it leaves and the time that it takes.
fn rehearse(user: &User, plugward: impl Fn() -> Command) -> [(Value, Duration); 5] {
    STEPS.map(|(version, args)| {
        write_source(user, version);
        let start = Instant::now();
        Ran::wait(plugward().args(args).spawn().unwrap()).success();
        let time = start.elapsed();
        (state(plugward()), time)
    })
}

#[test]
fn kill_9_at_any_moment_leaves_the_old_state_or_the_new() {
    const KILLS: usize = 300;
    let user = User::new();
    let plugward = || user.command(PLUGWARD);
    let rehearsed = rehearse(&user, plugward);
    let notes = Path::new(rehearsed[0].0["data_folder"].as_str().unwrap()).join("notes.txt");
    let (mut before, mut kills) = (&Value::Null, 0);
    for (turn, ((version, args), (after, time))) in STEPS.iter().zip(&rehearsed).cycle().enumerate() {
        write_source(&user, version);
        let mut child = plugward().args(*args).spawn().unwrap();
        // Multiples of the golden ratio spread evenly over the step, and never repeat.
        thread::sleep(time.mul_f64((turn as f64 * 0.618_033_988_7).fract()));
        child.kill().unwrap();
        kills += usize::from(Ran::wait(child).code.is_none());

        let found = state(plugward());
        if found != *after {
            assert_eq!(found, *before, "{args:?} was left half done");
            assert!(before.is_null() || notes.exists(), "{args:?} lost data without taking effect");
            user.ok(args);
        }
        if !after.is_null() {
            assert_eq!(notes.exists(), !before.is_null(), "data lasts from an install to a purge, and no longer");
            user.write(&notes, "mine");
        } else if kills >= KILLS {
            break;
        }
        before = after;
    }
    user.ok(&["plugin", "update"]);
    assert_eq!([user.stored("packages"), user.stored("staging")], [0, 0]);
}

/// The store is on a mount of its own here, so this also shows that no rename crosses file systems.
#[test]
fn a_full_disk_leaves_the_old_state_or_the_new() {
    const PAGE: usize = 4096;
    let user = User::new();
    fs::create_dir_all(user.store()).unwrap();
    let mut mounter = user.command("unshare");
    mounter.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        "mount -t tmpfs -o size=2m small \"$0\" && echo ready && cat",
    ]);
    let mut mounter = mounter.arg(user.store()).stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
    let ready = BufReader::new(mounter.stdout.take().unwrap()).lines().next();
    assert!(ready.is_some(), "this test needs user namespaces, to mount a small disk");
    let plugward = || {
        let mut command = user.command("nsenter");
        command.args([
            "--user",
            "--mount",
            "--preserve-credentials",
            "--wd",
            "--target",
            &mounter.id().to_string(),
            PLUGWARD,
        ]);
        command
    };
    let ballast = format!("/proc/{}/root{}/ballast", mounter.id(), user.store().display());

    let rehearsed = rehearse(&user, plugward);
    let mut before = &Value::Null;
    for ((version, args), (after, _)) in STEPS.iter().zip(&rehearsed) {
        write_source(&user, version);
        fs::write(&ballast, vec![1; 2 << 20]).unwrap_err();
        let ballast = fs::File::options().write(true).open(&ballast).unwrap();
        let mut refusals = 0;
        loop {
            let ran = Ran::wait(plugward().args(*args).spawn().unwrap());
            let found = state(plugward());
            if found == *after {
                break;
            }
            assert_eq!((ran.code, &found), (Some(1), before), "{args:?}: {ran:?}");
            assert!(["No space left", "disk is full"].iter().any(|cause| ran.stderr.contains(cause)), "{ran:?}");
            refusals += 1;
            ballast.set_len(ballast.metadata().unwrap().len() - PAGE as u64).unwrap();
        }
        assert!(refusals > 0, "{args:?} never met a full disk");
        before = after;
    }
    drop(mounter.stdin.take());
    mounter.wait().unwrap();
}

#[test]
fn many_processes_changing_the_store_at_once_lose_nothing() {
    let user = User::new();
    user.write_speaker("shared".as_ref(), json!({"name": "shared"}), "shared");
    user.ok(&["plugin", "install", "shared", "--approve"]);
    let names = ["a", "b", "c", "d", "e", "f"];
    let live = |name: &str| {
        for version in ["1", "2", "3"] {
            user.write_speaker(name.as_ref(), json!({"name": name}), version);
            user.ok(&["plugin", "install", name, "shared", "--approve"]);
            user.ok(&["plugin", "grant", "shared", "--env", &format!("{name}{version}")]);
            if version == "1" {
                user.ok(&["plugin", "remove", name]);
            }
        }
        user.ok(&["plugin", "rollback", name]);
    };
    thread::scope(|scope| names.into_iter().for_each(|name| drop(scope.spawn(move || live(name)))));

    assert_eq!(user.heard(), "2 2 2 2 2 2 shared");
    let permissions = user.inspected("shared")["permissions"].to_string();
    names.iter().for_each(|name| {
        (1..=3).for_each(|version| assert_contains(&permissions, &format!("variable {name}{version}")))
    });
    user.ok(&["plugin", "update", "shared"]);
    assert_eq!([user.stored("packages"), user.stored("staging")], [7, 0]);
}
