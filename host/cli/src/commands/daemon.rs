//! `plugward daemon`

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Context;
use crate::daemon;

#[derive(Subcommand)]
pub enum Command {
    /// Say whether the daemon is running
    Status,
    /// Stop it, once it has answered the events in hand. The next event starts it again
    Stop,
    /// Serve the listening socket on standard input. plugward-hook does this when it needs to
    #[command(hide = true)]
    Run,
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    let (dirs, output) = (context.runtime.dirs(), context.output);
    match command {
        Command::Status => {
            let pid = daemon::running(dirs).first().map(daemon::Running::pid);
            output.show(&json!({"running": pid.is_some(), "pid": pid}), |page| match pid {
                Some(pid) => page.line(format!("The daemon is running, as process {pid}.")),
                None => page.line("The daemon is not running. The next event starts it."),
            })
        }
        Command::Stop => {
            let running = daemon::running(dirs);
            running.iter().try_for_each(daemon::Running::stop)?;
            let stopped = !running.is_empty();
            output.show(&json!({"stopped": stopped}), |page| {
                page.line(if stopped { "Stopped the daemon." } else { "The daemon was not running." })
            })
        }
        Command::Run => daemon::serve(&context.runtime).await,
    }
}
