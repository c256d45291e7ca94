//! Runs the user's own `git` and `ssh-keygen`.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow, bail};

/// Gives what the command printed, or fails with its complaint on one line. `input` must fit in a pipe.
pub(super) fn run(command: &mut Command, input: &[u8]) -> Result<String> {
    let name = command.get_program().display().to_string();
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| anyhow!("cannot run {name}: {error}; is it installed?"))?;
    // One that stops before it reads says why below.
    _ = child.stdin.take().expect("it is piped").write_all(input);
    let output = child.wait_with_output()?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let lines =
            complaint.lines().take_while(|line| !line.is_empty()).map(|line| line.trim_start_matches("fatal: "));
        bail!("{name} says: {}", lines.collect::<Vec<_>>().join("; "));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
