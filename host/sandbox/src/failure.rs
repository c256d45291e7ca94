//! Why a run of a plugin's code gave no result, in any tier.

use std::time::Duration;

/// Why a run gave no result. The texts come from the plugin, so escape them before showing them.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The code ran to its end, and reported this error.
    #[error("failed: {0}")]
    Returned(String),
    /// It trapped, passed a limit or gave a malformed answer.
    #[error("crashed: {0}")]
    Crashed(String),
    /// It was stopped after this long.
    #[error("timed out after {:?}", Duration::from_millis(.0.as_millis() as u64))]
    TimedOut(Duration),
    /// Its component's one activation failed, in this way.
    #[error("did not activate: it {0}")]
    NotActivated(String),
    /// plugward could not run it, through no fault of the plugin's.
    #[error("could not be run: {0}")]
    Unavailable(String),
}

/// A limit that a run tried to pass, such as "512 MiB of memory".
#[derive(Debug, thiserror::Error)]
#[error("it passed the limit of {0}")]
pub struct Exceeded(pub String);

impl Exceeded {
    pub(crate) fn bytes(limit: u64, of: &str) -> Self {
        Self(format!("{} MiB {of}", limit >> 20))
    }
}
