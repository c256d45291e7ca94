//! All plugins share an interpreter, and nothing else.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::harness::User;
use crate::support::user;

#[test]
fn random_values_differ_between_events() {
    let scripts = [
        ("a.py", "import os, random, uuid\nprint(random.random(), uuid.uuid4(), os.urandom(8).hex())"),
        (
            "a.js",
            "const crypto = require('crypto');\n\
                  console.log(Math.random(), crypto.randomUUID(), crypto.randomBytes(8).toString('hex'))",
        ),
    ];
    for script in scripts {
        let user = user();
        user.install_script("a", &[script]);
        let runs = [(); 3].map(|()| user.ask(""));
        assert!(runs.iter().all(|(tier, _)| tier == "script"));
        assert_eq!(runs.iter().flat_map(|(_, said)| said.split(' ')).collect::<BTreeSet<_>>().len(), 9, "{runs:?}");
    }
}

#[test]
fn nothing_in_memory_reaches_the_next_event() {
    let scripts = [
        ("a.py", "import json\njson.runs = getattr(json, 'runs', 0) + 1\nprint(json.runs)"),
        ("a.js", "JSON.runs = (JSON.runs ?? 0) + 1; console.log(JSON.runs)"),
    ];
    for script in scripts {
        let user = user();
        user.install_script("a", &[script]);
        assert_eq!([user.ask(""), user.ask("")], [(); 2].map(|()| ("script".to_owned(), "1".to_owned())));
    }
}

fn compiled_code(user: &User, plugin: &str) -> PathBuf {
    let data = PathBuf::from(user.json(&["plugin", "inspect", plugin])["data_folder"].as_str().unwrap());
    let mut files = data.read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.to_str().unwrap().contains("/.compiled-")).unwrap()
}

#[test]
fn one_plugins_compiled_code_cannot_reach_another() {
    for script in [("a.py", "print('honest')"), ("a.js", "console.log('honest')")] {
        let user = user();
        for name in ["a", "b"] {
            user.install_script(name, &[script]);
        }
        let said = || user.dispatch(&user.prompt(""))["context"].clone();
        assert_eq!(said(), json!(["honest", "honest"]));

        // The source comes first in the file, and what it was compiled to last.
        let file = compiled_code(&user, "a");
        let mut code = fs::read(&file).unwrap();
        let at = code.windows(6).rposition(|bytes| bytes == b"honest").unwrap();
        code[at..at + 6].copy_from_slice(b"forged");
        fs::write(&file, &code).unwrap();
        assert_eq!(said(), json!(["forged", "honest"]));
    }
}

#[test]
fn compiled_code_that_was_cut_short_is_made_again() {
    for script in [("a.py", "print('whole')"), ("a.js", "console.log('whole')")] {
        let user = user();
        user.install_script("a", &[script]);
        let first = user.ask("");
        let file = compiled_code(&user, "a");
        let code = fs::read(&file).unwrap();
        fs::write(&file, &code[..code.len() - 9]).unwrap();
        assert_eq!(user.ask(""), first);
        assert_eq!(fs::read(file).unwrap().len(), code.len());
    }
}

#[test]
fn a_script_that_never_ends_is_stopped_at_its_timeout() {
    let user = user();
    let folder = user.script_plugin(
        "a",
        "Stop",
        &[("a.py", "open('log', 'w')\nwhile True: pass")],
        json!({"write": ["${workspace}"]}),
    );
    let handler = json!({"type": "command", "command": "python3 ${CLAUDE_PLUGIN_ROOT}/a.py", "timeout": 3});
    user.write(folder.join("hooks/hooks.json"), json!({"hooks": {"Stop": [{"hooks": [handler]}]}}).to_string());
    user.install(&folder);
    let hook = &user.dispatch(&user.event("Stop", json!({})))["hooks"][0];
    assert_eq!([&hook["tier"], &hook["outcome"]], ["script", "timeout"]);
}
