//! What an agent waits for before each tool call: `plugward-hook`, from start to exit.

use anyhow::Result;

use crate::guard;
use crate::home::{Home, source};
use crate::report::{Line, Target};

pub fn measure() -> Result<Vec<Line>> {
    let plugins = [
        ("`plugward-hook`, one Rust guard, whole process", guard::folder()),
        ("The same with `command-guard`, which parses the command", source("sample-plugins/command-guard")),
    ];
    let line = |(work, folder)| {
        let home = Home::new()?;
        home.install(folder)?;
        let [ours, python] = guard::race(&home, 1, 40)?;
        Ok(Line::timed(work, ours, "a guard in python3", python, Target::Faster { must: 12.0, goal: 16.0 }))
    };
    plugins.iter().map(|(work, folder)| line((work, folder))).collect()
}
