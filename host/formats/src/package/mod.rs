//! A plugin's folder, read into one model.

mod layout;
mod manifest;
mod markdown;
mod muse;
mod parts;
mod standalone;
mod withheld;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::diagnostic::Diagnostic;
use crate::dialect::Dialect;
use crate::hook::HookDefinition;
use crate::marketplace;
use crate::mcp::Server;
use crate::options::OptionSpec;
use crate::permission::{Request, Requests};
use manifest::Manifest;
pub use manifest::{Dependency, ENTRY_FILE, is_name, manifest_name};
pub use parts::Part;
pub use withheld::Withheld;

/// The author's signature of all the other files, at a plugin's root.
pub const SIGNATURE_FILE: &str = "plugin.sig";

/// All that a plugin's folder declares.
#[derive(Debug, Clone)]
pub struct Package {
    /// The folder.
    pub root: PathBuf,
    /// The plugin's name, which is safe to use as a file name and in a command.
    pub name: String,
    /// The tool that it was written for.
    pub dialect: Dialect,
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
    /// The hooks that its files declare. A component registers its own when it is activated.
    pub hooks: Vec<HookDefinition>,
    /// Its MCP servers.
    pub mcp_servers: Vec<Server>,
    /// Folders relative to `root` that are a skill, or hold skills. The empty path is `root` itself.
    pub skill_paths: Vec<PathBuf>,
    /// Commands' Markdown files, or folders of them, relative to `root`.
    pub command_paths: Vec<PathBuf>,
    /// Agents' Markdown files, or folders of them, relative to `root`.
    pub agent_paths: Vec<PathBuf>,
    /// What it ships that plugward does not use.
    pub withheld: Vec<Withheld>,
    /// The plugins that it needs.
    pub dependencies: Vec<Dependency>,
    /// Whether it is switched on when it is first installed.
    pub is_enabled_at_first: bool,
    /// Problems that cost a part of the plugin, or nothing.
    pub diagnostics: Vec<Diagnostic>,
}

impl Package {
    /// Reads the plugin in `root`, which takes the folder's name if it has no manifest. An error
    /// means that none of it can be used.
    pub fn read(root: &Path) -> Result<Self, Diagnostic> {
        let folder = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        Self::read_as(root, &folder.file_name().unwrap_or_default().to_string_lossy())
    }

    /// As [`Self::read`], for a folder whose own name means nothing.
    pub fn read_as(root: &Path, fallback_name: &str) -> Result<Self, Diagnostic> {
        if !root.is_dir() {
            return Err(Diagnostic::error(root, "is not a folder").with_fix("give the folder that holds the plugin"));
        }
        if let Some(manifest) = Manifest::find(root)? {
            let package = Self::assemble(root, &manifest)?;
            // A marketplace's entry can name any folder.
            let is_hollow = manifest.path.ends_with(ENTRY_FILE) && !package.has_content() && !package.declares_more();
            return if is_hollow { Err(no_plugin(root)) } else { Ok(package) };
        }
        let package = Self::assemble(root, &Manifest::implied(root, fallback_name))?;
        if package.has_content() { Ok(package) } else { Err(no_plugin(root)) }
    }

    /// A package with nothing in it yet.
    pub fn empty(root: &Path, name: &str, dialect: Dialect) -> Self {
        Self {
            root: root.to_owned(),
            name: name.to_owned(),
            dialect,
            version: None,
            description: None,
            main: None,
            permissions: None,
            options: IndexMap::new(),
            hooks: Vec::new(),
            mcp_servers: Vec::new(),
            skill_paths: Vec::new(),
            command_paths: Vec::new(),
            agent_paths: Vec::new(),
            withheld: Vec::new(),
            dependencies: Vec::new(),
            is_enabled_at_first: true,
            diagnostics: Vec::new(),
        }
    }

    /// Joins a manifest, wherever it came from, with what the folder holds.
    fn assemble(root: &Path, manifest: &Manifest) -> Result<Self, Diagnostic> {
        manifest.check()?;
        let mut package = Self {
            version: manifest.version.clone(),
            description: manifest.description.clone(),
            main: manifest.main.clone().filter(|main| !withheld::is_javascript(main)),
            permissions: manifest.permissions.clone().map(|Requests(requests)| requests),
            options: manifest.user_config.clone(),
            dependencies: manifest.dependencies.clone(),
            is_enabled_at_first: manifest.default_enabled != Some(false),
            withheld: withheld::find(root, manifest),
            diagnostics: manifest.misspelt_keys(),
            ..Self::empty(root, &manifest.name, manifest.dialect)
        };
        layout::discover(&mut package, manifest);
        Ok(package)
    }

    /// Adds the servers in `block`, each in place of an earlier one of its name.
    fn add_servers(&mut self, block: &serde_json::Value, path: &Path, dialect: Dialect) {
        for server in crate::mcp::read_servers(block, path, dialect, &mut self.diagnostics) {
            self.add_server(server);
        }
    }

    /// Adds an MCP server, in place of any of its name.
    pub fn add_server(&mut self, server: crate::mcp::Server) {
        self.mcp_servers.retain(|earlier| earlier.name != server.name);
        self.mcp_servers.push(server);
    }

    fn declares_more(&self) -> bool {
        self.main.is_some() || !self.withheld.is_empty() || !self.dependencies.is_empty()
    }

    /// A `bin` folder alone does not make a plugin, but a broken hooks file shows that one was meant.
    fn has_content(&self) -> bool {
        let markdown = [&self.skill_paths, &self.command_paths, &self.agent_paths];
        markdown.iter().any(|paths| !paths.is_empty())
            || !self.hooks.is_empty()
            || !self.mcp_servers.is_empty()
            || !self.diagnostics.is_empty()
            || self.root.join(".lsp.json").exists()
    }
}

pub(crate) fn manifest_schema() -> schemars::Schema {
    schemars::schema_for!(Manifest)
}

fn no_plugin(root: &Path) -> Diagnostic {
    if marketplace::FILES.iter().any(|catalog| root.join(catalog).is_file()) {
        return Diagnostic::error(root, "is a marketplace, not a plugin")
            .with_fix("add it with `plugward marketplace add`, or give the folder of one of its plugins");
    }
    Diagnostic::error(root, "holds no plugin").with_fix(
        "a plugin has a plugin.json, or one of SKILL.md, skills/, commands/, agents/, hooks/hooks.json and .mcp.json",
    )
}

#[cfg(test)]
mod tests;
