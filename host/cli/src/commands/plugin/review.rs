//! Showing a plugin for review, and taking the user's answer.

use anyhow::{Result, ensure};
use plugward_runtime::hooks::Placement;
use plugward_runtime::plugins::{Approval, Inspection, PartStatus, PermissionStatus, Status, Summary};

use super::option_row;
use crate::commands::Context;
use crate::commands::batch::describe_changes;
use crate::output::Page;

pub async fn approve(context: &Context, shown: Inspection, approval: Approval, asks: bool) -> Result<()> {
    decide(context, &shown, approval, asks).await?;
    let plugin = context.session().inspect(&shown.summary.name)?;
    let name = &plugin.summary.name;
    context
        .output
        .show(&plugin, |page| if asks { page.line(format!("Approved {name}.")) } else { describe(page, &plugin) })
}

/// Approves a plugin. With `asks`, it is shown first, and the user has the last word.
pub async fn decide(context: &Context, shown: &Inspection, mut approval: Approval, asks: bool) -> Result<()> {
    let (session, output) = (context.session(), context.output);
    let name = &shown.summary.name;
    if asks {
        let mut page = Page::default();
        describe_rights(&mut page, shown);
        page.print()?;
        let what = if approval.parts.is_empty() { name.to_owned() } else { approval.parts.join(", ") };
        ensure!(output.confirm(&format!("Let {what} run?"))?, "{name} is installed, but was not approved");
        if !shown.suggestions.is_empty() && !approval.with_suggested {
            approval.with_suggested = output.confirm("Also grant all that it seems to need?")?;
        }
    }
    if let Some(cause) = session.approve(shown, &approval).await? {
        output.warn(format!("{name} is approved, but it {cause}"));
    }
    Ok(())
}

pub fn status(plugin: &Summary) -> &'static str {
    match plugin.status {
        _ if !plugin.enabled => "disabled",
        Status::Ready => "ready",
        Status::Waiting => "waits for review",
        Status::UpdateWaiting => "update waits for review",
        Status::Rejected => "rejected",
        Status::Forbidden => "forbidden by policy",
    }
}

/// Where the version in use came from.
pub fn source(Summary { source, revision, .. }: &Summary) -> String {
    revision.commit.as_ref().map_or_else(|| source.to_string(), |commit| format!("{source} at {}", commit.short()))
}

pub fn describe(page: &mut Page, plugin: &Inspection) {
    describe_rights(page, plugin);
    if matches!(plugin.summary.status, Status::Waiting | Status::UpdateWaiting) {
        page.heading(&format!("To let it run: plugward plugin approve {}", plugin.summary.name));
    }
    if !plugin.suggestions.is_empty() {
        let name = &plugin.summary.name;
        page.heading(&format!(
            "To let it run with all that it seems to need: plugward plugin approve {name} --suggested"
        ));
    }
}

const ROOTS_PER_LINE: usize = 6;

fn describe_rights(page: &mut Page, plugin: &Inspection) {
    let summary = &plugin.summary;
    let version = summary.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    page.heading(&format!("{}{version}: {}", summary.name, status(summary)));
    plugin.description.iter().for_each(|description| page.line(format!("  {description}")));
    page.line(format!("  from {} ({})", source(summary), summary.digest.short()));
    summary.signer.iter().for_each(|signer| page.line(format!("  signed by {signer}")));
    if let Some(update) = summary.update {
        page.line(format!("  What follows is the update ({}). The approved version still runs.", update.short()));
    }
    if let Some(changes) = &plugin.changes {
        page.heading(&format!("What it changes (in full: plugward plugin diff {})", summary.name));
        describe_changes(page, changes);
    }
    if !plugin.switched_off.is_empty() {
        page.heading("Switched off");
        plugin.switched_off.iter().for_each(|id| page.line(format!("  {id}")));
    }
    if !plugin.parts.is_empty() {
        page.heading("It runs");
        page.table(
            "  ",
            plugin.parts.iter().map(|part| [part.id.clone(), part.state.to_string(), part.summary.clone()]),
        );
        describe_tiers(page, &plugin.parts);
        page.heading("It can");
        page.line("  - read its own files, and read and write its own data folder");
        plugin
            .permissions
            .iter()
            .for_each(|permission| page.line(format!("  - {}", explain(permission, summary.status))));
        if !plugin.program_roots.is_empty() {
            page.line("  - read basic facts about this machine, and read and run the programs and toolchains in");
            plugin
                .program_roots
                .chunks(ROOTS_PER_LINE)
                .for_each(|roots| page.line(format!("      {}", roots.join("  "))));
        }
        page.line("  Every other file, variable and host is refused.");
    }
    if !plugin.suggestions.is_empty() {
        page.heading("It declares no permissions. From a look at its scripts, it also seems to need to");
        for PermissionStatus { request, meaning, .. } in &plugin.suggestions {
            page.line(format!("  - {meaning} (--{})", request.permission));
            request.reason.iter().for_each(|loss| page.line(format!("    Without it, {loss}.")));
        }
    }
    if !plugin.withheld.is_empty() {
        page.heading("Not used");
        plugin.withheld.iter().for_each(|withheld| page.line(format!("  - {}: {}", withheld.part, withheld.reason)));
    }
    if !plugin.options.is_empty() {
        page.heading("Options");
        page.table("  ", plugin.options.iter().map(option_row));
    }
    if !plugin.diagnostics.is_empty() {
        page.heading("Problems");
        plugin.diagnostics.iter().for_each(|diagnostic| page.line(format!("  {}: {diagnostic}", diagnostic.severity)));
    }
}

fn describe_tiers(page: &mut Page, parts: &[PartStatus]) {
    let row = |part: &PartStatus| {
        let Placement { tier, why } = part.placement.as_ref()?;
        Some([part.id.clone(), tier.to_string(), why.clone()?])
    };
    let rows: Vec<_> = parts.iter().filter_map(row).collect();
    if !rows.is_empty() {
        page.heading("The tier of each command hook, and why");
        page.table("  ", rows);
    }
}

fn explain(permission: &PermissionStatus, status: Status) -> String {
    let PermissionStatus { request, meaning, granted, added } = permission;
    let standing = match (granted, request.optional) {
        (true, _) => "",
        (false, true) => "[optional, not granted] ",
        (false, false) if *added => "[NEW] ",
        (false, false) if matches!(status, Status::Waiting | Status::UpdateWaiting) => "",
        (false, false) => "[not granted] ",
    };
    let reason = request.reason.as_ref().map(|reason| format!(". Its author says: {reason}")).unwrap_or_default();
    format!("{standing}{meaning} (--{}){reason}", request.permission)
}
