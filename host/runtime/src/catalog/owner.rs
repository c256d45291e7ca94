//! Whose rights a skill's or an agent's executable parts run under.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use plugward_formats::permission::Power;
use plugward_formats::skill;
use plugward_formats::template::Variables;
use plugward_formats::text::shell_word;
use plugward_sandbox::grant::{Cause, Rights};
use serde::{Serialize, Serializer};

use super::{Origin, SkillEntry};
use crate::Session;
use crate::plugins::{Plugin, Scope};

/// The plugin that something belongs to, or else the implicit plugin of its scope.
#[derive(Clone)]
pub(super) struct Owner {
    pub plugin: Arc<Plugin>,
    pub origin: Origin,
}

impl Session {
    /// The owner of what lies in `folder`, with that folder among its variables.
    pub(super) fn owner(&self, origin: Origin, plugin: Option<&Arc<Plugin>>, folder: Option<&Path>) -> Result<Owner> {
        let scope = match origin {
            Origin::Managed => Scope::Managed,
            Origin::Project => Scope::Project,
            _ => Scope::User,
        };
        let variables = self.variables(plugin.map(Arc::as_ref), folder).into_iter().collect();
        let owner = plugin.cloned().map_or_else(|| self.standalone(scope), Ok)?;
        let mut plugin = Plugin { variables, ..Arc::unwrap_or_clone(owner) };
        // All of a package can be read, secrets included. So a project's folders go by the workspace's rules.
        let own = folder.filter(|_| matches!(origin, Origin::Managed | Origin::User));
        if let Some(package) = own.and_then(|folder| self.runtime.own_folder(folder)) {
            plugin.rights = Arc::new(Rights { package, ..Rights::clone(&plugin.rights) });
        }
        Ok(Owner { plugin: Arc::new(plugin), origin })
    }

    /// Whether a skill's `allowed-tools` has any effect.
    pub(crate) fn may_preapprove(&self, entry: &SkillEntry) -> Result<bool> {
        let owner = self.owner(entry.origin, entry.plugin.as_ref(), entry.folder())?;
        Ok(owner.check_may_preapprove(self, &entry.skill.part_id(skill::TOOLS)).is_ok())
    }

    /// What a body may refer to, under each agent's name for it.
    pub(crate) fn variables(&self, plugin: Option<&Plugin>, folder: Option<&Path>) -> Variables {
        let mut variables = plugin.map(|plugin| self.plugin_variables(plugin)).unwrap_or_default();
        let paths =
            [("SKILL_ROOT", folder), ("CLAUDE_SKILL_DIR", folder), ("CLAUDE_PROJECT_DIR", self.project_folder())];
        variables.extend(paths.iter().filter_map(|&(name, path)| Some((name.into(), path?.to_string_lossy().into()))));
        variables.insert("CLAUDE_SESSION_ID".into(), self.id().into());
        variables
    }
}

impl Owner {
    /// Whether a part may run. The error says what the user can do about it.
    pub fn check_approved(&self, part: &str) -> Result<(), String> {
        if self.origin != Origin::Plugin || self.plugin.version.approves(part) {
            return Ok(());
        }
        let command = format!("plugward plugin approve {} {}", self.plugin.name(), shell_word(part));
        Err(format!("the user has not approved it; they can run `{command}`"))
    }

    /// Whether `allowed-tools` may skip the user's approval. Only what others wrote needs the power for it.
    pub fn check_may_preapprove(&self, session: &Session, part: &str) -> Result<(), String> {
        self.check_approved(part)?;
        self.plugin.check_unchanged(&session.runtime).map_err(|failure| format!("it {failure}"))?;
        match (self.origin, session.grant_of(&self.plugin).check_power(Power::Allow)) {
            (Origin::Plugin | Origin::Project, Err(refusal)) => Err(self.plugin.explain(&refusal)),
            (Origin::User, Err(refusal)) if refusal.cause == Cause::AboveCeiling => Err(refusal.to_string()),
            _ => Ok(()),
        }
    }
}

pub(super) fn serialize_name<S: Serializer>(plugin: &Option<Arc<Plugin>>, serializer: S) -> Result<S::Ok, S::Error> {
    plugin.as_ref().map(|plugin| plugin.name()).serialize(serializer)
}
