//! The interpreters of the `script` tier, which the SDKs' toolchains build from drivers in the binary.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use plugward_runtime::Runtime;
use plugward_runtime::scripts::Language;

use super::toolchain::{Toolchains, run};
use super::{python, typescript};
use crate::sdk::{self, Generated};

/// Builds the interpreter of `language`, and compiles it into the runtime's cache.
///
/// Toolchains are installed there too, which `announce` is told of. Tools print to standard error.
pub fn prepare_interpreter(runtime: &Runtime, language: Language, announce: &dyn Fn(&str)) -> Result<()> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let toolchains = Toolchains::new(&runtime.dirs().cache, announce);
    let (component, drivers) = (folder.path().join("interpreter.wasm"), folder.path().join("drivers"));
    language.sources().iter().try_for_each(|(path, text)| sdk::write(&drivers.join(path), text))?;
    let sdk = |language| Generated::unpack(folder.path(), language).map(|generated| generated.sdk);
    match language {
        Language::Python => build_python(&toolchains, &sdk(crate::Language::Python)?, &drivers, &component),
        Language::Node => build_node(&toolchains, &sdk(crate::Language::TypeScript)?, &drivers, &component),
    }?;
    runtime.prepare_interpreter(language, &component)
}

fn build_python(toolchains: &Toolchains, sdk: &Path, drivers: &Path, output: &Path) -> Result<()> {
    let mut command = python::componentize_py(&python::toolchain(toolchains, sdk)?);
    command.args(["--world", "python", "--wit-path", "script.wit", "componentize", "--python-path", "python"]);
    run(command.args(["plugward_driver", "--output"]).arg(output).current_dir(drivers))
}

fn build_node(toolchains: &Toolchains, sdk: &Path, drivers: &Path, output: &Path) -> Result<()> {
    let toolchain = typescript::toolchain(toolchains, sdk)?;
    let libraries = typescript::packages(toolchains, "node-libraries", &drivers.join("node"))?;
    run(Command::new("node").arg("node/build.mjs").args([&toolchain, &libraries, output]).current_dir(drivers))
}
