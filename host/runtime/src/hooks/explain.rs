//! One event run on trial: what each hook answered, and why the others did not hear it.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use plugward_formats::hook::{Event, Mismatch};
use serde::Serialize;

use super::dispatch::may_hook;
use super::{Dispatch, ListedHook, declared};
use crate::plugins::PartState;
use crate::policy::Action;
use crate::session::View;
use crate::{Caller, Runtime, Session};

/// A verdict, with an account of every hook.
#[derive(Debug, Serialize)]
pub struct Explanation {
    /// The verdict, and the hooks that ran.
    #[serde(flatten)]
    pub dispatch: Dispatch,
    /// The hooks that did not.
    pub skipped: Vec<Skipped>,
}

/// A hook that did not hear an event.
#[derive(Debug, Serialize)]
pub struct Skipped {
    /// The plugin that it belongs to.
    pub plugin: String,
    /// Its id within the plugin, or `*` for all of the plugin's hooks.
    pub id: String,
    /// Why not.
    pub reason: String,
}

/// Marks a session whose events are being explained.
pub(crate) struct Trial {
    only: Option<String>,
}

impl Runtime {
    /// Really runs the hooks for an event, but in a session of its own, so that it uses up no notice
    /// and waits for background hooks too. `only` is `PLUGIN` or `PLUGIN:HOOK`.
    pub async fn explain(&self, event: Event, caller: &Caller, only: Option<&str>) -> Result<Explanation> {
        let start = event.cwd.as_deref().map(Path::new).filter(|folder| folder.is_absolute() && folder.is_dir());
        let mut session = self.session("", event.transcript_path.as_deref(), start.unwrap_or(&caller.cwd), caller);
        session.trial = Some(Arc::new(Trial { only: only.map(Into::into) }));
        let view = session.view()?;
        let mut listed = session.hooks()?;
        listed.retain(|hook| session.includes(&hook.plugin, &hook.id));
        if let Some(only) = only {
            ensure!(!listed.is_empty(), "`{only}` names no hook of an enabled plugin; see `plugward hook list`");
        }

        let event = Arc::new(event);
        let dispatch = session.dispatch_in_pieces(event.clone(), Instant::now() + caller.patience).await;
        let has_run =
            |hook: &ListedHook| dispatch.hooks.iter().any(|ran| ran.plugin == hook.plugin && ran.id == hook.id);
        let unheard = listed.into_iter().filter(|hook| !has_run(hook)).map(|hook| Skipped {
            reason: session.why_skipped(&view, &hook, &event),
            plugin: hook.plugin,
            id: hook.id,
        });
        let disabled = view.visible.iter().filter(|plugin| !plugin.is_enabled && only.is_none()).map(|plugin| {
            Skipped { plugin: plugin.record.name.clone(), id: "*".into(), reason: "its plugin is disabled".into() }
        });
        Ok(Explanation { skipped: unheard.chain(disabled).collect(), dispatch })
    }
}

impl Session {
    /// Whether this hook is to run at all. Only a trial leaves any out.
    pub(super) fn includes(&self, plugin: &str, id: &str) -> bool {
        let only = self.trial.as_ref().and_then(|trial| trial.only.as_deref());
        only.is_none_or(|only| only == plugin || only.split_once(':') == Some((plugin, id)))
    }

    fn why_skipped(&self, view: &View, hook: &ListedHook, event: &Event) -> String {
        let settings = &view.snapshot.settings;
        let plugin =
            view.plugins.iter().find(|plugin| plugin.name() == hook.plugin).expect("it was listed from this view");
        let definition = plugin.package.hooks.iter().find(|definition| definition.id == hook.id);
        let matcher = hook.matcher.as_deref().unwrap_or("*");
        match (&hook.event, definition) {
            (Some(own), _) if *own != event.name => format!("it is for {own}"),
            _ if hook.state == PartState::Waiting => {
                format!("it waits for review; see `plugward plugin approve {}`", hook.plugin)
            }
            _ if hook.state != PartState::Approved => format!("it is {}", hook.state),
            _ if !plugin.is_imposed && !view.snapshot.policy.permits(Action::RunHooks(&hook.plugin)) => {
                "the administrator's policy allows only managed hooks".into()
            }
            _ if !may_hook(view, &hook.plugin) => "`enablePluginHooks` is false in your settings".into(),
            (_, Some(definition)) if declared::is_switched_off(settings, plugin, definition) => {
                "`disabledPluginHooks` names it in your settings".into()
            }
            (_, Some(definition))
                if definition.check(event, self.places.home.as_deref()) == Err(Mismatch::Condition) =>
            {
                format!(
                    "its `if` does not hold: {}",
                    definition.condition.as_ref().map(ToString::to_string).unwrap_or_default()
                )
            }
            (_, None) if let Err(refusal) = self.grant_of(plugin).check_event(&event.name) => refusal.to_string(),
            _ => format!("its matcher `{matcher}` does not match `{}`", event.subject.as_deref().unwrap_or_default()),
        }
    }
}
