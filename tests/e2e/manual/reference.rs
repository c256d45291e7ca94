//! docs/reference.md names all that there is.

use std::{env, fs};

use plugward_formats::settings::Settings;

use super::Page;
use crate::harness::{User, assert_contains};

const TABLE_HEAD: &str = "| `plugward …` | Does |\n|---|---|\n";

/// The entries under a title of some help.
fn entries<'a>(help: &'a str, title: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = help.lines().skip_while(move |line| *line != title).skip(1).take_while(|line| !line.is_empty());
    lines.map(|line| line.trim_start().split("  ").next().unwrap())
}

/// A row for the command at `path`, if it does anything itself, and for each below it.
fn rows(user: &User, path: &[&str]) -> String {
    let help = user.ok(&[path, &["-h"]].concat());
    let usage = help.lines().find_map(|line| line.strip_prefix("Usage: plugward ")).unwrap();
    let mut table = String::new();
    if !usage.ends_with("<COMMAND>") {
        let flags = entries(&help, "Options:").filter_map(|entry| Some(&entry[entry.find("--")?..]));
        let flags = flags.filter(|flag| flag.starts_with("--") && !matches!(*flag, "--json" | "--help"));
        let flags =
            flags.map(|flag| if usage.contains(&format!(" {flag}")) { flag.into() } else { format!("[{flag}]") });
        let words = path.iter().copied().chain(entries(&help, "Arguments:")).map(String::from).chain(flags);
        let synopsis = words.collect::<Vec<_>>().join(" ").replace(['<', '>'], "").replace("...", "…");
        table = format!("| `{synopsis}` | {} |\n", help.lines().next().unwrap());
    }
    table.extend(entries(&help, "Commands:").filter(|it| *it != "help").map(|it| rows(user, &[path, &[it]].concat())));
    table
}

#[test]
fn its_commands_are_the_parsers() {
    let Page { path, text } = Page::at("docs/reference.md");
    let (before, rest) = text.split_once(TABLE_HEAD).unwrap();
    let after = &rest[rest.find("\n## ").unwrap()..];
    let current = format!("{before}{TABLE_HEAD}{}{after}", rows(&User::new(), &[]));
    if env::var_os("UPDATE_REFERENCE").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(text == current, "a command has changed; run this test with UPDATE_REFERENCE=1");
}

#[test]
fn it_has_every_setting() {
    let Page { text, .. } = Page::at("docs/reference.md");
    Settings::KEYS.iter().for_each(|key| assert_contains(&text, &format!("`{key}`")));
}
