//! Each plugin's versioned key-value state.

use anyhow::Result;
use plugward_sandbox::wasm::{ApiError, Condition, Entry};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::Store;
use crate::database::now_ms;

const MAX_KEY_BYTES: usize = 1 << 10;
const MAX_VALUE_BYTES: usize = 1 << 20;

/// Per plugin. More than this belongs in its data folder.
const MAX_KEYS: usize = 10_000;
const MAX_TOTAL_BYTES: usize = 16 << 20;

impl Store {
    pub fn state_get(&self, plugin: &str, key: &str) -> Result<Option<Entry>, ApiError> {
        self.activity.with(|connection| get(connection, plugin, key)).map_err(to_api_error)
    }

    pub fn state_put(
        &self,
        plugin: &str,
        key: &str,
        value: &[u8],
        condition: Condition,
        ttl_ms: Option<u64>,
    ) -> Result<u64, ApiError> {
        if key.len() > MAX_KEY_BYTES || value.len() > MAX_VALUE_BYTES {
            return Err(ApiError::Invalid(format!(
                "a key has at most {MAX_KEY_BYTES} bytes, and a value {MAX_VALUE_BYTES}"
            )));
        }
        let put = |transaction: &Connection| {
            let now = now_ms();
            transaction.prepare_cached("DELETE FROM state WHERE expires_at <= ?1")?.execute([now])?;
            require(transaction, plugin, key, condition)?;
            let (keys, bytes): (usize, usize) = transaction
                .prepare_cached(
                    "SELECT count(*), coalesce(sum(length(value)), 0) FROM state WHERE plugin = ?1 AND key <> ?2",
                )?
                .query_row([plugin, key], |row| Ok((row.get(0)?, row.get(1)?)))?;
            if keys >= MAX_KEYS || bytes + value.len() > MAX_TOTAL_BYTES {
                Err(ApiError::Invalid(format!(
                    "the state is full: it holds {MAX_KEYS} keys and {} MiB",
                    MAX_TOTAL_BYTES >> 20
                )))?;
            }
            let expires_at = ttl_ms.map(|ttl| now.saturating_add_unsigned(ttl));
            let mut replace =
                transaction.prepare_cached("REPLACE INTO state VALUES (NULL, ?1, ?2, ?3, ?4) RETURNING version")?;
            Ok(replace.query_row(params![plugin, key, expires_at, value], |row| row.get(0))?)
        };
        self.activity.transact(put).map_err(to_api_error)
    }

    pub fn state_delete(&self, plugin: &str, key: &str, condition: Condition) -> Result<bool, ApiError> {
        let delete = |transaction: &Connection| {
            let existed = require(transaction, plugin, key, condition)?;
            transaction.prepare_cached("DELETE FROM state WHERE plugin = ?1 AND key = ?2")?.execute([plugin, key])?;
            Ok(existed)
        };
        self.activity.transact(delete).map_err(to_api_error)
    }

    pub fn state_scan(
        &self,
        plugin: &str,
        prefix: &str,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Entry>, ApiError> {
        let scan = |connection: &mut Connection| {
            let mut statement = connection.prepare_cached(
                "SELECT key, value, version FROM state
                 WHERE plugin = ?1 AND key >= ?2 AND instr(key, ?2) = 1 AND coalesce(key > ?3, 1) AND coalesce(expires_at > ?4, 1)
                 ORDER BY key LIMIT ?5",
            )?;
            Ok(statement
                .query_map(params![plugin, prefix, after, now_ms(), limit], to_entry)?
                .collect::<Result<_, _>>()?)
        };
        self.activity.with(scan).map_err(to_api_error)
    }

    pub fn state_clear(&self, plugin: &str) -> Result<()> {
        self.activity
            .with(|connection| Ok(connection.execute("DELETE FROM state WHERE plugin = ?1", [plugin]).map(drop)?))
    }
}

fn get(connection: &Connection, plugin: &str, key: &str) -> Result<Option<Entry>> {
    let query = "SELECT key, value, version FROM state WHERE plugin = ?1 AND key = ?2 AND coalesce(expires_at > ?3, 1)";
    Ok(connection.prepare_cached(query)?.query_row(params![plugin, key, now_ms()], to_entry).optional()?)
}

/// Fails unless `condition` holds. Returns whether the key exists.
fn require(connection: &Connection, plugin: &str, key: &str, condition: Condition) -> Result<bool> {
    let version = get(connection, plugin, key)?.map(|entry| entry.version);
    match (condition, version) {
        (Condition::Absent, Some(_)) => Err(ApiError::Conflict(format!("`{key}` already exists")).into()),
        (Condition::Version(expected), _) if version != Some(expected) => {
            Err(ApiError::Conflict(format!("`{key}` is no longer at version {expected}")).into())
        }
        _ => Ok(version.is_some()),
    }
}

fn to_entry(row: &Row<'_>) -> rusqlite::Result<Entry> {
    Ok(Entry { key: row.get(0)?, value: row.get(1)?, version: row.get(2)? })
}

fn to_api_error(error: anyhow::Error) -> ApiError {
    error.downcast().unwrap_or_else(|error| ApiError::Failed(format!("{error:#}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_version_loses_even_after_the_key_is_made_anew() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path());
        let first = store.state_put("a", "k", b"1", Condition::Absent, None).unwrap();
        assert!(store.state_delete("a", "k", Condition::Version(first)).unwrap());
        store.state_put("a", "k", b"2", Condition::Absent, None).unwrap();
        assert!(matches!(store.state_put("a", "k", b"3", Condition::Version(first), None), Err(ApiError::Conflict(_))));
        assert_eq!(store.state_get("a", "k").unwrap().unwrap().value, b"2");
    }

    #[test]
    fn a_scan_sees_only_the_plugins_own_live_keys() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path());
        for (plugin, key, ttl) in
            [("a", "x/1", None), ("a", "x/2", None), ("a", "y", None), ("b", "x/3", None), ("a", "x/4", Some(0))]
        {
            store.state_put(plugin, key, b"", Condition::Always, ttl).unwrap();
        }
        let keys = |prefix, after| {
            store.state_scan("a", prefix, after, 10).unwrap().into_iter().map(|it| it.key).collect::<Vec<_>>()
        };
        assert_eq!(keys("x/", None), ["x/1", "x/2"]);
        assert_eq!(keys("", Some("x/1")), ["x/2", "y"]);
    }
}
