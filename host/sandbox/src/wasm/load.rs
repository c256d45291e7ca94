//! Whether a file is a component that plugward can run and, if not, what to do about it.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use wasmparser::Parser;
use wasmtime::component::{Component, InstancePre, Linker};

use super::api::VERSION;
use super::api::bindings::PluginPre;
use super::cache::Bounds;
use super::engine::config;
use super::host::Host;
use super::limits::{MAX_MEMORIES, MAX_MEMORY, MAX_TABLE_ELEMENTS, MAX_TABLES};

/// The most bytes in a component. One with CPython has 18 MB.
const MAX_COMPONENT_BYTES: u64 = 128 << 20;

const WASM_PAGE_BYTES: u64 = 64 << 10;

/// Why a file cannot be loaded. Each message reads on from the file's name, and ends in the fix.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file cannot be read.
    #[error("cannot be read: {0}; build it with `plugward plugin build`")]
    Unreadable(#[from] io::Error),
    /// It is past the limit on size.
    #[error("is larger than the limit of {} MiB; build it in release mode, and ship data as files", MAX_COMPONENT_BYTES >> 20)]
    TooLarge,
    /// It is not Wasm at all.
    #[error("is not WebAssembly; point `main` at the component that `plugward plugin build` makes")]
    NotWasm,
    /// It is Wasm without the component model.
    #[error("is a core Wasm module, not a component; build it for wasm32-wasip2, as `plugward plugin build` does")]
    CoreModule,
    /// It does not validate or compile.
    #[error("is not a valid component: {0}; build it again with `plugward plugin build`")]
    Invalid(String),
    /// It was built for this other version of the PluginApi.
    #[error(
        "is built for version {0} of the PluginApi, and this plugward has {VERSION}; \
         rebuild it with the matching SDK, or update plugward"
    )]
    OtherVersion(String),
    /// Its imports or exports are not those of a plugin.
    #[error("is not a plugward plugin: {0}; build it with a plugward SDK, for the world plugward:plugin/plugin")]
    OtherWorld(String),
    /// The compiler could not start, or crashed.
    #[error("could not be compiled, as the compiler failed: {0}; try again, and report it if it fails again")]
    CompilerFailed(String),
    /// It needs more than the compiler or a call may have, before it even starts.
    #[error("needs more than the limit of {0}; build it with less")]
    TooDemanding(String),
}

/// The messages of an error and its causes, on one line.
fn one_line(error: &wasmtime::Error) -> String {
    format!("{error:#}").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The component at `path`, and its native code for the cache.
pub(super) fn compile(
    engine: &wasmtime::Engine,
    path: &Path,
    bounds: Bounds,
) -> Result<(Component, Vec<u8>), LoadError> {
    let artifact = cfg_select! {
        target_os = "linux" => super::compiler::compile(open(path)?, bounds),
        _ => precompile(open(path)?, bounds),
    }?;
    #[expect(unsafe_code, reason = "wasmtime cannot verify native code")]
    // SAFETY: `precompile` has just made these bytes, in this very program.
    let component = unsafe { Component::deserialize(engine, &artifact) }.map_err(invalid)?;
    Ok((component, artifact))
}

fn open(path: &Path) -> Result<File, LoadError> {
    // Opening a FIFO would wait for ever, so look first.
    match path.metadata()? {
        metadata if !metadata.is_file() => return Err(LoadError::NotWasm),
        metadata if metadata.len() > MAX_COMPONENT_BYTES => return Err(LoadError::TooLarge),
        _ => {}
    }
    let (file, mut header) = (File::open(path)?, [0; 8]);
    let length = file.read_at(&mut header, 0)?;
    match &header[..length] {
        header if Parser::is_component(header) => Ok(file),
        header if Parser::is_core_wasm(header) => Err(LoadError::CoreModule),
        _ => Err(LoadError::NotWasm),
    }
}

/// Compiles in this process, with no limit on time or memory.
pub(super) fn precompile(wasm: impl Read, bounds: Bounds) -> Result<Vec<u8>, LoadError> {
    let mut bytes = Vec::new();
    wasm.take(MAX_COMPONENT_BYTES).read_to_end(&mut bytes)?;
    wasmtime::Engine::new(&config(bounds)).and_then(|engine| engine.precompile_component(&bytes)).map_err(invalid)
}

fn invalid(error: wasmtime::Error) -> LoadError {
    LoadError::Invalid(one_line(&error))
}

/// Checks a component against the PluginApi and the limits, without running any of it.
pub(super) fn link(linker: &Linker<Host>, component: &Component) -> Result<InstancePre<Host>, LoadError> {
    check_demands(component)?;
    let linked = linker.instantiate_pre(component).and_then(PluginPre::new).map_err(|error| {
        other_version(component).map_or_else(|| LoadError::OtherWorld(one_line(&error)), LoadError::OtherVersion)
    })?;
    Ok(linked.instance_pre().clone())
}

fn other_version(component: &Component) -> Option<String> {
    let interfaces = component.component_type();
    let (exports, imports) = (interfaces.exports(component.engine()), interfaces.imports(component.engine()));
    exports
        .chain(imports)
        .filter_map(|(name, _)| name.strip_prefix("plugward:plugin/")?.split_once('@'))
        .find_map(|(_, version)| (version != VERSION).then(|| version.to_owned()))
}

/// The pool has these limits too. Checking them here gives one answer at install and in the daemon.
fn check_demands(component: &Component) -> Result<(), LoadError> {
    // There is no figure for one that imports a core module, which then fails to link.
    let Some(needs) = component.resources_required() else { return Ok(()) };
    let limit = if needs.num_memories > MAX_MEMORIES {
        format!("{MAX_MEMORIES} memories")
    } else if needs.num_tables > MAX_TABLES {
        format!("{MAX_TABLES} tables")
    } else if needs.max_initial_memory_size > Some(MAX_MEMORY as u64 / WASM_PAGE_BYTES) {
        format!("{} MiB of memory", MAX_MEMORY >> 20)
    } else if needs.max_initial_table_size > Some(MAX_TABLE_ELEMENTS as u64) {
        format!("{MAX_TABLE_ELEMENTS} elements in a table")
    } else {
        return Ok(());
    };
    Err(LoadError::TooDemanding(limit))
}
