//! Times plugward beside its peers, and prints a Markdown table. `scripts/bench` builds and runs it.
//!
//! To add a row, write a module in `rows/` and list it in [`rows::ALL`].

mod guard;
mod home;
mod report;
mod rows;
mod timing;

use anyhow::{Context, Result, ensure};
use clap::Parser;

/// Times plugward beside its peers.
#[derive(Parser)]
struct Args {
    /// The letters of the rows to measure. The default is all of them
    rows: Vec<String>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let wanted: Vec<String> = args.rows.iter().map(|letter| letter.to_uppercase()).collect();
    let known: Vec<&str> = rows::ALL.iter().map(|(letter, _)| *letter).collect();
    for letter in &wanted {
        ensure!(known.contains(&letter.as_str()), "there is no row {letter}; choose from {}", known.join(" "));
    }
    println!("{}", report::HEADER);
    for (letter, measure) in rows::ALL {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == letter) {
            for line in measure().with_context(|| format!("row {letter} failed"))? {
                println!("| {letter} {line}");
            }
        }
    }
    Ok(())
}
