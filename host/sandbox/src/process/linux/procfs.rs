//! `/proc`: what the supervisor reads there, and the part that a command sees, which is its own tree.

use std::{fs, io};

use rustix::fs::{Mode, OFlags, fstat, open, openat};
use rustix::io::Errno;

use super::request::{Entry, Request};
use crate::files::{LastLink, PathError, locate};
use crate::grant::{Access, Refusal};

/// What a command may read about its own processes. `mem`, `net` and `root` lead further.
const DESCRIPTIONS: &[&str] = &[
    "auxv",
    "cgroup",
    "cmdline",
    "comm",
    "environ",
    "fd",
    "limits",
    "maps",
    "mountinfo",
    "mounts",
    "smaps",
    "stat",
    "statm",
    "status",
    "task",
];

/// The sum of the numbers on lines such as `Name: 12`, in one of a process's files.
pub fn sum(process: i32, file: &str, names: &[&str], radix: u32) -> io::Result<u64> {
    let text = fs::read(format!("/proc/{process}/{file}"))?;
    let numbers = text.split(|&byte| byte == b'\n').filter_map(|line| {
        let (name, value) = str::from_utf8(line).ok()?.split_once(':')?;
        u64::from_str_radix(value.split_whitespace().next().filter(|_| names.contains(&name))?, radix).ok()
    });
    numbers.reduce(u64::saturating_add).ok_or_else(|| Errno::SRCH.into())
}

pub fn field(process: i32, file: &str, name: &str, radix: u32) -> io::Result<u64> {
    sum(process, file, &[name], radix)
}

/// Finds the path under `/proc` that `refusal` is about, or lets the refusal stand.
pub fn find(request: &Request<'_>, refusal: Refusal, access: Access, last: LastLink) -> Result<Entry, PathError> {
    let names: Vec<&str> = refusal.target.split('/').skip(2).collect();
    let own = || field(request.call.thread, "status", "Tgid", 10).map(|process| process as i32);
    let (process, names) = match &names[..] {
        ["self", names @ ..] => (own()?, names),
        ["thread-self", names @ ..] => (request.call.thread, names),
        ["mounts"] => (request.call.thread, &names[..]),
        [number, names @ ..] if let Ok(process) = number.parse() => (process, names),
        _ => return Err(refusal.into()),
    };
    // Opened before the check, so that it cannot be a later process with the same number.
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let folder = open(format!("/proc/{process}"), flags, Mode::empty()).map_err(io::Error::from)?;
    if !request.supervisor.tree.contains(process) {
        return Err(refusal.into());
    }
    let is_looking = matches!(access, Access::Inspect | Access::Read);
    let named = |folder, name: String| Ok(Entry { folder, name: name.into(), is_held: false, path: None });
    let (link, below) = match names {
        ["fd", _, below @ ..] => (names[..2].join("/"), below),
        ["cwd" | "exe", below @ ..] => (names[0].to_owned(), below),
        [] if is_looking => return named(folder, ".".into()),
        [name] | ["task", _, name] if is_looking && DESCRIPTIONS.contains(name) => return named(folder, names.join("/")),
        _ => return Err(refusal.into()),
    };
    if below.is_empty() && last == LastLink::Keep {
        return if is_looking { named(folder, link) } else { Err(refusal.into()) };
    }
    let held = Entry::held(openat(folder, link, flags, Mode::empty()).map_err(io::Error::from)?);
    let path = fs::read_link(&held.name)?;
    let is_deleted = path.as_os_str().as_encoded_bytes().ends_with(b" (deleted)");
    let is_nameless = !path.is_absolute() || is_deleted && fstat(&held.folder).is_ok_and(|stat| stat.st_nlink == 0);
    if is_nameless && below.is_empty() {
        Ok(held)
    } else if is_nameless {
        Err(refusal.into())
    } else {
        // A file that is open for reading is not thereby open for writing: its path decides.
        let path = below.iter().fold(path, |path, name| path.join(name));
        Ok(locate(&request.supervisor.confinement.grant, &path, access, last)?.into())
    }
}
