//! `chdir` and `execve`, the two calls with a path that only the caller can make.
//!
//! A caller that swaps the path after the check gains nothing to read: Landlock bounds what it can
//! execute, and whatever it opens from a new folder is checked by its whole path.
#![expect(unsafe_code, reason = "`ptrace` has no safe binding")]

use std::os::unix::ffi::OsStringExt;
use std::{fs, io, mem, ptr};

use rustix::process::{Pid, waitpid};

use super::keeper::ANY_KIND_OF_CHILD;
use super::kernel::{Call, Reply, checked, write_memory};
use super::request::{PathArg, Request};
use crate::files::LastLink;
use crate::grant::Access;

/// The kernel's own error for "make this call again".
const ERESTARTNOINTR: i32 = 513;

/// Bytes below the stack pointer that a function may be using.
const RED_ZONE: u64 = 128;

pub fn enter(request: &Request<'_>, arg: PathArg) -> io::Result<Reply> {
    lead_to(request, arg, Access::Inspect)
}

pub fn execute(request: &Request<'_>, arg: PathArg) -> io::Result<Reply> {
    lead_to(request, arg, Access::Read)
}

/// Lets the call proceed if the kernel would find the checked file. For a stand-in it would not, so
/// the caller is made to ask again with the real path.
fn lead_to(request: &Request<'_>, arg: PathArg, access: Access) -> io::Result<Reply> {
    let written = request.written(arg)?.unwrap_or_default();
    let as_the_kernel_sees_it = request.start(arg).join(&written);
    let entry = request.existing(&request.absolute(arg, written)?, access, LastLink::Follow)?;
    let checked = entry.stat()?;
    if rustix::fs::stat(as_the_kernel_sees_it).is_ok_and(|it| (it.st_dev, it.st_ino) == (checked.st_dev, checked.st_ino))
    {
        return Ok(Reply::Proceed);
    }
    let mut real = fs::read_link(&entry.pin()?.name)?.into_os_string().into_vec();
    real.push(0);
    restart_with(request.call, &real)
}

/// Stops the caller as a debugger would, puts `path` on its stack, and makes that the first argument.
fn restart_with(call: &Call, path: &[u8]) -> io::Result<Reply> {
    let thread = call.thread;
    // SAFETY: these requests take numbers, and act on a descendant that is waiting for this thread.
    let control = |request, data: usize| checked(unsafe { libc::ptrace(request, thread, 0_usize, data) });
    call.check_waiting()?;
    control(libc::PTRACE_SEIZE, 0)?;
    control(libc::PTRACE_INTERRUPT, 0)?;
    call.answer(Err(io::Error::from_raw_os_error(ERESTARTNOINTR)));
    let stop = waitpid(Pid::from_raw(thread), ANY_KIND_OF_CHILD)?.map_or(0, |(_, status)| status.as_raw());
    let changed = set_first_argument(thread, path);
    if changed.is_err() && libc::WIFSTOPPED(stop) {
        // It would only ask for the same again.
        _ = control(libc::PTRACE_KILL, 0);
    }
    let signal_to_deliver = if stop >> 16 == 0 && libc::WIFSTOPPED(stop) { libc::WSTOPSIG(stop) } else { 0 };
    if control(libc::PTRACE_DETACH, signal_to_deliver as usize).is_err() {
        // It was killed, and its parent hears of that only after its tracer has.
        waitpid(Pid::from_raw(thread), ANY_KIND_OF_CHILD)?;
    }
    Ok(Reply::Elsewhere)
}

fn set_first_argument(thread: i32, bytes: &[u8]) -> io::Result<()> {
    let transfer = |request, registers: &mut libc::user_regs_struct| {
        let mut span = libc::iovec { iov_len: size_of_val(registers), iov_base: ptr::from_mut(registers).cast() };
        // SAFETY: the kernel reads or fills `registers`, up to the length given.
        checked(unsafe { libc::ptrace(request, thread, libc::NT_PRSTATUS as usize, &raw mut span) })
    };
    // SAFETY: it is a struct of integers.
    let mut registers: libc::user_regs_struct = unsafe { mem::zeroed() };
    transfer(libc::PTRACE_GETREGSET, &mut registers)?;
    #[cfg(target_arch = "x86_64")]
    let (stack, argument) = (registers.rsp, &mut registers.rdi);
    #[cfg(target_arch = "aarch64")]
    let (stack, argument) = (registers.sp, &mut registers.regs[0]);
    *argument = stack.wrapping_sub(RED_ZONE + bytes.len() as u64);
    write_memory(thread, *argument, bytes)?;
    transfer(libc::PTRACE_SETREGSET, &mut registers).map(drop)
}
