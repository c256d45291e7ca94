//! Finding files by name, and lines by pattern.

use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::GlobBuilder;
use ignore::WalkBuilder;
use plugward_sandbox::Confinement;
use plugward_sandbox::grant::Access;
use regex::bytes::RegexBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::files::{locate, read};

const MAX_RESULTS: usize = 500;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Glob {
    /// Such as `src/**/*.rs`. With no `/` it matches a file's name, at any depth.
    pattern: String,
    /// The folder to look in: the working folder unless given.
    path: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Grep {
    /// A regular expression. Start it with `(?i)` to ignore case.
    pattern: String,
    /// The file or folder to look in: the working folder unless given.
    path: Option<PathBuf>,
    /// Look only in files that match this, such as `*.rs`.
    glob: Option<String>,
}

impl Glob {
    pub fn run(self, confinement: &Confinement, cwd: &Path, is_hidden: impl Fn(&Path) -> bool) -> Result<String> {
        let files = walk(confinement, self.path.as_deref().unwrap_or(cwd), &self.pattern, Access::Inspect)?;
        Ok(listed(files.filter(|file| !is_hidden(file)).map(|file| shown(&file, cwd))))
    }
}

impl Grep {
    pub fn run(self, confinement: &Confinement, cwd: &Path, is_hidden: impl Fn(&Path) -> bool) -> Result<String> {
        let pattern = RegexBuilder::new(&self.pattern).multi_line(true).crlf(true).build()?;
        let matching_lines = |file: PathBuf| {
            let bytes = locate(confinement, &file, Access::Read).and_then(|target| read(&target)).ok()?;
            let is_worth_reading = pattern.is_match(&bytes) && !bytes.contains(&0) && !is_hidden(&file);
            let lines = (1usize..).zip(is_worth_reading.then_some(&bytes)?.split(|&byte| byte == b'\n'));
            let found = lines.filter(|(_, line)| pattern.is_match(line)).take(MAX_RESULTS + 1);
            let name = shown(&file, cwd);
            Some(
                found
                    .map(|(number, line)| format!("{name}:{number}:{:.300}", String::from_utf8_lossy(line).trim_end()))
                    .collect::<Vec<_>>(),
            )
        };
        let files =
            walk(confinement, self.path.as_deref().unwrap_or(cwd), self.glob.as_deref().unwrap_or("*"), Access::Read)?;
        Ok(listed(files.filter_map(matching_lines).flatten()))
    }
}

/// The files below `root` that match `pattern`. Those that the grant hides are passed over in silence.
fn walk(
    confinement: &Confinement,
    root: &Path,
    pattern: &str,
    access: Access,
) -> Result<impl Iterator<Item = PathBuf> + use<>> {
    let target = locate(confinement, root, Access::Read)?;
    anyhow::ensure!(!target.is_private && target.path.exists(), "{} is not in the project", root.display());
    let (root, grant) = (target.path, confinement.grant.clone());
    let pattern = pattern.strip_prefix(&format!("{}/", root.display())).unwrap_or(pattern);
    let anchored =
        if pattern.contains('/') { pattern.trim_start_matches("./").to_owned() } else { format!("**/{pattern}") };
    let matcher = GlobBuilder::new(&anchored).literal_separator(true).build()?.compile_matcher();
    let is_visible = move |entry: &ignore::DirEntry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        entry.file_name() != ".git"
            && grant.check_path(entry.path(), if is_folder { Access::Read } else { access }).is_ok()
    };
    let entries = WalkBuilder::new(&root)
        .hidden(false)
        .git_global(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(is_visible)
        .build();
    let files = entries
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(ignore::DirEntry::into_path);
    Ok(files.filter(move |file| *file == root || file.strip_prefix(&root).is_ok_and(|below| matcher.is_match(below))))
}

fn shown(file: &Path, cwd: &Path) -> String {
    file.strip_prefix(cwd).unwrap_or(file).display().to_string()
}

fn listed(mut results: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<_> = results.by_ref().take(MAX_RESULTS).collect();
    if results.next().is_some() {
        lines.push(format!("[only the first {MAX_RESULTS} are shown; narrow the search]"));
    }
    if lines.is_empty() { "Nothing matches.".into() } else { lines.join("\n") }
}
