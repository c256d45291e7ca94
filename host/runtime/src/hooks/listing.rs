//! The hooks that apply to a session, listed without running anything.

use anyhow::Result;
use plugward_formats::hook::Matcher;
use serde::Serialize;

use super::{component, declared};
use crate::Session;
use crate::plugins::{MAIN, PartState, Plugin};
use crate::policy::Tier;

/// A hook of an enabled plugin.
#[derive(Debug, Clone, Serialize)]
pub struct ListedHook {
    /// The plugin that it belongs to.
    pub plugin: String,
    /// Its id within the plugin.
    pub id: String,
    /// Its event. A component names its events only once it is approved and has activated.
    pub event: Option<String>,
    /// Which tools, or other subjects, it is called for.
    pub matcher: Option<String>,
    /// How it runs.
    pub tier: Tier,
    /// Whether the action is denied if it gives no verdict.
    pub guard: bool,
    /// The user's decision on it.
    pub state: PartState,
}

impl Session {
    /// Every hook of every enabled plugin, whether or not it is approved.
    pub fn hooks(&self) -> Result<Vec<ListedHook>> {
        let view = self.view()?;
        Ok(view
            .plugins
            .iter()
            .flat_map(|plugin| [component_hooks(plugin), declared_hooks(self, plugin)].concat())
            .collect())
    }
}

fn declared_hooks(session: &Session, plugin: &Plugin) -> Vec<ListedHook> {
    let listed = plugin.package.hooks.iter().map(|hook| ListedHook {
        plugin: plugin.name().to_owned(),
        id: hook.id.clone(),
        event: Some(hook.event.clone()),
        matcher: (!matches!(hook.matcher, Matcher::All)).then(|| hook.matcher.to_string()),
        tier: session.foreseen_tier(plugin, hook),
        guard: declared::is_guard(plugin, hook),
        state: plugin.version.parts.get(&hook.id).map_or(PartState::Waiting, |part| part.state),
    });
    listed.collect()
}

fn component_hooks(plugin: &Plugin) -> Vec<ListedHook> {
    let Some(state) = plugin.version.parts.get(MAIN).map(|part| part.state) else { return Vec::new() };
    let unknown = ListedHook {
        plugin: plugin.name().to_owned(),
        id: MAIN.into(),
        event: None,
        matcher: None,
        tier: Tier::Wasm,
        guard: false,
        state,
    };
    let Some(registered) = &plugin.version.registered else { return vec![unknown] };
    let listed = registered.hooks.iter().enumerate().map(|(index, hook)| ListedHook {
        id: component::id(index),
        event: Some(hook.event.clone()),
        matcher: hook.matcher.clone(),
        guard: hook.guard,
        state: if plugin.is_off(&component::id(index)) { PartState::Off } else { state },
        ..unknown.clone()
    });
    listed.collect()
}
