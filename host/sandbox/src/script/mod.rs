//! The `script` tier: Python and Node hooks, unchanged, in an interpreter that is itself a component.
//!
//! It must not change what a script says or does, so it gives up early, and at three points.
//! [`Launch`] takes only plain commands. [`Survey`] takes only scripts that keep to a list of what
//! the interpreter does as a real one would. And the interpreter stops at anything else that it meets.

mod eligibility;
mod interpreter;
mod launch;
mod native;
mod system;

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

pub use eligibility::Survey;
pub use interpreter::{Ending, Interpreter, Run};
pub use launch::{Launch, plain_words};
use serde::Serialize;
use sha2::{Digest, Sha256};

/// Makes a table of files in `interpreters/`, each with its text.
macro_rules! sources {
    ($($path:literal),*) => { &[$(($path, include_str!(concat!("../../interpreters/", $path)))),*] };
}

/// A language that has an interpreter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// CPython, for `python3`.
    Python,
    /// QuickJS, for `node`.
    Node,
}

impl Language {
    /// Every language.
    pub const ALL: [Self; 2] = [Self::Python, Self::Node];

    /// The files that its interpreter is built from, each with its relative path.
    pub fn sources(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Python => sources![
                "script.wit",
                "python/supported.json",
                "python/plugward_caches.py",
                "python/plugward_doubts.py",
                "python/plugward_driver.py",
                "python/plugward_files.py",
                "python/plugward_limits.py"
            ],
            Self::Node => sources![
                "script.wit",
                "node/package.json",
                "node/package-lock.json",
                "node/build.mjs",
                "node/buffer.js",
                "node/driver.js",
                "node/fs.js",
                "node/limits.js",
                "node/lower.js",
                "node/modules.js",
                "node/process.js",
                "node/promise.ts"
            ],
        }
    }

    /// The name of its interpreter in the cache, which changes with the sources.
    fn key(self) -> &'static str {
        static KEYS: [OnceLock<String>; 2] = [const { OnceLock::new() }; 2];
        KEYS[self as usize].get_or_init(|| {
            let mut digest = Sha256::new_with_prefix(env!("CARGO_PKG_VERSION"));
            self.sources().iter().for_each(|(_, text)| digest.update(text));
            format!("interpreter-{self}-{}", hex::encode(&digest.finalize()[..8])).to_lowercase()
        })
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Python => "Python",
            Self::Node => "Node",
        })
    }
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(name)).ok_or("expected python or node")
    }
}
