//! Shell hooks under the `process` tier: where they run, and how they end.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{PLUGWARD, Ran, User, assert_contains, eventually, start};

/// Leaves a child that ignores polite signals and has a session of its own, and names it in `orphan`.
const LEAVE_ORPHAN: &str = "trap '' TERM HUP; (setsid sh -c 'echo $$ >pid; mv pid orphan; exec sleep 300' &)
                            until [ -e orphan ]; do sleep 0.01; done";

impl User {
    /// Installs a plugin whose one hook runs `script` with `interpreter` before each shell command.
    #[track_caller]
    pub fn install_command(&self, name: &str, script: &str, interpreter: &str, permissions: Value) {
        let command = format!(r#"{interpreter} "${{CLAUDE_PLUGIN_ROOT}}/script""#);
        self.install_handler(name, script, json!({"command": command, "if": "Bash"}), permissions);
    }

    #[track_caller]
    fn install_handler(&self, name: &str, script: &str, handler: Value, permissions: Value) {
        let folder = self.command_plugin(name, "PreToolUse", handler, &[("script", script)]);
        let manifest = json!({"name": name, "permissions": permissions});
        self.write(folder.join(".claude-plugin/plugin.json"), manifest.to_string());
        self.install(&folder);
    }
}

fn writes() -> Value {
    json!({"write": ["${workspace}"]})
}

/// Waits for the orphan to be named, and gives a test of whether it is gone.
fn orphan_of(user: &User) -> impl Fn() -> bool + use<> {
    let file = user.workspace.join("orphan");
    eventually("the orphan has started", || file.exists());
    let process = Path::new("/proc").join(fs::read_to_string(file).unwrap().trim());
    move || !process.exists()
}

#[test]
fn inspect_names_the_toolchains_only_of_a_plugin_that_has_commands() {
    let user = User::new();
    user.install_command("hook", "", "bash", json!({}));
    for (name, server) in
        [("local", json!({"command": "cat"})), ("remote", json!({"type": "http", "url": "http://localhost:1"}))]
    {
        let folder = user.server_plugin(name, json!({"mcpServers": {"one": server}}));
        user.ok(&["plugin", "install", folder.to_str().unwrap()]);
    }
    for (name, is_shown) in [("hook", true), ("local", true), ("remote", false)] {
        assert_eq!(user.ok(&["plugin", "inspect", name]).contains("~/.pyenv"), is_shown, "{name}");
        let inspection = user.json(&["plugin", "inspect", name]);
        assert_eq!(inspection["program_roots"].as_array().unwrap().contains(&json!("/usr")), is_shown, "{name}");
    }
}

#[test]
fn a_timeout_ends_every_descendant() {
    for ending in ["sleep 300; true", "true"] {
        let user = User::new();
        let handler = json!({"command": format!("{LEAVE_ORPHAN}; {ending}"), "timeout": 3});
        user.install_handler("slow", "", handler, writes());
        let report = user.dispatch(&user.bash("ls"));
        assert_eq!(report.to_string().contains("timed out"), ending != "true", "{report}");
        eventually("the orphan is gone", orphan_of(&user));
    }
}

#[test]
fn nothing_outlives_a_host_that_is_killed() {
    for user in User::each() {
        user.install_command("stubborn", &format!("{LEAVE_ORPHAN}; echo done"), "bash", writes());
        user.dispatch(&user.bash("ls"));
        let is_gone = orphan_of(&user);
        assert!(!is_gone(), "a child in the background may go on until the hook's timeout");
        let daemon = user.json(&["daemon", "status"])["pid"].as_i64().unwrap();
        kill_process(Pid::from_raw(daemon as i32).unwrap(), Signal::KILL).unwrap();
        eventually("the orphan is gone", is_gone);
    }
}

#[test]
fn a_hook_runs_in_an_odd_home_and_workspace() {
    let mut user = User::new();
    user.home = user.root.join("Zoë's $HOME (1)");
    user.workspace = user.home.join("a \"b\" *\n-c");
    user.write(".git/HEAD", "");
    user.write("reason", "found");
    let script = r#"cd "$(dirname "$0")" && test -f script && cat "$CLAUDE_PROJECT_DIR/reason" >&2 && exit 2"#;
    user.install_command("odd", script, "bash", json!({"read": ["${workspace}"]}));
    let report = user.dispatch(&user.bash("ls"));
    assert_eq!((&report["decision"], &report["hooks"][0]["refusals"][0]), (&json!("deny"), &Value::Null), "{report}");
    assert_contains(&report["reason"], "found");
}

/// Runs its arguments with a filter under which the kernel seems to have no Landlock.
const WITHOUT_LANDLOCK: &str = r#"
import ctypes, errno, os, struct, sys
LOAD_CALL, IF_EQUAL, RETURN, LANDLOCK_CREATE_RULESET, FAIL, ALLOW = 0x20, 0x15, 6, 444, 0x50000, 0x7FFF0000
steps = [(LOAD_CALL, 0, 0, 0), (IF_EQUAL, 0, 1, LANDLOCK_CREATE_RULESET), (RETURN, 0, 0, FAIL | errno.ENOSYS), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, SET_NO_NEW_PRIVS, SET_SECCOMP = ctypes.CDLL(None).prctl, 38, 22
assert prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0) == prctl(SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"#;

#[test]
fn where_the_kernel_cannot_confine_a_command_it_does_not_run_and_the_event_is_denied() {
    let user = User::new();
    user.install_command("marker", "touch ran", "sh", writes());
    let mut old_kernel = user.command("python3");
    old_kernel.args(["-c", WITHOUT_LANDLOCK, PLUGWARD, "hook", "run", "--json"]);
    let report = Ran::wait(start(&mut old_kernel, user.bash("ls").to_string())).json();
    assert_eq!(report["decision"], "deny");
    assert_contains(&report["reason"], "commands cannot be confined here");
    assert!(!user.workspace.join("ran").exists());
}

#[test]
fn the_doctor_tries_the_sandbox_and_names_what_is_wrong() {
    let check = |checks: &Value, name| checks.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone();
    for user in User::each() {
        assert_eq!(check(&user.json(&["doctor"]), "process sandbox")["ok"], true);
    }
    let user = User::new();
    let file = user.write("file", "");
    let Ran { code, stdout, .. } = user.with_env("PLUGWARD_HOME", file.to_str().unwrap()).run(&["doctor", "--json"]);
    assert_eq!(code, Some(1));
    assert_contains(&check(&serde_json::from_str(&stdout).unwrap(), "store")["detail"], "cannot write");
}

#[test]
fn looking_up_an_account_that_is_not_in_etc_passwd_asks_for_no_grant() {
    let user = User::new();
    // The second half is what the first does on a machine with systemd.
    user.install_command("who", "getent passwd 54321; cat </; true", "bash", json!({}));
    let report = user.dispatch(&user.bash("ls"));
    assert_eq!((&report["hooks"][0]["outcome"], &report["messages"]), (&json!("pass"), &json!([])), "{report}");
}
