//! `plugward mcp list` and `plugward mcp approve`

use std::process::ExitCode;

use anyhow::{Result, ensure};
use plugward_runtime::Session;
use plugward_runtime::mcp::{Changes, ServerReport, ServerState};
use plugward_runtime::tools::{Kind, Tool};
use serde_json::json;

use crate::output::{Output, Page};

/// How many characters of a description fit in a table.
const SUMMARY_LENGTH: usize = 80;

#[derive(clap::Args)]
pub struct Args {
    /// Start and show only this server
    server: Option<String>,
    /// List the tools of Wasm plugins and the skill tools instead
    #[arg(long, conflicts_with = "server")]
    own: bool,
}

pub async fn run(args: &Args, session: &Session, output: Output) -> Result<ExitCode> {
    if args.own {
        let listing = session.tools(&[Kind::Wasm, Kind::Skills]).await?;
        listing.problems.iter().for_each(|problem| output.warn(problem));
        output.show(&listing.tools, |page| page.table("", listing.tools.iter().map(tool_row)))?;
        return Ok(ExitCode::SUCCESS);
    }
    session.mcp_diagnostics()?.iter().for_each(|diagnostic| output.warn(diagnostic));
    let reports = session.check_mcp_servers(args.server.as_deref()).await?;
    output.show(&reports, |page| describe(page, &reports))?;

    let is_missing =
        |report: &&ServerReport| matches!(report.server.state, ServerState::Failed | ServerState::NeedsLogin);
    let has_failed = reports.iter().filter(is_missing).any(|report| report.server.required || args.server.is_some());
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn describe(page: &mut Page, reports: &[ServerReport]) {
    let row = |ServerReport { server, .. }: &ServerReport| {
        [server.name.clone(), server.layer.to_string(), server.target.clone(), server.state.to_string()]
    };
    page.listing(["SERVER", "FROM", "AT", "STATE"], reports.iter().map(row), "No MCP server is declared.");
    for report in reports.iter().filter(|report| report.problem.is_some() || !report.tools.is_empty()) {
        page.heading(&report.server.name);
        report.problem.iter().flat_map(|problem| problem.lines()).for_each(|line| page.line(format!("  {line}")));
        page.table("  ", report.tools.iter().map(tool_row));
    }
}

fn tool_row(tool: &Tool) -> [String; 2] {
    let first_line = tool.definition.description.iter().flat_map(|text| text.trim().lines()).next();
    [tool.full_name.clone(), console::truncate_str(first_line.unwrap_or_default(), SUMMARY_LENGTH, "…").into()]
}

pub async fn approve(server: &str, session: &Session, output: Output) -> Result<()> {
    let confirm = |changes: &Changes| {
        if !output.json {
            let mut page = Page::default();
            describe_changes(&mut page, changes);
            page.print()?;
        }
        ensure!(!output.can_ask() || output.confirm("Accept these changes?")?, "nothing was accepted");
        Ok(())
    };
    let changes = session.approve_mcp_tools(server, confirm).await?;
    output.show(&changes, |page| {
        page.line(if changes.is_empty() { "Its tools are as they were reviewed." } else { "Accepted." });
    })
}

/// Shows each definition whole, since an instruction to the model can hide anywhere in it.
fn describe_changes(page: &mut Page, changes: &Changes) {
    for (what, tools) in [("Redefined", &changes.redefined), ("Added", &changes.added)] {
        for tool in tools {
            page.heading(&format!("{what}: {}", tool.name));
            page.text(&format!("{:#}", json!(tool)));
        }
    }
    changes.removed.iter().for_each(|name| page.heading(&format!("Removed: {name}")));
}
