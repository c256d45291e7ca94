//! What common programs need to behave as they do outside the sandbox. Nothing here grants anything.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use plugward_formats::permission::Kind;
use sha2::{Digest, Sha256};

use super::kernel::Reply;
use super::names;
use super::programs::sealed_file;
use super::request::Request;
use crate::Confinement;
use crate::files::{LastLink, locate};
use crate::grant::{Access, Cause, Grant, Refusal};

/// What toolchains look for in parent folders, home and `/etc`, whatever they were asked to do.
const PROBED_NAMES: &[&str] = &[
    ".bashrc",
    ".curlrc",
    ".editorconfig",
    ".git",
    ".jq",
    ".node-version",
    ".node_libraries",
    ".node_modules",
    ".nvmrc",
    ".python-version",
    ".terminfo",
    ".tool-versions",
    ".wgetrc",
    "HEAD",
    "node_modules",
    "package.json",
    "pyproject.toml",
    "pyvenv.cfg",
    "sitecustomize.py",
];

/// The git settings that shape what git does to a work tree. The rest may hold credentials, or name
/// helpers that do.
const GIT_SETTINGS: &[(&str, &[&str])] = &[
    ("user", &["name", "email"]),
    ("core", &["attributesfile", "autocrlf", "eol", "excludesfile", "filemode", "ignorecase", "quotepath", "safecrlf"]),
    ("init", &["defaultbranch"]),
    ("safe", &["directory"]),
    ("filter \"lfs\"", &["clean", "smudge", "process", "required"]),
];

/// Variables that a confined command has unless it is given others.
pub fn variables(confinement: &Confinement) -> Vec<(&'static str, OsString)> {
    // `git status` would try to refresh the index, which it does well without.
    let mut variables = vec![("GIT_OPTIONAL_LOCKS", "0".into())];
    // `uvx` locks the folder of the user's own tools, which no plugin may write.
    variables.extend(confinement.grant.rights.data.as_ref().map(|data| ("UV_TOOL_DIR", data.join(".uv-tools").into())));
    // By its real name, a temporary file can be an interpreter, or be shown to the user.
    if let Some(temp) = confinement.grant.stand_in("/tmp".as_ref())
        && locate(&confinement.grant, "/tmp".as_ref(), Access::Write, LastLink::Follow).is_ok()
    {
        variables.push(("TMPDIR", temp.into()));
    }
    variables
}

/// Moves Python's cache of the package's modules into the data folder, as the package is read-only.
pub fn relocate(grant: &Grant, path: PathBuf) -> PathBuf {
    let is_cache = |folder: &&Path| folder.as_os_str().as_bytes().ends_with(b"/__pycache__");
    // Every path comes by here, and comparing bytes is quicker than parsing it.
    if path.as_os_str().as_bytes().starts_with(grant.rights.package.as_os_str().as_bytes())
        && let Some(cache) = path.ancestors().take(2).find(is_cache)
        && cache.starts_with(&grant.rights.package)
        && let (Some(data), Ok(name)) = (&grant.rights.data, path.strip_prefix(cache))
    {
        let key = hex::encode(&Sha256::digest(cache.as_os_str().as_bytes())[..8]);
        return data.join(format!(".pycache-{key}")).components().chain(name.components()).collect();
    }
    path
}

/// A harmless version of a file that programs need and that the grant refuses.
pub fn substitute(grant: &Grant, path: &Path) -> Option<io::Result<File>> {
    let in_home = grant.places.home.as_ref().and_then(|home| path.strip_prefix(home).ok()).and_then(Path::to_str);
    let text: String = match (path.to_str()?, in_home) {
        ("/etc/hosts", _) => names::HOSTS.into(),
        ("/etc/resolv.conf", _) => names::RESOLV_CONF.into(),
        ("/etc/gitconfig", _) | (_, Some(".gitconfig" | ".config/git/config")) => {
            harmless_git_settings(&String::from_utf8_lossy(&fs::read(path).ok()?))
        }
        _ => return None,
    };
    Some(sealed_file(text.as_bytes()))
}

fn harmless_git_settings(config: &str) -> String {
    let (mut kept, mut section) = (String::new(), None);
    let joined = config.trim_start_matches('\u{feff}').replace("\\\r\n", "").replace("\\\n", "");
    for mut line in joined.lines().map(str::trim) {
        if let Some(header) = line.strip_prefix('[') {
            let (name, rest) = header.split_once(']').unwrap_or_default();
            section = GIT_SETTINGS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
            line = rest.trim();
        }
        let key = line.split(['=', ' ', '\t']).next().unwrap_or_default().to_ascii_lowercase();
        if let Some((name, _)) = section.filter(|(_, keys)| keys.contains(&key.as_str())) {
            kept.extend(["[", name, "]\n", line, "\n"]);
        }
    }
    kept
}

/// Whether programs try this unasked and do without it. To report it would bury what matters.
pub fn is_routine(grant: &Grant, refusal: &Refusal) -> bool {
    let path = Path::new(&refusal.target);
    // To look up an account that is not in `/etc/passwd`, as bash does, systemd's module starts by opening `/`.
    let is_probed = path == Path::new("/") || path.file_name().is_some_and(|name| PROBED_NAMES.iter().any(|probed| name == *probed));
    let is_in_workspace = grant.places.workspace.as_ref().is_some_and(|workspace| path.starts_with(workspace));
    let is_lookup = refusal.kind == Kind::Read && refusal.cause != Cause::Protected && is_probed && !is_in_workspace;
    is_lookup || path == Path::new("/dev/tty") || path.iter().any(|name| name == "__pycache__")
}

/// Whether the C library tries this socket before it reads `/etc/passwd` or asks a name server.
pub fn is_routine_socket(path: &str) -> bool {
    let path = path.strip_prefix("/var").unwrap_or(path);
    ["/run/nscd/", "/run/systemd/", "/run/avahi-daemon/", "/lib/sss/"].iter().any(|folder| path.starts_with(folder))
}

/// Makes a handler of `SIGCHLD` restart the call that it interrupts. A call that waits for the
/// supervisor can be interrupted, and shells such as dash do not expect that of `fork` or `stat`.
pub fn restart_after_signal(request: &Request<'_>, action: u64) -> io::Result<Reply> {
    if action != 0
        && let Ok([handler, flags]) = request.call.read_words(action)
        && handler as usize > libc::SIG_IGN
    {
        _ = request.call.write(action + 8, &(flags | i64::from(libc::SA_RESTART)));
    }
    Ok(Reply::Proceed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_settings_keep_identity_and_drop_all_that_may_hold_credentials() {
        let config = "\u{feff}[User]\r\n\tName = A \\\r\n B\r\n\tsigningkey = k\r\n[http \"https://x\"]\nextraheader = t\\\n\
                      name = t\n[url \"https://t@x\"]\ninsteadOf = x\n[core] autocrlf\n# name = t\n[include]\npath = x\n";
        assert_eq!(harmless_git_settings(config), "[user]\nName = A  B\n[core]\nautocrlf\n");
    }
}
