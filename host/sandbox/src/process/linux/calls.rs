//! What becomes of each system call. One that is not named here fails, as on a kernel without it:
//! that covers `ptrace`, io_uring, namespaces, mounts, keys, System V IPC and whatever is added next.

use std::io;

#[allow(clippy::wildcard_imports, reason = "the tables name some two hundred constants")]
use libc::*;

use super::filter::Rule::{self, Allow, Ask, If, Return};
use super::kernel::Reply;
use super::request::{PathArg, Request};
use super::{files, network, programs, quirks, tree};

/// Makes a call for the command, given its arguments.
pub type Handler = fn(&Request<'_>, [u64; 6]) -> io::Result<Reply>;

pub fn rules() -> impl Iterator<Item = (c_long, Rule)> {
    let allowed = HARMLESS.iter().chain(legacy::HARMLESS).map(|&number| (number, Allow));
    let asked = SUPERVISED.iter().chain(legacy::SUPERVISED).map(|&(number, _)| (number, Ask));
    let unsupported = UNSUPPORTED.iter().map(|&number| (number, Return(EOPNOTSUPP)));
    // A later rule replaces an earlier one.
    allowed.chain(asked).chain(unsupported).chain(CONDITIONAL.iter().copied())
}

pub fn handler(number: c_long) -> Option<Handler> {
    SUPERVISED.iter().chain(legacy::SUPERVISED).find(|(known, _)| *known == number).map(|&(_, handler)| handler)
}

const fn at(folder: u64, address: u64, flags: u64) -> PathArg {
    PathArg { folder: folder as i32, address: Some(address), flags: flags as i32 }
}

const fn path(address: u64) -> PathArg {
    at(AT_FDCWD as u64, address, 0)
}

const fn descriptor(fd: u64) -> PathArg {
    PathArg { folder: fd as i32, address: None, flags: AT_EMPTY_PATH }
}

const SUPERVISED: &[(c_long, Handler)] = &[
    (SYS_newfstatat, |r, a| files::stat(r, at(a[0], a[1], a[3]), a[2])),
    (SYS_openat, |r, a| files::open(r, at(a[0], a[1], 0), a[2], a[3])),
    (SYS_statx, |r, a| files::statx(r, at(a[0], a[1], a[2]), a[3], a[4])),
    (SYS_statfs, |r, a| files::statfs(r, path(a[0]), a[1])),
    (SYS_faccessat, |r, a| files::access(r, at(a[0], a[1], 0), a[2])),
    (SYS_faccessat2, |r, a| files::access(r, at(a[0], a[1], a[3]), a[2])),
    (SYS_readlinkat, |r, a| files::read_link(r, at(a[0], a[1], 0), a[2], a[3])),
    (SYS_mkdirat, |r, a| files::make_folder(r, at(a[0], a[1], 0), a[2])),
    (SYS_mknodat, |r, a| files::make_fifo(r, at(a[0], a[1], 0), a[2])),
    (SYS_symlinkat, |r, a| files::symlink(r, a[0], at(a[1], a[2], 0))),
    (SYS_linkat, |r, a| files::hard_link(r, at(a[0], a[1], 0), at(a[2], a[3], 0))),
    (SYS_unlinkat, |r, a| files::remove(r, at(a[0], a[1], a[2]))),
    (SYS_renameat, |r, a| files::rename(r, at(a[0], a[1], 0), at(a[2], a[3], 0), 0)),
    (SYS_renameat2, |r, a| files::rename(r, at(a[0], a[1], 0), at(a[2], a[3], 0), a[4])),
    (SYS_truncate, |r, a| files::truncate(r, path(a[0]), a[1])),
    (SYS_fchmod, |r, a| files::set_mode(r, descriptor(a[0]), a[1])),
    (SYS_fchmodat, |r, a| files::set_mode(r, at(a[0], a[1], 0), a[2])),
    (SYS_fchown, |r, a| files::set_owner(r, descriptor(a[0]), a[1], a[2])),
    (SYS_fchownat, |r, a| files::set_owner(r, at(a[0], a[1], a[4]), a[2], a[3])),
    (SYS_utimensat, |r, a| files::set_times(r, if a[1] == 0 { descriptor(a[0]) } else { at(a[0], a[1], a[3]) }, a[2])),
    (SYS_chdir, |r, a| programs::enter(r, path(a[0]))),
    (SYS_execve, |r, a| programs::execute(r, path(a[0]), a[1])),
    (SYS_socket, |r, a| network::socket(r, a[0] as i32, a[1] as i32, a[2] as i32)),
    (SYS_connect, |r, a| network::connect(r, a[0] as i32, a[1], a[2] as u32)),
    (SYS_listen, |r, _| network::listen(r)),
    (SYS_clone, |r, a| tree::fork(r, a[0] as i32)),
    (SYS_kill, |r, a| tree::signal(r, a[0] as i32, a[1] as i32)),
    (SYS_tkill, |r, a| tree::signal(r, a[0] as i32, a[1] as i32)),
    (SYS_tgkill, |r, a| tree::signal(r, a[0] as i32, a[2] as i32)),
    (SYS_rt_sigaction, |r, a| quirks::restart_after_signal(r, a[1])),
];

const fn only_if(arg: usize, mask: i32, is: &'static [i32], otherwise: &'static Rule) -> Rule {
    If { arg, mask, is, then: &Allow, otherwise }
}

const fn unless(arg: usize, is: &'static [i32], then: &'static Rule) -> Rule {
    If { arg, mask: !0, is, then, otherwise: &Allow }
}

/// The first argument is a process, and must be the caller.
const ON_ITSELF: Rule = only_if(0, !0, &[0], &Return(EPERM));

/// Others could type into a terminal, or change a file's attributes through a read-only descriptor.
const HARMLESS_IOCTLS: &[i32] =
    &[TCGETS as i32, TIOCGWINSZ as i32, FIONREAD as i32, FIONBIO as i32, FIOCLEX as i32, FIONCLEX as i32];

const F_SETOWN_EX: i32 = 15;

const CONDITIONAL: &[(c_long, Rule)] = &[
    (SYS_ioctl, only_if(1, !0, HARMLESS_IOCTLS, &Return(ENOTTY))),
    // These have the kernel signal or stall another process.
    (SYS_fcntl, unless(1, &[F_SETOWN, F_SETOWN_EX, F_SETLEASE], &Return(EPERM))),
    // A process that hid its memory could not be served or measured.
    (SYS_prctl, unless(0, &[PR_SET_DUMPABLE], &Return(0))),
    (SYS_rt_sigaction, unless(0, &[SIGCHLD], &Ask)),
    (SYS_prlimit64, ON_ITSELF),
    (SYS_sched_setaffinity, ON_ITSELF),
    (SYS_setpriority, If {
        arg: 1,
        mask: !0,
        is: &[0],
        then: &only_if(0, !0, &[0], &Return(EPERM)),
        otherwise: &Return(EPERM),
    }),
    // A pair of datagram sockets could still send to any address.
    (SYS_socketpair, If {
        arg: 0,
        mask: !0,
        is: &[AF_UNIX],
        then: &only_if(1, network::SOCKET_TYPE, &[SOCK_STREAM, SOCK_SEQPACKET], &Return(EACCES)),
        otherwise: &Return(EAFNOSUPPORT),
    }),
    // Libraries bind to probe for IPv6. A server goes on to `listen`, and is refused there.
    (SYS_bind, Return(0)),
    // Fast Open connects without `connect`.
    (SYS_sendto, only_if(3, MSG_FASTOPEN, &[0], &Return(EOPNOTSUPP))),
    (SYS_sendmsg, only_if(2, MSG_FASTOPEN, &[0], &Return(EOPNOTSUPP))),
    (SYS_sendmmsg, only_if(3, MSG_FASTOPEN, &[0], &Return(EOPNOTSUPP))),
];

/// Features that some file systems lack, so programs do without. `fallocate` would take disk unmeasured.
#[rustfmt::skip]
const UNSUPPORTED: &[c_long] = &[
    SYS_fallocate, SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr,
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
];

/// Calls that touch only the caller, or descriptors that it already holds.
#[rustfmt::skip]
const HARMLESS: &[c_long] = &[
    // Descriptors
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup, SYS_dup3, SYS_pipe2, SYS_fstat, SYS_fstatfs,
    SYS_getdents64, SYS_fchdir, SYS_getcwd, SYS_umask, SYS_flock, SYS_fsync, SYS_fdatasync, SYS_sync, SYS_syncfs,
    SYS_sync_file_range, SYS_ftruncate, SYS_fadvise64, SYS_readahead, SYS_sendfile, SYS_splice, SYS_tee,
    SYS_copy_file_range,
    // Sockets
    SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_shutdown, SYS_getsockname, SYS_getpeername, SYS_getsockopt,
    SYS_setsockopt,
    // Waiting and time
    SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_eventfd2,
    SYS_futex, SYS_futex_waitv, SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime, SYS_clock_getres,
    SYS_gettimeofday, SYS_times, SYS_getitimer, SYS_setitimer, SYS_timer_create, SYS_timer_settime,
    SYS_timer_gettime, SYS_timer_getoverrun, SYS_timer_delete, SYS_timerfd_create, SYS_timerfd_settime,
    SYS_timerfd_gettime, SYS_restart_syscall,
    // Memory
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_mincore, SYS_mlock,
    SYS_mlock2, SYS_munlock, SYS_mlockall, SYS_munlockall, SYS_membarrier, SYS_pkey_alloc, SYS_pkey_free,
    SYS_pkey_mprotect,
    // Signals
    SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
    SYS_sigaltstack, SYS_signalfd4,
    // The process itself
    SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq,
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_setpgid, SYS_getsid, SYS_setsid, SYS_getrlimit,
    SYS_setrlimit, SYS_getrusage, SYS_getpriority, SYS_sched_yield, SYS_sched_getaffinity, SYS_sched_getparam,
    SYS_sched_getscheduler, SYS_sched_get_priority_max, SYS_sched_get_priority_min, SYS_getcpu,
    // Identity, which cannot change without capabilities
    SYS_getuid, SYS_geteuid, SYS_getresuid, SYS_getgid, SYS_getegid, SYS_getresgid, SYS_getgroups, SYS_capget,
    SYS_setuid, SYS_setreuid, SYS_setresuid, SYS_setgid, SYS_setregid, SYS_setresgid,
    // The machine
    SYS_uname, SYS_sysinfo, SYS_getrandom,
];

/// Older forms of the same calls, which newer architectures leave out.
#[cfg(target_arch = "x86_64")]
mod legacy {
    use super::*;

    const fn link(address: u64) -> PathArg {
        at(AT_FDCWD as u64, address, AT_SYMLINK_NOFOLLOW as u64)
    }

    pub const SUPERVISED: &[(c_long, Handler)] = &[
        (SYS_open, |r, a| files::open(r, path(a[0]), a[1], a[2])),
        (SYS_creat, |r, a| files::open(r, path(a[0]), (O_CREAT | O_WRONLY | O_TRUNC) as u64, a[1])),
        (SYS_stat, |r, a| files::stat(r, path(a[0]), a[1])),
        (SYS_lstat, |r, a| files::stat(r, link(a[0]), a[1])),
        (SYS_access, |r, a| files::access(r, path(a[0]), a[1])),
        (SYS_readlink, |r, a| files::read_link(r, path(a[0]), a[1], a[2])),
        (SYS_mkdir, |r, a| files::make_folder(r, path(a[0]), a[1])),
        (SYS_mknod, |r, a| files::make_fifo(r, path(a[0]), a[1])),
        (SYS_symlink, |r, a| files::symlink(r, a[0], path(a[1]))),
        (SYS_link, |r, a| files::hard_link(r, path(a[0]), path(a[1]))),
        (SYS_unlink, |r, a| files::remove(r, path(a[0]))),
        (SYS_rmdir, |r, a| files::remove(r, at(AT_FDCWD as u64, a[0], AT_REMOVEDIR as u64))),
        (SYS_rename, |r, a| files::rename(r, path(a[0]), path(a[1]), 0)),
        (SYS_chmod, |r, a| files::set_mode(r, path(a[0]), a[1])),
        (SYS_chown, |r, a| files::set_owner(r, path(a[0]), a[1], a[2])),
        (SYS_lchown, |r, a| files::set_owner(r, link(a[0]), a[1], a[2])),
        (SYS_fork, |r, _| tree::fork(r, 0)),
        (SYS_vfork, |r, _| tree::fork(r, 0)),
    ];

    #[rustfmt::skip]
    pub const HARMLESS: &[c_long] = &[
        SYS_dup2, SYS_pipe, SYS_getdents, SYS_poll, SYS_select, SYS_epoll_create, SYS_epoll_wait, SYS_eventfd,
        SYS_signalfd, SYS_pause, SYS_alarm, SYS_time, SYS_getpgrp, SYS_arch_prctl,
    ];
}

#[cfg(not(target_arch = "x86_64"))]
mod legacy {
    use super::{Handler, c_long};

    pub const SUPERVISED: &[(c_long, Handler)] = &[];
    pub const HARMLESS: &[c_long] = &[];
}
