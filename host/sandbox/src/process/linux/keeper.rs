//! The process between the host and a command. It adopts the command's orphans, and kills them all
//! when its line to the host closes, as it also does when the host is killed.
//!
//! Copying a host that has reserved terabytes for Wasm would be slow, and an embedding program has no
//! helper to execute. So the keeper shares the host's memory, as the command does until its `execve`.
//! Code that runs in them must therefore only make system calls: no allocation, lock or panic.
#![expect(unsafe_code, reason = "only `clone` starts a process without copying the host")]

use std::ffi::{CString, c_char, c_int, c_void};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, pread, read, retry_on_intr, write};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    Shutdown, recvmsg, sendmsg, shutdown,
};
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions};

use super::filter;
use super::kernel::{checked, confine};
use super::launch::Launch;

/// Bytes of stack for each of the two processes: some ten times what they use in a debug build.
const STACK: usize = 128 << 10;

/// The keeper sends no signal when it ends, which hides it from a host that waits for any child.
pub const ANY_KIND_OF_CHILD: WaitOptions = WaitOptions::from_bits_retain(libc::__WALL as u32);

/// What comes down the line. On it, each is one number: a wait status, or a negated error.
pub enum Message {
    /// The command is confined, and this is its filter's listener.
    Confined(OwnedFd),
    /// The main process has ended.
    Ended(ExitStatus),
}

/// What the new processes read. Descriptors are bare numbers, as each process has a table of its own.
struct Plan {
    programs: Vec<CString>,
    args: CArray,
    variables: CArray,
    complaint: String,
    cwd: RawFd,
    stdio: [RawFd; 3],
    line: RawFd,
    sandbox: Option<(RawFd, &'static [libc::sock_filter])>,
    largest_file: u64,
    stacks: [*mut c_void; 2],
}

/// Strings, as `execve` takes them.
struct CArray {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl From<Vec<CString>> for CArray {
    fn from(strings: Vec<CString>) -> Self {
        let pointers = strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect();
        Self { pointers, _strings: strings }
    }
}

/// The host's hold on a keeper. Dropping it kills the tree and waits until it is gone.
pub struct Keeper {
    pid: Pid,
    line: Arc<OwnedFd>,
    _shared: (Arc<Plan>, Vec<u128>),
}

impl Keeper {
    /// Starts the keeper, which starts the command. It leaves this thread's signals blocked.
    pub fn start(launch: Launch, line: Arc<OwnedFd>) -> io::Result<Self> {
        let words = STACK / size_of::<u128>();
        let mut stacks = Vec::<u128>::with_capacity(2 * words);
        #[expect(clippy::arc_with_non_send_sync, reason = "it gives the plan an address that others may share")]
        let plan = Arc::new(Plan {
            programs: launch.programs,
            args: launch.args.into(),
            variables: launch.variables.into(),
            complaint: launch.complaint,
            cwd: launch.cwd.as_raw_fd(),
            stdio: launch.stdio.each_ref().map(AsRawFd::as_raw_fd),
            line: launch.line.as_raw_fd(),
            sandbox: launch.ruleset.as_ref().map(|ruleset| (ruleset.as_raw_fd(), filter::program())),
            largest_file: launch.largest_file,
            stacks: [1, 2].map(|nth| stacks.as_mut_ptr().wrapping_add(nth * words).cast()),
        });
        // The host's handlers must never run in the new processes.
        block_signals(1..=libc::SIGRTMAX());
        // SAFETY: the plan and the stacks are kept until the keeper has been waited for. So is this
        // thread, whose `errno` they share; they set it only while this thread waits for them.
        let pid = unsafe { libc::clone(keeper, plan.stacks[0], libc::CLONE_VM, Arc::as_ptr(&plan).cast_mut().cast()) };
        let pid = Pid::from_raw(checked(pid)? as i32).ok_or(Errno::CHILD)?;
        Ok(Self { pid, line, _shared: (plan, stacks) })
    }

    pub fn pid(&self) -> i32 {
        self.pid.as_raw_pid()
    }

    /// The next message, or `None` once the tree is gone or the host has hung up.
    pub fn receive(&self) -> io::Result<Option<Message>> {
        let (mut number, mut space) = ([0; 4], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        let received = recvmsg(self, &mut [IoSliceMut::new(&mut number)], &mut attached, RecvFlags::CMSG_CLOEXEC)?;
        if let Some(RecvAncillaryMessage::ScmRights(mut files)) = attached.drain().next() {
            return Ok(files.next().map(Message::Confined));
        }
        match i32::from_ne_bytes(number) {
            _ if received.bytes == 0 => Ok(None),
            error @ ..0 => Err(io::Error::from_raw_os_error(-error)),
            status => Ok(Some(Message::Ended(ExitStatus::from_raw(status)))),
        }
    }
}

impl AsFd for Keeper {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.line.as_fd()
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        _ = shutdown(&self.line, Shutdown::Both);
        _ = retry_on_intr(|| process::waitpid(Some(self.pid), ANY_KIND_OF_CHILD));
    }
}

extern "C" fn keeper(plan: *mut c_void) -> c_int {
    // SAFETY: `Keeper::start` passed a plan that outlives this process.
    let plan = unsafe { &*plan.cast::<Plan>() };
    if let Err(error) = keep(plan) {
        send_error(plan, &error);
    }
    kill_descendants();
    0
}

/// Starts the command, and reaps until the tree is gone or the line closes.
fn keep(plan: &Plan) -> io::Result<()> {
    let [stdin, stdout, stderr] = plan.stdio;
    close_all_but([stdin, stdout, stderr, plan.cwd, plan.line, plan.sandbox.map_or(plan.line, |(ruleset, _)| ruleset)]);
    // Neither a terminal's signals nor one sent to the host by name or group should reach it.
    process::setsid()?;
    rustix::thread::set_name(c"keeper")?;
    process::set_child_subreaper(Some(Pid::INIT))?;
    for signal in (1..=libc::SIGSYS).chain(libc::SIGRTMIN()..=libc::SIGRTMAX()) {
        if !matches!(signal, libc::SIGKILL | libc::SIGSTOP) {
            // SAFETY: this process has its own handlers, and the default needs no code.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
    }
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the signal set is valid and the descriptor new. The command has a stack of its own.
    let (deaths, main) = unsafe {
        let deaths = checked(libc::signalfd(-1, &signal_set([libc::SIGCHLD]), libc::SFD_CLOEXEC))?;
        let main = checked(libc::clone(command, plan.stacks[1], flags, ptr::from_ref(plan).cast_mut().cast()))?;
        (OwnedFd::from_raw_fd(deaths as RawFd), Pid::from_raw(main as i32))
    };
    close_all_but([plan.line, deaths.as_raw_fd()]);
    loop {
        let mut sources = [borrow(plan.line), deaths.as_fd()].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        retry_on_intr(|| poll(&mut sources, None))?;
        if !sources[0].revents().is_empty() {
            return Ok(());
        }
        read(&deaths, &mut [0; size_of::<libc::signalfd_siginfo>()])?;
        loop {
            match process::wait(WaitOptions::NOHANG | ANY_KIND_OF_CHILD) {
                Ok(Some((pid, status))) if Some(pid) == main => send(plan, status.as_raw(), &[])?,
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(_) => return Ok(()),
            }
        }
    }
}

/// Each child that dies hands its own children to the keeper, so this reaches all, whatever their
/// session. None can outrun it, as nobody answers a `fork` any more.
fn kill_descendants() {
    while process::wait(WaitOptions::NOHANG | ANY_KIND_OF_CHILD).is_ok() {
        let mut list = [0; 4096];
        let children = open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty());
        let Ok(length) = children.and_then(|children| pread(children, &mut list, 0)) else { return };
        // Each number ends in a space; one that was cut short does not.
        let numbers = list[..length].split_inclusive(|&byte| byte == b' ').filter_map(|word| word.strip_suffix(b" "));
        let pids = numbers.filter_map(|number| Pid::from_raw(str::from_utf8(number).ok()?.parse().ok()?));
        pids.clone().for_each(|pid| _ = process::kill_process(pid, Signal::KILL));
        pids.for_each(|pid| _ = process::waitpid(Some(pid), ANY_KIND_OF_CHILD));
    }
}

extern "C" fn command(plan: *mut c_void) -> c_int {
    // SAFETY: the keeper passed on its plan, and waits until this process executes or exits.
    let plan = unsafe { &*plan.cast::<Plan>() };
    match enter_sandbox(plan) {
        Ok(()) => {
            for program in &plan.programs {
                // SAFETY: both arrays end in null, and the plan holds their strings.
                unsafe { libc::execve(program.as_ptr(), plan.args.pointers.as_ptr(), plan.variables.pointers.as_ptr()) };
            }
            _ = write(borrow(libc::STDERR_FILENO), plan.complaint.as_bytes());
        }
        Err(error) => send_error(plan, &error),
    }
    127
}

fn enter_sandbox(plan: &Plan) -> io::Result<()> {
    // In a session of its own it has no terminal, and no group that holds the keeper.
    process::setsid()?;
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    process::fchdir(borrow(plan.cwd))?;
    rustix::stdio::dup2_stdin(borrow(plan.stdio[0]))?;
    rustix::stdio::dup2_stdout(borrow(plan.stdio[1]))?;
    rustix::stdio::dup2_stderr(borrow(plan.stdio[2]))?;
    if let Some((ruleset, filter)) = plan.sandbox {
        for (resource, most) in [(Resource::Core, 0), (Resource::Fsize, plan.largest_file)] {
            process::setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) })?;
        }
        send(plan, 0, &[confine(borrow(ruleset), filter)?.as_fd()])?;
    }
    block_signals([]);
    Ok(())
}

fn send(plan: &Plan, number: i32, files: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() {
        attached.push(SendAncillaryMessage::ScmRights(files));
    }
    sendmsg(borrow(plan.line), &[IoSlice::new(&number.to_ne_bytes())], &mut attached, SendFlags::NOSIGNAL)?;
    Ok(())
}

fn send_error(plan: &Plan, error: &io::Error) {
    _ = send(plan, -error.raw_os_error().unwrap_or(libc::EIO), &[]);
}

fn borrow(fd: RawFd) -> BorrowedFd<'static> {
    // SAFETY: the new processes close the plan's descriptors only after their last use.
    unsafe { BorrowedFd::borrow_raw(fd) }
}

fn close_all_but<const N: usize>(mut kept: [RawFd; N]) {
    kept.sort_unstable();
    let mut first = 0;
    for end in kept.into_iter().chain([RawFd::MAX]) {
        if first < end {
            // SAFETY: this process has its own copy of the table, in which nothing else has an owner.
            unsafe { libc::syscall(libc::SYS_close_range, first, end - 1, 0) };
        }
        first = end.saturating_add(1);
    }
}

/// Blocks these signals in the calling thread, and no others.
fn block_signals(signals: impl IntoIterator<Item = c_int>) {
    // SAFETY: the set is valid, and the old one is not asked for.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &signal_set(signals), ptr::null_mut()) };
}

fn signal_set(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: on Linux, a set of zeros is the empty set.
    unsafe {
        let mut set = mem::zeroed();
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}
