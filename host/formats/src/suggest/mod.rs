//! What a plugin that declares no permissions seems to need, from a look at its scripts.
//!
//! This is a guess from text, and no part of the sandbox. A miss shows up later as a refusal, with
//! the command that grants it.

mod clues;
mod scripts;
mod writes;

use crate::package::Package;
use crate::permission::{Kind, Permission, Power, Request};
use crate::skill;
use scripts::Script;

/// One sign that a script needs a permission.
struct Need {
    kind: Kind,
    target: String,
    /// What stops working without it, to follow the script's name.
    loss: &'static str,
}

/// The permissions that a package's commands seem to need, each with what stops working without it.
/// Protected paths and variables are among them: what may be offered is the caller's to decide.
pub fn suggest(package: &Package) -> Vec<Request> {
    let mut requests: Vec<Request> = Vec::new();
    let of_scripts = scripts::reachable(package).into_iter().map(|script| (needs(&script), script.name));
    let of_requests = package.hooks.iter().map(|hook| (clues::addressees(hook), hook.id.clone()));
    for (needs, name) in of_requests.chain(of_scripts) {
        for Need { kind, target, loss } in needs {
            let Ok(permission) = Permission::new(kind, target) else { continue };
            if requests.iter().all(|earlier| earlier.permission != permission) {
                requests.push(Request { permission, optional: true, reason: Some(format!("{name} {loss}")) });
            }
        }
    }
    requests.sort_by(|a, b| a.permission.cmp(&b.permission));
    requests
}

/// The variables that one command line reads.
pub fn variables_in(line: &str) -> Vec<String> {
    let script = Script { name: String::new(), code: line.to_owned(), is_shell: true };
    clues::variables(&script).into_iter().map(|need| need.target).collect()
}

fn needs(script: &Script) -> Vec<Need> {
    if script.name.ends_with(&format!(":{}", skill::TOOLS)) {
        let loss = "cannot spare you the approval of its tool calls";
        return vec![Need { kind: Kind::Power, target: Power::Allow.to_string(), loss }];
    }
    let mut needs = clues::variables(script);
    needs.extend(clues::hosts(script));
    needs.extend(clues::powers(script));
    needs.extend(clues::home_paths(script));
    needs.extend(writes::workspace(script));
    needs
}

/// A pattern that is compiled at its first use. Scripts' syntax is ASCII, and ASCII classes compile far faster.
macro_rules! pattern {
    ($($piece:literal),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::bytes::Regex> = std::sync::LazyLock::new(|| {
            regex::bytes::Regex::new(concat!("(?m-u)", $($piece),+)).expect("the pattern is valid")
        });
        $crate::suggest::Pattern(&PATTERN)
    }};
}
use pattern;

#[derive(Clone, Copy)]
struct Pattern(&'static regex::bytes::Regex);

impl Pattern {
    fn is_in(self, text: &str) -> bool {
        self.0.is_match(text.as_bytes())
    }

    /// For each match, the first group that took part in it.
    fn found(self, text: &str) -> impl Iterator<Item = &str> {
        self.0
            .captures_iter(text.as_bytes())
            .filter_map(|groups| text.get(groups.iter().skip(1).flatten().next()?.range()))
    }
}

#[cfg(test)]
mod tests;
