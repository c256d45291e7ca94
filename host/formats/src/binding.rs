//! A secret that is bound to a host: plugward adds it to requests, and the plugin never sees it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Host;

use crate::options::Options;
use crate::permission::{HostPattern, Kind, Permission, Right};

/// Joins an option's key to where its value may go, in the name that the value is stored under.
pub const SLOT_MARK: &str = " → ";

/// Where a sensitive option's value is sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    /// One host, written as in `permissions.net`. It may use `${option.KEY}`.
    pub host: String,
    /// The request header that carries the value.
    #[serde(default = "authorization")]
    pub header: String,
    /// What comes before the value, such as `Bearer `.
    #[serde(default)]
    pub prefix: String,
}

fn authorization() -> String {
    "Authorization".into()
}

impl Binding {
    /// What is wrong with it, as far as can be told without the options.
    pub fn problem(&self) -> Option<&'static str> {
        let is_token = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if !self.host.contains("${") && self.destination(&Options::default()).is_none() {
            Some("`host` must be one host, with no scheme or wildcard")
        } else if self.header.is_empty() || !is_token(&self.header) || self.header.eq_ignore_ascii_case("host") {
            Some("`header` must be the name of a header that carries credentials")
        } else {
            self.prefix.contains(char::is_control).then_some("`prefix` must be one line")
        }
    }

    /// The host, and its port if it names one.
    pub fn destination(&self, options: &Options) -> Option<(Host, Option<u16>)> {
        match Permission::new(Kind::Net, &self.host).ok()?.resolve(options).ok()?? {
            Right::Net(HostPattern::Exact(host, port)) => Some((host, port)),
            _ => None,
        }
    }

    /// The name that the value of the option `key` is stored under. It includes the destination, so
    /// no update or changed option can send a stored secret elsewhere, or show it to the plugin.
    pub fn slot(&self, key: &str, options: &Options) -> Option<String> {
        let (host, port) = self.destination(options)?;
        Some(format!("{key}{SLOT_MARK}{host}:{} {}", port.unwrap_or(443), self.header.to_lowercase()))
    }
}
