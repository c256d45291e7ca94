//! A thing that a plugin tried and was not allowed.

use std::fmt;

use plugward_formats::permission::Kind;
use plugward_formats::text::{printable, shell_word};
use serde::{Deserialize, Serialize};

/// Why an action was refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// No approved right covers it.
    NotGranted,
    /// It is a secret or something that others execute, so only a right that names it will do.
    Protected,
    /// The administrator's policy does not allow it.
    AboveCeiling,
    /// Nobody can grant it.
    Forbidden,
}

/// A refused action.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    /// The kind of permission that it needed.
    pub kind: Kind,
    /// The path, host or name.
    pub target: String,
    /// Why it was refused.
    pub cause: Cause,
}

impl Refusal {
    /// A refusal of `target`.
    pub fn new(kind: Kind, target: impl ToString, cause: Cause) -> Self {
        Self { kind, target: target.to_string(), cause }
    }

    /// The command that would allow it, if a user can.
    pub fn remedy(&self, plugin: &str) -> Option<String> {
        matches!(self.cause, Cause::NotGranted | Cause::Protected).then(|| {
            format!("plugward plugin grant {} --{} {}", shell_word(plugin), self.kind, shell_word(&self.target))
        })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = match self.kind {
            Kind::Event => "hooking the event",
            Kind::Read => "reading",
            Kind::Write => "writing",
            Kind::Env => "reading the variable",
            Kind::Net => "connecting to",
            Kind::Power => "using the power",
            Kind::Unconfined => "running without a sandbox",
        };
        let cause = match self.cause {
            Cause::NotGranted => "is not granted",
            Cause::Protected => "needs a grant that names it, as it is protected",
            Cause::AboveCeiling => "is not allowed by the administrator's policy",
            Cause::Forbidden => "is never allowed",
        };
        write!(f, "{action} {} {cause}", printable(&self.target))
    }
}

impl std::error::Error for Refusal {}
