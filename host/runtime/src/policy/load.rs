//! Reads a policy's files, and notices when they change.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use plugward_formats::diagnostic::{Diagnostic, Severity};
use plugward_formats::dialect::Dialect;
use plugward_formats::dirs;
use plugward_formats::package::Package;
use plugward_formats::text::{self, shell_word};

use super::{Layer, Policy};
use crate::stamps::Stamps;

const MAIN_FILE: &str = "policy.yaml";
const DROP_INS: &str = "policy.d";
const SCRIPTS: &str = "hooks";

/// Where a runtime gets its policy.
pub(crate) struct Origin(Mutex<Option<Arc<Policy>>>);

impl Origin {
    /// A policy that is given never changes. With none, the machine's is read when it is needed.
    pub fn new(given: Option<Policy>) -> Self {
        Self(Mutex::new(given.map(|policy| Arc::new(Policy { stamps: Stamps::take([]), ..policy }))))
    }

    /// The policy as it is at this moment. Where the machine has none, that costs one `stat`.
    pub fn current(&self) -> Result<Arc<Policy>, Diagnostic> {
        let last = self.0.lock().clone();
        if let Some(policy) = last.filter(|policy| policy.stamps.are_current()) {
            return Ok(policy);
        }
        let policy = Arc::new(Policy::managed()?);
        *self.0.lock() = Some(policy.clone());
        Ok(policy)
    }
}

impl Policy {
    /// This machine's policy, which nobody but root may be able to change.
    pub fn managed() -> Result<Self, Diagnostic> {
        let mut reader = Reader { stamps: Stamps::take([]), is_managed: true };
        let files = reader.files_in(dirs::MANAGED.as_ref())?;
        reader.read(&files, dirs::MANAGED.as_ref())
    }

    /// A draft: one file, or a folder that is laid out as the machine's is. Anyone may own it.
    pub fn draft(path: &Path) -> Result<Self, Diagnostic> {
        let mut reader = Reader { stamps: Stamps::take([]), is_managed: false };
        let files = if path.is_dir() { reader.files_in(path)? } else { vec![path.to_owned()] };
        if files.is_empty() {
            return Err(Diagnostic::error(path, format!("holds no {MAIN_FILE}, and no file in {DROP_INS}")));
        }
        reader.read(&files, if path.is_dir() { path } else { dirs::MANAGED.as_ref() })
    }
}

struct Reader {
    stamps: Stamps,
    is_managed: bool,
}

impl Reader {
    fn files_in(&mut self, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        let entries = self.list(folder)?;
        let (main, drop_ins) = (folder.join(MAIN_FILE), folder.join(DROP_INS));
        if let Some(misnamed) = entries.iter().find(|entry| entry.ends_with("policy.yml")) {
            return Err(Diagnostic::error(misnamed, "would not be read").with_fix(format!("rename it to {MAIN_FILE}")));
        }
        let mut files = if entries.contains(&drop_ins) { self.list(&drop_ins)? } else { Vec::new() };
        // Editors and package managers leave their own files beside the real ones.
        files.retain(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml"))
        });
        files.sort();
        Ok(entries.into_iter().filter(|entry| *entry == main).chain(files).collect())
    }

    /// Only a folder that is surely not there counts as empty.
    fn list(&mut self, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        self.stamps.add(Stamps::take([&folder.to_owned()]));
        if folder.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Ok(Vec::new());
        }
        self.check_owner(folder)?;
        let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        entries.map_err(|error| unreadable(folder, &error))
    }

    fn read(mut self, files: &[PathBuf], folder: &Path) -> Result<Policy, Diagnostic> {
        let (mut layers, scripts) = (Vec::new(), folder.join(SCRIPTS));
        for file in files {
            self.admit(file)?;
            let layer = Layer::parse(&text::read(file)?, file)?;
            if let Some(hooks) = layer.hook_file() {
                self.admit(&hooks.0)?;
                self.list(&scripts)?.iter().try_for_each(|script| self.admit(script))?;
                check_hooks(hooks, &scripts)?;
            }
            layers.push(layer);
        }
        Ok(Policy::of(layers, self.stamps))
    }

    /// Whoever can write a file's folder can replace the file.
    fn admit(&mut self, file: &PathBuf) -> Result<(), Diagnostic> {
        self.stamps.add(Stamps::take([file]));
        let real = file.canonicalize().map_err(|error| unreadable(file, &error))?;
        real.ancestors().take(2).chain(file.parent()).try_for_each(|path| self.check_owner(path))
    }

    fn check_owner(&self, path: &Path) -> Result<(), Diagnostic> {
        if !self.is_managed {
            return Ok(());
        }
        let metadata = path.metadata().map_err(|error| unreadable(path, &error))?;
        let (problem, command) = match (metadata.uid(), metadata.mode() & 0o022) {
            (0, 0) => return Ok(()),
            (0, _) => ("can be written by others than root", "chmod go-w"),
            _ => ("does not belong to root", "chown root"),
        };
        let fix = format!("as root, run `{command} {}`", shell_word(&path.to_string_lossy()));
        Err(Diagnostic::error(path, problem).with_fix(fix))
    }
}

fn unreadable(path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(path, format!("cannot be read: {error}"))
}

/// A slip in a user's settings costs one hook. Here that hook is a guard, so it costs the policy.
fn check_hooks(file: (PathBuf, Dialect), scripts: &Path) -> Result<(), Diagnostic> {
    let path = file.0.clone();
    text::read_json::<serde_json::Value>(&path)?;
    let package = Package::from_settings(scripts, "", &[file]);
    // A warning with no fix is about an event or a key that may be yet to come.
    let is_slip = |problem: &Diagnostic| problem.severity == Severity::Error || problem.fix.is_some();
    match package.diagnostics.into_iter().find(is_slip) {
        Some(problem) => Err(problem),
        None if package.hooks.is_empty() => {
            Err(Diagnostic::error(path, "has no hooks")
                .with_fix(r#"write them under "hooks", as in any settings file"#))
        }
        None => Ok(()),
    }
}
