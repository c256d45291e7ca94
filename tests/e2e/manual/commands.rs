//! Command lines: the parser takes each, and the walk-throughs run.

use std::collections::BTreeSet;
use std::path::Path;

use pulldown_cmark::Event;

use super::{Page, pages};
use crate::harness::{PLUGWARD, Ran, User, assert_contains, built};

/// What the parser has against a line, if anything. With no home, a command that is understood stops before it acts.
fn objection(line: &str) -> Option<String> {
    let words = shlex::split(line).unwrap_or_else(|| panic!("`{line}` has an open quote"));
    let words = words.iter().skip(1).take_while(|word| !matches!(word.as_str(), "<" | ">" | "|" | "&" | "&&"));
    // A synopsis has `[OPTIONAL…]` and `one|other`.
    let args = words.map(|word| word.trim_matches(['[', ']', '…']).split('|').next().unwrap());
    let ran = User::new().with_env("HOME", "nowhere").run(&args.filter(|word| !word.is_empty()).collect::<Vec<_>>());
    (!ran.stderr.contains("HOME is not set")).then_some(ran.stderr)
}

#[test]
fn the_parser_takes_every_example() {
    let blocks =
        pages().iter().flat_map(|page| [page.examples("sh"), page.examples("console")].concat()).collect::<Vec<_>>();
    let commands = blocks.iter().flat_map(|block| block.lines()).flat_map(|line| line.split(" | "));
    let lines: BTreeSet<_> =
        commands.map(|line| line.trim_start_matches("$ ")).filter(|line| line.starts_with("plugward ")).collect();
    assert!(lines.len() > 30, "{lines:?}");
    let refused: Vec<_> = lines.iter().filter_map(|line| Some((line, objection(line)?))).collect();
    assert!(refused.is_empty(), "{refused:#?}");
    assert_contains(objection("plugward plugin inspect").unwrap(), "required arguments");
}

#[test]
fn every_command_and_flag_that_the_text_names_exists() {
    let mut lines = BTreeSet::new();
    for page in pages() {
        lines.extend(page.events().filter_map(|event| match event {
            Event::Code(code) if code.starts_with("plugward ") => Some(code.into_string()),
            _ => None,
        }));
    }
    assert!(lines.len() > 30, "{lines:?}");
    // Running text leaves arguments out, or has placeholders for them.
    let is_unknown = |objection: String| objection.contains("unexpected arg") || objection.contains("unrecognized sub");
    let unknown: Vec<_> = lines.iter().filter(|line| objection(line).is_some_and(is_unknown)).collect();
    assert!(unknown.is_empty(), "{unknown:#?}");
    assert!(objection("plugward plugin list --wide").is_some_and(is_unknown));
}

/// Runs the shell examples of a page that hold one of these `parts`, in order, and gives their output.
fn walk(user: &User, page: &str, parts: &[&str]) -> String {
    let examples = Page::at(page).examples("sh");
    let script: String = parts.iter().map(|part| &**examples.iter().find(|it| it.contains(part)).unwrap()).collect();
    let path = format!("{}:/usr/bin:/bin", Path::new(PLUGWARD).parent().unwrap().display());
    Ran::wait(user.command("bash").env("PATH", path).args(["-euc", &script]).spawn().unwrap()).success()
}

#[test]
fn a_new_user_gets_a_guard_a_connection_and_a_log() {
    let user = User::new();
    std::os::unix::fs::symlink(built("sample-plugins/command-guard").join(".."), user.workspace.join("sample-plugins"))
        .unwrap();
    std::fs::create_dir(user.home.join(".claude")).unwrap();
    walk(&user, "docs/getting-started.md", &["plugin approve", "hook explain", "connect claude"]);
    assert_eq!(user.json(&["audit", "--decision", "deny"])[0]["plugin"], "command-guard");
    assert!(user.home.join(".claude/skills/plugward").is_dir());

    walk(&user, "docs/audit.md", &["audit verify"]);
    walk(&user, "docs/clients.md", &["disconnect claude"]);
    assert!(!user.home.join(".claude/skills/plugward").exists());
}

#[test]
fn bash_completes_commands_and_flags() {
    let user = User::new();
    std::fs::create_dir_all(user.home.join(".config/fish/completions")).unwrap();
    walk(&user, "docs/reference.md", &["completions bash"]);
    let script = user.ok(&["completions", "bash"]);
    let complete =
        r#"COMP_WORDS=(plugward "$@"); COMP_CWORD=$#; _plugward plugward "${!#}" "${@: -2:1}"; echo "${COMPREPLY[*]}""#;
    let file = user.write("complete.sh", script + complete);
    for (typed, offered) in [(&["plugin", "insp"][..], "inspect\n"), (&["plugin", "remove", "--pu"], "--purge\n")] {
        assert_eq!(Ran::wait(user.command("bash").arg(&file).args(typed).spawn().unwrap()).success(), offered);
    }
}
