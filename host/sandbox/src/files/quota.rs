//! How much a plugin may write: in one run, and into its data folder over all runs.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use walkdir::WalkDir;

use crate::{Confinement, Exceeded};

/// The most bytes that one run writes, anywhere.
const MAX_WRITTEN: u64 = 256 << 20;

/// The most bytes in a data folder.
const MAX_DATA: u64 = 1 << 30;

/// An upper estimate of each data folder's size. Measuring takes a walk, so it is done at a
/// process's first write and then only when the estimate says that the folder is full.
static ESTIMATES: Mutex<BTreeMap<PathBuf, u64>> = Mutex::new(BTreeMap::new());

/// What one run has written.
#[derive(Debug)]
pub struct Quota {
    data: Option<PathBuf>,
    written: AtomicU64,
}

impl Quota {
    /// What a file, folder or link costs besides its contents. It bounds their number, and so the walk.
    pub const ENTRY: u64 = 16 << 10;

    /// The quota of a run that has written nothing.
    pub fn new(confinement: &Confinement) -> Self {
        Self { data: confinement.grant.rights.data.clone(), written: AtomicU64::new(0) }
    }

    /// Accounts for bytes that are about to be written, to the data folder if `is_private`.
    pub fn spend(&self, bytes: u64, is_private: bool) -> Result<(), Exceeded> {
        if bytes > MAX_WRITTEN || self.written.fetch_add(bytes, Ordering::Relaxed) + bytes > MAX_WRITTEN {
            return Err(Exceeded::bytes(MAX_WRITTEN, "written in one run"));
        }
        let Some(data) = self.data.as_ref().filter(|_| is_private && bytes > 0) else { return Ok(()) };
        if let Some(size) = ESTIMATES.lock().get_mut(data).filter(|size| **size + bytes <= MAX_DATA) {
            *size += bytes;
            return Ok(());
        }
        let size = measure(data) + bytes;
        ESTIMATES.lock().insert(data.clone(), size);
        if size > MAX_DATA { Err(Exceeded::bytes(MAX_DATA, "in its data folder")) } else { Ok(()) }
    }
}

/// The size of `folder`, up to [`MAX_DATA`]. A part that cannot be measured could hide any amount.
fn measure(folder: &Path) -> u64 {
    let mut total = 0;
    for entry in WalkDir::new(folder).min_depth(1) {
        total += match entry.and_then(|entry| entry.metadata()) {
            Ok(metadata) => metadata.len() + Quota::ENTRY,
            Err(error) if error.io_error().is_some_and(|error| error.kind() == ErrorKind::NotFound) => 0,
            Err(_) => MAX_DATA,
        };
        if total >= MAX_DATA {
            return MAX_DATA;
        }
    }
    total
}
