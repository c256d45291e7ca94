//! C is compiled to a core module by Zig's clang, which brings a WASI libc, and wrapped here.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use plugward_runtime::sandbox::wasm::api::VERSION;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as ADAPTER,
};
use wasmparser::{Parser, Payload};
use wit_bindgen_core::Files;
use wit_bindgen_core::wit_parser::Resolve;
use wit_component::ComponentEncoder;

use super::Job;
use super::snapshot::{self, WARM_UP};
use super::toolchain::run;
use crate::sdk;

pub fn build(job: &Job) -> Result<()> {
    let sdk = &job.generated.sdk;
    let zig = job.toolchains.get_from_pip("zig", &sdk.join("toolchain.txt"))?;
    let bindings = job.generated.root.join("bindings");
    generate_bindings(&job.generated.wit, &bindings)?;

    let module = job.generated.root.join("module.wasm");
    let mut compile = Command::new(zig.join("ziglang/zig"));
    compile.current_dir(job.project).env("ZIG_GLOBAL_CACHE_DIR", zig.join("cache"));
    compile.env("ZIG_LOCAL_CACHE_DIR", job.generated.root.join("zig"));
    compile.args([
        "cc",
        "--target=wasm32-wasi",
        "-Wl,--no-entry",
        "-Wl,-z,stack-size=1048576",
        "-std=gnu23",
        "-O2",
        "-UNDEBUG",
        "-Wall",
        "-Wextra",
    ]);
    // `assert` names its file, and the author's folders are nobody else's business.
    compile.arg(format!("-ffile-prefix-map={}/=", job.project.display()));
    for folder in [&job.project.join("src"), sdk, &bindings] {
        compile.arg("-I").arg(folder).args(sources(folder)?);
    }
    run(compile.arg("-o").arg(&module))?;

    let component = ComponentEncoder::default()
        .module(&without_dwarf(&fs::read(&module)?)?)?
        .adapter(ADAPTER_NAME, ADAPTER)?
        .encode();
    sdk::write(&job.output, snapshot::take(&component.context("cannot make a component of the compiled module")?)?)
}

fn generate_bindings(wit: &Path, folder: &Path) -> Result<()> {
    let (mut resolve, mut files) = (Resolve::default(), Files::default());
    resolve.push_dir(wit)?;
    let world = format!("include plugward:plugin/plugin@{VERSION}; export {WARM_UP}: func();");
    let package = resolve.push_str("c.wit", &format!("package plugward:c; world plugin {{ {world} }}"))?;
    let world = resolve.select_world(&[package], Some("plugin"))?;
    wit_bindgen_c::Opts::default().build().generate(&mut resolve, world, &mut files)?;
    files.iter().try_for_each(|(name, contents)| sdk::write(&folder.join(name), contents))
}

/// The C files below `folder`, and the object file that carries the world's types.
fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_source = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "c") || path.ends_with("plugin_component_type.o")
    };
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| Ok(entry?.into_path()));
    Ok(paths.collect::<Result<Vec<_>>>()?.into_iter().filter(is_source).collect())
}

/// libc's debugging data is nine tenths of a module. The linker would strip the names of functions with it.
fn without_dwarf(module: &[u8]) -> Result<Vec<u8>> {
    const PREAMBLE_BYTES: usize = 8;
    let (mut kept, mut start) = (module.iter().copied().take(PREAMBLE_BYTES).collect::<Vec<_>>(), PREAMBLE_BYTES);
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        // Sections lie end to end, and each needs the bytes since the last, which are its header.
        let Some((_, range)) = payload.as_section() else { continue };
        if !matches!(&payload, Payload::CustomSection(section) if section.name().starts_with(".debug_")) {
            kept.extend(&module[start..range.end]);
        }
        start = range.end;
    }
    Ok(kept)
}
