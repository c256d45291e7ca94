//! Links each entry to the one before it by a hash, and checks those links.
//!
//! There are two chains. Changes of rights are never dropped, so theirs can be checked from its first
//! entry. The chain of all other activity loses its oldest entries once the log is full.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::query::{Mentions, forget_mentions};
use super::{AuditLog, Entry};
use crate::Digest;

/// One entry's place in its chain.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// The entry's number, or 0 before the first.
    pub id: i64,
    /// It vouches for the entry, and for all before it in its chain.
    pub hash: Digest,
}

/// The ends of both chains. Kept out of the user's reach, it shows whether the log was rewritten since.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The last change of rights.
    pub rights: Link,
    /// The last of all other entries.
    pub activity: Link,
}

/// A log that is intact.
#[derive(Debug, Default, Serialize)]
pub struct Verified {
    /// How many entries it has.
    pub entries: u64,
    /// Whether the activity that the checkpoint vouched for has all been dropped, so that it proves only rights.
    pub checkpoint_is_outlived: bool,
    /// Its ends as they are now.
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
}

/// Who writes this process's entries.
#[derive(Serialize)]
struct Author {
    user: String,
    machine: String,
}

static AUTHOR: LazyLock<Author> = LazyLock::new(|| Author {
    // `$USER` is whatever the user says.
    user: uzers::get_effective_username()
        .map_or_else(|| uzers::get_effective_uid().to_string(), |name| name.to_string_lossy().into()),
    machine: rustix::system::uname().nodename().to_string_lossy().into(),
});

#[derive(Serialize)]
struct Written<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    #[serde(flatten)]
    author: &'a Author,
}

#[derive(Clone, Copy)]
struct Chain {
    changes_rights: bool,
    base: Link,
    head: Link,
    bytes: u64,
}

impl Link {
    fn followed_by(&self, id: i64, entry: &[u8]) -> Self {
        Self { id, hash: Digest::of_pieces([self.hash.as_ref(), &id.to_le_bytes(), entry]) }
    }
}

impl Chain {
    /// That of activity, then that of rights.
    fn both(connection: &Connection) -> Result<[Self; 2]> {
        let query = "SELECT base_id, base_hash, head_id, head_hash, bytes FROM chains WHERE changes_rights = ?1";
        let read = |changes_rights| {
            connection.prepare_cached(query)?.query_row([changes_rights], |row| {
                let (base, head) = (link_at(row, 0)?, link_at(row, 2)?);
                Ok(Self { changes_rights, base, head, bytes: row.get(4)? })
            })
        };
        Ok([read(false)?, read(true)?])
    }

    fn save(&self, connection: &Connection) -> Result<()> {
        let Self { changes_rights, base, head, bytes } = self;
        let values = params![changes_rights, base.id, base.hash.as_ref(), head.id, head.hash.as_ref(), bytes];
        connection.prepare_cached("REPLACE INTO chains VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?.execute(values)?;
        Ok(())
    }

    /// Drops the oldest entries, but never so many that it falls below `capacity`.
    fn trim(&mut self, connection: &Connection, capacity: u64) -> Result<()> {
        if self.bytes <= capacity {
            return Ok(());
        }
        let start = self.base.id;
        let query = "SELECT id, hash, octet_length(entry) FROM audit WHERE id > ?1 AND NOT changes_rights ORDER BY id";
        let mut oldest = connection.prepare_cached(query)?;
        for row in oldest.query_map([start], |row| Ok((link_at(row, 0)?, row.get::<_, u64>(2)?)))? {
            let (link, bytes) = row?;
            if self.bytes < capacity + bytes {
                break;
            }
            (self.base, self.bytes) = (link, self.bytes - bytes);
        }
        let statement = "DELETE FROM audit WHERE id > ?1 AND id <= ?2 AND NOT changes_rights";
        connection.prepare_cached(statement)?.execute([start, self.base.id])?;
        forget_mentions(connection, self.base.id)
    }
}

fn link_at(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Link> {
    Ok(Link { id: row.get(column)?, hash: row.get::<_, [u8; 32]>(column + 1)?.into() })
}

pub(super) fn append(connection: &Connection, entries: &[Entry], capacity: u64) -> Result<()> {
    let (mut chains, mut mentions, mut json) = (Chain::both(connection)?, Mentions::default(), Vec::new());
    let mut insert = connection.prepare_cached("INSERT INTO audit VALUES (?1, ?2, ?3, CAST(?4 AS TEXT))")?;
    for (entry, id) in entries.iter().zip(chains[0].head.id.max(chains[1].head.id) + 1..) {
        json.clear();
        serde_json::to_writer(&mut json, &Written { entry, author: &AUTHOR })?;
        let chain = &mut chains[usize::from(entry.action.changes_rights())];
        (chain.head, chain.bytes) = (chain.head.followed_by(id, &json), chain.bytes + json.len() as u64);
        insert.execute(params![id, chain.changes_rights, chain.head.hash.as_ref(), json])?;
        mentions.add(id, entry);
    }
    mentions.save(connection)?;
    chains[0].trim(connection, capacity)?;
    chains.iter().try_for_each(|chain| chain.save(connection))
}

impl AuditLog {
    /// Fails if an entry was edited, removed or moved. Without a `checkpoint`, a log that was rewritten
    /// with all of its hashes passes.
    pub fn verify(&self, checkpoint: Option<Checkpoint>) -> Result<Verified> {
        let Checkpoint { rights, activity } = checkpoint.unwrap_or_default();
        let verified = self.read(|connection| {
            let chains = Chain::both(connection)?;
            let entries = check_links(connection, &chains, self.file.capacity)?;
            let checkpoint_is_outlived = (1..chains[0].base.id).contains(&activity.id);
            for (link, chain) in [activity, rights].iter().zip(&chains).skip(checkpoint_is_outlived.into()) {
                let query = "SELECT id, hash FROM audit WHERE id = ?1 AND changes_rights = ?2";
                let found = connection.query_row(query, params![link.id, chain.changes_rights], |row| link_at(row, 0));
                // No change of rights is ever dropped, so nothing vouches for the base of that chain.
                let dropped = Some(chain.base).filter(|_| !chain.changes_rights);
                let is_same = link.id == 0 || found.optional()?.or(dropped) == Some(*link);
                ensure!(is_same, "the log was rewritten: its entry {} is not the checkpoint's", link.id);
            }
            let checkpoint = Checkpoint { activity: chains[0].head, rights: chains[1].head };
            Ok(Verified { entries, checkpoint_is_outlived, checkpoint })
        })?;
        ensure!(verified.entries > 0 || rights.id.max(activity.id) == 0, "the log that the checkpoint is of is gone");
        Ok(verified)
    }
}

/// Walks both chains from base to head, and counts their entries.
fn check_links(connection: &Connection, chains: &[Chain; 2], capacity: u64) -> Result<u64> {
    let (mut ends, mut bytes, mut count) = ([chains[0].base, Link::default()], [0; 2], 0);
    let mut statement = connection.prepare("SELECT id, hash, changes_rights, entry FROM audit ORDER BY id")?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let (link, index, entry) = (link_at(row, 0)?, usize::from(row.get::<_, bool>(2)?), row.get_ref(3)?.as_bytes()?);
        if link != ends[index].followed_by(link.id, entry) {
            bail!("entry {} was edited or moved, or one before it was removed", link.id);
        }
        (ends[index], bytes[index], count) = (link, bytes[index] + entry.len() as u64, count + 1);
    }
    for (end, chain) in ends.iter().zip(chains) {
        ensure!(*end == chain.head, "entry {} was removed from the end", chain.head.id);
    }
    let dropped = chains[0].base.id;
    ensure!(dropped == 0 || bytes[0] >= capacity, "entries up to {dropped} were removed, though the log is not full");
    Ok(count)
}
