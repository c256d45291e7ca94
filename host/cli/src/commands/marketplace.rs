//! `plugward marketplace`

use anyhow::Result;
use clap::Subcommand;
use console::truncate_str;
use plugward_formats::location::{Address, Subfolder};
use plugward_formats::text::printable;
use plugward_runtime::distribution::{Marketplace, Offer};
use serde_json::json;

use super::{Context, batch};
use crate::output::Page;

/// The most columns that a description takes in a listing.
const ABOUT_WIDTH: usize = 80;

#[derive(Subcommand)]
pub enum Command {
    /// Add a catalog of plugins, in Claude Code's, Codex's or Muse's format
    Add {
        /// A folder, a git URL or owner/repo
        source: String,
        /// The branch, tag or commit to follow
        #[arg(long = "ref", value_name = "REF")]
        reference: Option<String>,
        /// The folder of the source that holds the marketplace
        #[arg(long, value_name = "FOLDER")]
        path: Option<Subfolder>,
        /// Call it this, in place of its own name
        #[arg(long)]
        name: Option<String>,
    },
    /// List your marketplaces, or the plugins of one
    List { name: Option<String> },
    /// Find plugins by their names, descriptions and keywords
    Search { words: Vec<String> },
    /// Fetch the newest catalogs. Installed plugins stay as they are
    Update {
        /// The default is all of them
        names: Vec<String>,
    },
    /// Forget a marketplace. Its plugins stay installed
    Remove { name: String },
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    let Context { runtime, output, .. } = context;
    match command {
        Command::Add { source, reference, path, name } => {
            let Address { location, reference } = Address::parse(&source, reference.as_deref())?;
            let address = Address { location: location.join(&path.unwrap_or_default())?, reference };
            let added = output.waiting("Fetching", runtime.add_marketplace(address, name)).await?;
            let Marketplace { name, plugins, .. } = &added;
            output.show(&added, |page| {
                page.line(format!(
                    "Added {name}, which lists {plugins}. See them with `plugward marketplace list {name}`."
                ));
            })
        }
        Command::List { name: None } => {
            let all = runtime.marketplaces()?;
            output.show(&all, |page| list(page, &all))
        }
        Command::List { name: Some(name) } => show_offers(context, &runtime.search(&[name], &[])?),
        Command::Search { words } => show_offers(context, &runtime.search(&[], &words)?),
        Command::Update { names } => {
            let (updated, failed) = output.waiting("Fetching", runtime.update_marketplaces(names)).await?;
            output.show(&json!({"marketplaces": updated, "failed": failed}), |page| {
                if failed.is_empty() || !updated.is_empty() {
                    list(page, &updated);
                }
            })?;
            batch::ensure_none(&failed)
        }
        Command::Remove { name } => {
            runtime.remove_marketplace(&name)?;
            output
                .show(&json!({"name": name}), |page| page.line(format!("Removed {name}. Its plugins stay installed.")))
        }
    }
}

fn list(page: &mut Page, marketplaces: &[Marketplace]) {
    let row = |Marketplace { name, source, commit, plugins }: &Marketplace| {
        let commit = commit.as_ref().map(|commit| commit.short().to_owned());
        [name.clone(), plugins.to_string(), commit.unwrap_or_default(), source.to_string()]
    };
    let if_empty = "No marketplace is added. Add one with `plugward marketplace add OWNER/REPO`.";
    page.listing(["NAME", "PLUGINS", "COMMIT", "SOURCE"], marketplaces.iter().map(row), if_empty);
}

fn show_offers(context: &Context, offers: &[Offer]) -> Result<()> {
    let row = |offer: &Offer| {
        let description =
            offer.description.iter().flat_map(|text| text.split_whitespace()).collect::<Vec<_>>().join(" ");
        let about = match &offer.unsupported {
            Some(cause) => format!("[unsupported] {cause}"),
            None => {
                let standing = if offer.installed { "[installed] " } else { "" };
                truncate_str(&printable(&format!("{standing}{description}")), ABOUT_WIDTH, "…").into_owned()
            }
        };
        [format!("{}@{}", offer.name, offer.marketplace), offer.version.clone().unwrap_or_default(), about]
    };
    let if_empty = "No plugin matches. `plugward marketplace list` shows where it looked.";
    context.output.show(offers, |page| page.listing(["PLUGIN", "VERSION", "ABOUT"], offers.iter().map(row), if_empty))
}
