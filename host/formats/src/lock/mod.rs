//! The lock file, which pins a project's plugins to exact bytes. It grants nothing.

mod unpinned;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::location::{Location, Revision};
use crate::permission::Permission;
use crate::{json, text};
pub use unpinned::unpinned_download;

/// The plugins that a project pins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lock {
    /// The version of this format.
    format: u32,
    /// By name, so that the file's order never changes.
    pub plugins: BTreeMap<String, Locked>,
}

/// One pinned plugin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Locked {
    /// Its version as its author wrote it, for the reader.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Where it, or else its marketplace, lies. A folder within the project has a relative path.
    pub source: Location,
    /// The name of that marketplace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marketplace: Option<String>,
    /// The branch or tag that updates follow.
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// What to fetch.
    #[serde(flatten)]
    pub revision: Revision,
    /// The digest that the package must have.
    pub digest: String,
    /// All that it asks for, so that a request for more shows in a review of this file.
    pub permissions: BTreeSet<Permission>,
}

impl Default for Lock {
    fn default() -> Self {
        Self { format: Self::FORMAT, plugins: BTreeMap::new() }
    }
}

impl Lock {
    /// Its name at the root of a project.
    pub const FILE: &str = "plugward.lock";
    const FORMAT: u32 = 1;

    /// Reads the lock file at `path`.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        #[serde(expecting = "a JSON object")]
        struct Header {
            format: u32,
        }
        let json = text::read(path)?;
        if let Some(line) = json.lines().position(|line| line.starts_with("<<<<<<<")) {
            return Err(Diagnostic::error(path, "holds a merge conflict").at_line(line + 1).with_fix("resolve it"));
        }
        match json::parse(&json, path)? {
            Header { format: Self::FORMAT } => json::parse(&json, path),
            Header { format } => {
                Err(Diagnostic::error(path, format!("has format {format}")).with_fix("upgrade plugward"))
            }
        }
    }
}
