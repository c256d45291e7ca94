//! Switching off single skills, commands, agents, hooks and servers. The choice outlasts updates.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use plugward_formats::package::Package;

use super::{MAIN, PartState};
use crate::audit::{Action, Entry};
use crate::store::{Record, Switch, Version};
use crate::{Digest, Session};

impl Session {
    /// Switches parts of a plugin on or off, by ids such as `skill:deploy`, `hook:Stop:1` and `mcp:github`.
    pub fn set_parts_enabled(&self, name: &str, parts: &[String], enabled: bool) -> Result<()> {
        if !enabled {
            self.check_may_weaken(name)?;
        }
        let record = self.view()?.find(name)?.record.clone();
        let package = self.runtime.package(&record, &record.current)?;
        let (known, hooks) = (ids(&package, &record.current), hooks(&package, &record.current));
        self.runtime.0.store.update_record(&record, |record| {
            for part in parts {
                let was_off =
                    record.switched_off.extract_if(.., |switch| switch.id_in(&hooks) == Some(part)).count() > 0;
                // One that an update has dropped can still be switched on again.
                let is_known = known.contains(part) || enabled && was_off;
                if !is_known {
                    bail!("{name} has no part `{part}`; it has {}", Vec::from_iter(known).join(", "));
                }
                record.switched_off.extend((!enabled).then(|| Switch::new(part, &hooks)));
            }
            Ok(())
        })?;
        let action = Action::Switched { parts: parts.to_vec(), enabled };
        self.runtime.audit().record(Entry::new(action).about(name, record.current.digest))
    }
}

/// The ids, in this version, of what the user has switched off.
pub(super) fn switched_off(record: &Record, package: &Package, version: &Version) -> BTreeSet<String> {
    if record.switched_off.is_empty() {
        return BTreeSet::new();
    }
    let hooks = hooks(package, version);
    record.switched_off.iter().filter_map(|switch| switch.id_in(&hooks)).cloned().collect()
}

/// `version`, in which the parts that are off, and the parts of skills that are, do not run.
pub(super) fn apply(switched_off: &BTreeSet<String>, version: &Version) -> Version {
    let mut version = version.clone();
    for (id, part) in &mut version.parts {
        let covers = |off: &String| id == off || !off.starts_with("mcp:") && id.starts_with(&format!("{off}:"));
        if switched_off.iter().any(covers) {
            part.state = PartState::Off;
        }
    }
    version
}

fn ids(package: &Package, version: &Version) -> BTreeSet<String> {
    let skills = package.skills().into_iter().flatten().map(|skill| skill.id());
    let code_skills = version.registered.iter().flat_map(|it| &it.skills).map(|skill| format!("skill:{}", skill.name));
    let agents = package.agents().into_iter().flatten().map(|agent| format!("agent:{}", agent.name));
    let hooks = hooks(package, version).into_iter().map(|(id, _)| id);
    version.parts.keys().cloned().chain(skills).chain(code_skills).chain(agents).chain(hooks).collect()
}

/// Each hook's id, which is only its place in a list, and the digest of its definition.
fn hooks(package: &Package, version: &Version) -> Vec<(String, Digest)> {
    let declared = package.hooks.iter().map(|hook| (hook.id.clone(), Digest::of(&hook.definition)));
    let registered =
        version.registered.iter().flat_map(|registered| &registered.hooks).zip(1..).map(|(hook, number)| {
            (format!("{MAIN}:{number}"), Digest::of_pieces([&hook.event, hook.matcher.as_deref().unwrap_or_default()]))
        });
    declared.chain(registered).collect()
}
