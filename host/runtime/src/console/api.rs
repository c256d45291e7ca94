//! What the page can ask. Each request is the library call that the same command makes.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::editor::{self, Draft};
use crate::audit::{Filter, Logged};
use crate::plugins::{Approval, Inspection};
use crate::policy::Identity;
use crate::{Caller, Digest, Session};

/// How many entries of the audit log the page gets at once.
const MAX_ENTRIES: usize = 1000;

#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub(super) enum Request {
    Overview,
    Skills,
    Skill { name: String },
    Preview { draft: Draft },
    Save { draft: Draft },
    Plugins,
    Plugin { name: String },
    Approve { name: String, digest: Digest, suggested: bool },
    Reject { name: String, digest: Digest },
    Switch { name: String, enabled: bool },
    Activity { after: i64 },
}

pub(super) async fn answer(session: &Session, caller: &Caller, request: Request) -> Result<Value> {
    match request {
        Request::Overview => {
            let workspace = session.workspace().map(|folder| folder.to_string_lossy());
            let is_trusted = session.trusted_workspace(&*session.view()?).is_some();
            let is_managed = !session.runtime.policy()?.files().is_empty();
            let home = session.places.home.as_ref().map(|folder| folder.to_string_lossy());
            Ok(json!({"workspace": workspace, "home": home, "trusted": is_trusted, "managed": is_managed}))
        }
        Request::Skills => {
            let catalog = session.skills()?;
            let problems: Vec<_> = catalog.diagnostics.iter().map(ToString::to_string).collect();
            Ok(json!({"skills": catalog.entries(), "problems": problems}))
        }
        Request::Skill { name } => editor::open(session, &name),
        Request::Preview { draft } => Ok(serde_json::to_value(draft.preview(session)?)?),
        Request::Save { draft } => Ok(json!({"name": draft.save(session)?})),
        Request::Plugins => Ok(serde_json::to_value(session.plugins()?)?),
        Request::Plugin { name } => describe(session, &name),
        Request::Activity { after } => activity(session, after),
        Request::Approve { name, digest, suggested } => {
            let approval = Approval { with_suggested: suggested, ..Approval::default() };
            let warning = session.approve(&as_shown(session, &name, digest)?, &approval).await?;
            changed(session, caller, warning).await
        }
        Request::Reject { name, digest } => {
            session.reject(&as_shown(session, &name, digest)?, &[])?;
            changed(session, caller, None).await
        }
        Request::Switch { name, enabled } => {
            session.set_enabled(&name, enabled)?;
            changed(session, caller, None).await
        }
    }
}

fn describe(session: &Session, name: &str) -> Result<Value> {
    let inspection = session.inspect(name)?;
    // The version in use may be damaged, which must not hold up its replacement.
    let diff = inspection.summary.update.map(|_| session.diff(name).unwrap_or_else(|error| format!("{error:#}")));
    let (view, policy) = (session.view()?, session.runtime.policy()?);
    let record = &view.find(name)?.record;
    Ok(json!({
        "newest": record.newest().label,
        "imposed": policy.imposes(Identity::of(record, &record.current)),
        "source": inspection.summary.source.to_string(),
        "digest": inspection.reviewed_digest(),
        "problems": Vec::from_iter(inspection.diagnostics.iter().map(ToString::to_string)),
        "policy": session.explain_plugin(&policy, name).ok(),
        "plugin": serde_json::to_value(inspection)?,
        "diff": diff,
    }))
}

/// A decision is about the package that the page showed, and no later one.
fn as_shown(session: &Session, name: &str, digest: Digest) -> Result<Inspection> {
    let inspection = session.inspect(name)?;
    ensure!(inspection.reviewed_digest() == digest, "{name} changed after it was shown; review it again");
    Ok(inspection)
}

/// Brings connected clients up to date, as every command does that changes a plugin.
async fn changed(session: &Session, caller: &Caller, warning: Option<String>) -> Result<Value> {
    let behind = session.runtime.follow_changes(caller).await.err().map(|error| format!("{error:#}"));
    Ok(json!({"warning": warning.or(behind)}))
}

/// The newest entries after this one. A page that is far behind skips the rest.
fn activity(session: &Session, after: i64) -> Result<Value> {
    let log = session.runtime.audit();
    let mut cursor = after.max(log.end()? - MAX_ENTRIES as i64);
    let with_text =
        |logged: Logged| json!({"text": logged.entry.to_string(), "remedy": logged.entry.remedy(), "entry": logged});
    let entries: Vec<_> = log.after(&mut cursor, &Filter::default(), MAX_ENTRIES)?.into_iter().map(with_text).collect();
    Ok(json!({"entries": entries, "cursor": cursor}))
}
