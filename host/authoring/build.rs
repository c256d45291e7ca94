//! Embeds `wit/` and `plugin-sdk/`, so that the binary can start a project with nothing from a registry.

use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::{DirEntry, WalkDir};

/// What working on an SDK leaves in its folder.
const LEFTOVERS: [&str; 5] = ["target", "node_modules", "__pycache__", "Cargo.lock", "plugin.wasm"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let repository = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let is_source = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && !LEFTOVERS.contains(&&*name)
    };
    let mut table = String::new();
    for folder in ["wit", "plugin-sdk"].map(|folder| repository.join(folder)) {
        println!("cargo::rerun-if-changed={}", folder.display());
        for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_source) {
            let path = entry?.into_path();
            if path.is_file() {
                table += &format!("({:?}, include_str!({path:?})),\n", path.strip_prefix(&repository)?);
            }
        }
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("files.rs"), format!("&[{table}]"))?)
}
