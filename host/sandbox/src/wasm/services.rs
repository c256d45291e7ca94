//! What the PluginApi's imports need from the embedder.

use async_trait::async_trait;

use super::api::{Condition, Config, Entry, Error, Facet, Outcome, Session, Skill};

/// Serves one call's imports, with the meanings that `wit/` gives them.
///
/// The sandbox has checked the plugin's powers by the time a method is called. Methods run on the
/// call's own thread, where no deadline can interrupt them, so they must not wait for long.
#[allow(unused_variables, reason = "the defaults use no argument, but the names document them")]
pub trait Services: Send + Sync {
    /// The plugin's entry for `key`.
    fn state_get(&self, key: &str) -> Result<Option<Entry>, Error> {
        unavailable("state")
    }

    /// Stores an entry, and gives its version.
    fn state_put(&self, key: &str, value: &[u8], condition: Condition, ttl_ms: Option<u64>) -> Result<u64, Error> {
        unavailable("state")
    }

    /// Removes an entry, and says whether there was one.
    fn state_delete(&self, key: &str, condition: Condition) -> Result<bool, Error> {
        unavailable("state")
    }

    /// Entries in key order.
    fn state_scan(&self, prefix: &str, after: Option<&str>, limit: u32) -> Result<Vec<Entry>, Error> {
        unavailable("state")
    }

    /// Every skill that the session can use.
    fn list_skills(&self) -> Result<Vec<Skill>, Error> {
        unavailable("the skill catalog")
    }

    /// A Markdown skill's instructions.
    fn read_skill(&self, name: &str) -> Result<String, Error> {
        unavailable("the skill catalog")
    }

    /// Sets up a child agent. Never called for a hook.
    fn fork(&self, config: Config) -> Result<Box<dyn Subagent>, Error> {
        unavailable("starting subagents")
    }

    /// Stored sessions, newest first.
    fn list_session_ids(&self) -> Result<Vec<String>, Error> {
        unavailable("session history")
    }

    /// One stored session.
    fn load_session(&self, id: &str) -> Result<Option<Session>, Error> {
        unavailable("session history")
    }

    /// Summarises a session.
    fn derive_facet(&self, session: Session) -> Result<Facet, Error> {
        unavailable("session history")
    }

    /// The summary of a stored session.
    fn get_or_derive_facet(&self, id: &str) -> Result<Option<Facet>, Error> {
        unavailable("session history")
    }
}

/// A child agent. The sandbox cancels it when the plugin drops it or the call ends.
#[async_trait]
pub trait Subagent: Send {
    /// Starts it on a task, and returns at once.
    fn run(&mut self, task: String) -> Result<(), Error>;

    /// Waits for the task to end. The future is dropped if the call's deadline comes first.
    async fn result(&mut self) -> Result<Outcome, Error>;

    /// Stops it. May be called at any time, and more than once.
    fn cancel(&mut self);
}

/// Offers nothing, as during activation.
#[derive(Debug, Clone, Copy)]
pub struct NoServices;

impl Services for NoServices {}

fn unavailable<T>(service: &str) -> Result<T, Error> {
    Err(Error::Unavailable(format!("{service} is not available in this call")))
}
