//! The secrets of a plugin that are bound to a host.

use anyhow::{Context, Result, ensure};
use plugward_formats::binding::{Binding, SLOT_MARK};
use plugward_formats::options::as_text;
use plugward_formats::package::Package;
use plugward_sandbox::grant::Credential;
use serde_json::Value;

use super::options_in_force;
use crate::Runtime;
use crate::store::{Record, Vault};

/// A bound option that has a value for its present destination.
pub(super) struct Stored<'a> {
    pub key: &'a str,
    binding: &'a Binding,
    slot: String,
    vault: Vault,
}

pub(super) fn stored<'a>(package: &'a Package, record: &Record) -> Vec<Stored<'a>> {
    let bound = package.options.iter().filter_map(|(key, spec)| Some((key, spec.send_to.as_ref()?)));
    let find = |(key, binding): (&'a String, &'a Binding)| {
        let slot = binding.slot(key, &options_in_force(package, record))?;
        Some(Stored { key, binding, vault: *record.secrets.get(&slot)?, slot })
    };
    bound.filter_map(find).collect()
}

impl Runtime {
    /// The headers to add to the plugin's requests.
    pub(super) fn credentials(&self, package: &Package, record: &Record) -> Result<Vec<Credential>> {
        let mut credentials = Vec::new();
        for Stored { binding, slot, vault, .. } in stored(package, record) {
            let value = self.0.store.secret(record, &slot, vault).read()?;
            let destination = binding.destination(&options_in_force(package, record));
            credentials.extend(destination.zip(value).and_then(|(destination, value)| {
                Credential::new(destination, &binding.header, &format!("{}{}", binding.prefix, as_text(&value)))
            }));
        }
        Ok(credentials)
    }
}

/// The names in `record.secrets` of the values that `key` has had, for whatever destination.
pub(super) fn slots_of(key: &str, record: &Record) -> Vec<String> {
    let is_its = |slot: &&String| slot.split(SLOT_MARK).next() == Some(key);
    record.secrets.keys().filter(is_its).cloned().collect()
}

/// The name to store a new value of `key` under.
pub(super) fn slot_for(
    key: &str,
    binding: &Binding,
    value: &Value,
    package: &Package,
    record: &Record,
) -> Result<String> {
    ensure!(
        !as_text(value).contains(char::is_control),
        "the option `{key}` is sent in a header, so it must be one line"
    );
    let slot = binding.slot(key, &options_in_force(package, record));
    slot.with_context(|| {
        format!("the option `{key}` is sent to {}, which is not yet one host; set that first", binding.host)
    })
}
