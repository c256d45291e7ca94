//! The user's decision on a plugin's executable parts, bound to the package that they were shown.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use plugward_formats::permission::Permission;
use plugward_sandbox::wasm::{Registration, Skill};

use super::suggestions::suggestions;
use super::{Inspection, MAIN, PartState, requests};
use crate::audit::{Action, Entry};
use crate::policy::Identity;
use crate::session::View;
use crate::store::{DeclaredSkill, Record, Registered, Version};
use crate::{Digest, Session};

/// What to approve.
#[derive(Debug, Clone, Default)]
pub struct Approval {
    /// The ids of the parts, or none for all of them.
    pub parts: Vec<String>,
    /// Whether to grant the optional permissions too.
    pub with_optional: bool,
    /// Whether to grant what was suggested for a plugin that declares nothing.
    pub with_suggested: bool,
}

impl Session {
    /// Lets parts of the inspected package run, with the permissions that it asks for.
    ///
    /// Its component is activated first, to record its guards. If that fails for an update, the
    /// update is refused. A first version is approved all the same, and the cause is returned.
    pub async fn approve(&self, shown: &Inspection, approval: &Approval) -> Result<Option<String>> {
        self.approve_in(&*self.view()?, shown, approval).await
    }

    /// [Approves](Self::approve) each plugin in the version of this digest, and gives each one's outcome.
    ///
    /// The store is read once, where a loop would read all of it again after each approval.
    pub async fn approve_all(
        &self,
        plugins: &[(&str, Digest)],
        approval: &Approval,
    ) -> Result<Vec<Result<Option<String>>>> {
        let (view, mut outcomes) = (self.view()?, Vec::new());
        for &(name, digest) in plugins {
            let approve = async {
                let shown = self.inspect_in(&view, name)?;
                ensure!(shown.reviewed_digest() == digest, "another version came in meanwhile; review that");
                self.approve_in(&view, &shown, approval).await
            };
            outcomes.push(approve.await);
        }
        Ok(outcomes)
    }

    async fn approve_in(&self, view: &View, shown: &Inspection, approval: &Approval) -> Result<Option<String>> {
        let record = view.find(&shown.summary.name)?.record.clone();
        let version = record.newest();
        let parts = chosen_parts(&record, shown, &approval.parts)?;
        let package = self.runtime.package(&record, version)?;
        let wanted = requests(&package).into_iter().filter(|request| approval.with_optional || !request.optional);
        let suggested = approval.with_suggested.then(|| suggestions(&package)).into_iter().flatten();
        let permissions: Vec<Permission> = wanted.chain(suggested).map(|request| request.permission).collect();

        let (mut registered, mut warning) = (None, None);
        if parts.iter().any(|part| part == MAIN) {
            match self.register(&record, version).await {
                Ok(hooks) => registered = Some(hooks),
                Err(error) if record.pending.is_some() => {
                    bail!("the approved version stays, as the update {error:#}")
                }
                Err(error) => warning = Some(format!("{error:#}")),
            }
        }
        self.runtime.0.store.update_record(&record, |record| {
            let version = set_state(record, shown, &parts, PartState::Approved)?;
            version.approved.extend(permissions.iter().cloned());
            version.registered = registered.or(version.registered.take());
            record.promote_if_reviewed();
            Ok(())
        })?;
        self.want_interpreters(&record.id(), &package, &parts);
        let rule = self.runtime.policy()?.approval(Identity::of(&record, version)).map(|ruling| ruling.rule);
        let entry = Entry { rule, ..Entry::new(Action::Approved { parts, permissions }) };
        self.runtime.audit().record(entry.about(&record.name, version.digest))?;
        Ok(warning)
    }

    /// Keeps `parts` of the inspected package, or with none all of them, from running.
    ///
    /// Rejecting an update leaves the approved version running.
    pub fn reject(&self, shown: &Inspection, parts: &[String]) -> Result<()> {
        self.check_may_weaken(&shown.summary.name)?;
        let record = self.view()?.find(&shown.summary.name)?.record.clone();
        let parts = chosen_parts(&record, shown, parts)?;
        self.runtime.0.store.update_record(&record, |record| {
            set_state(record, shown, &parts, PartState::Rejected)?;
            if record.pending.is_none() {
                // Live sessions must not go on running it in an earlier version.
                record.earlier.clear();
            }
            record.promote_if_reviewed();
            Ok(())
        })?;
        self.runtime.audit().record(Entry::new(Action::Rejected { parts }).about(&record.name, record.newest().digest))
    }

    /// Activates a version's component to learn what it registers.
    pub(super) async fn register(&self, record: &Record, version: &Version) -> Result<Registered> {
        let package = self.runtime.package(record, version)?;
        let entrypoint = self.runtime.0.entrypoints.get(
            &package,
            version.digest,
            &Arc::new(self.runtime.options(&package, record)?),
        );
        let activated = entrypoint.activate(&self.runtime).await?;
        let hooks = activated.triggers.iter().map(|trigger| trigger.declared.clone()).collect();
        let Registration { skills, agents, .. } = &activated.registration;
        let declare = |Skill { name, description, argument_hint }| DeclaredSkill { name, description, argument_hint };
        let skills = skills.iter().cloned().map(declare).collect();
        Ok(Registered { options: entrypoint.options_digest(), hooks, skills, has_agents: !agents.is_empty() })
    }
}

fn chosen_parts(record: &Record, shown: &Inspection, named: &[String]) -> Result<Vec<String>> {
    ensure_unchanged(record, shown)?;
    let known = &record.newest().parts;
    if let Some(unknown) = named.iter().find(|part| !known.contains_key(*part)) {
        bail!("{0} has no part `{unknown}`; see `plugward plugin inspect {0}`", record.name);
    }
    Ok(if named.is_empty() { known.keys().cloned().collect() } else { named.to_vec() })
}

fn set_state<'a>(
    record: &'a mut Record,
    shown: &Inspection,
    parts: &[String],
    state: PartState,
) -> Result<&'a mut Version> {
    ensure_unchanged(record, shown)?;
    let version = record.newest_mut();
    version.parts.iter_mut().filter(|(id, _)| parts.contains(id)).for_each(|(_, part)| part.state = state);
    Ok(version)
}

fn ensure_unchanged(record: &Record, shown: &Inspection) -> Result<()> {
    let is_same = record.newest().digest == shown.reviewed_digest() && record.source == shown.summary.source;
    ensure!(is_same, "{} changed after it was shown; review it again", record.name);
    Ok(())
}
