//! The commands, one module each.

mod agent;
mod audit;
mod batch;
mod clients;
mod completions;
mod console;
mod conversation;
mod daemon;
mod doctor;
mod hook;
mod hook_trial;
mod interpreters;
mod lock;
mod marketplace;
mod mcp;
mod plugin;
mod policy;
mod schema;
mod skill;
mod trust;

use std::ffi::OsStr;
use std::process::{self, ExitCode, Stdio};

use anyhow::Result;
use clap::Subcommand;
use plugward_formats::dirs::Dirs;
use plugward_runtime::sandbox::wasm::Allocation;
use plugward_runtime::{Caller, Config, Runtime, Session};
use tokio::runtime::Builder;

use crate::daemon::Worker;
use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Install, review and manage plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Add, search and update catalogs of plugins
    #[command(subcommand)]
    Marketplace(marketplace::Command),
    /// Pin your plugins' exact bytes in this project's plugward.lock
    Lock(lock::Args),
    /// Install exactly what this project's plugward.lock pins
    Sync(batch::Approving),
    /// Run the hooks for an event, or list, explain or test them
    #[command(subcommand)]
    Hook(hook::Command),
    /// List, read and try skills and commands
    #[command(subcommand)]
    Skill(skill::Command),
    /// List and read named agents
    #[command(subcommand)]
    Agent(agent::Command),
    /// Use MCP servers, or be one
    Mcp(mcp::Args),
    /// Make Claude Code, Codex or Gemini CLI use your plugins, in the sandbox
    Connect(clients::Args),
    /// Take plugward out of a client again
    Disconnect(clients::Args),
    /// Move a client's own plugins into the sandbox
    Import(clients::ImportArgs),
    /// Have an agent carry out a prompt, with your extensions
    Run(conversation::RunArgs),
    /// Talk with an agent
    Chat(conversation::ChatArgs),
    /// Let an editor drive agents, by the Agent Client Protocol on standard input and output
    Serve(conversation::SetupArgs),
    /// Let a project contribute its own extensions
    Trust(trust::Args),
    /// Open a page for editing skills, reviewing plugins and watching hooks
    Console(console::Args),
    /// Check the administrator's policy, or ask what it decides
    #[command(subcommand)]
    Policy(policy::Command),
    /// Show, verify or export the log of changes of rights, verdicts and refusals
    Audit(audit::Args),
    /// Print the JSON Schema of a kind of file
    Schema { file: schema::File },
    /// Print the script that lets a shell complete plugward's commands
    Completions { shell: clap_complete::Shell },
    /// Check that this machine can run and confine plugins
    Doctor,
    /// Manage the process that answers plugward-hook
    #[command(subcommand)]
    Daemon(daemon::Command),
}

impl Command {
    /// Whether connected clients may be out of date after it.
    fn may_change_plugins(&self) -> bool {
        use Command::*;
        !matches!(
            self,
            Audit(_)
                | Completions { .. }
                | Connect(_)
                | Daemon(_)
                | Disconnect(_)
                | Doctor
                | Hook(_)
                | Policy(_)
                | Schema { .. }
                | Skill(_)
        )
    }
}

/// What every command works with.
pub struct Context {
    pub runtime: Runtime,
    pub caller: Caller,
    pub output: Output,
}

impl Context {
    /// The session of a command run in the working folder.
    pub fn session(&self) -> Session {
        self.runtime.transient_session(&self.caller)
    }

    /// Shows a page in the user's browser. Print its address too, so that one which does not start costs nothing.
    pub fn browse(&self, page: impl AsRef<OsStr>) {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        if let Some(browser) = self.caller.environment.get("BROWSER").or(self.output.can_ask().then_some(opener)) {
            let mut browser = process::Command::new(browser);
            _ = browser.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        }
    }
}

pub fn run(command: Command, output: Output) -> Result<ExitCode> {
    let is_daemon = matches!(command, Command::Daemon(daemon::Command::Run));
    let (allocation, mut executor) = match &command {
        Command::Daemon(daemon::Command::Run) | Command::Run(_) | Command::Chat(_) | Command::Serve(_) => {
            (Allocation::Pooled, Builder::new_multi_thread())
        }
        // One client waits for each answer, and waking another thread would take longer than most calls.
        Command::Mcp(args) if args.serves() => (Allocation::Pooled, Builder::new_current_thread()),
        _ => (Allocation::OnDemand, Builder::new_current_thread()),
    };
    if is_daemon {
        crate::daemon::detach();
    }
    // Where no process can be made, the command itself waits for background hooks.
    let worker = matches!(command, Command::Hook(hook::Command::Run { .. })).then(Worker::fork).and_then(Result::ok);
    let runtime = Runtime::new(Config { allocation, ..Config::new(Dirs::from_env()?) });
    let context = Context { runtime, caller: Caller::this_process(), output };
    let executor = executor.enable_all().build()?;
    let changes_plugins = command.may_change_plugins();
    let result = executor.block_on(execute(command, &context, worker));
    if changes_plugins && let Err(error) = executor.block_on(context.runtime.follow_changes(&context.caller)) {
        output.warn(format!("{error:#}"));
    }
    executor.block_on(interpreters::prepare_wanted(&context));
    // A command has already answered, and must not fail for what it could not log.
    _ = context.runtime.audit().flush();
    executor.shutdown_background();
    result
}

async fn execute(command: Command, context: &Context, worker: Option<Worker>) -> Result<ExitCode> {
    match command {
        Command::Plugin(command) => plugin::run(command, context).await?,
        Command::Marketplace(command) => marketplace::run(command, context).await?,
        Command::Lock(args) => lock::lock(&args, context)?,
        Command::Sync(approving) => lock::sync(approving, context).await?,
        Command::Hook(command) => return hook::run(command, context, worker).await,
        Command::Skill(command) => skill::run(command, context).await?,
        Command::Agent(command) => agent::run(command, context).await?,
        Command::Mcp(args) => return mcp::run(args, context).await,
        Command::Connect(args) => clients::connect(&args, context).await?,
        Command::Disconnect(args) => clients::disconnect(&args, context).await?,
        Command::Import(args) => clients::import(&args, context).await?,
        Command::Run(args) => return conversation::run(args, context).await,
        Command::Chat(args) => conversation::chat(args, context).await?,
        Command::Serve(args) => conversation::serve(args, context).await?,
        Command::Trust(args) => trust::run(&args, context)?,
        Command::Console(args) => console::run(&args, context).await?,
        Command::Policy(command) => policy::run(command, context)?,
        Command::Audit(args) => audit::run(args, context).await?,
        Command::Schema { file } => schema::run(file)?,
        Command::Completions { shell } => completions::run(shell)?,
        Command::Doctor => return doctor::run(context).await,
        Command::Daemon(command) => daemon::run(command, context).await?,
    }
    Ok(ExitCode::SUCCESS)
}
