//! Notices changes to a project's own files.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use plugward_formats::package::Package;
use walkdir::{DirEntry, WalkDir};

use crate::Language;

/// Projects are small, and polling works on every file system and with every editor's way of saving.
const INTERVAL: Duration = Duration::from_millis(250);

/// A project's files as they were at one moment.
#[derive(PartialEq)]
pub struct Sources {
    folder: PathBuf,
    files: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Sources {
    /// Looks at `folder`, leaving out what a build makes.
    pub fn of(folder: &Path) -> Self {
        // Where some other tool makes the component, that is the very file to watch.
        let is_built_here = Language::detect(folder).is_some();
        let is_source = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_made =
                is_built_here && name.ends_with(".wasm") || matches!(&*name, ".git" | "Cargo.lock" | "node_modules");
            !is_made && !entry.path().join("CACHEDIR.TAG").exists()
        };
        let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_source).flatten();
        let files = entries.filter(|entry| !entry.file_type().is_dir()).map(|entry| {
            let modified = entry.metadata().ok().and_then(|metadata| metadata.modified().ok());
            (entry.into_path(), modified)
        });
        Self { folder: folder.into(), files: files.collect() }
    }

    /// A source file that was saved after the component was built, if there is one.
    pub fn newer_than_build(&self) -> Option<&Path> {
        Language::detect(&self.folder)?;
        let built = self.folder.join(Package::read(&self.folder).ok()?.main?).metadata().ok()?.modified().ok();
        let source = self.folder.join("src");
        self.files.iter().find(|(path, saved)| path.starts_with(&source) && *saved > built).map(|(path, _)| &**path)
    }

    /// Waits until they differ from this.
    pub async fn changed(self) {
        while Self::of(&self.folder) == self {
            tokio::time::sleep(INTERVAL).await;
        }
    }
}
