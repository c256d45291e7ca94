//! The same guard in each language: its size, its build, and an event through `plugward-hook`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::guard;
use crate::home::{Home, binary, source};
use crate::report::{Line, Target};

pub fn measure() -> Result<Vec<Line>> {
    let python = ("a guard in python3", "python3", "benches/guests/plain-guard/guard.py");
    let node = ("a guard in Node", "node", "benches/guests/plain-guard-typescript/guard.cjs");
    let languages = [
        ("Rust", "plain-guard", python, Target::Faster { must: 12.0, goal: 16.0 }),
        ("C", "plain-guard-c", python, Target::Faster { must: 12.0, goal: 16.0 }),
        ("TypeScript", "plain-guard-typescript", node, Target::Faster { must: 15.0, goal: 20.0 }),
        ("Python", "plain-guard-python", python, Target::Faster { must: 7.0, goal: 10.0 }),
    ];
    let mut lines = Vec::new();
    for (language, folder, (peer, interpreter, script), target) in languages {
        let home = Home::new()?;
        let folder = source("benches/guests").join(folder);
        let (build, kibibytes) = (time_build(&folder)?, folder.join("plugin.wasm").metadata()?.len() >> 10);
        home.install(&folder)?;
        let mut command = home.command(interpreter);
        command.arg(source(script));
        let [ours, peers] = guard::race_with(&home, command, 1, 8)?;
        let work = format!("A guard in {language}: {kibibytes} KiB, built in {:.1} s", build.as_secs_f64());
        lines.push(Line::timed(&work, ours, peer, peers, target));
    }
    Ok(lines)
}

/// The time of `plugin build` after an edit. The first build installs the toolchain, and is not counted.
fn time_build(folder: &Path) -> Result<Duration> {
    let build = || {
        let mut command = Command::new(binary("plugward")?);
        command.args(["plugin", "build"]).arg(folder).env("PLUGWARD_HOME", source("target/authoring"));
        ensure!(command.stdout(Stdio::null()).status()?.success(), "{} does not build", folder.display());
        Ok(())
    };
    build()?;
    for file in folder.join("src").read_dir()? {
        std::fs::File::open(file?.path())?.set_modified(std::time::SystemTime::now())?;
    }
    let start = Instant::now();
    build().map(|()| start.elapsed())
}
