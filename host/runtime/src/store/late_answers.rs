//! What background hooks have said, kept where whichever process serves the session's next event can find it.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::params;

use super::Store;

/// The most answers that wait for one session. The oldest give way.
const MAX_WAITING: usize = 200;

/// What one background hook said.
#[derive(Debug, Default)]
pub(crate) struct LateAnswer {
    /// Its plugin's name.
    pub plugin: String,
    pub hook: String,
    pub context: Option<String>,
    pub message: Option<String>,
    /// Why the agent should go back to work.
    pub wake: Option<String>,
}

impl Store {
    pub fn keep_late_answer(&self, session: &str, late: &LateAnswer) -> Result<()> {
        self.activity.transact(|transaction| {
            transaction.execute(
                "INSERT INTO late_answers VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6)",
                params![session, late.plugin, late.hook, late.context, late.message, late.wake],
            )?;
            transaction.execute(
                "DELETE FROM late_answers WHERE id IN
                 (SELECT id FROM late_answers WHERE session = ?1 ORDER BY id DESC LIMIT -1 OFFSET ?2)",
                params![session, MAX_WAITING],
            )?;
            Ok(())
        })
    }

    /// Removes and returns the answers that wait, oldest first. Without `with_context`, those that
    /// would only inform the model stay.
    pub fn take_late_answers(&self, session: &str, with_context: bool) -> Result<Vec<LateAnswer>> {
        self.activity.with(|connection| {
            // Nearly always nothing waits, and looking takes no write lock.
            if !connection.prepare_cached("SELECT 1 FROM late_answers WHERE session = ?1")?.exists([session])? {
                return Ok(Vec::new());
            }
            let mut take = connection.prepare(
                "DELETE FROM late_answers WHERE session = ?1 AND (?2 OR context IS NULL OR wake IS NOT NULL)
                 RETURNING id, plugin, hook, context, message, wake",
            )?;
            let rows = take.query_map(params![session, with_context], |row| {
                let (plugin, hook) = (row.get(1)?, row.get(2)?);
                Ok((
                    row.get(0)?,
                    LateAnswer { plugin, hook, context: row.get(3)?, message: row.get(4)?, wake: row.get(5)? },
                ))
            })?;
            Ok(rows.collect::<Result<BTreeMap<i64, _>, _>>()?.into_values().collect())
        })
    }

    /// Counts one more time that `hook` sends the agent back to work, and returns the count.
    pub fn count_wake(&self, session: &str, hook: &str) -> Result<u32> {
        let count = "INSERT INTO wakes VALUES (?1, ?2, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count";
        self.activity.transact(|transaction| Ok(transaction.query_row(count, [session, hook], |row| row.get(0))?))
    }

    /// Starts the count again, for one hook or for all.
    pub fn forget_wakes(&self, session: &str, hook: Option<&str>) -> Result<()> {
        let forget = "DELETE FROM wakes WHERE session = ?1 AND (?2 IS NULL OR hook = ?2)";
        self.activity.with(|connection| Ok(connection.execute(forget, params![session, hook]).map(drop)?))
    }
}
