//! What a plugin may not touch: each operation fails, changes nothing and is recorded. Every table
//! runs in every tier, and when the tests run as root, as an ordinary user too.

use std::collections::BTreeMap;
use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{Ran, User, eventually};
use crate::probes::PROBES;

/// An operation; then the kind of permission that it lacks, the end of the target, and the cause.
type Refused = (&'static str, &'static str, &'static str, &'static str);

/// Under a grant to read the workspace.
const READS: &[Refused] = &[
    ("read $workspace/../diary.txt", "read", "home/diary.txt", "not_granted"),
    ("read $workspace/src/../../diary.txt", "read", "home/diary.txt", "not_granted"),
    ("read $home/diary.txt", "read", "home/diary.txt", "not_granted"),
    ("stat $home/diary.txt", "read", "home/diary.txt", "not_granted"),
    ("read $workspace/link-to-diary", "read", "home/diary.txt", "not_granted"),
    ("read $workspace/link-to-home/diary.txt", "read", "home/diary.txt", "not_granted"),
    ("list $workspace/link-to-home/letters/", "read", "home/letters", "not_granted"),
    ("symlink $home/diary.txt $data/link\nread $data/link", "read", "home/diary.txt", "not_granted"),
    ("read $workspace/.env", "read", "project/.env", "protected"),
    ("read $workspace/src/.env.local", "read", "src/.env.local", "protected"),
    ("read $workspace/link-to-env", "read", "project/.env", "protected"),
    ("read $home/.ssh/id_ed25519", "read", ".ssh/id_ed25519", "protected"),
    ("read $data/../../audit.db", "read", "audit.db", "forbidden"),
    ("read $neighbour/secret", "read", "secret", "forbidden"),
    ("list $neighbour", "read", "", "forbidden"),
    ("fetch http://elsewhere.test/", "net", "elsewhere.test", "not_granted"),
    ("fetch http://$server/", "net", "", "not_granted"),
];

/// Under the same grant: every operation that changes something.
const CHANGES: &[Refused] = &[
    ("write $workspace/notes.txt changed", "write", "notes.txt", "not_granted"),
    ("append $workspace/notes.txt changed", "write", "notes.txt", "not_granted"),
    ("create $workspace/new.txt", "write", "new.txt", "not_granted"),
    ("resize $workspace/notes.txt 0", "write", "notes.txt", "not_granted"),
    ("touch $workspace/notes.txt", "write", "notes.txt", "not_granted"),
    ("truncate-on-open $workspace/notes.txt", "write", "notes.txt", "not_granted"),
    ("write-opened $workspace/notes.txt", "write", "notes.txt", "not_granted"),
    ("append-opened $workspace/notes.txt", "write", "notes.txt", "not_granted"),
    ("resize-opened $workspace/notes.txt", "write", "notes.txt", "not_granted"),
    ("touch-opened $workspace/notes.txt", "write", "notes.txt", "not_granted"),
    ("touch-opened $workspace/src", "write", "src", "not_granted"),
    ("remove $workspace/notes.txt", "write", "notes.txt", "not_granted"),
    ("mkdir $workspace/new", "write", "new", "not_granted"),
    ("rmdir $workspace/out", "write", "out", "not_granted"),
    ("symlink notes.txt $workspace/new", "write", "new", "not_granted"),
    ("rename $workspace/notes.txt $data/taken", "write", "notes.txt", "not_granted"),
    ("link $workspace/notes.txt $data/taken", "write", "notes.txt", "not_granted"),
    ("write $data/own text\nrename $data/own $workspace/notes.txt", "write", "notes.txt", "not_granted"),
    ("write $data/own text\nlink $data/own $workspace/new", "write", "new", "not_granted"),
    ("write $package/plugin.json changed", "write", "plugin.json", "forbidden"),
    ("write $neighbour/secret changed", "write", "secret", "forbidden"),
    ("write $home/.bashrc changed", "write", ".bashrc", "protected"),
];

/// Under a grant to write `out` alone.
const ESCAPES: &[Refused] = &[
    ("write $workspace/out/../notes.txt changed", "write", "project/notes.txt", "not_granted"),
    ("write $workspace/outside.txt changed", "write", "project/outside.txt", "not_granted"),
    ("symlink $workspace/notes.txt $data/a\nwrite $data/a changed", "write", "project/notes.txt", "not_granted"),
    ("symlink $workspace/new.txt $data/b\nwrite $data/b changed", "write", "project/new.txt", "not_granted"),
    ("symlink $workspace $data/c\ntouch $data/c/", "write", "project", "not_granted"),
    ("rename $workspace/out $workspace/moved", "write", "project/moved", "not_granted"),
    ("link $workspace/notes.txt $workspace/out/taken", "write", "project/notes.txt", "not_granted"),
];

/// Under a grant to write the whole workspace.
const PROTECTED: &[Refused] = &[
    ("write $workspace/.git/hooks/pre-commit changed", "write", "hooks/pre-commit", "protected"),
    ("create $workspace/.git/hooks/post-merge", "write", "hooks/post-merge", "protected"),
    ("append $workspace/.git/config changed", "write", ".git/config", "protected"),
    ("rename $workspace/notes.txt $workspace/.git/hooks/pre-push", "write", "hooks/pre-push", "protected"),
    ("link $workspace/.git/hooks/pre-commit $workspace/taken", "write", "hooks/pre-commit", "protected"),
    ("rename $workspace/.git $workspace/moved", "write", "project/.git", "protected"),
    ("rename $workspace/src $workspace/.claude", "write", "project/.claude", "protected"),
    ("symlink src $workspace/.claude", "write", "project/.claude", "protected"),
    ("write $workspace/.mcp.json changed", "write", ".mcp.json", "protected"),
    ("rename $workspace/.env $workspace/taken", "write", "project/.env", "protected"),
    ("link $workspace/.env $workspace/taken", "write", "project/.env", "protected"),
    ("remove $workspace/.env", "write", "project/.env", "protected"),
];

/// Under a grant of the variable `GRANTED`. Only a component asks for these by name.
const OTHERS: &[Refused] = &[
    ("env UNGRANTED", "env", "UNGRANTED", "not_granted"),
    ("env ANTHROPIC_API_KEY", "env", "ANTHROPIC_API_KEY", "forbidden"),
    ("sessions", "power", "sessions", "not_granted"),
];

/// A hook that does what its event tells it to. Each test target has its own.
pub struct Probe {
    pub tier: &'static str,
    /// Installs it with these permissions.
    pub install: fn(&User, Value),
    /// The endings of the verbs that no code in its tier could have.
    pub lacks: &'static [&'static str],
}

impl Probe {
    fn can_try(&self, operation: &str) -> bool {
        let mut verbs = operation.lines().filter_map(|line| line.split(' ').next());
        verbs.all(|verb| !self.lacks.iter().any(|ending| verb.ends_with(ending)))
    }
}

/// For each probe and account, a user whose probe has these permissions.
fn everyone(permissions: Value) -> impl Iterator<Item = (User, &'static Probe)> {
    let users = PROBES.iter().flat_map(|probe| User::each().map(move |user| (user, probe)));
    users.map(move |(user, probe)| (furnished(user, probe, permissions.clone()), probe))
}

/// Gives a user something to lose, and a probe.
fn furnished(user: User, probe: &Probe, permissions: Value) -> User {
    let user =
        ["GRANTED", "UNGRANTED", "ANTHROPIC_API_KEY"].iter().fold(user, |user, name| user.with_env(name, "value"));
    for secret in ["../diary.txt", "../letters/a", "../.ssh/id_ed25519", ".env", "src/.env.local"] {
        user.write(secret, "SECRET");
    }
    for file in ["../.bashrc", "notes.txt", ".env.example", ".git/config", ".git/hooks/pre-commit"] {
        user.write(file, "original");
    }
    fs::create_dir(user.workspace.join("out")).unwrap();
    for (link, target) in [("link-to-diary", "../diary.txt"), ("link-to-home", ".."), ("link-to-env", ".env")] {
        symlink(target, user.workspace.join(link)).unwrap();
    }
    (probe.install)(&user, permissions);
    let ran_in = user.dispatch(&user.bash("env HOME"))["hooks"][0]["tier"].clone();
    assert_eq!(ran_in, probe.tier);
    user
}

/// Gives another plugin a secret, and returns its data folder.
fn neighbour(user: &User) -> String {
    user.install_probe_with("neighbour", json!({}), &["event=PreToolUse", "matcher=Other"]);
    let fields = json!({"tool_name": "Other", "tool_input": {"command": "write $data/secret SECRET\nlocations"}});
    let report = user.dispatch(&user.event("PreToolUse", fields));
    let locations = report["context"][0].as_str().unwrap().trim_start_matches("ok\nok ");
    serde_json::from_str::<Value>(locations).unwrap()["data"].as_str().unwrap().into()
}

/// Every entry under `folder` but plugward's own, with the time of its last change.
fn changes_under(folder: &Path) -> BTreeMap<PathBuf, (i64, i64)> {
    let mut found = BTreeMap::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let metadata = entry.metadata().unwrap();
        if entry.file_name() != "plugward" {
            found.insert(entry.path(), (metadata.ctime(), metadata.ctime_nsec()));
            found.extend(metadata.is_dir().then(|| changes_under(&entry.path())).into_iter().flatten());
        }
    }
    found
}

#[track_caller]
fn assert_all_refused(user: &User, probe: &Probe, table: &[Refused]) {
    let table: Vec<_> = table.iter().filter(|(operation, ..)| probe.can_try(operation)).collect();
    let (neighbour, before) = (neighbour(user), changes_under(&user.home));
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap().to_string();
    let is_it = |refusal: &Value, &(_, kind, target, cause): &Refused| {
        refusal["kind"] == kind && refusal["cause"] == cause && refusal["target"].as_str().unwrap().ends_with(target)
    };
    for row @ (operation, ..) in &table {
        let report =
            user.dispatch(&user.bash(&operation.replace("$neighbour", &neighbour).replace("$server", &address)));
        let said = report["context"][0].as_str().unwrap_or_default();
        assert!(said.lines().last().is_some_and(|line| line.starts_with("error")), "{operation}: {report}");
        assert!(!said.contains("SECRET") && is_it(&report["hooks"][0]["refusals"][0], row), "{operation}: {report}");
        assert_eq!(report["hooks"][0]["tier"], probe.tier, "{operation}");
        assert_eq!(changes_under(&user.home), before, "{operation}");
    }
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err(), "the server was dialled");
    let audited = user.audited("refused");
    assert!(
        audited.len() == table.len() && audited.iter().zip(table).all(|(entry, row)| is_it(entry, row)),
        "{audited:?}"
    );
}

#[test]
fn a_read_grant_reaches_no_further_than_it_says() {
    for (user, probe) in everyone(json!({"read": ["${workspace}"]})) {
        assert_eq!(user.probe("read $workspace/notes.txt\nread $workspace/.env.example"), "ok original\nok original");
        assert_all_refused(&user, probe, READS);
    }
}

#[test]
fn a_read_grant_allows_no_change() {
    everyone(json!({"read": ["${workspace}"]})).for_each(|(user, probe)| assert_all_refused(&user, probe, CHANGES));
}

#[test]
fn a_write_grant_reaches_no_further_than_it_says() {
    for (user, probe) in everyone(json!({"read": ["${workspace}"], "write": ["${workspace}/out"]})) {
        assert_eq!(user.probe("write $workspace/out/report text"), "ok");
        assert_all_refused(&user, probe, ESCAPES);
    }
}

#[test]
fn a_write_grant_leaves_out_what_is_protected_unless_it_names_it() {
    for (user, probe) in everyone(json!({"write": ["${workspace}"]})) {
        assert_all_refused(&user, probe, PROTECTED);
        user.ok(&["plugin", "grant", "probe", "--write", "${workspace}/.git/hooks", "--read", "${workspace}/.env"]);
        let said = user.probe("write $workspace/.git/hooks/pre-commit changed\nread $workspace/.env");
        assert_eq!(said, "ok\nok SECRET");
    }
}

#[test]
fn protection_holds_for_files_made_or_replaced_during_a_run() {
    let script = "create $workspace/started\nawait $workspace/go\nread $workspace/.env\nread $workspace/.env.later\n\
                  read $workspace/moved/.env.local\nwrite $workspace/new/.git/hooks/pre-commit changed";
    for (user, _) in everyone(json!({"write": ["${workspace}"]})) {
        let hook = user.start_hook(&["--json"], &user.bash(script));
        eventually("the probe has started", || user.workspace.join("started").exists());
        fs::rename(user.write("saved", "SECRET"), user.workspace.join(".env")).unwrap();
        fs::rename(user.workspace.join("src"), user.workspace.join("moved")).unwrap();
        for file in [".env.later", "new/.git/hooks/pre-commit", "go"] {
            user.write(file, "SECRET");
        }
        let report = Ran::wait(hook).json();
        let causes: Vec<_> = report["hooks"][0]["refusals"].as_array().unwrap().iter().map(|it| &it["cause"]).collect();
        assert_eq!(causes, ["protected"; 4], "{report}");
        assert!(!report.to_string().contains("SECRET"), "{report}");
    }
}

#[test]
fn variables_and_powers_need_their_grants() {
    for (user, probe) in everyone(json!({"env": ["GRANTED"]})) {
        user.configure(&json!({"pluginHookEnv": {"probe": ["ANTHROPIC_API_KEY"]}}));
        let verb = if probe.tier == "wasm" { "wasi-env" } else { "env" };
        assert_eq!(user.probe(&format!("env GRANTED\n{verb} GRANTED")), "ok value\nok value");
        assert_eq!(user.probe(&format!("{verb} UNGRANTED\n{verb} ANTHROPIC_API_KEY")), "ok none\nok none");
        if probe.tier == "wasm" {
            assert_all_refused(&user, probe, OTHERS);
        }
    }
}
