//! Finds and reads the Markdown files that define skills, commands and agents.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;
use walkdir::WalkDir;

use crate::diagnostic::Diagnostic;
use crate::dialect::Dialect;
use crate::hook::{self, HookDefinition};
use crate::{frontmatter, text};

/// How far below its root a file is looked for. The deepest published one is nine folders down.
const MAX_DEPTH: usize = 16;

/// The most files and folders to look at in one walk, against a link to some huge tree.
const MAX_ENTRIES: usize = 200_000;

/// So few files are read sooner than threads start.
const FEW: usize = 64;

/// What was found under a root: each thing that loads, and the reason for each that does not.
pub type Found<T> = Vec<Result<T, Diagnostic>>;

/// The whole file.
pub(crate) fn read(path: &Path) -> Result<String, Diagnostic> {
    checked(text::read(path)?, path)
}

/// Enough of the file to hold its header.
pub(crate) fn read_header(path: &Path) -> Result<String, Diagnostic> {
    checked(text::read_until(path, frontmatter::has_whole_header)?, path)
}

/// Any text passes for a definition with no header, so a link could send any of the user's files to a model.
fn checked(text: String, path: &Path) -> Result<String, Diagnostic> {
    let is_markdown = |real: PathBuf| real.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    if !["---\n", "---\r"].iter().any(|start| text.starts_with(start)) && !fs::canonicalize(path).is_ok_and(is_markdown)
    {
        return Err(Diagnostic::error(path, "is a link to a file that is not Markdown"));
    }
    Ok(frontmatter::with_unix_lines(text))
}

/// The hooks that a header's `hooks` field declares.
pub(crate) fn hooks(
    block: Option<&Value>,
    path: &Path,
    id: &str,
    problems: &mut Vec<Diagnostic>,
) -> Vec<HookDefinition> {
    block.map(|block| hook::read_hooks(block, path, Dialect::Claude, id, problems)).unwrap_or_default()
}

/// Reads each of `items`, in order, on all cores if there are many.
pub(crate) fn read_each<T: Sync, U: Send, I>(items: &[T], read: impl Fn(&T) -> I + Sync + Send) -> Vec<U>
where
    I: IntoIterator<Item = U>,
{
    if items.len() <= FEW {
        items.iter().flat_map(read).collect()
    } else {
        items.par_iter().flat_map_iter(read).collect()
    }
}

/// Reads the commands or agents at `root`, which is a file or a folder. `a/b.md` is named `a:b`.
pub(crate) fn read_named<T: Send>(root: &Path, read: impl Fn(&Path, &str) -> Result<T, Diagnostic> + Sync) -> Found<T> {
    let is_definition = |name: &str| {
        let name = name.to_ascii_lowercase();
        name.ends_with(".md") && name != "readme.md" && !name.starts_with('.')
    };
    read_each(&walk(root, root, is_definition), |found| {
        [found.clone().and_then(|path| {
            let relative = path.strip_prefix(root).ok().filter(|relative| relative.file_name().is_some());
            let relative = relative.or(path.file_name().map(Path::new)).unwrap_or(&path);
            read(&path, &relative.with_extension("").to_string_lossy().replace('/', ":"))
        })]
    })
}

/// The wanted files at or below `start`, in order of name. Links are followed, but not back to `root`.
pub(crate) fn walk(root: &Path, start: &Path, is_wanted: impl Fn(&str) -> bool) -> Found<PathBuf> {
    let looping = |path: &Path| Diagnostic::error(path, "is a link that leads back to itself").with_fix("remove it");
    let leads_back = |link: &Path| matches!((fs::canonicalize(root), fs::canonicalize(link)), (Ok(root), Ok(target)) if root.starts_with(&target));
    let mut found = Vec::new();
    if fs::symlink_metadata(start).is_err() {
        return found;
    }
    let mut entries = WalkDir::new(start).follow_links(true).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
    for _ in 0..MAX_ENTRIES {
        match entries.next() {
            None => return found,
            Some(Err(error)) => found.push(Err(match (error.path().unwrap_or(start), error.io_error()) {
                (path, None) => looping(path),
                (path, Some(cause)) => Diagnostic::error(path, format!("cannot be read: {cause}")),
            })),
            Some(Ok(entry)) if entry.file_type().is_dir() => {
                if entry.path() != root && entry.path_is_symlink() && leads_back(entry.path()) {
                    found.push(Err(looping(entry.path())));
                    entries.skip_current_dir();
                } else if matches!(entry.file_name().to_str(), Some(".git" | ".venv" | "node_modules")) {
                    entries.skip_current_dir();
                }
            }
            Some(Ok(entry)) if is_wanted(&entry.file_name().to_string_lossy()) => found.push(Ok(entry.into_path())),
            Some(Ok(_)) => {}
        }
    }
    found.push(Err(Diagnostic::error(start, format!("holds more than {MAX_ENTRIES} files, and the rest are skipped"))));
    found
}
