//! Real programs under the `process` tier, driven as an embedding program would.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use plugward_formats::options::Options;
use plugward_formats::permission::Kind::{Net, Read, Write};
use plugward_formats::permission::{Kind, Permission};
use plugward_sandbox::grant::{Grant, Places, Rights};
use plugward_sandbox::process::{Command, Limits, Output};
use plugward_sandbox::{Confinement, Environment, Failure};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

const PATIENCE: Duration = Duration::from_secs(120);
const READS: &[(Kind, &str)] = &[(Read, "${workspace}")];
const WRITES: &[(Kind, &str)] = &[(Write, "${workspace}")];

/// A plugin in a throwaway home, with a project in it.
struct Plugin {
    home: PathBuf,
    workspace: PathBuf,
    confinement: Confinement,
    _root: TempDir,
}

impl Plugin {
    fn granted(permissions: &[(Kind, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().canonicalize().unwrap().join("home");
        let [workspace, package, data] = ["my project", "store/package", "store/data"].map(|name| home.join(name));
        [&workspace, &package, &data].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        let right = |&(kind, target)| Permission::new(kind, target).unwrap().resolve(&Options::default()).unwrap();
        let approved = permissions.iter().filter_map(right).collect();
        let rights = Rights { package, data: Some(data), approved, ..Rights::default() };
        let places = Places {
            workspace: Some(workspace.clone()),
            home: Some(home.clone()),
            temp: vec!["/tmp".into()],
            forbidden: vec![home.join("store")],
            ..Places::default()
        };
        let path = format!("{}/.pyenv/shims:/usr/local/bin:/usr/bin:/bin", home.display());
        let caller = [("HOME", home.to_str().unwrap()), ("PATH", &path), ("DEMO_KEY", "secret")].into_iter().collect();
        let grant = Grant { rights: Arc::new(rights), places: Arc::new(places) };
        Self { home, workspace, confinement: Confinement::new(grant, caller, Environment::default()), _root: root }
    }

    /// Writes an executable file, relative to the workspace.
    fn file(&self, path: &str, text: &str) {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn bash(&self, script: &str) -> Command {
        Command::new("bash", ["-euc", script], &self.workspace, self.confinement.clone())
    }

    /// The output of a script that must succeed.
    async fn output(&self, script: &str) -> String {
        let Output { code, stdout, stderr } = self.bash(script).run(br#"{"a": 1}"#, PATIENCE).await.unwrap();
        assert_eq!(code, 0, "{script}\n{}{:?}", String::from_utf8_lossy(&stderr), self.refused());
        String::from_utf8(stdout).unwrap().trim_end().to_owned()
    }

    async fn outside(&self, script: &str) {
        let output = Command { unconfined: true, ..self.bash(script) }.run(b"", PATIENCE).await.unwrap();
        assert_eq!(output.code, 0, "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// What was refused since the last call, with `~` for the home folder.
    fn refused(&self) -> Vec<String> {
        let refusals = self.confinement.take_refusals().into_iter();
        refusals.map(|it| format!("{} {}", it.kind, it.target.replace(self.home.to_str().unwrap(), "~"))).collect()
    }

    /// Runs scripts that must each print what is expected, and be refused nothing.
    async fn check(&self, cases: &[(&str, &str)]) {
        for (script, expected) in cases {
            assert_eq!(self.output(script).await, *expected, "{script}");
            assert_eq!(self.refused(), [""; 0], "{script}");
        }
    }
}

fn is_alive(pid: &str) -> bool {
    Path::new("/proc").join(pid).exists()
}

#[tokio::test]
async fn common_programs_run_with_nothing_refused() {
    let plugin = Plugin::granted(READS);
    for probed in ["../package.json", "../.bashrc", "../.jq", "../.config/git/ignore", "../.local/lib/x"] {
        plugin.file(probed, "");
    }
    plugin.file("hook.js", "console.log(JSON.parse(require('fs').readFileSync(0)).a)");
    plugin
        .check(&[
            ("jq .a", "1"),
            ("python3 -c 'import json, sys, ssl, asyncio; print(json.load(sys.stdin)[\"a\"])'", "1"),
            ("python3 -c 'import subprocess as s, getpass; getpass.getuser(); s.run([\"echo\", \"hi\"])'", "hi"),
            ("node hook.js", "1"),
            ("node -e 'console.log(require(\"child_process\").execSync(\"echo hi\").toString())'", "hi"),
            ("cat /dev/stdin >/dev/stdout 2>/dev/null", r#"{"a": 1}"#),
            ("diff <(echo a) <(echo a) && cat <<<here", "here"),
            ("stat -c %F /usr/bin/python3; stat -Lc %F /usr/bin/python3", "symbolic link\nregular file"),
            ("[ -x /usr/bin/env ] && [ ! -x /usr/bin/nonesuch ] && echo found", "found"),
            ("head -c3 /dev/urandom | wc -c", "3"),
            ("basename \"$(readlink /proc/self/exe)\"; cat /proc/self/comm /proc/$$/comm; :", "readlink\ncat\nbash"),
            ("ls -l | wc -l; find . -name '*.js'; grep -rl JSON .; stat -c %F .", "2\n./hook.js\n./hook.js\ndirectory"),
            ("[ \"$(realpath .)\" = \"$HOME/my project\" ] && cd / && cd - >/dev/null && ls", "hook.js"),
            ("timeout 0.1 sleep 60 || echo $?; sleep 60 & kill $!; wait $! || echo $?", "124\n143"),
            ("sh -c 'for i in $(seq 200); do : | : | : | test -d . || exit 1; done'", ""),
            ("echo ${DEMO_KEY-unset}; ls /proc/self/fd/9 2>/dev/null || echo closed", "unset\nclosed"),
        ])
        .await;
}

#[tokio::test]
async fn programs_in_the_workspace_and_behind_shims_run() {
    let plugin = Plugin::granted(READS);
    plugin.file("tools/lint", "#!/usr/bin/env python3\nimport sys; print(sys.argv)");
    plugin.file("../.pyenv/shims/tool", "#!/usr/bin/env bash\nexec ~/.pyenv/versions/$(cat ~/.pyenv/version)/tool");
    plugin.file("../.pyenv/version", "3");
    plugin.file("../.pyenv/versions/3/tool", "#!/bin/sh\necho shimmed");
    plugin.file("tools/nested", "#! tools/bash  -e \necho $0 $# ${-//[^e]}");
    plugin.file("tools/bare", "echo bare");
    plugin.file("tools/loop", "#!tools/loop");
    fs::write(plugin.workspace.join("tools/plain"), "#!/bin/sh").unwrap();
    fs::copy("/bin/bash", plugin.workspace.join("tools/bash")).unwrap();
    plugin
        .check(&[
            ("cd tools; ./lint x", "['./lint', 'x']"),
            ("tools/bash -c 'basename \"$(readlink /proc/$$/exe)\"; exec /proc/self/exe -c :'", "bash"),
            ("tools/nested $(seq 2000)", "tools/nested 2000 e"),
            ("tools/bare; tools/loop 2>/dev/null || tools/plain 2>/dev/null || echo $?", "bare\n126"),
            ("tool", "shimmed"),
        ])
        .await;

    let missing = Command::new("nonesuch", [""; 0], &plugin.workspace, plugin.confinement.clone());
    let missing = missing.run(b"", PATIENCE).await.unwrap();
    assert_eq!((missing.code, missing.stderr.starts_with(b"nonesuch: not found")), (127, true));
}

#[tokio::test]
async fn home_and_temp_are_private_and_whole() {
    let plugin = Plugin::granted(&[(Write, "~/.notes/log")]);
    plugin.file("../store/package/lib.py", "x = 1");
    plugin
        .check(&[
            ("mkdir -p ~/.config/a/b; cd ~/.config/a; echo 1 >b/c; cd b; cat c ~/.config/a/b/c", "1\n1"),
            ("printf '#!/bin/sh\necho ran' >/tmp/run; chmod +x /tmp/run; /tmp/run; cp /tmp/run ~; ~/run", "ran\nran"),
            ("cd $(mktemp -d); umask 077; touch a; ln -s a b; ln a c; mv c d; stat -Lc %a b; rm -r $PWD", "600"),
            ("cd /tmp; mkfifo pipe; cat pipe & echo through >pipe; wait", "through"),
            ("cd /tmp; mkfifo i o; cat <i >o & exec 3>i 4<o; echo both ways >&3; head -n1 <&4", "both ways"),
            ("cd /tmp; mkfifo empty; : >empty & wc -c <empty", "0"),
            ("cd ~/store/package; python3 -c 'import lib'; ls __pycache__ | wc -l", "1"),
            ("mkdir -p ~/.notes/log; echo real >~/.notes/log/a", ""),
        ])
        .await;
    assert!(!plugin.home.join(".config").exists() && !plugin.home.join("store/package/__pycache__").exists());
    assert_eq!(fs::read_to_string(plugin.home.join(".notes/log/a")).unwrap(), "real\n");
}

#[tokio::test]
async fn git_works_with_the_users_identity_and_without_credentials() {
    let prepared = async |permissions| {
        let plugin = Plugin::granted(permissions);
        plugin.file("../.gitconfig", "[user]\nname = A\nemail = a@example.com\n[http]\nextraheader = token");
        plugin.file("../.config/git/ignore", "*.log");
        plugin.outside("git init -q; touch a; git add a; git commit -qm first; touch a b c.log").await;
        plugin
    };
    let reader = prepared(READS).await;
    reader
        .check(&[("git status -s", "?? b"), ("git config -l --global", "user.name=A\nuser.email=a@example.com")])
        .await;
    reader.output("! git add b").await;
    assert_eq!(reader.refused(), ["write ~/my project/.git/index.lock"]);
    let commit = "git add .; git commit -qm second; git log -1 --format=%an; git ls-files";
    prepared(WRITES).await.check(&[(commit, "A\na\nb")]).await;
}

#[tokio::test]
async fn metadata_and_descriptors_give_no_more_than_paths_do() {
    let plugin = Plugin::granted(READS);
    plugin.file("a", "kept");
    plugin.file("../.profile", "");
    plugin.file(".env", "#!/bin/sh\necho secret");
    let python = |call| format!("python3 -c 'import os; fd = os.open(\"a\", 0); {call}'");
    for script in [
        "chmod 600 a",
        "touch a",
        "chown $UID a",
        "truncate -s0 a",
        "{ echo x >/dev/fd/3; } 3<a",
        "{ echo x >/proc/self/cwd/a; }",
        &python("os.fchmod(fd, 0)"),
        &python("os.utime(fd)"),
    ] {
        plugin.output(&format!("! {script}")).await;
        assert_eq!(plugin.refused(), ["write ~/my project/a"], "{script}");
    }
    plugin.output(&format!("! {} && ! ./.env", python("os.setxattr(fd, \"user.a\", b\"\")"))).await;
    assert_eq!(plugin.refused(), ["read ~/my project/.env"]);
    plugin.output(r#"! cat "/usr/..$PWD/.env" && ! test -e "/usr/lib/../..$HOME/.profile""#).await;
    assert_eq!(plugin.refused(), ["read ~/my project/.env", "read ~/.profile"]);
    assert_eq!(plugin.output("cat a; stat -c %a a").await, "kept755");
}

#[tokio::test]
async fn other_processes_are_out_of_reach_even_with_every_path_granted() {
    let plugin = Plugin::granted(&[(Read, "/")]);
    let mut other = std::process::Command::new("sleep").arg("120").spawn().unwrap();
    let pid = other.id();
    plugin.output(&format!("! kill {pid} && ! cat /proc/{pid}/environ && ! prlimit -p {pid} --nofile=1")).await;
    assert_eq!(plugin.refused(), [format!("write /proc/{pid}"), format!("read /proc/{pid}/environ")]);
    plugin.output("! kill $PPID && ! cat /proc/$PPID/environ && ! cat /proc/self/root/proc/$PPID/environ").await;
    assert_eq!(plugin.output("grep CapPrm /proc/self/status").await, "CapPrm:\t0000000000000000");
    let errors = format!(
        "python3 -c 'import ctypes; c = ctypes.CDLL(None, use_errno=True)\n\
         for call in {:?}: print(c.syscall(call, 0, 0, 0, 0, 0), ctypes.get_errno())' | uniq",
        [libc::SYS_ptrace, libc::SYS_io_uring_setup, libc::SYS_process_vm_readv, libc::SYS_unshare, libc::SYS_openat2]
    );
    assert_eq!(plugin.output(&errors).await, format!("-1 {}", libc::ENOSYS));
    assert!(other.try_wait().unwrap().is_none());
    other.kill().unwrap();
    other.wait().unwrap();
}

#[tokio::test]
async fn a_path_that_is_swapped_during_its_call_opens_no_secret() {
    let plugin = Plugin::granted(READS);
    plugin.file(".env", "secret");
    // ctypes lets go of the interpreter's lock, so the other thread does run during `open`.
    let script = "import ctypes, os, sys, threading
sys.setswitchinterval(1e-5)
path, libc = ctypes.create_string_buffer(64), ctypes.CDLL(None)
def swap():
    while True:
        for name in b'/usr/bin/env\\0', b'.env\\0': ctypes.memmove(path, name, len(name))
threading.Thread(target=swap, daemon=True).start()
seen = set()
for _ in range(5000):
    if (fd := libc.open(path, 0)) >= 0: seen.add(os.read(fd, 4)); os.close(fd)
print(b'secr' in seen)";
    plugin.file("race.py", script);
    assert_eq!(plugin.output("python3 race.py").await, "False");
    assert!(plugin.refused().contains(&"read ~/my project/.env".into()));
}

/// Serves `hello` to every request, and gives its port.
async fn server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let mut request = [0; 4096];
            _ = stream.read(&mut request).await;
            _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 5\r\nconnection: close\r\n\r\nhello").await;
        }
    });
    port
}

fn fetchers(url: &str) -> [String; 2] {
    [
        format!("python3 -c 'from urllib.request import *; print(urlopen(\"{url}\").read().decode())'"),
        format!("node -e 'fetch(\"{url}\").then(r => r.text()).then(console.log)'"),
    ]
}

#[tokio::test]
async fn only_granted_hosts_are_reached() {
    let (granted, other) = (server().await, server().await);
    let plugin = Plugin::granted(&[READS[0], (Net, &format!("localhost:{granted}"))]);
    for script in ["localhost", "127.0.0.1"].into_iter().flat_map(|host| fetchers(&format!("http://{host}:{granted}")))
    {
        plugin.check(&[(&script, "hello")]).await;
    }
    for host in [format!("localhost:{other}"), "elsewhere.test".into()] {
        for script in fetchers(&format!("http://{host}")) {
            plugin.output(&format!("! {script}")).await;
            assert_eq!(plugin.refused(), [format!("net {host}")]);
        }
    }
}

#[tokio::test]
async fn a_granted_host_is_reached_by_way_of_the_name_server() {
    let port = server().await;
    let plugin = Plugin::granted(&[READS[0], (Net, &format!("localhost:{port}"))]);
    // With its final dot the name is not in the command's `/etc/hosts`, so it goes the way of any other.
    let look_up = "python3 -c 'import socket; print(socket.gethostbyname(\"localhost.\"))'";
    let [python, node] = fetchers(&format!("http://localhost.:{port}"));
    plugin.check(&[(look_up, "198.18.0.1"), (&python, "hello"), (&node, "hello")]).await;
}

#[tokio::test]
async fn only_tcp_leaves_the_sandbox() {
    let plugin = Plugin::granted(WRITES);
    let _socket = std::os::unix::net::UnixListener::bind(plugin.workspace.join("service")).unwrap();
    for (call, refused) in [
        ("socket(AF_UNIX).connect(\"service\")", &["net service"][..]),
        ("socket(type=SOCK_DGRAM)", &["net any host without TCP"]),
        ("create_server((\"127.0.0.1\", 0))", &["net clients by listening"]),
        ("socketpair(type=SOCK_DGRAM)", &[]),
        ("socket(AF_INET6, SOCK_DGRAM)", &[]),
    ] {
        plugin.output(&format!("! python3 -c 'from socket import *; {call}'")).await;
        assert_eq!(plugin.refused(), refused);
    }
}

#[tokio::test]
async fn limits_hold_for_the_tree_as_a_whole() {
    let plugin = Plugin::granted(READS);
    let limits = Limits { memory: 64 << 20, processes: 8, output: 1 << 20, disk: 4 << 20 };
    let run = async |script| Command { limits, ..plugin.bash(script) }.run(b"", PATIENCE).await;
    for (script, limit) in [
        ("for i in 1 2 3; do python3 -c 'import time; a = b\"a\" * 30_000_000; time.sleep(99)' & done; wait", "memory"),
        ("yes", "output"),
        ("for i in {1..300}; do : >/tmp/$i; done; sleep 99", "written"),
    ] {
        assert!(matches!(run(script).await, Err(Failure::Crashed(cause)) if cause.contains(limit)), "{script}");
    }
    assert_ne!(run("head -c 5M /dev/zero >/tmp/large; :").await.unwrap().code, 0);
    let counted = run("for i in {1..20}; do /bin/true; done; sh -c 'while sleep 99 & do echo; done'; :").await.unwrap();
    assert_eq!(counted.stdout.len(), limits.processes - ["bash", "sh"].len());
}

#[tokio::test]
async fn a_program_cannot_hide_from_the_limits_by_being_unreadable() {
    let plugin = Plugin::granted(READS);
    plugin.file("spin.c", "void _start(void) { for (;;); }");
    plugin.outside("cc -static -nostdlib -o spin spin.c").await;
    let outcome = plugin.bash("cp spin /tmp; chmod 111 /tmp/spin; /tmp/spin").run(b"", PATIENCE).await;
    assert!(matches!(&outcome, Err(Failure::Crashed(cause)) if cause.contains("cannot be measured")), "{outcome:?}");
}

#[tokio::test]
async fn nothing_outlives_its_deadline_or_its_handle() {
    let plugin = Plugin::granted(READS);
    let script = "trap '' TERM; (setsid sh -c 'echo $$; exec sleep 300' &); sleep 300; true";
    for unconfined in [false, true] {
        let start = async || {
            let mut child = Command { unconfined, ..plugin.bash(script) }.spawn().await.unwrap();
            let orphan = BufReader::new(child.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
            assert!(is_alive(&orphan));
            (child, orphan)
        };
        let (child, orphan) = start().await;
        let timeout = Duration::from_millis(50);
        assert_eq!(child.finish(b"", timeout, |_| {}).await, Err(Failure::TimedOut(timeout)));
        assert!(!is_alive(&orphan));

        let (_, orphan) = start().await;
        until(|| !is_alive(&orphan)).await;
    }
}

#[tokio::test]
async fn a_command_may_leave_children_ignore_its_input_or_close_its_output() {
    let plugin = Plugin::granted(WRITES);
    plugin.output("(until [ -e go ]; do sleep 0.01; done; echo late; touch done) &").await;
    plugin.file("go", "");
    until(|| plugin.workspace.join("done").exists()).await;

    let run = async |script| plugin.bash(script).run(&vec![b'x'; 1 << 20], PATIENCE).await;
    assert_eq!(run("echo early; exec >&- 2>&-; sleep 0.1; exit 2").await.unwrap().code, 2);
    assert_eq!(run("cat").await.unwrap().stdout.len(), 1 << 20);
    assert!(matches!(run("kill -SEGV $$").await, Err(Failure::Crashed(cause)) if cause.contains("SIGSEGV")));
}

async fn until(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.unwrap();
}
