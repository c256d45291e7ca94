//! MCP servers, as `.mcp.json`, manifests and settings declare them.
//!
//! Text is kept as written: `${VARIABLE}` is filled in when a server starts, so that no secret
//! reaches a listing or a record.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use url::Url;

use crate::diagnostic::Diagnostic;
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
    #[serde(deserialize_with = "words_or_list")]
    pub scopes: Vec<String>,
}

impl Server {
    /// Its name among the parts of its package.
    pub fn part_id(&self) -> String {
        format!("mcp:{}", self.name)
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

/// A value as review shows it: whole, unless it is a credential that was written into the file.
fn shown<'a>(name: &str, value: &'a str) -> &'a str {
    let name = name.to_ascii_uppercase();
    let is_credential = ["AUTH", "COOKIE", "KEY", "PASSW", "SECRET", "TOKEN"].iter().any(|sign| name.contains(sign));
    if is_credential && !value.contains("${") { "(hidden)" } else { value }
}

fn words_or_list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(words) => Ok(words.split_whitespace().map(str::to_owned).collect()),
        list => Vec::deserialize(list).map_err(serde::de::Error::custom),
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.transport {
            Transport::Stdio { command, args, env, cwd } => {
                write!(f, "starts {}", written::command_line([command].into_iter().chain(args)))?;
                cwd.iter().try_for_each(|cwd| write!(f, ", in {cwd}"))?;
                env.iter().try_for_each(|(name, value)| write!(f, ", with {name}={}", shown(name, value)))
            }
            Transport::Remote(Remote { url, headers, headers_helper, oauth, .. }) => {
                write!(f, "connects to {url}")?;
                headers.iter().try_for_each(|(name, value)| write!(f, ", sending {name}: {}", shown(name, value)))?;
                oauth.client_id.iter().try_for_each(|id| write!(f, ", signing in as the client {id}"))?;
                oauth.client_secret.iter().try_for_each(|it| write!(f, " with the secret {}", shown("secret", it)))?;
                headers_helper.iter().try_for_each(|helper| write!(f, ", sending the headers printed by: {helper}"))
            }
        }
    }
}

/// Reads `{"mcpServers": {…}}`, its older spelling, or the bare map. A bad entry costs only itself.
pub fn read_servers(file: &Value, path: &Path, dialect: Dialect, diagnostics: &mut Vec<Diagnostic>) -> Vec<Server> {
    let block = match (file.get("mcpServers"), file.get("mcp_servers")) {
        (Some(_), Some(_)) => {
            let problem = Diagnostic::error(path, "has both `mcpServers` and `mcp_servers`, so neither is used");
            diagnostics.push(problem.with_fix("move every server under `mcpServers`"));
            return Vec::new();
        }
        (current, legacy) => current.or(legacy).unwrap_or(file),
    };
    let Some(entries) = block.as_object() else {
        let problem = Diagnostic::error(path, "the MCP servers are not an object");
        diagnostics.push(problem.with_fix(r#"write {"mcpServers": {"NAME": {"command": …}}}"#));
        return Vec::new();
    };
    let mut servers = Vec::new();
    for (name, entry) in entries.iter().filter(|(name, _)| *name != "$schema") {
        match read_server(name, entry, path, dialect) {
            Ok(server) => servers.push(server),
            Err(cause) => {
                diagnostics.push(Diagnostic::error(path, format!("the MCP server `{name}` is skipped: {cause}")))
            }
        }
    }
    servers
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with `command` or `url`")]
struct Written {
    #[serde(alias = "transport")]
    r#type: Option<String>,
    command: Option<written::Command>,
    args: Vec<Scalar>,
    env: IndexMap<String, Scalar>,
    env_vars: Vec<String>,
    cwd: Option<String>,
    url: Option<String>,
    #[serde(alias = "http_headers")]
    headers: IndexMap<String, String>,
    env_http_headers: IndexMap<String, String>,
    bearer_token_env_var: Option<String>,
    #[serde(rename = "headersHelper")]
    headers_helper: Option<String>,
    /// An object, or in AFK a flag.
    oauth: Value,
    scopes: Vec<String>,
    enabled: Option<bool>,
    disabled: bool,
    required: bool,
    mode: Option<String>,
    #[serde(rename = "alwaysLoad")]
    always_load: bool,
    timeout: Option<f64>,
    startup_timeout_sec: Option<f64>,
    tool_timeout_sec: Option<f64>,
}

/// People write a port or a flag without quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "`args` and `env` must hold strings")]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Flag(bool),
}

impl Scalar {
    fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
            Self::Flag(flag) => flag.to_string(),
        }
    }
}

fn read_server(name: &str, entry: &Value, path: &Path, dialect: Dialect) -> Result<Server, String> {
    let written = Written::deserialize(entry).map_err(|error| error.to_string())?;
    Ok(Server {
        name: name.to_owned(),
        enabled: written.enabled.unwrap_or(!written.disabled),
        // Elsewhere `alwaysLoad` only says that the tools are not hidden behind a search.
        required: written.required
            || written.mode.as_deref() == Some("required")
            || (written.always_load && dialect == Dialect::Afk),
        startup_timeout: written::duration(None, written.startup_timeout_sec)?,
        tool_timeout: written::duration(written.timeout, written.tool_timeout_sec)?,
        transport: written.transport()?,
        dialect,
        source: path.to_owned(),
        definition: written::canonical(dialect, entry.clone()),
    })
}

impl Written {
    fn transport(self) -> Result<Transport, String> {
        match self.r#type.as_deref() {
            None if self.command.is_some() && self.url.is_some() => {
                Err("it has both `command` and `url`; remove one, or give its `type`".into())
            }
            None if self.url.is_some() => self.remote(Protocol::Http),
            None | Some("stdio") => self.stdio(),
            Some("http" | "streamable-http" | "streamable_http" | "streamableHttp") => self.remote(Protocol::Http),
            Some("sse") => self.remote(Protocol::Sse),
            Some("ws") => self.remote(Protocol::Ws),
            Some(other) => Err(format!("`{other}` is no transport; write stdio, http or sse")),
        }
    }

    fn stdio(self) -> Result<Transport, String> {
        let args = self.args.into_iter().map(Scalar::into_text).collect();
        let mut words = self.command.ok_or("it needs a `command` or a `url`")?.with_args(args).into_iter();
        let command = words.next().filter(|program| !program.is_empty()).ok_or("its `command` is empty")?;
        let forwarded = self.env_vars.into_iter().map(|name| (name.clone(), reference(&name)));
        let env = forwarded.chain(self.env.into_iter().map(|(name, value)| (name, value.into_text()))).collect();
        Ok(Transport::Stdio { command, args: words.collect(), env, cwd: self.cwd })
    }

    fn remote(self, protocol: Protocol) -> Result<Transport, String> {
        let url =
            self.url.filter(|url| !url.trim().is_empty()).ok_or("its `url` is empty; fill in the server's address")?;
        let mut headers = self.headers;
        headers.extend(self.env_http_headers.into_iter().map(|(header, name)| (header, reference(&name))));
        headers.extend(
            self.bearer_token_env_var.map(|name| ("Authorization".into(), format!("Bearer {}", reference(&name)))),
        );
        let mut oauth = match self.oauth {
            Value::Null | Value::Bool(_) => OAuth::default(),
            settings => OAuth::deserialize(settings).map_err(|error| format!("in `oauth`, {error}"))?,
        };
        oauth.scopes.extend(self.scopes);
        Ok(Transport::Remote(Remote { protocol, url, headers, headers_helper: self.headers_helper, oauth }))
    }
}

fn reference(variable: &str) -> String {
    format!("${{{variable}}}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(file: Value) -> (Vec<Server>, Vec<String>) {
        let mut diagnostics = Vec::new();
        let servers = read_servers(&file, Path::new(".mcp.json"), Dialect::Claude, &mut diagnostics);
        (servers, diagnostics.into_iter().map(|problem| problem.message).collect())
    }

    #[test]
    fn every_wrapper_and_spelling_gives_the_same_server() {
        for file in [
            json!({"mcpServers": {"db": {"type": "stdio", "command": "db", "args": ["--port", 5432]}}}),
            json!({"mcp_servers": {"db": {"transport": "stdio", "command": ["db", "--port", "5432"]}}}),
            json!({"db": {"command": "db", "args": ["--port", "5432"]}}),
        ] {
            assert_eq!(read(file).0[0].to_string(), "starts db --port 5432");
        }
    }

    #[test]
    fn a_token_variable_becomes_a_header_that_review_shows() {
        let (servers, _) =
            read(json!({"a": {"url": "https://a.example", "bearer_token_env_var": "T", "mode": "required"}}));
        assert_eq!(servers[0].to_string(), "connects to https://a.example, sending Authorization: Bearer ${T}");
        assert!(servers[0].required);
    }

    #[test]
    fn a_bad_entry_costs_only_itself() {
        let (servers, problems) = read(json!({"a": {"url": ""}, "b": {"type": "pigeon"}, "c": {"command": "c"}}));
        assert_eq!(servers.len(), 1);
        assert!(problems[0].contains("`a` is skipped: its `url` is empty"), "{problems:?}");
        assert!(problems[1].contains("`pigeon` is no transport"), "{problems:?}");
    }
}
