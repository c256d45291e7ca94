//! Paths that no wide grant covers: secrets, and files that other programs later execute.
//!
//! Protection goes by name, at any depth and in any case, so it holds for files made later.

use std::path::Path;

use super::Access;

/// Neither read nor written. Each entry is a run of path components.
const SECRETS: &[&[&str]] = &[
    &[".afk", "config"],
    &[".aws"],
    &[".azure"],
    &[".cargo", "credentials"],
    &[".cargo", "credentials.toml"],
    &[".claude", ".credentials.json"],
    &[".claude.json"],
    &[".codex", "auth.json"],
    &[".config", "gcloud"],
    &[".config", "gh"],
    &[".config", "git", "credentials"],
    &[".config", "muse", "auth.json"],
    &[".docker", "config.json"],
    &[".gemini", "oauth_creds.json"],
    &[".git-credentials"],
    &[".gnupg"],
    &[".kube"],
    &[".local", "share", "keyrings"],
    &[".netrc"],
    &[".npmrc"],
    &[".password-store"],
    &[".pgpass"],
    &[".pypirc"],
    &[".ssh"],
    &["afk.env"],
    &["id_dsa"],
    &["id_ecdsa"],
    &["id_ecdsa_sk"],
    &["id_ed25519"],
    &["id_ed25519_sk"],
    &["id_rsa"],
];

const KEY_SUFFIXES: &[&str] = &[".jks", ".key", ".keystore", ".p12", ".pem", ".pfx", ".ppk"];

const EXAMPLE_SUFFIXES: &[&str] = &[".defaults", ".dist", ".example", ".sample", ".template"];

/// Read, but not written: an agent, editor or shell runs what these say, outside the sandbox.
const EXECUTED: &[&[&str]] = &[
    &[".afk", "agents"],
    &[".afk", "plugins"],
    &[".afk", "settings.json"],
    &[".afk", "skills"],
    &[".agents", "plugins"],
    &[".agents", "skills"],
    &[".bash_aliases"],
    &[".bash_login"],
    &[".bash_logout"],
    &[".bash_profile"],
    &[".bashrc"],
    &[".cargo", "bin"],
    &[".cargo", "config.toml"],
    &[".claude", "agents"],
    &[".claude", "commands"],
    &[".claude", "hooks"],
    &[".claude", "plugins"],
    &[".claude", "settings.json"],
    &[".claude", "settings.local.json"],
    &[".claude", "skills"],
    &[".codex", "agents"],
    &[".codex", "config.toml"],
    &[".codex", "hooks.json"],
    &[".codex", "plugins"],
    &[".codex", "skills"],
    &[".config", "autostart"],
    &[".config", "fish"],
    &[".config", "git"],
    &[".config", "muse"],
    &[".config", "systemd"],
    &[".gemini", "extensions"],
    &[".gemini", "settings.json"],
    &[".gemini", "skills"],
    &[".gitconfig"],
    &[".githooks"],
    &[".github", "workflows"],
    &[".husky"],
    &[".local", "bin"],
    &[".mcp.json"],
    &[".muse", "hooks.json"],
    &[".muse", "skills"],
    &[".pre-commit-config.yaml"],
    &[".profile"],
    &[".vscode", "mcp.json"],
    &[".vscode", "settings.json"],
    &[".vscode", "tasks.json"],
    &[".zlogin"],
    &[".zprofile"],
    &[".zshenv"],
    &[".zshrc"],
    &["afk.config.json"],
];

/// What git executes or follows, at any depth in a git folder: submodules and work trees have their own.
const EXECUTED_BY_GIT: &[&str] = &["commondir", "config", "config.worktree", "gitdir", "git-rebase-todo", "hooks"];

/// Whether this access to `path` needs a grant that names it.
pub fn is_protected_path(path: &Path, access: Access) -> bool {
    protected_depth(path, access).is_some()
}

/// How many components of `path` a grant must name to allow `access`, if it is protected.
pub(super) fn protected_depth(path: &Path, access: Access) -> Option<usize> {
    if access == Access::Inspect {
        return None;
    }
    let lowered = path.to_string_lossy().to_lowercase();
    let names: Vec<&str> = lowered.trim_end_matches('/').split('/').collect();
    let guards_contents = match access {
        Access::Graft => leads_to_protected(&names),
        // A file named `.git` sends git to a folder of the writer's choice.
        Access::Write => names.last() == Some(&".git"),
        Access::Inspect | Access::Read => false,
    };
    if guards_contents {
        return Some(names.len());
    }
    (1..=names.len()).rev().find(|&depth| {
        let names = &names[..depth];
        is_secret(names) || access != Access::Read && is_executed(names)
    })
}

fn is_secret(names: &[&str]) -> bool {
    let ends_in =
        |suffixes: &[&str]| names.last().is_some_and(|name| suffixes.iter().any(|suffix| name.ends_with(suffix)));
    let is_env_file = names.last().is_some_and(|name| name.starts_with(".env")) && !ends_in(EXAMPLE_SUFFIXES);
    // Every Python environment has this list of public certificates, and cannot use TLS without it.
    let is_key = ends_in(KEY_SUFFIXES) && !names.ends_with(&["certifi", "cacert.pem"]);
    is_env_file || is_key || SECRETS.iter().any(|secret| names.ends_with(secret))
}

fn is_executed(names: &[&str]) -> bool {
    let by_git = matches!(inside_git(names), Some([first, ..]) if !matches!(*first, "refs" | "logs"))
        && names.last().is_some_and(|name| EXECUTED_BY_GIT.contains(name));
    by_git || EXECUTED.iter().any(|executed| names.ends_with(executed))
}

/// Whether moving a folder to or from here would change what is protected inside it.
fn leads_to_protected(names: &[&str]) -> bool {
    let starts = |entry: &&[&str]| (1..entry.len()).any(|length| names.ends_with(&entry[..length]));
    inside_git(names).is_some() || SECRETS.iter().chain(EXECUTED).any(starts)
}

/// The components below the outermost `.git`.
fn inside_git<'a>(names: &'a [&'a str]) -> Option<&'a [&'a str]> {
    names.iter().position(|name| *name == ".git").map(|git| &names[git + 1..])
}
