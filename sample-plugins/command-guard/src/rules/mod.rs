//! Judges each step that a command would take.

mod files;
mod git;
mod system;

use serde::Deserialize;
use shell_trace::{Invocation, Start, Step, unknown};

/// The `userConfig` of plugin.json.
#[derive(Deserialize)]
pub struct Options {
    pub protected_branches: Vec<String>,
    pub protected_paths: Vec<String>,
    pub blocked_commands: Vec<String>,
    pub confirm_discards: bool,
}

/// What is wrong, as the rest of a sentence that starts "This command".
#[derive(Debug)]
pub enum Finding {
    Ask(String),
    Deny(String),
}

impl Finding {
    /// The first denial, or else the first question.
    fn worst(findings: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        findings.into_iter().flatten().min_by_key(|finding| matches!(finding, Self::Ask(_)))
    }
}

pub struct Judge<'a> {
    pub options: Options,
    pub cwd: Option<&'a str>,
    pub home: Option<&'a str>,
    pub workspace: Option<&'a str>,
}

impl Judge<'_> {
    pub fn command(&self, command: &str) -> Option<Finding> {
        let mut finding = None;
        let traced = shell_trace::trace(command, Start { cwd: self.cwd, home: self.home }, &mut |step| {
            finding = Finding::worst([finding.take(), self.step(step)]);
        });
        let unread = traced.err().map(|error| Finding::Ask(format!("could not be checked, because {error}")));
        Finding::worst([finding, unread])
    }

    fn step(&self, step: Step) -> Option<Finding> {
        match step {
            Step::Run(run) => self.blocked(run).or_else(|| self.program(run)),
            Step::Write { path, append } => system::write(path, append),
            Step::Read(_) => None,
            Step::RunDownload => Some(Finding::Deny("runs code straight from the network, unread".into())),
            Step::RunObscured => Some(Finding::Ask("runs code that it first decodes or downloads".into())),
            Step::ForkBomb => Some(Finding::Deny("is a fork bomb".into())),
        }
    }

    fn program(&self, run: Invocation) -> Option<Finding> {
        match run.program {
            "git" => self.git(run),
            program if unknown::is_in(program) => {
                let removes = run.args.iter().any(|arg| matches!(arg.as_str(), "-rf" | "-fr" | "-Rf"));
                let doubt = "runs a program that is only named at run time, with the arguments of a harmful `rm`";
                self.files(Invocation { program: "rm", ..run }).filter(|_| removes).map(|_| Finding::Ask(doubt.into()))
            }
            _ => Finding::worst([self.files(run), system::program(run)]),
        }
    }

    fn blocked(&self, run: Invocation) -> Option<Finding> {
        let rule = self.options.blocked_commands.iter().find(|rule| {
            let (mut words, mut args) = (rule.split_whitespace(), run.args.iter());
            words.next() == Some(run.program) && words.all(|word| args.any(|arg| arg == word))
        })?;
        Some(Finding::Deny(format!("runs `{rule}`, which the user has blocked")))
    }
}
