//! One plugin in a catalog: where it lies, and what the catalog adds to it.

use std::error::Error;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::location::{Address, Commit, GitRef, GitUrl, Location, Subfolder};
use crate::package;

/// The keys by which an entry defines what its plugin is made of, as a manifest would.
const DEFINING_KEYS: [&str; 18] = [
    "agents",
    "channels",
    "commands",
    "defaultEnabled",
    "dependencies",
    "experimental",
    "hooks",
    "lspServers",
    "main",
    "mcpServers",
    "monitors",
    "outputStyles",
    "permissions",
    "settings",
    "skills",
    "themes",
    "userConfig",
    "workflows",
];

/// A plugin that a marketplace offers.
#[derive(Debug, Clone)]
pub struct Entry {
    /// The plugin's name. An entry without one goes by its number, as in `#3`.
    pub name: String,
    /// Its version, by the catalog's word.
    pub version: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// Its category, tags and keywords.
    pub keywords: Vec<String>,
    /// Where its files are, or why it cannot be installed.
    pub origin: Result<Origin, String>,
    /// The digest that a Muse catalog gives, in Muse's own way of hashing a folder.
    pub foreign_digest: Option<String>,
    /// Its [`DEFINING_KEYS`], and `strict` if that is false.
    definition: Map<String, Value>,
}

/// Where an entry's files are.
#[derive(Debug, Clone)]
pub enum Origin {
    /// In a folder of the marketplace itself.
    Within(Subfolder),
    /// In another repository.
    Elsewhere(Address),
}

#[derive(Deserialize)]
struct WrittenSource {
    source: String,
    repo: Option<String>,
    url: Option<String>,
    path: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<GitRef>,
    sha: Option<Commit>,
}

impl Entry {
    pub(super) fn read(written: &Value, index: usize, root: &Subfolder) -> Self {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let name = text(&written["name"]).unwrap_or_else(|| format!("#{}", index + 1));
        let origin = match package::is_name(&name) {
            true => origin(written, root).map_err(|cause| cause.to_string()),
            false => Err("it needs a `name` of letters, digits, `.`, `_` and `-`".into()),
        };
        let lists = ["tags", "keywords"].into_iter().filter_map(|key| written[key].as_array()).flatten();
        let is_defining = |key: &str, value: &Value| DEFINING_KEYS.contains(&key) || key == "strict" && value == false;
        let definition = written.as_object().into_iter().flatten().filter(|(key, value)| is_defining(key, value));
        Self {
            name,
            origin,
            version: text(&written["version"]),
            description: text(&written["description"]),
            keywords: lists.chain([&written["category"]]).filter_map(text).collect(),
            foreign_digest: text(&written["integrity"]["digest"]),
            definition: definition.map(|(key, value)| (key.clone(), value.clone())).collect(),
        }
    }

    /// The text of [`package::ENTRY_FILE`] for the plugin in `root`, unless its own manifest says it all.
    pub fn definition_for(&self, root: &Path) -> Option<String> {
        if self.definition.is_empty() && package::manifest_name(root).is_ok_and(|it| it.as_ref() == Some(&self.name)) {
            return None;
        }
        let about = [
            ("name", Some(&self.name)),
            ("version", self.version.as_ref()),
            ("description", self.description.as_ref()),
        ];
        let about = about.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.as_str().into())));
        Some(format!("{:#}\n", Value::Object(about.chain(self.definition.clone()).collect())))
    }
}

fn origin(entry: &Value, root: &Subfolder) -> Result<Origin, Box<dyn Error>> {
    let held_back = entry["policy"]["installation"].as_str().filter(|policy| *policy == "NOT_AVAILABLE");
    if let Some(status) = held_back.or(entry["availability"]["status"].as_str().filter(|it| *it != "available")) {
        return Err(format!("the marketplace marks it {status}").into());
    }
    let within = |path: &str| {
        let folder: Subfolder = path.parse()?;
        Ok(Origin::Within(if path == "." || path.starts_with("./") { folder } else { root.join(&folder) }))
    };
    let unsupported = |kind: &str| Err(format!("plugward does not install from a source of kind `{kind}`").into());
    let lacks = |key: &str| format!("it has no `{key}`");
    let source = match (&entry["source"], entry["install"]["transport"].as_str()) {
        (_, Some("local-path")) => return within(entry["install"]["source"].as_str().ok_or(lacks("source"))?),
        (_, Some(transport)) => return unsupported(transport),
        (Value::String(path), None) => return within(path),
        (source @ Value::Object(_), None) => WrittenSource::deserialize(source)?,
        _ => return Err(lacks("source").into()),
    };
    let path = source.path.as_deref().unwrap_or_default();
    let url = match &*source.source {
        "local" => return within(source.path.as_deref().ok_or(lacks("path"))?),
        "github" => GitUrl::on_github(&source.repo.ok_or(lacks("repo"))?)?,
        "url" | "git-subdir" | "git" => match source.url.ok_or(lacks("url"))? {
            url if url.starts_with('.') => return within(&format!("{url}/{path}")),
            url if url.starts_with('/') => GitUrl::of_folder(Path::new(&url))?,
            url if url.contains(':') => url.parse()?,
            url => GitUrl::on_github(&url)?,
        },
        kind => return unsupported(kind),
    };
    let reference = source.sha.map(|sha| sha.to_string()).or(source.reference.map(|name| name.to_string()));
    Ok(Origin::Elsewhere(Address { location: Location::Git { url, path: path.parse()? }, reference }))
}
