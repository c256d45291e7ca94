//! What can go wrong in a handler, and in a request to the host.

use std::fmt;

/// Any error. `?` converts into it, and so does `"a message".into()`.
pub type Error = Box<dyn std::error::Error>;

/// What handlers return.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the host did not do what it was asked. Each case carries a message for a person.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HostError {
    /// The grant does not allow it. The host has recorded the refusal.
    Refused(String),
    /// This host, or this kind of call, does not offer the service.
    Unavailable(String),
    /// There is nothing of that name.
    NotFound(String),
    /// An argument is malformed, or past a limit.
    Invalid(String),
    /// The state key is not at the expected version.
    Conflict(String),
    /// It was tried, and it failed.
    Failed(String),
}

impl fmt::Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Refused(message)
        | Self::Unavailable(message)
        | Self::NotFound(message)
        | Self::Invalid(message)
        | Self::Conflict(message)
        | Self::Failed(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for HostError {}

/// The error and its causes, on one line.
pub(crate) fn describe(error: Error) -> String {
    let chain = std::iter::successors(Some(&*error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
