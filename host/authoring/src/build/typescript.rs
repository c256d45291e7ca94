//! TypeScript and JavaScript are bundled, then snapshotted with QuickJS. The SDK's `build.mjs` does both.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::Job;
use super::toolchain::{Toolchains, run};
use crate::sdk;

pub fn build(job: &Job) -> Result<()> {
    let sdk = &job.generated.sdk;
    let toolchain = toolchain(&job.toolchains, sdk)?;
    let modules = job.project.join("node_modules");
    if job.project.join("package-lock.json").exists() && !modules.exists() {
        (job.toolchains.announce)("Installing the packages of package-lock.json");
        npm_ci(job.project)?;
    }
    if modules.is_dir() {
        // What the component needs of them is bundled into it.
        sdk::mark_as_cache(&modules)?;
    }
    run(Command::new("node")
        .arg(sdk.join("build.mjs"))
        .args([&toolchain, &job.entry, &job.output])
        .current_dir(job.project))
}

pub fn toolchain(toolchains: &Toolchains, sdk: &Path) -> Result<PathBuf> {
    packages(toolchains, "componentize-qjs", sdk)
}

/// The folder in which the dependencies that `project` has locked are installed.
pub fn packages(toolchains: &Toolchains, name: &str, project: &Path) -> Result<PathBuf> {
    toolchains.get(name, &project.join("package-lock.json"), |folder| {
        for file in ["package.json", "package-lock.json"] {
            fs::copy(project.join(file), folder.join(file))?;
        }
        npm_ci(folder)
    })
}

fn npm_ci(folder: &Path) -> Result<()> {
    let quietly = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
    run(Command::new("npm").args(["ci", "--ignore-scripts"]).args(quietly).current_dir(folder))
}
