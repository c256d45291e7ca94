//! `plugward policy`

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::Subcommand;
use plugward_formats::dirs;
use plugward_formats::hook::Decision;
use plugward_runtime::policy::{Explanation, ListedFile, Policy, Ruling};
use serde_json::{Value, json};

use super::Context;
use crate::output::Page;

#[derive(Subcommand)]
pub enum Command {
    /// Check this machine's policy, or a draft
    Check {
        /// A policy file, or a folder that is laid out like /etc/plugward
        draft: Option<PathBuf>,
    },
    /// Say what the policy decides of a plugin or a tool call, and by which rule
    Explain {
        /// An installed plugin
        #[arg(required_unless_present = "tool")]
        plugin: Option<String>,
        /// A tool, such as Bash or mcp__github__create_issue
        #[arg(long, conflicts_with = "plugin")]
        tool: Option<String>,
        /// The call's arguments, such as '{"command": "git push"}'
        #[arg(long, value_name = "JSON", conflicts_with = "plugin", default_value = "{}")]
        input: String,
        /// Ask a draft, and not this machine's policy
        #[arg(long, value_name = "PATH")]
        draft: Option<PathBuf>,
    },
}

pub fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Check { draft } => {
            let files = read(draft.as_deref())?.files();
            let row = |file: &ListedFile| [file.path.display().to_string(), mode(file.enforced).into()];
            let none = format!("This machine has no policy in {}.", dirs::MANAGED);
            context.output.show(&json!({"files": files}), |page| {
                page.listing(["VALID FILE", "MODE"], files.iter().map(row), &none)
            })
        }
        Command::Explain { plugin, tool, input, draft } => {
            let (policy, session) = (read(draft.as_deref())?, context.session());
            let input: Value = serde_json::from_str(&input).context("--input is not JSON")?;
            let explanation = match plugin {
                Some(name) => session.explain_plugin(&policy, &name)?,
                None => session.explain_call(&policy, &tool.unwrap_or_default(), &input),
            };
            context.output.show(&explanation, |page| describe(&explanation, page))
        }
    }
}

fn read(draft: Option<&Path>) -> Result<Policy> {
    Ok(draft.map_or_else(Policy::managed, Policy::draft)?)
}

fn mode(is_enforced: bool) -> &'static str {
    if is_enforced { "enforce" } else { "report" }
}

fn describe(Explanation { decision, rulings, restrictions }: &Explanation, page: &mut Page) {
    page.heading(match decision {
        Decision::Pass => "pass: the policy leaves it to you",
        Decision::Allow => "allow",
        Decision::Ask => "ask",
        Decision::Deny => "deny",
    });
    let row = |ruling: &Ruling| [ruling.rule.clone(), mode(ruling.enforced).into(), ruling.effect.clone()];
    page.table("  ", rulings.iter().map(row));
    if !restrictions.is_empty() {
        page.heading("Restrictions");
        page.table("  ", restrictions.iter().map(row));
    }
}
