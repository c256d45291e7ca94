//! The files that make up a package, and their digest.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use plugward_formats::package::SIGNATURE_FILE;
use walkdir::{DirEntry, WalkDir};

use super::Digest;

/// The most files, folders and links in a package. The largest published plugin has 2,815 files.
pub(crate) const MAX_ENTRIES: u64 = 50_000;

/// The most bytes in a package's files. The largest published plugin has 36 MB.
pub(crate) const MAX_BYTES: u64 = 512 << 20;

/// Marks its folder as a build cache, such as Cargo's `target`, which is no part of a package.
pub(crate) const CACHE_TAG: &str = "CACHEDIR.TAG";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum FileKind {
    Plain,
    Executable,
    Link { target: PathBuf },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ListedFile {
    /// Relative to the package.
    pub path: PathBuf,
    pub kind: FileKind,
    /// Of a file's content, or of a link's target.
    pub digest: Digest,
}

/// A package's files, in order of path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Listing(pub Vec<ListedFile>);

/// A file that has been seen, but not read.
pub(super) struct Found {
    pub path: PathBuf,
    pub kind: FileKind,
    pub size: u64,
}

/// How much a package holds so far.
#[derive(Default)]
pub(super) struct Budget {
    entries: u64,
    bytes: u64,
}

impl FileKind {
    pub fn of_mode(mode: u32) -> Self {
        if mode & 0o100 == 0 { Self::Plain } else { Self::Executable }
    }
}

impl ListedFile {
    pub(super) fn link(path: PathBuf, target: PathBuf) -> Self {
        Self { path, digest: Digest::of(target.as_os_str().as_encoded_bytes()), kind: FileKind::Link { target } }
    }
}

impl Budget {
    /// Counts an entry of `size` bytes, before any of them is read.
    pub fn spend(&mut self, size: u64) -> Result<()> {
        (self.entries, self.bytes) = (self.entries + 1, self.bytes.saturating_add(size));
        ensure!(
            self.entries <= MAX_ENTRIES && self.bytes <= MAX_BYTES,
            "it is too large for a plugin, which has at most {MAX_ENTRIES} files and folders, and {} MiB",
            MAX_BYTES >> 20
        );
        Ok(())
    }
}

impl Listing {
    /// Lists what a package made from the folder `root` would hold.
    pub fn of(root: &Path) -> Result<Self> {
        Self::hash(root, find(root, belongs_in_package)?)
    }

    /// Lists a package in the store, where nothing may be overlooked.
    pub fn of_package(root: &Path) -> Result<Self> {
        Self::hash(root, find(root, |_| true)?)
    }

    fn hash(root: &Path, found: Vec<Found>) -> Result<Self> {
        let list = |Found { path, kind, .. }| match kind {
            FileKind::Link { target } => Ok(ListedFile::link(path, target)),
            kind => {
                let file = root.join(&path);
                let digest = File::open(&file).and_then(Digest::of_reader);
                Ok(ListedFile {
                    path,
                    kind,
                    digest: digest.with_context(|| format!("cannot read {}", file.display()))?,
                })
            }
        };
        found.into_iter().map(list).collect::<Result<_>>().map(Self)
    }

    /// The package's name in the store.
    pub fn digest(&self) -> Digest {
        digest_of(self.0.iter())
    }

    /// The digest of all but the signature, which is what an author signs.
    pub fn signed_digest(&self) -> Digest {
        digest_of(self.0.iter().filter(|file| file.path != Path::new(SIGNATURE_FILE)))
    }

    /// The digest of all but plain Markdown and the signature, which can change with no new review. A
    /// file that is executable, is linked to, or `is_named` by something that runs, is not plain.
    pub fn code_digest(&self, is_named: impl Fn(&str) -> bool) -> Digest {
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let target = |file: &ListedFile| match &file.kind {
            FileKind::Link { target } => Some(name(target)),
            _ => None,
        };
        let linked: HashSet<_> = self.0.iter().filter_map(target).collect();
        let is_inert = |file: &ListedFile| {
            let name = name(&file.path);
            let is_text = name.ends_with(".md") || file.path == Path::new(SIGNATURE_FILE);
            is_text && file.kind == FileKind::Plain && !is_named(&name) && !linked.contains(&name)
        };
        digest_of(self.0.iter().filter(|file| !is_inert(file)))
    }
}

fn digest_of<'a>(files: impl Iterator<Item = &'a ListedFile>) -> Digest {
    Digest::of_pieces(files.flat_map(|file| {
        let kind: &[u8] = match file.kind {
            FileKind::Plain => b"file",
            FileKind::Executable => b"executable",
            FileKind::Link { .. } => b"link",
        };
        [file.path.as_os_str().as_encoded_bytes(), kind, file.digest.as_ref()]
    }))
}

/// The files and links under `root`, in order. It refuses what a package cannot hold, and reads no content.
pub(super) fn find(root: &Path, is_wanted: fn(&DirEntry) -> bool) -> Result<Vec<Found>> {
    let (mut found, mut budget) = (Vec::new(), Budget::default());
    for entry in WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        let metadata = (!entry.file_type().is_dir()).then(|| entry.metadata()).transpose()?;
        let size = metadata.as_ref().map_or(0, Metadata::len);
        budget.spend(size).with_context(|| root.display().to_string())?;
        if let Some(metadata) = metadata {
            let kind = kind_of(entry.path(), &metadata)?;
            found.push(Found { path: entry.path().strip_prefix(root)?.to_owned(), kind, size });
        }
    }
    Ok(found)
}

/// What Python and the Finder drop into any folder that they visit.
pub(super) fn is_litter(name: &OsStr) -> bool {
    name == "__pycache__" || name == ".DS_Store"
}

/// Whether a file or folder of this name is left out of a package, whatever its source.
pub(crate) fn is_left_out(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git") || is_litter(name)
}

pub(super) fn belongs_in_package(entry: &DirEntry) -> bool {
    !(is_left_out(entry.file_name()) || entry.file_type().is_dir() && entry.path().join(CACHE_TAG).exists())
}

fn kind_of(path: &Path, metadata: &Metadata) -> Result<FileKind> {
    if metadata.is_symlink() {
        Ok(FileKind::Link { target: fs::read_link(path)? })
    } else if metadata.is_file() {
        Ok(FileKind::of_mode(metadata.permissions().mode()))
    } else {
        bail!("{} is not a file, folder or link; remove it from the plugin", path.display())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_is_code_if_something_runs_it_by_name_or_through_a_link() {
        let code_digest = |text: &str, target: &str, named: &str| {
            let file = ListedFile { path: "a.md".into(), kind: FileKind::Plain, digest: Digest::of(text) };
            Listing(vec![file, ListedFile::link("run.sh".into(), target.into())]).code_digest(|name| name == named)
        };
        assert_eq!(code_digest("1", "b.sh", ""), code_digest("2", "b.sh", ""));
        assert_ne!(code_digest("1", "b.sh", "a.md"), code_digest("2", "b.sh", "a.md"));
        assert_ne!(code_digest("1", "./a.md", ""), code_digest("2", "./a.md", ""));
    }
}
