//! Hooks from a skill's or an agent's header, which hold only while it is in use.
//!
//! They belong to a handle on the session, so a child agent's do not reach its parent, and an event
//! with no skill in use pays nothing for them.

use std::sync::Arc;

use anyhow::{Result, bail};
use plugward_formats::diagnostic::{Diagnostic, Severity};
use plugward_formats::hook::{Event, HookDefinition};
use plugward_sandbox::grant::Rights;

use super::owner::Owner;
use super::{Origin, SkillEntry};
use crate::plugins::{PartState, Plugin};
use crate::session::{Audience, View};
use crate::store::PartReview;
use crate::{Digest, Session};

/// The hooks of one skill or agent that may run. See [`Session::with_hooks`].
#[derive(Clone, Default)]
pub struct ScopedHooks {
    approved: Option<Arc<(Owner, Vec<HookDefinition>)>>,
    /// For the user: which hooks do not run, and why.
    pub warnings: Vec<String>,
}

impl ScopedHooks {
    /// Those of the hooks that `read` gives which are approved. One that cannot be read may be a guard, so it is an error.
    pub(super) fn new(owner: &Owner, read: impl FnOnce(&mut Vec<Diagnostic>) -> Vec<HookDefinition>) -> Result<Self> {
        let (mut problems, mut warnings) = (Vec::new(), Vec::new());
        let mut hooks = read(&mut problems);
        if let Some(error) = problems.into_iter().find(|problem| problem.severity == Severity::Error) {
            bail!(error);
        }
        hooks.retain(|hook| {
            let approval = owner.check_approved(&hook.id);
            approval.map_err(|why| warnings.push(format!("{} does not run, as {why}", hook.id))).is_ok()
        });
        Ok(Self { approved: (!hooks.is_empty()).then(|| Arc::new((owner.clone(), hooks))), warnings })
    }

    pub(crate) fn definitions(&self) -> impl Iterator<Item = &HookDefinition> {
        self.approved.iter().flat_map(|approved| &approved.1)
    }

    fn hooks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.approved.iter().flat_map(|it| it.1.iter().map(|hook| (&*it.0.plugin.id, &*hook.id)))
    }
}

impl Session {
    /// A handle on the same session, whose events also reach these hooks.
    #[must_use]
    pub fn with_hooks(&self, hooks: &ScopedHooks) -> Self {
        let mut session = self.clone();
        // A skill that is used twice has its hooks once.
        session.scoped_hooks.retain(|earlier| !earlier.hooks().eq(hooks.hooks()));
        session.scoped_hooks.push(hooks.clone());
        session
    }

    /// A handle on the same session whose events reach only the hooks of one skill, for a client that
    /// itself keeps track of when the skill is in use.
    pub fn with_only_hooks_of(&self, skill: &str) -> Result<Self> {
        // The client goes on asking after the skill's plugin is switched off.
        let hooks = self.skills()?.get(skill).ok().map(|entry| self.hooks_of_skill(entry)).transpose()?;
        Ok(self.with_hooks(&hooks.unwrap_or_default()).heard_by(Audience::None))
    }

    pub(crate) fn hooks_of_skill(&self, entry: &SkillEntry) -> Result<ScopedHooks> {
        let (owner, instructions) =
            (self.owner(entry.origin, entry.plugin.as_ref(), entry.folder())?, entry.instructions()?);
        ScopedHooks::new(&owner, |problems| entry.skill.hook_definitions(&instructions, problems))
    }

    /// The owners of the scoped hooks for this event, each with those in place of its own.
    ///
    /// Approvals and rights are as they are now, since taking one away must hold at once.
    pub(crate) fn scoped_plugins(&self, view: &View, event: &Event) -> Vec<Arc<Plugin>> {
        let as_plugin = |(then, hooks): &(Owner, Vec<HookDefinition>)| {
            hooks.iter().find(|hook| hook.event == event.name)?;
            let current = match then.origin {
                Origin::Plugin => view.plugins.iter().find(|plugin| plugin.id == then.plugin.id)?.clone(),
                origin => self.owner(origin, None, None).ok()?.plugin,
            };
            let now = Owner { plugin: current, origin: then.origin };
            let mut plugin = Plugin { main: None, ..Plugin::clone(&then.plugin) };
            plugin.rights =
                Arc::new(Rights { package: plugin.rights.package.clone(), ..Rights::clone(&now.plugin.rights) });
            plugin.package.hooks = hooks.iter().filter(|hook| now.check_approved(&hook.id).is_ok()).cloned().collect();
            let approve = |hook: &HookDefinition| {
                (hook.id.clone(), PartReview { fingerprint: Digest::of(&hook.definition), state: PartState::Approved })
            };
            plugin.version.parts = plugin.package.hooks.iter().map(approve).collect();
            Some(Arc::new(plugin))
        };
        self.scoped_hooks.iter().filter_map(|scoped| as_plugin(scoped.approved.as_ref()?)).collect()
    }
}
