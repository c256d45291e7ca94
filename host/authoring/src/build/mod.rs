//! From a project's source to the component that its manifest names.

mod c;
mod interpreter;
mod python;
mod rust;
mod snapshot;
mod toolchain;
mod typescript;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::package::Package;
use plugward_runtime::Digest;
use plugward_runtime::sandbox::wasm::{Allocation, Engine};
use serde::Serialize;

pub use self::interpreter::prepare_interpreter;
use self::toolchain::Toolchains;
use crate::Language;
use crate::sdk::{self, Generated};

/// A component that this plugward can run.
#[derive(Debug, Serialize)]
pub struct Built {
    /// Where it is.
    pub path: PathBuf,
    /// Its size.
    pub bytes: u64,
    /// What it was built from. With none, some other tool made it, and it was only checked.
    pub language: Option<Language>,
}

/// One build of one project.
struct Job<'a> {
    project: &'a Path,
    entry: PathBuf,
    generated: Generated,
    toolchains: Toolchains<'a>,
    /// Where the component goes, until it has been checked.
    output: PathBuf,
}

/// Builds the plugin in `folder`. A build that fails leaves the last component as it was.
///
/// Toolchains are installed in `cache`, which `announce` is told of. Tools print to standard error.
pub fn build(folder: &Path, cache: &Path, announce: &dyn Fn(&str)) -> Result<Built> {
    let project = folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
    let package = Package::read(&project)?;
    let Some(main) = package.main.map(|main| project.join(main)) else {
        let fix = r#"set "main": "plugin.wasm" in its manifest; JavaScript source goes in src/index.js"#;
        bail!(Diagnostic::error(&project, "names no component to build").with_fix(fix));
    };
    let Some((language, entry)) = Language::detect(&project) else {
        if !main.exists() {
            let fix = format!("add one of {}", Language::entries());
            bail!(Diagnostic::error(&project, "has no source to build").with_fix(fix));
        }
        return Ok(Built { bytes: check(&main)?, path: main, language: None });
    };

    let generated = Generated::unpack(&project, language)?;
    let output = generated.root.join("plugin.wasm");
    let job = Job { project: &project, entry, generated, toolchains: Toolchains::new(cache, announce), output };
    match language {
        Language::Rust => rust::build(&job)?,
        Language::TypeScript => typescript::build(&job)?,
        Language::Python => python::build(&job)?,
        Language::C => c::build(&job)?,
    }
    let bytes = check(&job.output)?;
    sdk::write(&main, fs::read(&job.output)?)?;
    Ok(Built { path: main, bytes, language: Some(language) })
}

/// Loads a component as an install would, and gives its size.
fn check(component: &Path) -> Result<u64> {
    let cache = tempfile::tempdir().context("cannot make a temporary folder")?;
    let engine = Engine::new(cache.path().into(), Allocation::OnDemand)?;
    engine.load(component, &Digest::of("").hex()).map_err(|error| Diagnostic::error(component, error))?;
    Ok(component.metadata()?.len())
}
