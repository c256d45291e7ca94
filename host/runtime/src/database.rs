//! Opens plugward's SQLite files, and brings each up to this release's format.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use plugward_formats::dirs;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(20);

/// The format of one database.
pub(crate) struct Schema {
    /// The format version is the number of these that have run. A released one never changes.
    pub migrations: &'static [&'static str],
    /// Whether to use a write-ahead log, which makes commits cheap but needs a writable folder.
    pub is_busy: bool,
}

impl Schema {
    /// Opens the database at `path`, creating it if need be.
    pub fn open(&self, path: &Path) -> Result<Connection> {
        let open = || {
            path.parent().map_or(Ok(()), dirs::create_private)?;
            let mut connection = Connection::open(path)?;
            connection.busy_timeout(BUSY_TIMEOUT)?;
            if self.is_busy {
                use_write_ahead_log(&connection)?;
            }
            if self.version(&connection)? < self.migrations.len() {
                self.migrate(&mut connection)?;
            }
            anyhow::Ok(connection)
        };
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    fn version(&self, connection: &Connection) -> Result<usize> {
        let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let known = self.migrations.len();
        ensure!(version <= known, "it has format {version}, and this plugward knows up to {known}; upgrade plugward");
        Ok(version)
    }

    fn migrate(&self, connection: &mut Connection) -> Result<()> {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have got here first.
        for migration in &self.migrations[self.version(&transaction)?..] {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "user_version", self.migrations.len())?;
        Ok(transaction.commit()?)
    }
}

/// SQLite ignores its busy timeout when two processes switch a new database at once.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let start = std::time::Instant::now();
    loop {
        match connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && start.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            result => return result,
        }
    }
}

/// A connection that is opened on first use, and then kept.
pub(crate) struct Database {
    path: PathBuf,
    schema: &'static Schema,
    connection: Mutex<Option<Connection>>,
}

impl Database {
    pub fn new(path: PathBuf, schema: &'static Schema) -> Self {
        Self { path, schema, connection: Mutex::default() }
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.connection.lock();
        match &mut *slot {
            Some(connection) => work(connection),
            None => work(slot.insert(self.schema.open(&self.path)?)),
        }
    }

    /// Does `work` wholly or not at all.
    pub fn transact<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.with(|connection| transact(connection, work))
    }
}

/// Does `work` wholly or not at all, with no other writer in between.
pub(crate) fn transact<T>(connection: &mut Connection, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let result = work(&transaction)?;
    transaction.commit()?;
    Ok(result)
}

/// Milliseconds since 1970, as the databases keep time.
pub(crate) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_format_is_migrated_and_a_newer_one_is_left_alone() {
        const FIRST: &str = "CREATE TABLE t (a); INSERT INTO t VALUES (1)";
        let old = Schema { migrations: &[FIRST], is_busy: false };
        let new = Schema { migrations: &[FIRST, "ALTER TABLE t ADD b DEFAULT 2"], is_busy: false };
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.db");

        old.open(&path).unwrap();
        let sum: i64 = new.open(&path).unwrap().query_row("SELECT a + b FROM t", [], |row| row.get(0)).unwrap();
        assert_eq!(sum, 3);
        assert!(format!("{:#}", old.open(&path).unwrap_err()).contains("upgrade plugward"));
    }
}
