//! The policy, the store and the user's settings, read once and used until one of them changes.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::dirs::Dirs;
use plugward_formats::settings::Settings;

use crate::Digest;
use crate::plugins::Plugin;
use crate::policy::Policy;
use crate::stamps::Stamps;
use crate::store::{Contents, Store};

pub(crate) struct Snapshot {
    pub policy: Arc<Policy>,
    pub store: Contents,
    pub settings: Settings,
    /// What was wrong with the settings.
    pub diagnostics: Vec<Diagnostic>,
    /// The plugins loaded so far, by id and package, which sessions share.
    pub loaded: Mutex<HashMap<(String, Digest), Arc<Plugin>>>,
    pub stamps: Stamps,
}

impl Snapshot {
    pub fn take(store: &Store, dirs: &Dirs, policy: Arc<Policy>) -> Result<Self> {
        let settings_files: Vec<_> = Settings::user_files(dirs).into_iter().map(|(path, _)| path).collect();
        let stamps = Stamps::take(settings_files.iter().chain([&store.records_file()]));
        let mut diagnostics = Vec::new();
        let settings = Settings::read(&settings_files, &mut diagnostics);
        Ok(Self { policy, store: store.read()?, settings, diagnostics, loaded: Mutex::default(), stamps })
    }

    pub fn is_current(&self) -> bool {
        self.stamps.are_current()
    }
}
