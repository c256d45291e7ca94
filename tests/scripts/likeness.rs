//! A script says and does the same in this tier as under its real interpreter.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::repository;
use crate::support::user;

/// Removes `path`, and gives the contents of the files that were in it.
fn take_files(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let Ok(entries) = path.read_dir() else { return fs::read(path).map(|it| (path.into(), it)).into_iter().collect() };
    let files = entries.flat_map(|entry| take_files(&entry.unwrap().path())).collect();
    fs::remove_dir_all(path).unwrap();
    files
}

#[track_caller]
fn assert_alike(case: &str) {
    let names = [case, "helpers/shared.py", "helpers/shared.js"];
    let texts = names.map(|name| fs::read_to_string(repository("tests/scripts/cases").join(name)).unwrap());
    let user = user();
    let folder =
        user.install_script("case", &names.into_iter().zip(texts.iter().map(String::as_str)).collect::<Vec<_>>());
    let (out, prompt) = (user.workspace.join("out"), "héllo 😀 there");
    let (said, made) = (user.run_directly(&folder.join(case), prompt), take_files(&out));
    // The second run has the first one's compiled code.
    for _ in 0..2 {
        assert_eq!(user.ask(prompt), ("script".into(), said.trim().into()));
        assert_eq!(take_files(&out), made);
    }
}

#[test]
fn python_files_and_their_errors() {
    assert_alike("files.py");
}

#[test]
fn python_library() {
    assert_alike("library.py");
}

#[test]
fn node_files_and_their_errors() {
    assert_alike("files.js");
}

#[test]
fn node_library_and_async_functions() {
    assert_alike("library.js");
}

#[test]
fn node_input_events() {
    assert_alike("events.js");
}

#[test]
fn async_functions_keep_their_meaning_without_semicolons_or_brackets() {
    let script = "const log = []\nconst a = async x => x + 1\nconst o = { async [`m`]() { return this.n }, n: 2 }\n\
                  ;(async function () {\nlet b = 1 // note\nawait a(b)\nb = -await /* in */ a(await o.m())\n\
                  for await (b of process.stdin) log.push(typeof b)\nconsole.log(log.join(), typeof await a)\n})()";
    let user = user();
    let folder = user.install_script("case", &[("a.js", script)]);
    assert_eq!(user.ask(""), ("script".into(), user.run_directly(&folder.join("a.js"), "").trim().into()));
}

#[test]
fn exit_code_two_denies_with_what_went_to_standard_error() {
    let scripts = [
        ("a.py", "import sys\nprint('not é', file=sys.stderr)\nsys.exit(2)"),
        ("a.js", "console.error('not', 'é'); process.exitCode = 2"),
    ];
    for script in scripts {
        let user = user();
        user.install_script("case", &[script]);
        let report = user.dispatch(&user.prompt(""));
        assert_eq!([&report["hooks"][0]["tier"], &report["decision"], &report["reason"]], ["script", "deny", "not é"]);
    }
}

#[test]
fn every_listed_module_and_member_is_there() {
    for (language, script) in [("python", "a.py"), ("node", "a.js")] {
        let list = fs::read(repository(&format!("host/sandbox/interpreters/{language}/supported.json"))).unwrap();
        let list: serde_json::Value = serde_json::from_slice(&list).unwrap();
        let names = |list: &serde_json::Value| -> Vec<String> { serde_json::from_value(list.clone()).unwrap() };
        let import = |name: String| match language {
            "python" => format!("import {name}\n"),
            _ => format!("const {name} = require('{name}')\n"),
        };
        let mut text: String = names(&list["modules"]).into_iter().map(import).collect();
        for (object, members) in list["members"].as_object().unwrap() {
            text.extend(names(members).iter().map(|member| format!("{object}.{member}\n")));
        }
        text += if language == "python" { "print('all')" } else { "console.log('all')" };
        let user = user();
        user.install_script("case", &[(script, &text)]);
        assert_eq!(user.ask(""), ("script".into(), "all".into()), "{}", user.placement("case"));
    }
}
