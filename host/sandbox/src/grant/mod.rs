//! What a plugin may touch. Every tier asks this module, which does no I/O.
//!
//! An action is allowed when an approved right covers it *and* the administrator's ceiling does.
//! The two are checked apart, because a computed intersection could name a protected path that
//! the user never named.

mod ceiling;
mod credential;
mod env;
mod hosts;
mod paths;
mod protected;
mod refusal;
mod system;

use std::path::PathBuf;
use std::sync::Arc;

use plugward_formats::permission::{Kind, Power, Right};

pub use ceiling::{Bound, Ceiling};
pub use credential::Credential;
pub use env::is_protected_variable;
pub use paths::{Access, Location};
pub use protected::is_protected_path;
pub use refusal::{Cause, Refusal};
pub use system::{DEVICES, SYSTEM_ROOTS, TOOLCHAIN_ROOTS};

/// What one plugin holds, in any session.
#[derive(Debug, Clone, Default)]
pub struct Rights {
    /// Its own files, always readable.
    pub package: PathBuf,
    /// Its own folder, always writable. There is none during activation.
    pub data: Option<PathBuf>,
    /// What it asked for and the user approved, and what the user granted unasked.
    pub approved: Vec<Right>,
    /// The folders of the skills in use, which may be read even among plugward's own, and above the ceiling.
    pub lent: Vec<PathBuf>,
    /// The administrator's limit on `approved`.
    pub ceiling: Arc<Ceiling>,
    /// What is added to its requests, which it cannot read.
    pub credentials: Vec<Credential>,
}

/// Where things are in one session. No path here goes through a link.
#[derive(Debug, Clone, Default)]
pub struct Places {
    /// The session's repository or folder.
    pub workspace: Option<PathBuf>,
    /// Git folders of the workspace that lie outside it, as a linked work tree's do.
    pub git_folders: Vec<PathBuf>,
    /// The user's home folder.
    pub home: Option<PathBuf>,
    /// The machine's folders for temporary files.
    pub temp: Vec<PathBuf>,
    /// The file that records the session.
    pub transcript: Option<PathBuf>,
    /// plugward's own store, cache, socket and policy, which no right reaches.
    pub forbidden: Vec<PathBuf>,
    /// Whether the system's programs and the user's toolchains can be read. The `process` tier sets it.
    pub has_programs: bool,
}

/// One plugin's rights in one session. Cheap to make and to clone.
#[derive(Debug, Clone)]
pub struct Grant {
    /// What the plugin holds.
    pub rights: Arc<Rights>,
    /// What the paths in those rights start from.
    pub places: Arc<Places>,
}

impl Grant {
    /// The grant of activation, which sees the package and nothing else.
    pub fn package_only(package: PathBuf) -> Self {
        Self { rights: Arc::new(Rights { package, ..Rights::default() }), places: Arc::default() }
    }

    /// May the plugin's component hook this event?
    pub fn check_event(&self, name: &str) -> Result<(), Refusal> {
        self.check(Kind::Event, name, |right| matches!(right, Right::Event(event) if event == name || event == "*"))
    }

    /// May the plugin use this power?
    pub fn check_power(&self, power: Power) -> Result<(), Refusal> {
        self.check(Kind::Power, power, |right| *right == Right::Power(power))
    }

    /// As [`Self::check_power`], where a no is not a refusal.
    pub fn has_power(&self, power: Power) -> bool {
        self.rights.approved.contains(&Right::Power(power)) && self.check_power(power).is_ok()
    }

    /// May this part of the plugin run with no sandbox?
    pub fn check_unconfined(&self, part: &str) -> Result<(), Refusal> {
        self.check(Kind::Unconfined, part, |right| matches!(right, Right::Unconfined(named) if named == part))
    }

    fn check(&self, kind: Kind, target: impl ToString, covers: impl Fn(&Right) -> bool) -> Result<(), Refusal> {
        if self.rights.ceiling.on(kind).any(|bound| !bound.most.iter().any(&covers)) {
            Err(Refusal::new(kind, target, Cause::AboveCeiling))
        } else if self.rights.approved.iter().any(covers) {
            Ok(())
        } else {
            Err(Refusal::new(kind, target, Cause::NotGranted))
        }
    }
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
