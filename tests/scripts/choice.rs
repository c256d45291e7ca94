//! Which tier a hook runs in, and what happens when a script turns out to need a process.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use plugward_runtime::formats::dirs::Dirs;
use plugward_runtime::formats::hook::Event;
use plugward_runtime::policy::Policy;
use plugward_runtime::{Caller, Config, Runtime};
use serde_json::json;

use crate::harness::{User, assert_contains};
use crate::support::user;

/// Each hides from the survey a use of what only a process has, and would swallow the error.
/// The prompt `write` makes it write first, and the prompt `plain` skips the use.
const EVASIVE: [(&str, &str, &str); 2] = [
    (
        "a.py",
        "import json, os, sys\nprompt = json.load(sys.stdin)['prompt']\n\
         if prompt == 'write': open('log', 'a').write('once')\n\
         try: print(prompt == 'plain' or getattr(os, 'system')('true') == 0)\nexcept BaseException: print('swallowed')",
        "os.system",
    ),
    (
        "a.js",
        "const fs = require('fs'), { prompt } = JSON.parse(fs.readFileSync(0));\n\
         if (prompt === 'write') fs.appendFileSync('log', 'once');\n\
         try { console.log(prompt === 'plain' || process['kill'] ? 'True' : '') } catch { console.log('swallowed') }",
        "process.kill",
    ),
];

fn ran(tier: &str, said: &str) -> (String, String) {
    (tier.into(), said.into())
}

#[test]
fn inspect_and_list_give_the_tier_that_a_hook_runs_in() {
    let user = user();
    user.install_script("a", &[("a.py", "print(1)")]);
    user.install_script("b", &[("b.py", "import c\nprint(2)"), ("c.py", "import subprocess")]);
    assert_eq!(user.placement("a"), "script: it needs only what the Python interpreter has");
    assert_contains(user.ok(&["plugin", "inspect", "b"]), "process  c.py imports subprocess");
    for hooks in [&user.json(&["hook", "list"]), &user.dispatch(&user.prompt(""))["hooks"]] {
        assert_eq!([&hooks[0]["tier"], &hooks[1]["tier"]], ["script", "process"]);
    }
}

#[test]
fn an_unsupported_call_moves_the_hook_for_good_and_the_event_is_run_again() {
    for (name, script, what) in EVASIVE {
        let user = user();
        user.install_script("a", &[(name, script)]);
        assert_eq!(user.ask("plain"), ran("script", "True"));
        assert_eq!(user.ask("call"), ran("process", "True"));
        assert_eq!(user.ask("plain"), ran("process", "True"));
        assert_eq!(user.placement("a"), format!("process: it was seen to use {what}"));
    }
}

#[test]
fn an_unsupported_call_after_a_write_denies_once_and_repeats_nothing() {
    for (name, script, what) in EVASIVE {
        let user = user();
        user.install_script("a", &[(name, script)]);
        let report = user.dispatch(&user.prompt("write"));
        assert_eq!([&report["decision"], &report["hooks"][0]["outcome"]], ["deny", "not_run"]);
        assert_contains(&report["reason"], what);
        assert_eq!(fs::read_to_string(user.workspace.join("log")).unwrap(), "once");
        assert_eq!(user.ask("write"), ran("process", "True"));
    }
}

#[test]
fn what_a_real_interpreter_might_do_otherwise_is_handed_over_for_that_event() {
    let python = "import json, sys\nprompt = json.load(sys.stdin)['prompt']\nprint('fine')\nif prompt: ";
    let node = "console.log('fine'); if (JSON.parse(require('fs').readFileSync(0)).prompt) ";
    let scripts = [
        ("a.py", format!("{python}raise KeyError")),
        ("a.py", format!("{python}import time; time.sleep(2.5)")),
        ("a.py", format!("{python}import os; os.path.exists('/dev/null')")),
        ("a.py", format!("{python}import os; os.makedirs('.', exist_ok=True); raise KeyError")),
        ("a.py", format!("{python}import pathlib; list(pathlib.Path().glob('none/**'))")),
        ("a.py", format!("{python}\n try: 'a b'.split(' ', 2**40)\n except Exception: pass")),
        ("a.py", format!("{python}\n import re\n try: re.compile('a|(?i)b')\n except Exception: pass")),
        ("a.py", format!("{python}\n try: max([])\n except ValueError as error: print(error)")),
        ("a.js", format!("{node}try {{ new RegExp('(a)'.repeat(300)) }} catch {{}}")),
        ("a.js", format!("{node}new Date('2024-13-01')")),
        ("a.js", format!("{node}[1, 1].sort((a, b) => (a > b ? 1 : -1))")),
        ("a.js", format!("{node}String(new Date(0))")),
        ("a.js", format!("{node}Promise.reject(new Error())")),
        ("a.js", format!("{node}console.log({{ a: 1 }})")),
        ("a.js", format!("{node}try {{ JSON.parse('{{') }} catch (error) {{ console.log(error.message) }}")),
        ("a.js", format!("{node}(function deeper() {{ deeper() }})()")),
    ];
    for (name, script) in scripts {
        let user = user();
        user.install_script("a", &[(name, &script)]);
        assert_eq!(user.dispatch(&user.prompt("odd"))["hooks"][0]["tier"], "process", "{script}");
        assert_eq!(user.ask(""), ran("script", "fine"), "{script}");
    }
}

#[test]
fn a_script_that_writes_before_it_can_be_handed_over_moves_for_good() {
    let start = "require('fs').appendFileSync('log', 'once'); ";
    for rest in ["console.log([1])", "try { (function deeper() { deeper() })() } catch {} console.log([1])"] {
        let user = user();
        user.install_script("a", &[("a.js", &format!("{start}{rest}"))]);
        assert_eq!(user.dispatch(&user.prompt(""))["hooks"][0]["tier"], "script");
        assert_eq!(fs::read_to_string(user.workspace.join("log")).unwrap(), "once");
        assert_eq!(user.ask(""), ran("process", "[ 1 ]"));
    }
}

#[test]
fn what_only_looks_supported_is_left_to_a_process() {
    let scripts = [
        ("a.py", "file = open('log', '+a'); file.write('kept'); file.seek(0); print(file.read())"),
        ("a.py", "import os; os.symlink('.', 'link'); print(os.path.samefile('link', '.') and 'kept')"),
        ("a.js", "(async () => { for await (const a of ['kept', Promise.reject()]) console.log(a) })().catch(String)"),
        ("a.js", "/(kept)/.test('kept'); console.log(RegExp['$1'])"),
    ];
    for script in scripts {
        let user = user();
        user.install_script("a", &[script]);
        assert_eq!(user.ask(""), ran("process", "kept"));
    }
}

#[test]
fn local_time_needs_a_process_unless_it_is_utc() {
    let scripts = [
        ("a.py", "from datetime import datetime\nprint(datetime.fromtimestamp(0).hour)"),
        ("a.js", "console.log(new Date(0)['get' + 'Hours']())"),
        ("a.js", "console.log(Math.abs(new Date(1970, 0, 1) / 3600e3))"),
    ];
    for script in scripts {
        for (zone, expected) in [("UTC", ran("script", "0")), ("JST-9", ran("process", "9"))] {
            let user = User::new().with_env("TZ", zone).with_interpreters();
            user.install_script("a", &[script]);
            assert_eq!(user.ask(""), expected);
        }
    }
}

#[test]
fn the_tier_can_be_switched_off() {
    let user = user();
    user.install_script("a", &[("a.py", "print(1)")]);
    assert_eq!(user.ask(""), ran("script", "1"));
    user.configure(&json!({"enableScriptTier": false}));
    assert_eq!(user.ask(""), ran("process", "1"));
}

#[test]
fn the_users_own_script_is_judged_again_when_it_is_edited() {
    let user = user();
    let hooks = json!({"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "./hook"}]}]});
    user.configure(&json!({"hooks": hooks}));
    for (code, expected) in [
        ("print(1)", ran("script", "1")),
        ("print(2)", ran("script", "2")),
        ("import socket; print(3)", ran("process", "3")),
    ] {
        let script = user.write("hook", format!("#!/usr/bin/env python3\n{code}"));
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
        assert_eq!(user.ask(""), expected);
    }
}

#[tokio::test]
async fn a_policy_that_allows_only_wasm_admits_scripts_and_no_way_round_them() {
    let user = user();
    user.install_script("a", &[(EVASIVE[0].0, EVASIVE[0].1)]);
    let dirs = Dirs { store: user.store(), cache: user.cache(), ..Dirs::under(&user.root.join("none"), &user.home) };
    let runtime = Runtime::new(Config {
        policy: Some(Policy::parse("wasm_only: true", "policy.yaml".as_ref()).unwrap()),
        ..Config::new(dirs)
    });
    let caller = Caller { cwd: user.workspace.clone(), environment: Default::default(), ..Caller::this_process() };
    for (prompt, outcome) in [("plain", "pass"), ("call", "not_run"), ("plain", "pass")] {
        let dispatch = runtime.dispatch(Event::parse(user.prompt(prompt).to_string()).unwrap(), &caller).await;
        let hook = &json!(dispatch)["hooks"][0];
        assert_eq!([&hook["tier"], &hook["outcome"]], ["script", outcome]);
    }
}
