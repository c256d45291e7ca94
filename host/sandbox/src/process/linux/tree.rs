//! The command and its descendants: who they are, and what they use between them.
//!
//! Root ignores `RLIMIT_NPROC`, runtimes reserve far more than `RLIMIT_AS` could allow, and few users
//! own a cgroup. So the supervisor counts.

use std::cell::Cell;
use std::{fs, io};

use plugward_formats::permission::Kind;
use rustix::io::Errno;
use rustix::process::{Pid, getpgid};

use super::kernel::Reply;
use super::procfs;
use super::request::Request;
use crate::Exceeded;
use crate::files::Quota;
use crate::grant::{Cause, Refusal};
use crate::process::Limits;

const NEW_NAMESPACES: i32 = libc::CLONE_NEWCGROUP
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWUSER
    | libc::CLONE_NEWUTS;

pub struct Tree {
    keeper: i32,
    pub limits: Limits,
    /// How many more threads can start before the living have to be counted again.
    headroom: Cell<usize>,
    entries_made: Cell<u64>,
}

struct Process {
    id: i32,
    threads: Vec<i32>,
}

impl Process {
    /// A sum of figures about its memory. A thread that has exited reports none, though the others go on.
    fn bytes(&self, file: &str, names: &[&str]) -> Option<u64> {
        self.threads.iter().find_map(|&thread| procfs::sum(thread, file, names, 10).ok()).map(|kib| kib << 10)
    }

    /// The kernel withholds the figures of a process whose program is not readable, and of one that has exited.
    fn is_hidden(&self) -> bool {
        let is_withheld = |thread| {
            fs::read(format!("/proc/{thread}/io")).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
        };
        let is_alive = |thread| procfs::field(thread, "status", "RssAnon", 10).is_ok();
        let first_alive = self.threads.iter().find(|&&thread| is_alive(thread));
        first_alive.is_some_and(|&thread| is_withheld(thread) && is_alive(thread))
    }
}

impl Tree {
    pub fn new(keeper: i32, limits: Limits) -> Self {
        Self { keeper, limits, headroom: limits.processes.saturating_sub(1).into(), entries_made: 0.into() }
    }

    /// Whether this process or thread descends from the keeper.
    pub fn contains(&self, process: i32) -> bool {
        let parent = |&child: &i32| procfs::field(child, "status", "PPid", 10).ok().map(|parent| parent as i32);
        std::iter::successors(parent(&process), parent).any(|ancestor| ancestor == self.keeper)
    }

    pub fn charge_entry(&self) {
        self.entries_made.update(|count| count + 1);
    }

    /// Says why the tree has to go, if it does.
    pub fn audit(&self) -> Result<(), String> {
        let processes = self.processes();
        if processes.iter().any(Process::is_hidden) {
            return Err("it ran a program that may not be read, so its use of memory and disk cannot be measured".into());
        }
        let total = |file, names| processes.iter().filter_map(|process| process.bytes(file, names)).sum::<u64>();
        // The quick figure counts shared pages once for each process, so the slow one has to agree.
        if total("status", &["RssAnon", "RssShmem", "VmSwap"]) > self.limits.memory
            && total("smaps_rollup", &["Pss_Anon", "Pss_Shmem", "SwapPss"]) > self.limits.memory
        {
            return Err(Exceeded::bytes(self.limits.memory, "of memory").to_string());
        }
        // A parent takes over the figures of each child that it reaps.
        let everyone = processes.iter().map(|process| process.id).chain([self.keeper]);
        let written: u64 = everyone.filter_map(|id| procfs::field(id, "io", "write_bytes", 10).ok()).sum();
        if written + self.entries_made.get() * Quota::ENTRY > self.limits.disk {
            return Err(Exceeded::bytes(self.limits.disk, "written in one run").to_string());
        }
        Ok(())
    }

    fn processes(&self) -> Vec<Process> {
        let children = |process: i32, thread: i32| -> Vec<i32> {
            let list = fs::read_to_string(format!("/proc/{process}/task/{thread}/children")).unwrap_or_default();
            list.split_whitespace().filter_map(|child| child.parse().ok()).collect()
        };
        let (mut found, mut unvisited) = (Vec::new(), children(self.keeper, self.keeper));
        while let Some(id) = unvisited.pop() {
            let entries = fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten();
            let threads: Vec<i32> = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
            unvisited.extend(threads.iter().flat_map(|&thread| children(id, thread)));
            found.push(Process { id, threads });
        }
        found
    }
}

/// Admits a new process or thread.
pub fn fork(request: &Request<'_>, flags: i32) -> io::Result<Reply> {
    let tree = &request.supervisor.tree;
    if flags & NEW_NAMESPACES != 0 {
        return Err(Errno::PERM.into());
    }
    if tree.headroom.get() == 0 {
        let alive = tree.processes().iter().map(|process| process.threads.len()).sum();
        tree.headroom.set(tree.limits.processes.saturating_sub(alive));
    }
    tree.headroom.set(tree.headroom.get().checked_sub(1).ok_or(Errno::AGAIN)?);
    Ok(Reply::Proceed)
}

/// Admits a signal that stays inside the tree. A group does, as the tree has its sessions to itself.
pub fn signal(request: &Request<'_>, target: i32, signal: i32) -> io::Result<Reply> {
    let tree = &request.supervisor.tree;
    let is_in_group = |process: &Process| getpgid(Pid::from_raw(process.id)).is_ok_and(|id| -id.as_raw_pid() == target);
    let is_inside = match target {
        0 => true,
        -1 => false,
        ..0 => tree.processes().iter().any(is_in_group),
        _ => tree.contains(target),
    };
    if is_inside {
        return Ok(Reply::Proceed);
    }
    let process = format!("/proc/{}", target.unsigned_abs());
    if !fs::exists(&process)? {
        return Err(Errno::SRCH.into());
    }
    // Signal 0 only asks whether the process is there, which this error tells it.
    if signal != 0 {
        request.refuse(Refusal::new(Kind::Write, process, Cause::Forbidden));
    }
    Err(Errno::PERM.into())
}
