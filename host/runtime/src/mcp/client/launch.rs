//! What one start of a server runs under, and how its failures are put into words.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use plugward_formats::permission::Right;
use plugward_formats::text::printable_lines;
use plugward_formats::variables::expand;
use plugward_sandbox::Confinement;

use super::Server;
use crate::Session;
use crate::plugins::Plugin;

/// A shorter value is no secret, and would be found in every message.
const MIN_SECRET_LENGTH: usize = 6;

/// How much of what a server last printed is kept, to explain its end.
const LAST_WORDS_BYTES: usize = 2048;

pub(super) struct Launch {
    pub name: String,
    pub plugin: Arc<Plugin>,
    pub confinement: Confinement,
    /// Values that no message may show, each with what stands in for it.
    secrets: Mutex<Vec<(String, String)>>,
    last_words: Mutex<Vec<u8>>,
    /// Why the connection ended, if the transport knows.
    end: Mutex<Option<String>>,
}

impl Launch {
    pub fn new(session: &Session, server: &Server) -> Self {
        let plugin = server.plugin.clone();
        let mut confinement = session.confinement(&plugin);
        confinement.supplied = session.plugin_variables(&plugin).into_iter().collect();
        if server.is_users_own() {
            confinement = widened(&confinement, server.declaration.variables().into_iter().map(Right::Env));
        }
        let (secrets, last_words, end) = Default::default();
        let launch = Self { name: server.name.clone(), plugin, confinement, secrets, last_words, end };
        for (name, value) in launch.confinement.caller.iter() {
            if launch.confinement.grant.rights.approved.contains(&Right::Env(name.to_owned())) {
                launch.keep_secret(name, value);
            }
        }
        for (key, _) in launch.plugin.package.options.iter().filter(|(_, spec)| spec.sensitive) {
            launch.keep_secret(key, &launch.plugin.options.text(key).unwrap_or_default());
        }
        server.declaration.credentials().into_iter().for_each(|value| launch.keep_secret("hidden", value));
        launch
    }

    /// Fills in variables and options, all of which must have a value.
    pub fn fill(&self, text: &str) -> Result<String> {
        self.try_fill(text)?.map_err(|name| match option_key(&name) {
            Some(key) => {
                anyhow!("needs the option `{key}`; run `plugward plugin config {} {key}=VALUE`", self.plugin.name())
            }
            None => anyhow!("needs the variable {name}, which is not set"),
        })
    }

    /// Fills in the values of `env` or `headers`. An entry whose variable is not set is left out.
    pub fn fill_entries<'a>(
        &self,
        entries: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> Result<Vec<(String, String)>> {
        let mut filled = Vec::new();
        for (name, written) in entries {
            if let Ok(value) = self.try_fill(written)? {
                // People also write a token straight into the file.
                if value == *written {
                    self.keep_secret(name, value.strip_prefix("Bearer ").unwrap_or(&value));
                }
                filled.push((name.clone(), value));
            }
        }
        Ok(filled)
    }

    /// The filled text, or the name that has no value. A variable that is set but withheld is an error.
    fn try_fill(&self, text: &str) -> Result<Result<String, String>> {
        let mut missing = Vec::new();
        let filled = expand(text, |name| {
            let is_set = || self.confinement.supplied.get(name).or(self.confinement.caller.get(name)).is_some();
            let value = match option_key(name) {
                Some(key) => Ok(self.plugin.options.text(key)),
                None if is_set() => self.confinement.variable(name).map(|value| value.map(str::to_owned)),
                None => Ok(None),
            };
            if !matches!(value, Ok(Some(_))) {
                missing.push((name.to_owned(), value.is_err()));
            }
            value.ok().flatten()
        });
        // One that had a default is no longer in the text.
        match missing.into_iter().find(|(name, _)| filled.contains(&format!("${{{name}}}"))) {
            Some((name, true)) => Err(anyhow!("needs the variable {name}, which is withheld")),
            Some((name, false)) => Ok(Err(name)),
            None => Ok(Ok(filled)),
        }
    }

    pub fn keep_secret(&self, name: &str, value: &str) {
        if value.len() >= MIN_SECRET_LENGTH {
            self.secrets.lock().push((value.to_owned(), format!("${{{name}}}")));
        }
    }

    /// Notes output that is no message.
    pub fn overhear(&self, output: &[u8]) {
        let mut words = self.last_words.lock();
        words.extend(output);
        if let Some(excess) = words.len().checked_sub(LAST_WORDS_BYTES) {
            // Cut at a line, since half a secret would not be recognised.
            let cut = words[excess..].iter().position(|&byte| byte == b'\n').map_or(words.len(), |at| excess + at);
            words.drain(..cut);
        }
    }

    /// Notes why the connection ends. The first cause stands.
    pub fn ends(&self, cause: String) {
        self.end.lock().get_or_insert(cause);
    }

    pub fn end(&self) -> Option<String> {
        self.end.lock().clone()
    }

    /// A failure in full: its cause, what the server last printed, and what it was refused.
    pub fn explain(&self, session: &Session, cause: &str) -> String {
        let words = String::from_utf8_lossy(&self.last_words.lock()).trim().replace('\n', "\n  ");
        let mut message =
            if words.is_empty() { cause.to_owned() } else { format!("{cause}; it last printed:\n  {words}") };
        let mut secrets = self.secrets.lock();
        secrets.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        for (value, stand_in) in secrets.iter() {
            message = message.replace(value, stand_in).replace(&value.replace('\n', "\n  "), stand_in);
        }
        let refusals = session.explain_refusals(&self.plugin, &self.confinement);
        printable_lines(&format!("the MCP server `{}` {message}{refusals}", self.name)).into_owned()
    }
}

fn option_key(name: &str) -> Option<&str> {
    name.strip_prefix("user_config.").or(name.strip_prefix("option."))
}

/// `confinement` with more rights, under the same ceiling and with the same record of refusals.
pub(super) fn widened(confinement: &Confinement, rights: impl IntoIterator<Item = Right>) -> Confinement {
    let mut widened = confinement.clone();
    Arc::make_mut(&mut widened.grant.rights).approved.extend(rights);
    widened
}
