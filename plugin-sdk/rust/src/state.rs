//! A key-value store that belongs to the plugin, and lasts across calls, sessions and updates.
//!
//! Values are stored as JSON.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::HostError;
use crate::api::state as host;
pub use crate::api::state::Condition;

/// How many entries [`scan`] fetches at a time.
const PAGE: u32 = 256;

/// A stored value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry<T> {
    /// Its key.
    pub key: String,
    /// The value.
    pub value: T,
    /// Grows with each write. Pass it in [`Condition::Version`] to compare and swap.
    pub version: u64,
}

/// The entry under `key`.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<Entry<T>>, HostError> {
    host::get(key)?.map(decode).transpose()
}

/// Stores `value` for good, and returns its version.
pub fn put(key: &str, value: &impl Serialize) -> Result<u64, HostError> {
    put_if(key, value, Condition::Always, None)
}

/// Stores `value` if `condition` holds. With a `ttl`, the entry disappears after that long.
pub fn put_if(
    key: &str,
    value: &impl Serialize,
    condition: Condition,
    ttl: Option<Duration>,
) -> Result<u64, HostError> {
    let json = serde_json::to_vec(value).map_err(|error| invalid(key, error))?;
    host::put(key, &json, condition, ttl.map(|ttl| ttl.as_millis().try_into().unwrap_or(u64::MAX)))
}

/// Replaces a value atomically, and returns the new one. `change` runs again if another call wrote first.
pub fn update<T>(key: &str, mut change: impl FnMut(Option<T>) -> T) -> Result<T, HostError>
where
    T: Serialize + DeserializeOwned,
{
    loop {
        let (value, condition) = match get(key)? {
            Some(entry) => (change(Some(entry.value)), Condition::Version(entry.version)),
            None => (change(None), Condition::Absent),
        };
        match put_if(key, &value, condition, None) {
            Err(HostError::Conflict(_)) => {}
            stored => return stored.map(|_| value),
        }
    }
}

/// Removes an entry if `condition` holds, and returns whether there was one.
pub fn delete(key: &str, condition: Condition) -> Result<bool, HostError> {
    host::delete(key, condition)
}

/// The entries whose keys start with `prefix`, in key order.
pub fn scan<T: DeserializeOwned>(prefix: &str) -> Result<Vec<Entry<T>>, HostError> {
    let mut entries: Vec<Entry<T>> = Vec::new();
    loop {
        let page = host::scan(prefix, entries.last().map(|entry| entry.key.as_str()), PAGE)?;
        if page.is_empty() {
            return Ok(entries);
        }
        for entry in page {
            entries.push(decode(entry)?);
        }
    }
}

fn decode<T: DeserializeOwned>(host::Entry { key, value, version }: host::Entry) -> Result<Entry<T>, HostError> {
    let value = serde_json::from_slice(&value).map_err(|error| invalid(&key, error))?;
    Ok(Entry { key, value, version })
}

fn invalid(key: &str, error: serde_json::Error) -> HostError {
    HostError::Invalid(format!("state key `{key}`: {error}"))
}
