//! `plugward console`

use anyhow::Result;
use plugward_runtime::Session;
use plugward_runtime::console::Console;
use serde_json::json;

use super::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1. The default is any that is free
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
}

pub async fn run(args: &Args, context: &Context) -> Result<()> {
    let console = context.session().serve_console(args.port, &context.caller).await?;
    context.output.show(&json!({"url": console.url}), |page| {
        page.line(format!("The console is at {}", console.url));
        page.line("That address is its key, so keep it to yourself. Ctrl-C stops it.");
    })?;
    if !args.no_open {
        context.browse(console.doorway());
    }
    Ok(tokio::signal::ctrl_c().await?)
}

/// Opens the console beside a chat. It is started once, and lasts as long as `console`.
pub async fn open(console: &mut Option<Console>, session: &Session, context: &Context) -> Result<()> {
    let console = match console {
        Some(console) => console,
        None => console.insert(session.serve_console(0, &context.caller).await?),
    };
    context.browse(console.doorway());
    context.output.show(&console.url, |page| page.line(format!("Edit skills at {}", console.url)))
}
