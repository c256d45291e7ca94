//! Pinned compilers, installed once for all of a user's projects, and running them.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use plugward_formats::dirs;
use plugward_runtime::Digest;

pub struct Toolchains<'a> {
    root: PathBuf,
    pub announce: &'a dyn Fn(&str),
}

impl<'a> Toolchains<'a> {
    pub fn new(cache: &Path, announce: &'a dyn Fn(&str)) -> Self {
        Self { root: cache.join("toolchains"), announce }
    }

    /// The folder of the toolchain whose versions the file `pins` fixes. `install` fills a new one.
    pub fn get(&self, name: &str, pins: &Path, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let folder = self.root.join(format!("{name}-{}", Digest::of(fs::read(pins)?).short()));
        if folder.exists() {
            return Ok(folder);
        }
        (self.announce)(&format!("Installing {name} in {}", folder.display()));
        let staged = dirs::create_private(&self.root).and_then(|()| tempfile::tempdir_in(&self.root));
        let staged = staged.with_context(|| format!("cannot write to {}", self.root.display()))?;
        install(staged.path()).with_context(|| format!("cannot install {name}"))?;
        // Another build may have installed it in the meantime.
        fs::rename(&staged, &folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
        Ok(folder)
    }

    /// A toolchain from the Python Package Index.
    pub fn get_from_pip(&self, name: &str, pins: &Path) -> Result<PathBuf> {
        self.get(name, pins, |folder| run(&mut pip_install(pins, folder)))
    }
}

/// Installs wheels only, so that no package's own code runs.
pub fn pip_install(requirements: &Path, target: &Path) -> Command {
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:"]);
    pip.env("PIP_ROOT_USER_ACTION", "ignore").arg("--requirement").arg(requirements).arg("--target").arg(target);
    pip
}

/// Runs a tool. All that it prints goes to standard error.
pub fn run(command: &mut Command) -> Result<()> {
    capture(command.stdout(io::stderr())).map(drop)
}

/// Runs a tool, and gives its standard output.
pub fn capture(command: &mut Command) -> Result<String> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().to_owned();
    let Output { status, stdout, .. } =
        command.stdin(Stdio::null()).stderr(Stdio::inherit()).output().map_err(|error| not_started(&program, error))?;
    ensure!(status.success(), "{} failed ({status})", program.display());
    Ok(String::from_utf8(stdout)?)
}

fn not_started(program: &OsStr, error: io::Error) -> anyhow::Error {
    let needed = match program.to_str() {
        _ if error.kind() != ErrorKind::NotFound => return anyhow!("cannot run {}: {error}", program.display()),
        Some("cargo" | "rustc" | "rustup") => "Rust with rustup",
        Some("node" | "npm") => "Node.js 20 or later, with npm",
        _ => "Python 3 with pip",
    };
    anyhow!("{} is not on the PATH; install {needed}", program.display())
}
