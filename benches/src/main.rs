//! Times plugward beside its peers, and prints a Markdown table. `scripts/bench` builds and runs it.
//!
//! To add a row, write a module in `rows/` and list it in [`rows::ALL`].

mod guard;
mod home;
mod install;
#[path = "../../tests/support/model.rs"]
mod model;
mod report;
mod rows;
mod timing;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;

/// Times plugward beside its peers.
#[derive(Parser)]
struct Args {
    /// The letters of the rows to measure. The default is all of them
    rows: Vec<String>,
    /// Time only the install of every local plugin of the marketplace in this git clone
    #[arg(long, value_name = "CLONE", conflicts_with = "rows")]
    install: Option<PathBuf>,
    /// Also time this copy of Claude Code doing the same
    #[arg(long, value_name = "PROGRAM", requires = "install")]
    claude: Option<PathBuf>,
    /// Time only published Python and Node hooks, from this folder of repositories. They also run with no sandbox
    #[arg(long, value_name = "CORPUS", conflicts_with_all = ["rows", "install"])]
    scripts: Option<PathBuf>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let wanted: Vec<String> = args.rows.iter().map(|letter| letter.to_uppercase()).collect();
    let known: Vec<&str> = rows::ALL.iter().map(|(letter, _)| *letter).collect();
    for letter in &wanted {
        ensure!(known.contains(&letter.as_str()), "there is no row {letter}; choose from {}", known.join(" "));
    }
    println!("{}", report::HEADER);
    if let Some(clone) = &args.install {
        install::measure(clone, args.claude.as_deref())?.iter().for_each(|line| println!("| I {line}"));
        return Ok(());
    }
    if let Some(corpus) = &args.scripts {
        rows::scripts::measure_published(corpus)?.iter().for_each(|line| println!("| E {line}"));
        return Ok(());
    }
    for (letter, measure) in rows::ALL {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == letter) {
            for line in measure().with_context(|| format!("row {letter} failed"))? {
                println!("| {letter} {line}");
            }
        }
    }
    Ok(())
}
