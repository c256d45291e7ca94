//! Python is imported into CPython, which is then snapshotted.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::Job;
use super::toolchain::{Toolchains, pip_install, run};
use crate::sdk;

/// The version of CPython in the pinned componentize-py.
const PYTHON: &str = "3.14";

pub fn build(job: &Job) -> Result<()> {
    let sdk = &job.generated.sdk;
    let toolchain = toolchain(&job.toolchains, sdk)?;
    let componentize = |action| {
        let mut command = componentize_py(&toolchain);
        command.args(["--world", "plugin", "--wit-path"]).arg(&job.generated.wit).arg(action);
        command
    };

    // The component has its own bindings. These are for editors and type checkers.
    let bindings = job.generated.root.join("bindings");
    sdk::remove_folder(&bindings)?;
    run(componentize("bindings").arg(&bindings))?;

    // The interpreter would leave its caches among the author's files, so it gets a copy of them.
    let source = job.generated.root.join("src");
    sdk::copy_folder(&job.project.join("src"), &source)?;
    let mut command = componentize("componentize");
    for folder in [&source, sdk].into_iter().chain(&dependencies(job)?) {
        command.arg("--python-path").arg(folder);
    }
    run(command.arg("plugward_entry").arg("--output").arg(&job.output))
}

pub fn toolchain(toolchains: &Toolchains, sdk: &Path) -> Result<PathBuf> {
    toolchains.get_from_pip("componentize-py", &sdk.join("toolchain.txt"))
}

pub fn componentize_py(toolchain: &Path) -> Command {
    let mut command = Command::new("python3");
    // Left to itself, the tool would add the packages of an active virtual environment.
    command.arg(toolchain.join("bin/componentize-py")).env("PYTHONPATH", toolchain).env_remove("VIRTUAL_ENV");
    command.arg("--quiet");
    command
}

/// Installs what `requirements.txt` lists, which must be pure Python.
fn dependencies(job: &Job) -> Result<Option<PathBuf>> {
    let requirements = job.project.join("requirements.txt");
    let Ok(wanted) = fs::read(&requirements) else { return Ok(None) };
    let packages = job.generated.root.join("packages");
    let installed = packages.join("requirements.txt");
    if fs::read(&installed).ok().as_ref() != Some(&wanted) {
        (job.toolchains.announce)("Installing the packages of requirements.txt");
        sdk::remove_folder(&packages)?;
        run(pip_install(&requirements, &packages).args(["--platform=any", "--python-version", PYTHON]))?;
        sdk::write(&installed, wanted)?;
    }
    Ok(Some(packages))
}
