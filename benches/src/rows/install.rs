//! Adding a marketplace and installing all of its own plugins, into an empty store.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use plugward_formats::marketplace::{self, Catalog, Origin};
use plugward_formats::text;

use crate::home::{Home, claude_code};
use crate::report::{Line, Target};

const ROUNDS: usize = 5;

pub fn measure(corpus: Option<&Path>) -> Result<Vec<Line>> {
    let Some(clone) = corpus.map(|corpus| corpus.join("wshobson+agents")) else { return Ok(Vec::new()) };
    let claude = &claude_code()?;
    let file =
        marketplace::FILES.iter().map(|file| clone.join(file)).find(|file| file.exists()).context("no catalog")?;
    let Catalog { name, entries, .. } = Catalog::parse(&text::read(&file)?, &file)?;
    let name = name.context("the catalog has no name")?;
    let local = entries.values().filter(|entry| matches!(entry.origin, Ok(Origin::Within(_))));
    let plugins: Vec<_> = local.map(|entry| format!("{}@{name}", entry.name)).collect();
    let install: Vec<_> = ["plugin", "install"].into_iter().chain(plugins.iter().map(String::as_str)).collect();
    let folder = clone.canonicalize()?.display().to_string();

    let mut lines = Vec::new();
    for (from, source) in [("a local clone", folder.clone()), ("its file:// URL", format!("file://{folder}"))] {
        let (mut ours, mut git) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            git.push(in_new_home(|home| run(home, "git".as_ref(), &["clone", "--quiet", &source, "copy"]))?);
            ours.push(in_new_home(|home| {
                home.plugward(&["marketplace", "add", &source])?;
                let report = home.plugward(&install)?;
                ensure!(report["plugins"].as_array().map(Vec::len) == Some(plugins.len()), "not all were installed");
                Ok(())
            })?);
        }
        let [ours, git] = [ours, git].map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
        let work = format!("Install {} plugins from {from}", plugins.len());
        lines.push(Line::timed(&work, ours, "`git clone` of it", git, Target::Within { must: 3.0, goal: 1.0 }));
        if source == folder {
            // It takes one plugin at a time, and long enough that one round will do.
            let mut accepted = 0;
            let theirs = in_new_home(|home| {
                run(home, claude, &["plugin", "marketplace", "add", &source])?;
                accepted = plugins.iter().filter(|it| run(home, claude, &["plugin", "install", it]).is_ok()).count();
                Ok(())
            })?;
            let peer = format!("`claude plugin install` of each, which accepts {accepted}");
            lines.push(Line::timed(&work, ours, &peer, theirs, Target::Faster { must: 1.0, goal: 10.0 }));
        }
    }
    Ok(lines)
}

fn in_new_home(work: impl FnOnce(&Home) -> Result<()>) -> Result<Duration> {
    let home = Home::new()?;
    // An install flushes the disk, and must not pay for what the turn before it wrote.
    run(&home, "sync".as_ref(), &[])?;
    let start = Instant::now();
    work(&home)?;
    Ok(start.elapsed())
}

fn run(home: &Home, program: &Path, arguments: &[&str]) -> Result<()> {
    let output = home.command(program).args(arguments).output()?;
    ensure!(output.status.success(), "{}: {}", program.display(), String::from_utf8_lossy(&output.stderr));
    Ok(())
}
