//! Plugins that lie in a folder of plugins. Each is copied into the store, and reviewed like any other.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::package::Package;
use plugward_formats::settings::AfkIndex;
use plugward_formats::text;

use crate::snapshot::Snapshot;
use crate::store::Listing;
use crate::{Runtime, Source};

pub(crate) struct Found {
    pub name: String,
    pub source: Source,
    /// Whether the tool that owns the folder has it switched on.
    pub is_enabled: bool,
}

/// Finds the plugins in `root`, and brings the store up to date with them.
pub(crate) fn scan(
    runtime: &Runtime,
    snapshot: &Snapshot,
    root: &Path,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<Found>> {
    let Ok(entries) = fs::read_dir(root) else { return Ok(Vec::new()) };
    let mut folders: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    // Without the index, a guess would either run what the user switched off or drop a guard.
    let index = root.join(AfkIndex::FILE);
    let index: AfkIndex = if index.exists() { text::read_json(&index)? } else { AfkIndex::default() };

    let mut found = Vec::new();
    for folder in folders {
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        // AFK keeps its clones of marketplaces in `cache`.
        if folder_name.starts_with('.') || folder_name == "cache" {
            continue;
        }
        let source = Source::Discovered { path: folder.clone() };
        let is_enabled = !index.disables(&folder_name);
        let names =
            copy_if_changed(runtime, snapshot, &folder, &source).map(|name| vec![name]).unwrap_or_else(|error| {
                diagnostics
                    .push(error.downcast().unwrap_or_else(|error| Diagnostic::error(&folder, format!("{error:#}"))));
                // A slip in an edit must not switch off the guard that was approved before it.
                snapshot
                    .store
                    .records
                    .iter()
                    .filter(|record| record.source == source)
                    .map(|record| record.name.clone())
                    .collect()
            });
        found.extend(names.into_iter().map(|name| Found { name, source: source.clone(), is_enabled }));
    }
    Ok(found)
}

fn copy_if_changed(runtime: &Runtime, snapshot: &Snapshot, folder: &Path, source: &Source) -> Result<String> {
    let (name, digest) = (Package::read_as(folder, &source.name())?.name, Listing::of(folder)?.digest());
    let known = snapshot.store.records.iter().find(|record| record.name == name && record.source == *source);
    let store = &runtime.0.store;
    if known.is_some_and(|record| record.newest().digest == digest) && store.verify(&digest).is_ok() {
        return Ok(name);
    }
    let work = store.begin_work()?;
    let candidate = runtime.examine(work.stage_folder(folder)?, source.clone(), &|| ())?;
    let (name, report) = (candidate.package.name.clone(), runtime.admit(&work, vec![candidate])?);
    drop(work);
    runtime.tidy();
    report.failed.into_iter().next().map_or(Ok(name), |failed| Err(anyhow!(failed.error)))
}
