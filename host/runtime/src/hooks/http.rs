//! `http` handlers: the event is posted to a granted host, and a 2xx body is the answer.

use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Method};
use indexmap::IndexMap;
use plugward_formats::hook::Answer;
use plugward_formats::variables;
use plugward_sandbox::Failure;
use plugward_sandbox::net::{self, Client, NetError};
use reqwest::Request;

use super::declared::Attempt;

impl Attempt {
    pub async fn post(
        &self,
        url: &str,
        headers: &IndexMap<String, String>,
        allowed: &[String],
    ) -> Result<Answer, Failure> {
        let exchange = async {
            // A redirect would take the headers, and the event, where the review did not say.
            let response =
                Client::new(self.confinement.clone()).send_once(self.request(url, headers, allowed)?).await?;
            if !response.status().is_success() {
                return Err(NetError::Failed(format!("the server answered {}", response.status())));
            }
            net::read_body(response).await
        };
        let timeout = self.timeout();
        let body = tokio::time::timeout(timeout, exchange).await.map_err(|_| Failure::TimedOut(timeout))?;
        self.read_output(0, &body.map_err(|error| Failure::Returned(error.to_string()))?, b"")
    }

    /// No message here quotes a filled-in text, which may hold a secret.
    fn request(&self, url: &str, headers: &IndexMap<String, String>, allowed: &[String]) -> Result<Request, NetError> {
        let fill = |text: &str| {
            variables::expand(&variables::with_braces(text), |name| {
                let variable =
                    || allowed.iter().any(|it| it == name).then(|| self.confinement.variable(name).ok()?)?;
                Some(self.option(name).or_else(|| variable().map(Into::into)).unwrap_or_default())
            })
        };
        let filled_url = variables::expand(url, |name| self.option(name));
        let url = filled_url.parse().map_err(|error| NetError::Invalid(format!("{url} is not a URL: {error}")))?;
        let mut request = Request::new(Method::POST, url);
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for (name, value) in headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(fill(value)).ok());
            let (name, value) = header.ok_or_else(|| NetError::Invalid(format!("the header `{name}` is not valid")))?;
            request.headers_mut().insert(name, value);
        }
        *request.body_mut() = Some(self.definition().payload(&self.event).into_owned().into());
        Ok(request)
    }
}
