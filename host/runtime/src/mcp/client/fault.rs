//! Why a server gave no answer.

use std::error::Error;
use std::time::{Duration, Instant};

use http::StatusCode;
use plugward_formats::text::shell_word;
use rmcp::service::ClientInitializeError;
use rmcp::transport::auth::WWWAuthenticateParams;
use rmcp::transport::streamable_http_client::{AuthRequiredError, InsufficientScopeError, StreamableHttpError};
use rmcp::{ErrorData, ServiceError};

use super::launch::Launch;
use super::wire::WireError;
use crate::Session;

/// A failure, in words that hold no secret and are safe to print.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Fault {
    message: String,
    /// The server's `WWW-Authenticate`, if it wants the user to sign in.
    pub(super) challenge: Option<String>,
    pub(super) time: Instant,
}

/// A failure as it happened. It may hold secrets, so it has no `Display`.
pub(super) enum Cause {
    Closed,
    Silent(Duration),
    /// Its answer to this method has the wrong shape.
    Junk(&'static str),
    Answered(ErrorData),
    Challenged(String),
    /// It refused a request with this HTTP status, in words that follow its name.
    Refused(StatusCode, String),
    /// Words that follow the server's name.
    Other(String),
}

impl Cause {
    pub fn explain(self, session: &Session, launch: &Launch) -> Fault {
        let login = format!("plugward mcp login {}", shell_word(&launch.name));
        let cause = match &self {
            Self::Closed => launch.end().unwrap_or_else(|| "was stopped, or closed the connection".into()),
            Self::Silent(time) => format!("did not answer within {time:.0?}"),
            Self::Junk(method) => format!("answered {method} with something that is not MCP"),
            Self::Answered(error) => format!("answered with an error: {}", error.message),
            Self::Challenged(challenge) => {
                let scope = missing_scope(challenge).map(|scope| format!(" --scope {}", shell_word(&scope)));
                format!("wants the user to sign in; they can run `{login}{}`", scope.unwrap_or_default())
            }
            // A server need not say how to sign in, as that is also at a well-known address.
            Self::Refused(StatusCode::UNAUTHORIZED, words) => {
                format!("{words}; if its headers are right, the user can sign in with `{login}`")
            }
            Self::Refused(_, words) | Self::Other(words) => words.clone(),
        };
        let challenge = if let Self::Challenged(challenge) = self { Some(challenge) } else { None };
        Fault { message: launch.explain(session, &cause), challenge, time: Instant::now() }
    }

    /// A challenge anywhere among the causes of `error`, or else `preface` and those causes.
    fn of(preface: &str, error: &(dyn Error + 'static)) -> Self {
        let mut words = preface.to_owned();
        for cause in std::iter::successors(Some(error), |&error| error.source()).flat_map(beneath_http) {
            let unknown = cause.downcast_ref::<AuthRequiredError>().map(|it| &it.www_authenticate_header);
            let lacking = cause.downcast_ref::<InsufficientScopeError>().map(|it| &it.www_authenticate_header);
            if let Some(challenge) = unknown.or(lacking) {
                return Self::Challenged(challenge.clone());
            }
            // Most of these errors repeat their cause.
            if !words.contains(&cause.to_string()) {
                words += &format!("{}{cause}", if words.is_empty() { "" } else { ": " });
            }
        }
        // rmcp keeps only the text of most statuses.
        match words.split_once("HTTP ").and_then(|(_, rest)| rest.get(..3)?.parse().ok()) {
            Some(status) => Self::Refused(status, words),
            None => Self::Other(words),
        }
    }

    /// Whether this is how a server of the older HTTP transport would answer the newer one's first message.
    pub fn suggests_older_transport(&self) -> bool {
        matches!(
            self,
            Self::Refused(StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED, _)
        )
    }
}

/// rmcp's error does not lead on to reqwest's, whose causes say what really went wrong.
fn beneath_http<'a>(error: &'a (dyn Error + 'static)) -> Vec<&'a (dyn Error + 'static)> {
    let inner = error.downcast_ref::<WireError>().map_or(error, |wire| &*wire.0);
    match inner.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(http)) => {
            std::iter::successors(http.source().or(Some(http)), |&error| error.source()).collect()
        }
        _ => vec![error],
    }
}

fn missing_scope(challenge: &str) -> Option<String> {
    let params = WWWAuthenticateParams::parse(challenge, &"http://localhost".parse().ok()?);
    params.is_insufficient_scope().then_some(params.scope?)
}

impl From<anyhow::Error> for Cause {
    fn from(error: anyhow::Error) -> Self {
        Self::of("", error.as_ref())
    }
}

impl From<ServiceError> for Cause {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::McpError(error) => Self::Answered(error),
            ServiceError::TransportSend(error) => Self::of("cannot be reached", &*error.error),
            error => Self::of("failed", &error),
        }
    }
}

impl From<ClientInitializeError> for Cause {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::ConnectionClosed(_) => Self::Closed,
            ClientInitializeError::JsonRpcError(error) => Self::Answered(error),
            ClientInitializeError::TransportError { error, .. } => Self::of("cannot be reached", &*error.error),
            ClientInitializeError::ExpectedInitResponse(_) | ClientInitializeError::ExpectedInitResult(_) => {
                Self::Junk("initialize")
            }
            error => Self::of("failed to start", &error),
        }
    }
}
