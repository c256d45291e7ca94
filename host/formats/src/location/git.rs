//! The words that are handed to git. Each is checked as it is made, so none can pass for an option.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::InvalidLocation;
use crate::permission::is_local;

const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

/// Declares text that `$check` has accepted, and put in its one written form.
macro_rules! checked_text {
    ($(#[$attribute:meta])* $name:ident, $check:ident) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            /// The text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidLocation;

            fn from_str(text: &str) -> Result<Self, InvalidLocation> {
                $check(text).map(Self).map_err(InvalidLocation)
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidLocation;

            fn try_from(text: String) -> Result<Self, InvalidLocation> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

checked_text! {
    /// A repository's address. It holds no credential, so it can be shown and shared.
    GitUrl, check_url
}
checked_text! {
    /// A branch, a tag or a commit.
    GitRef, check_ref
}
checked_text! {
    /// The whole id of a commit.
    Commit, check_commit
}
checked_text! {
    /// A relative path that stays inside its root. The default is the root itself.
    #[derive(Default)]
    Subfolder, check_subfolder
}

impl GitUrl {
    /// The repository `owner/repo` on GitHub.
    pub fn on_github(repository: &str) -> Result<Self, InvalidLocation> {
        let is_word = |word: &str, marks: &str| {
            word.contains(|c: char| c.is_ascii_alphanumeric())
                && !word.starts_with('-')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        match repository.strip_suffix(".git").unwrap_or(repository).split_once('/') {
            Some((owner, name)) if is_word(owner, "-_") && is_word(name, "-_.") => {
                Ok(Self(format!("https://github.com/{owner}/{name}.git")))
            }
            _ => Err(InvalidLocation(format!("`{repository}` is not a folder, a URL or GitHub's owner/repo"))),
        }
    }

    /// The repository at an absolute path.
    pub fn of_folder(path: &Path) -> Result<Self, InvalidLocation> {
        let url = Url::from_file_path(path);
        url.map_err(|()| InvalidLocation(format!("{} is not an absolute path", path.display())))?.as_str().parse()
    }

    /// Whether it is on this machine's own disks.
    pub fn is_local(&self) -> bool {
        self.0.starts_with("file:")
    }
}

impl Commit {
    /// Enough digits for a person to tell two apart.
    pub fn short(&self) -> &str {
        &self.0[..12]
    }

    /// git's name for the hash that its repository names objects by.
    pub fn hash(&self) -> &'static str {
        if self.0.len() == SHA1_DIGITS { "sha1" } else { "sha256" }
    }
}

impl Subfolder {
    /// Whether it is the root itself.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The path of `below` within this one.
    #[must_use]
    pub fn join(&self, below: &Self) -> Self {
        Self(format!("{self}/{below}").trim_matches('/').to_owned())
    }
}

impl AsRef<Path> for Subfolder {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

fn check_url(text: &str) -> Result<String, String> {
    let text = text.trim().trim_end_matches('/');
    let unknown = || format!("`{text}` is not a git URL; write https://…, ssh://…, user@host:path or file://…");
    let Some((scheme, rest)) = text.split_once("://") else {
        let is_scp_style =
            text.split_once(':').is_some_and(|(host, path)| !host.contains('/') && !path.starts_with(':'));
        return if is_scp_style { check_words(text, text) } else { Err(unknown()) };
    };
    let authority = rest.split('/').next().unwrap_or_default();
    let login = authority.rsplit_once('@').map(|(login, _)| login);
    // A token can stand where a user's name would, and URLs reach the audit log and lock files.
    if login.is_some_and(|login| scheme != "ssh" || login.contains(':')) {
        return Err("a URL may not hold a name or password; remove it, and let git's credential helper give it".into());
    }
    let url = Url::parse(text).map_err(|_| unknown())?;
    let is_loopback = url.host_str().and_then(|host| Host::parse(host).ok()).is_some_and(|host| is_local(&host));
    match scheme {
        "https" | "ssh" | "file" => check_words(text, authority),
        "http" | "git" if is_loopback => check_words(text, authority),
        "http" | "git" => Err(format!("{text} is not encrypted, so anyone on the way could change it; use https://")),
        _ => Err(unknown()),
    }
}

/// git passes a user, a host and a path on to ssh as arguments.
fn check_words(url: &str, words: &str) -> Result<String, String> {
    if words.split(['@', ':', '[']).any(|word| word.starts_with('-')) {
        return Err(format!("a part of `{url}` starts with `-`, so git could take it for an option"));
    }
    if url.contains(char::is_control) {
        return Err(format!("`{url}` holds a control character"));
    }
    Ok(url.to_owned())
}

fn check_ref(text: &str) -> Result<String, String> {
    let is_forbidden = |c: char| c.is_control() || " ~^:?*[\\".contains(c);
    if text.is_empty() || text.starts_with(['-', '+']) || text.contains(is_forbidden) {
        return Err(format!("`{text}` cannot be a branch, tag or commit"));
    }
    // A server resolves only names, so a short id would mean whichever branch took it for its name.
    if text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) && check_commit(text).is_err() {
        return Err(format!(
            "`{text}` looks like part of a commit's id; give all of its digits, or refs/heads/{text} or refs/tags/{text}"
        ));
    }
    Ok(text.to_owned())
}

fn check_commit(text: &str) -> Result<String, String> {
    let is_whole =
        matches!(text.len(), SHA1_DIGITS | SHA256_DIGITS) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_whole.then(|| text.to_ascii_lowercase()).ok_or_else(|| format!("`{text}` is not the whole id of a commit"))
}

fn check_subfolder(text: &str) -> Result<String, String> {
    let steps: Vec<&str> = text.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
    if text.starts_with('/') || steps.contains(&"..") {
        return Err(format!("`{text}` leads outside its source; give a relative path without `..`"));
    }
    if text.contains(|c: char| c.is_control() || c == '\\') {
        return Err(format!("`{text}` is not a path; write its parts with `/` between them"));
    }
    Ok(steps.join("/"))
}
