//! Lets `plugward hook run` answer before its background hooks end.
//!
//! An agent waits for the command to exit, and a hook dies with the process that started it. So a
//! child does the work, and the command itself only waits for that child to exit or to let it go.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};

use plugward_formats::daemon::Reply;
use rustix::process::{Pid, WaitOptions, waitpid};

use super::process::close_inherited;

/// The child's hold on the command that the agent started.
pub struct Worker(PipeWriter);

impl Worker {
    /// Returns only in the child. Call it first, while this process has one thread and has opened nothing.
    #[expect(unsafe_code, reason = "a second `exec` would double the time that the command takes to start")]
    pub fn fork() -> io::Result<Self> {
        close_inherited();
        let (reader, writer) = io::pipe()?;
        // SAFETY: there is one thread, so the child inherits no held lock.
        match unsafe { libc::fork() } {
            ..0 => Err(io::Error::last_os_error()),
            0 => tie_to_parent(true).map(|()| Self(writer)),
            child => {
                drop(writer);
                std::process::exit(wait_for(reader, child))
            }
        }
    }

    /// Lets the command exit with `code`, while this process goes on with none of the agent's streams.
    pub fn release(mut self, code: u8) -> io::Result<()> {
        let null = File::options().read(true).write(true).open("/dev/null")?;
        rustix::stdio::dup2_stdin(&null)?;
        rustix::stdio::dup2_stdout(&null)?;
        rustix::stdio::dup2_stderr(&null)?;
        rustix::process::setsid()?;
        tie_to_parent(false)?;
        self.0.write_all(&[code])
    }
}

/// An agent that gives up on an event kills the command, and its hooks must end with it.
fn tie_to_parent(is_tied: bool) -> io::Result<()> {
    let signal = is_tied.then_some(rustix::process::Signal::KILL);
    cfg_select! {
        target_os = "linux" => Ok(rustix::process::set_parent_process_death_signal(signal)?),
        // No process hook runs here, and all else ends by the event's deadline.
        _ => Ok(drop(signal)),
    }
}

fn wait_for(mut release: PipeReader, child: i32) -> i32 {
    let mut code = [0];
    if release.read_exact(&mut code).is_ok() {
        return code[0].into();
    }
    let status = waitpid(Pid::from_raw(child), WaitOptions::empty()).ok().flatten();
    status.and_then(|(_, status)| status.exit_status()).unwrap_or_else(|| {
        let reply = Reply::failure("the process that ran the hooks was killed");
        reply.print();
        reply.code.into()
    })
}
