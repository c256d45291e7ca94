//! Medians of several contestants, who take turns so that a busy moment slows them all.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// Something to time. It fails if its answer is wrong.
pub type Work<'a> = &'a mut dyn FnMut() -> Result<()>;

/// The median time of each work. In each of `rounds`, after one to warm up, each runs `turn` times.
pub fn medians<const N: usize>(rounds: usize, turn: usize, mut works: [Work<'_>; N]) -> Result<[Duration; N]> {
    let mut times = [(); N].map(|()| Vec::with_capacity((rounds + 1) * turn));
    for _ in 0..=rounds {
        for (work, times) in works.iter_mut().zip(&mut times) {
            for _ in 0..turn {
                let start = Instant::now();
                work()?;
                times.push(start.elapsed());
            }
        }
    }
    Ok(times.map(|mut times| *times[turn..].select_nth_unstable(rounds * turn / 2).1))
}

/// The median time of a work that has no rival: of three runs or half a second of them, after one to warm up.
pub fn median(mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    median_after(|| Ok(()), |()| work())
}

/// As [`median`], with a preparation for each run that is not counted.
pub fn median_after<T>(
    mut prepare: impl FnMut() -> Result<T>,
    mut work: impl FnMut(T) -> Result<()>,
) -> Result<Duration> {
    work(prepare()?)?;
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || began.elapsed() < Duration::from_millis(500) {
        let (prepared, start) = (prepare()?, Instant::now());
        work(prepared)?;
        times.push(start.elapsed());
    }
    let middle = times.len() / 2;
    Ok(*times.select_nth_unstable(middle).1)
}

/// Starts a hook's command as an agent does, with the event on its standard input.
pub fn start(command: &mut Command, event: &str) -> Result<Child> {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = spawned.with_context(|| format!("cannot start {}", command.get_program().display()))?;
    child.stdin.take().context("no standard input")?.write_all(event.as_bytes())?;
    Ok(child)
}

/// Waits for a command, and gives what it printed.
pub fn finish(child: Child) -> Result<String> {
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "a command ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// Waits for a hook that should have no opinion.
pub fn finish_silently(child: Child) -> Result<()> {
    let printed = finish(child)?;
    ensure!(printed.is_empty(), "a hook did not pass: {printed}");
    Ok(())
}
