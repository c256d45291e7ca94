//! The record of one part that the user switched off.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Digest;

/// An update can renumber hooks. So a hook is also known by its definition, lest another go off in its place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Switch {
    id: String,
    definition: Option<Digest>,
    /// The definitions of the hooks beside it.
    others: BTreeSet<Digest>,
}

impl Switch {
    /// `hooks` are the plugin's, by id and definition.
    pub fn new(id: &str, hooks: &[(String, Digest)]) -> Self {
        let definition = hooks.iter().find(|(other, _)| other == id).map(|(_, definition)| *definition);
        let others = hooks.iter().map(|(_, other)| *other).filter(|other| definition.is_some_and(|own| own != *other));
        Self { id: id.to_owned(), definition, others: others.collect() }
    }

    /// Its id in a version that has these hooks, unless it is gone and another has its number.
    pub fn id_in<'a>(&'a self, hooks: &'a [(String, Digest)]) -> Option<&'a String> {
        let in_its_place = hooks.iter().find(|(id, _)| *id == self.id);
        let unchanged = in_its_place.into_iter().chain(hooks).find(|(_, other)| Some(*other) == self.definition);
        let is_displaced = in_its_place.is_some_and(|(_, other)| self.others.contains(other));
        unchanged.map(|(id, _)| id).or((!is_displaced).then_some(&self.id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_follows_its_hook_and_never_passes_to_a_neighbour() {
        let hooks = |definitions: &[&str]| -> Vec<_> {
            definitions.iter().zip(1..).map(|(text, number)| (format!("hook:{number}"), Digest::of(text))).collect()
        };
        let switch = Switch::new("hook:1", &hooks(&["noisy", "guard"]));
        let id_in = |definitions| switch.id_in(&hooks(definitions)).cloned();
        assert_eq!(id_in(&["guard", "noisy"]).unwrap(), "hook:2");
        assert_eq!(id_in(&["edited", "guard"]).unwrap(), "hook:1");
        assert_eq!(id_in(&["guard"]), None);
    }
}
