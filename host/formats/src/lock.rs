//! The lock file, which pins a project's plugins to exact bytes. It grants nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::location::{Location, Revision};
use crate::mcp::{Server, Transport};
use crate::permission::Permission;
use crate::{json, text};

/// The plugins that a project pins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lock {
    /// The version of this format.
    format: u32,
    /// By name, so that the file's order never changes.
    pub plugins: BTreeMap<String, Locked>,
}

/// One pinned plugin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Locked {
    /// Its version as its author wrote it, for the reader.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Where it, or else its marketplace, lies. A folder within the project has a relative path.
    pub source: Location,
    /// The name of that marketplace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marketplace: Option<String>,
    /// The branch or tag that updates follow.
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// What to fetch.
    #[serde(flatten)]
    pub revision: Revision,
    /// The digest that the package must have.
    pub digest: String,
    /// All that it asks for, so that a request for more shows in a review of this file.
    pub permissions: BTreeSet<Permission>,
}

impl Default for Lock {
    fn default() -> Self {
        Self { format: Self::FORMAT, plugins: BTreeMap::new() }
    }
}

impl Lock {
    /// Its name at the root of a project.
    pub const FILE: &str = "plugward.lock";
    const FORMAT: u32 = 1;

    /// Reads the lock file at `path`.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        #[serde(expecting = "a JSON object")]
        struct Header {
            format: u32,
        }
        let json = text::read(path)?;
        if let Some(line) = json.lines().position(|line| line.starts_with("<<<<<<<")) {
            return Err(Diagnostic::error(path, "holds a merge conflict").at_line(line + 1).with_fix("resolve it"));
        }
        match json::parse(&json, path)? {
            Header { format: Self::FORMAT } => json::parse(&json, path),
            Header { format } => {
                Err(Diagnostic::error(path, format!("has format {format}")).with_fix("upgrade plugward"))
            }
        }
    }
}

/// The package or image that `server` downloads when it starts, if its command names no exact version.
pub fn unpinned_download(server: &Server) -> Option<&str> {
    let Transport::Stdio { command, args, .. } = &server.transport else { return None };
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let is_exact = |package: &str| {
        let version = package.rsplit_once("==").or(package.rsplit_once('@')).map_or("", |(_, version)| version);
        let is_numbered = version.split('.').all(|part| part.starts_with(|c: char| c.is_ascii_digit()));
        is_numbered && (version.matches('.').count() >= 2 || package.contains("=="))
    };
    match (Path::new(command).file_name()?.to_str()?, &args[..]) {
        ("npx" | "bunx" | "pnpx" | "uvx", rest)
        | ("pnpm" | "yarn", ["dlx", rest @ ..])
        | ("npm", ["exec", rest @ ..])
        | ("pipx", ["run", rest @ ..])
        | ("uv", ["tool", "run", rest @ ..]) => {
            let package = rest.iter().find(|word| !word.starts_with('-'))?;
            (!package.starts_with(['.', '/', '$']) && !is_exact(package)).then_some(package)
        }
        ("docker" | "podman", ["run", rest @ ..]) => {
            (!rest.iter().any(|word| word.contains("@sha256:"))).then_some("a container image")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::Dialect;
    use crate::mcp::read_servers;

    #[test]
    fn a_launcher_without_an_exact_version_is_unpinned() {
        let cases = [
            ("npx -y @acme/db@latest", Some("@acme/db@latest")),
            ("npx @acme/db", Some("@acme/db")),
            ("pnpm dlx db@1.x", Some("db@1.x")),
            ("npx -y @acme/db@1.2.3", None),
            ("uvx db", Some("db")),
            ("uvx --from db==0.4 serve", None),
            ("docker run -i acme/db:2", Some("a container image")),
            ("docker run -i acme/db@sha256:00", None),
            ("node server.js", None),
        ];
        for (line, expected) in cases {
            let words: Vec<_> = line.split(' ').collect();
            let block = serde_json::json!({"db": {"command": words[0], "args": words[1..]}});
            let servers = read_servers(&block, Path::new(".mcp.json"), Dialect::Claude, &mut Vec::new());
            assert_eq!(unpinned_download(&servers[0]), expected, "{line}");
        }
    }
}
