//! What the store knows of one plugin: its versions, and the user's decisions about them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use plugward_formats::location::Revision;
use plugward_formats::options::Options;
use plugward_formats::package::{Dependency, Package};
use plugward_formats::permission::Permission;
use serde::{Deserialize, Serialize};

use super::{Digest, Source, Switch, Vault};
use crate::database::now_ms;
use crate::distribution::Signer;
use crate::plugins::is_hook;

/// Stands among the parts of an update that takes all hooks away, so that the user reviews that.
pub(crate) const REMOVAL: &str = "removal";

/// How many replaced versions a record remembers, for the sessions that still run them.
const MAX_EARLIER_VERSIONS: usize = 20;

/// The user's decision about one executable part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartState {
    /// It does not run until the user has looked at it.
    Waiting,
    /// It runs.
    Approved,
    /// It does not run, and the user is not asked again until it changes.
    Rejected,
    /// The user has switched it off, whatever their decision. Records keep the two apart.
    Off,
}

impl fmt::Display for PartState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PartReview {
    /// Covers the part's definition and all of the package's code and permissions.
    pub fingerprint: Digest,
    pub state: PartState,
}

/// A hook that a component registered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DeclaredHook {
    pub event: String,
    pub matcher: Option<String>,
    pub guard: bool,
}

/// A skill that a component registered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DeclaredSkill {
    pub name: String,
    pub description: String,
    pub argument_hint: Option<String>,
}

/// What a component registered when it was approved or last configured.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Registered {
    /// The digest of the options that it was given.
    pub options: Digest,
    pub hooks: Vec<DeclaredHook>,
    pub skills: Vec<DeclaredSkill>,
    /// Their prompts are long, and every event reads the records, so they are not kept here.
    pub has_agents: bool,
}

/// The digests of the definitions that count as reviewed, by the name of the tool.
pub(crate) type SeenTools = BTreeMap<String, BTreeSet<Digest>>;

/// One package of a plugin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub digest: Digest,
    /// Of all but its plain Markdown.
    pub code_digest: Digest,
    /// The version as its author wrote it.
    pub label: Option<String>,
    pub parts: IndexMap<String, PartReview>,
    /// What it asked for and the user approved.
    pub approved: BTreeSet<Permission>,
    pub registered: Option<Registered>,
    /// The variables that its commands seem to read, so that the user can hear of one that is withheld.
    pub variables_read: BTreeSet<String>,
    /// The tools of each of its MCP servers that has run, by the server's name.
    pub seen_tools: BTreeMap<String, SeenTools>,
    pub revision: Revision,
    pub signer: Option<Signer>,
    /// The plugins that it depends on.
    pub needs: Vec<Dependency>,
    /// When a later version took over, in milliseconds since 1970.
    pub replaced_at: Option<i64>,
}

impl Version {
    /// One of which nothing is approved, and nothing is known but its code.
    pub fn new(digest: Digest, code_digest: Digest, parts: IndexMap<String, PartReview>) -> Self {
        Self {
            digest,
            code_digest,
            parts,
            label: None,
            approved: BTreeSet::new(),
            registered: None,
            variables_read: BTreeSet::new(),
            seen_tools: BTreeMap::new(),
            revision: Revision::default(),
            signer: None,
            needs: Vec::new(),
            replaced_at: None,
        }
    }

    pub fn has(&self, state: PartState) -> bool {
        self.parts.values().any(|part| part.state == state)
    }

    pub fn approves(&self, part: &str) -> bool {
        self.parts.get(part).is_some_and(|part| part.state == PartState::Approved)
    }

    /// Takes over the decisions that were made about the very same code.
    fn inherit(&mut self, from: &Self) {
        for (id, part) in &mut self.parts {
            if let Some(same) = from
                .parts
                .get(id)
                .filter(|known| known.fingerprint == part.fingerprint && part.state == PartState::Waiting)
            {
                part.state = same.state;
            }
        }
        if self.code_digest == from.code_digest {
            self.approved.extend(from.approved.iter().cloned());
            self.seen_tools.extend(from.seen_tools.clone());
            self.registered = self.registered.take().or_else(|| from.registered.clone());
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub name: String,
    pub source: Source,
    /// The branch, tag or commit that updates follow, in place of the source's default.
    pub reference: Option<String>,
    pub enabled: bool,
    /// The single parts that are off. They stay so across updates.
    pub switched_off: Vec<Switch>,
    /// Whose updates need no review, if they ask for nothing more.
    pub trusted_signer: Option<Signer>,
    /// The version that new sessions run.
    pub current: Version,
    /// An update that waits for review, while `current` keeps running.
    pub pending: Option<Version>,
    /// Versions that were replaced, newest first.
    pub earlier: Vec<Version>,
    /// What the user granted beyond the plugin's requests. It lasts across updates.
    pub grants: BTreeSet<Permission>,
    /// What the user took away, which an implicit plugin would otherwise get back with each edit.
    pub revoked: BTreeSet<Permission>,
    /// The values that the user set, apart from sensitive ones.
    pub options: Options,
    /// Where the value of each sensitive option is.
    pub secrets: BTreeMap<String, Vault>,
    /// The package of an implicit plugin, which is never in the store.
    #[serde(skip)]
    pub standalone: Option<Arc<Package>>,
}

impl Record {
    pub fn new(name: String, source: Source, current: Version) -> Self {
        Self {
            name,
            source,
            reference: None,
            enabled: true,
            switched_off: Vec::new(),
            trusted_signer: None,
            current,
            pending: None,
            earlier: Vec::new(),
            grants: BTreeSet::new(),
            revoked: BTreeSet::new(),
            options: Options::default(),
            secrets: BTreeMap::new(),
            standalone: None,
        }
    }

    /// Rights and data belong to a name *and* its source, so a namesake inherits nothing.
    pub fn id_of(name: &str, source: &Source) -> String {
        format!("{name}-{}", &source.digest().hex()[..24])
    }

    pub fn id(&self) -> String {
        Self::id_of(&self.name, &self.source)
    }

    /// The version that a review is about.
    pub fn newest(&self) -> &Version {
        self.pending.as_ref().unwrap_or(&self.current)
    }

    pub fn newest_mut(&mut self) -> &mut Version {
        self.pending.as_mut().unwrap_or(&mut self.current)
    }

    pub fn versions_mut(&mut self) -> impl Iterator<Item = &mut Version> {
        [&mut self.current].into_iter().chain(&mut self.pending).chain(&mut self.earlier)
    }

    /// Adds a version, which takes over at once unless approved code would give way to unreviewed code.
    pub fn add(&mut self, mut version: Version) {
        // A slip in a manifest can leave a version with nothing to review, and must not retire a guard unseen.
        if version.parts.is_empty() && self.current.parts.keys().any(|id| is_hook(id) && self.current.approves(id)) {
            version
                .parts
                .insert(REMOVAL.into(), PartReview { fingerprint: version.code_digest, state: PartState::Waiting });
        }
        self.pending.take().iter().chain([&self.current]).for_each(|known| version.inherit(known));
        if version.digest == self.current.digest {
            (self.current.revision, self.current.label) = (version.revision, version.label);
        } else {
            self.pending = Some(version);
            self.promote_if_reviewed();
        }
    }

    pub fn promote_if_reviewed(&mut self) {
        let is_running = self.current.has(PartState::Approved);
        let was_turned_down = |update: &Version| update.has(PartState::Rejected) && !update.has(PartState::Approved);
        let is_ready =
            |update: &mut Version| !is_running || !(update.has(PartState::Waiting) || was_turned_down(update));
        if let Some(mut update) = self.pending.take_if(is_ready) {
            update.parts.shift_remove(REMOVAL);
            self.earlier.retain(|earlier| earlier.digest != update.digest);
            let replaced = std::mem::replace(&mut self.current, update);
            self.earlier.insert(0, Version { replaced_at: Some(now_ms()), ..replaced });
            self.earlier.truncate(MAX_EARLIER_VERSIONS);
        }
    }

    /// Forgets all earlier versions but the one for a rollback, and those that were still in use when the
    /// oldest live session began. Returns whether it forgot any.
    pub fn forget_versions(&mut self, sessions_since: Option<i64>) -> bool {
        let may_be_in_use = |version: &&Version| sessions_since.is_some() && version.replaced_at >= sessions_since;
        let (known, kept) = (self.earlier.len(), self.earlier.iter().take_while(may_be_in_use).count().max(1));
        self.earlier.truncate(kept);
        known > kept
    }

    /// The version for a session that began with `pinned`. It keeps its code, but gets new Markdown.
    pub fn version_for(&self, pinned: Option<&Digest>) -> &Version {
        let began_with = self.earlier.iter().find(|version| Some(&version.digest) == pinned);
        let differs = |version: &&Version| version.code_digest != self.current.code_digest;
        began_with.filter(differs).unwrap_or(&self.current)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(code: &str, markdown: &str) -> Version {
        let part = PartReview { fingerprint: Digest::of(code), state: PartState::Waiting };
        Version::new(Digest::of_pieces([code, markdown]), Digest::of(code), [("main".to_owned(), part)].into())
    }

    fn decide(record: &mut Record, state: PartState) {
        record.newest_mut().parts[0].state = state;
        record.promote_if_reviewed();
    }

    fn approved(first: &Version) -> Record {
        let mut record = Record::new("a".into(), Source::Discovered { path: "/a".into() }, first.clone());
        decide(&mut record, PartState::Approved);
        record
    }

    #[test]
    fn new_code_waits_while_the_approved_code_runs_and_old_sessions_keep_theirs() {
        let (first, second) = (version("1", ""), version("2", ""));
        let mut record = approved(&first);
        record.add(second.clone());
        assert_eq!(record.current.digest, first.digest);

        decide(&mut record, PartState::Approved);
        assert_eq!(record.version_for(None).digest, second.digest);
        assert_eq!(record.version_for(Some(&first.digest)).digest, first.digest);
    }

    #[test]
    fn a_rejected_update_never_replaces_the_approved_code() {
        let mut record = approved(&version("1", ""));
        record.add(version("2", ""));
        decide(&mut record, PartState::Rejected);
        record.add(version("2", ""));
        assert!(record.current.approves("main") && !record.newest().has(PartState::Waiting));
    }

    #[test]
    fn new_markdown_needs_no_review() {
        let (first, second) = (version("1", "a"), version("1", "b"));
        let mut record = approved(&first);
        record.add(second.clone());
        assert_eq!(record.version_for(Some(&first.digest)).digest, second.digest);
        assert!(record.current.approves("main"));
    }
}
