//! Finds entries. A search skips each block of entries that does not mention all that it looks for.

use std::collections::HashSet;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use plugward_formats::hook::Decision;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use super::{Action, AuditLog, Entry};
use crate::Digest;

/// How many ids make a block.
const BLOCK: i64 = 1024;

/// Each process writes its own batches, so entries are only roughly in order of time.
const DISORDER: SignedDuration = SignedDuration::from_mins(1);

/// Which entries are wanted. The default takes all.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// Those about this plugin, and the verdicts that its hooks had a part in.
    pub plugin: Option<String>,
    /// Those of this action, such as `refused`.
    pub action: Option<String>,
    /// The verdicts with this decision.
    pub decision: Option<Decision>,
    /// Those of this session.
    pub session: Option<String>,
    /// Those from this time on.
    pub since: Option<Timestamp>,
}

/// An entry as the log has it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Logged {
    /// Its number. Later entries have higher ones.
    #[serde(default)]
    pub id: i64,
    /// What happened.
    #[serde(flatten)]
    pub entry: Entry,
    /// The account that plugward ran as.
    pub user: String,
    /// The name of its host.
    pub machine: String,
    /// Its link in its chain.
    #[serde(default)]
    pub hash: Digest,
}

/// A key of an entry's JSON, and its value.
type Term<'a> = (&'static str, &'a str);

/// A term as it stands in JSON. No other text can pass for it, as quotes within a string are escaped.
fn written((key, value): Term<'_>) -> String {
    format!(r#""{key}":{}"#, serde_json::Value::from(value))
}

fn decision_term(decision: Decision) -> Term<'static> {
    ("decision", ["pass", "allow", "ask", "deny"][decision as usize])
}

/// What the entries of one batch mention, by chain and block.
#[derive(Default)]
pub(super) struct Mentions<'a>(HashSet<(bool, i64, Term<'a>)>);

impl<'a> Mentions<'a> {
    pub fn add(&mut self, id: i64, entry: &'a Entry) {
        let plugins = entry.plugin.iter().chain(entry.hooks.iter().map(|hook| &hook.plugin));
        let decision = match entry.action {
            Action::Verdict { decision, .. } => Some(decision_term(decision)),
            _ => None,
        };
        let terms = plugins.map(|name| ("plugin", &**name)).chain(entry.session.as_deref().map(|id| ("session", id)));
        let terms = terms.chain(decision).chain([("action", (&entry.action).into())]);
        self.0.extend(terms.map(|term| (entry.action.changes_rights(), id / BLOCK, term)));
    }

    pub fn save(self, connection: &Connection) -> Result<()> {
        let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO mentions VALUES (?1, ?2, ?3)")?;
        for (changes_rights, block, term) in self.0 {
            insert.execute(params![changes_rights, block, written(term)])?;
        }
        Ok(())
    }
}

/// Forgets what activity mentioned, in the blocks before that of the entry `id`.
pub(super) fn forget_mentions(connection: &Connection, id: i64) -> Result<()> {
    connection.prepare_cached("DELETE FROM mentions WHERE changes_rights = 0 AND block < ?1")?.execute([id / BLOCK])?;
    Ok(())
}

struct Search {
    terms: Vec<String>,
    since: Timestamp,
}

impl Search {
    fn new(Filter { plugin, action, decision, session, since }: &Filter) -> Self {
        let named = [("plugin", plugin), ("action", action), ("session", session)];
        let terms = named.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?)));
        let terms = terms.chain(decision.map(decision_term)).map(written).collect();
        Self { terms, since: since.unwrap_or(Timestamp::MIN) }
    }

    fn may_find_in(&self, connection: &Connection, block: i64) -> Result<bool> {
        let query = "SELECT 1 FROM mentions WHERE changes_rights IN (0, 1) AND block = ?1 AND term = ?2";
        let mut mentions = connection.prepare_cached(query)?;
        self.terms.iter().try_fold(true, |so_far, term| Ok(so_far && mentions.exists(params![block, term])?))
    }

    /// The entry in a row of id, hash and entry, if it has every term.
    fn read(&self, row: &Row<'_>) -> Result<Option<Logged>> {
        let (id, json) = (row.get(0)?, row.get_ref(2)?.as_str()?);
        if !self.terms.iter().all(|term| json.contains(term)) {
            return Ok(None);
        }
        let logged = serde_json::from_str(json).with_context(|| format!("entry {id} of the audit log is damaged"))?;
        Ok(Some(Logged { id, hash: row.get::<_, [u8; 32]>(1)?.into(), ..logged }))
    }
}

impl AuditLog {
    /// The last `limit` entries that pass `filter`, oldest first.
    pub fn latest(&self, filter: &Filter, limit: usize) -> Result<Vec<Logged>> {
        let search = Search::new(filter);
        let mut found = self.read(|connection| {
            let query = "SELECT id, hash, entry FROM audit WHERE id BETWEEN ?1 AND ?2 ORDER BY id DESC";
            let (mut statement, mut found, mut end) = (connection.prepare_cached(query)?, Vec::new(), i64::MAX);
            while let Some(last) = last_before(connection, end)? {
                end = last / BLOCK * BLOCK;
                if !search.may_find_in(connection, last / BLOCK)? {
                    continue;
                }
                let mut rows = statement.query([end, last])?;
                while let Some(row) = rows.next()? {
                    let Some(logged) = search.read(row)? else { continue };
                    if found.len() == limit || search.since.duration_since(logged.entry.time) > DISORDER {
                        return Ok(found);
                    }
                    found.extend((logged.entry.time >= search.since).then_some(logged));
                }
            }
            Ok(found)
        })?;
        found.reverse();
        Ok(found)
    }

    /// The number of the newest entry, from which to follow the log.
    pub fn end(&self) -> Result<i64> {
        self.read(|connection| Ok(last_before(connection, i64::MAX)?.unwrap_or_default()))
    }

    /// Up to `limit` entries that pass `filter` after the one at `cursor`, which moves past all that were looked at.
    pub fn after(&self, cursor: &mut i64, filter: &Filter, limit: usize) -> Result<Vec<Logged>> {
        let search = Search::new(filter);
        self.read(|connection| {
            let mut statement =
                connection.prepare_cached("SELECT id, hash, entry FROM audit WHERE id > ?1 ORDER BY id")?;
            let (mut rows, mut found) = (statement.query([*cursor])?, Vec::new());
            while found.len() < limit
                && let Some(row) = rows.next()?
            {
                found.extend(search.read(row)?.filter(|logged| logged.entry.time >= search.since));
                *cursor = row.get(0)?;
            }
            Ok(found)
        })
    }
}

fn last_before(connection: &Connection, end: i64) -> Result<Option<i64>> {
    Ok(connection.prepare_cached("SELECT max(id) FROM audit WHERE id < ?1")?.query_row([end], |row| row.get(0))?)
}
