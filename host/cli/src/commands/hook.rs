//! `plugward hook`

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use plugward_formats::hook::{Client, read_event_bytes};
use plugward_runtime::hooks::ListedHook;

use super::Context;
use crate::daemon::answer;

#[derive(Subcommand)]
pub enum Command {
    /// Read an event on standard input, and print the client's answer
    Run {
        /// The agent that sends the event
        #[arg(long, default_value = "claude")]
        client: Client,
    },
    /// List the hooks of enabled plugins
    List,
}

pub async fn run(command: Command, context: &Context) -> Result<ExitCode> {
    match command {
        Command::Run { client } => {
            let reply =
                answer(&context.runtime, client, context.output.json, &read_event_bytes()?, context.caller.clone())
                    .await;
            Ok(reply.print())
        }
        Command::List => list(context).map(|()| ExitCode::SUCCESS),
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
