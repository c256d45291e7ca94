//! Decides on a prompt or a tool call. No answer quotes a credential.

use plugward_sdk::Answer;
use plugward_sdk::serde_json::Value;
use serde::Deserialize;
use shell_trace::{Start, Step, path, unknown};

use crate::credentials::{self, Found};
use crate::files;

/// The `userConfig` of plugin.json.
#[derive(Deserialize)]
pub struct Options {
    pub secret_files: Vec<String>,
    pub readable_files: Vec<String>,
    pub token_prefixes: Vec<String>,
}

pub struct Judge<'a> {
    pub options: Options,
    pub cwd: Option<&'a str>,
    pub home: Option<&'a str>,
}

impl Judge<'_> {
    pub fn prompt(&self, prompt: &str) -> Answer {
        credentials::find(prompt, &self.options.token_prefixes).map_or_else(Answer::pass, |Found { kind, line }| {
            Answer::deny(format!(
                "Line {line} of the prompt holds {kind}, so it was not sent. Take it out and try again."
            ))
        })
    }

    pub fn tool(&self, name: &str, input: &Value) -> Answer {
        if let Some((field, Found { kind, line })) = self.credential_in("input", input) {
            return Answer::deny(format!(
                "Line {line} of `{field}` holds {kind}. Read it from an environment variable or a secret store instead."
            ));
        }
        let field = |key: &str| input[key].as_str();
        let path = match name {
            "Bash" => return self.command(field("command").unwrap_or_default()),
            "Read" => field("file_path").map(Into::into),
            "Grep" => Some([field("path").unwrap_or("."), field("glob").unwrap_or_default()].join("/")),
            _ if name.starts_with("mcp__") && name.contains("read") => field("path").map(Into::into),
            _ => None,
        };
        let resolved = path.map(|path: String| path::resolve(self.cwd.unwrap_or("/"), &path));
        resolved.and_then(|path| self.read(&path)).unwrap_or_else(Answer::pass)
    }

    fn credential_in<'v>(&self, field: &'v str, value: &'v Value) -> Option<(&'v str, Found)> {
        match value {
            // An edit may take a credential out of a file.
            _ if field == "old_string" => None,
            Value::String(text) => credentials::find(text, &self.options.token_prefixes).map(|found| (field, found)),
            Value::Array(items) => items.iter().find_map(|item| self.credential_in(field, item)),
            Value::Object(fields) => fields.iter().find_map(|(field, value)| self.credential_in(field, value)),
            _ => None,
        }
    }

    fn command(&self, command: &str) -> Answer {
        let mut denial = None;
        let traced = shell_trace::trace(command, Start { cwd: self.cwd, home: self.home }, &mut |step| match step {
            _ if denial.is_some() => {}
            Step::Read(path) => denial = self.read(path),
            Step::Run(run) => denial = files::read_by(run).into_iter().find_map(|file| self.read(&run.resolve(file))),
            _ => {}
        });
        denial.unwrap_or_else(|| match traced {
            Ok(()) => Answer::pass(),
            Err(error) => Answer::ask(format!("This command could not be checked for secrets, because {error}.")),
        })
    }

    fn read(&self, path: &str) -> Option<Answer> {
        let is_among = |patterns: &[String]| patterns.iter().any(|pattern| files::ends_with(path, pattern));
        let is_secret = files::is_secret(path) || is_among(&self.options.secret_files);
        (is_secret && !is_among(&self.options.readable_files)).then(|| {
            let path = unknown::display(path);
            Answer::deny(format!(
                "{path} holds secrets, which must stay out of the conversation. Ask the user instead."
            ))
        })
    }
}
