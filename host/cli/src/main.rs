//! The `plugward` command: parse, call the library, print.

mod commands;
mod daemon;
mod output;

use std::io;
use std::process::ExitCode;

use clap::Parser;
use plugward_formats::text::printable_lines;

/// Runs the extensions of AI agents without trusting their code.
#[derive(Parser)]
#[command(name = "plugward", version)]
struct Cli {
    /// Print JSON, for programs to read
    #[arg(long, global = true)]
    json: bool,

    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    match commands::run(cli.command, output::Output { json: cli.json }) {
        Ok(code) => code,
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!(
                "{} {}",
                console::style("error:").red().bold().for_stderr(),
                printable_lines(&format!("{error:#}"))
            );
            ExitCode::FAILURE
        }
    }
}
