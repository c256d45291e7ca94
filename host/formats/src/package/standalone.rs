//! Hooks and MCP servers that settings files declare, read as a package of their own.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::Package;
use crate::diagnostic::Diagnostic;
use crate::dialect::Dialect;
use crate::hook::{self, HookReader};
use crate::permission::{Kind, Requests};
use crate::settings::Settings;
use crate::{json, text};

impl Package {
    /// The `hooks`, `mcpServers` and `permissions` of some settings files. A file that is absent or is not JSON
    /// adds nothing: reading the settings themselves reports that.
    pub fn from_settings(root: &Path, name: &str, files: &[(PathBuf, Dialect)]) -> Self {
        let mut package = Self::empty(root, name, Dialect::Native);
        let read = |(path, dialect): &(PathBuf, Dialect)| Some((text::read_json(path).ok()?, path.clone(), *dialect));
        let files: Vec<(Value, PathBuf, Dialect)> = files.iter().filter_map(read).collect();

        for (settings, path, _) in files.iter().filter(|(.., dialect)| *dialect == Dialect::Native) {
            let keys = settings.as_object().into_iter().flat_map(|fields| fields.keys());
            package.diagnostics.extend(json::misspelt_keys(keys, &Settings::KEYS, None, path));
        }

        let mut reader = HookReader::new("hook", &mut package.diagnostics);
        for (settings, path, dialect) in &files {
            settings.get("hooks").into_iter().for_each(|block| reader.read(block, path, *dialect));
        }
        package.hooks = reader.finish();
        package.diagnostics.extend(package.hooks.iter().flat_map(|definition| hook::lint(definition, root)));

        for (settings, path, dialect) in &files {
            let block = settings.get("permissions").filter(|block| *dialect == Dialect::Native || is_ours(block));
            match block.map(Requests::deserialize) {
                Some(Ok(Requests(requests))) => package.permissions.get_or_insert_default().extend(requests),
                Some(Err(cause)) => {
                    package
                        .diagnostics
                        .push(Diagnostic::error(path, format!("its `permissions` are ignored: {cause}")));
                }
                None => {}
            }
        }
        for (settings, path, dialect) in files.iter().rev() {
            if settings.get("mcpServers").or(settings.get("mcp_servers")).is_some() {
                package.add_servers(settings, path, *dialect);
            }
        }
        package
    }

    /// Adds the servers of those `files` that exist, which hold nothing else. A later one wins a name.
    pub fn add_server_files(&mut self, files: &[(PathBuf, Dialect)]) {
        for (path, dialect) in files.iter().filter(|(path, _)| path.exists()) {
            match text::read_json(path) {
                Ok(file) => self.add_servers(&file, path, *dialect),
                Err(diagnostic) => self.diagnostics.push(diagnostic),
            }
        }
    }
}

/// Other tools keep their rules for tool calls under the same key.
fn is_ours(permissions: &Value) -> bool {
    let mut keys = permissions.as_object().into_iter().flat_map(|block| block.keys());
    keys.any(|key| Kind::deserialize(Value::from(key.as_str())).is_ok())
}
