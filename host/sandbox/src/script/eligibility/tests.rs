use std::fs;

use super::*;

/// Surveys the first of `files`.
fn survey(files: &[(&str, &str)]) -> Survey {
    let folder = tempfile::tempdir().unwrap();
    let package = folder.path().join("package");
    for (path, text) in files {
        fs::create_dir_all(package.join(path).parent().unwrap()).unwrap();
        fs::write(package.join(path), text).unwrap();
    }
    let program = if files[0].0.ends_with(".py") { "python3" } else { "node" };
    Survey::take(&Launch::of(&[program.into(), files[0].0.into()], &package).unwrap(), &package, "plugin")
}

#[track_caller]
fn assert_obstacles(name: &str, table: &[(&str, &str)]) {
    for (source, obstacle) in table {
        let expected = (!obstacle.is_empty()).then(|| format!("{name} {obstacle}"));
        assert_eq!(survey(&[(name, source)]).obstacle, expected, "{source}");
    }
}

#[test]
fn python_is_held_to_the_listed_modules_and_members() {
    let table = [
        ("import json, sys\nfrom os import path\n# import socket\nprint('cannot import this')", ""),
        ("import json, subprocess as s", "imports subprocess"),
        ("def f():\r\n    try: import yaml\r\n    except ImportError: pass", "imports yaml"),
        ("import json, \\\n  socket", "imports socket"),
        ("from os import (\n  path,  # this, too\n  system,\n)", "uses os.system"),
        ("from os import *", "uses os.*"),
        ("import os as o", "imports os under another name"),
        ("import sys; sys.version_info", "uses sys.version_info"),
        ("import os\nos.makedirs('a', 0o700)", "uses file modes"),
        ("print('{\"async\": true}')", "may ask to go on in the background"),
    ];
    assert_obstacles("a.py", &table);
}

#[test]
fn node_is_held_to_the_listed_modules_and_members() {
    let table = [
        ("const fs = require('node:fs'), { join } = require(\"path\");\n// require('net')", ""),
        ("require('child_process')", "requires child_process"),
        ("require(name)", "requires a module whose name it computes"),
        ("const { watch } = require('fs')", "uses fs.watch"),
        ("const files = require('fs')", "requires fs by another name"),
        ("process.stdin.pipe(a)", "uses process.stdin.pipe"),
        ("await fetch(url)", "uses fetch"),
        ("import fs from 'fs'", "is not CommonJS"),
    ];
    assert_obstacles("a.js", &table);
}

#[test]
fn imports_are_followed() {
    let python = [
        ("hooks/a.py", "from plugin.core import b"),
        ("core/b.py", "from .c import d"),
        ("core/c.py", "from . import b\nimport ssl"),
    ];
    assert_eq!(survey(&python).obstacle.unwrap(), "c.py imports ssl");
    let node = [("a.js", "require('./lib/b')"), ("lib/b.js", "require('../a.js'); require('net')")];
    assert_eq!(survey(&node).obstacle.unwrap(), "b.js requires net");
}

#[test]
fn files_beside_a_script_can_change_its_meaning() {
    assert_eq!(survey(&[("a.py", "import json"), ("json.py", "")]).obstacle.unwrap(), "a.py may import its own json");
    let module = [("a.js", ""), ("package.json", r#"{"type": "module"}"#)];
    assert_eq!(survey(&module).obstacle.unwrap(), "a.js is not CommonJS");
}

#[test]
fn local_time_is_noticed() {
    assert!(survey(&[("a.py", "from datetime import datetime")]).uses_local_time);
    assert!(survey(&[("a.js", "new Date().getHours()")]).uses_local_time);
    assert!(!survey(&[("a.js", "new Date().toISOString()")]).uses_local_time);
}
