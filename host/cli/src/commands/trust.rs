//! `plugward trust`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::Context;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of the project
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Stop trusting it
    #[arg(long)]
    revoke: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let workspace = context.runtime.set_trust(&args.dir, !args.revoke)?;
    context.output.show(&json!({"workspace": workspace, "trusted": !args.revoke}), |page| {
        page.line(match args.revoke {
            true => format!("{} is no longer trusted.", workspace.display()),
            false => format!("Trusted {}. Its plugins still need your review.", workspace.display()),
        });
    })
}
