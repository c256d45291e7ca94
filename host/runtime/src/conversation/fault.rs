//! Why a model gave no answer, from each provider's way of saying so.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

/// How providers, llama.cpp and vLLM say that a request is more than the model can hold. None has a status for it.
const OVERFLOW_SIGNS: [&str; 6] = [
    "context limit",
    "context size",
    "context window",
    "exceeds the maximum number of tokens",
    "maximum context length",
    "prompt is too long",
];

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub(super) struct Fault {
    pub cause: String,
    pub remedy: Remedy,
}

/// What may get an answer after all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Remedy {
    None,
    /// The same request again, after the wait that the provider names, if it does.
    Retry(Option<Duration>),
    /// A shorter history.
    Compact,
}

impl Fault {
    pub fn passing(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: Remedy::Retry(None) }
    }

    fn explained(what: &str, body: &Value, remedy: Remedy) -> Self {
        let message = [&body["error"]["message"], &body["message"], body].into_iter().find_map(Value::as_str);
        let message = message.map_or_else(|| body.to_string(), str::to_owned);
        let remedy = match body["error"]["code"].as_str().or(body["code"].as_str()) {
            // It comes as a rate limit, but waiting does not mend it.
            Some("insufficient_quota") => Remedy::None,
            _ if OVERFLOW_SIGNS.iter().any(|sign| message.contains(sign)) => Remedy::Compact,
            _ => remedy,
        };
        Self { cause: format!("{what}: {message:.500}"), remedy }
    }

    fn of_status(status: StatusCode, headers: Option<&HeaderMap>, body: &str) -> Self {
        let body = serde_json::from_str(body).unwrap_or_else(|_| json!(body));
        let wait = wait_asked_for(headers, &body);
        let what = match (status.as_u16(), wait) {
            (429, Some(wait)) => format!("is over its rate limit for {wait:?}"),
            (429, None) => "is over its rate limit".into(),
            (401 | 403, _) => "did not accept the API key".into(),
            _ => format!("answered {status}"),
        };
        let is_passing = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
        Self::explained(&what, &body, if is_passing { Remedy::Retry(wait) } else { Remedy::None })
    }
}

/// Gemini names its wait in the body, and the others in a header.
fn wait_asked_for(headers: Option<&HeaderMap>, body: &Value) -> Option<Duration> {
    let in_header = headers.and_then(|headers| headers.get("retry-after")?.to_str().ok());
    let in_body = || body["error"]["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str());
    Duration::try_from_secs_f64(in_header.or_else(in_body)?.trim_end_matches('s').parse().ok()?).ok()
}

impl From<genai::Error> for Fault {
    fn from(error: genai::Error) -> Self {
        use genai::Error::{ChatResponse, HttpError, StreamParse, WebStream};
        match error {
            WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => Self::from(*inner),
                Err(other) => {
                    let causes = std::iter::successors(Some(&*other as &dyn std::error::Error), |cause| cause.source());
                    Self::passing(format!("could not be reached, or was cut off: {}", causes.last().unwrap_or(&*other)))
                }
            },
            HttpError { status, ref body, .. } => Self::of_status(status, error.headers(), body),
            // This is all that the library leaves of Gemini's answer to a prompt that it blocks.
            ChatResponse { body, .. } if body.get("finishReason").is_some() => {
                Self { cause: "was not given the prompt, as its provider blocked that".into(), remedy: Remedy::None }
            }
            ChatResponse { body, .. } => Self::explained("failed", &body, Remedy::Retry(None)),
            // The library reports OpenAI's `response.failed` so too.
            StreamParse { serde_error, .. } => {
                Self::explained("failed", &serde_error.to_string().into(), Remedy::Retry(None))
            }
            other => Self { cause: format!("failed: {other}"), remedy: Remedy::None },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_providers_refusal_gets_its_remedy() {
        let retry_info = json!([{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37.5s"}]);
        for (status, error, remedy) in [
            (429, json!({"details": retry_info}), Remedy::Retry(Some(Duration::from_millis(37_500)))),
            (429, json!({"code": "insufficient_quota"}), Remedy::None),
            (529, json!({"message": "Overloaded"}), Remedy::Retry(None)),
            (400, json!({"message": "prompt is too long: 200251 tokens > 200000 maximum"}), Remedy::Compact),
            (400, json!({"message": "This model's maximum context length is 128000 tokens."}), Remedy::Compact),
            (400, json!({"message": "the request exceeds the available context size"}), Remedy::Compact),
            (400, json!({"message": "no such model"}), Remedy::None),
        ] {
            let body = json!({"error": error}).to_string();
            assert_eq!(Fault::of_status(status.try_into().unwrap(), None, &body).remedy, remedy, "{body}");
        }
    }
}
