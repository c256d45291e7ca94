//! What plugward keeps: immutable packages, a record per plugin, and plugins' own data.
//!
//! A package is in place before any record names it, and a record changes in one transaction, so a
//! crash at any moment leaves the old state or the new.

mod digest;
mod garbage;
mod late_answers;
mod leases;
mod listing;
mod marketplaces;
mod packages;
mod record;
mod seal;
mod secrets;
mod source;
mod staging;
mod state;
mod switch;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension, params};
use serde::de::DeserializeOwned;

pub use digest::Digest;
pub(crate) use late_answers::LateAnswer;
pub(crate) use leases::Lease;
pub(crate) use listing::{CACHE_TAG, FileKind, Listing, MAX_BYTES, MAX_ENTRIES, is_left_out};
pub(crate) use marketplaces::{MarketplaceRecord, repository_key};
pub(crate) use packages::Work;
pub use record::PartState;
pub(crate) use record::{DeclaredHook, DeclaredSkill, PartReview, REMOVAL, Record, Registered, SeenTools, Version};
pub(crate) use secrets::{Secret, Vault};
pub use source::Source;
pub(crate) use staging::{MAX_PATH_BYTES, Staged, Staging};
pub(crate) use switch::Switch;

use crate::database::{self, Database, Schema};
use crate::workspace::real_path;

/// It has no write-ahead log, so it opens on a read-only disk and every commit shows in its file's time.
static RECORDS: Schema = Schema {
    migrations: &["
        CREATE TABLE plugins (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
        CREATE TABLE trusted_workspaces (path TEXT PRIMARY KEY) STRICT;
        CREATE TABLE marketplaces (name TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
        CREATE TABLE purges (id TEXT PRIMARY KEY) STRICT;
    "],
    is_busy: false,
};

/// What changes while hooks run is kept apart, so that it never looks like a change of configuration.
static ACTIVITY: Schema = Schema { migrations: &[include_str!("activity.sql")], is_busy: true };

pub(crate) struct Store {
    root: PathBuf,
    activity: Database,
}

/// All that the user has installed and decided.
#[derive(Default)]
pub(crate) struct Contents {
    pub records: Vec<Arc<Record>>,
    pub trusted_workspaces: BTreeSet<PathBuf>,
}

/// The records, inside a transaction.
pub(crate) struct Records<'a>(&'a Connection);

impl Store {
    pub fn new(root: &Path) -> Self {
        let root = real_path(root);
        Self { activity: Database::new(root.join("state.db"), &ACTIVITY), root }
    }

    pub fn records_file(&self) -> PathBuf {
        self.root.join("store.db")
    }

    pub fn data_folder(&self, record: &Record) -> PathBuf {
        self.data_folder_of(&record.id())
    }

    pub fn data_folder_of(&self, id: &str) -> PathBuf {
        self.root.join("data").join(id)
    }

    pub fn read(&self) -> Result<Contents> {
        self.query(|records| {
            let mut trusted = records.0.prepare("SELECT path FROM trusted_workspaces")?;
            let trusted = trusted.query_map([], |row| row.get::<_, String>(0).map(PathBuf::from))?;
            let trusted_workspaces = trusted.collect::<Result<_, _>>()?;
            Ok(Contents { records: records.all()?.into_iter().map(Arc::new).collect(), trusted_workspaces })
        })
    }

    /// Reads records as they all were at one moment. Where there is no store yet, it makes none.
    fn query<T: Default>(&self, read: impl FnOnce(&Records<'_>) -> Result<T>) -> Result<T> {
        let path = self.records_file();
        let unreadable = || format!("cannot read {}", path.display());
        if !path.try_exists().with_context(unreadable)? {
            return Ok(T::default());
        }
        let mut connection = RECORDS.open(&path)?;
        let transaction = connection.transaction().with_context(unreadable)?;
        read(&Records(&transaction)).with_context(unreadable)
    }

    /// Changes records wholly or not at all.
    pub fn update<T>(&self, change: impl FnOnce(&Records<'_>) -> Result<T>) -> Result<T> {
        database::transact(&mut RECORDS.open(&self.records_file())?, |transaction| change(&Records(transaction)))
    }

    /// Changes one plugin's record, as it is now and not as it was last read.
    pub fn update_record<T>(&self, known: &Record, change: impl FnOnce(&mut Record) -> Result<T>) -> Result<T> {
        self.update(|records| {
            // An implicit plugin's stored record may be absent, or older than its files.
            let latest = if known.standalone.is_some() { Some(known.clone()) } else { records.get(&known.id())? };
            let mut record = latest.with_context(|| format!("{} has been removed", known.name))?;
            let result = change(&mut record)?;
            records.put(&record)?;
            Ok(result)
        })
    }

    pub fn set_trust(&self, workspace: &Path, is_trusted: bool) -> Result<()> {
        let path = workspace.to_str().with_context(|| format!("{} is not a UTF-8 path", workspace.display()))?;
        let statement = match is_trusted {
            true => "INSERT OR IGNORE INTO trusted_workspaces VALUES (?1)",
            false => "DELETE FROM trusted_workspaces WHERE path = ?1",
        };
        self.update(|records| Ok(records.0.execute(statement, [path]).map(drop)?))
    }
}

impl Records<'_> {
    /// In order of name.
    pub fn all(&self) -> Result<Vec<Record>> {
        self.parse_rows("SELECT record FROM plugins ORDER BY record ->> 'name', id")
    }

    fn parse_rows<T: DeserializeOwned>(&self, query: &str) -> Result<Vec<T>> {
        let mut statement = self.0.prepare(query)?;
        let rows = statement.query_map([], |row| row.get::<_, String>(0))?;
        rows.map(|row| Ok(serde_json::from_str(&row?)?)).collect()
    }

    pub fn get(&self, id: &str) -> Result<Option<Record>> {
        let row = self.0.query_row("SELECT record FROM plugins WHERE id = ?1", [id], |row| row.get::<_, String>(0));
        Ok(row.optional()?.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    pub fn put(&self, record: &Record) -> Result<()> {
        self.0.execute("REPLACE INTO plugins VALUES (?1, ?2)", params![record.id(), serde_json::to_string(record)?])?;
        Ok(())
    }

    pub fn delete(&self, record: &Record) -> Result<()> {
        self.0.execute("DELETE FROM plugins WHERE id = ?1", [record.id()])?;
        Ok(())
    }
}
