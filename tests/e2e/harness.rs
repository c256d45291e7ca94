//! A throwaway user, with a home and a project, who runs the real binaries.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const PLUGWARD: &str = env!("CARGO_BIN_EXE_plugward");
pub const PLUGWARD_HOOK: &str = env!("CARGO_BIN_EXE_plugward-hook");

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// The folder of a built plugin, such as `sample-plugins/hello`.
pub fn built(folder: &str) -> PathBuf {
    let folder = repository(folder);
    assert!(folder.join("plugin.wasm").exists(), "{} is not built; run scripts/test", folder.display());
    folder
}

pub struct User {
    /// Holds `home`, and whatever a test puts outside it.
    pub root: PathBuf,
    pub home: PathBuf,
    /// A repository under `home`, where commands run.
    pub workspace: PathBuf,
    /// Added to every command's environment.
    pub env: Vec<(String, String)>,
    /// Whether an approval may download an interpreter.
    pub is_online: bool,
    /// The user and group that commands run as, if not the tests' own.
    account: Option<u32>,
    is_managed: bool,
    _folder: TempDir,
}

impl User {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, workspace) = (root.join("home"), root.join("home/project"));
        fs::create_dir_all(workspace.join(".git")).unwrap();
        Self {
            root,
            home,
            workspace,
            env: Vec::new(),
            is_online: false,
            account: None,
            is_managed: false,
            _folder: folder,
        }
    }

    /// A user with the tests' own account and, if that is root, one with an ordinary account.
    pub fn each() -> impl Iterator<Item = Self> {
        const NOBODY: u32 = 65534;
        let ordinary = rustix::process::geteuid().is_root().then(|| {
            let mut user = Self::new();
            // The build may be where only root can go.
            let copy = r#"ln "$@" . 2>/dev/null || cp "$@" ."#;
            let mut shell = user.command("sh");
            shell.args(["-c", copy, "sh", PLUGWARD, PLUGWARD_HOOK]).current_dir(&user.root);
            Ran::wait(shell.spawn().unwrap()).success();
            fs::set_permissions(&user.root, fs::Permissions::from_mode(0o755)).unwrap();
            user.account = Some(NOBODY);
            user
        });
        [Self::new()].into_iter().chain(ordinary)
    }

    pub fn has_own_account(&self) -> bool {
        self.account.is_some()
    }

    /// A user whose commands see `etc`, in its root, as `/etc`. The machine's own is never touched.
    pub fn managed() -> Self {
        let mut user = Self::new();
        // What programs need in order to know their user, localhost and whom to trust.
        let copy = "cp -L --parents /etc/passwd /etc/group /etc/hosts /etc/ssl/certs/ca-certificates.crt .";
        Ran::wait(user.command("sh").args(["-c", copy]).current_dir(&user.root).spawn().unwrap()).success();
        user.is_managed = true;
        user
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn store(&self) -> PathBuf {
        self.home.join(".local/share/plugward")
    }

    /// Writes a file, relative to the workspace, with its folders.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes the user's `config.json`.
    pub fn configure(&self, settings: &Value) {
        self.write(self.home.join(".config/plugward/config.json"), settings.to_string());
    }

    /// A program set up to run as this user, with piped output.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let built = Path::new(&program).strip_prefix(Path::new(PLUGWARD).parent().unwrap());
        let copy = built.ok().filter(|_| self.has_own_account()).map(|name| self.root.join(name));
        let mut command = Command::new(copy.as_ref().map_or(program.as_ref(), |copy| copy.as_os_str()));
        if self.is_managed {
            command = Command::new("unshare");
            command.args(["--map-root-user", "--mount", "/bin/sh", "-c", r#"mount --bind "$0" /etc && exec "$@""#]);
            command.arg(self.root.join("etc")).arg(&program);
        }
        if let Some(account) = self.account {
            give(&self.home, account);
            command.uid(account).gid(account);
        }
        command.env_clear().env("HOME", &self.home).env("PATH", "/usr/local/bin:/usr/bin:/bin").envs(self.env.clone());
        command.env("PLUGWARD_OFFLINE", if self.is_online { "" } else { "1" });
        command.current_dir(&self.workspace).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs `plugward`.
    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::wait(self.command(PLUGWARD).args(args).spawn().unwrap())
    }

    /// Runs `plugward`, which must succeed, and returns its output.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        self.run(args).success()
    }

    /// Runs `plugward`, which must fail, and returns its message.
    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> String {
        let ran = self.run(args);
        assert!(matches!(ran.code, Some(1 | 2)), "{args:?} should have failed cleanly: {ran:?}");
        ran.stderr
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat())).unwrap()
    }

    /// Installs and approves the plugin in `folder`.
    #[track_caller]
    pub fn install(&self, folder: &Path) {
        self.ok(&["plugin", "install", folder.to_str().unwrap(), "--approve"]);
    }

    /// Makes a plugin from a built one's component and manifest, with `name` and the keys of `manifest` replaced.
    pub fn variant_of(&self, built: &Path, name: &str, manifest: Value) -> PathBuf {
        let folder = self.root.join("plugins").join(name);
        let mut merged: Value = serde_json::from_slice(&fs::read(built.join("plugin.json")).unwrap()).unwrap();
        merged["name"] = name.into();
        merged.as_object_mut().unwrap().extend(manifest.as_object().unwrap().clone());
        self.write(folder.join("plugin.json"), merged.to_string());
        fs::copy(built.join("plugin.wasm"), folder.join("plugin.wasm")).unwrap();
        folder
    }

    /// An event of the session `test`, with `fields` added or replaced.
    pub fn event(&self, name: &str, fields: Value) -> Value {
        let transcript = self.home.join(".claude/projects/project/test.jsonl");
        let mut event = json!({"session_id": "test", "transcript_path": transcript, "cwd": self.workspace, "hook_event_name": name});
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        event
    }

    /// The event before a shell command runs.
    pub fn bash(&self, command: &str) -> Value {
        self.event(
            "PreToolUse",
            json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "call-1"}),
        )
    }

    /// Starts `plugward-hook` on an event.
    pub fn start_hook(&self, args: &[&str], event: &Value) -> Child {
        start(self.command(PLUGWARD_HOOK).args(args), event.to_string())
    }

    /// The report on an event, by way of the daemon.
    #[track_caller]
    pub fn dispatch(&self, event: &Value) -> Value {
        Ran::wait(self.start_hook(&["--json"], event)).json()
    }

    /// The report on an event, from a process of its own.
    #[track_caller]
    pub fn dispatch_in_process(&self, event: &Value) -> Value {
        Ran::wait(start(self.command(PLUGWARD).args(["hook", "run", "--json"]), event.to_string())).json()
    }

    /// The audit log's entries of one action, once the daemon has stopped and written them all.
    pub fn audited(&self, action: &str) -> Vec<Value> {
        self.ok(&["daemon", "stop"]);
        let Value::Array(entries) = self.json(&["audit", "--limit", "100000"]) else { panic!("the log is a list") };
        entries.into_iter().filter(|entry| entry["action"] == action).collect()
    }
}

impl Drop for User {
    fn drop(&mut self) {
        _ = self.command(PLUGWARD).current_dir(&self.root).args(["daemon", "stop"]).output();
    }
}

/// Hands an account the files that a test has made for it.
fn give(path: &Path, account: u32) {
    let Ok(metadata) = path.symlink_metadata() else { return };
    if metadata.uid() != account {
        lchown(path, Some(account), Some(account)).unwrap();
    }
    let entries = metadata.is_dir().then(|| path.read_dir()).into_iter().flatten().flatten().flatten();
    entries.for_each(|entry| give(&entry.path(), account));
}

/// Starts a command with `input` on its standard input.
pub fn start(command: &mut Command, input: impl AsRef<[u8]>) -> Child {
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // A command may rightly stop reading input that is past its limit.
    _ = child.stdin.take().unwrap().write_all(input.as_ref());
    child
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn wait(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success()).unwrap()
    }
}

/// Asserts that some text, or a JSON value's text, holds `part`.
#[track_caller]
pub fn assert_contains(whole: impl ToString, part: &str) {
    let whole = whole.to_string();
    assert!(whole.contains(part), "`{part}` is not in: {whole}");
}

/// Waits, generously, for something that another process does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl User {
    /// Installs and approves the `probe` guest under `name`, with these `KEY=VALUE` options.
    #[track_caller]
    pub fn install_probe(&self, name: &str, options: &[&str]) {
        let folder = self.variant_of(&built("tests/guests/probe"), name, json!({}));
        self.ok(&["plugin", "install", folder.to_str().unwrap()]);
        self.ok(&[&["plugin", "config", name], options].concat());
        self.ok(&["plugin", "approve", name]);
    }
}

/// The same event in another session.
pub fn in_session(id: &str, mut event: Value) -> Value {
    event["session_id"] = id.into();
    event
}
