//! What an install, an update or a sync came to.

use serde::Serialize;

use crate::Digest;
use crate::plugins::Changes;

/// Each plugin of a batch either went in whole, or was left as it was.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// Those that went in, or were in already.
    pub plugins: Vec<Installed>,
    /// Those that did not.
    pub failed: Vec<Failed>,
}

/// A plugin that is now in the store.
#[derive(Debug, Serialize)]
pub struct Installed {
    /// Its name.
    pub name: String,
    /// The version that was fetched, as its author wrote it.
    pub version: Option<String>,
    /// The package that was fetched.
    pub digest: Digest,
    /// What became of it.
    pub outcome: Outcome,
    /// Whether some of its code waits for review.
    pub needs_review: bool,
    /// Whether it came only because another plugin needs it.
    pub is_dependency: bool,
    /// How it differs from the version that was in use.
    pub changes: Option<Changes>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// What became of a fetched package.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The plugin is new.
    Added,
    /// It replaced the version that was in use.
    Updated,
    /// It waits for review, or was rejected, while the approved version runs.
    Pending,
    /// It is the version in use.
    Unchanged,
}

/// A plugin or a marketplace that was left as it was.
#[derive(Debug, Serialize)]
pub struct Failed {
    /// Its name, or else its source as it was given.
    pub name: String,
    /// Why.
    pub error: String,
}

impl Installed {
    /// Notes that all of its code has been approved since.
    pub fn set_approved(&mut self) {
        self.needs_review = false;
        if self.outcome == Outcome::Pending {
            self.outcome = Outcome::Updated;
        }
    }
}

impl Failed {
    /// The failure of `name`, with every cause of `error`.
    pub fn new(name: &str, error: &anyhow::Error) -> Self {
        Self { name: name.to_owned(), error: format!("{error:#}") }
    }
}
