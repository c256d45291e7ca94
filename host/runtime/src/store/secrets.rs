//! The values of sensitive options, which no record holds: in the system keyring, or where there is
//! none, in files that only their owner can read.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use plugward_formats::dirs::{self, Dirs};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Digest, Record, Store};
use crate::durable;

/// Where a secret is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Vault {
    Keyring,
    File,
}

impl Vault {
    /// The keyring, if this login has one. With `PLUGWARD_HOME`, everything stays in that folder.
    pub fn best(dirs: &Dirs) -> Self {
        let may_have_keyring = cfg!(target_os = "macos") || env::var_os("DBUS_SESSION_BUS_ADDRESS").is_some();
        let has_keyring =
            may_have_keyring && dirs.config != dirs.store && apart(|| keyring::Entry::store_status().is_ok());
        if has_keyring { Self::Keyring } else { Self::File }
    }
}

/// One sensitive option of one plugin.
pub(crate) struct Secret {
    vault: Vault,
    /// Its name in the keyring, which every store of a user shares.
    account: String,
    file: PathBuf,
}

impl Store {
    pub fn secret(&self, record: &Record, key: &str, vault: Vault) -> Secret {
        let unique = Digest::of_pieces([&*self.root.to_string_lossy(), &record.id(), key]).short();
        let file = self.root.join("secrets").join(Digest::of_pieces([&record.id(), key]).hex());
        Secret { vault, account: format!("{}/{key}/{unique}", record.name), file }
    }
}

impl Secret {
    /// Its value, unless the user has deleted it from the vault.
    pub fn read(&self) -> Result<Option<Value>> {
        let json = match self.vault {
            Vault::Keyring => self.in_keyring(keyring::Entry::get_password)?,
            Vault::File => self.unless_absent(fs::read_to_string(&self.file))?,
        };
        // The parser's own message could quote the secret.
        json.map(|json| serde_json::from_str(&json).ok().context("a stored secret is damaged; set the option again"))
            .transpose()
    }

    pub fn write(&self, value: &Value) -> Result<()> {
        let json = value.to_string();
        if self.vault == Vault::Keyring {
            return self.in_keyring(|entry| entry.set_password(&json)).map(drop);
        }
        let folder = self.file.parent().expect("the file is in the store");
        dirs::create_private(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        durable::replace_file(&self.file, &json, durable::PRIVATE)
    }

    pub fn delete(&self) -> Result<()> {
        match self.vault {
            Vault::Keyring => self.in_keyring(keyring::Entry::delete_credential).map(drop),
            Vault::File => self.unless_absent(fs::remove_file(&self.file)).map(drop),
        }
    }

    fn in_keyring<T: Send>(&self, act: impl FnOnce(&keyring::Entry) -> keyring::Result<T> + Send) -> Result<Option<T>> {
        match apart(|| act(&keyring::Entry::new("plugward", &self.account)?)) {
            Err(keyring::Error::NoEntry) => Ok(None),
            result => result.map(Some).context("the system keyring cannot be used; unlock it and try again"),
        }
    }

    fn unless_absent<T>(&self, result: std::io::Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            result => result.map(Some).with_context(|| format!("cannot use {}", self.file.display())),
        }
    }
}

/// The keyring's client blocks on an executor of its own, which must not start inside the caller's.
fn apart<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
