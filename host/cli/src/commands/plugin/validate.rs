//! `plugward plugin validate`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use plugward_runtime::catalog::Declared;

use crate::commands::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The folder of a plugin, or of one skill
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Also hold each skill to the Agent Skills standard
    #[arg(long)]
    strict: bool,
}

pub fn run(Args { path, strict }: &Args, context: &Context) -> Result<()> {
    let report = context.runtime.validate(path, *strict);
    context.output.show(&report, |page| {
        let names = |list: &[Declared]| Some(list.iter().map(|it| &*it.name).collect::<Vec<_>>().join(", "));
        if let Some(name) = &report.name {
            page.heading(name);
        }
        page.fields([
            ("Skills", names(&report.skills)),
            ("Commands", names(&report.commands)),
            ("Agents", names(&report.agents)),
        ]);
        if !report.parts.is_empty() {
            page.heading("Runs once it is approved");
            page.table("  ", report.parts.iter().map(|part| [part.id.clone(), part.summary.clone()]));
        }
        if !report.withheld.is_empty() {
            page.heading("Does not work here");
            page.table("  ", report.withheld.iter().map(|it| [it.part.clone(), it.reason.clone()]));
        }
        page.heading(if report.diagnostics.is_empty() { "No problems." } else { "Problems" });
        report.diagnostics.iter().for_each(|it| page.line(format!("  {}: {it}", it.severity)));
    })?;
    ensure!(report.is_valid(), "{} is not valid", path.display());
    Ok(())
}
