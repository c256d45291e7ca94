//! Packages and marketplaces' repositories: folders that appear whole, and then never change.
//!
//! Each is built under `staging`, flushed to disk and renamed into place. Only then may a record name it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use plugward_formats::dirs;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{Digest, Staged, Staging, Store};

pub(super) const PACKAGES: &str = "packages";
pub(super) const REPOSITORIES: &str = "repositories";
pub(super) const STAGING: &str = "staging";

/// Up to this many files and folders are flushed one by one. One flush of the whole file system is
/// quicker for more, but also waits for what other programs have written.
const MAX_SINGLE_FLUSHES: usize = 32;

/// A hold on the store. While any process has one, nothing is collected.
pub(crate) struct Work<'a> {
    store: &'a Store,
    lock: File,
}

impl Store {
    pub fn package_folder(&self, digest: &Digest) -> PathBuf {
        self.root.join(PACKAGES).join(digest.hex())
    }

    pub fn repository_folder(&self, key: &Digest) -> PathBuf {
        self.root.join(REPOSITORIES).join(key.hex())
    }

    pub fn begin_work(&self) -> Result<Work<'_>> {
        let lock = self.lock_file()?;
        lock.lock_shared().with_context(|| format!("cannot lock {}", self.root.display()))?;
        Ok(Work { store: self, lock })
    }

    pub(super) fn lock_file(&self) -> Result<File> {
        let open = || File::options().create(true).truncate(false).read(true).write(true).open(self.root.join("lock"));
        let made = dirs::create_private(&self.root.join(STAGING));
        made.and_then(|()| open()).with_context(|| format!("cannot write to {}", self.root.display()))
    }

    /// An empty folder inside the store, so that a rename can keep it. It goes when it is dropped.
    pub(super) fn scratch(&self) -> Result<TempDir> {
        let staging = self.root.join(STAGING);
        TempDir::new_in(&staging).with_context(|| format!("cannot write to {}", staging.display()))
    }

    /// Deletes a folder, which is never seen in part under its own name.
    pub(super) fn discard(&self, folder: &Path) -> Result<()> {
        fs::rename(folder, self.scratch()?.path()).with_context(|| format!("cannot delete {}", folder.display()))
    }
}

impl Work<'_> {
    pub fn scratch(&self) -> Result<TempDir> {
        self.store.scratch()
    }

    /// Starts a package whose root messages call `shown`.
    pub fn stage(&self, shown: impl Into<PathBuf>) -> Result<Staging> {
        Ok(Staging::new(self.scratch()?, shown.into()))
    }

    /// Makes a package of all that `folder` holds.
    pub fn stage_folder(&self, folder: &Path) -> Result<Staged> {
        let mut staging = self.stage(folder)?;
        staging.add_folder(folder)?;
        staging.finish(None)
    }

    /// Moves packages into place. One that is there already stays, unless it is damaged.
    pub fn keep<'a>(&self, packages: impl IntoIterator<Item = &'a Staged>) -> Result<()> {
        let mut moves: Vec<(&Path, PathBuf)> = Vec::new();
        for staged in packages {
            let digest = staged.listing.digest();
            let destination = self.store.package_folder(&digest);
            if self.store.verify(&digest).is_err() && moves.iter().all(|(_, other)| *other != destination) {
                if destination.exists() {
                    self.store.discard(&destination)?;
                }
                moves.push((staged.path(), destination));
            }
        }
        self.publish(PACKAGES, &moves)
    }

    /// Moves a fetched repository into place.
    pub fn keep_repository(&self, fetched: &Path, key: &Digest) -> Result<()> {
        let destination = self.store.repository_folder(key);
        if destination.exists() { Ok(()) } else { self.publish(REPOSITORIES, &[(fetched, destination)]) }
    }

    /// The caller holds the records' write lock, so no other process is publishing.
    fn publish(&self, parent: &str, moves: &[(&Path, PathBuf)]) -> Result<()> {
        let parent = self.store.root.join(parent);
        let publish = || {
            dirs::create_private(&parent)?;
            self.flush(moves.iter().map(|(from, _)| *from))?;
            moves.iter().try_for_each(|(from, to)| fs::rename(from, to))?;
            File::open(&parent)?.sync_all()
        };
        if moves.is_empty() {
            Ok(())
        } else {
            publish().with_context(|| format!("cannot write to {}", parent.display()))
        }
    }

    fn flush<'a>(&self, folders: impl Iterator<Item = &'a Path>) -> io::Result<()> {
        let entries = folders.flat_map(WalkDir::new).take(MAX_SINGLE_FLUSHES + 1).collect::<Result<Vec<_>, _>>()?;
        if entries.len() > MAX_SINGLE_FLUSHES {
            return flush_file_system(&self.lock);
        }
        entries
            .iter()
            .filter(|entry| !entry.path_is_symlink())
            .try_for_each(|entry| File::open(entry.path())?.sync_all())
    }
}

#[cfg(target_os = "linux")]
fn flush_file_system(any_file: &File) -> io::Result<()> {
    Ok(rustix::fs::syncfs(any_file)?)
}

#[cfg(not(target_os = "linux"))]
fn flush_file_system(any_file: &File) -> io::Result<()> {
    rustix::fs::sync();
    any_file.sync_all()
}
