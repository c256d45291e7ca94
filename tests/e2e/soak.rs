//! One daemon takes a million events while plugins fail, are updated and are switched off and on.
//!
//! Every verdict is checked, and the daemon may hold no more at the end than halfway. Events go
//! straight to its socket, as a process for each would take a quarter of an hour.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use plugward_formats::daemon::{Reply, Request};
use plugward_formats::hook::Client;
use serde_json::{Value, json};

use crate::harness::*;

const ROUNDS: usize = 10;
const SENDERS: usize = 4;

/// Enough that by halfway every slot of the pool has held some version's memory, which it keeps mapped.
const CHANGES_PER_ROUND: usize = 10;

/// Many more than the daemon remembers, as each that it does remember holds the code that it began with.
const SESSIONS_PER_ROUND: usize = 400;

/// One in how many events; its tool, which only the plugin of that name hooks; its command; the
/// hook's outcome; and the verdict.
const FAULTS: &[(usize, &str, &str, &str, &str)] = &[
    (4999, "hasty", "loop", "timeout", "deny"),
    (2003, "guard", "grow", "no_verdict", "deny"),
    (1999, "guard", "recurse", "no_verdict", "deny"),
    (1997, "shell", "forbidden", "deny", "deny"),
    (1993, "shell", "junk", "no_verdict", "pass"),
    (1987, "shell", "orphan", "pass", "pass"),
    (1009, "observer", "flood-handles", "no_verdict", "pass"),
    (499, "observer", "read /etc/hostname", "pass", "pass"),
    (211, "observer", "trap oh", "no_verdict", "pass"),
    (199, "guard", "trap oh", "no_verdict", "deny"),
    (101, "guard", "rewrite-raw junk", "no_verdict", "deny"),
    (97, "observer", "fail oh", "no_verdict", "pass"),
];

const SHELL_HOOK: &str =
    "case $(cat) in *forbidden*) echo no >&2; exit 2;; *junk*) echo '{junk';; *orphan*) sleep 0.2 >&- 2>&- & ;; esac";

struct Soak {
    user: User,
    socket: PathBuf,
    events_per_session: usize,
    sessions: AtomicUsize,
    /// Each counts up before a change and again after it, so it is odd while one is under way.
    updates: AtomicUsize,
    switches: AtomicUsize,
}

/// What the daemon holds.
#[derive(Debug, Clone, Copy)]
struct Usage {
    kilobytes: usize,
    descriptors: usize,
    mappings: usize,
    threads: usize,
}

#[test]
#[ignore = "takes minutes; run scripts/soak"]
fn verdicts_stay_right_and_nothing_leaks() {
    let events: usize = env::var("SOAK_EVENTS").map_or(1_000_000, |count| count.parse().unwrap());
    let (soak, start) = (Soak::new(events / ROUNDS / SESSIONS_PER_ROUND), Instant::now());
    let daemon = soak.user.daemon_pid();
    let usages: [Usage; ROUNDS] = std::array::from_fn(|round| {
        soak.run_round(round * SESSIONS_PER_ROUND);
        let usage = Usage::at_rest(&Path::new("/proc").join(daemon.to_string()));
        println!("{:>9} events in {:>4.0?}: {usage:?}", events * (round + 1) / ROUNDS, start.elapsed());
        usage
    });
    assert_eq!(soak.user.daemon_pid(), daemon);

    // Pools of threads and caches come and go, so the least at the end is set beside the most halfway.
    let is_flat = |of: fn(&Usage) -> usize| {
        let (halfway, end) = (usages[3..6].iter().map(of).max().unwrap(), usages[8..].iter().map(of).min().unwrap());
        end <= halfway + halfway / 10
    };
    assert!(is_flat(|it| it.kilobytes), "memory leaks");
    assert!(is_flat(|it| it.descriptors), "descriptors leak");
    assert!(is_flat(|it| it.mappings), "mappings leak");
    assert!(is_flat(|it| it.threads), "threads leak");
}

impl Soak {
    fn new(events_per_session: usize) -> Self {
        let user = User::new();
        user.install_probe("guard", &["matcher=guard", "guard=true"]);
        user.install_probe("hasty", &["matcher=hasty", "timeout_ms=10"]);
        for name in ["observer", "switched", "updated"] {
            user.install_probe(name, &[&format!("matcher={name}")]);
        }
        user.install_hook("shell", "PreToolUse", json!({"type": "command", "command": SHELL_HOOK, "if": "shell"}));
        user.dispatch(&user.event("Stop", json!({})));
        let files = user.store().join("run").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let socket = files.into_iter().find(|file| file.extension().is_some_and(|it| it == "sock")).unwrap();
        let soak = Self { user, socket, events_per_session, sessions: 0.into(), updates: 0.into(), switches: 0.into() };
        soak.update();
        soak
    }

    fn run_round(&self, first: usize) {
        self.sessions.store(first, SeqCst);
        let next_session = || Some(self.sessions.fetch_add(1, SeqCst)).filter(|at| *at < first + SESSIONS_PER_ROUND);
        thread::scope(|scope| {
            let send = || std::iter::from_fn(next_session).for_each(|at| self.run_session(at));
            let senders = [(); SENDERS].map(|()| scope.spawn(send));
            for change in 0..CHANGES_PER_ROUND {
                let is_due = || self.sessions.load(SeqCst) >= first + SESSIONS_PER_ROUND * change / CHANGES_PER_ROUND;
                while !is_due() && !senders.iter().all(|sender| sender.is_finished()) {
                    thread::sleep(Duration::from_millis(10));
                }
                let verb = ["disable", "enable"][self.switches.fetch_add(1, SeqCst) / 2 % 2];
                self.user.ok(&["plugin", verb, "switched"]);
                self.switches.fetch_add(1, SeqCst);
                self.update();
            }
        });
    }

    fn update(&self) {
        let version = self.updates.fetch_add(1, SeqCst) / 2 + 1;
        self.user.write(self.user.root.join("plugins/updated/version"), version.to_string());
        self.user.ok(&["plugin", "update", "updated", "--approve"]);
        self.updates.fetch_add(1, SeqCst);
    }

    /// Half of all sessions never say that they have ended.
    fn run_session(&self, session: usize) {
        let event = |name, fields| in_session(&format!("session-{session}"), self.user.event(name, fields)).to_string();
        let blank = event("PreToolUse", json!({"tool_name": "%", "tool_input": {"command": "%"}}));
        let blank: Vec<_> = blank.split('%').collect();
        let call = |tool: &str, command: &str| [blank[0], tool, blank[1], command, blank[2]].concat();
        let ask = |tool: &str, command: &str| self.send(&call(tool, command)).stdout;
        let (oldest, mut pinned) = (self.updates.load(SeqCst) / 2, None);
        for number in session * self.events_per_session..(session + 1) * self.events_per_session {
            if number.is_multiple_of(89) {
                self.misbehave(&call("guard", "sleep 5"));
            }
            match (FAULTS.iter().find(|(rate, ..)| number.is_multiple_of(*rate)), number % 10) {
                (Some((_, tool, command, outcome, verdict)), _) => {
                    expect(&ask(tool, command), verdict, &format!(r#""outcome":"{outcome}""#));
                }
                (None, 0) => {
                    let report = ask("updated", "read $package/version");
                    let version = *pinned.get_or_insert_with(|| {
                        let said = serde_json::from_str::<Value>(&report).unwrap()["context"][0].take();
                        said.as_str().unwrap().trim_start_matches("ok ").parse().unwrap()
                    });
                    assert!((oldest..=self.updates.load(SeqCst).div_ceil(2)).contains(&version), "{report}");
                    expect(&report, "pass", &format!(r#""context":["ok {version}"]"#));
                }
                (None, 1) => {
                    let (before, report) = (self.switches.load(SeqCst), ask("switched", "deny no"));
                    let is_settled = before.is_multiple_of(2) && before == self.switches.load(SeqCst);
                    let is_on = if is_settled { before.is_multiple_of(4) } else { report.contains("switched") };
                    let (verdict, part) = if is_on { ("deny", r#""reason":"no""#) } else { ("pass", r#""hooks":[]"#) };
                    expect(&report, verdict, part);
                }
                (None, 2..5) => expect(&ask("guard", &format!("deny {number}")), "deny", &format!(r#""{number}""#)),
                _ => expect(&ask("guard", &format!("context {number}")), "pass", &format!(r#"["{number}"]"#)),
            }
        }
        if session.is_multiple_of(2) {
            self.send(&event("SessionEnd", json!({})));
        }
    }

    /// Sends half an event, and hangs up on a whole request and on half of one.
    fn misbehave(&self, event: &str) {
        assert_eq!(self.send(&event[..event.len() / 2]).code, 2);
        let whole = request(event);
        for length in [whole.len(), whole.len() / 2] {
            UnixStream::connect(&self.socket).unwrap().write_all(&whole[..length]).unwrap();
        }
    }

    fn send(&self, event: &str) -> Reply {
        let (mut stream, mut received) = (UnixStream::connect(&self.socket).unwrap(), Vec::new());
        stream.write_all(&request(event)).unwrap();
        stream.read_to_end(&mut received).unwrap();
        Reply::decode(&received).expect("the daemon hung up")
    }
}

/// Reports are searched and not parsed, which would take longer than the daemon takes to make them.
#[track_caller]
fn expect(report: &str, verdict: &str, part: &str) {
    let is_right = report.starts_with(&format!(r#"{{"decision":"{verdict}""#)) && report.contains(part);
    assert!(is_right, "expected {verdict} with {part}: {report}");
}

fn request(event: &str) -> Vec<u8> {
    let environment = "PATH=/usr/bin:/bin\0";
    Request { client: Client::Claude, json: true, cwd: "/", environment, event: event.as_bytes() }.encode()
}

impl Usage {
    fn at_rest(process: &Path) -> Self {
        let entries = |folder| process.join(folder).read_dir().unwrap().flatten().map(|entry| entry.path());
        let has_children = |thread: PathBuf| fs::read(thread.join("children")).is_ok_and(|list| !list.is_empty());
        eventually("the daemon's children are gone", || !entries("task").any(has_children));
        let status = fs::read_to_string(process.join("status")).unwrap();
        let anonymous = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB"));
        Self {
            kilobytes: anonymous.unwrap().parse().unwrap(),
            descriptors: entries("fd").count(),
            mappings: fs::read_to_string(process.join("maps")).unwrap().lines().count(),
            threads: entries("task").count(),
        }
    }
}
