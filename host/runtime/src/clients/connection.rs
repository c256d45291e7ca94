//! What plugward remembers of a connected client.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use plugward_formats::dirs::{self, Dirs};
use plugward_formats::hook::Client;
use plugward_formats::settings::Settings;
use plugward_formats::text::{self, shell_word};
use serde::{Deserialize, Serialize};

use super::files::write_atomically;
use super::native::SetAside;
use crate::{Digest, Runtime};

/// How a client starts plugward.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Launcher {
    /// The `plugward` program. `plugward-hook` lies beside it.
    pub program: PathBuf,
    /// The variables that locate the store, which a client may not have or may not pass on.
    pub variables: BTreeMap<String, String>,
}

impl Launcher {
    /// This very program, on the store that it uses now.
    pub fn of_this_process() -> Result<Self> {
        let is_given = |name: &&&str| **name != "HOME";
        let variables = dirs::VARIABLES.iter().filter(is_given).filter_map(|name| {
            let path = PathBuf::from(env::var_os(name)?);
            let path = if *name == "PLUGWARD_HOME" { std::path::absolute(path).ok()? } else { path };
            path.is_absolute().then(|| (name.to_string(), path.to_string_lossy().into_owned()))
        });
        let launcher = Self { program: env::current_exe()?, variables: variables.collect() };
        let hook = launcher.hook_program();
        ensure!(hook.is_file(), "{} is missing; install plugward-hook beside plugward", hook.display());
        Ok(launcher)
    }

    fn hook_program(&self) -> PathBuf {
        self.program.with_file_name("plugward-hook")
    }

    /// The shell line that answers `client`'s events.
    pub(super) fn hook_line(&self, client: Client) -> String {
        self.line(&self.hook_program(), &["--client", client.name()])
    }

    /// The shell line that runs `plugward` with these arguments.
    pub(super) fn command_line(&self, arguments: &[&str]) -> String {
        self.line(&self.program, arguments)
    }

    fn line(&self, program: &Path, arguments: &[&str]) -> String {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={}", shell_word(value)));
        let program = program.to_string_lossy();
        let words = [&*program].into_iter().chain(arguments.iter().copied()).map(shell_word);
        variables.chain(words).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Connection {
    pub client: Client,
    /// The client's own folder, such as `~/.claude`.
    pub folder: PathBuf,
    pub launcher: Launcher,
    /// The state of the files that the client's copies were last made from.
    pub made_from: Option<Digest>,
    /// The plugins that the client also loads itself.
    pub shared: Vec<String>,
    /// What `import` took out of the client's settings.
    pub imported: Vec<SetAside>,
}

impl Connection {
    fn file(dirs: &Dirs, client: Client) -> PathBuf {
        dirs.store.join("clients").join(client.name()).with_extension("json")
    }

    pub fn load(dirs: &Dirs, client: Client) -> Result<Option<Self>> {
        let file = Self::file(dirs, client);
        Ok(file.exists().then(|| text::read_json(&file)).transpose()?)
    }

    pub fn save(&self, dirs: &Dirs) -> Result<()> {
        write_atomically(&Self::file(dirs, self.client), &serde_json::to_vec_pretty(self)?, false)
    }

    /// The file that says when a session of `client` last reached plugward.
    pub fn last_session_file(dirs: &Dirs, client: Client) -> PathBuf {
        Self::file(dirs, client).with_extension("last-session")
    }

    pub fn forget(&self, dirs: &Dirs) -> io::Result<()> {
        _ = fs::remove_file(Self::last_session_file(dirs, self.client));
        fs::remove_file(Self::file(dirs, self.client))
    }

    /// Keeps other processes from changing any connection until the file is dropped.
    pub async fn lock(dirs: &Dirs) -> Result<File> {
        let folder = dirs.store.join("clients");
        let file = dirs::create_private(&folder).and_then(|()| File::create(folder.join("lock")));
        let file = file.with_context(|| format!("cannot write to {}", folder.display()))?;
        // Its holder may be another task of this very thread.
        Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
    }

    /// Changes whenever the client's copies may have to. It lasts between processes, and costs a few `stat`s.
    pub fn state_of_sources(&self, runtime: &Runtime) -> Digest {
        let dirs = runtime.dirs();
        let own = Settings::user_files(dirs).into_iter().map(|(file, _)| file);
        let own =
            own.chain([runtime.0.store.records_file(), self.launcher.program.clone(), dirs.home.join(".afk/plugins")]);
        let clients = super::adapter(self.client).plugin_lists().iter().map(|file| self.folder.join(file));
        let stamp = |file: PathBuf| format!("{:?}", file.metadata().ok().map(|it| (it.len(), it.modified().ok())));
        let policy = runtime.policy().map(|policy| policy.digest().hex()).unwrap_or_default();
        Digest::of_pieces(own.chain(clients).map(stamp).chain([policy]))
    }
}
