//! `plugward plugin dev`: an install that follows its source.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use plugward_authoring::{Language, Sources, install_folder};
use plugward_runtime::plugins::{Approval, Status};
use serde_json::json;

use super::{Context, author, review};

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Approve the permissions that it declares now, without asking. Any that it adds later still need you
    #[arg(long)]
    approve: bool,
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    let mut sources = Sources::of(&args.folder);
    refresh(&args, args.approve, context).await?;
    loop {
        sources.changed().await;
        sources = Sources::of(&args.folder);
        if let Err(error) = refresh(&args, false, context).await {
            context.output.warn(format!("{error:#}\nThe last good version keeps running."));
        }
    }
}

async fn refresh(args: &Args, is_approved: bool, context: &Context) -> Result<()> {
    if Language::detect(&args.folder).is_some() {
        author::build(&args.folder, context)?;
    }
    let session = context.session();
    let plugin = install_folder(&session, &args.folder).await?;
    let (name, digest) = (plugin.summary.name.clone(), plugin.reviewed_digest());
    let asks_for_more = plugin.permissions.iter().any(|it| it.added && !it.request.optional);
    match plugin.summary.status {
        Status::Ready | Status::Rejected | Status::Forbidden => {}
        status if is_approved || status == Status::UpdateWaiting && !asks_for_more => {
            if let Some(cause) = session.approve(&plugin, &Approval::default()).await? {
                context.output.warn(format!("{name} {cause}"));
            }
        }
        _ => {
            ensure!(context.output.can_ask(), "{name} waits for review; run `plugward plugin approve {name}`");
            review::approve(context, plugin, Approval::default(), true).await?;
        }
    }
    session.move_sessions_on(&name)?;
    if let Err(error) = context.runtime.follow_changes(&context.caller).await {
        context.output.warn(format!("{error:#}"));
    }
    context.output.show(&json!({"name": name, "digest": digest}), |page| {
        page.line(format!("Installed {name} ({}). Watching for changes; stop with Ctrl-C.", digest.short()));
    })
}
