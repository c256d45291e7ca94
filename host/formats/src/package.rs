//! A plugin's folder, read into one model.

use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use crate::diagnostic::Diagnostic;
use crate::options::OptionSpec;
use crate::permission::{Request, Requests};
use crate::text;

/// All that a plugin's folder declares.
#[derive(Debug, Clone)]
pub struct Package {
    /// The folder.
    pub root: PathBuf,
    /// The plugin's name, which is safe to use as a file name and in a command.
    pub name: String,
    /// The version, as its author wrote it.
    pub version: Option<String>,
    /// What the plugin is for.
    pub description: Option<String>,
    /// The Wasm component, relative to `root`.
    pub main: Option<PathBuf>,
    /// What the plugin asks for, or `None` if it declares nothing.
    pub permissions: Option<Vec<Request>>,
    /// The options that a user can set, by key.
    pub options: IndexMap<String, OptionSpec>,
    /// Problems that cost a part of the plugin, or nothing.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    name: String,
    version: Option<String>,
    description: Option<String>,
    main: Option<PathBuf>,
    permissions: Option<Requests>,
    #[serde(default)]
    user_config: IndexMap<String, OptionSpec>,
}

impl Package {
    /// Reads the plugin in `root`. An error means that none of it can be used.
    pub fn read(root: &Path) -> Result<Self, Diagnostic> {
        let path = root.join("plugin.json");
        let manifest: Manifest = text::read_json(&path)?;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
        if !manifest.name.starts_with(|c: char| c.is_ascii_alphanumeric()) || !manifest.name.chars().all(is_plain) {
            return Err(Diagnostic::error(path, format!("`{}` cannot be a plugin's name", manifest.name))
                .with_fix("use letters, digits, `.`, `_` and `-`"));
        }
        let stays_inside =
            |main: &PathBuf| main.components().all(|c| matches!(c, Component::Normal(_) | Component::CurDir));
        if !manifest.main.iter().all(stays_inside) {
            return Err(
                Diagnostic::error(path, "`main` is outside the plugin").with_fix("give a relative path without `..`")
            );
        }
        Ok(Self {
            root: root.to_owned(),
            name: manifest.name,
            version: manifest.version,
            description: manifest.description,
            main: manifest.main,
            permissions: manifest.permissions.map(|Requests(requests)| requests),
            options: manifest.user_config,
            diagnostics: Vec::new(),
        })
    }
}
