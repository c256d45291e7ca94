//! The daemon as a process: cut loose from its starter, and found again by a locked file.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use plugward_formats::dirs::Dirs;
use rustix::process::{Pid, Signal, kill_process};

/// Leaves the agent's process group and its open files. Call it first, before this process opens anything.
pub fn detach() {
    _ = rustix::process::setsid();
    close_inherited();
}

/// Closes what the agent left open: one of its pipes, held here, would keep it waiting.
#[expect(unsafe_code, reason = "no safe API closes a descriptor that nothing owns")]
pub(super) fn close_inherited() {
    let listed = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let inherited: Vec<i32> =
        listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|&fd| fd > 2).collect();
    for fd in inherited {
        // SAFETY: there is one thread, and nothing in it owns a descriptor. The listing's own is
        // closed already, which only makes that call fail.
        unsafe { libc::close(fd) };
    }
}

/// Makes this daemon known for as long as the returned file stays open.
pub(super) fn register(socket: &Path) -> Result<tempfile::NamedTempFile> {
    let mut file = tempfile::Builder::new().suffix(".pid").tempfile_in(socket.parent().unwrap_or(socket))?;
    file.as_file().lock()?;
    write!(file, "{}", std::process::id())?;
    Ok(file)
}

/// A live daemon.
pub struct Running {
    pid: Pid,
    registration: File,
}

/// The daemons that serve this store. After an upgrade, the old build's lingers beside the new one's.
pub fn running(dirs: &Dirs) -> Vec<Running> {
    let files = fs::read_dir(dirs.run()).into_iter().flatten().flatten().map(|entry| entry.path());
    let live = |path: std::path::PathBuf| {
        let registration = File::open(&path).ok()?;
        let pid = Pid::from_raw(std::io::read_to_string(&registration).ok()?.parse().ok()?)?;
        // The lock dies with its holder, so a pid that has been reused is never signalled.
        if !matches!(registration.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            _ = fs::remove_file(path);
            return None;
        }
        Some(Running { pid, registration })
    };
    files.filter(|path| path.extension().is_some_and(|extension| extension == "pid")).filter_map(live).collect()
}

impl Running {
    pub fn pid(&self) -> i32 {
        self.pid.as_raw_pid()
    }

    /// Asks it to stop, and waits until it has.
    pub fn stop(&self) -> Result<()> {
        kill_process(self.pid, Signal::TERM)?;
        Ok(self.registration.lock_shared()?)
    }
}
