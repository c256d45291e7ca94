//! Names that every client accepts, and that stay the same from one session to the next.

use std::collections::HashMap;

use rmcp::model;

use super::{Route, Tool};
use crate::Digest;

/// The server that agents know plugward's own tools by.
const OWN_SERVER: &str = "plugward";

/// How many hex digits tell a shortened name from its neighbours.
const MARK_LENGTH: usize = 8;

impl Tool {
    /// A tool that plugward itself serves.
    pub(super) fn own(plugin: Option<&str>, definition: model::Tool, route: Route) -> Self {
        let short_name = joined(plugin.into_iter().chain([&*definition.name]));
        let full_name = joined(["mcp", OWN_SERVER, &short_name]);
        Self { full_name, short_name, definition, plugin: plugin.map(str::to_owned), route }
    }
}

/// Joins the parts of a name as Claude Code does, with `_` for each character that a model's API refuses.
pub(super) fn joined<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let name = parts.into_iter().collect::<Vec<_>>().join("__");
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// A name of at most `max_length` for each tool, no two alike. One that is too long, or that two
/// tools would share, loses its middle and ends in a mark that depends on that tool alone.
pub fn distinct_names(tools: &[Tool], wanted: impl Fn(&Tool) -> &str, max_length: usize) -> Vec<String> {
    let mut claims: HashMap<&str, usize> = HashMap::new();
    tools.iter().for_each(|tool| *claims.entry(wanted(tool)).or_default() += 1);
    let name = |tool| match wanted(tool) {
        name if name.len() <= max_length && claims[name] == 1 => name.to_owned(),
        name => marked(name, tool, max_length),
    };
    tools.iter().map(name).collect()
}

fn marked(name: &str, tool: &Tool, max_length: usize) -> String {
    let mark = Digest::of_pieces([&*tool.full_name, tool.route.owner(), &tool.definition.name]).hex();
    let room = max_length.saturating_sub(MARK_LENGTH + 1);
    // The end is the tool's own name, which tells a model the most.
    let (head, tail) = if name.len() <= room { (name.len(), 0) } else { (room / 3, room - room / 3) };
    format!("{}{}_{}", &name[..head], &name[name.len() - tail..], &mark[..MARK_LENGTH])
}

impl Route {
    /// What tells this source of tools from every other.
    fn owner(&self) -> &str {
        match self {
            Self::Component(owner) | Self::CodeSkill(owner) | Self::Server(owner) => owner,
            Self::Skills(_) => OWN_SERVER,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(tools: &[(&str, &str)], max_length: usize) -> Vec<String> {
        let tool = |&(plugin, name): &(&str, &str)| {
            let definition = model::Tool::new(name.to_owned(), "", model::JsonObject::new());
            Tool::own(Some(plugin), definition, Route::Component(plugin.into()))
        };
        distinct_names(&tools.iter().map(tool).collect::<Vec<_>>(), |tool| &tool.short_name, max_length)
    }

    #[test]
    fn tools_that_would_share_a_name_both_give_it_up_in_any_order() {
        let (a, b, c) = (("a", "b__c"), ("a__b", "c"), ("a", "é.x"));
        let (forward, backward) = (names(&[a, b, c], 64), names(&[b, a], 64));
        assert!(forward[0].starts_with("a__b__c_") && forward[0] != forward[1], "{forward:?}");
        assert_eq!(forward, [&backward[1], &backward[0], "a____x"]);
    }

    #[test]
    fn a_long_name_keeps_both_its_ends() {
        let name = &names(&[("warehouse-inventory", "count_items_in_stock")], 30)[0];
        assert!(name.len() == 30 && name.starts_with("warehouitems_in_stock_"), "{name}");
    }
}
