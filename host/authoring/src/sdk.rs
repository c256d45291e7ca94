//! The SDKs that are built into the binary, and the folder in a project where they are unpacked.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::Language;

/// Each file's path in the repository, and its text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The embedded files below `folder`, by their paths from there.
pub fn files_in(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |(path, text)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, *text)))
}

/// A project's `.plugward`: its SDK and whatever its build generates. Neither git nor an install takes it.
pub struct Generated {
    pub root: PathBuf,
    /// The language's SDK.
    pub sdk: PathBuf,
    pub wit: PathBuf,
}

impl Generated {
    /// Brings the project's copy of its SDK up to this binary's.
    pub fn unpack(project: &Path, language: Language) -> Result<Self> {
        let root = project.join(".plugward");
        ensure!(!root.is_symlink(), "{} is a link; delete it", root.display());
        // The layout is the repository's, because SDKs find `wit/` by a relative path.
        let sdk = format!("plugin-sdk/{language}");
        for folder in ["wit", &sdk] {
            mirror(&root.join(folder), files_in(folder))?;
        }
        mark_as_cache(&root)?;
        write(&root.join(".gitignore"), "*\n")?;
        write(&root.join("plugin.schema.json"), format!("{:#}", plugward_formats::schema::manifest().as_value()))?;
        Ok(Self { sdk: root.join(sdk), wit: root.join("wit"), root })
    }
}

/// Makes `folder` hold exactly `files`. It leaves an equal copy alone, so that build tools see no change.
fn mirror(folder: &Path, files: impl Iterator<Item = (&'static str, &'static str)>) -> Result<()> {
    let files: Vec<_> = files.collect();
    let found = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    let is_same = |(path, text): &(&str, &str)| fs::read(folder.join(path)).is_ok_and(|kept| kept == text.as_bytes());
    if found.count() == files.len() && files.iter().all(is_same) {
        return Ok(());
    }
    remove_folder(folder)?;
    files.iter().try_for_each(|(path, text)| write(&folder.join(path), text))
}

/// Tells installs, and backup programs, to leave a folder out.
pub fn mark_as_cache(folder: &Path) -> Result<()> {
    write(&folder.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")
}

/// Writes a file, with its folders.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let write = || path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, contents));
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).with_context(|| format!("cannot delete {}", folder.display()))?;
    }
    Ok(())
}

/// Replaces `to` with a copy of the files in `from`.
pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    remove_folder(to)?;
    for entry in walkdir::WalkDir::new(from).follow_links(true) {
        let path = entry?.into_path();
        if path.is_file() {
            write(&to.join(path.strip_prefix(from)?), fs::read(&path)?)?;
        }
    }
    Ok(())
}
