//! The folders that plugward generates among a client's files, and careful edits of the client's own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plugward_formats::hook::Client;
use plugward_formats::skill::GENERATED_MARK;
use plugward_formats::text;
use serde::Serialize;
use serde_json::Value;
use walkdir::WalkDir;

use crate::real_path;

/// The folders of a client in which generated ones may lie.
const PARENTS: [&str; 3] = ["agents", "extensions", "skills"];

/// One change to a client's files.
#[derive(Debug, Serialize)]
pub struct Change {
    /// What happens to it.
    pub action: Action,
    /// A generated folder, or a file of the client's own.
    pub path: PathBuf,
    /// What is added to a file of the client's own (`+`), and taken out (`-`).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
}

/// What a [`Change`] does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// It did not exist.
    Add,
    /// It is changed.
    Update,
    /// It is deleted.
    Remove,
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

enum Content {
    Text(String),
    CopyOf(PathBuf),
}

/// All that one generated folder should hold, by relative path.
#[derive(Default)]
pub(super) struct Folder(BTreeMap<PathBuf, Content>);

/// All that a client's folder should hold of plugward's.
pub(super) struct Layout {
    client: Client,
    folders: BTreeMap<PathBuf, Folder>,
    edits: Vec<Edit>,
}

/// New text for a file of the client's own. Empty text removes it.
pub(super) struct Edit {
    pub path: PathBuf,
    pub text: String,
    pub details: Vec<String>,
}

impl Folder {
    pub fn text(&mut self, path: impl Into<PathBuf>, text: String) {
        self.0.insert(path.into(), Content::Text(text));
    }

    pub fn json(&mut self, path: &str, value: &Value) {
        self.text(path, format!("{value:#}\n"));
    }

    pub fn copy(&mut self, path: PathBuf, source: PathBuf) {
        self.0.insert(path, Content::CopyOf(source));
    }

    /// Whether `root` differed from this folder. Unless `is_dry_run`, it no longer does.
    fn apply(&self, root: &Path, is_dry_run: bool) -> Result<bool> {
        let mut differs = false;
        let found: Vec<_> = WalkDir::new(root).min_depth(1).contents_first(true).into_iter().flatten().collect();
        let parents: BTreeSet<&Path> = self.0.keys().flat_map(|path| path.ancestors().skip(1)).collect();
        for entry in found {
            let (relative, kind) = (entry.path().strip_prefix(root)?, entry.file_type());
            let is_wanted = if kind.is_dir() { parents.contains(relative) } else { self.0.contains_key(relative) };
            // Running a skill's Python script leaves a cache, which is no reason for a change.
            if !is_wanted && (differs || !relative.iter().any(|name| name == "__pycache__")) {
                differs = true;
                if !is_dry_run {
                    if kind.is_dir() { fs::remove_dir_all(entry.path()) } else { fs::remove_file(entry.path()) }?;
                }
            }
        }
        // The mark goes first, so that a half-written folder is still known as plugward's.
        let (mark, rest): (Vec<_>, Vec<_>) = self.0.iter().partition(|(path, _)| path.as_os_str() == GENERATED_MARK);
        for (relative, content) in mark.into_iter().chain(rest) {
            let (bytes, is_program) = match content {
                Content::Text(text) => (text.clone().into_bytes(), false),
                Content::CopyOf(source) => (fs::read(source)?, source.metadata()?.permissions().mode() & 0o100 != 0),
            };
            let path = root.join(relative);
            if fs::read(&path).ok().as_ref() != Some(&bytes) {
                differs = true;
                if !is_dry_run {
                    write_atomically(&path, &bytes, is_program)?;
                }
            }
        }
        Ok(differs)
    }
}

impl Layout {
    pub fn new(client: Client) -> Self {
        Self { client, folders: BTreeMap::new(), edits: Vec::new() }
    }

    /// It names the client and the folder, as clients can share `skills` by a link, and a user can copy a folder.
    fn mark(&self, folder: &Path) -> String {
        let (folder, client) = (folder.file_name().unwrap_or_default().display(), self.client.name());
        format!("plugward generates {folder}, and undoes any change to it. `plugward disconnect {client}` removes it.")
    }

    /// The generated folder at this path, which lies directly in one of [`PARENTS`].
    pub fn folder(&mut self, path: PathBuf) -> &mut Folder {
        let mark = Content::Text(self.mark(&path) + "\n");
        self.folders.entry(path).or_insert_with(|| Folder([(GENERATED_MARK.into(), mark)].into()))
    }

    pub fn edit(&mut self, edit: Edit) {
        self.edits.push(edit);
    }

    /// Makes the client's folder match, and says what that changes.
    pub fn apply(&self, client_folder: &Path, is_dry_run: bool) -> Result<Vec<Change>> {
        let is_generated =
            |folder: &Path| text::read(&folder.join(GENERATED_MARK)).is_ok_and(|it| it.trim() == self.mark(folder));
        for root in self.folders.keys() {
            let is_free = is_generated(root) || root.read_dir().map_or(true, |mut entries| entries.next().is_none());
            ensure!(is_free, "{} was not made by plugward, which needs that name; move it away", root.display());
        }
        let mut changes = Vec::new();
        for (root, folder) in &self.folders {
            let action = if root.exists() { Action::Update } else { Action::Add };
            if folder.apply(root, is_dry_run).with_context(|| format!("cannot update {}", root.display()))? {
                changes.push(Change { action, path: root.clone(), details: Vec::new() });
            }
        }
        for edit in &self.edits {
            changes.extend(edit.apply(is_dry_run)?);
        }
        for parent in PARENTS.map(|name| client_folder.join(name)) {
            let found = parent.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            let mut stale: Vec<_> =
                found.filter(|root| is_generated(root) && !self.folders.contains_key(root)).collect();
            stale.sort();
            for root in stale {
                if !is_dry_run {
                    fs::remove_dir_all(&root).with_context(|| format!("cannot remove {}", root.display()))?;
                    // This fails, as it should, while the folder holds anything else.
                    _ = fs::remove_dir(&parent);
                }
                changes.push(Change { action: Action::Remove, path: root, details: Vec::new() });
            }
        }
        Ok(changes)
    }
}

impl Edit {
    pub fn apply(&self, is_dry_run: bool) -> Result<Option<Change>> {
        if self.details.is_empty() {
            return Ok(None);
        }
        // People keep their settings in a repository, and link to them.
        let action = match (self.path.exists(), self.text.is_empty() && !self.path.is_symlink()) {
            (false, _) => Action::Add,
            (true, false) => Action::Update,
            (true, true) => Action::Remove,
        };
        match action {
            _ if is_dry_run => {}
            Action::Remove => fs::remove_file(&self.path)?,
            _ => write_atomically(&real_path(&self.path), self.text.as_bytes(), false)?,
        }
        Ok(Some(Change { action, path: self.path.clone(), details: self.details.clone() }))
    }
}

/// A client that starts meanwhile reads the old file or the new. A file that exists keeps its mode.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8], is_program: bool) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        let mode = path.metadata().map_or(0o600, |existing| existing.permissions().mode());
        file.as_file().set_permissions(Permissions::from_mode(if is_program { mode | 0o100 } else { mode }))?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
