//! Adding, refreshing and searching marketplaces. A catalog is replaced only by one that was read whole.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use plugward_formats::location::{Address, Commit, Location, Subfolder};
use plugward_formats::marketplace::{self, Catalog, Entry, Origin};
use plugward_formats::{package, text};
use serde::Serialize;

use super::Failed;
use super::fetch::Fetcher;
use crate::policy::Action;
use crate::store::{MarketplaceRecord, Record, Records, repository_key};
use crate::{Runtime, Source};

/// A marketplace that the user has added.
#[derive(Debug, Serialize)]
pub struct Marketplace {
    /// What follows the `@` in its plugins' names.
    pub name: String,
    /// Where it lies.
    pub source: Location,
    /// The commit that its catalog was read from.
    pub commit: Option<Commit>,
    /// How many plugins it lists.
    pub plugins: usize,
}

/// A plugin that a marketplace lists.
#[derive(Debug, Serialize)]
pub struct Offer {
    /// Its name.
    pub name: String,
    /// The marketplace's name.
    pub marketplace: String,
    /// Its version, by the catalog's word.
    pub version: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// Whether it is installed from this marketplace.
    pub installed: bool,
    /// Why it cannot be installed.
    pub unsupported: Option<String>,
}

/// Which state of a marketplace to read.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum MarketKey {
    /// The one of this name, as it was last fetched.
    Added(String),
    /// As it is now. If the user has added it, their copy is refreshed.
    Latest { name: String, location: Location },
    /// As it was at a commit.
    Pinned { name: String, location: Location, commit: Option<Commit> },
}

/// A marketplace with its catalog read.
pub(super) struct Market {
    pub record: MarketplaceRecord,
    pub catalog: Catalog,
}

impl Market {
    fn read(record: MarketplaceRecord) -> Result<Self> {
        let catalog = Catalog::parse(&record.catalog, Path::new(&record.name))?;
        Ok(Self { record, catalog })
    }

    pub fn source(&self) -> Source {
        Source::Marketplace { name: self.record.name.clone(), location: self.record.location.clone() }
    }

    pub fn entry(&self, plugin: &str) -> Result<&Entry> {
        let (Catalog { entries, renames, .. }, name) = (&self.catalog, &self.record.name);
        entries.get(plugin).ok_or_else(|| {
            match (renames.get(plugin), text::nearest(plugin, entries.keys().map(|it| &**it))) {
                (Some(Some(new)), _) => anyhow!("{name} has renamed {plugin}; install {new}@{name} in its place"),
                (Some(None), _) => anyhow!("{name} has withdrawn {plugin}"),
                (None, Some(meant)) => anyhow!("{name} has no plugin `{plugin}`; did you mean {meant}@{name}?"),
                (None, None) => {
                    anyhow!("{name} has no plugin `{plugin}`; if it is new, run `plugward marketplace update`")
                }
            }
        })
    }

    /// Where an entry's files are.
    pub fn address(&self, entry: &Entry) -> Result<Address> {
        let MarketplaceRecord { location, commit, .. } = &self.record;
        match entry.origin.clone().map_err(anyhow::Error::msg)? {
            Origin::Within(folder) => Ok(Address {
                location: location.clone().join(&folder)?,
                reference: commit.as_ref().map(Commit::to_string),
            }),
            Origin::Elsewhere(address) if address.location.is_local() && !location.is_local() => {
                bail!("a remote marketplace may not name a repository on your own disk")
            }
            Origin::Elsewhere(address) => Ok(address),
        }
    }

    fn summary(&self) -> Marketplace {
        let MarketplaceRecord { name, location, commit, .. } = self.record.clone();
        Marketplace { name, source: location, commit, plugins: self.catalog.entries.len() }
    }
}

impl Runtime {
    /// Adds the marketplace at `address`, under `name` or else its own. To add it again refreshes it.
    pub async fn add_marketplace(&self, address: Address, name: Option<String>) -> Result<Marketplace> {
        self.in_background(|runtime| {
            let fetcher = Fetcher::new(runtime)?;
            let market = fetcher.fetch_market(address, name)?;
            let MarketplaceRecord { name, location, .. } = &market.record;
            runtime.0.store.update(|records| {
                for other in records.marketplaces()? {
                    match (other.name == *name, other.location == *location) {
                        (true, false) => {
                            bail!(
                                "the name {name} is taken by {}; remove that, or give this one a --name",
                                other.location
                            )
                        }
                        (false, true) => bail!("{location} is already added, as {}", other.name),
                        _ => {}
                    }
                }
                fetcher.keep_market(records, &market.record)
            })?;
            drop(fetcher);
            runtime.tidy();
            Ok(market.summary())
        })
        .await
    }

    /// Refreshes the catalogs of these marketplaces, or with no names of all. Installed plugins stay as they are.
    pub async fn update_marketplaces(&self, names: Vec<String>) -> Result<(Vec<Marketplace>, Vec<Failed>)> {
        self.in_background(move |runtime| {
            let (fetcher, mut updated, mut failed) = (Fetcher::new(runtime)?, Vec::new(), Vec::new());
            for MarketplaceRecord { name, location, .. } in runtime.chosen_marketplaces(&names)? {
                match fetcher.market(&MarketKey::Latest { name: name.clone(), location }) {
                    Ok(market) => updated.push(market.summary()),
                    Err(error) => failed.push(Failed::new(&name, &error)),
                }
            }
            drop(fetcher);
            runtime.tidy();
            Ok((updated, failed))
        })
        .await
    }

    /// Forgets a marketplace. Its plugins stay installed, and can still be updated.
    pub fn remove_marketplace(&self, name: &str) -> Result<()> {
        ensure!(self.0.store.update(|records| records.delete_marketplace(name))?, unknown(name));
        self.tidy();
        Ok(())
    }

    /// In order of name.
    pub fn marketplaces(&self) -> Result<Vec<Marketplace>> {
        self.0.store.marketplaces()?.into_iter().map(|record| Ok(Market::read(record)?.summary())).collect()
    }

    /// The plugins that mention every one of `words`, in these marketplaces or with none in all. Matches of name come first.
    pub fn search(&self, marketplaces: &[String], words: &[String]) -> Result<Vec<Offer>> {
        let words: Vec<_> = words.iter().flat_map(|word| word.split_whitespace()).map(str::to_lowercase).collect();
        let mentions = |text: &str| {
            let text = text.to_lowercase();
            words.iter().all(|word| text.contains(word))
        };
        let installed: HashSet<_> = self.0.store.read()?.records.iter().map(|record| record.id()).collect();
        let mut offers = Vec::new();
        for record in self.chosen_marketplaces(marketplaces)? {
            let market = Market::read(record)?;
            for entry in market.catalog.entries.values() {
                let Entry { name, version, description, keywords, .. } = entry.clone();
                if mentions(&format!("{name} {} {}", description.as_deref().unwrap_or_default(), keywords.join(" "))) {
                    offers.push(Offer {
                        installed: installed.contains(&Record::id_of(&name, &market.source())),
                        unsupported: market.address(entry).err().map(|cause| cause.to_string()),
                        marketplace: market.record.name.clone(),
                        name,
                        version,
                        description,
                    });
                }
            }
        }
        offers.sort_by_key(|offer| !mentions(&offer.name));
        Ok(offers)
    }

    fn chosen_marketplaces(&self, names: &[String]) -> Result<Vec<MarketplaceRecord>> {
        let all = self.0.store.marketplaces()?;
        let find = |name: &String| all.iter().find(|it| it.name == *name).cloned().with_context(|| unknown(name));
        if names.is_empty() { Ok(all) } else { names.iter().map(find).collect() }
    }
}

impl Fetcher<'_> {
    pub fn open_market(&self, key: &MarketKey) -> Result<Market> {
        let store = &self.runtime.0.store;
        match key.clone() {
            MarketKey::Added(name) => Market::read(self.runtime.chosen_marketplaces(&[name])?.remove(0)),
            MarketKey::Pinned { name, location, commit } => {
                self.fetch_market(Address { location, reference: commit.map(|it| it.to_string()) }, Some(name))
            }
            MarketKey::Latest { name, location } => {
                let Some(added) = store.marketplaces()?.into_iter().find(|added| added.location == location) else {
                    return self.fetch_market(Address { location, reference: None }, Some(name));
                };
                let address = Address { location, reference: added.reference.clone() };
                let market = self.fetch_market(address, Some(added.name.clone()))?;
                // Another process may have removed or changed it meanwhile, and then has the last word.
                store.update(|records| match market.record != added && records.marketplaces()?.contains(&added) {
                    true => self.keep_market(records, &market.record),
                    false => Ok(()),
                })?;
                Ok(market)
            }
        }
    }

    fn fetch_market(&self, Address { location, reference }: Address, name: Option<String>) -> Result<Market> {
        let source =
            Source::Marketplace { name: name.clone().unwrap_or_else(|| location.name()), location: location.clone() };
        self.runtime.decide(Action::Fetch(&source))?;
        let commit = match &location {
            Location::Git { url, .. } => Some(self.resolve(url, reference.as_deref())?),
            _ => None,
        };
        let read = |file: &str| match (&location, &commit) {
            (Location::Git { url, path }, Some(commit)) => {
                let bytes = self.repository(url, commit)?.read(&path.join(&file.parse::<Subfolder>()?))?;
                let decode =
                    |bytes: Vec<u8>| text::decode(&bytes).map(String::from).context("its catalog is not UTF-8 text");
                bytes.map(decode).transpose()
            }
            (Location::Folder { path }, _) => {
                Ok(path.join(file).exists().then(|| text::read(&path.join(file))).transpose()?)
            }
            _ => bail!("a marketplace is a folder or a git repository, and {location} is neither"),
        };
        let found = marketplace::FILES.iter().find_map(|file| Some((file, read(file).transpose()?)));
        let (file, json) =
            found.with_context(|| format!("{location} has no catalog: none of {}", marketplace::FILES.join(", ")))?;
        let json = json?;
        let catalog = Catalog::parse(&json, &Path::new(&location.to_string()).join(file))?;
        let name = name.or(catalog.name.clone()).unwrap_or_else(|| location.name());
        ensure!(package::is_name(&name), "`{name}` cannot be a marketplace's name; give it another with --name");
        Ok(Market { record: MarketplaceRecord { name, location, reference, commit, catalog: json }, catalog })
    }

    /// Keeps its repository too, so that its own plugins install with no network.
    fn keep_market(&self, records: &Records<'_>, record: &MarketplaceRecord) -> Result<()> {
        if let (Location::Git { url, .. }, Some(commit)) = (&record.location, &record.commit) {
            self.work.keep_repository(self.repository(url, commit)?.folder(), &repository_key(url, commit))?;
        }
        records.put_marketplace(record)
    }
}

fn unknown(name: &str) -> String {
    format!(
        "no marketplace is named `{name}`; see `plugward marketplace list`, or add it with `plugward marketplace add`"
    )
}
