//! Whether a script, and all that it imports, keeps to what its interpreter supports.
//!
//! This reads text and parses nothing, so a name in a string can rule a script out. That only costs
//! speed. What it misses, the interpreter stops at; it is here so that this seldom comes after a write.

mod node;
mod python;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use plugward_formats::text;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{Language, Launch};

/// The most files in a script and its imports. A larger program gains little from a fast start.
const MAX_FILES: usize = 64;

/// A hook that prints this key goes on in the background, which takes output as it is written.
const ANNOUNCEMENTS: [&str; 4] = ["\"async\"", "'async'", "\\\"async\\\"", "async:"];

/// What an interpreter does as a real one would.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Supported {
    /// Modules that can be imported.
    modules: Vec<String>,
    /// The objects that are supported only in part, each with those members.
    members: BTreeMap<String, Vec<String>>,
    /// Names that rule a script out, wherever they stand.
    excluded: Vec<String>,
    /// Names that do so unless local time is UTC.
    local_time: Vec<String>,
}

impl Supported {
    fn of(language: Language) -> &'static Self {
        fn read(json: &str) -> Supported {
            serde_json::from_str(json).expect("the list is built in")
        }
        static PYTHON: LazyLock<Supported> =
            LazyLock::new(|| read(include_str!("../../../interpreters/python/supported.json")));
        static NODE: LazyLock<Supported> =
            LazyLock::new(|| read(include_str!("../../../interpreters/node/supported.json")));
        match language {
            Language::Python => &PYTHON,
            Language::Node => &NODE,
        }
    }

    fn has_module(&self, name: &str) -> bool {
        self.modules.iter().any(|module| module == name)
    }

    fn check_member(&self, object: &str, member: &str) -> Result<(), String> {
        let is_left_out = self.members.get(object).is_some_and(|members| !members.iter().any(|it| it == member));
        if is_left_out { Err(format!("uses {object}.{member}")) } else { Ok(()) }
    }

    fn check_names(&self, code: &str) -> Result<(), String> {
        if ANNOUNCEMENTS.iter().any(|key| code.contains(key)) {
            return Err("may ask to go on in the background".into());
        }
        if let Some(name) = self.excluded.iter().find(|name| mentions(code, name)) {
            return Err(format!("uses {}", name.trim_matches(['.', '(', ':'])));
        }
        for object in self.members.keys() {
            let uses = occurrences(code, object).filter(|(before, _)| !before.ends_with(['.', '/', '-']));
            let members = uses.filter_map(|(_, after)| after.strip_prefix('.')).map(leading_name);
            members.filter(|member| !member.is_empty()).try_for_each(|member| self.check_member(object, member))?;
        }
        Ok(())
    }
}

/// What a look at a script's text found.
#[derive(Debug)]
pub struct Survey {
    /// The files that the findings rest on.
    pub files: Vec<PathBuf>,
    /// The hexadecimal digest of their text.
    pub digest: String,
    /// Why it needs a real process, if it does.
    pub obstacle: Option<String>,
    /// Whether it needs one wherever local time is not UTC.
    pub uses_local_time: bool,
}

impl Survey {
    /// Reads the script of `launch`, which may import from its plugin's `package`, by its `name` too.
    pub fn take(launch: &Launch, package: &Path, name: &str) -> Self {
        let supported = Supported::of(launch.language);
        let (mut files, mut digest, mut uses_local_time) = (vec![launch.path.clone()], Sha256::new(), false);
        let mut check = |file: &Path| {
            let source = text::read(file).map_err(|_| "cannot be read as text")?;
            digest.update(&source);
            let comments: &[&str] = match launch.language {
                Language::Python => &["#"],
                Language::Node => &["//", "/*", "* ", "#!"],
            };
            let is_code = |line: &&str| !comments.iter().any(|start| line.starts_with(start));
            let code = source.lines().map(str::trim_start).filter(is_code).collect::<Vec<_>>().join("\n");
            uses_local_time |= supported.local_time.iter().any(|name| mentions(&code, name));
            let imported = match launch.language {
                Language::Python => {
                    let code = if package.join(name).exists() {
                        &code
                    } else {
                        &code.replace(&format!("from {name}."), "from ")
                    };
                    python::imports(code, file, &python::roots(&launch.path, package), supported)
                }
                Language::Node => node::imports(&code, file, supported),
            }?;
            let is_data = file.extension().is_some_and(|extension| extension == "json");
            if is_data { Ok(Vec::new()) } else { supported.check_names(&code).map(|()| imported) }
        };
        let (mut obstacle, mut checked) = (None, 0);
        while let Some(file) = files.get(checked).filter(|_| obstacle.is_none()).cloned() {
            let found = if checked < MAX_FILES { check(&file) } else { Err("is one file too many".into()) };
            match found {
                Ok(imported) => {
                    for import in imported {
                        if !files.contains(&import) {
                            files.push(import);
                        }
                    }
                }
                Err(cause) => obstacle = Some(format!("{} {cause}", file.file_name().unwrap_or_default().display())),
            }
            checked += 1;
        }
        Self { files, digest: hex::encode(digest.finalize()), obstacle, uses_local_time }
    }
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn leading_name(text: &str) -> &str {
    text.split(|c| !is_name_character(c)).next().unwrap_or_default()
}

/// The text before and after each place where `name` stands, and is no part of a longer name.
fn occurrences<'a>(code: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let around = code.match_indices(name).map(|(at, name)| (&code[..at], &code[at + name.len()..]));
    let joins = |left: &str, right: &str| left.ends_with(is_name_character) && right.starts_with(is_name_character);
    around.filter(move |(before, after)| !joins(before, name) && !joins(name, after))
}

fn mentions(code: &str, name: &str) -> bool {
    occurrences(code, name).next().is_some()
}
