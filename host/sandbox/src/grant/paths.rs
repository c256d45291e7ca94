//! Which files a plugin may touch, and which it gets private stand-ins for.
//!
//! Every path here is absolute, with no links and no `..`: [`crate::files`] sees to that.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use plugward_formats::permission::{Anchor, Kind, PathPattern, Right};

use super::protected::protected_depth;
use super::system::{DEVICES, KERNEL_FOLDERS, MACHINE_FACTS, SYSTEM_ROOTS, TOOLCHAIN_ROOTS};
use super::{Cause, Grant, Places, Refusal};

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

/// The folders in a plugin's data that stand in for home and for temp.
const PRIVATE_HOME: &str = ".home";
const PRIVATE_TEMP: &str = ".tmp";

impl Grant {
    /// May the plugin do this to `path`, and where is it then?
    pub fn check_path(&self, path: &Path, access: Access) -> Result<Location, Refusal> {
        let kind = access.kind();
        let refuse = |cause| Err(Refusal::new(kind, path.display(), cause));
        if let Some(below) = self.rights.data.as_ref().and_then(|data| below(data, path)) {
            let replaces_it = access == Access::Graft && below.as_os_str().is_empty();
            return if replaces_it { refuse(Cause::Forbidden) } else { Ok(Location::Data) };
        }
        if holds(&self.rights.package, path) {
            return if kind == Kind::Read { Ok(Location::Shared) } else { refuse(Cause::Forbidden) };
        }
        let is_off_limits =
            |own: &PathBuf| holds_in_any_case(own, path) || access == Access::Graft && holds_in_any_case(path, own);
        // plugward keeps the transcripts of its own sessions, and many skills, in its own folders.
        let is_lent = || self.places.transcript.as_deref() == Some(path) || self.is_lent(path);
        let is_off_limits = self.places.forbidden.iter().any(is_off_limits) && !(kind == Kind::Read && is_lent());
        if !is_off_limits && kind == Kind::Read && self.is_system(path) {
            return Ok(Location::Shared);
        }
        let verdict =
            if is_off_limits || is_the_kernels(path) { Err(Cause::Forbidden) } else { self.check_rights(path, access) };
        match verdict {
            Ok(Location::StandIn(_)) | Err(_) if access == Access::Inspect && self.is_on_the_way(path) => {
                Ok(Location::Shared)
            }
            verdict => verdict.or_else(refuse),
        }
    }

    fn check_rights(&self, path: &Path, access: Access) -> Result<Location, Cause> {
        let kind = access.kind();
        let protected = protected_depth(path, access).max(self.toolchain_depth(path, access));
        if let Some(stand_in) = self.stand_in(path) {
            // Pretending to write the user's keys or start-up files would hide the attempt.
            let is_users_own = protected.is_some_and(|depth| self.is_high_in_home(path, depth));
            return if is_users_own { Err(Cause::Protected) } else { Ok(Location::StandIn(stand_in)) };
        }
        let covers = |right: &Right| self.roots(right, kind).any(|root| root.holds(path));
        if !(kind == Kind::Read && self.is_lent(path)) {
            self.check(kind, "", covers).map_err(|refusal| refusal.cause)?;
        }
        let names_it = |depth, right| self.roots(right, kind).any(|root| root.holds(path) && root.depth() >= depth);
        if protected.is_none_or(|depth| self.rights.approved.iter().any(|right| names_it(depth, right))) {
            Ok(Location::Shared)
        } else {
            Err(Cause::Protected)
        }
    }

    fn is_lent(&self, path: &Path) -> bool {
        self.rights.lent.iter().any(|folder| holds(folder, path))
    }

    /// The private path that stands in for `path`, if that is in home or temp and is not granted.
    pub fn stand_in(&self, path: &Path) -> Option<PathBuf> {
        let data = self.rights.data.as_ref()?;
        let home = self.places.home.iter().map(|home| (home, PRIVATE_HOME));
        let temp = self.places.temp.iter().map(|temp| (temp, PRIVATE_TEMP));
        let (below, private) = home.chain(temp).find_map(|(root, private)| Some((below(root, path)?, private)))?;
        // The workspace is real even when it is not granted, so that a write to it fails aloud.
        let is_real = self.places.workspace.iter().chain(&self.places.forbidden).any(|root| holds(root, path))
            || self.granted_roots().any(|root| root.holds(path))
            || self.is_system(path);
        (!is_real).then(|| Root::new(&data.join(private), below).to_path())
    }

    /// The path in the home folder that `path` stands in for, or else `path` itself.
    pub fn stood_in_for(&self, path: PathBuf) -> PathBuf {
        let private = self.rights.data.as_ref().and_then(|data| Root::new(data, PRIVATE_HOME).strip(&path));
        private.zip(self.places.home.as_ref()).map(|(below, home)| Root::new(home, below).to_path()).unwrap_or(path)
    }

    /// Whether something that the plugin can use lies at or below `path`.
    pub fn is_on_the_way(&self, path: &Path) -> bool {
        let mut places = self.places.workspace.iter().chain(&self.places.home).chain(&self.places.temp);
        places.any(|place| holds(path, place))
            || self.granted_roots().any(|root| root.lies_in(path))
            || self.places.has_programs && self.system_roots().any(|root| root.lies_in(path))
    }

    /// The folders of programs that a process may run whatever its rights.
    pub fn program_roots(&self) -> impl Iterator<Item = PathBuf> {
        let system = SYSTEM_ROOTS.iter().map(Root::at);
        system.chain(self.toolchains()).chain(self.own_roots()).map(Root::to_path)
    }

    /// Whether all in one of the [`Self::program_roots`] may be read, as none of the user's folders is mixed in.
    pub fn reads_all_of(&self, root: &Path) -> bool {
        let Places { workspace, home, forbidden, .. } = &*self.places;
        let holds_users = || workspace.iter().chain(home).chain(forbidden).any(|place| holds(root, place));
        self.own_roots().any(|own| own.holds(root))
            || self.check_path(root, Access::Read).is_ok() && self.is_system(root) && !holds_users()
    }

    /// Whether any process may read `path`. A workspace or home below `/usr` is still the user's.
    fn is_system(&self, path: &Path) -> bool {
        let is_in = |place: &Option<PathBuf>| place.as_ref().is_some_and(|place| holds(place, path));
        let is_around_home =
            |root: Root<'_>| is_in(&self.places.home) && self.places.home.as_ref().is_some_and(|home| root.holds(home));
        self.places.has_programs
            && !is_in(&self.places.workspace)
            && self.system_roots().any(|root| root.holds(path) && !is_around_home(root))
    }

    /// How many components a grant must name to change `path`, if that changes a toolchain.
    fn toolchain_depth(&self, path: &Path, access: Access) -> Option<usize> {
        let depth = |root: Root<'_>| match access {
            Access::Write | Access::Graft if root.holds(path) => Some(root.depth()),
            Access::Graft if root.lies_in(path) => Some(path.components().count()),
            _ => None,
        };
        (access.kind() == Kind::Write).then(|| self.toolchains().find_map(depth))?
    }

    /// Whether the protected part of `path` is one of the user's dot files, and not some cache's.
    fn is_high_in_home(&self, path: &Path, protected_depth: usize) -> bool {
        const DEEPEST_DOT_FILE: usize = 3;
        self.places.home.as_ref().is_some_and(|home| {
            let is_high = protected_depth <= home.components().count() + DEEPEST_DOT_FILE;
            is_high && holds(home, path) && !Root::new(home, ".cache").holds(path)
        })
    }

    fn toolchains(&self) -> impl Iterator<Item = Root<'_>> {
        self.places.home.iter().flat_map(|home| TOOLCHAIN_ROOTS.iter().map(|below| Root::new(home, below)))
    }

    fn system_roots(&self) -> impl Iterator<Item = Root<'_>> {
        SYSTEM_ROOTS.iter().chain(DEVICES).chain(MACHINE_FACTS).map(Root::at).chain(self.toolchains())
    }

    fn own_roots(&self) -> impl Iterator<Item = Root<'_>> {
        [&self.rights.package].into_iter().chain(&self.rights.data).map(Root::at)
    }

    fn granted_roots(&self) -> impl Iterator<Item = Root<'_>> {
        self.own_roots().chain(self.rights.approved.iter().flat_map(|right| self.roots(right, Kind::Read)))
    }

    /// Whether all that `right` opens for `kind` lies in what one of `most` opens.
    pub(super) fn opens_only_within(&self, right: &Right, kind: Kind, most: &[Right]) -> bool {
        let is_within = |path: PathBuf| most.iter().flat_map(|it| self.roots(it, kind)).any(|root| root.holds(&path));
        self.roots(right, kind).map(Root::to_path).all(is_within)
    }

    /// The files and folders that `right` opens for `kind`. A right to write is a right to read.
    fn roots<'a>(&'a self, right: &'a Right, kind: Kind) -> impl Iterator<Item = Root<'a>> {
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
            let git_folders = self.places.git_folders.iter().filter(move |_| is_whole_workspace).map(Root::at);
            start.map(|start| Root::new(start, below)).into_iter().chain(git_folders)
        })
    }
}

/// `/dev/shm` is ordinary storage.
fn is_the_kernels(path: &Path) -> bool {
    KERNEL_FOLDERS.iter().any(|folder| holds(folder.as_ref(), path)) && !holds("/dev/shm".as_ref(), path)
}

/// A file or folder, as two halves that are never joined: a process is checked at every system call.
#[derive(Clone, Copy)]
struct Root<'a> {
    start: &'a Path,
    below: &'a Path,
}

impl<'a> Root<'a> {
    fn new(start: &'a Path, below: &'a (impl AsRef<Path> + ?Sized)) -> Self {
        Self { start, below: below.as_ref() }
    }

    fn at(path: &'a impl AsRef<Path>) -> Self {
        Self::new(path.as_ref(), "")
    }

    fn strip(self, path: &Path) -> Option<&Path> {
        below(self.below, below(self.start, path)?)
    }

    fn holds(self, path: &Path) -> bool {
        self.strip(path).is_some()
    }

    fn lies_in(self, path: &Path) -> bool {
        holds(path, self.start) || below(self.start, path).is_some_and(|rest| holds(rest, self.below))
    }

    fn depth(self) -> usize {
        self.start.components().count() + self.below.components().count()
    }

    fn to_path(self) -> PathBuf {
        if self.below.as_os_str().is_empty() { self.start.to_owned() } else { self.start.join(self.below) }
    }
}

/// The rest of `path` after `root`. On paths as plain as these, it is `strip_prefix` without the parsing.
fn below<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let root = root.as_os_str().as_bytes();
    match path.as_os_str().as_bytes().strip_prefix(root.strip_suffix(b"/").unwrap_or(root))? {
        _ if root.is_empty() => Some(path),
        [b'/', rest @ ..] | rest @ [] => Some(OsStr::from_bytes(rest).as_ref()),
        _ => None,
    }
}

fn holds(root: &Path, path: &Path) -> bool {
    below(root, path).is_some()
}

/// On a file system that ignores case, another spelling is the same folder.
fn holds_in_any_case(root: &Path, path: &Path) -> bool {
    let (root, path) = (root.as_os_str().as_bytes(), path.as_os_str().as_bytes());
    let root = root.strip_suffix(b"/").unwrap_or(root);
    path.split_at_checked(root.len())
        .is_some_and(|(start, rest)| start.eq_ignore_ascii_case(root) && matches!(rest, [] | [b'/', ..]))
}
