//! The `process` tier: any command, confined by the kernel to the same [`Grant`](crate::grant::Grant)
//! as a component.

mod child;
mod trial;

cfg_select! {
    all(target_os = "linux", target_pointer_width = "64", any(target_arch = "x86_64", target_arch = "aarch64")) => {
        mod linux;
        use linux as system;
    }
    _ => {
        mod unsupported;
        use unsupported as system;
    }
}

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub use child::{Child, leftovers_gone};
use serde::Serialize;
pub use trial::try_out;

use crate::{Confinement, Exceeded, Failure};

/// What a command and all its descendants may use between them.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Bytes of memory, apart from files that are mapped. 2 GiB by default.
    pub memory: u64,
    /// Processes and threads alive at once. 512 by default.
    pub processes: usize,
    /// Bytes that [`Child::finish`] takes from each of stdout and stderr, besides room to quote the input. 16 MiB by default.
    pub output: usize,
    /// Bytes written to disk. 4 GiB by default, which leaves room for a package manager's cache.
    pub disk: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: 2 << 30, processes: 512, output: 16 << 20, disk: 4 << 30 }
    }
}

impl Limits {
    /// Whether `printed` bytes on one stream are too many. A denial may quote the input, which escaping can triple.
    pub(crate) fn check_output(&self, printed: usize, input: usize) -> Result<(), Exceeded> {
        if printed > self.output + 3 * input { Err(Exceeded::bytes(self.output as u64, "of output")) } else { Ok(()) }
    }
}

/// A program to run, and its bounds.
#[derive(Debug, Clone)]
pub struct Command {
    /// A path, or a name to look up in the confinement's `PATH`.
    pub program: OsString,
    /// The arguments after the program's name.
    pub args: Vec<OsString>,
    /// The folder to start in.
    pub cwd: PathBuf,
    /// What it may touch, and its environment. The data folder must exist.
    pub confinement: Confinement,
    /// What it may use up.
    pub limits: Limits,
    /// Leaves only the environment, the deadline and the cap on output in force. The caller must
    /// have asked [`Grant::check_unconfined`](crate::grant::Grant::check_unconfined).
    pub unconfined: bool,
}

/// What a command that exited left behind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    /// Its exit code. As in a shell, 127 means that the program could not be run.
    pub code: i32,
    /// What it printed.
    pub stdout: Vec<u8>,
    /// What it printed as errors.
    pub stderr: Vec<u8>,
}

impl Command {
    /// A confined command with the default limits, or the administrator's if those are lower.
    pub fn new(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
        cwd: impl Into<PathBuf>,
        confinement: Confinement,
    ) -> Self {
        let (ceiling, mut limits) = (&confinement.grant.rights.ceiling, Limits::default());
        limits.memory = limits.memory.min(ceiling.memory.unwrap_or(u64::MAX));
        limits.processes = limits.processes.min(ceiling.processes.unwrap_or(usize::MAX));
        Self {
            program: program.into(),
            args: args.into_iter().map(Into::into).collect(),
            cwd: cwd.into(),
            confinement,
            limits,
            unconfined: false,
        }
    }

    /// Starts the command, with pipes for its three streams.
    pub async fn spawn(self) -> Result<Child, Failure> {
        if !self.unconfined {
            support()?;
        }
        Child::start(self)
    }

    /// Starts the command and [finishes](Child::finish) it.
    pub async fn run(self, input: &[u8], timeout: Duration) -> Result<Output, Failure> {
        self.spawn().await?.finish(input, timeout, |_| {}).await
    }
}

/// What this machine confines processes with.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Support {
    /// The version of the kernel's Landlock interface.
    pub landlock_abi: u32,
}

/// Whether this machine can confine a process, and if not, why.
pub fn support() -> Result<Support, Failure> {
    system::support().map_err(|cause| Failure::Unavailable(format!("commands cannot be confined here: {cause}")))
}
