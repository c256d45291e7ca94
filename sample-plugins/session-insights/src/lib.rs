//! `/insights`: a report on recent sessions, from their cached facets and with no model.

use std::collections::BTreeMap;

use plugward_sdk::sessions::{self, Facet};
use plugward_sdk::{Plugin, Result};

plugward_sdk::export!(register);

const USUAL_SESSIONS: usize = 50;

fn register(plugin: &mut Plugin) -> Result<()> {
    plugin.skill("insights", "Sums up the user's recent sessions.").argument_hint("[how many]").run(report);
    Ok(())
}

fn report(how_many: &str) -> Result<String> {
    let how_many =
        if how_many.is_empty() { USUAL_SESSIONS } else { how_many.parse().map_err(|_| "give a number of sessions")? };
    let mut facets = Vec::new();
    for id in sessions::list_ids()?.iter().take(how_many) {
        facets.extend(sessions::get_or_derive_facet(id)?);
    }
    let total = |count: fn(&Facet) -> u64| facets.iter().map(count).sum::<u64>();
    let in_sessions =
        |names: fn(&Facet) -> &Vec<String>| most_common(facets.iter().flat_map(names).map(|name| (name, 1)));
    Ok(format!(
        "Show the user this report.\n\n\
         - Sessions: {}, with {} turns in {} minutes\n\
         - Tools: {}\n\
         - Calls that failed or were denied: {}\n\
         - Skills: {}\n\
         - Files changed in most sessions: {}",
        facets.len(),
        total(|facet| facet.turns.into()),
        total(|facet| facet.duration_ms) / 60_000,
        most_common(facets.iter().flat_map(|facet| &facet.tool_counts).map(|(tool, count)| (tool, *count))),
        total(|facet| facet.tool_errors.into()),
        in_sessions(|facet| &facet.skills),
        in_sessions(|facet| &facet.files_changed),
    ))
}

fn most_common<'a>(counts: impl Iterator<Item = (&'a String, u32)>) -> String {
    let mut totals = BTreeMap::<_, u32>::new();
    counts.for_each(|(name, count)| *totals.entry(name).or_default() += count);
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let top: Vec<_> = totals.iter().take(5).map(|(name, count)| format!("{name} ({count})")).collect();
    if top.is_empty() { "none".into() } else { top.join(", ") }
}
