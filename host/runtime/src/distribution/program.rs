//! Runs the user's own `git` and `ssh-keygen`.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use rustix::process::{Pid, Signal, kill_process};

/// How often a running program is looked at.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// Gives what the command printed, or fails with its complaint on one line. `input` must fit in a pipe.
pub(super) fn run(command: &mut Command, input: &[u8]) -> Result<String> {
    run_watched(command, input, || Ok(()))
}

/// As [`run`], but stops the program as soon as `watch` fails.
pub(super) fn run_watched(command: &mut Command, input: &[u8], watch: impl Fn() -> Result<()>) -> Result<String> {
    let name = command.get_program().display().to_string();
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| anyhow!("cannot run {name}: {error}; is it installed?"))?;
    // One that stops before it reads says why below.
    _ = child.stdin.take().expect("it is piped").write_all(input);
    let (pid, (sender, ended)) = (Pid::from_child(&child), mpsc::channel());
    thread::Builder::new().spawn(move || sender.send(child.wait_with_output()))?;
    let output = loop {
        match ended.recv_timeout(WATCH_INTERVAL) {
            // Its helpers end as their pipes close. In a group of their own, ssh could not ask for a passphrase.
            Err(mpsc::RecvTimeoutError::Timeout) => watch().inspect_err(|_| _ = kill_process(pid, Signal::TERM))?,
            output => break output??,
        }
    };
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let lines =
            complaint.lines().take_while(|line| !line.is_empty()).map(|line| line.trim_start_matches("fatal: "));
        bail!("{name} says: {}", lines.collect::<Vec<_>>().join("; "));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
