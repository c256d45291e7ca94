//! Giving a file another name, which must not move it out from under its protection.

use std::io;
use std::path::Path;

use parking_lot::Mutex;
use rustix::fs::{AtFlags, linkat, renameat};
use rustix::io::Errno;

use super::{LastLink, PathError, Target, resolve};
use crate::Confinement;
use crate::grant::Access;

/// What is allowed depends on whether the source is a file, and a second run of the same plugin
/// could swap a folder in between the look and the act. Only a rename puts a full folder in place.
static RENAMING: Mutex<()> = Mutex::new(());

/// Renames `from` to `to`. Only a file may move into or out of the data folder; for a folder the
/// error is the one for another device, on which programs fall back to copying.
pub fn rename(confinement: &Confinement, from: &Path, to: &Path) -> Result<(), PathError> {
    let _alone = RENAMING.lock();
    let (mut source, mut destination) = both_ends(confinement, from, to, Access::Write)?;
    if !is_file(&source)? {
        (source, destination) = both_ends(confinement, from, to, Access::Graft)?;
        same_side(&source, &destination)?;
    }
    Ok(renameat(&source.folder, &source.name, &destination.folder, &destination.name).map_err(io::Error::from)?)
}

/// Makes `to` another name of the regular file `from`. Both must be writable, as a write through
/// either reaches the other.
pub fn hard_link(confinement: &Confinement, from: &Path, to: &Path) -> Result<(), PathError> {
    let _alone = RENAMING.lock();
    let (source, destination) = both_ends(confinement, from, to, Access::Write)?;
    same_side(&source, &destination)?;
    let linked = if is_file(&source)? {
        linkat(&source.folder, &source.name, &destination.folder, &destination.name, AtFlags::empty())
    } else {
        Err(Errno::PERM)
    };
    Ok(linked.map_err(io::Error::from)?)
}

fn both_ends(confinement: &Confinement, from: &Path, to: &Path, access: Access) -> Result<(Target, Target), PathError> {
    Ok((resolve(confinement, from, access, LastLink::Keep)?, resolve(confinement, to, access, LastLink::Keep)?))
}

fn is_file(target: &Target) -> io::Result<bool> {
    Ok(target.folder.symlink_metadata(&target.name)?.is_file())
}

fn same_side(source: &Target, destination: &Target) -> io::Result<()> {
    if source.is_private == destination.is_private { Ok(()) } else { Err(Errno::XDEV.into()) }
}
