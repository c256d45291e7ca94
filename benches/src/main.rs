//! Times plugward beside its peers, and prints Markdown tables. `scripts/bench` builds and runs it.
//!
//! To add a row, write a module in `rows/` and list it in [`rows::ALL`].

mod chart;
mod guard;
mod home;
#[path = "../../tests/support/model.rs"]
mod model;
mod report;
mod rows;
mod rpc;
mod scale;
mod timing;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;

/// Times plugward beside its peers.
#[derive(Parser)]
struct Args {
    /// What to measure: rows by their letters, or the tables `plugins`, `events` and `sessions`. The default is all
    parts: Vec<String>,
    /// Also draw the rows, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Also time published Python and Node hooks, and the install of a marketplace, from this folder of git clones
    /// that are named OWNER+NAME. The hooks also run with no sandbox
    #[arg(long, value_name = "FOLDER")]
    corpus: Option<PathBuf>,
}

fn main() -> Result<()> {
    let Args { parts, chart, corpus } = Args::parse();
    let known = Vec::from_iter(rows::ALL.iter().map(|row| row.0).chain(scale::ALL.iter().map(|table| table.0)));
    for part in &parts {
        ensure!(known.contains(&part.as_str()), "there is no part {part}; choose from {}", known.join(" "));
    }
    let is_wanted = |name: &str| parts.is_empty() || parts.iter().any(|part| part == name);

    println!("{}", report::HEADER);
    let mut measured = Vec::new();
    for (letter, measure) in rows::ALL.iter().filter(|(letter, _)| is_wanted(letter)) {
        for line in measure(corpus.as_deref()).with_context(|| format!("row {letter} failed"))? {
            println!("| {letter} {line}");
            measured.push((*letter, line));
        }
    }
    if let Some(file) = chart {
        fs::write(file, chart::draw(&measured))?;
    }
    for (name, measure) in scale::ALL.iter().filter(|(name, _)| is_wanted(name)) {
        println!("\n{}", measure().with_context(|| format!("the table `{name}` failed"))?);
    }
    Ok(())
}
