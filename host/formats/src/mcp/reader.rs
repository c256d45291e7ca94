//! Reads servers in every agent's spelling.

use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{OAuth, Protocol, Remote, Server, Transport};
use crate::diagnostic::Diagnostic;
use crate::dialect::Dialect;
use crate::json::{is_remark, misspelt_keys};
use crate::written::{self, number};

/// The keys of a server whose misspelling would change what it does.
#[rustfmt::skip]
const WORKING_KEYS: [&str; 11] = [
    "args", "disabled", "disabled_tools", "disabledTools", "enabled", "enabled_tools", "enabledTools", "excludeTools",
    "headers", "includeTools", "required",
];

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
    for (name, entry) in entries.iter().filter(|(name, _)| !is_remark(name)) {
        let keys = entry.as_object().into_iter().flat_map(|fields| fields.keys());
        diagnostics.extend(misspelt_keys(keys, &WORKING_KEYS, Some(&format!("the MCP server `{name}`")), path));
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
    #[serde(alias = "enabledTools", alias = "includeTools")]
    enabled_tools: Option<Vec<String>>,
    #[serde(alias = "disabledTools", alias = "excludeTools")]
    disabled_tools: Vec<String>,
    required: bool,
    mode: Option<String>,
    #[serde(rename = "alwaysLoad")]
    always_load: bool,
    timeout: Value,
    startup_timeout_sec: Value,
    tool_timeout_sec: Value,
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
    let mut written: Written = written::fields(entry)?;
    Ok(Server {
        name: name.to_owned(),
        enabled: written.enabled.unwrap_or(!written.disabled),
        // Elsewhere `alwaysLoad` only says that the tools are not hidden behind a search.
        required: written.required
            || written.mode.as_deref() == Some("required")
            || (written.always_load && dialect == Dialect::Afk),
        enabled_tools: written.enabled_tools.take(),
        disabled_tools: std::mem::take(&mut written.disabled_tools),
        startup_timeout: written::duration(None, number("startup_timeout_sec", &written.startup_timeout_sec)?)?,
        tool_timeout: written::duration(
            number("timeout", &written.timeout)?,
            number("tool_timeout_sec", &written.tool_timeout_sec)?,
        )?,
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

pub(super) fn words_or_list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(words) => Ok(words.split_whitespace().map(str::to_owned).collect()),
        list => Vec::deserialize(list).map_err(serde::de::Error::custom),
    }
}
