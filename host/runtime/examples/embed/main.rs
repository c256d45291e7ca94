//! Another agent, built on the runtime: its own subagent, skills and rules, beside the user's plugins.
//!
//! Run it with `cargo run --example embed -- "PROMPT"`, and an API key in the environment.

use std::sync::Arc;

use plugward_runtime::catalog::SkillTool;
use plugward_runtime::conversation::{Frontend, Setup, Update};
use plugward_runtime::formats::tool::{CallRule, RuleAction};
use plugward_runtime::formats::{agent::Agent, dirs::Dirs, text::printable_lines};
use plugward_runtime::{Caller, Config, Runtime};

struct Log;

impl Frontend for Log {
    fn show(&self, update: Update<'_>) {
        eprintln!("{update:?}");
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let historian =
        "---\ndescription: Reads the project's history.\ntools: Bash(git log *)\n---\nYou sum up git history.";
    let git_log =
        CallRule { id: "log".into(), condition: "Bash(git log *)".parse()?, action: RuleAction::Allow, reason: None };
    let setup = Setup {
        agents: vec![Agent::parse(historian, "embed".as_ref(), "historian")?],
        skill_folders: vec![concat!(env!("CARGO_MANIFEST_DIR"), "/examples/embed/skills").into()],
        skill_tools: SkillTool::READ_ONLY.into(),
        rules: vec![git_log],
        ..Setup::default()
    };
    let runtime = Runtime::new(Config::new(Dirs::from_env()?));
    let mut conversation = runtime.converse(None, setup, &Caller::this_process(), Arc::new(Log)).await?;
    let reply = conversation.prompt(&std::env::args().nth(1).unwrap_or("/release-notes".into())).await?;
    println!("{}", printable_lines(&reply.text));
    conversation.end().await
}
