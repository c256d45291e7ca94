//! Tells whether files have changed since they were read, at one `stat` each.
//!
//! A watcher would be cheaper, but it reports late, and a `disable` must hold for the very next event.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    inode: u64,
    size: u64,
    changed: Duration,
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        let changed = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
        Self { inode: metadata.ino(), size: metadata.len(), changed }
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        Some(Self::from(&path.metadata().ok()?))
    }

    pub fn to_bytes(&self) -> impl Iterator<Item = u8> + use<> {
        [self.inode, self.size, self.changed.as_nanos() as u64].into_iter().flat_map(u64::to_le_bytes)
    }

    /// File times move in ticks, so a second change within the same tick would leave no trace.
    pub fn is_settled(&self) -> bool {
        let counts_whole_seconds = self.changed.subsec_nanos() == 0;
        let tick = Duration::from_millis(if counts_whole_seconds { 2000 } else { 20 });
        SystemTime::now().duration_since(UNIX_EPOCH).is_ok_and(|now| now.abs_diff(self.changed) > tick)
    }
}

/// The state of some files. Take it *before* reading them.
#[derive(Debug)]
pub(crate) struct Stamps {
    files: Vec<(PathBuf, Option<Stamp>)>,
    are_settled: bool,
}

impl Stamps {
    pub fn take<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let mut files: Vec<(PathBuf, Option<Stamp>)> = Vec::new();
        for path in paths {
            // One missing folder vouches for every file that would be in it.
            let (path, stamp) = match path.ancestors().take_while(|ancestor| !ancestor.exists()).last() {
                Some(missing) => (missing, None),
                None => (path.as_path(), Stamp::of(path)),
            };
            if !files.iter().any(|(known, _)| known == path) {
                files.push((path.to_owned(), stamp));
            }
        }
        let are_settled = files.iter().filter_map(|(_, stamp)| stamp.as_ref()).all(Stamp::is_settled);
        Self { files, are_settled }
    }

    pub fn add(&mut self, more: Self) {
        self.files.extend(more.files);
        self.are_settled &= more.are_settled;
    }

    /// Leaves out the files that `checked` vouches for, whose owner always asks it first.
    pub fn without(mut self, checked: &Self) -> Self {
        self.files.retain(|file| !checked.files.contains(file));
        self
    }

    pub fn are_current(&self) -> bool {
        self.are_settled && self.files.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_made_or_rewritten_at_once_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a/config.json");
        let absent = Stamps::take([&file]);
        assert!(absent.are_current());

        fs::create_dir(file.parent().unwrap()).unwrap();
        fs::write(&file, "1").unwrap();
        assert!(!absent.are_current());

        let written = Stamps::take([&file]);
        fs::write(&file, "2").unwrap();
        assert!(!written.are_current());
    }
}
