//! The `plugward` command: parse, call the library, print.

mod commands;
mod daemon;
mod output;

use std::io;
use std::process::ExitCode;

use clap::Parser;
use plugward_formats::text::printable_lines;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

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

/// Each active component holds a file open, and the usual limit of 1,024 is too few for a large store.
fn make_room_for_plugins() {
    const OPEN_FILES: u64 = 8192;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|current| current.max(OPEN_FILES.min(maximum.unwrap_or(u64::MAX))));
    _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    make_room_for_plugins();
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
