//! `plugward doctor`

use std::process::ExitCode;

use anyhow::Result;
use plugward_formats::dirs::create_private;
use plugward_runtime::clients::Finding;
use plugward_runtime::policy::Policy;
use plugward_runtime::sandbox::{Failure, process};
use serde::Serialize;

use super::Context;

/// One thing that plugward needs, and whether it has it.
#[derive(Serialize)]
pub struct Check {
    name: String,
    ok: bool,
    /// What was found or, for a problem, its cause and fix.
    detail: String,
}

impl Check {
    pub fn new(name: impl Into<String>, finding: Result<String, String>) -> Self {
        Self { name: name.into(), ok: finding.is_ok(), detail: finding.unwrap_or_else(|problem| problem) }
    }
}

pub async fn run(context: &Context) -> Result<ExitCode> {
    let mut checks = vec![store(context), policy(), process_sandbox().await];
    checks.extend(connections(context).await);
    context.output.show(&checks[..], |page| {
        let row = |check: &Check| [if check.ok { "ok" } else { "problem" }, &check.name, &check.detail].map(Into::into);
        page.table("", checks.iter().map(row));
    })?;
    Ok(if checks.iter().all(|check| check.ok) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn store(context: &Context) -> Check {
    let folder = &context.runtime.dirs().store;
    let finding = match create_private(folder).and_then(|()| tempfile::tempfile_in(folder)) {
        Ok(_) => Ok(folder.display().to_string()),
        Err(error) => {
            Err(format!("cannot write {}: {error}; set PLUGWARD_HOME to a folder of yours", folder.display()))
        }
    };
    Check::new("store", finding)
}

fn policy() -> Check {
    let describe = |policy: Policy| match policy.files().len() {
        0 => "this machine has none".into(),
        _ => "is valid; `plugward policy check` lists its files".into(),
    };
    Check::new("policy", Policy::managed().map(describe).map_err(|problem| problem.to_string()))
}

async fn process_sandbox() -> Check {
    let finding = match process::try_out().await {
        Ok(support) => Ok(format!("a trial command was confined, by seccomp and Landlock {}", support.landlock_abi)),
        Err(Failure::Unavailable(cause)) => Err(cause),
        Err(failure) => Err(format!("a trial command {failure}")),
    };
    Check::new("process sandbox", finding)
}

async fn connections(context: &Context) -> Vec<Check> {
    let mut checks = Vec::new();
    for Finding { client, result, outside } in context.runtime.check_connections(&context.caller).await {
        checks.push(Check::new(client.to_string(), result.map_err(|problem| format!("{problem:#}"))));
        let unconfined = |what| Check::new(client.to_string(), Ok(format!("outside the sandbox, it also runs {what}")));
        checks.extend(outside.iter().map(unconfined));
    }
    checks
}
