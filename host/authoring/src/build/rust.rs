//! Rust compiles straight to a component.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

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
    // In a shared folder, cargo would take one checkout of a project for another, and give the wrong component.
    let target = env::var_os("CARGO_TARGET_DIR").map_or_else(|| job.generated.root.join("target"), PathBuf::from);
    let messages = capture(
        tool("cargo")
            .args(["build", "--lib", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"])
            .arg("--target-dir")
            .arg(target),
    )?;
    let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
    let component = artifacts
        .filter(|artifact| artifact.manifest_path == job.entry)
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .context(r#"cargo made no component; put crate-type = ["cdylib"] under [lib] in Cargo.toml"#)?;
    sdk::write(&job.output, snapshot::take(&fs::read(component)?)?)
}
