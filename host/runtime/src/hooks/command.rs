//! `command` handlers: a script in Wasm or else a confined process, with the event on its standard input.

use std::fs::OpenOptions;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use plugward_formats::dialect::Dialect;
use plugward_formats::hook::{Handler, announces_async};
use plugward_formats::permission::Power;
use plugward_formats::variables;
use plugward_sandbox::process::{Command, Output};
use plugward_sandbox::wasm::{Level, LogLine};
use plugward_sandbox::{Environment, Failure};
use tempfile::NamedTempFile;

use super::declared::Attempt;
use super::{Ending, python};
use crate::plugins::PATH_VARIABLES;
use crate::policy::{Action, Tier};

/// Names a file that the agent's shell sources before each command.
const ENV_FILE: &str = "CLAUDE_ENV_FILE";

/// The most bytes that a hook may add to that file.
const MAX_ENV_FILE_BYTES: u64 = 1 << 20;

/// The most bytes of each stream that a report keeps.
const MAX_LOGGED_BYTES: usize = 64 << 10;

impl Attempt {
    /// Runs a shell line, or a list of words.
    pub async fn run_command(&self, handler: &Handler, log: &mut Vec<LogLine>) -> Result<Ending, Failure> {
        self.plugin.check_unchanged(&self.session.runtime)?;
        let definition = self.definition();
        let unavailable = |error| Failure::Unavailable(format!("cannot pass on {ENV_FILE}: {error}"));
        let env_file = self.private_env_file().map_err(unavailable)?;
        let unconfined = self.confinement.grant.check_unconfined(&definition.id).is_ok();
        // What runs unconfined must import nothing from a folder that the plugin's other parts can write.
        let imports = if unconfined { None } else { python::import_path(&self.plugin, handler) };
        let mut confinement = self.confinement.clone();
        confinement.supplied = self.variables(env_file.as_ref().map(NamedTempFile::path), imports.as_deref());
        let words = self.words(handler, &confinement.supplied);
        let command = Command { unconfined, ..Command::new(&words[0], &words[1..], self.folder(), confinement) };

        let watch = |stdout: &[u8]| {
            if announces_async(stdout) {
                self.announced.notify_one();
            }
        };
        // A shell's `read` fails on a last line with no end.
        let payload = format!("{}\n", definition.payload(&self.event).trim_end());
        let Output { code, stdout, stderr } =
            if let Some(output) = self.run_as_script(handler, &command, &payload).await? {
                output
            } else if !self.plugin.is_managed()
                && let Err(denial) = self.session.runtime.decide(Action::UseTier(Tier::Process))
            {
                // A user can keep a script out of Wasm, which must not switch off what is required.
                return match self.plugin.is_imposed {
                    true => Err(Failure::Unavailable(denial.to_string())),
                    false => Ok(Ending::Declined(denial.to_string())),
                };
            } else {
                command.spawn().await?.finish(payload.as_bytes(), self.timeout(), watch).await?
            };
        env_file.map_or(Ok(()), |file| self.pass_on_env_file(file)).map_err(unavailable)?;

        let answer = self.read_output(code, &stdout, &stderr);
        log.extend(logged(Level::Info, &stdout).filter(|_| answer.is_err()));
        log.extend(logged(Level::Warn, &stderr));
        answer.map(Ending::Answered)
    }

    /// The program and its arguments.
    pub fn words(&self, handler: &Handler, supplied: &Environment) -> Vec<String> {
        let value = |name: &str| self.option(name).or_else(|| supplied.get(name).map(Into::into));
        match handler {
            Handler::Shell(line) => {
                // Many published lines use bash's own syntax, whichever shell their agent has.
                let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
                vec![shell.into(), "-c".into(), variables::quote_in_shell(line, &PATH_VARIABLES)]
            }
            Handler::Exec(words) => words.iter().map(|word| variables::expand(word, value)).collect(),
            _ => unreachable!("only commands come here"),
        }
    }

    /// Where the agent is, as far as that is known.
    fn folder(&self) -> PathBuf {
        let known =
            [self.event.cwd.as_deref().map(Path::new), self.session.workspace(), self.plugin.rights.data.as_deref()];
        known
            .into_iter()
            .flatten()
            .find(|folder| folder.is_absolute() && folder.is_dir())
            .unwrap_or(Path::new("/"))
            .into()
    }

    fn variables(&self, env_file: Option<&Path>, imports: Option<&Path>) -> Environment {
        let (event, mut variables) = (&self.event, self.session.plugin_variables(&self.plugin));
        let mut set = |name: &str, value: &str| drop(variables.insert(name.into(), value.into()));
        env_file.iter().for_each(|path| set(ENV_FILE, &path.to_string_lossy()));
        imports.iter().for_each(|path| set("PYTHONPATH", &path.to_string_lossy()));
        if self.session.workspace().is_none() {
            set("CLAUDE_PROJECT_DIR", &self.folder().to_string_lossy());
        }
        match self.definition().dialect {
            Dialect::Afk => {
                set(
                    "AFK_PROJECT_DIR",
                    &self.session.workspace().map_or_else(|| self.folder(), Into::into).to_string_lossy(),
                );
                set("AFK_SESSION_ID", &event.session_id);
                set("AFK_HOOK_EVENT", &event.name);
                set("AFK_TOOL_NAME", event.tool().map_or("", |call| self.definition().tool_name(&call.name)));
            }
            Dialect::Muse => set("MUSE_SESSION_ID", &event.session_id),
            _ => {}
        }
        variables.into_iter().collect()
    }

    /// The hook never sees the agent's own file, since what that holds runs outside the sandbox.
    fn private_env_file(&self) -> io::Result<Option<NamedTempFile>> {
        let folder = self.plugin.rights.data.as_ref().filter(|_| self.agents_env_file().is_some());
        folder.map(|data| NamedTempFile::with_prefix_in(".variables-", data)).transpose()
    }

    fn agents_env_file(&self) -> Option<&Path> {
        self.confinement.caller.get(ENV_FILE).map(Path::new).filter(|path| path.is_absolute())
    }

    /// Reads by the handle that was opened before the run, as the hook may have left a link at that path.
    fn pass_on_env_file(&self, private: NamedTempFile) -> io::Result<()> {
        let mut lines = Vec::new();
        private.take(MAX_ENV_FILE_BYTES + 1).read_to_end(&mut lines)?;
        let Some(path) = self.agents_env_file().filter(|_| !lines.is_empty()) else { return Ok(()) };
        if let Err(refusal) = self.confinement.grant.check_power(Power::Rewrite) {
            self.confinement.record(refusal);
            return Ok(());
        }
        if lines.len() as u64 > MAX_ENV_FILE_BYTES {
            return Err(io::Error::other(format!("the hook wrote more than {} MiB to it", MAX_ENV_FILE_BYTES >> 20)));
        }
        if !lines.ends_with(b"\n") {
            lines.push(b'\n');
        }
        OpenOptions::new().append(true).create(true).mode(0o600).open(path)?.write_all(&lines)
    }
}

fn logged(level: Level, printed: &[u8]) -> Option<LogLine> {
    let message = String::from_utf8_lossy(&printed[..printed.len().min(MAX_LOGGED_BYTES)]);
    Some(message.trim_end()).filter(|text| !text.is_empty()).map(|text| LogLine { level, message: text.into() })
}
