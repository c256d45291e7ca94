//! Where a plugin came from. With its name, that is its identity.

use std::fmt;
use std::path::PathBuf;

use plugward_formats::location::Location;
use serde::{Deserialize, Serialize};

use super::Digest;

/// Where a plugin came from. It names no version, so it stays the same across updates.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Source {
    /// An entry of a marketplace.
    Marketplace {
        /// What the user called the marketplace.
        name: String,
        /// Where it lies.
        location: Location,
    },
    /// A folder in `~/.afk/plugins`, or in a project's `.afk/plugins`.
    Discovered {
        /// Its path.
        path: PathBuf,
    },
    /// The settings files of the user or of a project.
    Settings {
        /// The folder of the user's `config.json`, or the project's.
        path: PathBuf,
    },
    /// A folder, repository or image that the user named.
    #[serde(untagged)]
    Direct(Location),
}

impl Source {
    /// Whether the user installed it, as opposed to its being found.
    pub(crate) fn is_installed(&self) -> bool {
        matches!(self, Self::Direct(_) | Self::Marketplace { .. })
    }

    /// The name of a plugin from here that does not name itself.
    pub(crate) fn name(&self) -> String {
        self.place().1.name()
    }

    /// Any marketplace can take any name, so only its location counts.
    pub(super) fn digest(&self) -> Digest {
        let (kind, location) = self.place();
        Digest::of_pieces([kind, &location.to_string()])
    }

    fn place(&self) -> (&'static str, Location) {
        match self.clone() {
            Self::Direct(location) => ("direct", location),
            Self::Marketplace { location, .. } => ("marketplace", location),
            Self::Discovered { path } => ("discovered", Location::Folder { path }),
            Self::Settings { path } => ("settings", Location::Folder { path }),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Marketplace { name, location } => write!(f, "{name} ({location})"),
            other => other.place().1.fmt(f),
        }
    }
}
