//! Moving an installed plugin to its source's newest version, and back again.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use plugward_formats::mcp::Transport;

use super::batch::{Supplier, Wanted};
use super::marketplace::MarketKey;
use super::{Choices, Installed, Observer, Outcome, Report};
use crate::audit::{Action, Entry};
use crate::plugins::{Approval, PartState};
use crate::policy::Identity;
use crate::store::{Record, Version};
use crate::{Session, Source};

impl Session {
    /// Fetches the newest version of these plugins, or with no names of all that were installed.
    ///
    /// Changed code waits for review, while the approved version keeps running.
    pub async fn update(&self, names: &[String], choices: &Choices, observer: Observer) -> Result<Report> {
        let want = |record: &Arc<Record>| {
            let supplier = match record.source.clone() {
                Source::Direct(location) => Supplier::Direct(location),
                Source::Marketplace { name, location } => Supplier::Market(MarketKey::Latest { name, location }),
                Source::Discovered { .. } | Source::Settings { .. } => return None,
            };
            let reference = choices.reference.clone().or(record.reference.clone());
            Some(Wanted { reference, signer: choices.signer.clone(), ..Wanted::named(&record.name, supplier) })
        };
        self.install_batch(self.installed(names)?.iter().filter_map(want).collect(), observer).await
    }

    /// Undoes the last update: drops one that is pending, or else returns to the version before, with its approvals.
    ///
    /// It holds at once, in live sessions too.
    pub fn rollback(&self, name: &str) -> Result<()> {
        let (store, record) = (&self.runtime.0.store, self.installed(&[name.to_owned()])?.remove(0));
        self.check_may_weaken(name)?;
        let restored = store.update_record(&record, |record| {
            if record.pending.take().is_none() {
                ensure!(!record.earlier.is_empty(), "the store holds no earlier version of {name}");
                record.current = record.earlier.remove(0);
                store.verify(&record.current.digest).with_context(|| format!("the earlier {name} is damaged"))?;
            }
            Ok(record.current.digest)
        })?;
        self.runtime.audit().record(Entry::new(Action::RolledBack).about(name, restored))?;
        self.runtime.tidy();
        Ok(())
    }

    /// Approves in advance, or ceases to, the updates by a plugin's present signer that ask for nothing more.
    pub fn set_signer_trust(&self, name: &str, is_trusted: bool) -> Result<()> {
        let record = self.installed(&[name.to_owned()])?.remove(0);
        let signer = self.runtime.0.store.update_record(&record, |record| {
            ensure!(
                !is_trusted || record.current.signer.is_some(),
                "{name} is not signed, so it has no signer to trust"
            );
            record.trusted_signer = record.current.signer.clone().filter(|_| is_trusted);
            Ok(record.trusted_signer.clone())
        })?;
        let action = Action::TrustedSigner { signer };
        self.runtime.audit().record(Entry::new(action).about(name, record.current.digest))
    }

    /// Lets a new plugin or a pending update run if the user or the policy has approved it in advance.
    pub(super) async fn approve_in_advance(&self, installed: &mut Installed) {
        if !installed.needs_review {
            return;
        }
        match self.try_approve_in_advance(installed).await {
            Ok(true) => installed.set_approved(),
            Ok(false) => {}
            Err(error) => installed.warnings.push(format!("{error:#}")),
        }
    }

    async fn try_approve_in_advance(&self, installed: &Installed) -> Result<bool> {
        let record = self.view()?.find(&installed.name)?.record.clone();
        let (current, update) = (&record.current, record.newest());
        let policy = self.runtime.policy()?;
        if policy.approval(Identity::of(&record, update)).is_some() {
            let shown = self.inspect(&record.name)?;
            ensure!(shown.reviewed_digest() == update.digest, "{} changed while it was being installed", record.name);
            return self.approve(&shown, &Approval::default()).await.map(|_| true);
        }
        let trusts = |signer| policy.trusts(signer) || record.trusted_signer.as_ref() == Some(signer);
        let is_trusted = installed.outcome == Outcome::Pending
            && update.signer == current.signer
            && update.signer.as_ref().is_some_and(trusts);
        // Approving the whole update must not let a part run that the user held back.
        if !is_trusted || current.has(PartState::Waiting) || current.has(PartState::Rejected) {
            return Ok(false);
        }
        let shown = self.inspect(&record.name)?;
        let adds_permission = shown.permissions.iter().any(|it| it.added && !it.request.optional);
        let asks_more =
            adds_permission || !self.remote_urls(&record, update)?.is_subset(&self.remote_urls(&record, current)?);
        if asks_more || shown.reviewed_digest() != update.digest {
            return Ok(false);
        }
        self.approve(&shown, &Approval::default()).await.map(|_| true)
    }

    /// A remote server's URL is a request to reach that host.
    fn remote_urls(&self, record: &Record, version: &Version) -> Result<BTreeSet<String>> {
        let servers = self.runtime.package(record, version)?.mcp_servers.into_iter();
        let url = |transport| match transport {
            Transport::Remote(remote) => Some(remote.url),
            Transport::Stdio { .. } => None,
        };
        Ok(servers.filter_map(|server| url(server.transport)).collect())
    }

    /// The records of these plugins, or with no names of all, that the user installed.
    pub(super) fn installed(&self, names: &[String]) -> Result<Vec<Arc<Record>>> {
        let mut all = self.runtime.0.store.read()?.records;
        all.retain(|record| record.source.is_installed());
        let find = |name: &String| match all.iter().find(|record| record.name == *name) {
            Some(record) => Ok(record.clone()),
            None => {
                bail!("{name} was not installed, but follows the files in {}", self.view()?.find(name)?.record.source)
            }
        };
        if names.is_empty() { Ok(all) } else { names.iter().map(find).collect() }
    }
}
