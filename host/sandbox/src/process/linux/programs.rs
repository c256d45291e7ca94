//! `execve` and `chdir`, the two calls with a path that only the caller can make.
//!
//! A caller that swaps the path after the check gains nothing: Landlock bounds what it can execute,
//! and whatever it opens from a new folder is checked by its whole path.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, MemfdFlags, Mode, OFlags, SealFlags, Stat, accessat, fcntl_add_seals, memfd_create};
use rustix::io::Errno;

use super::kernel::Reply;
use super::redirect::{Arguments, restart};
use super::request::{Entry, PathArg, Request};
use crate::files::LastLink;
use crate::grant::Access;

/// The most bytes of a `#!` line, as on Linux.
const MAX_SHEBANG: usize = 256;

/// The most arguments of a script. Their pointers go on the caller's stack.
const MAX_ARGUMENTS: usize = 4096;

/// Copies in memory of the binaries that Landlock does not let the command run, by inode and time of change.
#[derive(Default)]
pub struct Copies(RefCell<HashMap<[u64; 4], (File, PathBuf)>>);

impl Copies {
    /// The path of the binary that this file is a copy of.
    pub fn original(&self, stat: &Stat) -> Option<PathBuf> {
        let is_it = |copy: &File| copy.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (stat.st_dev, stat.st_ino));
        self.0.borrow().values().find(|(copy, _)| is_it(copy)).map(|(_, path)| path.clone())
    }

    fn of(&self, binary: &File, path: PathBuf, most_bytes: u64) -> io::Result<File> {
        // Each holds a descriptor of the host.
        const MOST_COPIES: usize = 32;
        let (mut copies, found) = (self.0.borrow_mut(), binary.metadata()?);
        let key = [found.dev(), found.ino(), found.ctime() as u64, found.ctime_nsec() as u64];
        if let Some((copy, _)) = copies.get(&key) {
            return copy.try_clone();
        }
        let held: u64 = copies.values().filter_map(|(copy, _)| Some(copy.metadata().ok()?.len())).sum();
        if copies.len() == MOST_COPIES || held + found.len() > most_bytes {
            return Err(Errno::NOMEM.into());
        }
        let copy = sealed_file(binary.take(found.len()))?;
        copies.insert(key, (copy.try_clone()?, path));
        Ok(copy)
    }
}

/// A file in memory that nobody can change.
pub fn sealed_file(mut content: impl Read) -> io::Result<File> {
    let mut file = File::from(memfd_create("plugward", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    io::copy(&mut content, &mut file)?;
    fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK)?;
    Ok(file)
}

/// A checked path.
struct Found {
    written: PathBuf,
    entry: Entry,
    real: PathBuf,
    /// The kernel knows nothing of stand-ins.
    is_where_the_kernel_looks: bool,
}

impl Found {
    fn new(request: &Request<'_>, arg: PathArg, access: Access) -> io::Result<Self> {
        let written = request.written(arg)?.unwrap_or_default();
        let entry = request.existing(&request.absolute(arg, written.clone())?, access, LastLink::Follow)?;
        let is_nameless = entry.is_held;
        let entry = entry.pin()?;
        let (checked, by_kernel) = (entry.stat()?, rustix::fs::stat(request.start(arg).join(&written)));
        let is_same = by_kernel.is_ok_and(|it| (it.st_dev, it.st_ino) == (checked.st_dev, checked.st_ino));
        let real = if is_nameless { PathBuf::new() } else { fs::read_link(&entry.name)? };
        Ok(Self { written, entry, real, is_where_the_kernel_looks: is_same || is_nameless })
    }

    fn proceed(self, request: &Request<'_>) -> io::Result<Reply> {
        if self.is_where_the_kernel_looks { Ok(Reply::Proceed) } else { restart(request.call, &self.real, None) }
    }
}

pub fn enter(request: &Request<'_>, arg: PathArg) -> io::Result<Reply> {
    Found::new(request, arg, Access::Inspect)?.proceed(request)
}

pub fn execute(request: &Request<'_>, arg: PathArg, arguments: u64) -> io::Result<Reply> {
    let (found, supervisor) = (Found::new(request, arg, Access::Read)?, request.supervisor);
    if found.real.as_os_str().is_empty() || supervisor.reach.holds(&found.real) {
        return found.proceed(request);
    }
    // It is granted, but the kernel will not open it for the command. So do the kernel's part.
    accessat(&found.entry.folder, &found.entry.name, rustix::fs::Access::EXEC_OK, AtFlags::EACCESS)?;
    let file = File::from(found.entry.open(OFlags::RDONLY | OFlags::NONBLOCK, Mode::empty())?);
    let mut head = [0; MAX_SHEBANG];
    file.read_at(&mut head, 0).map_err(|_| Errno::ACCESS)?;
    if let Some((interpreter, option)) = shebang(&head) {
        let first = [Some(interpreter), option, Some(found.written.as_os_str())].into_iter().flatten().collect();
        let rest = pointers(request, arguments)?.into_iter().skip(1).collect();
        restart(request.call, Path::new(interpreter), Some(Arguments { first, rest }))
    } else if head.starts_with(b"\x7fELF") {
        let copy = supervisor.copies.of(&file, found.real, supervisor.tree.limits.memory)?;
        restart(request.call, format!("/proc/self/fd/{}", request.call.lend_file(copy.as_fd())?).as_ref(), None)
    } else {
        Err(Errno::NOEXEC.into())
    }
}

/// The interpreter that a script names, and its one optional argument.
fn shebang(head: &[u8]) -> Option<(&OsStr, Option<&OsStr>)> {
    let line = head.strip_prefix(b"#!")?.split(|byte| matches!(byte, b'\n' | 0)).next()?.trim_ascii();
    let mut words = line.splitn(2, |byte| matches!(byte, b' ' | b'\t')).map(|word| OsStr::from_bytes(word.trim_ascii()));
    Some((words.next().filter(|interpreter| !interpreter.is_empty())?, words.next()))
}

/// The caller's array of pointers at `address`, up to the null that ends it.
fn pointers(request: &Request<'_>, address: u64) -> io::Result<Vec<u64>> {
    let mut pointers = Vec::new();
    while pointers.len() < MAX_ARGUMENTS {
        match request.call.read_words(address.wrapping_add(8 * pointers.len() as u64))? {
            [0] => return Ok(pointers),
            [pointer] => pointers.push(pointer as u64),
        }
    }
    Err(Errno::TOOBIG.into())
}
