//! Finds and checks a plugin's manifest. The dialects' keys do not clash, so one type reads them all.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::muse::Capabilities;
use super::withheld::is_javascript;
use crate::binding::{Binding, SLOT_MARK};
use crate::diagnostic::Diagnostic;
use crate::dialect::Dialect;
use crate::options::{self, OptionSpec};
use crate::permission::Requests;
use crate::{json, text};

/// Where manifests lie. The first that exists is the only one read.
const LOCATIONS: [(&str, Dialect); 4] = [
    ("plugin.json", Dialect::Native),
    (".muse-plugin/plugin.json", Dialect::Muse),
    (".claude-plugin/plugin.json", Dialect::Claude),
    (".codex-plugin/plugin.json", Dialect::Codex),
];

/// What a marketplace's entry adds to a plugin. It is a file of the package, so the digest covers it.
pub const ENTRY_FILE: &str = "marketplace-entry.json";

/// AFK reads Claude Code's manifest, and keeps its servers beside it.
pub(super) const AFK_SERVERS: &str = ".claude-plugin/mcp.json";

/// The keys that change what a plugin does, so that a misspelling of one matters.
const WORKING_KEYS: [&str; 9] =
    ["agents", "commands", "dependencies", "hooks", "main", "mcpServers", "permissions", "skills", "userConfig"];

/// The most characters in a plugin's name, which has to fit in file names and tool names.
const MAX_NAME_LENGTH: usize = 128;

/// A plugin's manifest.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
pub(super) struct Manifest {
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    pub dialect: Dialect,
    /// Whether it is an entry that lists all of the plugin's skills, so that one folder can serve several plugins.
    #[serde(skip)]
    pub lists_every_skill: bool,
    #[serde(rename = "$schema")]
    schema: Option<String>,
    /// Letters, digits, `.`, `_` and `-`.
    pub name: String,
    pub version: Option<String>,
    pub description: Option<String>,
    /// The Wasm component, such as `plugin.wasm`.
    pub main: Option<PathBuf>,
    /// What the plugin asks to touch.
    pub permissions: Option<Requests>,
    /// The options that a user can set, by key.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, OptionSpec>")]
    pub user_config: IndexMap<String, OptionSpec>,
    #[serde(default)]
    #[schemars(with = "Vec<WrittenDependency>")]
    pub dependencies: Vec<Dependency>,
    pub default_enabled: Option<bool>,
    pub skills: Option<OneOrMany<PathBuf>>,
    pub commands: Option<OneOrMany<PathBuf>>,
    pub agents: Option<OneOrMany<PathBuf>>,
    /// A path, an inline block, or a list of either.
    pub hooks: Option<OneOrMany<Value>>,
    #[serde(alias = "mcp_servers")]
    pub mcp_servers: Option<OneOrMany<Value>>,
    #[schemars(skip)]
    pub capabilities: Option<Capabilities>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub others: IndexMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Entry {
    /// `false` makes the entry the plugin's whole definition.
    strict: Option<bool>,
    #[serde(flatten)]
    manifest: Manifest,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a path or a list of paths")]
pub(super) enum OneOrMany<T> {
    Many(Vec<T>),
    One(T),
}

impl<T> OneOrMany<T> {
    pub fn items(written: &Option<Self>) -> &[T] {
        match written {
            Some(Self::Many(items)) => items,
            Some(Self::One(item)) => std::slice::from_ref(item),
            None => &[],
        }
    }

    fn join(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        let lists = first.into_iter().chain(second).map(|written| match written {
            Self::Many(items) => items,
            Self::One(item) => vec![item],
        });
        lists.reduce(|first, second| first.into_iter().chain(second).collect()).map(Self::Many)
    }
}

/// A plugin that another one needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "WrittenDependency")]
pub struct Dependency {
    /// Its name.
    pub name: String,
    /// The versions that will do, as a range in npm's syntax.
    pub version: Option<String>,
    /// Where it comes from, if not from the same marketplace.
    pub marketplace: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = r#"expected a plugin's name, or {"name": …, "version": …, "marketplace": …}"#)]
enum WrittenDependency {
    Name(String),
    Full { name: String, version: Option<String>, marketplace: Option<String> },
}

impl From<WrittenDependency> for Dependency {
    fn from(written: WrittenDependency) -> Self {
        match written {
            WrittenDependency::Full { name, version, marketplace } => Self { name, version, marketplace },
            WrittenDependency::Name(name) => match name.split_once('@') {
                Some((name, from)) => Self { name: name.into(), version: None, marketplace: Some(from.into()) },
                None => Self { name, version: None, marketplace: None },
            },
        }
    }
}

impl Manifest {
    /// The plugin's own manifest, joined with its marketplace's entry.
    pub fn find(root: &Path) -> Result<Option<Self>, Diagnostic> {
        let path = root.join(ENTRY_FILE);
        if !path.exists() {
            return Self::find_own(root);
        }
        let Entry { strict, manifest } = text::read_json(&path)?;
        let is_whole = strict == Some(false);
        let entry = Self {
            path,
            dialect: Dialect::Claude,
            lists_every_skill: is_whole && manifest.skills.is_some(),
            ..manifest
        };
        let own = if is_whole { None } else { Self::find_own(root)? };
        Ok(Some(match own {
            Some(own) => own.with(entry),
            None => entry,
        }))
    }

    /// Lists add up. Otherwise the author's word wins, save for the name that the user asked for.
    fn with(self, entry: Self) -> Self {
        Self {
            name: entry.name,
            version: self.version.or(entry.version),
            description: self.description.or(entry.description),
            main: self.main.or(entry.main),
            permissions: self.permissions.or(entry.permissions),
            default_enabled: entry.default_enabled.or(self.default_enabled),
            user_config: entry.user_config.into_iter().chain(self.user_config).collect(),
            dependencies: [self.dependencies, entry.dependencies].concat(),
            skills: OneOrMany::join(self.skills, entry.skills),
            commands: OneOrMany::join(self.commands, entry.commands),
            agents: OneOrMany::join(self.agents, entry.agents),
            hooks: OneOrMany::join(self.hooks, entry.hooks),
            mcp_servers: OneOrMany::join(self.mcp_servers, entry.mcp_servers),
            others: self.others.into_iter().chain(entry.others).collect(),
            ..self
        }
    }

    fn find_own(root: &Path) -> Result<Option<Self>, Diagnostic> {
        let Some((file, dialect)) = LOCATIONS.into_iter().find(|(file, _)| root.join(file).symlink_metadata().is_ok())
        else {
            return Ok(None);
        };
        let path = root.join(file);
        let manifest: Self = text::read_json(&path)?;
        let is_standard = manifest.schema.as_ref().is_some_and(|schema| schema.contains("agent-plugins.org"));
        let is_afk = manifest.main.as_deref().is_some_and(is_javascript) || root.join(AFK_SERVERS).is_file();
        let dialect = match dialect {
            Dialect::Native if is_standard => Dialect::AgentPlugins,
            Dialect::Claude | Dialect::Codex if is_afk => Dialect::Afk,
            dialect => dialect,
        };
        Ok(Some(Self { path, dialect, ..manifest }))
    }

    /// The manifest of a folder that has none, which only Claude Code allows.
    pub fn implied(root: &Path, name: &str) -> Self {
        let words: Vec<&str> = name.split(|c| !is_name_character(c)).filter(|word| !word.is_empty()).collect();
        let name = words.join("-").trim_start_matches(['.', '_', '-']).to_owned();
        Self { path: root.to_owned(), dialect: Dialect::Claude, name, ..Self::default() }
    }

    /// Refuses what would make the whole plugin unsafe or ambiguous.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let error = |message: String, fix: &str| Err(Diagnostic::error(&self.path, message).with_fix(fix));
        let name = &self.name;
        if !is_name(name) {
            let fix =
                format!("give the manifest a `name` of up to {MAX_NAME_LENGTH} letters, digits, `.`, `_` and `-`");
            return error(format!("`{name}` cannot be a plugin's name"), &fix);
        }
        if self.main.as_deref().is_some_and(|main| inside(main).is_none()) {
            return error("`main` is outside the plugin".into(), "give a relative path without `..`");
        }
        let mut variables = HashMap::new();
        for (key, spec) in &self.user_config {
            let problem = match &spec.send_to {
                _ if key.contains(SLOT_MARK) => Some("its key must not have an arrow in it"),
                Some(_) if !spec.sensitive || spec.default.is_some() => Some("make it `sensitive`, with no `default`"),
                binding => binding.as_ref().and_then(Binding::problem),
            };
            if let Some(fix) = problem {
                return error(format!("the option `{key}` cannot be used as it is"), fix);
            }
            let variable = options::variable_name(key);
            if let Some(other) = variables.insert(variable.clone(), key) {
                return error(format!("the options `{other}` and `{key}` would both be {variable}"), "rename one");
            }
        }
        Ok(())
    }

    pub fn misspelt_keys(&self) -> Vec<Diagnostic> {
        json::misspelt_keys(self.others.keys(), &WORKING_KEYS, None, &self.path)
    }
}

/// The name in the manifest of the plugin in `root`, if it has a manifest of its own.
pub fn manifest_name(root: &Path) -> Result<Option<String>, Diagnostic> {
    Ok(Manifest::find_own(root)?.map(|manifest| manifest.name))
}

/// Whether `name` can be a plugin's or a marketplace's. Such a name is safe in a path and in a command.
pub fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_name_character)
        && name.len() <= MAX_NAME_LENGTH
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

/// A manifest's path without its `.` parts, or `None` if it leads out of the plugin.
pub(super) fn inside(path: &Path) -> Option<PathBuf> {
    let steps = path.components().filter(|step| *step != Component::CurDir);
    steps.map(|step| matches!(step, Component::Normal(_)).then_some(step)).collect()
}
