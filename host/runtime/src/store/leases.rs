//! What a session fixed when it began, kept where every process that serves it can see it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};
use rusqlite::{Row, params};

use super::{Digest, Store};
use crate::database::now_ms;

/// A live session's hold on its workspace and on the versions of plugins that it began with.
#[derive(Debug, Default)]
pub(crate) struct Lease {
    pub workspace: Option<PathBuf>,
    /// Packages by plugin id.
    pub pins: HashMap<String, Digest>,
}

/// What all live sessions may still be using.
#[derive(Default)]
pub(super) struct Held {
    /// When the oldest of them began.
    pub since: Option<i64>,
    /// The packages whose code they run.
    pub packages: Vec<Digest>,
}

impl Lease {
    /// How long a lease outlives its last renewal, as a client that crashes never ends its session.
    pub const TERM: Duration = Duration::from_secs(24 * 60 * 60);
}

impl Store {
    /// Takes or renews a session's lease. `workspace` counts only if the session is new.
    pub fn lease(&self, session: &str, workspace: Option<&Path>) -> Result<Lease> {
        self.activity.transact(|transaction| {
            let now = now_ms();
            transaction.execute("DELETE FROM leases WHERE expires_at < ?1", [now])?;
            let workspace: Option<String> = transaction.query_row(
                "INSERT INTO leases VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET expires_at = ?3 RETURNING workspace",
                params![session, workspace.and_then(Path::to_str), now + Lease::TERM.as_millis() as i64, now],
                |row| row.get(0),
            )?;
            let mut pins = transaction.prepare("SELECT plugin, digest FROM pins WHERE session = ?1")?;
            let pins = pins.query_and_then([session], |row| {
                anyhow::Ok((row.get(0)?, digest_in(row)?))
            })?;
            Ok(Lease { workspace: workspace.map(PathBuf::from), pins: pins.collect::<Result<_>>()? })
        })
    }

    pub fn pin(&self, session: &str, pins: &[(String, Digest)]) -> Result<()> {
        self.activity.transact(|transaction| {
            let mut insert = transaction.prepare("REPLACE INTO pins VALUES (?1, ?2, ?3)")?;
            for (plugin, digest) in pins {
                insert.execute(params![session, plugin, digest.to_string()])?;
            }
            Ok(())
        })
    }

    pub(super) fn held_by_sessions(&self) -> Result<Held> {
        if !self.activity.exists() {
            return Ok(Held::default());
        }
        self.activity.transact(|transaction| {
            transaction.execute("DELETE FROM leases WHERE expires_at < ?1", [now_ms()])?;
            let since = transaction.query_row("SELECT min(began_at) FROM leases", [], |row| row.get(0))?;
            let mut pins = transaction.prepare("SELECT DISTINCT digest FROM pins")?;
            Ok(Held { since, packages: pins.query_and_then([], digest_in)?.collect::<Result<_>>()? })
        })
    }

    /// Returns whether this is the first time that the session hears of `topic`.
    pub fn claim_notice(&self, session: &str, topic: &str) -> Result<bool> {
        self.activity.with(|connection| {
            Ok(connection.execute("INSERT OR IGNORE INTO notices VALUES (?1, ?2)", [session, topic])? == 1)
        })
    }

    pub fn end_lease(&self, session: &str) -> Result<()> {
        self.activity
            .with(|connection| Ok(connection.execute("DELETE FROM leases WHERE session = ?1", [session]).map(drop)?))
    }
}

fn digest_in(row: &Row<'_>) -> Result<Digest> {
    row.get::<_, String>("digest")?.parse().map_err(|error: String| anyhow!(error))
}
