//! Changes to an installed plugin. Each holds from the very next event, in every session.

use anyhow::{Context, Result, anyhow, bail, ensure};
use plugward_formats::permission::{Kind, Permission};
use plugward_sandbox::grant::is_protected_variable;
use serde_json::Value;

use super::{MAIN, bound, needs};
use crate::audit::{Action, Entry};
use crate::store::{Record, Vault};
use crate::{Session, Source};

impl Session {
    /// Gives a plugin permissions, whether or not it asked for them. They last across updates.
    pub fn grant(&self, name: &str, permissions: &[Permission]) -> Result<()> {
        if let Some(secret) = permissions.iter().find(|it| it.kind() == Kind::Env && is_protected_variable(it.target()))
        {
            bail!("{} is a credential of the agent itself, which no plugin can be given", secret.target());
        }
        self.check_may_weaken(name)?;
        self.change(name, Action::Granted { permissions: permissions.to_vec() }, |record| {
            record.grants.extend(permissions.iter().cloned());
            Ok(())
        })
    }

    /// Takes permissions away from every version of a plugin.
    pub fn revoke(&self, name: &str, permissions: &[Permission]) -> Result<()> {
        let listed = self.view()?.snapshot.settings.plugin_hook_env.get(name).cloned().unwrap_or_default();
        if let Some(variable) =
            permissions.iter().find(|it| it.kind() == Kind::Env && listed.iter().any(|name| name == it.target()))
        {
            bail!("{name} gets {} from `pluginHookEnv`; remove it from your settings", variable.target());
        }
        self.check_may_weaken(name)?;
        self.change(name, Action::Revoked { permissions: permissions.to_vec() }, |record| {
            for permission in permissions {
                record.revoked.insert(permission.clone());
                let granted = record.grants.remove(permission);
                let held =
                    record.versions_mut().fold(granted, |held, version| version.approved.remove(permission) | held);
                ensure!(
                    held,
                    "{name} does not hold `{permission}`; `plugward plugin inspect {name}` lists what it does"
                );
            }
            Ok(())
        })
    }

    /// Switches a plugin on or off. Its approvals and data stay.
    pub fn set_enabled(&self, name: &str, enabled: bool) -> Result<()> {
        if !enabled {
            self.check_may_weaken(name)?;
        }
        self.change(name, if enabled { Action::Enabled } else { Action::Disabled }, |record| {
            record.enabled = enabled;
            Ok(())
        })
    }

    /// Sets options from typed text, or with `None` returns one to its default.
    ///
    /// If the plugin's component fails to activate with them, they stay set and the cause is returned.
    pub async fn configure(&self, name: &str, changes: &[(String, Option<String>)]) -> Result<Option<String>> {
        let record = self.view()?.find(name)?.record.clone();
        let package = self.runtime.package(&record, record.newest())?;
        let declared = &package.options;
        let parse = |(key, typed): &(String, Option<String>)| {
            let spec = declared
                .get(key)
                .with_context(|| format!("{name} has no option `{key}`; see `plugward plugin config {name}`"))?;
            let value = typed.as_ref().map(|typed| spec.parse(typed)).transpose();
            anyhow::Ok((key.clone(), value.map_err(|expected| anyhow!("the option `{key}` {expected}"))?))
        };
        let mut values = changes.iter().map(parse).collect::<Result<Vec<_>>>()?;
        // Where a bound secret goes may depend on the other options.
        values.sort_by_key(|(key, _)| declared[key].send_to.is_some());
        if values.iter().any(|(key, _)| !declared[key].sensitive) {
            self.check_may_weaken(name)?;
        }
        let options = changes.iter().map(|(key, _)| key.clone()).collect();
        let record = self.change(name, Action::Configured { options }, |record| {
            for (key, value) in values {
                let spec = &declared[&key];
                let slot = match (&spec.send_to, &value) {
                    (Some(binding), Some(value)) => bound::slot_for(&key, binding, value, &package, record)?,
                    _ => key.clone(),
                };
                let outdated = bound::slots_of(&key, record).into_iter().filter(|earlier| *earlier != slot);
                self.set_option(record, slot.clone(), value, spec.sensitive)?;
                outdated.into_iter().try_for_each(|earlier| self.set_option(record, earlier, None, true))?;
            }
            Ok(record.clone())
        })?;
        if !record.current.approves(MAIN) {
            return Ok(None);
        }
        // Other options may mean other guards.
        let registered = match self.register(&record, &record.current).await {
            Ok(registered) => registered,
            Err(error) => return Ok(Some(format!("{error:#}"))),
        };
        self.runtime.0.store.update_record(&record, |latest| {
            if latest.current.digest == record.current.digest {
                latest.current.registered = Some(registered);
            }
            Ok(None)
        })
    }

    /// Has running sessions leave the code that they began with for the plugin's current version. What
    /// they leave is forgotten, and cannot be rolled back to.
    pub fn move_sessions_on(&self, name: &str) -> Result<()> {
        let record = self.view()?.find(name)?.record.clone();
        self.runtime.0.store.update_record(&record, |record| {
            record.earlier.clear();
            Ok(())
        })
    }

    /// Uninstalls a plugin, with its approvals. Its data stays for a later install, unless `purge` is set.
    ///
    /// It fails while a plugin that is switched on needs this one.
    pub fn remove(&self, name: &str, purge: bool) -> Result<()> {
        self.check_may_weaken(name)?;
        let view = self.view()?;
        let record = view.find(name)?.record.clone();
        if let Source::Discovered { path } = &record.source {
            bail!(
                "{name} was found in {}; delete that folder, or run `plugward plugin disable {name}`",
                path.display()
            );
        }
        ensure!(record.source.is_installed(), "{name} stands for the hooks in settings files; delete them there");
        let running = view.visible.iter().filter(|plugin| plugin.is_enabled).map(|plugin| &*plugin.record);
        let dependents = needs::dependents(running, name).join(", ");
        ensure!(dependents.is_empty(), "{name} is needed by {dependents}; remove or disable that first");
        let store = &self.runtime.0.store;
        store.update(|records| {
            records.delete(&record)?;
            if purge { records.purge(&record) } else { Ok(()) }
        })?;
        self.runtime.audit().record(Entry::new(Action::Removed).about(name, record.current.digest))?;
        record.secrets.iter().try_for_each(|(key, vault)| store.secret(&record, key, *vault).delete())?;
        if purge {
            store.update(|records| store.finish_purge(records, &record.id()))?;
        }
        self.runtime.tidy();
        Ok(())
    }

    fn set_option(&self, record: &mut Record, key: String, value: Option<Value>, is_sensitive: bool) -> Result<()> {
        let store = &self.runtime.0.store;
        let earlier = record.secrets.remove(&key);
        record.options.0.remove(&key);
        match value {
            Some(value) if is_sensitive => {
                let vault = Vault::best(self.runtime.dirs());
                store.secret(record, &key, vault).write(&value)?;
                record.secrets.insert(key.clone(), vault);
            }
            Some(value) => drop(record.options.0.insert(key.clone(), value)),
            None => {}
        }
        let outdated = earlier.filter(|vault| record.secrets.get(&key) != Some(vault));
        outdated.map_or(Ok(()), |vault| store.secret(record, &key, vault).delete())
    }

    fn change<T>(&self, name: &str, action: Action, change: impl FnOnce(&mut Record) -> Result<T>) -> Result<T> {
        let record = self.view()?.find(name)?.record.clone();
        let result = self.runtime.0.store.update_record(&record, change)?;
        self.runtime.audit().record(Entry::new(action).about(name, record.current.digest))?;
        Ok(result)
    }
}
