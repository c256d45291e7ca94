//! Mistakes that JavaScript and Python let an author make, and what the author is told.

use std::path::PathBuf;

use crate::author::Author;
use crate::harness::assert_contains;

/// A project whose entry `file`, which has its language's extension, holds `source`.
fn project(author: &Author, file: &str, source: &str) -> PathBuf {
    author.0.ok(&["plugin", "new", "--lang", file.split_once('.').unwrap().1, "slip"]);
    author.0.write(format!("slip/src/{file}"), source);
    author.0.workspace.join("slip")
}

#[test]
fn a_build_that_fails_says_why_in_the_authors_terms() {
    for (start, told) in [
        ("import { env } from 'plugward'; env('A');", "cannot ask the host for get-env"),
        ("\nnew URL('a');", "URL is not defined\n    at <anonymous> (src/index.ts:2)"),
        ("import 'node:fs';", "A plugin has none of Node's modules"),
    ] {
        let author = Author::new();
        let ran = author.try_build(&project(&author, "index.ts", &format!("{start}\nexport default () => {{}};")));
        assert_eq!(ran.code, Some(1));
        assert_contains(ran.stderr, told);
    }
}

#[test]
fn a_malformed_answer_is_no_pass_and_half_a_character_is_no_crash() {
    let source = "export default (plugin) => plugin.guard('PreToolUse', ({ tool }) => {
        const answer = JSON.parse(tool.input.command);
        console.log(answer.reason);
        return answer;
    });";
    let author = Author::new();
    let (user, folder) = (&author.0, project(&author, "index.ts", source));
    author.build(&folder);
    user.install(&folder);
    let reason = |answer| user.dispatch(&user.bash(answer))["reason"].clone();
    for answer in [r#"{"permissionDecision":"deny"}"#, r#"{"decision":"block"}"#, r#"{"reason":["a"]}"#, "true"] {
        assert_contains(reason(answer), "a hook returned");
    }
    assert_eq!(reason(r#"{"decision":"deny","reason":"no \ud83d","context":null}"#), "no \u{fffd}");
}

#[test]
fn python_names_a_late_import_a_malformed_answer_and_a_cause() {
    let source = "from datetime import datetime\nfrom plugward import *\nplugin = Plugin()\n\
                  def throw(): raise KeyError('outer') from ValueError('inner')\n\
                  plugin.guard('PreToolUse')(lambda event: eval(event.tool.input['command']))";
    let author = Author::new();
    let (user, folder) = (&author.0, project(&author, "main.py", source));
    author.build(&folder);
    user.install(&folder);
    for (code, told) in [
        ("deny(datetime.strptime('2024', '%Y').isoformat())", "2024-01-01T"),
        ("__import__('shlex')", "shlex is not in the component; import it at the top of a file"),
        ("deny(5)", "a hook returned"),
        ("Answer('block')", "a hook returned"),
        ("throw()", "caused by ValueError: inner"),
    ] {
        let report = user.dispatch(&user.bash(code));
        assert_contains(&report, told);
        assert!(report["hooks"][0]["refusals"].is_null(), "{report}");
    }
}
