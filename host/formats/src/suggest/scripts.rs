//! The scripts that a plugin's parts can reach, without their comments.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::package::Package;
use crate::text;

/// The most entries of a package that are looked at. The largest published one has 2,815.
const MAX_ENTRIES: usize = 20_000;

/// The most scripts that are read.
const MAX_SCRIPTS: usize = 256;

/// Folders whose code is not the plugin's own, or never runs as a part of it.
const SKIPPED: [&str; 7] = [".git", "__tests__", "examples", "node_modules", "site-packages", "test", "tests"];

const SHELL_EXTENSIONS: [&str; 4] = ["bash", "cmd", "sh", "zsh"];
const OTHER_EXTENSIONS: [&str; 8] = ["cjs", "js", "mjs", "mts", "pl", "py", "rb", "ts"];

pub(super) struct Script {
    /// Its path in the package, or the id of the part whose command line it is.
    pub name: String,
    pub code: String,
    pub is_shell: bool,
}

impl Script {
    /// An import leaves out the extension, but only that of its own language.
    fn names(&self, path: &Path) -> bool {
        let is_import = !self.is_shell && path.extension() == Path::new(&self.name).extension();
        is_import || self.code.contains(&*path.file_name().unwrap_or_default().to_string_lossy())
    }
}

/// Each part's command line, the scripts that those name, the scripts that *they* name, and so on.
pub(super) fn reachable(package: &Package) -> Vec<Script> {
    let parts = package.parts().into_iter().filter(|part| part.id != "main");
    let mut waiting: VecDeque<_> =
        parts.map(|part| Script { name: part.id, code: part.summary, is_shell: true }).collect();
    let mut unread = if waiting.is_empty() { HashMap::new() } else { by_stem(&package.root) };
    let (mut scripts, mut allowance) = (Vec::new(), MAX_SCRIPTS);
    while let Some(script) = waiting.pop_front() {
        let words = script.code.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-'));
        for word in words {
            let named =
                unread.get_mut(word).into_iter().flat_map(|paths| paths.extract_if(.., |path| script.names(path)));
            for path in named.take(allowance) {
                allowance -= 1;
                waiting.extend(read(&package.root, &path));
            }
        }
        scripts.push(script);
    }
    scripts
}

/// Every file that may be a script, under the word by which an import or a command would name it.
fn by_stem(root: &Path) -> HashMap<String, Vec<PathBuf>> {
    let is_wanted =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !SKIPPED.iter().any(|name| entry.file_name() == *name);
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_wanted).take(MAX_ENTRIES);
    let mut files: HashMap<String, Vec<PathBuf>> = HashMap::new();
    for path in entries.flatten().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path) {
        if path.extension().is_none()
            || has_extension(&path, &SHELL_EXTENSIONS)
            || has_extension(&path, &OTHER_EXTENSIONS)
        {
            files.entry(path.file_stem().unwrap_or_default().to_string_lossy().into()).or_default().push(path);
        }
    }
    files
}

fn read(root: &Path, path: &Path) -> Option<Script> {
    let text = text::read(path).ok()?;
    let is_shell = match path.extension() {
        Some(_) => has_extension(path, &SHELL_EXTENSIONS),
        None => text.strip_prefix("#!")?.lines().next()?.contains("sh"),
    };
    // In a shell script, `*` and `/*` start the patterns of a `case`.
    let comment_starts: &[&str] = if is_shell { &["#"] } else { &["#", "//", "/*", "* "] };
    let code = text.lines().filter(|line| !comment_starts.iter().any(|start| line.trim_start().starts_with(start)));
    Some(Script {
        name: path.strip_prefix(root).ok()?.display().to_string(),
        code: code.collect::<Vec<_>>().join("\n"),
        is_shell,
    })
}

fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension().is_some_and(|extension| known.iter().any(|known| extension == *known))
}
