//! The hooks that files declare: which of them match, and how long the agent waits for each.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use plugward_formats::hook::{self, Answer, Event, HookDefinition, Timing};
use plugward_formats::settings::Settings;
use plugward_sandbox::wasm::LogLine;
use plugward_sandbox::{Confinement, Failure};
use tokio::sync::Notify;
use tokio::time::{sleep_until, timeout_at};

use super::{Ending, Handler, Hook, Run, background};
use crate::Session;
use crate::plugins::Plugin;
use crate::policy::Tier;

impl Session {
    /// Adds the approved hooks of `plugin` that match `event`.
    pub(super) fn add_declared(&self, hooks: &mut Vec<Hook>, plugin: &Arc<Plugin>, settings: &Settings, event: &Event) {
        for (index, definition) in plugin.package.hooks.iter().enumerate() {
            let is_due = || !definition.once || self.claim_notice(&format!("{} ran {}", plugin.id, definition.id));
            if definition.check(event, self.places.home.as_deref()).is_ok()
                && plugin.version.approves(&definition.id)
                && !is_switched_off(settings, plugin, definition)
                && (plugin.is_imposed || !self.runtime.is_run_by_client(event, plugin, definition))
                && is_due()
            {
                hooks.push(Hook::declared(plugin, index));
            }
        }
    }
}

impl Hook {
    pub(super) fn declared(plugin: &Arc<Plugin>, index: usize) -> Self {
        let definition = &plugin.package.hooks[index];
        Self {
            plugin: plugin.clone(),
            id: definition.id.clone(),
            tier: tier(&definition.handler),
            is_guard: is_guard(plugin, definition),
            handler: Handler::Declared { index },
        }
    }
}

/// Whether the user's `disabledPluginHooks` names this hook.
pub(super) fn is_switched_off(settings: &Settings, plugin: &Plugin, definition: &HookDefinition) -> bool {
    let names_it = |entry: &String| match entry.split_once(':') {
        Some((event, matcher)) => event == definition.event && matcher == definition.matcher.to_string(),
        None => *entry == definition.event,
    };
    !plugin.is_imposed
        && settings.disabled_plugin_hooks.get(plugin.name()).is_some_and(|entries| entries.iter().any(names_it))
}

/// A hook that nobody waits for cannot stop anything.
pub(super) fn is_guard(plugin: &Plugin, definition: &HookDefinition) -> bool {
    (definition.is_guard() || plugin.is_managed()) && definition.timing == Timing::Awaited
}

pub(super) fn tier(handler: &hook::Handler) -> Tier {
    match handler {
        hook::Handler::Shell(_) | hook::Handler::Exec(_) => Tier::Process,
        hook::Handler::Http { .. } | hook::Handler::McpTool { .. } | hook::Handler::Model { .. } => Tier::Host,
    }
}

/// One run of a declared hook. It owns all that it needs, so that it can outlast its event.
#[derive(Clone)]
pub(super) struct Attempt {
    pub session: Session,
    pub plugin: Arc<Plugin>,
    pub event: Arc<Event>,
    pub confinement: Confinement,
    /// Signalled when a command says not to wait for it.
    pub announced: Arc<Notify>,
    /// Whether the `script` tier has taken its command.
    pub is_script: Arc<AtomicBool>,
    pub index: usize,
}

impl Attempt {
    pub fn new(session: &Session, plugin: &Arc<Plugin>, index: usize, event: &Arc<Event>) -> Self {
        let confinement = session.confinement(plugin);
        Self {
            session: session.clone(),
            plugin: plugin.clone(),
            event: event.clone(),
            confinement,
            announced: Arc::default(),
            is_script: Arc::default(),
            index,
        }
    }

    pub fn definition(&self) -> &HookDefinition {
        &self.plugin.package.hooks[self.index]
    }

    pub fn tier(&self) -> Tier {
        if self.is_script.load(Ordering::Relaxed) { Tier::Script } else { tier(&self.definition().handler) }
    }

    /// Its declared timeout, under the policy's cap.
    pub fn timeout(&self) -> Duration {
        self.definition().timeout.min(self.plugin.rights.ceiling.hook_time.unwrap_or(Duration::MAX))
    }

    /// Runs the hook, or leaves it running in the background.
    pub async fn run(self, deadline: Instant) -> Run {
        let (start, definition) = (Instant::now(), self.definition());
        // A session with no id has no later event to bring an answer to.
        let can_detach = !self.session.id().is_empty();
        // Nothing can wake an agent that has stopped, so a stop waits for the hooks that would.
        let holds_stop = matches!(definition.timing, Timing::Rewake { .. }) && background::is_stop(&self.event);
        let (ending, log) = if definition.timing == Timing::Awaited {
            self.wait(deadline, can_detach && !is_guard(&self.plugin, definition)).await
        } else if can_detach && !holds_stop {
            self.detach(self.clone().queue_in_background())
        } else {
            let (ending, log) = self.wait(deadline, false).await;
            (self.as_if_late(ending), log)
        };
        // A run that goes on may not have begun, and reports its own refusals when it ends.
        let (tier, refusals) = match ending {
            Ending::Detached => (self.session.foreseen_tier(&self.plugin, definition), Vec::new()),
            _ => (self.tier(), self.confinement.take_refusals()),
        };
        Run { tier, ending, refusals, log, micros: start.elapsed().as_micros() as u64 }
    }

    async fn wait(&self, deadline: Instant, may_announce: bool) -> (Ending, Vec<LogLine>) {
        let start = Instant::now();
        let share = self.session.runtime.0.hook_slots.share_of(&self.plugin).awaited;
        let Ok(slot) = timeout_at(deadline.into(), share.acquire_owned()).await else {
            let cause = "too many of its plugin's hooks were running until the event's deadline";
            return (Ending::Failed(Failure::Unavailable(cause.into())), Vec::new());
        };
        let attempt = self.clone();
        let mut running = Box::pin(async move {
            let _slot = slot;
            attempt.execute().await
        });
        tokio::select! {
            biased;
            () = self.announced.notified(), if may_announce => self.detach(running),
            ended = &mut running => ended,
            () = sleep_until(deadline.into()) => (Ending::Failed(Failure::TimedOut(start.elapsed())), Vec::new()),
        }
    }

    /// Runs the handler, and if that gives no verdict, the fallback.
    pub async fn execute(&self) -> (Ending, Vec<LogLine>) {
        let (mut ending, mut log) = (Ending::Answered(Answer::default()), Vec::new());
        for handler in self.definition().handlers() {
            ending = self.call(handler, &mut log).await;
            if matches!(ending, Ending::Answered(_)) {
                break;
            }
        }
        (ending, log)
    }

    async fn call(&self, handler: &hook::Handler, log: &mut Vec<LogLine>) -> Ending {
        match handler {
            hook::Handler::Shell(_) | hook::Handler::Exec(_) => {
                self.run_command(handler, log).await.unwrap_or_else(Ending::Failed)
            }
            hook::Handler::Http { url, headers, allowed_variables } => {
                self.post(url, headers, allowed_variables).await.into()
            }
            hook::Handler::McpTool { server, tool, input } => self.call_mcp_tool(server, tool, input).await.into(),
            hook::Handler::Model { prompt, model, uses_tools } => {
                self.ask_model(prompt, model.as_deref(), *uses_tools).await
            }
        }
    }

    async fn ask_model(&self, question: &str, model: Option<&str>, uses_tools: bool) -> Ending {
        let Some(judging) = self.session.ask_judge(&self.plugin, &self.event, question, model, uses_tools) else {
            return Ending::Declined("it asks a model, so it runs only in `plugward run`, `chat` and `serve`".into());
        };
        let limit = self.timeout();
        match tokio::time::timeout(limit, judging).await {
            Ok(judged) => judged.map_err(|error| Failure::Returned(format!("{error:#}"))).into(),
            Err(_) => Ending::Failed(Failure::TimedOut(limit)),
        }
    }

    /// The answer in what a handler gave back.
    pub fn read_output(&self, code: i32, stdout: &[u8], stderr: &[u8]) -> Result<Answer, Failure> {
        self.definition().read_output(&self.event, code, stdout, stderr).map_err(|cause| Failure::Returned(cause.0))
    }

    /// The value of `${user_config.KEY}`. Only here does a declared hook meet a sensitive option.
    pub fn option(&self, reference: &str) -> Option<String> {
        let key = reference.strip_prefix("user_config.")?;
        self.plugin.package.options.contains_key(key).then(|| self.plugin.options.text(key).unwrap_or_default())
    }
}
