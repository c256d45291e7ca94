//! Applies the policy to what a runtime does, and records each objection.

use std::sync::Arc;

use plugward_formats::hook::Decision;
use plugward_formats::options::Options;
use plugward_formats::package::Package;

use super::{Action, Identity, Policy, Ruling};
use crate::audit::{self, Entry};
use crate::plugins::{PartState, Plugin, is_hook, requests};
use crate::session::{View, Visible};
use crate::store::{Record, Version};
use crate::{Runtime, Session};

impl Runtime {
    /// The policy as it is at this moment. One that cannot be used denies everything.
    pub(crate) fn policy(&self) -> Result<Arc<Policy>, Ruling> {
        Ok(self.0.policy.current()?)
    }

    /// Fails if the policy forbids `action`. Every objection is logged, those that are only reported too.
    pub(crate) fn decide(&self, action: Action<'_>) -> Result<(), Ruling> {
        self.decide_under(&*self.policy()?, action)
    }

    /// As [`Self::decide`], for a caller who has just read the policy.
    pub(crate) fn decide_under(&self, policy: &Policy, action: Action<'_>) -> Result<(), Ruling> {
        let rulings: Vec<_> = policy.objections(action).collect();
        let plugin = match action {
            Action::UsePlugin(plugin) | Action::Weaken(plugin) => Some(plugin),
            _ => None,
        };
        rulings.iter().for_each(|ruling| self.audit().note(entry(ruling, plugin)));
        rulings.into_iter().find(|ruling| ruling.enforced).map_or(Ok(()), Err)
    }
}

pub(super) fn entry(Ruling { effect, rule, enforced, .. }: &Ruling, plugin: Option<Identity<'_>>) -> Entry {
    let action = audit::Action::Policy { effect: effect.clone(), enforced: *enforced };
    let (plugin, digest) = plugin.map(|it| (it.name.to_owned(), it.digest)).unzip();
    Entry { plugin, digest, rule: Some(rule.clone()), ..Entry::new(action) }
}

impl Session {
    /// Those of `rulings` that hold. They are about a lasting state, so each is logged once a session.
    fn uphold(&self, rulings: impl IntoIterator<Item = Ruling>, plugin: Option<Identity<'_>>) -> Vec<Ruling> {
        let log = |ruling: &Ruling| {
            if self.claim_notice(&format!("logged {ruling:?} of {:?}", plugin.map(|it| it.digest))) {
                self.runtime.audit().note(entry(ruling, plugin).in_session(self.id()));
            }
        };
        rulings.into_iter().inspect(log).filter(|ruling| ruling.enforced).collect()
    }

    /// Fails if the policy keeps the user from changing the plugin of this name.
    pub(crate) fn check_may_weaken(&self, name: &str) -> anyhow::Result<()> {
        let record = self.view()?.find(name)?.record.clone();
        Ok(self.runtime.decide(Action::Weaken(Identity::of(&record, &record.current)))?)
    }

    /// Why a plugin may not load, if it may not.
    pub(crate) fn bar_to(&self, policy: &Policy, plugin: Identity<'_>) -> Option<Ruling> {
        self.uphold(policy.objections(Action::UsePlugin(plugin)), Some(plugin)).into_iter().next()
    }

    /// What keeps parts of a loaded plugin from running.
    pub(crate) fn restrictions_on(&self, policy: &Policy, record: &Record, plugin: &Plugin) -> Vec<Ruling> {
        let identity = Identity::of(record, &plugin.version);
        // An enforced ceiling is logged where it refuses something.
        let excesses = self.excesses(policy, plugin).filter(|ruling| !ruling.enforced);
        self.uphold(policy.objections_to_parts(plugin).chain(excesses), Some(identity))
    }

    /// The required plugins that `view` has not loaded.
    pub(crate) fn unmet_requirements(&self, view: &View) -> Vec<Ruling> {
        let identities = view.plugins.iter().filter_map(|plugin| {
            let at = view.visible.binary_search_by_key(&plugin.name(), |it| &it.record.name).ok()?;
            Some(Identity::of(&view.visible[at].record, &plugin.version))
        });
        self.uphold(view.snapshot.policy.objections(Action::WorkWith(&identities.collect::<Vec<_>>())), None)
    }

    /// The permissions of `plugin` that reach above a ceiling.
    pub(super) fn excesses(&self, policy: &Policy, plugin: &Plugin) -> impl Iterator<Item = Ruling> + use<> {
        let (grant, mut rulings) = (self.grant_of(plugin), Vec::new());
        for layer in policy.layers.iter().filter(|_| !plugin.is_managed()) {
            for permission in &plugin.held {
                let Ok(Some(right)) = permission.resolve(&plugin.options) else { continue };
                let exceeded = layer.ceiling.bounds.iter().find(|bound| grant.exceeds(&right, bound));
                rulings.extend(exceeded.map(|bound| Ruling {
                    decision: Decision::Deny,
                    effect: format!("does not allow all of `{permission}`"),
                    rule: bound.rule.clone(),
                    enforced: layer.is_enforced(),
                }));
            }
        }
        rulings.into_iter()
    }
}

impl Policy {
    /// A session keeps the version that it began with, unless the policy has moved on from that.
    pub(crate) fn version_to_run<'a>(&self, record: &'a Record, pinned: &'a Version) -> &'a Version {
        let [then, now] = [pinned, &record.current].map(|version| Identity::of(record, version));
        let may_stay = self.permits(Action::UsePlugin(then)) && (self.imposes(then) || !self.imposes(now));
        if may_stay { pinned } else { &record.current }
    }

    /// The objections to a plugin's approved hooks and servers.
    pub(super) fn objections_to_parts(&self, plugin: &Plugin) -> impl Iterator<Item = Ruling> {
        let has_hooks = plugin.version.parts.keys().any(|part| is_hook(part) && plugin.version.approves(part));
        let hooks = (has_hooks && !plugin.is_imposed).then(|| Action::RunHooks(plugin.name()));
        let servers = plugin.package.mcp_servers.iter().filter(|server| server.enabled).map(Action::UseServer);
        hooks.into_iter().chain(servers).flat_map(|action| self.objections(action))
    }
}

/// A plugin as its administrator meant it, with nothing that its user has switched off, taken away or set.
///
/// Secrets stay, since only a user can give those.
pub(crate) fn as_imposed(visible: &Visible, version: &Version, package: &Package) -> Visible {
    let mut current = version.clone();
    current.parts.values_mut().for_each(|part| part.state = PartState::Approved);
    current.approved.extend(requests(package).into_iter().filter(|it| !it.optional).map(|it| it.permission));
    let record =
        Record { current, switched_off: Vec::new(), options: Options::default(), ..Record::clone(&visible.record) };
    Visible { record: Arc::new(record), ..*visible }
}
