//! `plugward audit`

use anyhow::Result;
use plugward_formats::permission::Permission;
use plugward_runtime::audit::{Action, Entry};

use super::Context;

#[derive(clap::Args)]
pub struct Args {
    /// Show only this plugin's entries
    #[arg(long, value_name = "NAME")]
    plugin: Option<String>,
    /// How many of the latest entries to show
    #[arg(long, default_value_t = 100)]
    limit: u32,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let entries = context.runtime.audit().latest(args.plugin.as_deref(), args.limit as usize)?;
    let row = |entry: &Entry| [format!("{:.0}", entry.time), entry.plugin.clone().unwrap_or_default(), describe(entry)];
    context.output.show(&entries, |page| {
        page.listing(["TIME", "PLUGIN", "WHAT"], entries.iter().map(row), "Nothing has been recorded.")
    })
}

fn describe(entry: &Entry) -> String {
    let list = |permissions: &[Permission]| permissions.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match &entry.action {
        Action::Installed { source } => format!("installed from {source}"),
        Action::Approved { parts, permissions } => {
            format!("approved {} with [{}]", parts.join(", "), list(permissions))
        }
        Action::Rejected { parts } => format!("rejected {}", parts.join(", ")),
        Action::Granted { permissions } => format!("granted {}", list(permissions)),
        Action::Revoked { permissions } => format!("revoked {}", list(permissions)),
        Action::Enabled => "enabled".into(),
        Action::Disabled => "disabled".into(),
        Action::Configured { options } => format!("changed the options {}", options.join(", ")),
        Action::Switched { parts, enabled } => {
            format!("switched {} {}", if *enabled { "on" } else { "off" }, parts.join(", "))
        }
        Action::RolledBack => "rolled back".into(),
        Action::TrustedSigner { signer: Some(signer) } => format!("approved the updates of {signer} in advance"),
        Action::TrustedSigner { signer: None } => "stopped approving updates in advance".into(),
        Action::Removed => "removed".into(),
        Action::Trusted { folder } => format!("trusted {}", folder.display()),
        Action::Distrusted { folder } => format!("stopped trusting {}", folder.display()),
        Action::Activated { error: None } => "activated".into(),
        Action::Activated { error: Some(error) } => format!("failed to activate: {error}"),
        Action::Verdict { event, subject, decision } => {
            format!("{decision}: {event} {}", subject.as_deref().unwrap_or_default())
        }
        Action::NoVerdict { hook, .. } => format!("{hook} gave no verdict"),
        Action::SignedIn { server } => format!("signed in to {server}"),
        Action::SignedOut { server } => format!("signed out of {server}"),
        Action::Called { tool } => format!("called {tool}"),
        Action::Refused(refusal) => match entry.plugin.as_deref().and_then(|plugin| refusal.remedy(plugin)) {
            Some(command) => format!("refused: {refusal}; to allow it, run: {command}"),
            None => format!("refused: {refusal}"),
        },
    }
}
