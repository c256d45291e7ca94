//! `plugward plugin test`

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use plugward_authoring::{Learned, Rehearsal, Sources};
use plugward_formats::permission::Kind;
use serde_json::json;

use super::Context;
use crate::commands::hook_trial;

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Set one of its options
    #[arg(long = "option", value_name = "KEY=VALUE")]
    options: Vec<String>,
    /// Print the smallest `permissions` block that covers what the tests make it attempt
    #[arg(long)]
    learn: bool,
}

pub async fn run(Args { folder, options, learn }: Args, context: &Context) -> Result<()> {
    let assignment = |setting: &String| setting.split_once('=').map(|(key, value)| (key.into(), Some(value.into())));
    let options =
        options.iter().map(assignment).collect::<Option<Vec<_>>>().context("write each option as KEY=VALUE")?;
    if let Some(source) = Sources::of(&folder).newer_than_build() {
        context.output.warn(format!("{} is newer than the component; run `plugward plugin build`", source.display()));
    }
    let rehearsal = Rehearsal::new(&folder, &options, &context.caller).await?;
    if learn {
        return propose(&rehearsal.learn().await?, context);
    }

    let staged =
        Context { runtime: rehearsal.runtime.clone(), caller: rehearsal.caller.clone(), output: context.output };
    let mut trials = Vec::new();
    for file in &rehearsal.fixtures {
        trials.extend(hook_trial::try_fixtures(&staged, file, None).await?);
    }
    let (failed, all) = (trials.iter().filter(|trial| !trial.passed).count(), trials.len());
    context.output.show(&trials, |page| {
        trials.iter().for_each(|trial| hook_trial::describe_trial(page, trial));
        page.heading(&format!("{} of {all} passed.", all - failed));
    })?;
    ensure!(failed == 0, "{failed} of {all} failed");
    Ok(())
}

fn propose(learned: &Learned, context: &Context) -> Result<()> {
    let mut block = BTreeMap::<String, Vec<&str>>::new();
    for permission in &learned.permissions {
        let plural = if matches!(permission.kind(), Kind::Event | Kind::Power) { "s" } else { "" };
        block.entry(format!("{}{plural}", permission.kind())).or_default().push(permission.target());
    }
    for permission in &learned.untried {
        context.output.warn(format!(
            "`{permission}` reaches outside the tests, so it stayed refused; put it in the manifest and learn again"
        ));
    }
    let text = format!("\"permissions\": {:#}", json!(block));
    let proposal = json!({"permissions": block, "untried": learned.untried});
    context.output.show(&proposal, |page| text.lines().for_each(|line| page.line(line)))
}
