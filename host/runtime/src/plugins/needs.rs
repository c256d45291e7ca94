//! Whether the plugins that others depend on are there, in versions that will do.

use std::collections::HashMap;

use anyhow::{Context, Error, Result, ensure};
use plugward_formats::marketplace::VersionRange;
use plugward_formats::package::Dependency;

use crate::store::Record;

/// The first of `arriving` that lacks a plugin that it needs, or whose version another plugin cannot use.
pub(super) fn first_unmet_need(known: &[Record], arriving: &[&Record]) -> Option<(usize, Error)> {
    let staying: Vec<_> = known.iter().filter(|record| arriving.iter().all(|it| it.name != record.name)).collect();
    let all: HashMap<&str, &Record> = staying.iter().chain(arriving).map(|record| (&*record.name, *record)).collect();
    let unmet = |record: &Record| {
        let dependents = staying.iter().flat_map(|other| needs_of(other)).filter(|(_, need)| need.name == record.name);
        needs_of(record).chain(dependents).find_map(|(who, need)| check(who, need, all.get(&*need.name).copied()).err())
    };
    // Nothing can be fetched for a plugin that was only found, so it loads as it is.
    let mut installed = arriving.iter().enumerate().filter(|(_, record)| record.source.is_installed());
    installed.find_map(|(index, record)| Some((index, unmet(record)?)))
}

/// The other plugins among `known` that need the one of this name.
pub(super) fn dependents<'a>(known: impl Iterator<Item = &'a Record>, name: &str) -> Vec<&'a str> {
    let needs = known.filter(|record| record.name != name).flat_map(needs_of);
    needs.filter(|(_, need)| need.name == name).map(|(dependent, _)| dependent).collect()
}

fn needs_of(record: &Record) -> impl Iterator<Item = (&str, &Dependency)> {
    record.newest().needs.iter().map(|need| (&*record.name, need))
}

fn check(dependent: &str, need: &Dependency, found: Option<&Record>) -> Result<()> {
    let Dependency { name, version: range, marketplace } = need;
    let from = marketplace.as_ref().map(|marketplace| format!("@{marketplace}")).unwrap_or_default();
    let found = found.with_context(|| format!("{dependent} needs {name}{from}; install that first"))?;
    let Some(range) = range else { return Ok(()) };
    let label = found.newest().label.as_deref().unwrap_or("one without a version");
    let will_do = range.parse::<VersionRange>().map_err(Error::msg)?.contains(label);
    ensure!(will_do, "{dependent} needs {name} {range}, and cannot use {label}");
    Ok(())
}
