//! The files that make up a package, and their digest.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::{DirEntry, WalkDir};

use super::Digest;

/// The largest published plugin has 2,815 files and 36 MB.
const MAX_FILES: usize = 50_000;
const MAX_BYTES: u64 = 512 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    Plain,
    Executable,
    Link,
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

impl Listing {
    /// Lists `root`, refusing what a package cannot hold before it reads any content.
    pub fn of(root: &Path) -> Result<Self> {
        let root = root.canonicalize().with_context(|| format!("cannot open {}", root.display()))?;
        let (mut found, mut bytes) = (Vec::new(), 0);
        for entry in WalkDir::new(&root).min_depth(1).sort_by_file_name().into_iter().filter_entry(belongs_in_package) {
            let entry = entry?;
            if entry.file_type().is_dir() {
                continue;
            }
            let metadata = entry.metadata()?;
            bytes += metadata.len();
            ensure!(
                found.len() < MAX_FILES && bytes <= MAX_BYTES,
                "{} is too large for a plugin, which has at most {MAX_FILES} files and {} MiB",
                root.display(),
                MAX_BYTES >> 20
            );
            found.push((kind_of(entry.path(), &metadata, &root)?, entry.into_path()));
        }
        let list = |(kind, path): (FileKind, PathBuf)| {
            let digest = match kind {
                FileKind::Link => fs::read_link(&path).map(|target| Digest::of(target.as_os_str().as_encoded_bytes())),
                _ => File::open(&path).and_then(Digest::of_reader),
            };
            let digest = digest.with_context(|| format!("cannot read {}", path.display()))?;
            Ok(ListedFile { path: path.strip_prefix(&root)?.to_owned(), kind, digest })
        };
        found.into_iter().map(list).collect::<Result<_>>().map(Self)
    }

    /// The package's name in the store.
    pub fn digest(&self) -> Digest {
        digest_of(self.0.iter())
    }

    /// The digest of all but plain Markdown, which can change with no new review. Markdown that is
    /// executable, or that `is_named` by something that runs, is not plain.
    pub fn code_digest(&self, is_named: impl Fn(&str) -> bool) -> Digest {
        let is_plain_markdown = |file: &ListedFile| {
            let name = file.path.file_name().unwrap_or_default().to_string_lossy();
            file.kind == FileKind::Plain && name.ends_with(".md") && !is_named(&name)
        };
        digest_of(self.0.iter().filter(|file| !is_plain_markdown(file)))
    }
}

fn digest_of<'a>(files: impl Iterator<Item = &'a ListedFile>) -> Digest {
    Digest::of_pieces(files.flat_map(|file| {
        let kind: &[u8] = match file.kind {
            FileKind::Plain => b"file",
            FileKind::Executable => b"executable",
            FileKind::Link => b"link",
        };
        [file.path.as_os_str().as_encoded_bytes(), kind, file.digest.as_ref()]
    }))
}

/// Leaves out history, and build caches such as Cargo's `target`, which mark themselves.
fn belongs_in_package(entry: &DirEntry) -> bool {
    entry.file_name() != ".git" && !(entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists())
}

fn kind_of(path: &Path, metadata: &fs::Metadata, root: &Path) -> Result<FileKind> {
    if metadata.is_symlink() {
        let stays_inside =
            fs::read_link(path)?.is_relative() && path.canonicalize().is_ok_and(|it| it.starts_with(root));
        ensure!(stays_inside, "{} is a link to something outside the plugin; replace it with a copy", path.display());
        Ok(FileKind::Link)
    } else if !metadata.is_file() {
        bail!("{} is not a file, folder or link; remove it from the plugin", path.display())
    } else if metadata.permissions().mode() & 0o111 == 0 {
        Ok(FileKind::Plain)
    } else {
        Ok(FileKind::Executable)
    }
}
