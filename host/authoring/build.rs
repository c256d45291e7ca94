//! Embeds `wit/` and `plugin-sdk/`, so that the binary can start a project with nothing from a registry.
//!
//! `embedded/` holds links to them, which `cargo package` replaces with copies.

use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::{DirEntry, WalkDir};

/// What working on an SDK leaves in its folder.
const LEFTOVERS: [&str; 2] = ["node_modules", "__pycache__"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=embedded");
    let embedded = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("embedded");
    let is_source = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && !LEFTOVERS.contains(&&*name)
    };
    let mut table = String::new();
    for entry in WalkDir::new(&embedded).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_source) {
        let path = entry?.into_path();
        if path.is_file() {
            // A package leaves out any folder that has a `Cargo.toml`, so the Rust SDK's has another name here.
            let name = path.strip_prefix(&embedded)?.to_string_lossy().replace("Cargo.toml.link", "Cargo.toml");
            table += &format!("({name:?}, include_str!({path:?})),\n");
        }
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("files.rs"), format!("&[{table}]"))?)
}
