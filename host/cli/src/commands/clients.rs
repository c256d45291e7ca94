//! `plugward connect`, `disconnect` and `import`

use anyhow::{Result, ensure};
use plugward_formats::hook::Client;
use plugward_runtime::clients::{Change, Importable, Launcher, Report};
use plugward_runtime::plugins::{Approval, Status};
use serde::Serialize;

use super::Context;
use super::plugin::review;
use crate::output::Page;

#[derive(clap::Args)]
pub struct Args {
    /// claude, codex or gemini
    client: Client,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct ImportArgs {
    /// claude or codex
    client: Client,
    /// Only these plugins
    plugins: Vec<String>,
    /// Approve each, with the permissions that it declares
    #[arg(long)]
    approve: bool,
    /// For a plugin that declares no permissions, also grant what its scripts seem to need
    #[arg(long, requires = "approve")]
    suggested: bool,
    /// Move even a plugin that loses a part
    #[arg(long)]
    force: bool,
    /// Give the plugins back to the client
    #[arg(long, conflicts_with_all = ["approve", "force"])]
    undo: bool,
}

#[derive(Serialize)]
struct Imported {
    #[serde(flatten)]
    plugin: Importable,
    moved: bool,
    /// Why it stays with the client.
    reason: Option<String>,
}

pub async fn connect(&Args { client, dry_run }: &Args, context: &Context) -> Result<()> {
    let report = context.runtime.connect(client, Launcher::of_this_process()?, &context.caller, dry_run).await?;
    context.output.show(&report, |page| {
        page.line(match (dry_run, report.changes.is_empty()) {
            (_, true) => format!("{client} is connected, and up to date."),
            (true, false) => format!("Connecting {client} would make these changes:"),
            (false, false) => format!("Connected {client}. Its next session uses plugward."),
        });
        describe(page, client, &report);
    })
}

pub async fn disconnect(&Args { client, dry_run }: &Args, context: &Context) -> Result<()> {
    let report = context.runtime.disconnect(client, &context.caller, dry_run).await?;
    context.output.show(&report, |page| {
        page.line(match (dry_run, report.changes.is_empty()) {
            (_, true) => format!("{client} is not connected."),
            (true, false) => format!("Disconnecting {client} would make these changes:"),
            (false, false) => format!("Disconnected {client}."),
        });
        list_changes(page, &report.changes);
    })
}

pub async fn import(args: &ImportArgs, context: &Context) -> Result<()> {
    let (Context { runtime, caller, output }, client) = (context, args.client);
    ensure!(client != Client::Gemini, "plugward does not read Gemini CLI's extensions; import from claude or codex");
    if args.undo {
        let report = Report { changes: runtime.undo_import(client, &args.plugins, caller).await?, ..Report::default() };
        return output.show(&report, |page| match report.changes.is_empty() {
            true => page.line(format!("Nothing was imported from {client}.")),
            false => {
                page.line(format!("{client} runs them itself again, with the data that they had there."));
                list_changes(page, &report.changes);
            }
        });
    }
    let connect = async || runtime.connect(client, Launcher::of_this_process()?, caller, false).await;
    let mut changes = connect().await?.changes;
    let mut found = runtime.importable(client)?;
    let is_called = |plugin: &Importable, name: &String| plugin.name == *name || plugin.id == *name;
    for name in &args.plugins {
        ensure!(found.iter().any(|plugin| is_called(plugin, name)), "{client} runs no plugin named {name}");
    }
    found.retain(|plugin| args.plugins.is_empty() || args.plugins.iter().any(|name| is_called(plugin, name)));

    let mut plugins = Vec::new();
    for plugin in found {
        let reason = import_one(args, &plugin, context).await.map(|made| changes.extend(made)).err();
        plugins.push(Imported { plugin, moved: reason.is_none(), reason: reason.map(|error| format!("{error:#}")) });
    }
    let report = Report { changes, ..connect().await? };
    let mut json = serde_json::to_value(&report)?;
    json["plugins"] = serde_json::to_value(&plugins)?;
    output.show(&json, |page| {
        let row = |it: &Imported| {
            [it.plugin.id.clone(), it.reason.as_ref().map_or("moved".into(), |why| format!("stays: {why}"))]
        };
        page.listing(["PLUGIN", "RESULT"], plugins.iter().map(row), &format!("{client} runs no plugin of its own."));
        describe(page, client, &report);
    })?;
    // A plugin that was not asked for by name may rightly stay.
    ensure!(args.plugins.is_empty() || plugins.iter().all(|it| it.moved), "not every plugin was moved");
    Ok(())
}

async fn import_one(args: &ImportArgs, plugin: &Importable, context: &Context) -> Result<Vec<Change>> {
    let losses = plugin.losses.join(", ");
    ensure!(args.force || losses.is_empty(), "it would lose {losses}; use --force to move it anyway");
    context.runtime.begin_import(args.client, plugin, &context.caller).await?;
    let shown = context.session().inspect(&plugin.name)?;
    let waits = matches!(shown.summary.status, Status::Waiting | Status::UpdateWaiting);
    if waits && (args.approve || context.output.can_ask()) {
        let approval = Approval { with_suggested: args.suggested, ..Approval::default() };
        review::decide(context, &shown, approval, !args.approve).await?;
    }
    context.runtime.finish_import(args.client, plugin, &context.caller).await
}

fn describe(page: &mut Page, client: Client, report: &Report) {
    list_changes(page, &report.changes);
    for (heading, lines) in [
        (format!("{client} still runs these outside the sandbox"), &report.outside),
        ("Notes".to_owned(), &report.notes),
        (format!("Before {client} uses plugward, you must"), &report.obstacles),
    ] {
        if !lines.is_empty() {
            page.heading(&heading);
            lines.iter().for_each(|line| page.line(format!("  - {line}")));
        }
    }
}

fn list_changes(page: &mut Page, changes: &[Change]) {
    for Change { action, path, details } in changes {
        page.line(format!("  {:<7}{}", action.to_string(), path.display()));
        details.iter().for_each(|detail| page.line(format!("           {detail}")));
    }
}
