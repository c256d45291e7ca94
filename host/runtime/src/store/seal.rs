//! Tells whether a package is still what its digest says, at one `stat` for each file.
//!
//! A seal sums up the inode, size and change time that each file and folder had when the package was
//! last hashed. The kernel moves a change time on every write, and no program can set it back. So
//! while the seal holds, the hash would too. Once it does not, as after a restore, the hash decides.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::listing::is_litter;
use super::{Digest, Listing, Store};
use crate::stamps::Stamp;

pub(super) const SEALS: &str = "seals";

impl Store {
    /// Fails if the package is missing, or any file in it was changed, added or removed.
    pub fn verify(&self, digest: &Digest) -> Result<()> {
        let (folder, seals) = (self.package_folder(digest), self.root.join(SEALS));
        let seal = seal_of(&folder)?;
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
fn seal_of(folder: &Path) -> Result<Option<Digest>> {
    let (mut marks, mut is_settled) = (Vec::new(), true);
    let mut entries = WalkDir::new(folder).into_iter();
    while let Some(entry) = entries.next().transpose()? {
        if is_litter(entry.file_name()) {
            // An agent's shell leaves these as it runs a skill's scripts, and Python would run what they hold.
            _ = fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()));
            if entry.file_type().is_dir() {
                entries.skip_current_dir();
            }
            is_settled = false;
            continue;
        }
        let stamp = Stamp::from(&entry.metadata()?);
        is_settled &= stamp.is_settled();
        marks.extend(stamp.to_bytes());
    }
    Ok(is_settled.then(|| Digest::of(marks)))
}
