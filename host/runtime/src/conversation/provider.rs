//! Which service a model's name means, and how to reach it.

use anyhow::{Result, bail};
use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use plugward_sandbox::Environment;

struct Provider {
    /// What may stand before a `/` in a model's name.
    prefix: &'static str,
    /// How its own models' names begin.
    family: &'static str,
    default_model: &'static str,
    adapter: AdapterKind,
    keys: &'static [&'static str],
    base_url_variable: &'static str,
    base_url: &'static str,
    /// What its usual clients add to the base URL.
    api_path: &'static str,
}

const OPENAI: Provider = Provider {
    prefix: "openai",
    family: "gpt-",
    default_model: "gpt-5.5",
    adapter: AdapterKind::OpenAI,
    keys: &["OPENAI_API_KEY"],
    base_url_variable: "OPENAI_BASE_URL",
    base_url: "https://api.openai.com/v1",
    api_path: "/",
};

const PROVIDERS: &[Provider] = &[
    Provider {
        prefix: "anthropic",
        family: "claude",
        default_model: "claude-sonnet-5-6",
        adapter: AdapterKind::Anthropic,
        keys: &["ANTHROPIC_API_KEY"],
        base_url_variable: "ANTHROPIC_BASE_URL",
        base_url: "https://api.anthropic.com",
        api_path: "/v1/",
    },
    OPENAI,
    Provider {
        prefix: "gemini",
        family: "gemini",
        default_model: "gemini-2.5-pro",
        adapter: AdapterKind::Gemini,
        keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        base_url_variable: "GOOGLE_GEMINI_BASE_URL",
        base_url: "https://generativelanguage.googleapis.com",
        api_path: "/v1beta/",
    },
];

fn variable<'a>(environment: &'a Environment, name: &str) -> Option<&'a str> {
    environment.get(name).map(str::trim).filter(|value| !value.is_empty())
}

impl Provider {
    fn key<'a>(&self, environment: &'a Environment) -> Option<&'a str> {
        self.keys.iter().find_map(|name| variable(environment, name))
    }
}

/// The default model of the first provider that has a key.
pub(super) fn default_model(environment: &Environment) -> Result<&'static str> {
    match PROVIDERS.iter().find(|provider| provider.key(environment).is_some()) {
        Some(provider) => Ok(provider.default_model),
        None => bail!(
            "no model is set up; set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, \
             or for a local server set OPENAI_BASE_URL and pass --model NAME"
        ),
    }
}

/// Any name that no provider claims is taken to an OpenAI-compatible server.
pub(super) fn target(name: &str, environment: &Environment) -> Result<ServiceTarget> {
    let by_prefix =
        PROVIDERS.iter().find_map(|provider| Some((provider, name.strip_prefix(provider.prefix)?.strip_prefix('/')?)));
    let by_family = || PROVIDERS.iter().find(|provider| name.starts_with(provider.family)).unwrap_or(&OPENAI);
    let (provider, model) = by_prefix.unwrap_or_else(|| (by_family(), name));
    let (key, base_url) = (provider.key(environment), variable(environment, provider.base_url_variable));
    if key.is_none() && base_url.is_none() {
        bail!(
            "the model {name} needs {}, or {} for a server of your own",
            provider.keys[0],
            provider.base_url_variable
        );
    }
    let base_url = base_url.unwrap_or(provider.base_url).trim_end_matches('/');
    if !url::Url::parse(base_url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        bail!("{} must be a URL that starts with http:// or https://", provider.base_url_variable);
    }
    // OpenAI's newer models call tools only through its Responses API, which compatible servers lack.
    let needs_responses = provider.adapter == AdapterKind::OpenAI
        && matches!(AdapterKind::from_model(model), Ok(AdapterKind::OpenAIResp));
    Ok(ServiceTarget {
        endpoint: Endpoint::from_owned(format!("{base_url}{}", provider.api_path)),
        auth: AuthData::Key(key.unwrap_or("none").into()),
        model: ModelIden::new(if needs_responses { AdapterKind::OpenAIResp } else { provider.adapter }, model),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_picks_its_provider_and_never_borrows_anothers_key() {
        let environment =
            Environment::from_iter([("ANTHROPIC_API_KEY", "k"), ("OPENAI_BASE_URL", "http://localhost:1/v1/")]);
        let url = |name| target(name, &environment).map(|target| target.endpoint.base_url().to_owned());
        assert_eq!(url("claude-x").unwrap(), "https://api.anthropic.com/v1/");
        assert_eq!(url("org/model").unwrap(), "http://localhost:1/v1/");
        assert_eq!(url("openai/claude-x").unwrap(), "http://localhost:1/v1/");
        assert!(url("gemini-x").unwrap_err().to_string().contains("GEMINI_API_KEY"));
    }
}
