//! The record of changes of rights, verdicts and refusals. It holds no secret, prompt or file text.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;
use plugward_formats::hook::Decision;
use plugward_formats::permission::Permission;
use plugward_sandbox::grant::Refusal;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::database::{Database, Schema};
use crate::distribution::Signer;
use crate::hooks::Outcome;
use crate::{Digest, Source};

static SCHEMA: Schema = Schema {
    migrations: &[
        "CREATE TABLE audit (id INTEGER PRIMARY KEY, changes_rights INTEGER NOT NULL, entry TEXT NOT NULL) STRICT",
    ],
    is_busy: true,
};

/// How long a routine entry waits, so that many share one commit.
const BATCH_DELAY: Duration = Duration::from_millis(100);

/// With this many waiting, the caller writes them itself, which bounds memory on a slow disk.
const MAX_WAITING: usize = 10_000;

/// How many entries are kept. Changes of rights are kept for ever, so a flood cannot push them out.
const MAX_ENTRIES: i64 = 1_000_000;

/// What happened.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Action {
    Installed { source: Source },
    Approved { parts: Vec<String>, permissions: Vec<Permission> },
    Rejected { parts: Vec<String> },
    Granted { permissions: Vec<Permission> },
    Revoked { permissions: Vec<Permission> },
    Enabled,
    Disabled,
    Configured { options: Vec<String> },
    Switched { parts: Vec<String>, enabled: bool },
    RolledBack,
    TrustedSigner { signer: Option<Signer> },
    Removed,
    Trusted { folder: PathBuf },
    Distrusted { folder: PathBuf },
    SignedIn { server: String },
    SignedOut { server: String },
    Activated { error: Option<String> },
    Verdict { event: String, subject: Option<String>, decision: Decision },
    NoVerdict { hook: String, outcome: Outcome },
    Called { tool: String },
    Refused(Refusal),
}

impl Action {
    fn changes_rights(&self) -> bool {
        !matches!(
            self,
            Self::Activated { .. }
                | Self::Verdict { .. }
                | Self::NoVerdict { .. }
                | Self::Called { .. }
                | Self::Refused(_)
        )
    }

    fn must_be_durable(&self) -> bool {
        self.changes_rights() || matches!(self, Self::Verdict { decision: Decision::Deny, .. })
    }
}

/// One line of the log.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// When.
    pub time: Timestamp,
    /// What.
    #[serde(flatten)]
    pub action: Action,
    /// The plugin that it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
    /// That plugin's package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// The agent's session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

impl Entry {
    pub(crate) fn new(action: Action) -> Self {
        Self { time: Timestamp::now(), action, plugin: None, digest: None, session: None }
    }

    pub(crate) fn about(self, plugin: &str, digest: Digest) -> Self {
        Self { plugin: Some(plugin.to_owned()), digest: Some(digest), ..self }
    }

    pub(crate) fn in_session(self, id: &str) -> Self {
        Self { session: (!id.is_empty()).then(|| id.to_owned()), ..self }
    }
}

/// Writes denials and changes of rights before it returns, and all else in batches.
pub struct AuditLog {
    file: Arc<LogFile>,
    writer: OnceLock<Thread>,
}

struct LogFile {
    database: Database,
    waiting: Mutex<Vec<Entry>>,
    /// Keeps batches in order, and a flush from returning while another still holds its entry.
    flushing: Mutex<()>,
}

impl AuditLog {
    pub(crate) fn new(path: PathBuf) -> Self {
        let file =
            LogFile { database: Database::new(path, &SCHEMA), waiting: Mutex::default(), flushing: Mutex::default() };
        Self { file: Arc::new(file), writer: OnceLock::new() }
    }

    /// Adds an entry. Only one that must be durable can fail.
    pub(crate) fn record(&self, entry: Entry) -> Result<()> {
        let is_urgent = entry.action.must_be_durable();
        let waiting = {
            let mut waiting = self.file.waiting.lock();
            waiting.push(entry);
            waiting.len()
        };
        if is_urgent || waiting >= MAX_WAITING {
            return self.flush();
        }
        if waiting == 1 {
            self.writer.get_or_init(|| spawn_writer(Arc::downgrade(&self.file))).unpark();
        }
        Ok(())
    }

    /// Adds entries that must be durable, at the cost of one.
    pub(crate) fn record_all(&self, entries: impl IntoIterator<Item = Entry>) -> Result<()> {
        self.file.waiting.lock().extend(entries);
        self.flush()
    }

    /// Adds an entry about an event, whose answer must not depend on whether the log can be written.
    pub(crate) fn note(&self, entry: Entry) {
        _ = self.record(entry);
    }

    /// Writes the entries that wait. Call it before the process ends.
    pub fn flush(&self) -> Result<()> {
        self.file.flush()
    }

    /// The last `limit` entries, of one plugin or of all, oldest first.
    pub fn latest(&self, plugin: Option<&str>, limit: usize) -> Result<Vec<Entry>> {
        self.flush()?;
        if !self.file.database.exists() {
            return Ok(Vec::new());
        }
        self.file.database.with(|connection| {
            let query = "SELECT entry FROM audit WHERE ?1 IS NULL OR entry ->> 'plugin' = ?1 ORDER BY id DESC LIMIT ?2";
            let mut statement = connection.prepare(query)?;
            let rows = statement.query_map(params![plugin, limit], |row| row.get::<_, String>(0))?;
            let mut entries = rows.map(|row| Ok(serde_json::from_str(&row?)?)).collect::<Result<Vec<Entry>>>()?;
            entries.reverse();
            Ok(entries)
        })
    }
}

impl Drop for AuditLog {
    fn drop(&mut self) {
        _ = self.flush();
        self.writer.get().inspect(|writer| writer.unpark());
    }
}

fn spawn_writer(file: Weak<LogFile>) -> Thread {
    let writer = thread::spawn(move || {
        loop {
            thread::park();
            thread::sleep(BATCH_DELAY);
            let Some(file) = file.upgrade() else { return };
            _ = file.flush();
        }
    });
    writer.thread().clone()
}

impl LogFile {
    fn flush(&self) -> Result<()> {
        let _turn = self.flushing.lock();
        let entries = std::mem::take(&mut *self.waiting.lock());
        if entries.is_empty() {
            return Ok(());
        }
        let is_urgent = entries.iter().any(|entry| entry.action.must_be_durable());
        let synchronous = if is_urgent { "FULL" } else { "NORMAL" };
        self.database.with(|connection| Ok(connection.pragma_update(None, "synchronous", synchronous)?))?;
        self.database.transact(|transaction| {
            let mut insert = transaction.prepare_cached("INSERT INTO audit (changes_rights, entry) VALUES (?1, ?2)")?;
            for entry in &entries {
                insert.execute(params![entry.action.changes_rights(), serde_json::to_string(entry)?])?;
            }
            let oldest_kept = transaction.last_insert_rowid() - MAX_ENTRIES;
            transaction
                .prepare_cached("DELETE FROM audit WHERE id < ?1 AND NOT changes_rights")?
                .execute([oldest_kept])?;
            Ok(())
        })
    }
}
