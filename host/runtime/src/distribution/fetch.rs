//! Brings plugins and catalogs from their sources, asking each repository only once for a batch.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, ensure};
use parking_lot::Mutex;
use plugward_formats::location::{Address, Commit, GitUrl, Location, Revision};
use plugward_formats::marketplace::Entry;

use super::git::{self, Repository};
use super::marketplace::{Market, MarketKey};
use super::oci::Image;
use crate::policy::Action;
use crate::store::{Record, Staged, Work, repository_key};
use crate::{Digest, Runtime, Source};

pub(super) struct Fetcher<'a> {
    pub runtime: &'a Runtime,
    /// The records as they were when the batch began.
    pub records: Vec<Arc<Record>>,
    commits: Memo<(GitUrl, Option<String>), Commit>,
    /// By key, and by whether the store has kept it.
    repositories: Memo<(Digest, bool), Arc<Repository>>,
    markets: Memo<MarketKey, Arc<Market>>,
    /// Last, as the hold must outlast the scratch folders above.
    pub work: Work<'a>,
}

/// A plugin's files, and exactly where they came from.
pub(super) struct Fetched {
    pub staged: Staged,
    pub revision: Revision,
    pub warnings: Vec<String>,
}

/// What a marketplace says of a plugin, and in which of its commits.
pub(super) type Listed<'a> = (&'a Entry, Option<&'a Commit>);

impl<'a> Fetcher<'a> {
    pub fn new(runtime: &'a Runtime) -> Result<Self> {
        let work = runtime.0.store.begin_work()?;
        let records = runtime.0.store.read()?.records;
        Ok(Self {
            runtime,
            records,
            commits: Memo::default(),
            repositories: Memo::default(),
            markets: Memo::default(),
            work,
        })
    }

    pub fn resolve(&self, url: &GitUrl, reference: Option<&str>) -> Result<Commit> {
        self.commits.get((url.clone(), reference.map(str::to_owned)), || git::resolve(url, reference))
    }

    pub fn repository(&self, url: &GitUrl, commit: &Commit) -> Result<Arc<Repository>> {
        let key = repository_key(url, commit);
        let kept = self.runtime.0.store.repository_folder(&key);
        let is_kept = kept.exists();
        self.repositories.get((key, is_kept), || match is_kept {
            true => Ok(Arc::new(Repository::open(kept, commit.clone()))),
            false => Repository::fetch(url, commit.clone(), self.work.scratch()?).map(Arc::new),
        })
    }

    pub fn market(&self, key: &MarketKey) -> Result<Arc<Market>> {
        self.markets.get(key.clone(), || self.open_market(key).map(Arc::new))
    }

    /// Stages the plugin at `address`, which belongs to `source`.
    pub fn fetch(&self, address: &Address, source: &Source, listed: Option<Listed<'_>>) -> Result<Fetched> {
        self.runtime.decide(Action::Fetch(source))?;
        let (location, reference) = (&address.location, address.reference.as_deref());
        let mut revision = Revision { marketplace_commit: listed.and_then(|it| it.1.cloned()), ..Revision::default() };
        let (mut staging, mut warnings) = (self.work.stage(location.to_string())?, Vec::new());
        let mut entry = listed.map(|(entry, _)| entry);
        match location {
            Location::Folder { path } => {
                ensure!(reference.is_none(), "{location} is read as a folder, which has no branches or tags");
                staging.add_folder(path)?;
            }
            Location::Git { url, path } => {
                let commit = self.resolve(url, reference)?;
                revision.commit = Some(commit.clone());
                if let Some(known) = self.already_fetched(source, &revision, entry) {
                    staging.add_folder(&self.runtime.0.store.package_folder(&known))?;
                    entry = None;
                } else {
                    let submodules = self.repository(url, &commit)?.export(path, &mut staging)?;
                    warnings.extend(submodules.iter().map(|it| format!("its submodule {} is left out", it.display())));
                }
            }
            Location::Oci { repository } => {
                revision.image = Some(Image::new(repository, reference)?.pull(&self.work, &mut staging)?);
            }
        }
        Ok(Fetched { staged: staging.finish(entry)?, revision, warnings })
    }

    /// The package that these very commits gave before, so that an update with no news downloads nothing.
    fn already_fetched(&self, source: &Source, revision: &Revision, entry: Option<&Entry>) -> Option<Digest> {
        // A catalog in a folder can change with no commit.
        let is_same = |record: &&Arc<Record>| {
            record.source == *source
                && record.newest().revision == *revision
                && entry.is_none_or(|entry| entry.name == record.name && revision.marketplace_commit.is_some())
        };
        let digest = self.records.iter().find(is_same)?.newest().digest;
        self.runtime.0.store.verify(&digest).is_ok().then_some(digest)
    }
}

/// Results by key. Whoever asks first works one out, while the others wait for it.
struct Memo<K, V>(Mutex<HashMap<K, Arc<Slot<V>>>>);

type Slot<V> = OnceLock<Result<V, String>>;

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn get(&self, key: K, work_out: impl FnOnce() -> Result<V>) -> Result<V> {
        let slot = self.0.lock().entry(key).or_default().clone();
        slot.get_or_init(|| work_out().map_err(|error| format!("{error:#}"))).clone().map_err(|cause| anyhow!(cause))
    }
}
