//! MCP servers, as `.mcp.json`, manifests and settings declare them.
//!
//! Text is kept as written: `${VARIABLE}` is filled in when a server starts, so that no secret
//! reaches a listing or a record.

mod credentials;
mod reader;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
pub use reader::read_servers;
use serde::{Deserialize, Serialize};
use url::Url;

use self::credentials::{found_in, hidden, with_flags};
use crate::dialect::Dialect;
use crate::hook::Handler;
use crate::permission::{Kind, Permission, Request, is_local};
use crate::variables::expand;
use crate::written;

/// One declared server.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Server {
    /// Its name, which may hold any character.
    pub name: String,
    /// How to reach it.
    #[serde(flatten)]
    pub transport: Transport,
    /// Whether to start it.
    pub enabled: bool,
    /// Whether a session should fail if it does not start.
    pub required: bool,
    /// The only tools to offer, if not all.
    pub enabled_tools: Option<Vec<String>>,
    /// Tools not to offer.
    pub disabled_tools: Vec<String>,
    /// How long it may take to start.
    #[serde(skip)]
    pub startup_timeout: Option<Duration>,
    /// How long one call may take.
    #[serde(skip)]
    pub tool_timeout: Option<Duration>,
    /// Whose conventions it follows.
    pub dialect: Dialect,
    /// The file that declares it.
    pub source: PathBuf,
    /// The text that approval is bound to.
    #[serde(skip)]
    pub definition: String,
}

/// How a server is reached.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "transport", rename_all = "lowercase")]
pub enum Transport {
    /// A child process.
    Stdio {
        /// The program.
        command: String,
        /// Its arguments.
        args: Vec<String>,
        /// Variables to set for it.
        env: IndexMap<String, String>,
        /// Where it starts. In a plugin, a relative path is below the plugin's folder.
        cwd: Option<String>,
    },
    /// A URL.
    Remote(Remote),
}

/// A server at a URL.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Remote {
    /// What it speaks there.
    pub protocol: Protocol,
    /// Where.
    pub url: String,
    /// Headers for each request.
    pub headers: IndexMap<String, String>,
    /// A shell command that prints more headers, as a JSON object.
    pub headers_helper: Option<String>,
    /// How to sign in, if the server asks.
    pub oauth: OAuth,
}

/// What a remote server speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// Streamable HTTP.
    Http,
    /// The older HTTP with server-sent events.
    Sse,
    /// WebSocket.
    Ws,
}

/// What a server's declaration says about signing in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all(deserialize = "camelCase"))]
pub struct OAuth {
    /// A client that is already registered.
    pub client_id: Option<String>,
    /// That client's secret.
    #[serde(skip_serializing)]
    pub client_secret: Option<String>,
    /// The local port that its redirect URL names.
    pub callback_port: Option<u16>,
    /// Scopes to ask for, beside those that the server names.
    #[serde(deserialize_with = "reader::words_or_list")]
    pub scopes: Vec<String>,
}

impl Server {
    /// Its name among the parts of its package.
    pub fn part_id(&self) -> String {
        format!("mcp:{}", self.name)
    }

    /// Whether its declaration lets the tool of this name be used.
    pub fn offers(&self, tool: &str) -> bool {
        let names_it = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.enabled_tools.as_ref().is_none_or(names_it) && !names_it(&self.disabled_tools)
    }

    /// The script that its command starts with, as written.
    pub fn script(&self) -> Option<String> {
        let Transport::Stdio { command, args, .. } = &self.transport else { return None };
        Handler::Exec([command].into_iter().chain(args).cloned().collect()).script()
    }

    /// The names in each `${NAME}` of its declaration.
    pub fn variables(&self) -> Vec<String> {
        let mut names = Vec::new();
        expand(&self.to_string(), |name| {
            names.push(name.to_owned());
            None
        });
        names
    }

    /// The credentials that are written into its arguments or its URL, which review hides.
    pub fn credentials(&self) -> Vec<&str> {
        match &self.transport {
            Transport::Stdio { args, .. } => with_flags(args).flat_map(|(flag, word)| found_in(flag, word)).collect(),
            Transport::Remote(remote) => found_in("", &remote.url).collect(),
        }
    }

    /// What a remote server asks for by its URL, unless its host is in a variable.
    pub fn request(&self) -> Option<Request> {
        let Transport::Remote(remote) = &self.transport else { return None };
        let permission = Permission::new(Kind::Net, remote.authority()?).ok()?;
        Some(Request { permission, optional: false, reason: Some(format!("the MCP server `{}` is there", self.name)) })
    }
}

impl Remote {
    /// Its host, with the port where a grant needs one. A variable counts as its default.
    pub fn authority(&self) -> Option<String> {
        let url = Url::parse(expand(&self.url, |_| None).trim()).ok()?;
        let (host, port) = (url.host()?.to_owned(), url.port_or_known_default()?);
        let authority =
            if url.port().is_some() || is_local(&host) { format!("{host}:{port}") } else { host.to_string() };
        (!authority.contains('$')).then_some(authority)
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.transport {
            Transport::Stdio { command, args, env, cwd } => {
                let args: Vec<_> = with_flags(args).map(|(flag, word)| hidden(flag, word).into_owned()).collect();
                write!(f, "starts {}", written::command_line([command].into_iter().chain(&args)))?;
                cwd.iter().try_for_each(|cwd| write!(f, ", in {cwd}"))?;
                env.iter().try_for_each(|(name, value)| write!(f, ", with {name}={}", hidden(name, value)))
            }
            Transport::Remote(Remote { url, headers, headers_helper, oauth, .. }) => {
                write!(f, "connects to {}", hidden("", url))?;
                headers.iter().try_for_each(|(name, value)| write!(f, ", sending {name}: {}", hidden(name, value)))?;
                oauth.client_id.iter().try_for_each(|id| write!(f, ", signing in as the client {id}"))?;
                oauth.client_secret.iter().try_for_each(|it| write!(f, " with the secret {}", hidden("secret", it)))?;
                headers_helper.iter().try_for_each(|helper| write!(f, ", sending the headers printed by: {helper}"))
            }
        }
    }
}

#[cfg(test)]
mod tests;
