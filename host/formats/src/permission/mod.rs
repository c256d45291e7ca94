//! Permissions as people write them, in a manifest or on the command line.
//!
//! A [`Permission`] is text that is known to be well formed. [`Right`] is its meaning, once the
//! plugin's options are filled in.

mod patterns;

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::options::Options;
pub use patterns::{Anchor, HostPattern, PathPattern, is_local, parse_host};

/// What a permission is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// An event that the plugin's component may hook.
    #[serde(alias = "events")]
    Event,
    /// A file or folder to read.
    Read,
    /// A file or folder to read and write.
    Write,
    /// An environment variable to read.
    Env,
    /// A host to connect to.
    Net,
    /// A [`Power`].
    #[serde(alias = "powers")]
    Power,
    /// A part of the plugin that runs with no sandbox. Only a user can give this.
    Unconfined,
}

/// An effect that reaches past the sandbox by way of the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Power {
    /// Change a tool call before it runs.
    Rewrite,
    /// Let a tool call skip the user's approval.
    Allow,
    /// Start child agents.
    Subagents,
    /// Read the history of other sessions.
    Sessions,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Power {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why some text is no permission.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{target}` is not a valid {kind} permission: {expected}")]
pub struct InvalidPermission {
    kind: Kind,
    target: String,
    expected: &'static str,
}

/// One thing that a plugin may ask for or be given.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Permission {
    kind: Kind,
    target: String,
}

impl Permission {
    /// Checks the form of `target`. One that uses `${option.KEY}` is checked by [`Self::resolve`].
    pub fn new(kind: Kind, target: impl Into<String>) -> Result<Self, InvalidPermission> {
        let target = target.into().trim().to_owned();
        if !target.contains(OPTION_PREFIX) {
            Right::parse(kind, &target)?;
        }
        Ok(Self { kind, target })
    }

    /// What it is about.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The path, host or name, as written.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// Fills in the options. Gives `None` while one that it uses has no value.
    pub fn resolve(&self, options: &Options) -> Result<Option<Right>, InvalidPermission> {
        let mut pieces = self.target.split(OPTION_PREFIX);
        let mut target = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (key, rest) = piece.split_once('}').unwrap_or((piece, ""));
            match options.text(key) {
                Some(value) if !value.is_empty() => target.extend([&value, rest]),
                _ => return Ok(None),
            }
        }
        Right::parse(self.kind, &target).map(Some)
    }
}

const OPTION_PREFIX: &str = "${option.";

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.target)
    }
}

/// A permission that a plugin asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// What it asks for.
    #[serde(flatten)]
    pub permission: Permission,
    /// Whether the plugin works without it. Approval then leaves it out until the user grants it.
    pub optional: bool,
    /// Why, in the author's words.
    pub reason: Option<String>,
}

impl From<Permission> for Request {
    fn from(permission: Permission) -> Self {
        Self { permission, optional: false, reason: None }
    }
}

/// The `permissions` block of a manifest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "indexmap::IndexMap<Kind, Vec<WrittenRequest>>")]
pub struct Requests(pub Vec<Request>);

impl JsonSchema for Requests {
    fn schema_name() -> Cow<'static, str> {
        "Permissions".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let list = generator.subschema_for::<Vec<WrittenRequest>>();
        let keys = ["events", "event", "read", "write", "env", "net", "powers", "power"];
        let properties: serde_json::Map<_, _> = keys.into_iter().map(|key| (key.into(), list.clone().into())).collect();
        json_schema!({"type": "object", "properties": properties, "additionalProperties": false})
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = r#"expected a string, or {"value": …, "optional": …, "reason": …}"#)]
enum WrittenRequest {
    Plain(String),
    Explained {
        value: String,
        #[serde(default)]
        optional: bool,
        reason: Option<String>,
    },
}

impl TryFrom<indexmap::IndexMap<Kind, Vec<WrittenRequest>>> for Requests {
    type Error = String;

    fn try_from(block: indexmap::IndexMap<Kind, Vec<WrittenRequest>>) -> Result<Self, String> {
        let mut requests = Vec::new();
        for (kind, entries) in block {
            if kind == Kind::Unconfined {
                return Err("a plugin cannot ask to run unconfined; only its user can grant that".into());
            }
            for entry in entries {
                let (target, optional, reason) = match entry {
                    WrittenRequest::Plain(value) => (value, false, None),
                    WrittenRequest::Explained { value, optional, reason } => (value, optional, reason),
                };
                let permission = Permission::new(kind, target).map_err(|error| error.to_string())?;
                requests.push(Request { permission, optional, reason });
            }
        }
        Ok(Self(requests))
    }
}

/// The meaning of a [`Permission`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Right {
    /// Hook this event, or with `*` any.
    Event(String),
    /// Read here.
    Read(PathPattern),
    /// Read and write here.
    Write(PathPattern),
    /// Read this variable.
    Env(String),
    /// Connect to these hosts.
    Net(HostPattern),
    /// Use this power.
    Power(Power),
    /// Run this part with no sandbox.
    Unconfined(String),
}

impl Right {
    fn parse(kind: Kind, target: &str) -> Result<Self, InvalidPermission> {
        let is_word = !target.is_empty() && target.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let right = match kind {
            Kind::Event if is_word || target == "*" => Ok(Self::Event(target.into())),
            Kind::Event => Err("write an event's name, such as PreToolUse"),
            Kind::Read => target.parse().map(Self::Read),
            Kind::Write => target.parse().map(Self::Write),
            Kind::Env if is_word => Ok(Self::Env(target.into())),
            Kind::Env => Err("write one variable's name, without `$` or wildcards"),
            Kind::Net => target.parse().map(Self::Net),
            Kind::Power => Power::deserialize(target.into_deserializer())
                .map(Self::Power)
                .map_err(|_: serde::de::value::Error| "the powers are rewrite, allow, subagents and sessions"),
            Kind::Unconfined => Ok(Self::Unconfined(target.into())),
        };
        right.map_err(|expected| InvalidPermission { kind, target: target.into(), expected })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn malformed_targets_are_refused_with_the_expected_form() {
        for (kind, target, expected) in [
            (Kind::Read, "reports", "start the path"),
            (Kind::Read, "${workspace}x", "start the path"),
            (Kind::Write, "${workspace}/../x", "without `..`"),
            (Kind::Read, "${workspace}/**", "without wildcards"),
            (Kind::Env, "AWS_*", "one variable"),
            (Kind::Net, "https://example.com", "no scheme"),
            (Kind::Net, "*", "no scheme"),
            (Kind::Net, "*.com", "no scheme"),
            (Kind::Net, "localhost", "give the port"),
            (Kind::Power, "root", "the powers are"),
        ] {
            let message = Permission::new(kind, target).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn an_option_fills_a_permission_but_cannot_climb_out_of_it() {
        let permission = Permission::new(Kind::Write, "${workspace}/${option.out}").unwrap();
        let with = |value| Options::from_iter([("out".to_owned(), json!(value))]);
        let reports = PathPattern { anchor: Anchor::Workspace, below: "reports".into() };
        assert_eq!(permission.resolve(&with("reports")), Ok(Some(Right::Write(reports))));
        assert_eq!(permission.resolve(&with("")), Ok(None));
        assert_eq!(permission.resolve(&Options::default()), Ok(None));
        assert!(permission.resolve(&with("../x")).is_err());
    }

    #[test]
    fn a_block_takes_plain_and_explained_entries_and_no_unknown_keys() {
        let block = json!({"events": ["Stop"], "net": [{"value": "a.example", "optional": true, "reason": "sync"}]});
        let Requests(requests) = serde_json::from_value(block).unwrap();
        assert_eq!(requests[0].permission.to_string(), "event Stop");
        assert_eq!((requests[1].optional, requests[1].reason.as_deref()), (true, Some("sync")));
        assert!(serde_json::from_value::<Requests>(json!({"network": []})).is_err());
        assert!(serde_json::from_value::<Requests>(json!({"unconfined": ["main"]})).is_err());
    }
}
