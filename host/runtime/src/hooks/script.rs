//! Running a command in the `script` tier, when that can stand in for a process.

use std::sync::atomic::Ordering;

use plugward_formats::hook::Handler;
use plugward_formats::variables;
use plugward_sandbox::Failure;
use plugward_sandbox::process::{Command, Output};
use plugward_sandbox::script::{Ending, Run, plain_words};

use super::declared::Attempt;
use crate::plugins::PATH_VARIABLES;
use crate::scripts::{Candidate, Eligible};

/// The words of a command, unless it takes a shell to find them. `filled` gives those of one that has no shell.
pub(super) fn words_of(
    handler: &Handler,
    variables: &[(&str, &str)],
    filled: impl FnOnce(&[String]) -> Option<Vec<String>>,
) -> Option<Vec<String>> {
    let variable = |wanted: &str| variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| *value);
    match handler {
        Handler::Shell(line) => plain_words(&variables::quote_in_shell(line, &PATH_VARIABLES), variable),
        Handler::Exec(words) => filled(words),
        _ => None,
    }
}

impl Attempt {
    /// What `command` would print, or `None` if a real process has to run it.
    pub async fn run_as_script(
        &self,
        handler: &Handler,
        command: &Command,
        input: &str,
    ) -> Result<Option<Output>, Failure> {
        let (runtime, confinement) = (&self.session.runtime, &command.confinement);
        // plugward's own `PYTHONPATH` holds only the plugin, which the survey reads, and this tier has no user site.
        let is_own_path =
            |name: &str| matches!(name, "PYTHONPATH" | "PYTHONNOUSERSITE") && confinement.supplied.get(name).is_some();
        let variables: Vec<_> = confinement.variables().filter(|(name, _)| !is_own_path(name)).collect();
        let candidate = Candidate {
            owner: &self.plugin.id,
            package: &self.plugin.package,
            words: words_of(handler, &variables, |_| Some(self.words(handler, &confinement.supplied))),
            cwd: &command.cwd,
            variables: &variables,
            is_unconfined: command.unconfined,
        };
        let Ok(Eligible { launch, script, is_utc }) = runtime.eligible(&candidate) else { return Ok(None) };
        let Some(interpreter) = runtime.interpreter(launch.language).await else { return Ok(None) };

        let (cwd, can_hand_over) = (&command.cwd, runtime.allows_processes());
        let run = Run { launch: &launch, cwd, confinement, input, timeout: self.timeout(), is_utc, can_hand_over };
        self.is_script.store(true, Ordering::Relaxed);
        match interpreter.run(run).await {
            Ending::Exited(output) => return Ok(Some(output)),
            Ending::Failed(failure) => return Err(failure),
            Ending::HandedOver => {}
            Ending::Overran(result) => {
                if can_hand_over {
                    script.move_to_process("what a real interpreter does better, after it had changed files");
                }
                return result.map(Some);
            }
            Ending::Unsupported { what, is_repeatable } => {
                script.move_to_process(&what);
                if !is_repeatable {
                    let obstacle = match can_hand_over {
                        true => "it had already changed files; from now on it runs in one, so try again",
                        false => "the administrator's policy allows none",
                    };
                    return Err(Failure::Unavailable(format!("it needed a real process for {what}, but {obstacle}")));
                }
            }
        }
        // The process meets the same refusals, and perhaps not all of them.
        confinement.take_refusals();
        self.is_script.store(false, Ordering::Relaxed);
        Ok(None)
    }
}
