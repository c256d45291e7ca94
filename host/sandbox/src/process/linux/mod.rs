//! Confinement on Linux, with neither privileges nor namespaces.
//!
//! ```text
//! host ── supervisor thread ◀── system calls ──┐
//!   └── keeper ── command ── its descendants ──┘
//! ```
//!
//! A seccomp [`filter`] lets harmless [`calls`] through, fails unknown ones, and sends those that name
//! a file, a host or a process to the supervisor. That reads each argument once, asks the grant, and
//! makes the call itself, so nothing can be swapped after the check. [`landlock`] lies beneath, and
//! leaves the command itself only its own files and the system's to read. The [`keeper`] ends the
//! whole tree when the host says so, or dies.

mod calls;
mod files;
mod filter;
mod keeper;
mod kernel;
mod landlock;
mod launch;
mod names;
mod network;
mod procfs;
mod programs;
mod quirks;
mod redirect;
mod request;
mod tree;

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{AddressFamily, Shutdown, SocketFlags, SocketType, shutdown, socketpair};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use tokio::runtime;

use self::keeper::{Keeper, Message};
use self::kernel::Listener;
use self::landlock::Reach;
use self::launch::Launch;
use self::request::Supervisor;
use super::child::Reporter;
use super::{Command, Support};
use crate::Failure;

/// How often memory and disk use are measured. A tree can overshoot by what it takes in this time.
const AUDIT_INTERVAL: Duration = Duration::from_millis(100);

/// The host's end of the line to the keeper.
pub struct Handle(Arc<OwnedFd>);

impl Handle {
    pub fn kill(&self) {
        _ = shutdown(&self.0, Shutdown::Both);
    }
}

pub fn support() -> Result<Support, &'static str> {
    static SUPPORT: LazyLock<Result<Support, &str>> = LazyLock::new(|| {
        let ptrace_scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
        if !kernel::has_listeners() {
            Err("that needs Linux 5.19 or later, with seccomp")
        } else if matches!(ptrace_scope.trim(), "2" | "3") {
            Err("kernel.yama.ptrace_scope is above 1, so plugward cannot read its children's system calls")
        } else if fs::metadata("/proc/thread-self/children").is_err() {
            Err("that needs /proc, and a kernel with CONFIG_PROC_CHILDREN")
        } else {
            let off = "Landlock is off; add it to the kernel's lsm= list, or allow it in the container's profile";
            Ok(Support { landlock_abi: kernel::landlock_abi().ok_or(off)? })
        }
    });
    *SUPPORT
}

/// Starts `command` under a thread of its own, and gives its stdin, stdout and stderr.
pub fn start(mut command: Command, reporter: Reporter) -> io::Result<(Handle, PipeWriter, [PipeReader; 2])> {
    Arc::make_mut(&mut command.confinement.grant.places).has_programs = true;
    let (line, far_end) = socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
    let (reach, ruleset) = (!command.unconfined).then(|| Reach::new(&command.confinement.grant)).transpose()?.unzip();
    let launch = Launch::new(&command, [stdin.0.into(), stdout.1.into(), stderr.1.into()], far_end, ruleset)?;
    let (line, runtime) = (Arc::new(line), runtime::Handle::current());
    let handle = Handle(line.clone());
    thread::Builder::new().name("supervisor".into()).spawn(move || {
        if let Err(error) = supervise(command, launch, reach.unwrap_or_default(), line, runtime, &reporter) {
            report(&reporter, Err(Failure::Unavailable(format!("the sandbox failed: {error}"))));
        }
    })?;
    Ok((handle, stdin.1, [stdout.0, stderr.0]))
}

/// Serves the tree until it is gone or has to go. Dropping the keeper sees to the rest.
fn supervise(
    command: Command,
    launch: Launch,
    reach: Reach,
    line: Arc<OwnedFd>,
    runtime: runtime::Handle,
    reporter: &Reporter,
) -> io::Result<()> {
    if !command.unconfined {
        // This thread acts for the command, so it gives up root's powers too. The tree inherits that.
        let none = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    }
    let keeper = Keeper::start(launch, line)?;
    let supervisor = Supervisor::new(command.confinement, reach, keeper.pid(), command.limits, runtime);
    let interval = Timespec::try_from(AUDIT_INTERVAL).ok().filter(|_| !command.unconfined);
    let mut listener: Option<Arc<Listener>> = None;
    let mut audited = Instant::now();
    loop {
        let sources = [keeper.as_fd(), listener.as_ref().map_or(keeper.as_fd(), |listener| listener.as_fd())];
        let mut sources = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
        retry_on_intr(|| poll(&mut sources, interval.as_ref()))?;
        let [messages, calls] = sources.map(|source| source.revents());
        if !messages.is_empty() {
            match keeper.receive()? {
                Some(Message::Confined(fd)) => listener = Some(Arc::new(Listener::new(fd))),
                Some(Message::Ended(status)) => report(reporter, status.code().ok_or_else(|| crashed(status))),
                None => return Ok(()),
            }
        } else if calls.contains(PollFlags::HUP) {
            listener = None;
        } else if let Some(listener) = listener.as_ref().filter(|_| !calls.is_empty()) {
            match listener.receive() {
                Ok(call) => supervisor.serve(call),
                // A signal took the caller away, or stopped the host.
                Err(error) if matches!(Errno::from_io_error(&error), Some(Errno::NOENT | Errno::INTR)) => {}
                Err(error) => return Err(error),
            }
        }
        if interval.is_some() && audited.elapsed() >= AUDIT_INTERVAL {
            if let Err(cause) = supervisor.tree.audit() {
                report(reporter, Err(Failure::Crashed(cause)));
                return Ok(());
            }
            audited = Instant::now();
        }
    }
}

fn crashed(status: std::process::ExitStatus) -> Failure {
    Failure::Crashed(format!("it was ended by {status}"))
}

/// Only the first outcome counts: what becomes of children left behind does not change it.
fn report(reporter: &Reporter, outcome: Result<i32, Failure>) {
    if reporter.borrow().is_none() {
        reporter.send_replace(Some(outcome));
    }
}
