//! The languages that have an SDK.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Serialize;

/// A language that has an SDK.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// Built by cargo.
    Rust,
    /// Or JavaScript. It runs on QuickJS.
    TypeScript,
    /// It runs on CPython.
    Python,
    /// Built by `zig cc`.
    C,
}

/// The file that a build starts from, which also tells the language.
const ENTRIES: [(&str, Language); 5] = [
    ("Cargo.toml", Language::Rust),
    ("src/index.ts", Language::TypeScript),
    ("src/index.js", Language::TypeScript),
    ("src/main.py", Language::Python),
    ("src/main.c", Language::C),
];

impl Language {
    /// The language of the project in `folder`, and the file that its build starts from.
    pub fn detect(folder: &Path) -> Option<(Self, PathBuf)> {
        ENTRIES.into_iter().map(|(entry, language)| (language, folder.join(entry))).find(|(_, entry)| entry.is_file())
    }

    /// The entry files, for a message.
    pub(crate) fn entries() -> String {
        ENTRIES.map(|(entry, _)| entry).join(", ")
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_lowercase().as_str() {
            "rust" | "rs" => Ok(Self::Rust),
            "typescript" | "ts" | "javascript" | "js" => Ok(Self::TypeScript),
            "python" | "py" => Ok(Self::Python),
            "c" => Ok(Self::C),
            _ => Err("the languages are rust, typescript, python and c"),
        }
    }
}
