//! The runtime's side of the PluginApi's imports, for one plugin in one session.

use std::sync::Arc;
use std::time::{Duration, Instant};

use plugward_sandbox::wasm::api::{self, Config, Facet};
use plugward_sandbox::wasm::{ApiError, Call, Condition, Entry, Services, Skill, Subagent};

use crate::Session;
use crate::catalog::SkillEntry;
use crate::conversation::derive_facet;
use crate::plugins::Plugin;
use crate::store::Store;

/// How long a tool or a code-backed skill may take. It may be waiting for subagents.
const TASK_TIMEOUT: Duration = Duration::from_secs(30 * 60);

pub(crate) struct PluginServices {
    pub session: Session,
    pub plugin: Arc<Plugin>,
}

impl Session {
    /// What one call of a tool or a skill of `plugin`'s component runs under.
    pub(crate) fn task_call(&self, plugin: &Arc<Plugin>) -> Call {
        Call {
            confinement: self.confinement(plugin),
            options: plugin.options.clone(),
            services: Arc::new(PluginServices { session: self.clone(), plugin: plugin.clone() }),
            timeout: TASK_TIMEOUT,
            deadline: Instant::now() + TASK_TIMEOUT,
        }
    }
}

impl PluginServices {
    fn store(&self) -> &Store {
        &self.session.runtime.0.store
    }
}

impl Services for PluginServices {
    fn fork(&self, config: Config) -> Result<Box<dyn Subagent>, ApiError> {
        self.session.fork(config)
    }

    fn list_session_ids(&self) -> Result<Vec<String>, ApiError> {
        Ok(self.session.runtime.conversation_ids())
    }

    fn load_session(&self, id: &str) -> Result<Option<api::Session>, ApiError> {
        self.session.runtime.load_conversation(id).map_err(failed)
    }

    fn derive_facet(&self, session: api::Session) -> Result<Facet, ApiError> {
        Ok(derive_facet(&session))
    }

    fn get_or_derive_facet(&self, id: &str) -> Result<Option<Facet>, ApiError> {
        self.session.runtime.cached_facet(id).map_err(failed)
    }

    fn list_skills(&self) -> Result<Vec<Skill>, ApiError> {
        let catalog = self.session.skills().map_err(failed)?;
        let listed = |SkillEntry { name, skill, .. }: &SkillEntry| Skill {
            name: name.clone(),
            description: skill.description.clone(),
            argument_hint: skill.argument_hint.clone(),
        };
        let mut skills: Vec<_> = catalog.entries().iter().map(listed).collect();
        skills.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(skills)
    }

    fn read_skill(&self, name: &str) -> Result<String, ApiError> {
        let catalog = self.session.skills().map_err(failed)?;
        let entry = catalog.get(name).map_err(|error| ApiError::NotFound(error.to_string()))?;
        Ok(entry.instructions().map_err(failed)?.body)
    }

    fn state_get(&self, key: &str) -> Result<Option<Entry>, ApiError> {
        self.store().state_get(&self.plugin.id, key)
    }

    fn state_put(&self, key: &str, value: &[u8], condition: Condition, ttl_ms: Option<u64>) -> Result<u64, ApiError> {
        self.store().state_put(&self.plugin.id, key, value, condition, ttl_ms)
    }

    fn state_delete(&self, key: &str, condition: Condition) -> Result<bool, ApiError> {
        self.store().state_delete(&self.plugin.id, key, condition)
    }

    fn state_scan(&self, prefix: &str, after: Option<&str>, limit: u32) -> Result<Vec<Entry>, ApiError> {
        self.store().state_scan(&self.plugin.id, prefix, after, limit)
    }
}

fn failed(error: anyhow::Error) -> ApiError {
    ApiError::Failed(format!("{error:#}"))
}
