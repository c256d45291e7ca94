//! `plugward mcp`

mod call;
mod list;
mod login;
mod serve;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use plugward_runtime::Session;

use super::Context;

#[derive(clap::Args)]
pub struct Args {
    /// A file of further servers, which replace those of the same names
    #[arg(long, global = true, value_name = "FILE")]
    mcp_config: Vec<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start the MCP servers, and show their state and their tools
    List(list::Args),
    /// Call a tool, and print its result
    Call(call::Args),
    /// Sign in to a remote server
    Login(login::Args),
    /// Forget the login to a remote server
    Logout {
        /// The server's name
        server: String,
    },
    /// Review and accept the tools that a plugin's server has changed
    Approve {
        /// The server's name
        server: String,
    },
    /// Offer tools and skills to an MCP client
    Serve(serve::Args),
}

impl Args {
    pub fn serves(&self) -> bool {
        matches!(self.command, Command::Serve(_))
    }
}

pub async fn run(args: Args, context: &Context) -> Result<ExitCode> {
    // A client may start its servers in any folder, and then says where its project is.
    let project = context.caller.environment.get("CLAUDE_PROJECT_DIR").filter(|_| args.serves()).map(Path::new);
    let start = project.filter(|folder| folder.is_absolute() && folder.is_dir()).unwrap_or(&context.caller.cwd);
    let session = context.runtime.session("", None, start, &context.caller);
    args.mcp_config.iter().try_for_each(|file| session.add_mcp_config(file))?;
    let result = execute(args.command, &session, context).await;
    session.stop_mcp_servers().await;
    result
}

async fn execute(command: Command, session: &Session, context: &Context) -> Result<ExitCode> {
    match command {
        Command::List(args) => return list::run(&args, session, context.output).await,
        Command::Call(args) => return call::run(args, session, context.output).await,
        Command::Login(args) => login::run(&args, session, context).await?,
        Command::Logout { server } => login::forget(&server, session, context.output)?,
        Command::Approve { server } => list::approve(&server, session, context.output).await?,
        Command::Serve(args) => serve::run(args, session, context).await?,
    }
    Ok(ExitCode::SUCCESS)
}
