//! Packages, each kept whole and unchanging under its digest.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plugward_formats::dirs;
use tempfile::TempDir;

use super::listing::{FileKind, ListedFile};
use super::{Digest, Listing, Store};

/// A copy of a package that no record names yet. Dropping it leaves the store as it was.
pub(crate) struct Staged {
    folder: TempDir,
    destination: PathBuf,
    listing: Listing,
}

impl Store {
    pub fn package_folder(&self, digest: &Digest) -> PathBuf {
        self.root.join("packages").join(digest.hex())
    }

    /// Copies the listed files of `source`. The copy is inside the store, so that a rename can keep it.
    pub fn stage(&self, source: &Path, listing: &Listing) -> Result<Staged> {
        let staging = self.root.join("staging");
        let folder = dirs::create_private(&staging)
            .and_then(|()| TempDir::new_in(&staging))
            .with_context(|| format!("cannot write to {}", staging.display()))?;
        for file in &listing.0 {
            copy(file, source, folder.path())
                .with_context(|| format!("cannot copy {}", source.join(&file.path).display()))?;
        }
        ensure!(
            Listing::of(folder.path())? == *listing,
            "{} changed while it was being copied; try again",
            source.display()
        );
        Ok(Staged { folder, destination: self.package_folder(&listing.digest()), listing: listing.clone() })
    }
}

impl Staged {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Moves the copy into place, where it replaces a damaged package of the same digest.
    pub fn keep(self) -> Result<()> {
        let is_whole = || Listing::of(&self.destination).is_ok_and(|kept| kept == self.listing);
        if is_whole() {
            return Ok(());
        }
        let keep = || {
            if self.destination.exists() {
                fs::remove_dir_all(&self.destination)?;
            }
            self.destination.parent().map_or(Ok(()), dirs::create_private)?;
            fs::rename(self.folder.path(), &self.destination)
        };
        match keep() {
            // Another process kept the same package in the meantime.
            Err(_) if is_whole() => Ok(()),
            result => result.with_context(|| format!("cannot write {}", self.destination.display())),
        }
    }
}

fn copy(file: &ListedFile, source: &Path, destination: &Path) -> io::Result<()> {
    let (from, to) = (source.join(&file.path), destination.join(&file.path));
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mode = match file.kind {
        FileKind::Link => return symlink(fs::read_link(from)?, to),
        FileKind::Plain => 0o444,
        FileKind::Executable => 0o555,
    };
    io::copy(&mut File::open(from)?, &mut File::options().write(true).create_new(true).mode(mode).open(to)?).map(drop)
}
