//! What `plugin install`, `plugin update` and `sync` share: the progress bar, `--approve` and the report.

use std::sync::Arc;

use anyhow::{Result, bail};
use plugward_formats::text::printable;
use plugward_runtime::distribution::{Failed, Installed, Observer, Outcome, Progress, Report};
use plugward_runtime::plugins::{Approval, Changes, Difference};

use super::Context;
use crate::output::{Output, Page};

/// How many changed Markdown files of each kind are named. Every other file is.
const MAX_MARKDOWN_SHOWN: usize = 10;

#[derive(clap::Args, Clone, Copy)]
pub struct Approving {
    /// Approve all of its code, with the permissions that it declares
    #[arg(long)]
    pub approve: bool,
    /// For a plugin that declares no permissions, also grant what its scripts seem to need
    #[arg(long, requires = "approve")]
    pub suggested: bool,
}

/// Draws a bar, which is cleared when the observer is dropped.
pub fn progress(output: Output) -> Observer {
    let bar = output.progress(0);
    Arc::new(move |name, step| match step {
        Progress::Queued => bar.inc_length(1),
        Progress::Fetching => bar.set_message(format!("Fetching {}", printable(name))),
        Progress::Compiling => bar.set_message(format!("Compiling {}", printable(name))),
        Progress::Finished => bar.inc(1),
    })
}

/// Approves the plugins that `--approve` covers, prints the report, and fails if any plugin did.
pub async fn conclude(
    context: &Context,
    mut report: Report,
    approving: Approving,
    covers: fn(&Installed) -> bool,
) -> Result<()> {
    if approving.approve {
        let approval = Approval { with_suggested: approving.suggested, ..Approval::default() };
        approve(context, &mut report, &approval, covers).await?;
    }
    report.plugins.iter().for_each(|installed| warn(context.output, installed));
    context.output.show(&report, |page| {
        report.plugins.iter().for_each(|installed| describe(page, installed));
        if report.plugins.is_empty() && report.failed.is_empty() {
            page.line("There is no plugin to fetch.");
        }
    })?;
    ensure_none(&report.failed)
}

pub fn warn(output: Output, installed: &Installed) {
    installed.warnings.iter().for_each(|warning| output.warn(printable(&format!("{}: {warning}", installed.name))));
}

/// Fails with one line for each failure.
pub fn ensure_none(failed: &[Failed]) -> Result<()> {
    let line = |Failed { name, error }: &Failed| {
        printable(&if error.contains(name) { error.clone() } else { format!("{name}: {error}") }).into_owned()
    };
    match failed {
        [] => Ok(()),
        [one] => bail!(line(one)),
        many => bail!("{} failed:\n  {}", many.len(), many.iter().map(line).collect::<Vec<_>>().join("\n  ")),
    }
}

async fn approve(
    context: &Context,
    report: &mut Report,
    approval: &Approval,
    covers: fn(&Installed) -> bool,
) -> Result<()> {
    let waiting =
        Vec::from_iter(report.plugins.iter_mut().filter(|it| it.needs_review && !it.is_dependency && covers(it)));
    let versions = Vec::from_iter(waiting.iter().map(|it| (it.name.as_str(), it.digest)));
    let outcomes = context.session().approve_all(&versions, approval).await?;
    for (installed, outcome) in waiting.into_iter().zip(outcomes) {
        match outcome {
            Ok(warning) => {
                installed.warnings.extend(warning.map(|cause| format!("it {cause}")));
                installed.set_approved();
            }
            Err(error) => report.failed.push(Failed::new(&installed.name, &error)),
        }
    }
    Ok(())
}

fn describe(page: &mut Page, installed: &Installed) {
    let Installed { name, outcome, needs_review, .. } = installed;
    let version = installed.version.clone().unwrap_or_else(|| installed.digest.short());
    let what = match outcome {
        Outcome::Added if installed.is_dependency => format!("Installed {name} {version}, which another plugin needs."),
        Outcome::Added => format!("Installed {name} {version}."),
        Outcome::Updated => format!("Updated {name} to {version}."),
        Outcome::Pending if *needs_review => format!("Fetched {name} {version}. The approved version still runs."),
        Outcome::Pending => format!("You rejected {name} {version}. The approved version still runs."),
        Outcome::Unchanged => format!("{name} {version} is up to date."),
    };
    page.line(what);
    installed.changes.iter().for_each(|changes| describe_changes(page, changes));
    if *needs_review {
        page.line(format!("  It waits for your review: plugward plugin approve {name}"));
    }
}

pub fn describe_changes(page: &mut Page, Changes { files, parts, permissions }: &Changes) {
    let mut rows = Vec::new();
    for (kind, Difference { added, changed, removed }) in
        [("permission", permissions), ("part", parts), ("file", files)]
    {
        for (how, names) in [("added", added), ("changed", changed), ("removed", removed)] {
            let (markdown, others): (Vec<_>, Vec<_>) =
                names.iter().partition(|it| kind == "file" && it.ends_with(".md"));
            let hidden =
                markdown.len().checked_sub(MAX_MARKDOWN_SHOWN + 1).map(|more| format!("{} more in Markdown", more + 1));
            let shown = others.into_iter().chain(markdown.into_iter().take(MAX_MARKDOWN_SHOWN)).cloned().chain(hidden);
            rows.extend(shown.map(|name| [format!("{how} {kind}"), name]));
        }
    }
    page.table("  ", rows);
}
