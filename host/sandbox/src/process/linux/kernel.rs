//! Safe wrappers for seccomp's notifications, a stopped caller's memory, and other calls that rustix lacks.
#![expect(unsafe_code, reason = "these system calls have no safe binding")]

use std::ffi::{OsString, c_long, c_void};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::{io, mem, ptr};

use rustix::fs::{Stat, StatFs, Statx};
use rustix::io::Errno;

/// Without the second flag, a signal could make a caller repeat what was already done for it.
const FILTER_FLAGS: libc::c_ulong =
    libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;

/// Turns a C function's `-1` into the error that it stands for.
pub fn checked(result: impl Into<c_long>) -> io::Result<c_long> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

/// The version of Landlock, if it is on.
pub fn landlock_abi() -> Option<u32> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_VERSION) }.try_into().ok()
}

/// Whether [`confine`] would understand its flags.
pub fn has_listeners() -> bool {
    // SAFETY: the kernel checks the flags, and then fails on the null pointer.
    let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, FILTER_FLAGS, 0_usize) };
    checked(result).is_err_and(|error| error.raw_os_error() == Some(libc::EFAULT))
}

/// Puts the calling thread under `ruleset` and `filter` for good, and gives the filter's listener.
pub fn confine(ruleset: BorrowedFd<'_>, filter: &[libc::sock_filter]) -> io::Result<OwnedFd> {
    rustix::thread::set_no_new_privs(true)?;
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads `program`, and the descriptor that it returns is new.
    unsafe {
        checked(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0))?;
        let listener = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, FILTER_FLAGS, &program);
        Ok(OwnedFd::from_raw_fd(checked(listener)? as RawFd))
    }
}

/// Whether a FIFO is open for writing anywhere, though nothing may have been written yet.
pub fn has_writer(fifo: BorrowedFd<'_>) -> io::Result<bool> {
    let (_reader, copy) = io::pipe()?;
    // SAFETY: it takes only numbers. Unlike `read`, it leaves what it finds in place.
    match checked(unsafe { libc::tee(fifo.as_raw_fd(), copy.as_raw_fd(), 1, libc::SPLICE_F_NONBLOCK) } as c_long) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(true),
        copied => Ok(copied? > 0),
    }
}

/// Where a filter's calls arrive.
pub struct Listener(OwnedFd);

impl Listener {
    pub fn new(fd: OwnedFd) -> Self {
        // Caller and supervisor then take turns on one core. Before Linux 6.6 this fails, and calls are slower.
        const SYNC_WAKE_UP: u64 = 1;
        // SAFETY: this request takes a number.
        unsafe { libc::ioctl(fd.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Self(fd)
    }

    pub fn receive(self: &Arc<Self>) -> io::Result<Call> {
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut notice = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice)?;
        let (number, args) = (notice.data.nr.into(), notice.data.args);
        Ok(Call { listener: self.clone(), id: notice.id, thread: notice.pid as i32, number, args })
    }

    fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> io::Result<c_long> {
        assert_eq!((request >> 16 & 0x3fff) as usize, size_of::<T>(), "a request encodes its argument's size");
        // SAFETY: the argument is as large as the request says, and each is a struct of integers.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, ptr::from_mut(argument)) })
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// A system call that waits for its answer.
#[derive(Clone)]
pub struct Call {
    listener: Arc<Listener>,
    id: u64,
    pub thread: i32,
    pub number: c_long,
    pub args: [u64; 6],
}

/// How a call succeeds.
pub enum Reply {
    /// It returns this.
    Value(i64),
    /// It returns a new descriptor for this file.
    File { file: OwnedFd, close_on_exec: bool },
    /// The kernel makes it. Memory may change until then, so only registers can have been checked.
    Proceed,
    /// It is answered elsewhere.
    Elsewhere,
}

/// The reply of a call that returns nothing.
pub const DONE: Reply = Reply::Value(0);

impl Call {
    pub fn answer(&self, answer: io::Result<Reply>) {
        let (val, error, flags) = match answer {
            Ok(Reply::Value(value)) => (value, 0, 0),
            Ok(Reply::Proceed) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Reply::Elsewhere) => return,
            Ok(Reply::File { file, close_on_exec }) => {
                let sent = self.add_file(file.as_fd(), libc::SECCOMP_ADDFD_FLAG_SEND, 0, close_on_exec);
                return self.answer(sent.map(|_| Reply::Elsewhere));
            }
            Err(error) => (0, -error.raw_os_error().unwrap_or(libc::EACCES), 0),
        };
        let mut response = libc::seccomp_notif_resp { id: self.id, val, error, flags };
        // This fails only if the caller was killed.
        _ = self.listener.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    /// Makes the caller's descriptor `number` refer to `file`.
    pub fn replace_file(&self, number: RawFd, file: BorrowedFd<'_>, close_on_exec: bool) -> io::Result<()> {
        self.add_file(file, libc::SECCOMP_ADDFD_FLAG_SETFD, number, close_on_exec).map(drop)
    }

    /// Gives the caller a descriptor for `file` until its next `execve`, and returns the number.
    pub fn lend_file(&self, file: BorrowedFd<'_>) -> io::Result<c_long> {
        self.add_file(file, 0, 0, true)
    }

    fn add_file(&self, file: BorrowedFd<'_>, how: libc::c_ulong, number: RawFd, close_on_exec: bool) -> io::Result<c_long> {
        let mut addition = libc::seccomp_notif_addfd {
            id: self.id,
            flags: how as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: number as u32,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        self.listener.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition)
    }

    /// Fails once the caller is gone, and its number may be another's.
    pub fn check_waiting(&self) -> io::Result<()> {
        self.listener.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }).map(drop)
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        let [local, remote] = spans(bytes.as_mut_ptr(), address, bytes.len());
        // SAFETY: `local` is `bytes`, and the kernel checks `remote`.
        whole(unsafe { libc::process_vm_readv(self.thread, &local, 1, &remote, 1, 0) }, bytes.len())
    }

    pub fn read_words<const N: usize>(&self, address: u64) -> io::Result<[i64; N]> {
        let mut words = [[0; 8]; N];
        self.read(address, words.as_flattened_mut())?;
        Ok(words.map(i64::from_ne_bytes))
    }

    pub fn read_path(&self, address: u64) -> io::Result<PathBuf> {
        // A read never crosses a page, as the next may be unmapped.
        const PAGE: u64 = 4096;
        const MOST_PATHS: u64 = 256;
        let mut path = Vec::new();
        while path.len() < libc::PATH_MAX as usize {
            let start = path.len();
            let next = address.wrapping_add(start as u64);
            path.resize(start + MOST_PATHS.min(PAGE - next % PAGE) as usize, 0);
            self.read(next, &mut path[start..])?;
            if let Some(end) = path[start..].iter().position(|&byte| byte == 0) {
                path.truncate(start + end);
                return Ok(OsString::from_vec(path).into());
            }
        }
        Err(Errno::NAMETOOLONG.into())
    }

    pub fn write(&self, address: u64, value: &(impl Plain + ?Sized)) -> io::Result<()> {
        self.check_waiting()?;
        write_memory(self.thread, address, value)
    }
}

/// Data of the kernel's own layout, with no padding that could carry the host's memory.
pub trait Plain {}

impl Plain for [u8] {}
impl Plain for i64 {}
impl Plain for Stat {}
impl Plain for StatFs {}
impl Plain for Statx {}

pub fn write_memory<T: Plain + ?Sized>(thread: i32, address: u64, value: &T) -> io::Result<()> {
    let length = mem::size_of_val(value);
    let [local, remote] = spans(ptr::from_ref(value).cast_mut().cast(), address, length);
    // SAFETY: `local` is `value`, which the kernel only reads, and the kernel checks `remote`.
    whole(unsafe { libc::process_vm_writev(thread, &local, 1, &remote, 1, 0) }, length)
}

fn spans(local: *mut u8, remote: u64, iov_len: usize) -> [libc::iovec; 2] {
    [local.cast(), remote as *mut c_void].map(|iov_base| libc::iovec { iov_base, iov_len })
}

fn whole(copied: isize, length: usize) -> io::Result<()> {
    if checked(copied as c_long)? as usize == length { Ok(()) } else { Err(Errno::FAULT.into()) }
}
