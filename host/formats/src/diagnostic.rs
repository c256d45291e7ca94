//! A problem in a file that a user wrote: where it is, its cause and its fix.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// How much a problem costs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Nothing is wrong, but the author may want to know.
    Note,
    /// It loads, though perhaps not as its author meant.
    Warning,
    /// It does not load.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One problem in one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// How much it costs.
    pub severity: Severity,
    /// The file or folder at fault.
    pub path: PathBuf,
    /// The line, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The cause.
    pub message: String,
    /// What to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Diagnostic {
    /// A problem of the given severity.
    pub fn new(severity: Severity, path: impl Into<PathBuf>, message: impl ToString) -> Self {
        Self { severity, path: path.into(), line: None, message: message.to_string(), fix: None }
    }

    /// A problem that keeps something from loading.
    pub fn error(path: impl Into<PathBuf>, message: impl ToString) -> Self {
        Self::new(Severity::Error, path, message)
    }

    /// A problem in something that still loads.
    pub fn warning(path: impl Into<PathBuf>, message: impl ToString) -> Self {
        Self::new(Severity::Warning, path, message)
    }

    /// Points at a line.
    #[must_use]
    pub fn at_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Adds what follows from it to the message.
    #[must_use]
    pub(crate) fn with_consequence(self, consequence: &str) -> Self {
        Self { message: format!("{}, {consequence}", self.message), ..self }
    }

    /// The same problem, in something that loads all the same.
    #[must_use]
    pub(crate) fn tolerated(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Says what to do about it.
    #[must_use]
    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)?;
        self.fix.iter().try_for_each(|fix| write!(f, "; {fix}"))
    }
}

impl std::error::Error for Diagnostic {}
