//! Which files a plugin may touch, and which it gets private stand-ins for.
//!
//! Every path here is absolute, with no links and no `..`: [`crate::files`] sees to that.

use std::path::{Path, PathBuf};

use plugward_formats::permission::{Anchor, Kind, PathPattern, Right};

use super::protected::protected_depth;
use super::{Cause, Grant, Refusal};

/// What is done to a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Learn that it exists, and its size, times or link target.
    Inspect,
    /// Read a file, or list a folder.
    Read,
    /// Create, change or remove it, or be either end of a file's rename or hard link.
    Write,
    /// Be either end of a folder's or a link's rename, or become a link. All below it changes name.
    Graft,
}

impl Access {
    /// The kind of permission that it needs.
    pub fn kind(self) -> Kind {
        match self {
            Self::Inspect | Self::Read => Kind::Read,
            Self::Write | Self::Graft => Kind::Write,
        }
    }
}

/// Where an allowed path really is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    /// Where it says, among the user's files or the package's.
    Shared,
    /// Where it says, in the plugin's data folder.
    Data,
    /// In the data folder, at this path, standing in for a part of home or temp that is not granted.
    StandIn(PathBuf),
}

impl Grant {
    /// May the plugin do this to `path`, and where is it then?
    pub fn check_path(&self, path: &Path, access: Access) -> Result<Location, Refusal> {
        let kind = access.kind();
        let refuse = |cause| Err(Refusal::new(kind, path.display(), cause));
        if let Some(below) = self.rights.data.as_ref().and_then(|data| path.strip_prefix(data).ok()) {
            let replaces_it = access == Access::Graft && below.as_os_str().is_empty();
            return if replaces_it { refuse(Cause::Forbidden) } else { Ok(Location::Data) };
        }
        if path.starts_with(&self.rights.package) {
            return if kind == Kind::Read { Ok(Location::Shared) } else { refuse(Cause::Forbidden) };
        }
        if access == Access::Inspect && self.is_on_the_way(path) {
            return Ok(Location::Shared);
        }
        let holds = |outer: &Path, inner: &Path| starts_with_any_case(inner, outer);
        if self.places.forbidden.iter().any(|own| holds(own, path) || access == Access::Graft && holds(path, own)) {
            return refuse(Cause::Forbidden);
        }
        let protected = protected_depth(path, access);
        if let Some(stand_in) = self.stand_in(path) {
            // Pretending to write the user's keys or start-up files would hide the attempt.
            let is_users_own = protected.is_some_and(|depth| self.is_high_in_home(path, depth));
            return if is_users_own { refuse(Cause::Protected) } else { Ok(Location::StandIn(stand_in)) };
        }
        self.check(kind, path.display(), |right| self.roots(right, kind).any(|root| path.starts_with(root)))?;
        let names_it = |root: PathBuf| path.starts_with(&root) && Some(root.components().count()) >= protected;
        if self.rights.approved.iter().any(|right| self.roots(right, kind).any(names_it)) {
            Ok(Location::Shared)
        } else {
            refuse(Cause::Protected)
        }
    }

    /// The private path that stands in for `path`, if that is in home or temp and is not granted.
    pub fn stand_in(&self, path: &Path) -> Option<PathBuf> {
        let data = self.rights.data.as_ref()?;
        let home = self.places.home.iter().map(|home| (home, ".home"));
        let temp = self.places.temp.iter().map(|temp| (temp, ".tmp"));
        let (below, private) =
            home.chain(temp).find_map(|(root, private)| Some((path.strip_prefix(root).ok()?, private)))?;
        // The workspace is real even when it is not granted, so that a write to it fails aloud.
        let mut real = self.visible_roots().chain(self.places.forbidden.iter().chain(&self.places.workspace).cloned());
        (!real.any(|root| path.starts_with(root)))
            .then(|| data.join(private).components().chain(below.components()).collect())
    }

    /// Whether something that the plugin can use lies at or below `path`.
    pub fn is_on_the_way(&self, path: &Path) -> bool {
        let places = self.places.workspace.iter().chain(&self.places.home).chain(&self.places.temp);
        self.visible_roots().chain(places.cloned()).any(|root| root.starts_with(path))
    }

    /// Whether the protected part of `path` is one of the user's dot files, and not some cache's.
    fn is_high_in_home(&self, path: &Path, protected_depth: usize) -> bool {
        const DEEPEST_DOT_FILE: usize = 3;
        let is_high = |home: &PathBuf| protected_depth <= home.components().count() + DEEPEST_DOT_FILE;
        self.places
            .home
            .as_ref()
            .is_some_and(|home| path.starts_with(home) && !path.starts_with(home.join(".cache")) && is_high(home))
    }

    fn visible_roots(&self) -> impl Iterator<Item = PathBuf> {
        let own = [&self.rights.package].into_iter().chain(&self.rights.data).cloned();
        own.chain(self.rights.approved.iter().flat_map(|right| self.roots(right, Kind::Read)))
    }

    /// The files and folders that `right` opens for `kind`. A right to write is a right to read.
    fn roots(&self, right: &Right, kind: Kind) -> impl Iterator<Item = PathBuf> {
        let pattern = match (right, kind) {
            (Right::Write(pattern), _) | (Right::Read(pattern), Kind::Read) => Some(pattern),
            _ => None,
        };
        pattern.into_iter().flat_map(|PathPattern { anchor, below }| {
            let start = match anchor {
                Anchor::Workspace => self.places.workspace.as_deref(),
                Anchor::Home => self.places.home.as_deref(),
                Anchor::Transcript => self.places.transcript.as_deref(),
                Anchor::Root => Some(Path::new("/")),
            };
            let is_whole_workspace = *anchor == Anchor::Workspace && below.as_os_str().is_empty();
            let git_folders = self.places.git_folders.iter().filter(move |_| is_whole_workspace).cloned();
            start.map(|start| start.join(below)).into_iter().chain(git_folders)
        })
    }
}

/// On a file system that ignores case, another spelling is the same folder.
fn starts_with_any_case(path: &Path, base: &Path) -> bool {
    let mut names = path.iter();
    base.iter().all(|expected| names.next().is_some_and(|name| name.eq_ignore_ascii_case(expected)))
}
