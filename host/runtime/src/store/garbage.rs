//! Deletes what nothing needs any more: old packages, and whatever a killed process left behind.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::packages::{PACKAGES, REPOSITORIES, STAGING};
use super::seal::SEALS;
use super::{Digest, Record, Records, Store};

impl Store {
    /// Returns the packages that went. It does nothing while others work in the store: the last of them will.
    pub fn collect_garbage(&self) -> Result<Vec<String>> {
        let lock = self.lock_file()?;
        if lock.try_lock().is_err() {
            return Ok(Vec::new());
        }
        let held = self.held_by_sessions()?;
        let mut needed = held.packages;
        // Records forget a version before its files go, so that no rollback can pick one that is going.
        self.update(|records| {
            // Data that cannot be deleted keeps its mark, and holds up nothing else.
            records.purges()?.iter().for_each(|id| _ = self.finish_purge(records, id));
            for mut record in records.all()? {
                if record.forget_versions(held.since) {
                    records.put(&record)?;
                }
                needed.extend(record.versions_mut().map(|version| version.digest));
            }
            needed.extend(records.marketplaces()?.iter().filter_map(|marketplace| marketplace.repository_key()));
            Ok(())
        })?;

        let needed: HashSet<String> = needed.iter().map(Digest::hex).collect();
        let unneeded = |parent: &str| -> Vec<(String, PathBuf)> {
            let entries = fs::read_dir(self.root.join(parent)).into_iter().flatten().flatten();
            let named = entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
            named.filter(|(name, _)| !needed.contains(name)).collect()
        };
        // The git of a killed install may still be writing to one. It goes the next time.
        unneeded(STAGING).iter().for_each(|(_, folder)| _ = fs::remove_dir_all(folder));
        unneeded(SEALS).iter().try_for_each(|(_, seal)| fs::remove_file(seal))?;
        unneeded(REPOSITORIES).iter().try_for_each(|(_, folder)| self.discard(folder))?;
        unneeded(PACKAGES).into_iter().map(|(name, folder)| self.discard(&folder).map(|()| name)).collect()
    }

    /// Deletes a plugin's data if [`Records::purge`] marked it. An install does so too, lest it inherit a part.
    pub fn finish_purge(&self, records: &Records<'_>, id: &str) -> Result<()> {
        if !records.purges()?.iter().any(|marked| marked == id) {
            return Ok(());
        }
        self.state_clear(id)?;
        let data = self.data_folder_of(id);
        match fs::remove_dir_all(&data) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            result => result.with_context(|| format!("cannot delete {}", data.display()))?,
        }
        records.0.execute("DELETE FROM purges WHERE id = ?1", [id])?;
        Ok(())
    }
}

impl Records<'_> {
    /// Marks a plugin's data for deletion, which then happens even if this process dies.
    pub fn purge(&self, record: &Record) -> Result<()> {
        self.0.execute("INSERT OR IGNORE INTO purges VALUES (?1)", [record.id()])?;
        Ok(())
    }

    fn purges(&self) -> Result<Vec<String>> {
        let mut statement = self.0.prepare_cached("SELECT id FROM purges")?;
        Ok(statement.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}
