//! One call in the supervisor's hands, and the way from its path arguments to checked entries.

use std::cell::RefCell;
use std::ffi::OsString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use plugward_formats::permission::Kind;
use rustix::fs::{AtFlags, Mode, OFlags, Stat, openat, statat};
use rustix::io::Errno;
use tokio::runtime;
use tokio::task::JoinSet;

use super::kernel::{Call, Reply};
use super::landlock::Reach;
use super::names::Names;
use super::programs::Copies;
use super::tree::Tree;
use super::{calls, procfs, quirks};
use crate::Confinement;
use crate::files::{LastLink, PathError, Target, locate};
use crate::grant::{Access, DEVICES, Refusal};
use crate::process::Limits;

/// The most calls and resolvers of one tree that may wait at once. Each holds a descriptor of the host.
const MAX_WAITING: usize = 128;

/// What lasts from one call of a tree to the next.
pub struct Supervisor {
    pub confinement: Confinement,
    pub reach: Reach,
    pub tree: Tree,
    pub copies: Copies,
    pub names: Names,
    runtime: runtime::Handle,
    /// These end with the tree, so no connection is made for a command that is gone.
    waiting: RefCell<JoinSet<()>>,
}

impl Supervisor {
    pub fn new(confinement: Confinement, reach: Reach, keeper: i32, limits: Limits, runtime: runtime::Handle) -> Self {
        let (tree, waiting) = (Tree::new(keeper, limits), RefCell::default());
        Self { confinement, reach, tree, copies: Copies::default(), names: Names::default(), runtime, waiting }
    }

    pub fn serve(&self, call: Call) {
        let handler = calls::handler(call.number).ok_or_else(|| Errno::NOSYS.into());
        call.answer(handler.and_then(|handler| handler(&Request { call: &call, supervisor: self }, call.args)));
    }

    /// Runs work that may have to wait, without holding up the tree's other calls.
    pub fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) -> io::Result<()> {
        let mut waiting = self.waiting.borrow_mut();
        while waiting.try_join_next().is_some() {}
        if waiting.len() == MAX_WAITING {
            return Err(Errno::NOBUFS.into());
        }
        waiting.spawn_on(async move { _ = work.await }, &self.runtime);
        Ok(())
    }
}

/// A path, as the `*at` calls take it.
#[derive(Clone, Copy)]
pub struct PathArg {
    /// The descriptor that a relative path starts from.
    pub folder: i32,
    /// Where the path is in the caller's memory. With none, the descriptor itself is meant.
    pub address: Option<u64>,
    /// `AT_*`
    pub flags: i32,
}

impl PathArg {
    pub fn last_link(self) -> LastLink {
        if self.flags & libc::AT_SYMLINK_NOFOLLOW == 0 { LastLink::Follow } else { LastLink::Keep }
    }
}

/// Something that the command may use: `name` in `folder`.
pub struct Entry {
    pub folder: OwnedFd,
    pub name: OsString,
    /// Whether `folder` is the thing itself, and `name` this process's link to it. No other link
    /// may be followed.
    pub is_held: bool,
    /// Its path as the grant judged it, unless it is held or in `/proc`.
    pub path: Option<PathBuf>,
}

impl Entry {
    /// Something with no path, such as a pipe.
    pub fn held(file: OwnedFd) -> Self {
        Self { name: format!("/proc/self/fd/{}", file.as_raw_fd()).into(), folder: file, is_held: true, path: None }
    }

    pub fn flags(&self) -> AtFlags {
        if self.is_held { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW }
    }

    pub fn stat(&self) -> io::Result<Stat> {
        Ok(statat(&self.folder, &self.name, self.flags())?)
    }

    pub fn open(&self, flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
        let links = if self.is_held { OFlags::empty() } else { OFlags::NOFOLLOW };
        Ok(openat(&self.folder, &self.name, flags | links | OFlags::CLOEXEC, mode)?)
    }

    /// Holds whatever has this name now, for calls that cannot be told not to follow a link.
    pub fn pin(&self) -> io::Result<Self> {
        self.open(OFlags::PATH, Mode::empty()).map(Self::held)
    }
}

impl From<Target> for Entry {
    fn from(target: Target) -> Self {
        Self { folder: target.folder.into(), name: target.name, is_held: false, path: Some(target.path) }
    }
}

pub struct Request<'a> {
    pub call: &'a Call,
    pub supervisor: &'a Supervisor,
}

impl Request<'_> {
    /// Answers the call when `answer` is ready.
    pub fn later(&self, answer: impl Future<Output = io::Result<Reply>> + Send + 'static) -> io::Result<Reply> {
        let call = self.call.clone();
        self.supervisor.spawn(async move { call.answer(answer.await) })?;
        Ok(Reply::Elsewhere)
    }

    /// The path as the caller wrote it, or `None` if it means the descriptor itself.
    pub fn written(&self, arg: PathArg) -> io::Result<Option<PathBuf>> {
        let may_be_empty = arg.flags & libc::AT_EMPTY_PATH != 0;
        match arg.address.filter(|&address| address != 0 || !may_be_empty) {
            None => Ok(None),
            Some(address) => match self.call.read_path(address)? {
                path if !path.as_os_str().is_empty() => Ok(Some(path)),
                _ if may_be_empty => Ok(None),
                _ => Err(Errno::NOENT.into()),
            },
        }
    }

    /// The kernel's link to what a relative path starts from.
    pub fn start(&self, arg: PathArg) -> PathBuf {
        match arg.folder {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.call.thread).into(),
            fd => format!("/proc/{}/fd/{fd}", self.call.thread).into(),
        }
    }

    /// The absolute path that `arg` names.
    pub fn path(&self, arg: PathArg) -> io::Result<PathBuf> {
        self.written(arg)?.map_or_else(|| Ok(self.start(arg)), |written| self.absolute(arg, written))
    }

    pub fn absolute(&self, arg: PathArg, written: PathBuf) -> io::Result<PathBuf> {
        let grant = &self.supervisor.confinement.grant;
        if written.is_absolute() {
            return Ok(quirks::relocate(grant, written));
        }
        let start = fs::read_link(self.start(arg)).map_err(|_| Errno::BADF)?;
        if !start.is_absolute() {
            return Err(Errno::NOTDIR.into());
        }
        Ok(quirks::relocate(grant, grant.stood_in_for(start).join(written)))
    }

    /// Checks `access` to something that has to exist. If it does not, nothing was refused.
    pub fn existing(&self, path: &Path, access: Access, last: LastLink) -> io::Result<Entry> {
        self.find(path, access, last).map_err(|error| match error {
            PathError::Refused(refusal) if is_absent(&refusal) => Errno::NOENT.into(),
            error => self.fail(error),
        })
    }

    /// Checks `access` to something that may be about to be made.
    pub fn creatable(&self, path: &Path, access: Access, last: LastLink) -> io::Result<Entry> {
        self.find(path, access, last).map_err(|error| self.fail(error))
    }

    /// Checks writing *into* a file, which unlike changing it is harmless for `/dev/null` and its kin.
    pub fn writable(&self, path: &Path, last: LastLink) -> io::Result<Entry> {
        let entry = match self.find(path, Access::Write, last) {
            Err(PathError::Refused(refusal)) if DEVICES.contains(&refusal.target.as_str()) => {
                self.find(refusal.target.as_ref(), Access::Read, last)
            }
            entry => entry,
        };
        entry.map_err(|error| self.fail(error))
    }

    /// Resolves an absolute path as the command sees it, and records nothing.
    pub fn find(&self, path: &Path, access: Access, last: LastLink) -> Result<Entry, PathError> {
        let grant = &self.supervisor.confinement.grant;
        match locate(grant, path, access, last) {
            Ok(target) => Ok(target.into()),
            // The grant knows nothing of processes, and refuses them all.
            Err(PathError::Refused(refusal)) if refusal.target.starts_with("/proc/") => {
                procfs::find(self, refusal, access, last)
            }
            Err(PathError::Refused(refusal)) if matches!(access, Access::Inspect | Access::Read) => {
                Ok(Entry::held(quirks::substitute(grant, path).ok_or(refusal)??.into()))
            }
            Err(error) => Err(error),
        }
    }

    /// The error that the caller gets. A refusal is recorded, unless programs try that as a routine.
    pub fn fail(&self, error: PathError) -> io::Error {
        let grant = &self.supervisor.confinement.grant;
        match error {
            PathError::Io(error) => error,
            PathError::Refused(refusal) if quirks::is_routine(grant, &refusal) => Errno::NOENT.into(),
            // In the private home the file is simply not there, and the command may go on to make it.
            PathError::Refused(refusal)
                if refusal.kind == Kind::Read && grant.stand_in(refusal.target.as_ref()).is_some() =>
            {
                self.refuse(refusal);
                Errno::NOENT.into()
            }
            PathError::Refused(refusal) => self.refuse(refusal),
        }
    }

    pub fn refuse(&self, refusal: Refusal) -> io::Error {
        self.supervisor.confinement.record(refusal);
        Errno::ACCESS.into()
    }

    /// The permissions of a new file. It is also charged to the tree's disk.
    pub fn new_mode(&self, mode: u64) -> io::Result<Mode> {
        self.supervisor.tree.charge_entry();
        let umask = procfs::field(self.call.thread, "status", "Umask", 8)?;
        Ok(Mode::from_raw_mode((mode & 0o777 & !umask) as u32))
    }
}

fn is_absent(refusal: &Refusal) -> bool {
    // A name that is not UTF-8 is only roughly in the refusal.
    let is_exact = !refusal.target.contains(char::REPLACEMENT_CHARACTER);
    is_exact && fs::symlink_metadata(&refusal.target).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}
