//! Examines staged packages and records them. Nothing from them runs, and a failure changes nothing.

use anyhow::{Result, bail, ensure};
use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::package::Package;
use plugward_sandbox::wasm::Engine;

use super::needs::first_unmet_need;
use super::suggestions::{suggestions, variables_read};
use super::{PartState, Scope, requests};
use crate::audit::{self, Entry};
use crate::distribution::{ExpectedSigner, Failed, Installed, Outcome, Report, Signer, signer_of};
use crate::policy::{Action, Identity};
use crate::store::{Listing, PartReview, Record, Staged, Version, Work};
use crate::{Digest, Runtime, Source};

/// A package that has passed every check that does not depend on what is installed.
pub(crate) struct Candidate {
    pub staged: Staged,
    pub package: Package,
    pub version: Version,
    pub source: Source,
    /// What its updates are to follow.
    pub reference: Option<String>,
    pub expected_signer: Option<ExpectedSigner>,
    pub is_dependency: bool,
    pub warnings: Vec<String>,
}

/// A candidate, and its record as that will be.
struct Admission {
    candidate: Candidate,
    record: Record,
    before: Option<Record>,
}

impl Runtime {
    /// Checks a package's signature and manifest, and compiles its component, which blocks.
    pub(crate) fn examine(&self, staged: Staged, source: Source, on_compile: &dyn Fn()) -> Result<Candidate> {
        let signer = signer_of(&staged)?;
        let package = Package::read_as(staged.path(), &source.name()).map_err(|problem| Diagnostic {
            path: staged.shown.join(problem.path.strip_prefix(staged.path()).unwrap_or(&problem.path)),
            ..problem
        })?;
        let (name, digest) = (&package.name, staged.listing.digest());
        let is_reserved = Scope::ALL.iter().any(|scope| scope.plugin_name() == name);
        ensure!(!is_reserved, "the name {name} stands for the hooks in settings files; give the plugin another");
        self.decide(Action::UsePlugin(Identity { name, digest, source: &source, signer: signer.as_ref() }))?;
        if let Some(main) = &package.main {
            on_compile();
            let shown = staged.shown.join(main);
            if !package.root.join(main).is_file() {
                bail!(Diagnostic::error(shown, "the manifest's `main` is missing").with_fix("build the plugin first"));
            }
            self.load_component(&package.root.join(main), digest)
                .map_err(|error| Diagnostic::error(shown, format!("{error:#}")))?;
        }
        Ok(Candidate {
            version: unreviewed_version(&package, &staged.listing, signer),
            reference: None,
            expected_signer: None,
            is_dependency: false,
            warnings: Vec::new(),
            staged,
            package,
            source,
        })
    }

    /// Records each candidate as the newest version from its source, all in one transaction.
    pub(crate) fn admit(&self, work: &Work<'_>, candidates: Vec<Candidate>) -> Result<Report> {
        let (store, mut failed) = (&self.0.store, Vec::new());
        let admitted = store.update(|records| {
            let (known, mut admitted) = (records.all()?, Vec::new());
            for candidate in candidates {
                let name = candidate.package.name.clone();
                match Admission::new(candidate, &known, &admitted) {
                    Ok(admission) => admitted.push(admission),
                    Err(error) => failed.push(Failed::new(&name, &error)),
                }
            }
            while let Some((index, error)) =
                first_unmet_need(&known, &admitted.iter().map(|it| &it.record).collect::<Vec<_>>())
            {
                failed.push(Failed::new(&admitted.remove(index).record.name, &error));
            }
            while let Some(index) = admitted.iter().position(|admission| admission.is_needless(&admitted)) {
                admitted.remove(index);
            }
            work.keep(admitted.iter().map(|admission| &admission.candidate.staged))?;
            for Admission { record, .. } in &admitted {
                store.finish_purge(records, &record.id())?;
                records.put(record)?;
            }
            Ok(admitted)
        })?;
        let is_news = |it: &&Admission| {
            it.before.as_ref().is_none_or(|before| before.newest().digest != it.candidate.version.digest)
        };
        self.audit().record_all(admitted.iter().filter(is_news).map(|Admission { candidate, record, .. }| {
            Entry::new(audit::Action::Installed { source: record.source.clone() })
                .about(&record.name, candidate.version.digest)
        }))?;
        Ok(Report { plugins: admitted.into_iter().map(|admission| self.describe(admission)).collect(), failed })
    }

    fn describe(&self, Admission { candidate, record, before }: Admission) -> Installed {
        let digest = candidate.version.digest;
        let replaced = before.as_ref().map(|before| &before.current).filter(|version| version.digest != digest);
        Installed {
            outcome: match (&before, replaced, &record.pending) {
                (None, ..) => Outcome::Added,
                (_, None, _) => Outcome::Unchanged,
                (.., None) => Outcome::Updated,
                _ => Outcome::Pending,
            },
            // The version before may be damaged, which is one reason to install again.
            changes: replaced.and_then(|replaced| self.changes(&record, replaced, record.newest()).ok()),
            needs_review: record.newest().has(PartState::Waiting),
            name: record.name,
            version: candidate.version.label,
            is_dependency: candidate.is_dependency,
            warnings: candidate.warnings,
            digest,
        }
    }

    /// Deletes the packages that nothing needs, with their compiled code. What it cannot delete only takes up room.
    pub(crate) fn tidy(&self) {
        for key in self.0.store.collect_garbage().unwrap_or_default() {
            Engine::evict(&self.component_cache(), &key);
        }
    }
}

impl Admission {
    fn new(candidate: Candidate, known: &[Record], admitted: &[Self]) -> Result<Self> {
        let Candidate { package, source, .. } = &candidate;
        let (name, id) = (&package.name, Record::id_of(&package.name, source));
        ensure!(
            admitted.iter().all(|other| other.record.name != *name),
            "two of the sources hold a plugin named {name}"
        );
        let (same, namesakes): (Vec<_>, Vec<_>) =
            known.iter().filter(|it| it.name == *name).partition(|it| it.id() == id);
        if let Some(other) = namesakes.iter().find(|other| source.is_installed() && other.source.is_installed()) {
            bail!(
                "a plugin named {name} is already installed from {}; run `plugward plugin remove {name}` first",
                other.source
            );
        }
        let before = same.first().copied().cloned();
        check_signer(&candidate, before.as_ref())?;

        let mut version = candidate.version.clone();
        let mut record = before.clone().unwrap_or_else(|| Record {
            enabled: package.is_enabled_at_first,
            ..Record::new(name.clone(), source.clone(), version.clone())
        });
        if version.code_digest != record.current.code_digest {
            // What the user chose to give lasts for as long as the plugin wants it.
            let wanted = requests(package).into_iter().chain(suggestions(package)).map(|request| request.permission);
            version.approved.extend(wanted.filter(|permission| record.current.approved.contains(permission)));
        }
        record.add(version);
        record.reference = candidate.reference.clone();
        Ok(Self { candidate, record, before })
    }

    /// Whether it came only for a plugin that has since been refused.
    fn is_needless(&self, admitted: &[Self]) -> bool {
        let mut needs = admitted.iter().flat_map(|other| &other.candidate.version.needs);
        self.candidate.is_dependency && needs.all(|need| need.name != self.record.name)
    }
}

/// Once a plugin is signed, its updates must be signed by the same key, unless the user names another.
fn check_signer(candidate: &Candidate, before: Option<&Record>) -> Result<()> {
    let (name, found) = (&candidate.package.name, &candidate.version.signer);
    let words = |signer: &Option<Signer>| signer.as_ref().map_or("not signed".into(), |it| format!("signed by {it}"));
    let pinned = before.filter(|record| record.source.is_installed()).map(|record| &record.newest().signer);
    match (&candidate.expected_signer, pinned) {
        (Some(ExpectedSigner(expected)), _) if expected != found => {
            bail!("{name} was to be {}, but is {}", words(expected), words(found))
        }
        (None, Some(pinned @ Some(_))) if pinned != found => bail!(
            "{name} was {}, and the new version is {}; if its author confirms the change, run \
             `plugward plugin update {name} --signer {}`",
            words(pinned),
            words(found),
            found.as_ref().map_or("none".into(), Signer::to_string)
        ),
        _ => Ok(()),
    }
}

fn unreviewed_version(package: &Package, listing: &Listing, signer: Option<Signer>) -> Version {
    let parts = package.parts();
    let code_digest = listing.code_digest(|file_name| parts.iter().any(|part| part.definition.contains(file_name)));
    let review = |definition: &str| PartReview {
        fingerprint: Digest::of_pieces([code_digest.as_ref(), definition.as_bytes()]),
        state: PartState::Waiting,
    };
    let parts = parts.iter().map(|part| (part.id.clone(), review(&part.definition))).collect();
    Version {
        label: package.version.clone(),
        variables_read: variables_read(package),
        needs: package.dependencies.clone(),
        signer,
        ..Version::new(listing.digest(), code_digest, parts)
    }
}
