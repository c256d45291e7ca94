//! `plugward hook explain` and `plugward hook test`: an event run on trial.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use plugward_formats::hook::{Client, Fixture, Verdict, read_event_bytes};
use plugward_runtime::hooks::{Explanation, HookReport};
use serde::Serialize;

use super::Context;
use crate::output::Page;

pub async fn explain(context: &Context, client: Client, only: Option<&str>) -> Result<()> {
    let event = client.parse_event(&read_event_bytes()?)?;
    let explanation = context.runtime.explain(event, &context.caller, only).await?;
    context.output.show(&explanation, |page| {
        page.heading(&format!("Verdict: {}", explanation.dispatch.verdict.decision));
        describe_verdict(page, &explanation.dispatch.verdict);
        page.heading(if explanation.dispatch.hooks.is_empty() { "No hook ran" } else { "Ran" });
        explanation.dispatch.hooks.iter().for_each(|hook| describe_run(page, hook));
        if !explanation.skipped.is_empty() {
            page.heading("Did not run");
            describe_skipped(page, &explanation);
        }
    })
}

#[derive(Serialize)]
pub struct Trial {
    name: String,
    pub passed: bool,
    /// Why it did not pass.
    problems: Vec<String>,
    #[serde(flatten)]
    explanation: Explanation,
}

/// Runs each fixture in the file at `path`.
pub async fn try_fixtures(context: &Context, path: &Path, only: Option<&str>) -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for fixture in Fixture::read(path)? {
        let event =
            fixture.event(&context.caller.cwd).with_context(|| format!("{}: {}", path.display(), fixture.name))?;
        let explanation = context.runtime.explain(event, &context.caller, only).await?;
        let mut problems = fixture.check(&explanation.dispatch.verdict);
        let failed = explanation.dispatch.hooks.iter().filter(|hook| hook.cause.is_some());
        problems.extend(failed.map(|hook| format!("{}:{} gave no verdict", hook.plugin, hook.id)));
        if explanation.dispatch.hooks.is_empty() {
            problems.push("no hook ran".into());
        }
        trials.push(Trial { name: fixture.name, passed: problems.is_empty(), problems, explanation });
    }
    Ok(trials)
}

pub async fn test(context: &Context, path: &Path, only: Option<&str>) -> Result<ExitCode> {
    let trials = try_fixtures(context, path, only).await?;
    let describe = |page: &mut Page| trials.iter().for_each(|trial| describe_trial(page, trial));
    match &trials[..] {
        [trial] => context.output.show(trial, describe)?,
        all => context.output.show(all, describe)?,
    }
    Ok(if trials.iter().all(|trial| trial.passed) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn describe_trial(page: &mut Page, Trial { name, passed, problems, explanation }: &Trial) {
    let verdict = &explanation.dispatch.verdict;
    page.heading(&format!("{} {name}: {}", if *passed { "ok" } else { "FAILED" }, verdict.decision));
    problems.iter().for_each(|problem| page.line(format!("  {problem}")));
    describe_verdict(page, verdict);
    if !passed {
        explanation.dispatch.hooks.iter().for_each(|hook| describe_run(page, hook));
        describe_skipped(page, explanation);
    }
}

fn describe_verdict(page: &mut Page, verdict: &Verdict) {
    labelled(page, "  reason", &verdict.reason);
    labelled(page, "  context", &verdict.context);
    labelled(page, "  message", &verdict.messages);
    labelled(page, "  new input", &verdict.updated_input);
    labelled(page, "  new output", &verdict.updated_output);
    labelled(page, "  ends the turn", verdict.stop.then(|| verdict.stop_reason.as_deref().unwrap_or("yes")));
}

fn describe_run(page: &mut Page, hook: &HookReport) {
    let HookReport { plugin, id, tier, outcome, micros, .. } = hook;
    page.line(format!("  {plugin}:{id}: {outcome}, in {:.1} ms ({tier})", *micros as f64 / 1000.0));
    labelled(page, "    cause", &hook.cause);
    if let Some(said) = &hook.answer {
        labelled(page, "    reason", &said.reason);
        labelled(page, "    context", &said.context);
        labelled(page, "    message", &said.message);
        labelled(page, "    new input", &said.updated_input);
    }
    for refusal in &hook.refusals {
        labelled(page, "    refused", [refusal]);
        labelled(page, "    to allow it", refusal.remedy(plugin));
    }
    labelled(page, "    printed", hook.log.iter().map(|line| &line.message));
}

fn describe_skipped(page: &mut Page, explanation: &Explanation) {
    page.table(
        "  ",
        explanation.skipped.iter().map(|hook| [format!("{}:{}", hook.plugin, hook.id), hook.reason.clone()]),
    );
}

/// Every line carries the label, so that a hook's text cannot pass for plugward's own.
fn labelled(page: &mut Page, label: &str, texts: impl IntoIterator<Item = impl ToString>) {
    for text in texts {
        text.to_string().lines().for_each(|line| page.line(format!("{label}: {line}")));
    }
}
