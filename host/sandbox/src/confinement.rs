//! The bounds of one run of a plugin's code, in any tier, and the record of what it was refused.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::grant::{Grant, Refusal};

/// The most distinct refusals kept for one run, so that a flood of them costs no memory.
const MAX_REFUSALS: usize = 64;

/// Environment variables. It holds credentials, so it never prints its values.
#[derive(Clone, Default)]
pub struct Environment(Arc<str>);

impl Environment {
    /// Takes `NAME=value` entries that each end in NUL. They stay packed, as most runs read none.
    pub fn from_block(block: &str) -> Self {
        Self(block.into())
    }

    /// This process's own variables.
    pub fn of_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    /// Each name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.split_terminator('\0').filter_map(|entry| entry.split_once('='))
    }

    /// The value of one variable.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.split_terminator('\0').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
    }
}

impl<N: AsRef<str>, V: AsRef<str>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let mut block = String::new();
        // A NUL inside a value would start a variable of its own.
        for (name, value) in variables.into_iter().filter(|(_, value)| !value.as_ref().contains('\0')) {
            block.extend([name.as_ref(), "=", value.as_ref(), "\0"]);
        }
        Self(block.into())
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|(name, _)| name)).finish()
    }
}

/// What one run may touch. Clones share one record of refusals.
#[derive(Debug, Clone)]
pub struct Confinement {
    /// What the plugin may touch.
    pub grant: Grant,
    /// The caller's whole environment. Only [`Self::variables`] may reach the plugin.
    pub caller: Environment,
    /// Variables that plugward sets for this plugin, such as its options and folders.
    pub supplied: Environment,
    refusals: Arc<Mutex<Vec<Refusal>>>,
}

impl Confinement {
    /// The bounds of a new run, with nothing refused yet.
    pub fn new(grant: Grant, caller: Environment, supplied: Environment) -> Self {
        Self { grant, caller, supplied, refusals: Arc::default() }
    }

    /// The environment that the plugin sees.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_passed = |name: &str| self.supplied.get(name).is_none() && self.grant.check_env(name).is_ok();
        self.caller.iter().filter(move |(name, _)| is_passed(name)).chain(self.supplied.iter())
    }

    /// One variable that the plugin asks for by name.
    pub fn variable(&self, name: &str) -> Result<Option<&str>, Refusal> {
        if let Some(value) = self.supplied.get(name) {
            return Ok(Some(value));
        }
        self.grant.check_env(name).map_err(|refusal| self.record(refusal))?;
        Ok(self.caller.get(name))
    }

    /// Notes a refusal, which the plugin may well swallow, and hands it back.
    pub fn record(&self, refusal: Refusal) -> Refusal {
        let mut refusals = self.refusals.lock();
        if refusals.len() < MAX_REFUSALS && !refusals.contains(&refusal) {
            refusals.push(refusal.clone());
        }
        refusal
    }

    /// The refusals noted since this was last called.
    pub fn take_refusals(&self) -> Vec<Refusal> {
        std::mem::take(&mut self.refusals.lock())
    }
}
