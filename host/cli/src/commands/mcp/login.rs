//! `plugward mcp login` and `plugward mcp logout`

use anyhow::Result;
use plugward_runtime::Session;
use serde_json::json;

use crate::commands::Context;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// The server's name
    server: String,
    /// Scopes to ask for, beside those that the server names
    #[arg(long)]
    scope: Vec<String>,
}

pub async fn run(args: &Args, session: &Session, context: &Context) -> Result<()> {
    let scopes: Vec<_> = args.scope.iter().flat_map(|list| list.split_whitespace()).map(str::to_owned).collect();
    let visit = |page: &str| {
        eprintln!("To sign in, open this page:\n\n  {page}\n");
        context.browse(page);
    };
    session.mcp_login(&args.server, &scopes, visit).await?;
    let report = json!({"server": args.server, "signed_in": true});
    context.output.show(&report, |page| page.line(format!("Signed in to {}.", args.server)))
}

pub fn forget(server: &str, session: &Session, output: Output) -> Result<()> {
    let was_signed_in = session.mcp_logout(server)?;
    output.show(&json!({"server": server, "signed_in": false}), |page| match was_signed_in {
        true => page.line(format!("Signed out of {server}.")),
        false => page.line(format!("You were not signed in to {server}.")),
    })
}
