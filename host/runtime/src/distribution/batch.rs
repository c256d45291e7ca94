//! Installs several plugins at once, with those that they need.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use plugward_formats::location::{Address, Commit, Location, Subfolder};
use plugward_formats::marketplace::{Entry, Origin, VersionRange};
use plugward_formats::package::{self, Dependency, Package};
use plugward_formats::permission::Permission;
use rayon::prelude::*;

use super::fetch::{Fetched, Fetcher};
use super::marketplace::{Market, MarketKey};
use super::{ExpectedSigner, Failed, Report, git};
use crate::plugins::{Candidate, requests};
use crate::{Digest, Runtime, Session, Source};

/// How many plugins are fetched at once. Most of the time goes in waiting for servers.
const MAX_THREADS: usize = 8;

/// The most plugins that one batch adds unasked.
const MAX_DEPENDENCIES: usize = 200;

/// A step in the install of one plugin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// It has joined the batch.
    Queued,
    /// Its files are on their way.
    Fetching,
    /// Its component is being compiled.
    Compiling,
    /// It is ready to go in, or has failed.
    Finished,
}

/// Hears of each step of each plugin, on any thread.
pub type Observer = Arc<dyn Fn(&str, Progress) + Send + Sync>;

/// What the user chose beside a source.
#[derive(Debug, Clone, Default)]
pub struct Choices {
    /// The branch, tag or commit to follow.
    pub reference: Option<String>,
    /// The folder of the source that holds the plugin.
    pub folder: Subfolder,
    /// Who must have signed it.
    pub signer: Option<ExpectedSigner>,
}

/// One plugin to fetch.
pub(super) struct Wanted {
    /// What progress and errors call it.
    pub label: String,
    pub supplier: Supplier,
    /// The name that it must have.
    pub name: Option<String>,
    /// What updates are to follow, in place of the source's default.
    pub reference: Option<String>,
    pub pin: Option<Pin>,
    pub signer: Option<ExpectedSigner>,
    /// Set if it is fetched only because another plugin needs it.
    pub need: Option<Dependency>,
}

pub(super) enum Supplier {
    Direct(Location),
    Market(MarketKey),
}

/// What a lock file says of a plugin.
pub(super) struct Pin {
    /// The commit or image to fetch.
    pub reference: Option<String>,
    pub digest: Digest,
    pub permissions: BTreeSet<Permission>,
}

impl Wanted {
    pub fn named(name: &str, supplier: Supplier) -> Self {
        let (label, name) = (name.to_owned(), Some(name.to_owned()));
        Self { label, supplier, name, reference: None, pin: None, signer: None, need: None }
    }

    /// Fails unless `package` is the plugin that was meant, and asks for no more than was said.
    fn check(&self, package: &Package, from: &Location) -> Result<()> {
        if let Some(name) = self.name.as_ref().filter(|name| **name != package.name) {
            bail!("{from} holds {}, not {name}; install that as a new plugin", package.name);
        }
        let Some(pin) = &self.pin else { return Ok(()) };
        match requests(package).iter().find(|request| !pin.permissions.contains(&request.permission)) {
            Some(hidden) => bail!("it asks for `{}`, which the lock file does not list", hidden.permission),
            None => Ok(()),
        }
    }

    fn parse(typed: &str, choices: &Choices) -> Result<Self> {
        let Choices { reference, folder, signer } = choices.clone();
        let listed = typed.split_once('@').filter(|(name, market)| package::is_name(name) && package::is_name(market));
        if let Some((name, market)) = listed {
            ensure!(folder.is_root(), "a marketplace's entry names its own folder; leave out --path");
            return Ok(Self {
                reference,
                signer,
                ..Self::named(name, Supplier::Market(MarketKey::Added(market.into())))
            });
        }
        let is_bare_name = package::is_name(typed) && !Path::new(typed).exists();
        ensure!(!is_bare_name, "there is no folder `{typed}`; for a marketplace's plugin, write {typed}@MARKETPLACE");
        let Address { location, reference } = Address::parse(typed, reference.as_deref())?;
        let location = location.join(&folder)?;
        Ok(Self { name: None, reference, signer, ..Self::named(&location.name(), Supplier::Direct(location)) })
    }
}

impl Session {
    /// Installs plugins, or new versions of them. Nothing from them runs: their code waits for review.
    ///
    /// Each source is a folder, a git URL, `owner/repo`, `name@marketplace` or `oci://…`.
    pub async fn install(&self, sources: &[String], choices: &Choices, observer: Observer) -> Result<Report> {
        let wanted = sources.iter().map(|typed| Wanted::parse(typed, choices)).collect::<Result<_>>()?;
        self.install_batch(wanted, observer).await
    }

    pub(super) async fn install_batch(&self, wanted: Vec<Wanted>, observer: Observer) -> Result<Report> {
        let mut report = self.runtime.in_background(move |runtime| runtime.fetch_and_admit(wanted, &observer)).await?;
        for installed in &mut report.plugins {
            self.approve_in_advance(installed).await;
        }
        self.runtime.tidy();
        Ok(report)
    }
}

impl Runtime {
    fn fetch_and_admit(&self, mut wave: Vec<Wanted>, observer: &Observer) -> Result<Report> {
        let fetcher = Fetcher::new(self)?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(MAX_THREADS).build()?;
        let mut met: HashSet<String> = fetcher.records.iter().map(|record| record.name.clone()).collect();
        let (mut candidates, mut failed, limit) = (Vec::new(), Vec::new(), wave.len() + MAX_DEPENDENCIES);
        while !wave.is_empty() {
            ensure!(candidates.len() + wave.len() <= limit, "these plugins need over {MAX_DEPENDENCIES} others");
            wave.iter().for_each(|wanted| observer(&wanted.label, Progress::Queued));
            let prepare = |wanted: &Wanted| {
                let prepared = fetcher.prepare(wanted, &|step| observer(&wanted.label, step));
                observer(&wanted.label, Progress::Finished);
                prepared.map_err(|error| Failed::new(&wanted.label, &error))
            };
            let mut needed = Vec::new();
            for prepared in pool.install(|| wave.par_iter().with_max_len(1).map(prepare).collect::<Vec<_>>()) {
                match prepared {
                    Ok((candidate, needs)) => {
                        met.insert(candidate.package.name.clone());
                        candidates.push(candidate);
                        needed.extend(needs);
                    }
                    Err(failure) => {
                        met.insert(failure.name.clone());
                        failed.push(failure);
                    }
                }
            }
            wave = needed.into_iter().filter(|wanted| met.insert(wanted.label.clone())).collect();
        }
        let mut report = self.admit(&fetcher.work, candidates)?;
        report.failed.splice(..0, failed);
        Ok(report)
    }
}

impl Fetcher<'_> {
    /// Fetches and examines one plugin. Also gives those that it needs, as far as they can be fetched.
    fn prepare(&self, wanted: &Wanted, progress: &dyn Fn(Progress)) -> Result<(Candidate, Vec<Wanted>)> {
        progress(Progress::Fetching);
        let chosen = wanted.pin.as_ref().and_then(|pin| pin.reference.clone()).or(wanted.reference.clone());
        let (market, entry, source, address);
        match &wanted.supplier {
            Supplier::Direct(location) => {
                (market, entry, source) = (None, None, Source::Direct(location.clone()));
                address = Address { location: location.clone(), reference: chosen };
            }
            Supplier::Market(key) => {
                let opened = self.market(key)?;
                let listed = opened.entry(&wanted.label)?.clone();
                let Address { location, reference } = opened.address(&listed)?;
                let chosen = if chosen.is_some() { chosen } else { self.tag_in_range(&location, &listed, wanted)? };
                address = Address { location, reference: chosen.or(reference) };
                (source, market, entry) = (opened.source(), Some(opened), Some(listed));
            }
        }
        let listed = entry.as_ref().zip(market.as_ref().map(|market| market.record.commit.as_ref()));
        let Fetched { staged, revision, mut warnings } = self.fetch(&address, &source, listed)?;
        if let Some(Pin { digest: pinned, .. }) = wanted.pin {
            let digest = staged.listing.digest();
            ensure!(digest == pinned, "the lock file pins {pinned}, but {} gives {digest}", address.location);
        }

        let mut candidate = self.runtime.examine(staged, source, &|| progress(Progress::Compiling))?;
        wanted.check(&candidate.package, &address.location)?;
        if entry.as_ref().is_some_and(|entry| entry.foreign_digest.is_some()) {
            warnings.push("the catalog's digest is of Muse's own kind, and was not checked".into());
        }
        candidate.version.revision = revision;
        candidate.version.label = candidate.version.label.take().or(entry.and_then(|entry| entry.version));
        // A lock file lists all that is to be fetched.
        let needs = candidate.version.needs.iter().filter(|_| wanted.pin.is_none());
        let needs = needs.filter_map(|need| dependency(need, market.as_deref(), &wanted.supplier)).collect();
        (candidate.reference, candidate.expected_signer) = (wanted.reference.clone(), wanted.signer.clone());
        Ok((Candidate { is_dependency: wanted.need.is_some(), warnings, ..candidate }, needs))
    }

    /// If other plugins cannot use the catalog's version, the newest tag `NAME--vVERSION` that they can.
    fn tag_in_range(&self, location: &Location, entry: &Entry, wanted: &Wanted) -> Result<Option<String>> {
        let is_commit = |reference: &String| reference.parse::<Commit>().is_ok();
        // A tag can be moved, so none may stand in for the commit that a catalog pins.
        let is_pinned =
            matches!(&entry.origin, Ok(Origin::Elsewhere(it)) if it.reference.as_ref().is_some_and(is_commit));
        let (Location::Git { url, .. }, false) = (location, is_pinned) else { return Ok(None) };
        let needs = self.records.iter().flat_map(|record| &record.newest().needs).chain(&wanted.need);
        let ranges = needs.filter(|need| need.name == entry.name).filter_map(|need| need.version.as_deref());
        let ranges: Vec<VersionRange> = ranges.filter_map(|range| range.parse().ok()).collect();
        let will_do = |version: &str| ranges.iter().all(|range| range.contains(version));
        if will_do(entry.version.as_deref().unwrap_or_default()) {
            return Ok(None);
        }
        let tags = git::tags(url, &format!("{}--v", entry.name)).context("its tagged versions cannot be listed")?;
        let fitting = tags.into_iter().filter(|(version, _)| will_do(version));
        let newest = fitting.max_by_key(|(version, _)| semver::Version::parse(version).ok());
        Ok(newest.map(|(_, commit)| commit.to_string()))
    }
}

/// A marketplace vouches for its own plugins, and for those of the marketplaces that it names.
fn dependency(need: &Dependency, market: Option<&Market>, supplier: &Supplier) -> Option<Wanted> {
    let is_own =
        |name: &String| market.is_some_and(|it| *name == it.record.name || Some(name) == it.catalog.name.as_ref());
    let key = match (need.marketplace.as_ref().filter(|name| !is_own(name)), supplier) {
        (None, Supplier::Market(own)) => own.clone(),
        (Some(other), _) if market.is_none_or(|it| it.catalog.allowed_dependencies.contains(other)) => {
            MarketKey::Added(other.clone())
        }
        _ => return None,
    };
    Some(Wanted { need: Some(need.clone()), ..Wanted::named(&need.name, Supplier::Market(key)) })
}
