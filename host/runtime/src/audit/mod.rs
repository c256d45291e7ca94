//! The record of changes of rights, verdicts and refusals. It holds no secret, prompt or file text.
//!
//! Whoever records an entry only queues it. Encoding, hashing and indexing belong to the batch's writer.

mod chain;
mod entry;
mod export;
mod query;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rusqlite::Connection;

pub use self::chain::{Checkpoint, Link, Verified};
pub(crate) use self::entry::hide_secrets;
pub use self::entry::{Action, Entry, HookRun};
pub use self::export::Collector;
pub use self::query::{Filter, Logged};
use crate::database::{Database, Schema};

static SCHEMA: Schema = Schema { migrations: &[include_str!("schema.sql")], is_busy: true };

/// How long a routine entry waits, so that many share one commit.
const BATCH_DELAY: Duration = Duration::from_millis(100);

/// With this many waiting, the caller writes them itself, which bounds memory on a slow disk.
const MAX_WAITING: usize = 10_000;

/// How many bytes of entries are kept, which is over a million. Changes of rights do not count, and are
/// kept for ever, so a flood cannot push them out.
const CAPACITY: u64 = 256 << 20;

/// An entry follows its change, so that a log that is damaged never keeps a user from taking a right away.
const UNRECORDED: &str = "the change was made, but the audit log cannot record it";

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
    capacity: u64,
}

impl AuditLog {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self::with_capacity(path, CAPACITY)
    }

    fn with_capacity(path: PathBuf, capacity: u64) -> Self {
        let database = Database::new(path, &SCHEMA);
        let file = LogFile { database, waiting: Mutex::default(), flushing: Mutex::default(), capacity };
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
            return self.flush().context(UNRECORDED);
        }
        if waiting == 1 {
            self.writer.get_or_init(|| spawn_writer(Arc::downgrade(&self.file))).unpark();
        }
        Ok(())
    }

    /// Adds entries that must be durable, at the cost of one.
    pub(crate) fn record_all(&self, entries: impl IntoIterator<Item = Entry>) -> Result<()> {
        self.file.waiting.lock().extend(entries);
        self.flush().context(UNRECORDED)
    }

    /// Adds an entry about an event, whose answer must not depend on whether the log can be written.
    pub(crate) fn note(&self, entry: Entry) {
        _ = self.record(entry);
    }

    /// Writes the entries that wait. Call it before the process ends.
    pub fn flush(&self) -> Result<()> {
        self.file.flush()
    }

    /// Reads the log as it is at one moment, which holds up no other process. Where there is none, it makes none.
    fn read<T: Default>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.flush()?;
        if !self.file.database.exists() {
            return Ok(T::default());
        }
        self.file.database.with(|connection| read(&*connection.transaction()?))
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
        let mut entries = std::mem::take(&mut *self.waiting.lock());
        if entries.is_empty() {
            return Ok(());
        }
        entries.iter_mut().for_each(Entry::shorten);
        let is_urgent = entries.iter().any(|entry| entry.action.must_be_durable());
        let synchronous = if is_urgent { "FULL" } else { "NORMAL" };
        self.database.with(|connection| Ok(connection.pragma_update(None, "synchronous", synchronous)?))?;
        self.database.transact(|transaction| chain::append(transaction, &entries, self.capacity))
    }
}

#[cfg(test)]
mod tests;
