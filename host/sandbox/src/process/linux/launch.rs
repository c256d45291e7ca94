//! All that a command starts with, made ready beforehand because a new process may not allocate.

use std::ffi::{CString, OsStr};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{env, io};

use plugward_formats::text::printable;
use rustix::fs::{Mode, OFlags, open};
use rustix::process::{Resource, getrlimit};

use super::quirks;
use crate::process::Command;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub struct Launch {
    /// The paths to try, in order.
    pub programs: Vec<CString>,
    pub args: Vec<CString>,
    pub variables: Vec<CString>,
    /// What to print when none of `programs` runs.
    pub complaint: String,
    pub cwd: OwnedFd,
    pub stdio: [OwnedFd; 3],
    /// The far end of the line to the host.
    pub line: OwnedFd,
    /// Landlock's rules, unless the command is unconfined.
    pub ruleset: Option<OwnedFd>,
    pub largest_file: u64,
}

impl Launch {
    pub fn new(command: &Command, stdio: [OwnedFd; 3], line: OwnedFd, ruleset: Option<OwnedFd>) -> io::Result<Self> {
        let Command { program, args, cwd, confinement, limits, unconfined } = command;
        let mut variables: Vec<_> = confinement.variables().map(|(name, value)| (name, value.into())).collect();
        if !unconfined {
            let mut defaults = quirks::variables(confinement);
            defaults.retain(|(name, _)| variables.iter().all(|(set, _)| set != name));
            variables.append(&mut defaults);
        }
        let programs = if program.as_bytes().contains(&b'/') {
            vec![PathBuf::from(program)]
        } else {
            let path = variables.iter().find(|(name, _)| *name == "PATH");
            let path = path.map_or(OsStr::new(DEFAULT_PATH), |(_, path)| path);
            env::split_paths(path).map(|folder| folder.join(program)).collect()
        };
        let in_cwd = |error| io::Error::other(format!("{}: {error}", printable(&cwd.to_string_lossy())));
        Ok(Self {
            programs: c_strings(programs.iter().map(|program| program.as_os_str().as_bytes()))?,
            args: c_strings([program].into_iter().chain(args).map(|arg| arg.as_bytes()))?,
            variables: c_strings(
                variables.iter().map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat()),
            )?,
            complaint: format!(
                "{}: not found, or not a program that this plugin may run\n",
                printable(&program.to_string_lossy())
            ),
            cwd: open(cwd, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).map_err(in_cwd)?,
            stdio,
            line,
            ruleset,
            largest_file: limits.disk.min(getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX)),
        })
    }
}

fn c_strings(texts: impl Iterator<Item = impl Into<Vec<u8>>>) -> io::Result<Vec<CString>> {
    texts.map(|text| CString::new(text).map_err(|_| io::Error::other("an argument holds a NUL byte"))).collect()
}

