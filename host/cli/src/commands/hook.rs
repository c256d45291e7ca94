//! `plugward hook`

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Subcommand;
use plugward_formats::daemon::Reply;
use plugward_formats::hook::{Client, read_event_bytes};
use plugward_runtime::hooks::ListedHook;
use plugward_runtime::scripts::Language;

use super::{Context, hook_trial, interpreters};
use crate::daemon::{Worker, answer, reply};

/// How long the sandbox gets to clear up after hooks that have ended, before any counts as still running.
const TIDYING: Duration = Duration::from_millis(20);

#[derive(Subcommand)]
pub enum Command {
    /// Read an event on standard input, and print the client's answer
    Run {
        /// The agent that sends the event
        #[arg(long, default_value = "claude")]
        client: Client,
        /// Run only the hooks in this skill's header
        #[arg(long)]
        skill: Option<String>,
    },
    /// List the hooks of enabled plugins
    List,
    /// Download and compile the interpreters that run Python and Node hooks in Wasm
    Prepare {
        /// Only python, or only node
        language: Option<Language>,
    },
    /// Run the event on standard input, and say what each hook did and why the others did not run
    Explain {
        /// Only this plugin's hooks, or only PLUGIN:HOOK
        only: Option<String>,
        /// The agent whose format the event is in
        #[arg(long, default_value = "claude")]
        client: Client,
    },
    /// Run saved events, and check the answers
    Test {
        /// Only this plugin's hooks, or only PLUGIN:HOOK
        only: Option<String>,
        /// A JSON file with an event or a list of them, each with an optional "expect"
        #[arg(long, value_name = "FILE")]
        fixture: PathBuf,
    },
}

pub async fn run(command: Command, context: &Context, worker: Option<Worker>) -> Result<ExitCode> {
    match command {
        Command::Run { client, skill } => {
            let event = read_event_bytes()?;
            let reply = match skill {
                None => answer(&context.runtime, client, context.output.json, &event, context.caller.clone()).await,
                Some(skill) => answer_for_skill(&skill, client, &event, context).await?,
            };
            let code = reply.print();
            finish_background(context, worker, reply.code).await;
            Ok(code)
        }
        Command::Prepare { language } => interpreters::prepare(context, language).map(|()| ExitCode::SUCCESS),
        Command::List => list(context).map(|()| ExitCode::SUCCESS),
        Command::Explain { only, client } => {
            hook_trial::explain(context, client, only.as_deref()).await.map(|()| ExitCode::SUCCESS)
        }
        Command::Test { only, fixture } => hook_trial::test(context, &fixture, only.as_deref()).await,
    }
}

async fn answer_for_skill(skill: &str, client: Client, event: &[u8], context: &Context) -> Result<Reply> {
    let event = Arc::new(client.parse_event(event)?);
    let session = context.runtime.session_of(&event, &context.caller).with_only_hooks_of(skill)?;
    let dispatch = session.dispatch_in_pieces(event.clone(), Instant::now() + client.patience(&event)).await;
    Ok(reply(client, context.output.json, &event, &dispatch))
}

/// Stays for the hooks that outlast the event, without keeping the agent waiting.
async fn finish_background(context: &Context, worker: Option<Worker>, code: u8) {
    if tokio::time::timeout(TIDYING, context.runtime.finish_background()).await.is_err() {
        // Whoever waits for the command may read the log next.
        _ = context.runtime.audit().flush();
        // If that fails, the agent only waits longer.
        _ = worker.map(|worker| worker.release(code));
        context.runtime.finish_background().await;
    }
}

fn list(context: &Context) -> Result<()> {
    let hooks = context.session().hooks()?;
    let row = |hook: &ListedHook| {
        [
            hook.plugin.clone(),
            hook.id.clone(),
            hook.event.clone().unwrap_or_else(|| "?".into()),
            hook.matcher.clone().unwrap_or_else(|| "*".into()),
            hook.tier.to_string(),
            if hook.guard { "guard" } else { "" }.into(),
            hook.state.to_string(),
        ]
    };
    let titles = ["PLUGIN", "HOOK", "EVENT", "MATCHER", "TIER", "KIND", "REVIEW"];
    context.output.show(&hooks, |page| page.listing(titles, hooks.iter().map(row), "No enabled plugin has a hook."))
}
