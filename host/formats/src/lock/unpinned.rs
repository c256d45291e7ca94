//! What a pin cannot cover: code that a server downloads as it starts.

use std::path::Path;

use crate::mcp::{Server, Transport};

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
