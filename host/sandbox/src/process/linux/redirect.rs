//! Makes a caller repeat its call with another path, by stopping it as a debugger would. The
//! supervisor then checks the repeated call like any other.
#![expect(unsafe_code, reason = "`ptrace` has no safe binding")]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{io, mem, ptr};

use rustix::process::{Pid, waitpid};

use super::keeper::ANY_KIND_OF_CHILD;
use super::kernel::{Call, Reply, checked, write_memory};

/// The kernel's own error for "make this call again".
const ERESTARTNOINTR: i32 = 513;

/// Bytes below the stack pointer that a function may be using.
const RED_ZONE: u64 = 128;

/// Bytes of stack that the repeats of one call may use. A path in them is from an earlier repeat.
const SCRATCH: u64 = 64 << 10;

/// New arguments for `execve`.
pub struct Arguments<'a> {
    pub first: Vec<&'a OsStr>,
    /// Pointers to strings that the caller already has.
    pub rest: Vec<u64>,
}

pub fn restart(call: &Call, path: &Path, arguments: Option<Arguments<'_>>) -> io::Result<Reply> {
    let thread = call.thread;
    // SAFETY: these requests take numbers, and act on a descendant that is waiting for this thread.
    let control = |request, data: usize| checked(unsafe { libc::ptrace(request, thread, 0_usize, data) });
    call.check_waiting()?;
    control(libc::PTRACE_SEIZE, 0)?;
    control(libc::PTRACE_INTERRUPT, 0)?;
    call.answer(Err(io::Error::from_raw_os_error(ERESTARTNOINTR)));
    let stop = waitpid(Pid::from_raw(thread), ANY_KIND_OF_CHILD)?.map_or(0, |(_, status)| status.as_raw());
    // This fails only if the caller was killed.
    _ = change_call(thread, path, arguments);
    let signal_to_deliver = if stop >> 16 == 0 && libc::WIFSTOPPED(stop) { libc::WSTOPSIG(stop) } else { 0 };
    if control(libc::PTRACE_DETACH, signal_to_deliver as usize).is_err() {
        // Its parent hears of its death only after its tracer has.
        waitpid(Pid::from_raw(thread), ANY_KIND_OF_CHILD)?;
    }
    Ok(Reply::Elsewhere)
}

/// Puts the new values on the unused part of the caller's stack, and points its registers at them.
fn change_call(thread: i32, path: &Path, arguments: Option<Arguments<'_>>) -> io::Result<()> {
    let transfer = |request, registers: &mut libc::user_regs_struct| {
        let mut span = libc::iovec { iov_len: size_of_val(registers), iov_base: ptr::from_mut(registers).cast() };
        // SAFETY: the kernel reads or fills `registers`, up to the length given.
        checked(unsafe { libc::ptrace(request, thread, libc::NT_PRSTATUS as usize, &raw mut span) })
    };
    // SAFETY: it is a struct of integers.
    let mut registers: libc::user_regs_struct = unsafe { mem::zeroed() };
    transfer(libc::PTRACE_GETREGSET, &mut registers)?;
    #[cfg(target_arch = "x86_64")]
    let libc::user_regs_struct { rsp: stack, rdi: first, rsi: second, .. } = &mut registers;
    #[cfg(target_arch = "aarch64")]
    let libc::user_regs_struct { sp: stack, regs: [first, second, ..], .. } = &mut registers;

    let start = stack.wrapping_sub(RED_ZONE);
    let is_scratch = |address| start.wrapping_sub(address) < SCRATCH;
    let mut top = if is_scratch(*first) { *first } else { start };
    let mut has_room = true;
    let mut push = |bytes: &[u8]| {
        top = top.wrapping_sub(bytes.len() as u64 + 1) & !7;
        has_room &= is_scratch(top) && write_memory(thread, top, &[bytes, &[0]].concat()[..]).is_ok();
        top
    };
    if let Some(Arguments { first, rest }) = arguments {
        let pointers = first.iter().map(|argument| push(argument.as_bytes())).chain(rest).chain([0]);
        let array: Vec<u8> = pointers.flat_map(u64::to_ne_bytes).collect();
        *second = push(&array);
    }
    *first = push(path.as_os_str().as_bytes());
    if !has_room {
        // The call then fails, and does not come round for ever.
        *first = 0;
    }
    transfer(libc::PTRACE_SETREGSET, &mut registers).map(drop)
}
