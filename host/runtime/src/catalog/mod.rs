//! The skills, commands and named agents that a session can use, from every source.
//!
//! Nothing is scanned until it is asked for, and nothing is kept. Each call sees the files, the
//! plugins and the user's decisions as they are then, so there is no reload to forget.

mod agents;
mod builtin;
mod invoke;
mod listing;
mod new;
mod overlay;
mod owner;
mod roots;
mod scoped;
mod skills;
mod tools;
mod validate;

use std::fmt;

pub use agents::{AgentEntry, Agents};
pub use invoke::{Invocation, Invoker};
pub use new::NewSkill;
use plugward_formats::diagnostic::{Diagnostic, Severity};
pub use scoped::ScopedHooks;
use serde::Serialize;
pub use skills::{Catalog, SkillEntry, SkillKind};
pub use tools::{ScriptOutput, SkillTool};
pub use validate::{Declared, Validation};

/// Where a skill or agent comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// The administrator.
    Managed,
    /// plugward itself.
    BuiltIn,
    /// A trusted workspace.
    Project,
    /// The user's own folders.
    User,
    /// A plugin.
    Plugin,
    /// The program that embeds plugward.
    Sdk,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why `name` names nothing, given the names that exist and what the scan reported.
fn unknown<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
    problems: &[Diagnostic],
) -> anyhow::Error {
    // The only note of a scan is that the project was left unread.
    let unread = problems.iter().find(|problem| problem.severity == Severity::Note);
    let suffix = format!(":{name}");
    let namesakes: Vec<_> = known.clone().filter(|known| known.ends_with(&suffix)).collect();
    match (&namesakes[..], plugward_formats::text::nearest(name, known)) {
        ([_, _, ..], _) => {
            anyhow::anyhow!("several {what}s are named `{name}`; choose one of {}", namesakes.join(", "))
        }
        _ if let Some(note) = unread => anyhow::anyhow!("no {what} is named `{name}`, though {note}"),
        (_, Some(meant)) => anyhow::anyhow!("no {what} is named `{name}`; did you mean `{meant}`?"),
        (_, None) => anyhow::anyhow!("no {what} is named `{name}`; see `plugward {what} list`"),
    }
}

/// The first `limit` characters of `text`, and a line that says so if there are more.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}\n[cut after {limit} characters]", &text[..end]),
        None => text.to_owned(),
    }
}
