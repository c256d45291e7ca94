//! Where plugins and marketplaces come from, and how a user names such a place.

mod git;

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use git::{Commit, GitRef, GitUrl, Subfolder};

/// Why some text does not name a place, and how to write it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidLocation(String);

/// A place that holds a plugin or a marketplace, in any of its versions.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Location {
    /// A folder on this machine.
    Folder {
        /// Its real path.
        path: PathBuf,
    },
    /// A git repository.
    Git {
        /// Where to fetch it.
        url: GitUrl,
        /// The folder within it.
        #[serde(default, skip_serializing_if = "Subfolder::is_root")]
        path: Subfolder,
    },
    /// A repository in an OCI registry.
    Oci {
        /// `HOST/NAME`, with no tag.
        repository: String,
    },
}

impl Location {
    /// A folder within this place.
    pub fn join(self, folder: &Subfolder) -> Result<Self, InvalidLocation> {
        match self {
            whole if folder.is_root() => Ok(whole),
            Self::Git { url, path } => Ok(Self::Git { url, path: path.join(folder) }),
            Self::Oci { .. } => {
                Err(InvalidLocation(format!("{self} is one plugin, and has no folders to choose from")))
            }
            Self::Folder { path: root } => match real_folder(&root.join(folder))? {
                path if path.starts_with(&root) => Ok(Self::Folder { path }),
                _ => Err(InvalidLocation(format!("`{folder}` is a link to something outside {}", root.display()))),
            },
        }
    }

    /// The last part of its path, which names whatever lies there and does not name itself.
    pub fn name(&self) -> String {
        let whole = self.to_string();
        whole.trim_end_matches(".git").trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default().to_owned()
    }

    /// Whether it is on this machine's own disks.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Folder { .. } => true,
            Self::Git { url, .. } => url.is_local(),
            Self::Oci { .. } => false,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder { path } => path.display().fmt(f),
            Self::Git { url, path } if path.is_root() => url.fmt(f),
            Self::Git { url, path } => write!(f, "{url}//{path}"),
            Self::Oci { repository } => write!(f, "oci://{repository}"),
        }
    }
}

/// A place, and the version of it to follow.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// The place.
    pub location: Location,
    /// A branch, tag or commit, or an image's tag or digest. Without one, the default is followed.
    pub reference: Option<String>,
}

impl Address {
    /// Reads a folder, a git URL, `owner/repo` or `oci://…`. `reference` is one that was given apart from it.
    pub fn parse(typed: &str, reference: Option<&str>) -> Result<Self, InvalidLocation> {
        let (location, written) = match typed.strip_prefix("oci://") {
            Some(image) => parse_image(image),
            None if is_path(typed) => (parse_path(Path::new(typed), reference.is_some())?, None),
            None => parse_git(typed)?,
        };
        if let Some((written, given)) = written.zip(reference).filter(|(written, given)| written != given) {
            return Err(InvalidLocation(format!("both `{written}` and `{given}` name a version; give one")));
        }
        let reference = reference.or(written).map(str::to_owned);
        if let (Location::Git { .. }, Some(reference)) = (&location, &reference) {
            reference.parse::<GitRef>()?;
        }
        Ok(Self { location, reference })
    }
}

fn is_path(typed: &str) -> bool {
    typed.starts_with(['/', '.', '~']) || !typed.contains(['/', ':']) || Path::new(typed).exists()
}

/// A folder is read as it lies, unless it is a bare repository or a ref is wanted from it.
fn parse_path(typed: &Path, has_reference: bool) -> Result<Location, InvalidLocation> {
    let path = real_folder(typed)?;
    if has_reference || path.join("HEAD").is_file() && path.join("objects").is_dir() {
        return Ok(Location::Git { url: GitUrl::of_folder(&path)?, path: Subfolder::default() });
    }
    Ok(Location::Folder { path })
}

fn real_folder(typed: &Path) -> Result<PathBuf, InvalidLocation> {
    let shown = typed.display();
    match typed.canonicalize() {
        Ok(path) if path.is_dir() => Ok(path),
        Ok(_) => Err(InvalidLocation(format!("{shown} is not a folder; give the folder that holds the manifest"))),
        Err(error) => Err(InvalidLocation(format!("cannot open {shown}: {error}"))),
    }
}

fn parse_image(image: &str) -> (Location, Option<&str>) {
    let (tagged, digest) = split_off(image, "@");
    // A colon before the last slash is the registry's port.
    let tag = tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let repository = tag.map_or(tagged, |(repository, _)| repository).to_owned();
    (Location::Oci { repository }, digest.or(tag.map(|(_, tag)| tag)))
}

/// `URL[//FOLDER][#REF]`, `OWNER/REPO[/FOLDER][#REF]`, or a folder's address in GitHub's web pages.
fn parse_git(typed: &str) -> Result<(Location, Option<&str>), InvalidLocation> {
    let (place, mut reference) = split_off(typed, "#");
    let on_github = ["https://github.com/", "github.com/"].iter().find_map(|site| place.strip_prefix(site));
    let (url, folder) = match on_github.or((!place.contains(':')).then_some(place)) {
        Some(short) => {
            let (short, after_at) = split_off(short, "@");
            reference = reference.or(after_at);
            let (repository, mut folder) =
                short.split_at(short.match_indices('/').nth(1).map_or(short.len(), |it| it.0));
            if let Some(page) = folder.strip_prefix("/tree/").filter(|_| on_github.is_some()) {
                let (branch, below) = split_off(page, "/");
                (reference, folder) = (Some(branch), below.unwrap_or_default());
            }
            (GitUrl::on_github(repository)?, folder)
        }
        None => {
            let after_scheme = place.find("://").map_or(0, |at| at + "://".len());
            let (url, folder) =
                place.split_at(place[after_scheme..].find("//").map_or(place.len(), |at| after_scheme + at));
            (url.parse()?, folder)
        }
    };
    Ok((Location::Git { url, path: folder.trim_start_matches('/').parse()? }, reference))
}

fn split_off<'a>(text: &'a str, separator: &str) -> (&'a str, Option<&'a str>) {
    text.split_once(separator).map_or((text, None), |(head, tail)| (head, Some(tail)))
}

/// What a source was at the moment of an install. It is enough to fetch the same bytes again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// The commit that held the plugin's files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// The commit that held the marketplace's entry for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marketplace_commit: Option<Commit>,
    /// The digest of its manifest in a registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_place_comes_to_one() {
        let cases = [
            ("acme/tools", "https://github.com/acme/tools.git", None),
            ("acme/tools@v1", "https://github.com/acme/tools.git", Some("v1")),
            ("github.com/acme/tools.git/", "https://github.com/acme/tools.git", None),
            ("acme/tools/kits/a#next", "https://github.com/acme/tools.git//kits/a", Some("next")),
            (
                "https://github.com/acme/tools/tree/main/kits/a",
                "https://github.com/acme/tools.git//kits/a",
                Some("main"),
            ),
            ("https://github.com/acme/tools.git//kits/a", "https://github.com/acme/tools.git//kits/a", None),
            ("git@example.com:a/b.git//c#fix/d", "git@example.com:a/b.git//c", Some("fix/d")),
            ("ssh://git@example.com:22/a/", "ssh://git@example.com:22/a", None),
            ("file:///srv/a//b/./c/", "file:///srv/a//b/c", None),
            ("oci://localhost:5000/a/b", "oci://localhost:5000/a/b", None),
            ("oci://localhost:5000/a:1.0", "oci://localhost:5000/a", Some("1.0")),
            ("oci://example.com/a:1@sha256:00", "oci://example.com/a", Some("sha256:00")),
        ];
        for (typed, location, reference) in cases {
            let address = Address::parse(typed, None).unwrap();
            assert_eq!((&*address.location.to_string(), address.reference.as_deref()), (location, reference));
        }
    }

    #[test]
    fn what_git_could_take_for_an_option_or_a_command_is_refused() {
        let cases = [
            ("--upload-pack=x:y", "starts with `-`"),
            ("-a/b", "owner/repo"),
            ("ssh://-oProxyCommand=x/a", "starts with `-`"),
            ("git@-host:a", "starts with `-`"),
            ("host:-a", "starts with `-`"),
            ("ext::sh", "is not a git URL"),
            ("ftp://example.com/a", "is not a git URL"),
            ("http://example.com/a", "not encrypted"),
            ("https://me:secret@example.com/a", "credential helper"),
            ("acme/tools#--force", "cannot be a branch"),
            ("acme/tools#a:b", "cannot be a branch"),
            ("acme/tools#1a2b3c4", "all of its digits"),
            ("acme/tools/../other", "leads outside"),
        ];
        for (typed, cause) in cases {
            let message = Address::parse(typed, None).unwrap_err().to_string();
            assert!(message.contains(cause) && !message.contains("secret"), "{typed}: {message}");
        }
    }
}
