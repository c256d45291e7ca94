//! The marketplaces that the user has added, each with its catalog as it was last fetched.

use anyhow::Result;
use plugward_formats::location::{Commit, GitUrl, Location};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Digest, Records, Store};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct MarketplaceRecord {
    pub name: String,
    pub location: Location,
    /// The branch, tag or commit that it follows.
    pub reference: Option<String>,
    pub commit: Option<Commit>,
    /// The catalog's own text, so that a later release can read more from it.
    pub catalog: String,
}

impl MarketplaceRecord {
    /// The name in the store of its repository, if it is one.
    pub fn repository_key(&self) -> Option<Digest> {
        let Location::Git { url, .. } = &self.location else { return None };
        Some(repository_key(url, self.commit.as_ref()?))
    }
}

/// The URL counts, so that one repository's commit never passes for another's.
pub(crate) fn repository_key(url: &GitUrl, commit: &Commit) -> Digest {
    Digest::of_pieces([url.as_str(), commit.as_str()])
}

impl Store {
    pub fn marketplaces(&self) -> Result<Vec<MarketplaceRecord>> {
        self.query(|records| records.marketplaces())
    }
}

impl Records<'_> {
    /// In order of name.
    pub fn marketplaces(&self) -> Result<Vec<MarketplaceRecord>> {
        self.parse_rows("SELECT record FROM marketplaces ORDER BY name")
    }

    pub fn put_marketplace(&self, record: &MarketplaceRecord) -> Result<()> {
        let json = serde_json::to_string(record)?;
        self.0.execute("REPLACE INTO marketplaces VALUES (?1, ?2)", params![record.name, json])?;
        Ok(())
    }

    /// Returns whether there was one of that name.
    pub fn delete_marketplace(&self, name: &str) -> Result<bool> {
        Ok(self.0.execute("DELETE FROM marketplaces WHERE name = ?1", [name])? == 1)
    }
}
