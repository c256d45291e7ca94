//! `plugward lock` and `plugward sync`

use anyhow::Result;

use super::Context;
use super::batch::{self, Approving};

#[derive(clap::Args)]
pub struct Args {
    /// The plugins to pin. The default is all that are enabled
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Take a plugin out of the lock file
    #[arg(long, value_name = "NAME")]
    remove: Vec<String>,
}

pub fn lock(args: &Args, context: &Context) -> Result<()> {
    let locking = context.session().lock(&args.names, &args.remove)?;
    locking.warnings.iter().for_each(|warning| context.output.warn(warning));
    context.output.show(&locking, |page| {
        page.line(format!("Wrote {}. `plugward sync` installs the same bytes elsewhere.", locking.file.display()));
        let rows = locking.lock.plugins.iter().map(|(name, locked)| {
            [name.clone(), locked.version.clone().unwrap_or_default(), locked.source.to_string()]
        });
        page.table("  ", rows);
    })
}

pub async fn sync(approving: Approving, context: &Context) -> Result<()> {
    let report = context.session().sync(batch::progress(context.output)).await?;
    batch::conclude(context, report, approving, |_| true).await
}
