//! Writes a project's lock file from the store, and fills a store from it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use plugward_formats::location::Location;
use plugward_formats::lock::{Lock, Locked, unpinned_download};
use plugward_formats::package::Package;
use serde::Serialize;

use super::batch::{Pin, Supplier, Wanted};
use super::marketplace::MarketKey;
use super::{Installed, Observer, Outcome, Report};
use crate::durable;
use crate::plugins::{PartState, requests};
use crate::store::Record;
use crate::{Digest, Session, Source, real_path};

/// What [`Session::lock`] wrote.
#[derive(Debug, Serialize)]
pub struct Locking {
    /// The lock file.
    pub file: PathBuf,
    /// What it now holds.
    #[serde(flatten)]
    pub lock: Lock,
    /// What it cannot pin.
    pub warnings: Vec<String>,
}

impl Session {
    /// Pins the versions in use of these plugins and of those that they need, or with no names of
    /// all that are enabled. Other entries of the file stay, unless they are among the `dropped`.
    pub fn lock(&self, names: &[String], dropped: &[String]) -> Result<Locking> {
        let project = self.project()?;
        let file = project.join(Lock::FILE);
        let mut lock = if file.exists() { Lock::read(&file)? } else { Lock::default() };
        let (all, mut chosen) = (self.installed(&[])?, self.installed(names)?);
        chosen.retain(|record| !names.is_empty() || record.enabled && dropped.is_empty());
        let (mut warnings, mut done) = (Vec::new(), HashSet::new());
        while let Some(record) = chosen.pop() {
            if !done.insert(record.name.clone()) {
                continue;
            }
            let needs = &record.current.needs;
            chosen.extend(all.iter().filter(|other| needs.iter().any(|need| need.name == other.name)).cloned());
            let package = self.runtime.package(&record, &record.current).with_context(|| record.name.clone())?;
            let locked = locked(&record, &package, project)?;
            warnings.extend(gaps(&locked, &package).map(|gap| format!("{}: {gap}", record.name)));
            lock.plugins.insert(record.name.clone(), locked);
        }
        for name in dropped {
            ensure!(lock.plugins.remove(name).is_some(), "{} has no plugin `{name}`", file.display());
        }
        durable::replace_file(&file, &(serde_json::to_string_pretty(&lock)? + "\n"), durable::SHARED)?;
        Ok(Locking { file, lock, warnings })
    }

    /// Installs exactly what the project's lock file pins. Its code waits for review, like any other.
    pub async fn sync(&self, observer: Observer) -> Result<Report> {
        let project = self.project()?;
        let file = project.join(Lock::FILE);
        ensure!(file.exists(), "{} does not exist; `plugward lock` makes it", file.display());
        let (lock, records) = (Lock::read(&file)?, self.installed(&[])?);
        let (mut wanted, mut unchanged) = (Vec::new(), Vec::new());
        for (name, locked) in &lock.plugins {
            let digest = locked.digest.parse().map_err(|error| anyhow!("{}: {name}: {error}", file.display()))?;
            let in_use = records.iter().find(|record| record.name == *name && record.current.digest == digest);
            match in_use.filter(|_| self.runtime.0.store.verify(&digest).is_ok()) {
                Some(record) => unchanged.push(as_it_is(record)),
                None => wanted.push(want(name, locked, digest, project)),
            }
        }
        let mut report = self.install_batch(wanted, observer).await?;
        report.plugins.extend(unchanged);
        report.plugins.sort_by(|a, b| a.name.cmp(&b.name));
        for installed in &mut report.plugins {
            let package = Package::read_as(&self.runtime.0.store.package_folder(&installed.digest), &installed.name)?;
            installed.warnings.extend(gaps(&lock.plugins[&installed.name], &package));
        }
        Ok(report)
    }

    fn project(&self) -> Result<&Path> {
        self.workspace().context("a lock file belongs to a project; run this in one, not in your home folder")
    }
}

fn locked(record: &Record, package: &Package, project: &Path) -> Result<Locked> {
    let (mut source, marketplace) = match record.source.clone() {
        Source::Direct(location) => (location, None),
        Source::Marketplace { name, location } => (location, Some(name)),
        other => bail!("{} was not installed, but follows the files in {other}", record.name),
    };
    if let Location::Folder { path } = &mut source
        && let Ok(within) = path.strip_prefix(project)
    {
        *path = Path::new(".").join(within);
    }
    let version = &record.current;
    Ok(Locked {
        version: version.label.clone(),
        source,
        marketplace,
        reference: record.reference.clone(),
        revision: version.revision.clone(),
        digest: version.digest.to_string(),
        permissions: requests(package).into_iter().map(|request| request.permission).collect(),
    })
}

/// The bytes are always fetched from the source that the record will name, so a lock file cannot
/// pass one source's code off as another's.
fn want(name: &str, locked: &Locked, digest: Digest, project: &Path) -> Wanted {
    let Locked { source, marketplace, reference, revision, permissions, .. } = locked.clone();
    let location = match source {
        Location::Folder { path } => Location::Folder { path: real_path(&project.join(path)) },
        remote => remote,
    };
    let supplier = match marketplace {
        Some(name) => Supplier::Market(MarketKey::Pinned { name, location, commit: revision.marketplace_commit }),
        None => Supplier::Direct(location),
    };
    let pin =
        Pin { reference: revision.commit.map(|commit| commit.to_string()).or(revision.image), digest, permissions };
    Wanted { reference, pin: Some(pin), ..Wanted::named(name, supplier) }
}

fn as_it_is(record: &Record) -> Installed {
    Installed {
        name: record.name.clone(),
        version: record.current.label.clone(),
        digest: record.current.digest,
        outcome: Outcome::Unchanged,
        needs_review: record.current.has(PartState::Waiting),
        is_dependency: false,
        changes: None,
        warnings: Vec::new(),
    }
}

/// What a pin cannot cover.
fn gaps(locked: &Locked, package: &Package) -> impl Iterator<Item = String> {
    let is_in_project = matches!(&locked.source, Location::Folder { path } if path.is_relative());
    let local = (locked.source.is_local() && !is_in_project)
        .then(|| format!("its source {} exists only on machines that have that path", locked.source));
    let downloads = package.mcp_servers.iter().filter_map(|server| {
        let download = unpinned_download(server)?;
        Some(format!("its server {} downloads {download} when it starts, and no pin covers that", server.name))
    });
    local.into_iter().chain(downloads)
}
