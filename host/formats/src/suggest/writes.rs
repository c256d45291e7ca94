//! Whether a script changes the project, as opposed to keeping logs and state of its own.

use std::collections::HashSet;

use super::scripts::Script;
use super::{Need, Pattern, pattern};
use crate::permission::Kind;

/// Words that put a path outside the project.
#[rustfmt::skip]
const ELSEWHERE: [&str; 18] = [
    "CLAUDE_ENV_FILE", "CLAUDE_PLUGIN_DATA", "CLAUDE_PLUGIN_ROOT", "HOME", "PLUGIN_DATA", "TMPDIR", "dev", "expanduser",
    "gettempdir", "home", "homedir", "mkdtemp", "mkstemp", "mktemp", "tempfile", "tmp", "tmpdir", "~",
];

pub(super) fn anything(script: &Script) -> bool {
    targets(script).found(&script.code).any(|target| !target.contains("/dev/"))
}

pub(super) fn workspace(script: &Script) -> Option<Need> {
    let loss = "could not change the project's files or its git index";
    (runs_editor(script) || writes_by_itself(script)).then(|| Need {
        kind: Kind::Write,
        target: "${workspace}".into(),
        loss,
    })
}

/// Guards name these commands too, in patterns and messages, so outside a shell only a call counts.
fn runs_editor(script: &Script) -> bool {
    let code = script.code.as_str();
    if script.is_shell {
        return pattern!(
            r"(?:^|[;&|({:]|\b(?:then|do|else|if|npx|xargs))\s*",
            r"(?:git (?:-C \S+ )?(?:add|apply|checkout|commit|mv|notes|reset|restore|rm|stash|tag)",
            r"|black|biome|cargo fmt|clang-format|eslint|gofmt|isort|prettier|rubocop|ruff|rustfmt|sed -i|shfmt)\b",
        )
        .is_in(code);
    }
    pattern!(r"\b(?:child_process|subprocess)\b").is_in(code)
        && pattern!(
            r#"(?:["']git["'],\s*\[?\s*["']|(?:exec\w*|run|system)\(\s*f?["'`]git )"#,
            r"(?:add|apply|checkout|commit|mv|notes|reset|restore|rm|stash|tag)\b",
            r#"|["'`](?:black|biome|clang-format|eslint|gofmt|isort|prettier|rubocop|ruff|rustfmt|shfmt)["'`]"#,
        )
        .is_in(code)
}

/// Captures the expression that names the file written.
fn targets(script: &Script) -> Pattern {
    if script.is_shell {
        pattern!(
            r#"\s\d?>>?\s*(["'$~./][^\s;|&]*|[\w-]+[./][^\s;|&]*|[a-z][\w-]*\s*(?:$|;))"#,
            r"|(?:^|[\s;&|(])(?:mkdir|rm|tee|touch)(?: -\w+)* +([^\s;|&]+)",
            r"|(?:^|[\s;&|(])(?:cp|mv)(?: -\w+)* +\S+ +([^\s;|&]+)",
        )
    } else {
        pattern!(
            r"\b(?:appendFile|createWriteStream|makedirs|mkdir|os\.remove|os\.replace|rename|rmSync|rmtree|unlink|writeFile)",
            r"(?:Sync)?\(([^\n=]{2,}?)(?:, *[{'`\x22]|\)|$)",
            r#"|\bopen\(([^\n]+?), *(?:mode *= *)?["'][wax]"#,
            r"|([\w.]+)\.(?:mkdir\((?:\)|\w+=)|touch\(|write_bytes\(|write_text\()",
        )
    }
}

/// Follows assignments and returned values to learn which names lead out of the project, then
/// looks for a write to any other.
fn writes_by_itself(script: &Script) -> bool {
    let mut elsewhere = HashSet::from(ELSEWHERE);
    let mut found = false;
    // The first pass learns the functions that are defined after their use.
    for _ in 0..2 {
        found = false;
        let mut function = None;
        for line in script.code.lines() {
            let leads_away = |text: &str| words(text).any(|word| elsewhere.contains(word));
            found |= targets(script).found(line).any(|target| !leads_away(target));
            function = pattern!(r"\b(?:def|function) +(\w+)").found(line).next().or(function);
            if let Some(name) =
                pattern!(r"^\s*(?:(?:const|export|let|local|readonly|var) +)?(\w+) *=[^=]").found(line).next()
            {
                if line.split_once('=').is_some_and(|(_, value)| leads_away(value)) {
                    elsewhere.insert(name);
                } else if !ELSEWHERE.contains(&name) {
                    elsewhere.remove(name);
                }
            } else if line.contains("return ") && leads_away(line) {
                elsewhere.extend(function);
            }
        }
    }
    found
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '~'))
}
