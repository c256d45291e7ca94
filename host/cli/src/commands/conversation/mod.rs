//! `plugward run`, `plugward chat` and `plugward serve`

mod chat;
mod completion;
mod terminal;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use plugward_formats::tool::{CallRule, RuleAction, ToolRule};
use plugward_runtime::conversation::{Conversation, Ending, Reply, Resume, Setup, acp};
use serde_json::json;

pub use chat::chat;

use super::Context;
use terminal::Terminal;

/// The exit code of a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct SetupArgs {
    /// Such as claude-sonnet-5-6, gpt-5.5, gemini-2.5-pro, or any name for the server at OPENAI_BASE_URL
    #[arg(long, short)]
    model: Option<String>,
    /// Run these calls without asking, such as Edit or 'Bash(cargo test *)'
    #[arg(long, value_name = "RULE")]
    allow: Vec<ToolRule>,
    /// Never run these calls
    #[arg(long, value_name = "RULE")]
    deny: Vec<ToolRule>,
    /// Instructions that follow the base prompt, in place of AFK.md
    #[arg(long, value_name = "TEXT")]
    system_prompt: Option<String>,
    /// More MCP servers, which beat all others of their name
    #[arg(long, value_name = "FILE")]
    mcp_config: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct ChatArgs {
    #[command(flatten)]
    setup: SetupArgs,
    /// Go on with the session of this id
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// Go on with this project's last session
    #[arg(long, short, conflicts_with = "resume")]
    r#continue: bool,
}

#[derive(clap::Args)]
pub struct RunArgs {
    /// What to do, or /skill and its arguments. With - it is read from standard input
    prompt: String,
    #[command(flatten)]
    chat: ChatArgs,
}

impl From<SetupArgs> for Setup {
    fn from(args: SetupArgs) -> Self {
        let rules = [("--allow", RuleAction::Allow, args.allow), ("--deny", RuleAction::Deny, args.deny)];
        let rules = rules.into_iter().flat_map(|(id, action, conditions)| {
            conditions.into_iter().map(move |condition| CallRule { id: id.into(), condition, action, reason: None })
        });
        Self {
            model: args.model,
            instructions: args.system_prompt,
            mcp_configs: args.mcp_config,
            rules: rules.collect(),
            ..Self::default()
        }
    }
}

pub async fn run(args: RunArgs, context: &Context) -> Result<ExitCode> {
    let prompt = if args.prompt == "-" {
        io::read_to_string(io::stdin()).context("cannot read the prompt")?
    } else {
        args.prompt
    };
    let terminal = Arc::new(Terminal::new(context.output));
    let mut conversation = open(args.chat, context, terminal.clone()).await?;
    let id = conversation.session().id().to_owned();
    let reply = turn(&mut conversation, &prompt, &terminal).await;
    let is_stored = !conversation.said()?.is_empty();
    conversation.end().await?;
    let resume = format!("go on with `plugward run --resume {id} PROMPT`");
    let reply = match reply {
        Ok(Some(reply)) => reply,
        Ok(None) => return Ok(INTERRUPTED.into()),
        Err(error) if is_stored => anyhow::bail!("{error:#}\nNothing is lost; {resume}"),
        Err(error) => return Err(error),
    };
    context.output.show(&json!({"session": id, "ending": reply.ending, "text": reply.text}), |_| {})?;
    Ok(if reply.ending == Ending::Done { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub async fn serve(args: SetupArgs, context: &Context) -> Result<()> {
    acp::serve_stdio(context.runtime.clone(), args.into(), context.caller.clone()).await
}

async fn open(args: ChatArgs, context: &Context, terminal: Arc<Terminal>) -> Result<Conversation> {
    let resume = args.resume.as_deref().map(Resume::Id).or(args.r#continue.then_some(Resume::Latest));
    context.runtime.converse(resume, args.setup.into(), &context.caller, terminal).await
}

/// Runs one turn, or gives `None` if Ctrl-C cancels it.
async fn turn(conversation: &mut Conversation, prompt: &str, terminal: &Terminal) -> Result<Option<Reply>> {
    let reply = tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => Ok(None),
        reply = conversation.prompt(prompt) => reply.map(Some),
    };
    terminal.end_line();
    match &reply {
        Ok(None) => terminal.notice("cancelled"),
        Ok(Some(Reply { ending: Ending::OutOfTokens, .. })) => {
            terminal.notice("the answer was cut at the model's limit")
        }
        Ok(Some(Reply { ending: Ending::OutOfSteps | Ending::Stopped, text })) => terminal.notice(text),
        _ => {}
    }
    reply
}
