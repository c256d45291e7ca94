//! The one way from a path that a plugin names to a file that it may use.
//!
//! Links are followed here, by hand, so that the grant judges the real target. The target's folder
//! is then opened without following any link, so a link swapped in after the check leads nowhere.

mod names;
mod quota;

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use cap_std::fs::Dir;
use plugward_formats::permission::Kind;
use rustix::fs::readlinkat_raw;
use rustix::io::Errno;

pub use names::{hard_link, rename};
pub use quota::Quota;

use crate::Confinement;
use crate::grant::{Access, Cause, Grant, Location, Refusal, is_protected_path};

/// The most links in one path, as on Linux.
const MAX_LINKS: usize = 40;

/// The most names in one path and its links together. No deadline can interrupt the walk.
const MAX_NAMES: usize = 512;

/// Whether a link at the very end of a path is followed, or is itself the target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LastLink {
    /// Act on what it points to.
    Follow,
    /// Act on the link.
    Keep,
}

/// A checked entry, which need not exist. Act on `name` in `folder`, and never follow a link.
#[derive(Debug)]
pub struct Target {
    /// Its path as the plugin knows it, with no links.
    pub path: PathBuf,
    /// The folder that really holds it.
    pub folder: Dir,
    /// One component.
    pub name: OsString,
    /// Whether it lies in the plugin's data folder, where nothing is protected. So a folder must
    /// not be renamed, nor a file linked, between a private target and one that is not.
    pub is_private: bool,
}

/// Why a path gave no target.
#[derive(Debug, thiserror::Error)]
pub enum PathError {
    /// The grant does not allow it. The refusal is recorded.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The file system's own answer.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Resolves the absolute `path`, checks `access` to it, and opens its folder.
pub fn resolve(confinement: &Confinement, path: &Path, access: Access, last: LastLink) -> Result<Target, PathError> {
    locate(&confinement.grant, path, access, last).inspect_err(|error| {
        if let PathError::Refused(refusal) = error {
            confinement.record(refusal.clone());
        }
    })
}

/// [`resolve`], for a caller that records the refusal itself.
pub(crate) fn locate(grant: &Grant, path: &Path, access: Access, last: LastLink) -> Result<Target, PathError> {
    if let Some(target) = locate_plain(grant, path, access, last) {
        return Ok(target?);
    }
    // `link/` and `link/.` name what the link points to, which must be a folder.
    let bytes = path.as_os_str().as_encoded_bytes();
    let names_folder = bytes.ends_with(b"/") || bytes.ends_with(b"/.");
    let path = follow_links(grant, path, access, if names_folder { LastLink::Follow } else { last })?;
    let target = place(grant, &path, access).or_else(|error| {
        // Whoever can use a link's target may see the link, as `realpath` has to.
        let leads_inside = || locate(grant, &path, access, LastLink::Follow).is_ok();
        let is_seen = access == Access::Inspect && last == LastLink::Keep && path.is_symlink() && leads_inside();
        if is_seen { Ok(open_target(&path, &path, false)?) } else { Err(error) }
    })?;
    if names_folder && target.folder.symlink_metadata(&target.name).is_ok_and(|found| !found.is_dir()) {
        return Err(io::Error::from(Errno::NOTDIR).into());
    }
    Ok(target)
}

/// The short way for the usual path, which is granted as it stands and holds no link.
fn locate_plain(grant: &Grant, path: &Path, access: Access, last: LastLink) -> Option<io::Result<Target>> {
    let mut names = path.as_os_str().as_encoded_bytes().strip_prefix(b"/")?.split(|&byte| byte == b'/');
    if names.any(|name| matches!(name, b"" | b"." | b"..")) || grant.stand_in(path).is_some() {
        return None;
    }
    let is_link = |target: &Target| readlinkat_raw(&target.folder, &target.name, &mut [0]).is_ok();
    match open_target(path, path, grant.check_path(path, access).ok()? == Location::Data) {
        Ok(target) if last == LastLink::Keep || !is_link(&target) => Some(Ok(target)),
        Err(error) if error.kind() == io::ErrorKind::NotFound && access.kind() == Kind::Read => Some(Err(error)),
        _ => None,
    }
}

/// Checks a path that holds no links, and finds where it really is.
fn place(grant: &Grant, path: &Path, access: Access) -> Result<Target, PathError> {
    let stand_in = match grant.check_path(path, access)? {
        Location::Data => return Ok(open_target(path, path, true)?),
        Location::StandIn(stand_in) => Some(stand_in),
        // A folder on the way that the user lacks may be one that the plugin made for itself.
        Location::Shared => grant.stand_in(path).filter(|_| path.symlink_metadata().is_err()),
    };
    if let Some(stand_in) = stand_in {
        prepare_stand_in(grant, path, &stand_in, access)?;
        return Ok(open_target(path, &stand_in, true)?);
    }
    // Such a folder has to be real before something granted can be made in it.
    if access.kind() == Kind::Write
        && let Some(folder) = path.parent().filter(|folder| !folder.exists())
        && grant.stand_in(folder).is_some_and(|stand_in| stand_in.is_dir())
    {
        fs::create_dir_all(folder)?;
    }
    Ok(open_target(path, path, false)?)
}

fn open_target(path: &Path, real: &Path, is_private: bool) -> io::Result<Target> {
    let folder = open_folder(real.parent().unwrap_or(real))?;
    let name = real.file_name().unwrap_or(OsStr::new(".")).to_owned();
    Ok(Target { path: path.to_owned(), folder, name, is_private })
}

/// Removes links, `.` and `..`, seeing the file system as the plugin does.
fn follow_links(grant: &Grant, path: &Path, access: Access, last: LastLink) -> Result<PathBuf, PathError> {
    let mut resolved = PathBuf::from("/");
    let mut rest = path.to_owned();
    let mut names = 0;
    for _ in 0..=MAX_LINKS {
        let mut components = rest.components();
        let link = loop {
            match components.next() {
                None => return Ok(resolved),
                Some(Component::RootDir | Component::Prefix(_)) => resolved = "/".into(),
                Some(Component::CurDir) => {}
                Some(Component::ParentDir) => _ = resolved.pop(),
                Some(Component::Normal(_)) if names == MAX_NAMES => {
                    return Err(io::Error::from(Errno::NAMETOOLONG).into());
                }
                Some(Component::Normal(name)) => {
                    names += 1;
                    resolved.push(name);
                    let is_last = components.clone().next().is_none();
                    if (last == LastLink::Follow || !is_last)
                        && let Some(link) = read_link(grant, &resolved)
                    {
                        // A link named `.env` is as secret as the file that it stands for.
                        if is_last && is_protected_path(&resolved, access) {
                            grant.check_path(&resolved, access)?;
                        }
                        break link;
                    }
                }
            }
        };
        resolved.pop();
        rest = link.components().chain(components).collect();
    }
    Err(io::Error::from(Errno::LOOP).into())
}

/// A real link is followed even where it is not granted, since home or a granted path may be known
/// by one. That gives nothing away: the grant then judges where it leads.
fn read_link(grant: &Grant, path: &Path) -> Option<PathBuf> {
    match grant.stand_in(path) {
        Some(stand_in) if !grant.is_on_the_way(path) && stand_in.symlink_metadata().is_ok() => {
            fs::read_link(stand_in).ok()
        }
        // These links would be read as the host, and lead to the host's files.
        _ if path.starts_with("/proc") => None,
        _ => fs::read_link(path).ok(),
    }
}

/// Mirrors the folders that the plugin can see exist, and refuses to read what only really exists.
fn prepare_stand_in(grant: &Grant, path: &Path, stand_in: &Path, access: Access) -> Result<(), PathError> {
    if stand_in.symlink_metadata().is_ok() {
        return Ok(());
    }
    let is_seen = grant.is_on_the_way(path) && path.is_dir();
    if matches!(access, Access::Inspect | Access::Read) && !is_seen {
        let cause = if path.symlink_metadata().is_ok() {
            Cause::NotGranted
        } else {
            return Err(io::Error::from(Errno::NOENT).into());
        };
        return Err(Refusal::new(access.kind(), path.display(), cause).into());
    }
    let (real_folder, folder) = if is_seen { (Some(path), Some(stand_in)) } else { (path.parent(), stand_in.parent()) };
    if let (Some(data), Some(real_folder), Some(folder)) = (&grant.rights.data, real_folder, folder)
        && real_folder.is_dir()
        && let Ok(below) = folder.strip_prefix(data)
    {
        open_folder(data)?.create_dir_all(below)?;
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn open_folder(path: &Path) -> io::Result<Dir> {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    Ok(openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?.into())
}

#[cfg(not(target_os = "linux"))]
fn open_folder(path: &Path) -> io::Result<Dir> {
    use cap_fs_ext::DirExt;
    let root = Dir::open_ambient_dir("/", cap_std::ambient_authority())?;
    path.iter().skip(1).try_fold(root, |folder, name| folder.open_dir_nofollow(name))
}

#[cfg(test)]
mod tests;
