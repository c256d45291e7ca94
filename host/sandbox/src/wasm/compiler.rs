//! Compiles a component in a process of its own, which the kernel holds to limits on time and memory.
//!
//! A few hundred bytes can keep a compiler busy for ever, and a thread cannot be stopped. A program
//! that embeds this crate has no helper to run, and a fork of it could inherit a held lock. So the
//! program's own file is started again, and a constructor here takes it over before `main`.
#![expect(unsafe_code, reason = "no safe API runs before `main`, or says which file holds a function")]

use std::ffi::c_void;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::{env, mem};

use rustix::process::{self, DumpableBehavior, Resource, Rlimit, Signal, getrlimit, setrlimit};

use super::LoadError;
use super::cache::Bounds;
use super::load::precompile;

/// Makes the program a compiler, for the [`Bounds`] that it names.
const ROLE: &str = "PLUGWARD_COMPILER";

/// Seconds of processor time: for any component, for each MiB of it, and at most.
const BASE_SECONDS: u64 = 30;
const SECONDS_PER_MIB: u64 = 20;
const MAX_SECONDS: u64 = 15 * 60;

/// Bytes of memory.
const MAX_MEMORY: u64 = 4 << 30;

/// The exit code for a component that does not compile. Standard error says why.
const INVALID: i32 = 65;

/// What a compiler may use. Processor time, unlike a deadline, means the same on a busy machine.
struct Allowance {
    seconds: u64,
    memory: u64,
}

impl Allowance {
    /// The limits that the user has set hold too, if they are lower.
    fn for_bytes(size: u64) -> Self {
        let own = |resource| getrlimit(resource).current.unwrap_or(u64::MAX);
        let seconds = MAX_SECONDS.min(BASE_SECONDS + SECONDS_PER_MIB * (size >> 20));
        Self {
            seconds: seconds.min(own(Resource::Cpu).saturating_sub(1)),
            memory: MAX_MEMORY.min(own(Resource::Data)).min(own(Resource::As)),
        }
    }

    fn impose(&self) -> io::Result<()> {
        // The first limit sends a signal that tells the cause, and the second one that cannot be ignored.
        setrlimit(Resource::Cpu, Rlimit { current: Some(self.seconds), maximum: Some(self.seconds + 1) })?;
        setrlimit(Resource::Data, Rlimit { current: Some(self.memory), maximum: Some(self.memory) })?;
        process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?)
    }
}

/// The native code of the component in `wasm`.
pub(super) fn compile(wasm: File, bounds: Bounds) -> Result<Vec<u8>, LoadError> {
    if !is_in_the_program() {
        return precompile(wasm, bounds);
    }
    let Allowance { seconds, memory } = Allowance::for_bytes(wasm.metadata()?.len());
    let mut compiler = Command::new("/proc/self/exe");
    compiler.arg0("plugward-compiler").env(ROLE, bounds.name()).stdin(wasm);
    let output = compiler.output().map_err(|error| LoadError::CompilerFailed(error.to_string()))?;
    let said = String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
    Err(match (output.status.code(), output.status.signal()) {
        (Some(0), _) => return Ok(output.stdout),
        (Some(INVALID), _) => LoadError::Invalid(said),
        (_, Some(libc::SIGXCPU)) => LoadError::TooDemanding(format!("{seconds} s of processor time to compile")),
        _ if said.contains("memory allocation") => {
            LoadError::TooDemanding(format!("{} MiB of memory to compile", memory >> 20))
        }
        _ => LoadError::CompilerFailed(format!("{} {said}", output.status).trim_end().into()),
    })
}

/// In a shared library, such as an extension of Python, the program's file knows nothing of compiling.
fn is_in_the_program() -> bool {
    let file_of = |address: *const c_void| {
        // SAFETY: `Dl_info` is only pointers, and `dladdr` takes any address.
        unsafe {
            let mut info: libc::Dl_info = mem::zeroed();
            libc::dladdr(address, &mut info);
            info.dli_fbase
        }
    };
    // SAFETY: it only reads what the kernel passed to this process.
    let entry_point = unsafe { libc::getauxval(libc::AT_ENTRY) };
    file_of(take_over as _) == file_of(entry_point as _)
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = take_over;

extern "C" fn take_over() {
    let role = env::var_os(ROLE).unwrap_or_default();
    let Some(bounds) = Bounds::ALL.into_iter().find(|bounds| role == bounds.name()) else { return };
    let (code, complaint) = match serve(bounds) {
        Ok(()) => (0, String::new()),
        Err(LoadError::Invalid(cause)) => (INVALID, cause),
        Err(error) => (1, error.to_string()),
    };
    eprint!("{complaint}");
    // SAFETY: it only ends the process, without the exit handlers of a program that never began.
    unsafe { libc::_exit(code) }
}

fn serve(bounds: Bounds) -> Result<(), LoadError> {
    let size = rustix::fs::fstat(io::stdin()).map_err(io::Error::from)?.st_size;
    Allowance::for_bytes(size.unsigned_abs()).impose()?;
    let mut stdout = io::stdout().lock();
    stdout.write_all(&precompile(io::stdin(), bounds)?)?;
    Ok(stdout.flush()?)
}
