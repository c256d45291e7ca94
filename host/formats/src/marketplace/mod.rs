//! Marketplaces: the catalogs of plugins that Claude Code, Codex and Muse publish.

mod entry;
mod range;

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::diagnostic::Diagnostic;
use crate::json;
use crate::location::Subfolder;
pub use entry::{Entry, Origin};
pub use range::VersionRange;

/// Where catalogs lie. The first that exists is the only one read, as with manifests.
pub const FILES: [&str; 3] =
    ["marketplace.json", ".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json"];

/// The plugins that one marketplace offers.
#[derive(Debug, Clone)]
pub struct Catalog {
    /// What it calls itself. Muse's have no name.
    pub name: Option<String>,
    /// By name, in the catalog's order.
    pub entries: IndexMap<String, Entry>,
    /// The new name of each plugin that had another, or `None` for one that was withdrawn.
    pub renames: BTreeMap<String, Option<String>>,
    /// The other marketplaces that its plugins may depend on.
    pub allowed_dependencies: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object with a list of `plugins`")]
struct Written {
    name: Option<String>,
    plugins: Vec<Value>,
    metadata: Option<Metadata>,
    renames: Option<BTreeMap<String, Option<String>>>,
    allow_cross_marketplace_dependencies_on: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    plugin_root: Option<Subfolder>,
}

impl Catalog {
    /// Reads the text of the catalog at `path`. A faulty entry costs only itself.
    pub fn parse(json: &str, path: &Path) -> Result<Self, Diagnostic> {
        let written: Written = json::parse(json, path)?;
        let root = written.metadata.and_then(|metadata| metadata.plugin_root).unwrap_or_default();
        let mut entries = IndexMap::new();
        for (index, entry) in written.plugins.iter().enumerate() {
            let entry = Entry::read(entry, index, &root);
            let repeated =
                |first: &mut Entry| first.origin = Err("the catalog has several entries of this name".into());
            entries.entry(entry.name.clone()).and_modify(repeated).or_insert(entry);
        }
        Ok(Self {
            name: written.name,
            entries,
            renames: written.renames.unwrap_or_default(),
            allowed_dependencies: written.allow_cross_marketplace_dependencies_on.unwrap_or_default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn origin_of(entry: Value) -> String {
        let catalog = json!({"metadata": {"pluginRoot": "./kits"}, "plugins": [entry]}).to_string();
        match Catalog::parse(&catalog, Path::new("marketplace.json")).unwrap().entries["a"].origin.clone() {
            Ok(Origin::Within(folder)) => format!("within /{folder}"),
            Ok(Origin::Elsewhere(address)) => format!("{} {}", address.location, address.reference.unwrap_or_default()),
            Err(cause) => cause,
        }
    }

    #[test]
    fn each_kind_of_source_is_read_or_says_why_not() {
        let sha = "a".repeat(40);
        let cases = [
            (json!("./plugins/a"), "within /plugins/a"),
            (json!("a"), "within /kits/a"),
            (json!({"source": "local", "path": "./a"}), "within /a"),
            (json!({"source": "url", "url": "./"}), "within /"),
            (json!({"source": "github", "repo": "o/r", "ref": "v1"}), "https://github.com/o/r.git v1"),
            (json!({"source": "git-subdir", "url": "o/r", "path": "a", "ref": "v1", "sha": sha}), "r.git//a aaaa"),
            (json!({"source": "url", "url": "https://example.com/r", "sha": "main"}), "whole id"),
            (json!({"source": "url", "url": "https://example.com/r", "ref": "-x"}), "cannot be a branch"),
            (json!({"source": "npm", "package": "a"}), "kind `npm`"),
            (json!("../a"), "leads outside"),
            (json!(null), "no `source`"),
        ];
        for (source, expected) in cases {
            let found = origin_of(json!({"name": "a", "source": source}));
            assert!(found.contains(expected), "{source}: {found}");
        }
    }

    #[test]
    fn what_a_catalog_holds_back_or_repeats_cannot_be_installed() {
        let muse = |status| json!({"name": "a", "install": {"transport": "local-path", "source": "./a"}, "availability": {"status": status}});
        assert_eq!(origin_of(muse("available")), "within /a");
        assert!(origin_of(muse("blocked")).contains("blocked"));
        let codex = json!({"name": "a", "source": "./a", "policy": {"installation": "NOT_AVAILABLE"}});
        assert!(origin_of(codex).contains("NOT_AVAILABLE"));

        let twice = json!({"plugins": [{"name": "a", "source": "./a"}, {"name": "a", "source": "./b"}, 7]});
        let entries = Catalog::parse(&twice.to_string(), Path::new("")).unwrap().entries;
        assert_eq!(
            entries.values().map(|it| (&*it.name, it.origin.is_ok())).collect::<Vec<_>>(),
            [("a", false), ("#3", false)]
        );
    }
}
