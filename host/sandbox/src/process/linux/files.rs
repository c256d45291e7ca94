//! The file system calls, made on the command's behalf.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{self, AtFlags, CWD, FileType, Gid, Mode, OFlags, StatxFlags, Timestamps, Uid};
use rustix::io::Errno;

use super::kernel::{Call, DONE, Reply, has_writer};
use super::request::{Entry, PathArg, Request};
use crate::files::LastLink::{Follow, Keep};
use crate::grant::Access::{self, Graft, Inspect, Read, Write};

/// How often a FIFO is tried for its other end.
const FIFO_RETRY: Duration = Duration::from_millis(5);

pub fn open(request: &Request<'_>, arg: PathArg, flags: u64, mode: u64) -> io::Result<Reply> {
    let mut asked = OFlags::from_bits_retain(flags as u32);
    let is_bare = asked.contains(OFlags::PATH);
    if is_bare {
        // Landlock ignores such a descriptor, and none can be handed over. One for reading serves as well.
        asked &= OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    } else if asked.contains(OFlags::TMPFILE) {
        return Err(Errno::OPNOTSUPP.into());
    }
    let keeps_link = asked.contains(OFlags::NOFOLLOW) || asked.contains(OFlags::CREATE | OFlags::EXCL);
    let written = request.written(arg)?.unwrap_or_default();
    let (path, last) = (request.absolute(arg, written.clone())?, if keeps_link { Keep } else { Follow });
    let entry = if asked.intersects(OFlags::ACCMODE | OFlags::CREATE | OFlags::TRUNC) {
        request.writable(&path, last)?
    } else {
        let reach = Some(&request.supervisor.reach).filter(|_| !is_bare);
        if let Some(found) = reach.and_then(|reach| reach.find_library(&path, last)) {
            return found.map(|_| Reply::Proceed);
        }
        let entry = request.existing(&path, Read, last)?;
        if reach.is_some_and(|reach| reach.may_open(&written, &entry)) {
            return Ok(Reply::Proceed);
        }
        entry
    };
    let is_new = asked.contains(OFlags::CREATE) && entry.stat().is_err();
    let mode = if is_new { request.new_mode(mode)? } else { Mode::RUSR | Mode::WUSR };

    // The supervisor must never block, as it would on a FIFO with no other end.
    let flags = (asked - OFlags::NOFOLLOW - OFlags::ASYNC) | OFlags::NONBLOCK | OFlags::NOCTTY;
    let may_wait = !entry.is_held && !asked.intersects(OFlags::NONBLOCK | OFlags::RDWR | OFlags::DIRECTORY);
    let is_fifo = |stat: fs::Stat| FileType::from_raw_mode(stat.st_mode) == FileType::Fifo;
    match entry.open(flags, mode) {
        Ok(file) if may_wait && !asked.contains(OFlags::WRONLY) && is_fifo(fs::fstat(&file)?) => {
            let once_met = move || {
                // A writer that has come and gone leaves its data, or a hang-up.
                let was_met = poll(&mut [PollFd::new(&file, PollFlags::IN)], Some(&Timespec::default())) == Ok(1);
                has_writer(file.as_fd()).and_then(|is_met| (is_met || was_met).then(|| file.try_clone()).transpose()).transpose()
            };
            request.later(open_fifo(request.call.clone(), asked, once_met))
        }
        Err(error) if may_wait && error.raw_os_error() == Some(libc::ENXIO) && is_fifo(entry.stat()?) => {
            request.later(open_fifo(request.call.clone(), asked, move || entry.open(flags, mode).ok().map(Ok)))
        }
        file => hand_over(file?, asked),
    }
}

async fn open_fifo(call: Call, asked: OFlags, attempt: impl Fn() -> Option<io::Result<OwnedFd>>) -> io::Result<Reply> {
    loop {
        if let Some(file) = attempt() {
            return hand_over(file?, asked);
        }
        tokio::time::sleep(FIFO_RETRY).await;
        call.check_waiting()?;
    }
}

fn hand_over(file: OwnedFd, asked: OFlags) -> io::Result<Reply> {
    fs::fcntl_setfl(&file, asked - OFlags::ASYNC)?;
    Ok(Reply::File { file, close_on_exec: asked.contains(OFlags::CLOEXEC) })
}

/// Looks at a path, or at a descriptor, which needs no check since the caller holds it.
fn inspect<T>(
    request: &Request<'_>,
    arg: PathArg,
    look: impl Fn(BorrowedFd<'_>, &Path, AtFlags) -> rustix::io::Result<T>,
) -> io::Result<T> {
    let Some(written) = request.written(arg)? else {
        return Ok(look(CWD, &request.start(arg), AtFlags::empty()).map_err(|_| Errno::BADF)?);
    };
    let (path, last) = (request.absolute(arg, written)?, arg.last_link());
    if let Some(found) = request.supervisor.reach.find_library(&path, last) {
        return Ok(look(found?.as_fd(), "".as_ref(), AtFlags::EMPTY_PATH)?);
    }
    let entry = request.existing(&path, Inspect, last)?;
    Ok(look(entry.folder.as_fd(), entry.name.as_ref(), entry.flags())?)
}

pub fn stat(request: &Request<'_>, arg: PathArg, result: u64) -> io::Result<Reply> {
    let stat = inspect(request, arg, |folder, name, flags| fs::statat(folder, name, flags))?;
    request.call.write(result, &stat).map(|()| DONE)
}

pub fn statx(request: &Request<'_>, arg: PathArg, mask: u64, result: u64) -> io::Result<Reply> {
    let mask = StatxFlags::from_bits_truncate(mask as u32);
    let statx = inspect(request, arg, |folder, name, flags| fs::statx(folder, name, flags, mask))?;
    request.call.write(result, &statx).map(|()| DONE)
}

pub fn statfs(request: &Request<'_>, arg: PathArg, result: u64) -> io::Result<Reply> {
    let entry = existing(request, arg, Inspect)?.pin()?;
    request.call.write(result, &fs::fstatfs(&entry.folder)?).map(|()| DONE)
}

pub fn access(request: &Request<'_>, arg: PathArg, mode: u64) -> io::Result<Reply> {
    let mode = fs::Access::from_bits_retain(mode as u32);
    let (path, last) = (request.path(arg)?, arg.last_link());
    let entry = if mode.contains(fs::Access::WRITE_OK) {
        request.writable(&path, last)?
    } else if let Some(found) = request.supervisor.reach.find_library(&path, last) {
        Entry::held(found?)
    } else {
        request.existing(&path, if mode.contains(fs::Access::READ_OK) { Read } else { Inspect }, last)?
    };
    done(fs::accessat(&entry.folder, &entry.name, mode, entry.flags() | AtFlags::EACCESS))
}

pub fn read_link(request: &Request<'_>, arg: PathArg, result: u64, capacity: u64) -> io::Result<Reply> {
    let entry = request.existing(&request.path(arg)?, Inspect, Keep)?;
    if entry.is_held {
        return Err(Errno::INVAL.into());
    }
    let mut link = fs::readlinkat(&entry.folder, &entry.name, Vec::new())?.into_bytes();
    // Programs find their libraries by way of `/proc/self/exe`.
    if entry.name == "exe"
        && link.starts_with(b"/memfd:")
        && let Ok(running) = fs::statat(&entry.folder, &entry.name, AtFlags::empty())
        && let Some(original) = request.supervisor.copies.original(&running)
    {
        link = original.into_os_string().into_encoded_bytes();
    }
    link.truncate(capacity as u32 as usize);
    request.call.write(result, &link[..])?;
    Ok(Reply::Value(link.len() as i64))
}

pub fn make_folder(request: &Request<'_>, arg: PathArg, mode: u64) -> io::Result<Reply> {
    let entry = vacant(request, arg, Write)?;
    done(fs::mkdirat(&entry.folder, &entry.name, request.new_mode(mode)?))
}

pub fn make_fifo(request: &Request<'_>, arg: PathArg, mode: u64) -> io::Result<Reply> {
    if FileType::from_raw_mode(mode as u32) != FileType::Fifo {
        return Err(Errno::PERM.into());
    }
    let entry = vacant(request, arg, Write)?;
    done(fs::mknodat(&entry.folder, &entry.name, FileType::Fifo, request.new_mode(mode)?, 0))
}

pub fn symlink(request: &Request<'_>, target: u64, arg: PathArg) -> io::Result<Reply> {
    let entry = vacant(request, arg, Graft)?;
    request.supervisor.tree.charge_entry();
    done(fs::symlinkat(request.call.read_path(target)?, &entry.folder, &entry.name))
}

pub fn hard_link(request: &Request<'_>, from: PathArg, to: PathArg) -> io::Result<Reply> {
    let linked = crate::files::hard_link(&request.supervisor.confinement, &request.path(from)?, &request.path(to)?);
    linked.map(|()| DONE).map_err(|error| request.fail(error))
}

pub fn rename(request: &Request<'_>, from: PathArg, to: PathArg, flags: u64) -> io::Result<Reply> {
    // As on a file system without them; programs then look first, and rename plainly.
    if flags as u32 != 0 {
        return Err(Errno::INVAL.into());
    }
    let renamed = crate::files::rename(&request.supervisor.confinement, &request.path(from)?, &request.path(to)?);
    renamed.map(|()| DONE).map_err(|error| request.fail(error))
}

pub fn remove(request: &Request<'_>, arg: PathArg) -> io::Result<Reply> {
    let entry = request.existing(&request.path(arg)?, Write, Keep)?;
    done(fs::unlinkat(&entry.folder, &entry.name, AtFlags::from_bits_retain(arg.flags as u32)))
}

pub fn truncate(request: &Request<'_>, arg: PathArg, length: u64) -> io::Result<Reply> {
    if length > request.supervisor.tree.limits.disk {
        return Err(Errno::FBIG.into());
    }
    let file = existing(request, arg, Write)?.open(OFlags::WRONLY | OFlags::NONBLOCK, Mode::empty())?;
    done(fs::ftruncate(file, length))
}

pub fn set_mode(request: &Request<'_>, arg: PathArg, mode: u64) -> io::Result<Reply> {
    let entry = existing(request, arg, Write)?.pin()?;
    // Never set-user-ID or set-group-ID, which would lend the user's rights to others.
    done(fs::chmod(&entry.name, Mode::from_raw_mode(mode as u32 & 0o1777)))
}

pub fn set_owner(request: &Request<'_>, arg: PathArg, owner: u64, group: u64) -> io::Result<Reply> {
    let entry = existing(request, arg, Write)?;
    let [owner, group] = [owner, group].map(|id| Some(id as u32).filter(|&id| id != u32::MAX));
    done(fs::chownat(&entry.folder, &entry.name, owner.map(Uid::from_raw), group.map(Gid::from_raw), entry.flags()))
}

pub fn set_times(request: &Request<'_>, arg: PathArg, times: u64) -> io::Result<Reply> {
    let entry = existing(request, arg, Write)?;
    let words = if times == 0 { [0, fs::UTIME_NOW, 0, fs::UTIME_NOW] } else { request.call.read_words(times)? };
    let [last_access, last_modification] = [0, 2].map(|at| Timespec { tv_sec: words[at], tv_nsec: words[at + 1] });
    done(fs::utimensat(&entry.folder, &entry.name, &Timestamps { last_access, last_modification }, entry.flags()))
}

fn existing(request: &Request<'_>, arg: PathArg, access: Access) -> io::Result<Entry> {
    request.existing(&request.path(arg)?, access, arg.last_link())
}

/// A name for something new. `mkdir -p` tries every parent, and must hear that they exist.
fn vacant(request: &Request<'_>, arg: PathArg, access: Access) -> io::Result<Entry> {
    let path = request.path(arg)?;
    if request.find(&path, Inspect, Keep).is_ok_and(|entry| entry.stat().is_ok()) {
        return Err(Errno::EXIST.into());
    }
    request.creatable(&path, access, Keep)
}

fn done(result: rustix::io::Result<()>) -> io::Result<Reply> {
    Ok(result.map(|()| DONE)?)
}
