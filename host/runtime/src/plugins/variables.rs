//! The variables by which a plugin's commands find its folders and options.

use std::collections::BTreeMap;
use std::path::Path;

use plugward_formats::dialect::Dialect;

use super::Plugin;
use crate::Session;

/// The variables that hold a folder's path, under each agent's name for it.
pub(crate) const PATH_VARIABLES: [&str; 7] = [
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PROJECT_DIR",
    "MUSE_PLUGIN_DATA_DIR",
    "MUSE_PLUGIN_ROOT",
    "PLUGIN_DATA",
    "PLUGIN_ROOT",
];

/// Keeps the user's own programs, and the Python modules in `~/.local/lib`, out of the administrator's guards.
const SYSTEM_PROGRAMS: [(&str, &str); 2] = [("PATH", "/usr/local/bin:/usr/bin:/bin"), ("PYTHONNOUSERSITE", "1")];

impl Session {
    /// What plugward sets for a command of `plugin`: its folders, and its options that are not sensitive.
    pub(crate) fn plugin_variables(&self, plugin: &Plugin) -> BTreeMap<String, String> {
        let is_muse = plugin.package.dialect == Dialect::Muse;
        let folder = |name: &str| match name {
            // Scripts that serve several agents take these as the sign of which one runs them.
            _ if name.starts_with("MUSE_") && !is_muse => None,
            "CLAUDE_PROJECT_DIR" => self.project_folder(),
            _ if name.ends_with("_ROOT") => Some(&*plugin.package.root),
            _ => plugin.rights.data.as_deref(),
        };
        let folders = PATH_VARIABLES.iter().filter_map(|&name| Some((name, folder(name)?.to_str()?)));
        let id = is_muse.then(|| ("MUSE_PLUGIN_ID", plugin.name()));
        folders
            .chain(id)
            .chain(SYSTEM_PROGRAMS.into_iter().filter(|_| plugin.is_imposed))
            .chain(plugin.variables.iter())
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    /// An agent that was started in a subfolder of the repository calls that folder its project.
    pub(crate) fn project_folder(&self) -> Option<&Path> {
        let (workspace, named) = (self.workspace()?, self.environment.get("CLAUDE_PROJECT_DIR").map(Path::new));
        named.filter(|named| named.starts_with(workspace)).or(Some(workspace))
    }
}
