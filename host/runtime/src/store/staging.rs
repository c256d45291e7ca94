//! Builds a package from files that cannot be trusted. Every kind of source comes through here.
//!
//! Each file is read once, and hashed as it is written. Links are made last, so nothing is ever
//! written through one.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plugward_formats::marketplace::Entry;
use plugward_formats::package::ENTRY_FILE;
use rustix::fs::OFlags;
use tempfile::TempDir;

use super::listing::{self, Budget, FileKind, Found, ListedFile, is_left_out};
use super::{Digest, Listing};

/// The most bytes in a path within a package, or in a link's target.
pub(crate) const MAX_PATH_BYTES: usize = 1024;

/// A package in the making. Dropping it leaves the store as it was.
pub(crate) struct Staging {
    folder: TempDir,
    /// What messages call the package's root.
    shown: PathBuf,
    files: Vec<ListedFile>,
    folders: HashSet<PathBuf>,
    /// What the source listed, and what was made of it. An archive need not list the folders that it implies.
    listed: Budget,
    made: Budget,
}

/// A whole package that no record names yet.
pub(crate) struct Staged {
    pub(super) folder: TempDir,
    pub shown: PathBuf,
    pub listing: Listing,
}

impl Staging {
    pub(super) fn new(folder: TempDir, shown: PathBuf) -> Self {
        let (listed, made) = Default::default();
        Self { folder, shown, files: Vec::new(), folders: [PathBuf::new()].into(), listed, made }
    }

    /// Copies in the folder `root`.
    pub fn add_folder(&mut self, root: &Path) -> Result<()> {
        for Found { path, kind, size } in listing::find(root, listing::belongs_in_package)? {
            if let FileKind::Link { target } = kind {
                self.add_link(&path, target)?;
                continue;
            }
            // It may have become a link or a FIFO since it was seen.
            let (file, flags) = (root.join(&path), OFlags::NOFOLLOW | OFlags::NONBLOCK);
            let content = File::options().read(true).custom_flags(flags.bits().cast_signed()).open(&file);
            self.add_file(&path, kind, size, content.with_context(|| format!("cannot read {}", file.display()))?)?;
        }
        Ok(())
    }

    /// Adds the next `size` bytes of `content` as a file. They are read even if the file is left out.
    pub fn add_file(&mut self, path: &Path, kind: FileKind, size: u64, content: impl Read) -> Result<()> {
        let mut content = content.take(size);
        let Some(path) = self.make_room(path, size)? else {
            return Ok(io::copy(&mut content, &mut io::sink()).map(drop)?);
        };
        let mode = if kind == FileKind::Executable { 0o555 } else { 0o444 };
        let file = File::options().write(true).create_new(true).mode(mode).open(self.folder.path().join(&path));
        let digest =
            file.and_then(|file| Digest::of_copy(&mut content, file)).with_context(|| self.cannot_copy(&path))?;
        ensure!(content.limit() == 0, "{}: it ends early", self.cannot_copy(&path));
        self.files.push(ListedFile { path, kind, digest });
        Ok(())
    }

    pub fn add_link(&mut self, path: &Path, target: PathBuf) -> Result<()> {
        ensure!(target.as_os_str().len() <= MAX_PATH_BYTES, "{}: its target is too long", self.cannot_copy(path));
        let link = self.make_room(path, 0)?.map(|path| ListedFile::link(path, target));
        self.files.extend(link);
        Ok(())
    }

    /// Checks and counts an entry that adds no file, such as a folder. A source could list those without end.
    pub fn pass_over(&mut self, path: &Path) -> Result<()> {
        self.check(path, 0).map(drop)
    }

    /// Makes the links, and adds what a marketplace's entry defines.
    pub fn finish(mut self, entry: Option<&Entry>) -> Result<Staged> {
        self.make_links()?;
        if let Some(definition) = entry.and_then(|entry| entry.definition_for(self.folder.path())) {
            self.add_file(ENTRY_FILE.as_ref(), FileKind::Plain, definition.len() as u64, definition.as_bytes())?;
        }
        self.files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(Staged { folder: self.folder, shown: self.shown, listing: Listing(self.files) })
    }

    fn make_links(&self) -> Result<()> {
        let root = self.folder.path();
        let links = self.files.iter().filter_map(|file| match &file.kind {
            FileKind::Link { target } => Some((&file.path, target)),
            _ => None,
        });
        for (path, target) in links.clone() {
            symlink(target, root.join(path)).with_context(|| self.cannot_copy(path))?;
        }
        // No link can leave and come back, since the root's own name is random.
        for (path, target) in links {
            ensure!(
                target.is_relative() && root.join(path).canonicalize().is_ok_and(|real| real.starts_with(root)),
                "{} is a link to {}, which is missing or outside the plugin; replace it with a copy",
                self.shown.join(path).display(),
                target.display()
            );
        }
        Ok(())
    }

    /// Makes the folders of an entry. Gives its path, unless it is left out.
    fn make_room(&mut self, written: &Path, size: u64) -> Result<Option<PathBuf>> {
        let path = self.check(written, size)?;
        if path.iter().any(is_left_out) {
            return Ok(None);
        }
        let missing: Vec<_> = path.ancestors().skip(1).take_while(|folder| !self.folders.contains(*folder)).collect();
        for folder in missing.into_iter().rev() {
            self.made.spend(0).with_context(|| self.shown.display().to_string())?;
            fs::create_dir(self.folder.path().join(folder)).with_context(|| self.cannot_copy(folder))?;
            self.folders.insert(folder.to_owned());
        }
        self.made.spend(size).with_context(|| self.shown.display().to_string())?;
        Ok(Some(path))
    }

    /// Counts an entry, and gives its path in plain form if that stays inside the package.
    fn check(&mut self, written: &Path, size: u64) -> Result<PathBuf> {
        let shown = self.shown.display();
        self.listed.spend(size).with_context(|| shown.to_string())?;
        ensure!(written.as_os_str().len() <= MAX_PATH_BYTES, "{shown} holds a path of over {MAX_PATH_BYTES} bytes");
        let path: PathBuf = written.components().filter(|step| *step != Component::CurDir).collect();
        let is_inside = path.components().all(|step| matches!(step, Component::Normal(_)));
        ensure!(is_inside, "{shown} holds the path `{}`, which leads outside the plugin", written.display());
        Ok(path)
    }

    fn cannot_copy(&self, path: &Path) -> String {
        format!("cannot copy {} into the store", self.shown.join(path).display())
    }
}

impl Staged {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
