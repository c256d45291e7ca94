//! Reads the files of one commit out of a bare repository.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use plugward_formats::location::{Commit, GitUrl, Subfolder};
use plugward_formats::text::MAX_FILE_BYTES;
use tempfile::TempDir;

use super::{fetch, git};
use crate::store::{CACHE_TAG, FileKind, MAX_PATH_BYTES, Staging, is_left_out};

/// The most bytes in one folder's list of entries. It has room for as many as a package may hold.
const MAX_TREE_BYTES: u64 = 16 << 20;

const MISSING: &str = "the repository lacks one of its own objects";

/// One commit of a repository on disk. Several threads can read it at once.
pub struct Repository {
    folder: PathBuf,
    commit: Commit,
    idle: Mutex<Vec<Reader>>,
    /// Deletes a repository that the store did not keep, once its readers have ended.
    _scratch: Option<TempDir>,
}

/// A running `git cat-file --batch`, which spares a process for each plugin and each file.
struct Reader {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

struct TreeEntry<'a> {
    mode: u32,
    name: &'a OsStr,
    id: String,
}

impl Repository {
    /// One that the store has kept.
    pub fn open(folder: PathBuf, commit: Commit) -> Self {
        Self { folder, commit, idle: Mutex::default(), _scratch: None }
    }

    pub fn fetch(url: &GitUrl, commit: Commit, scratch: TempDir) -> Result<Self> {
        fetch(url, &commit, scratch.path())?;
        let opened = Self::open(scratch.path().to_owned(), commit);
        Ok(Self { _scratch: Some(scratch), ..opened })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The content of a small file, if the commit has one at `path`.
    pub fn read(&self, path: &Subfolder) -> Result<Option<Vec<u8>>> {
        self.with_reader(|reader| reader.read(&self.object_at(path), "blob", MAX_FILE_BYTES))
    }

    /// Stages all that lies below `root`. Returns the submodules there, which are left out.
    pub fn export(&self, root: &Subfolder, staging: &mut Staging) -> Result<Vec<PathBuf>> {
        self.with_reader(|reader| {
            let (mut trees, mut submodules) = (vec![(PathBuf::new(), self.object_at(root))], Vec::new());
            while let Some((folder, id)) = trees.pop() {
                let tree = reader.read(&id, "tree", MAX_TREE_BYTES)?;
                let tree =
                    tree.with_context(|| format!("the commit {} has no folder `{root}`", self.commit.short()))?;
                let entries = parse_tree(&tree, self.commit.as_str().len() / 2)
                    .context("the repository holds a malformed tree")?;
                let is_cache = folder != Path::new("") && entries.iter().any(|entry| entry.name == CACHE_TAG);
                for TreeEntry { mode, name, id } in entries {
                    let path = folder.join(name);
                    match mode >> 12 {
                        _ if is_cache || is_left_out(name) => staging.pass_over(&path)?,
                        0o04 => {
                            staging.pass_over(&path)?;
                            trees.push((path, id));
                        }
                        0o16 => {
                            staging.pass_over(&path)?;
                            submodules.push(path);
                        }
                        0o12 => {
                            let target = reader.read(&id, "blob", MAX_PATH_BYTES as u64)?.context(MISSING)?;
                            staging.add_link(&path, OsStr::from_bytes(&target).into())?;
                        }
                        _ => {
                            let size = reader.ask(&id, "blob")?.context(MISSING)?;
                            staging.add_file(&path, FileKind::of_mode(mode), size, &mut reader.answers)?;
                            reader.end_answer()?;
                        }
                    }
                }
            }
            Ok(submodules)
        })
    }

    /// git reads an object's whole id as that before any name, and objects are named by their hash.
    fn object_at(&self, path: &Subfolder) -> String {
        format!("{}^{{commit}}:{path}", self.commit)
    }

    /// A reader that failed may be in the middle of an answer, so it is not used again.
    fn with_reader<T>(&self, read: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let mut reader = idle.map_or_else(|| Reader::start(&self.folder), Ok)?;
        let result = read(&mut reader)?;
        self.idle.lock().push(reader);
        Ok(result)
    }
}

impl Reader {
    fn start(repository: &Path) -> Result<Self> {
        let mut command = git(repository);
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().context("cannot run git")?;
        let (requests, answers) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Self { child, requests, answers: BufReader::with_capacity(64 << 10, answers) })
    }

    /// Gives the size of an object, if it exists. Its content is then next in `answers`.
    fn ask(&mut self, object: &str, kind: &str) -> Result<Option<u64>> {
        let mut header = String::new();
        let asked = self.requests.write_all(format!("{object}\n").as_bytes());
        // A broken pipe must not pass for that of plugward's own output.
        if asked.and_then(|()| self.answers.read_line(&mut header)).unwrap_or(0) == 0 {
            bail!("git cannot read the repository that it fetched");
        }
        match header.trim_end().rsplitn(3, ' ').collect::<Vec<_>>()[..] {
            ["missing" | "submodule", ..] => Ok(None),
            [size, found, _] if found == kind => Ok(Some(size.parse()?)),
            _ => bail!("{object} is not a {}", if kind == "tree" { "folder" } else { "file" }),
        }
    }

    fn read(&mut self, object: &str, kind: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let Some(size) = self.ask(object, kind)? else { return Ok(None) };
        ensure!(size <= limit, "{object} is larger than the limit of {limit} bytes");
        let mut content = vec![0; size as usize];
        self.answers.read_exact(&mut content)?;
        self.end_answer()?;
        Ok(Some(content))
    }

    fn end_answer(&mut self) -> Result<()> {
        Ok(self.answers.read_exact(&mut [0; "\n".len()])?)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Each entry is an octal mode, a space, a name, a zero byte and an id.
fn parse_tree(mut tree: &[u8], id_bytes: usize) -> Option<Vec<TreeEntry<'_>>> {
    let mut entries = Vec::new();
    while !tree.is_empty() {
        let (head, rest) = tree.split_at(tree.iter().position(|&byte| byte == 0)?);
        let (mode, name) = head.split_at(head.iter().position(|&byte| byte == b' ')?);
        let (id, rest) = rest[1..].split_at_checked(id_bytes)?;
        let mode = u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()?;
        entries.push(TreeEntry { mode, name: OsStr::from_bytes(&name[1..]), id: hex::encode(id) });
        tree = rest;
    }
    Some(entries)
}
