//! Tells whether a package is still what its digest says, at one `stat` for each file.
//!
//! A seal sums up the inode, size and change time that each file and folder had when the package was
//! last hashed. The kernel moves a change time on every write, and no program can set it back. So
//! while the seal holds, the hash would too. Once it does not, as after a restore, the hash decides.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use super::listing::is_litter;
use super::{Digest, Listing, Store};
use crate::stamps::Stamp;

pub(super) const SEALS: &str = "seals";

impl Store {
    /// Fails if the package is missing, or any file in it was changed, added or removed.
    pub fn verify(&self, digest: &Digest) -> Result<()> {
        let (folder, seals) = (self.package_folder(digest), self.root.join(SEALS));
        let seal = seal_of(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
        let file = seals.join(digest.hex());
        if seal.is_some_and(|seal| fs::read(&file).is_ok_and(|kept| kept == seal.as_ref())) {
            return Ok(());
        }
        ensure!(Listing::of_package(&folder)?.digest() == *digest, "the files in {} have changed", folder.display());
        if let Some(seal) = seal {
            // A seal that is missing or torn only costs another hash.
            _ = fs::create_dir_all(&seals).and_then(|()| fs::write(&file, seal));
        }
        Ok(())
    }
}

/// There is none while a change is so recent that a second one could share its time.
fn seal_of(package: &Path) -> io::Result<Option<Digest>> {
    let root = Stamp::from(&package.metadata()?);
    let (mut marks, mut is_settled) = (Vec::from_iter(root.to_bytes()), root.is_settled());
    let mut folders = vec![package.to_owned()];
    while let Some(folder) = folders.pop() {
        // These entries are looked up in their open folder, which is twice as fast as by their paths.
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if is_litter(&entry.file_name()) {
                // An agent's shell leaves these as it runs a skill's scripts, and Python would run what they hold.
                _ = fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()));
                is_settled = false;
                continue;
            }
            let metadata = entry.metadata()?;
            let stamp = Stamp::from(&metadata);
            is_settled &= stamp.is_settled();
            marks.extend(stamp.to_bytes());
            folders.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    Ok(is_settled.then(|| Digest::of(marks)))
}
