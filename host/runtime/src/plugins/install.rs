//! Copies a plugin into the store. Nothing from it runs, and a failure changes nothing.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::package::Package;

use super::suggestions::variables_read;
use super::{PartState, Scope};
use crate::audit::{self, Entry};
use crate::policy::Action;
use crate::store::{Listing, PartReview, Record, Version};
use crate::{Digest, Runtime, Source};

/// A step of an install that can take a while.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// Copying its files into the store.
    Copying,
    /// Compiling its component.
    Compiling,
}

impl Runtime {
    /// Installs the plugin in `folder`, or a new version of it, and returns its name.
    ///
    /// Its executable parts then wait for review. This blocks while it compiles.
    pub fn install(&self, folder: &Path, progress: &dyn Fn(Progress)) -> Result<String> {
        let path = folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
        ensure!(
            path.is_dir(),
            "{} is not a folder; give the folder that holds the plugin's manifest",
            folder.display()
        );
        let package = Package::read(&path)?;
        self.add_to_store(&package, &Listing::of(&path)?, Source::Folder { path }, progress)?;
        Ok(package.name)
    }

    /// Copies in the listed files of `original`, and records them as the newest version from `source`.
    pub(super) fn add_to_store(
        &self,
        original: &Package,
        listing: &Listing,
        source: Source,
        progress: &dyn Fn(Progress),
    ) -> Result<()> {
        let (name, digest) = (&original.name, listing.digest());
        let is_reserved = Scope::ALL.iter().any(|scope| scope.plugin_name() == name);
        ensure!(!is_reserved, "the name {name} stands for the hooks in settings files; give the plugin another");
        self.0.policy.decide(Action::UsePlugin { name, digest: &digest })?;
        progress(Progress::Copying);
        let staged = self.0.store.stage(&original.root, listing)?;
        // Only the copy can be trusted to stay as it is.
        let package = Package::read_as(staged.path(), name)?;
        ensure!(package.name == *name, "{} changed while it was being copied; try again", original.root.display());
        if let Some(main) = &package.main {
            progress(Progress::Compiling);
            let shown = original.root.join(main);
            if !package.root.join(main).is_file() {
                bail!(Diagnostic::error(shown, "the manifest's `main` is missing").with_fix("build the plugin first"));
            }
            self.load_component(&package.root.join(main), digest)
                .map_err(|error| Diagnostic::error(shown, format!("{error:#}")))?;
        }
        let version = unreviewed_version(&package, listing);
        self.0.store.update(|records| {
            let is_namesake =
                |other: &Record| other.name == *name && other.source != source && other.source.is_installed();
            if let Some(other) = records.all()?.into_iter().find(is_namesake).filter(|_| source.is_installed()) {
                bail!(
                    "a plugin named {name} is already installed from {}; run `plugward plugin remove {name}` first",
                    other.source
                );
            }
            let mut record = records
                .get(&Record::id_of(name, &source))?
                .unwrap_or_else(|| Record::new(name.clone(), source.clone(), version.clone()));
            record.add(version);
            staged.keep()?;
            records.put(&record)
        })?;
        self.audit().record(Entry::new(audit::Action::Installed { source }).about(name, digest))
    }
}

fn unreviewed_version(package: &Package, listing: &Listing) -> Version {
    let parts = package.parts();
    let code_digest = listing.code_digest(|file_name| parts.iter().any(|part| part.definition.contains(file_name)));
    let review = |definition: &str| PartReview {
        fingerprint: Digest::of_pieces([code_digest.as_ref(), definition.as_bytes()]),
        state: PartState::Waiting,
    };
    Version {
        digest: listing.digest(),
        code_digest,
        label: package.version.clone(),
        parts: parts.iter().map(|part| (part.id.clone(), review(&part.definition))).collect(),
        approved: BTreeSet::new(),
        registered: None,
        variables_read: variables_read(package),
    }
}
