//! Rust compiles straight to a component.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::toolchain::{capture, run};
use super::{Job, snapshot};
use crate::sdk;

const TARGET: &str = "wasm32-wasip2";

/// The line of cargo's output that reports a compiled crate.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

pub fn build(job: &Job) -> Result<()> {
    // The project's folder decides which toolchain rustup picks.
    let tool = |name| {
        let mut command = Command::new(name);
        command.current_dir(job.project);
        command
    };
    let libraries = capture(tool("rustc").args(["--print", "target-libdir", "--target", TARGET]))?;
    if !Path::new(libraries.trim()).exists() {
        (job.toolchains.announce)(&format!("Adding Rust's {TARGET} target"));
        run(tool("rustup").args(["target", "add", TARGET]))?;
    }
    // One build folder serves all projects, so the SDK's dependencies are compiled once.
    let messages = capture(
        tool("cargo")
            .args(["build", "--lib", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"])
            .arg("--target-dir")
            .arg(job.toolchains.root.join("cargo")),
    )?;
    let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
    let component = artifacts
        .filter(|artifact| artifact.manifest_path == job.entry)
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .context(r#"cargo made no component; put crate-type = ["cdylib"] under [lib] in Cargo.toml"#)?;
    sdk::write(&job.output, snapshot::take(&fs::read(component)?)?)
}
