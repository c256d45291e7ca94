//! What the kernel lets a command reach by itself: reading and running its own files and the system's.
//!
//! Landlock cannot leave a secret out of a folder, so it is given no folder of the user's.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{ABI, Access, AccessFs, AccessNet, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, fstat, open, openat2};
use rustix::io::Errno;

use super::request::Entry;
use crate::files::LastLink;
use crate::grant::{Grant, SYSTEM_ROOTS};

/// Files outside the program roots that nearly every program opens as it starts.
const OFTEN_READ: [&str; 4] = ["/etc/ld.so.cache", "/etc/locale.alias", "/etc/nsswitch.conf", "/etc/passwd"];

/// Where most of the paths that a starting program names lie.
const LIBRARIES: [&str; 2] = ["/usr/", "/lib/"];

const PINNED: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// The files and folders in a command's ruleset.
#[derive(Default)]
pub struct Reach {
    /// Each with its inode, to which its rule is tied.
    roots: Vec<(PathBuf, u64)>,
    /// Whether the grant lets the command read all that is in them. A workspace below `/usr` spoils that.
    is_all_granted: bool,
    libraries: Vec<(&'static str, OwnedFd)>,
}

impl Reach {
    /// The reach of `grant`, and its ruleset.
    pub fn new(grant: &Grant) -> io::Result<(Self, OwnedFd)> {
        let mut roots = Vec::new();
        let mut build = || {
            let mut ruleset = Ruleset::default()
                .handle_access(AccessFs::from_all(ABI::V6))?
                .handle_access(AccessNet::from_all(ABI::V6))?
                .scope(Scope::from_all(ABI::V6))?
                .create()?;
            for root in grant.program_roots().chain(OFTEN_READ.map(Into::into)) {
                let pinned = openat2(CWD, &root, PINNED, Mode::empty(), ResolveFlags::NO_SYMLINKS);
                if let Ok((stat, pinned)) = pinned.and_then(|pinned| Ok((fstat(&pinned)?, pinned))) {
                    ruleset = ruleset.add_rule(PathBeneath::new(pinned, AccessFs::from_read(ABI::V6)))?;
                    roots.push((root, stat.st_ino));
                }
            }
            Ok::<Option<OwnedFd>, landlock::RulesetError>(ruleset.into())
        };
        let ruleset = build().map_err(io::Error::other)?.ok_or_else(|| io::Error::other("Landlock is off"))?;
        let is_all_granted = roots.iter().all(|(root, _)| grant.reads_all_of(root));
        let libraries = LIBRARIES.into_iter().filter(|_| is_all_granted);
        let libraries = libraries.filter_map(|root| Some((root, open(root, PINNED, Mode::empty()).ok()?))).collect();
        Ok((Self { roots, is_all_granted, libraries }, ruleset))
    }

    /// Finds a path in one system call, if the kernel sees it stay among the system's libraries, all
    /// of which are granted. Any other path has to be walked.
    pub fn find_library(&self, path: &Path, last: LastLink) -> Option<io::Result<OwnedFd>> {
        let path = path.as_os_str().as_encoded_bytes();
        let (folder, below) =
            self.libraries.iter().find_map(|(root, folder)| Some((folder, path.strip_prefix(root.as_bytes())?)))?;
        let flags = if last == LastLink::Keep { PINNED | OFlags::NOFOLLOW } else { PINNED };
        match openat2(folder, below, flags, Mode::empty(), ResolveFlags::BENEATH) {
            found @ (Ok(_) | Err(Errno::NOENT)) if !below.is_empty() => Some(found.map_err(Into::into)),
            _ => None,
        }
    }

    pub fn holds(&self, real: &Path) -> bool {
        self.roots.iter().any(|(root, _)| real.starts_with(root))
    }

    /// Whether the kernel may be left to open `written` for reading, which is several times faster
    /// than handing over a descriptor. It will find `entry`; and if the caller swaps the path first,
    /// it finds nothing that the grant does not allow.
    pub fn may_open(&self, written: &Path, entry: &Entry) -> bool {
        let Some(path) = entry.path.as_deref().filter(|_| self.is_all_granted) else { return false };
        let is_system = |path: &Path| SYSTEM_ROOTS.iter().any(|root| path.starts_with(root));
        let passes_no_stand_in = written == path || is_system(written) && (is_system(path) || path.starts_with("/etc"));
        let is_under = |(root, inode): &(PathBuf, u64)| match path.strip_prefix(root) {
            Ok(below) => !below.as_os_str().is_empty() || entry.stat().is_ok_and(|stat| stat.st_ino == *inode),
            Err(_) => false,
        };
        passes_no_stand_in && self.roots.iter().any(is_under)
    }
}
