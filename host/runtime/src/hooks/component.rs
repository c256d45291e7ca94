//! The hooks that a plugin's component registers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use plugward_formats::hook::Event;
use plugward_sandbox::wasm::{self, Call};
use plugward_sandbox::{Confinement, Failure};

use super::{Handler, Hook, Trigger};
use crate::Session;
use crate::plugins::{Activated, MAIN, Main, Plugin};
use crate::policy::Tier;
use crate::services::PluginServices;

/// The longest that a component's hook may take, and how long it gets unless it asks for less.
const MAX_TIMEOUT: Duration = Duration::from_secs(30);

impl Main {
    /// Whether `event` could reach one of its hooks, as far as can be told without activating it.
    pub(super) fn may_hear(&self, event: &Event) -> bool {
        !self.declared_are_current || self.declared.iter().any(|trigger| trigger.matches(event))
    }
}

/// Adds the hooks of `plugin`'s component that match `event`, given how its activation went.
pub(super) fn add_matching(
    hooks: &mut Vec<Hook>,
    plugin: &Arc<Plugin>,
    main: &Main,
    activation: Result<Arc<Activated>, Failure>,
    event: &Event,
) {
    let hook = |id, is_guard, handler| Hook { plugin: plugin.clone(), id, tier: Tier::Wasm, is_guard, handler };
    let is_wanted = |index, trigger: &Trigger| trigger.matches(event) && !plugin.is_off(&id(index));
    match activation {
        Ok(activated) => {
            let matching = activated.triggers.iter().enumerate().filter(|(index, trigger)| is_wanted(*index, trigger));
            hooks.extend(matching.map(|(index, trigger)| {
                hook(id(index), trigger.declared.guard, Handler::Component { activated: activated.clone(), index })
            }));
        }
        Err(failure) => {
            let mut lost = main.declared.iter().enumerate().filter(|(index, trigger)| is_wanted(*index, trigger));
            // A required plugin that no user approved has no record of its guards.
            let is_unknown = plugin.is_imposed && !main.declared_are_current;
            hooks.push(hook(
                MAIN.into(),
                is_unknown || lost.any(|(_, trigger)| trigger.declared.guard),
                Handler::Failed(failure),
            ));
        }
    }
}

pub(super) fn id(index: usize) -> String {
    format!("{MAIN}:{}", index + 1)
}

pub(super) fn call(
    session: &Session,
    plugin: &Arc<Plugin>,
    confinement: Confinement,
    hook: &wasm::Hook,
    deadline: Instant,
) -> Call {
    let most = MAX_TIMEOUT.min(plugin.rights.ceiling.hook_time.unwrap_or(MAX_TIMEOUT));
    Call {
        confinement,
        options: plugin.options.clone(),
        services: Arc::new(PluginServices { session: session.clone(), plugin: plugin.clone() }),
        timeout: hook.timeout_ms.map_or(most, |asked| Duration::from_millis(asked.into()).min(most)),
        deadline,
    }
}
