//! `plugward agent`

use anyhow::Result;
use clap::Subcommand;
use plugward_formats::text::shortened;
use plugward_runtime::catalog::AgentEntry;
use serde_json::json;

use super::Context;
use super::skill::DESCRIPTION_WIDTH;

#[derive(Subcommand)]
pub enum Command {
    /// List the named agents that apply here
    List,
    /// Show an agent's tools and prompt
    Show { name: String },
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    let agents = context.session().agents(Vec::new()).await?;
    match command {
        Command::List => {
            agents.diagnostics.iter().for_each(|problem| context.output.warn(problem));
            let summary = |AgentEntry { agent, origin, shadows, .. }: &AgentEntry| json!({"name": agent.name, "description": agent.description, "origin": origin, "shadows": shadows, "tools": agent.tools, "model": agent.model});
            let row = |entry: &AgentEntry| {
                [entry.agent.name.clone(), scope(entry), shortened(&entry.agent.description, DESCRIPTION_WIDTH)]
            };
            context.output.show(&agents.entries().map(summary).collect::<Vec<_>>(), |page| {
                page.listing(["NAME", "SCOPE", "DESCRIPTION"], agents.entries().map(row), "There are no agents.")
            })
        }
        Command::Show { name } => {
            let entry @ AgentEntry { agent, .. } = agents.get(&name)?;
            let own = agents.diagnostics.iter().filter(|problem| Some(&problem.path) == agent.path.as_ref());
            own.for_each(|problem| context.output.warn(problem));
            context.output.show(entry, |page| {
                page.heading(&agent.name);
                page.text(&agent.description);
                page.fields([
                    ("Scope", Some(scope(entry))),
                    ("File", agent.path.as_ref().map(|path| path.display().to_string())),
                    ("Can use", Some(agent.tools.to_string())),
                    ("Model", agent.model.clone()),
                    ("Most turns", agent.max_turns.map(|turns| turns.to_string())),
                    ("Skills", Some(agent.skills.join(", "))),
                ]);
                page.heading("Prompt");
                page.text(&agent.prompt);
            })
        }
    }
}

fn scope(entry: &AgentEntry) -> String {
    entry.shadows.iter().fold(entry.origin.to_string(), |scope, loser| format!("{scope}, shadows {loser}"))
}
