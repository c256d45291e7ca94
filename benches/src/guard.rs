//! One small guard, as a Rust plugin and as a Python script.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::home::{Home, binary, source};
use crate::timing::{finish, finish_silently, medians, start};

pub const SESSION: &str = "6f1c2eb7-6d44-4f83-a6db-9b55cd923fbf";
pub const HARMLESS: &str = "cargo test --workspace 2>&1 | tail -n 20";
pub const DANGEROUS: &str = "rm -rf ~";

/// The plugin's folder.
pub fn folder() -> PathBuf {
    source("benches/guests/plain-guard")
}

/// The tool, besides Bash, that the copy with this number guards.
pub fn own_tool(number: usize) -> String {
    format!("Tool{number:03}")
}

/// Installs [`distinct_copies`].
pub fn install_distinct(home: &Home, count: usize) -> Result<()> {
    home.install_all(&distinct_copies(home, 0..count)?)
}

/// Writes copies whose components differ, so that they share no compiled code and no memory image.
pub fn distinct_copies(home: &Home, numbers: Range<usize>) -> Result<Vec<PathBuf>> {
    let manifest = fs::read_to_string(folder().join("plugin.json"))?;
    let mut wasm = fs::read(folder().join("plugin.wasm")).context("run scripts/build-plugins benches/guests")?;
    let marker = own_tool(0);
    let at =
        wasm.windows(marker.len()).position(|bytes| bytes == marker.as_bytes()).context("no marker in the guard")?;
    let write = |number| {
        let name = format!("guard-{number}");
        let copy = home.path().join("copies").join(&name);
        wasm[at..at + marker.len()].copy_from_slice(own_tool(number).as_bytes());
        fs::create_dir_all(&copy)?;
        fs::write(copy.join("plugin.wasm"), &wasm)?;
        fs::write(copy.join("plugin.json"), manifest.replace("plain-guard", &name))?;
        Ok(copy)
    };
    numbers.map(write).collect()
}

/// The median times, on a harmless command, of `plugward-hook` and of `scripts` Python guards at once.
pub fn race(home: &Home, scripts: usize, rounds: usize) -> Result<[Duration; 2]> {
    let mut python = home.command("/usr/bin/python3");
    python.arg(folder().join("guard.py"));
    race_with(home, python, scripts, rounds)
}

/// As [`race`], beside any script.
pub fn race_with(home: &Home, mut script: Command, scripts: usize, rounds: usize) -> Result<[Duration; 2]> {
    let mut hook = home.command(binary("plugward-hook")?);
    let (harmless, dangerous) = (home.event(SESSION, "Bash", HARMLESS), home.event(SESSION, "Bash", DANGEROUS));
    for command in [&mut hook, &mut script] {
        ensure!(finish(start(command, &dangerous)?)?.contains("deny"), "{command:?} let `{DANGEROUS}` through");
    }
    let pass = |command: &mut Command, copies| {
        let children: Vec<_> = (0..copies).map(|_| start(command, &harmless)).collect::<Result<_>>()?;
        children.into_iter().try_for_each(finish_silently)
    };
    medians(rounds, 10, [&mut || pass(&mut hook, 1), &mut || pass(&mut script, scripts)])
}
