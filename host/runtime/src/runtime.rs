//! What one process shares among all of its sessions.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use plugward_formats::dirs::Dirs;
use plugward_sandbox::wasm::{Allocation, Engine};

use crate::audit::AuditLog;
use crate::clients::OwnFiles;
use crate::hooks::Slots;
use crate::plugins::Entrypoints;
use crate::policy::{self, Policy};
use crate::scripts::Scripts;
use crate::session::Sessions;
use crate::snapshot::Snapshot;
use crate::store::Store;

/// How to set up a [`Runtime`].
#[derive(Debug)]
pub struct Config {
    /// Where the user's files are.
    pub dirs: Dirs,
    /// Limits to apply in place of this machine's managed policy.
    pub policy: Option<Policy>,
    /// A pool makes calls cheap, and is not worth setting up for only a few.
    pub allocation: Allocation,
}

impl Config {
    /// For a process that lives long, under this machine's managed policy.
    pub fn new(dirs: Dirs) -> Self {
        Self { dirs, policy: None, allocation: Allocation::Pooled }
    }
}

/// The store, the engine and the activated plugins. Clones are handles to the same runtime.
#[derive(Clone)]
pub struct Runtime(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub dirs: Dirs,
    pub policy: policy::Origin,
    pub store: Store,
    pub audit: AuditLog,
    pub entrypoints: Entrypoints,
    pub sessions: Sessions,
    pub hook_slots: Slots,
    pub scripts: Scripts,
    pub own_files: OnceLock<OwnFiles>,
    allocation: Allocation,
    engine: OnceLock<Result<Engine>>,
    snapshot: Mutex<Option<Arc<Snapshot>>>,
}

impl Runtime {
    /// Touches no file: each is opened when it is first needed.
    pub fn new(Config { dirs, policy, allocation }: Config) -> Self {
        Self(Arc::new(Shared {
            store: Store::new(&dirs.store),
            audit: AuditLog::new(dirs.store.join("audit.db")),
            entrypoints: Entrypoints::default(),
            sessions: Sessions::default(),
            hook_slots: Slots::default(),
            scripts: Scripts::default(),
            own_files: OnceLock::new(),
            engine: OnceLock::new(),
            snapshot: Mutex::default(),
            dirs,
            policy: policy::Origin::new(policy),
            allocation,
        }))
    }

    /// Where the user's files are.
    pub fn dirs(&self) -> &Dirs {
        &self.0.dirs
    }

    /// The record of what happened.
    pub fn audit(&self) -> &AuditLog {
        &self.0.audit
    }

    pub(crate) fn component_cache(&self) -> PathBuf {
        self.0.dirs.cache.join("components")
    }

    pub(crate) fn engine(&self) -> Result<&Engine> {
        let engine = self.0.engine.get_or_init(|| Engine::new(self.component_cache(), self.0.allocation));
        engine.as_ref().map_err(|error| anyhow!("the Wasm engine cannot start: {error:#}"))
    }

    /// The policy, the store and the user's settings as they are at this moment.
    pub(crate) fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let (policy, last) = (self.policy()?, self.0.snapshot.lock().clone());
        if let Some(snapshot) = last.filter(|snapshot| Arc::ptr_eq(&snapshot.policy, &policy) && snapshot.is_current())
        {
            return Ok(snapshot);
        }
        let snapshot = Arc::new(Snapshot::take(&self.0.store, &self.0.dirs, policy)?);
        *self.0.snapshot.lock() = Some(snapshot.clone());
        Ok(snapshot)
    }
}
