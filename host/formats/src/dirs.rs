//! Where plugward keeps its own files.

use std::env;
use std::path::{Path, PathBuf};

/// The folder of the administrator's policy. Nothing can point plugward elsewhere.
pub const MANAGED: &str = "/etc/plugward";

/// The variables that [`Dirs::from_env`] reads.
pub const VARIABLES: &[&str] = &["HOME", "PLUGWARD_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

/// There is no telling where the user's files are.
#[derive(Debug, thiserror::Error)]
#[error("HOME is not set; set it to the absolute path of your home folder")]
pub struct NoHome;

/// The user's folders. None need exist yet.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Dirs {
    /// The user's home folder, where other tools' files are read.
    pub home: PathBuf,
    /// Where other tools keep their settings: `~/.config`.
    pub xdg_config: PathBuf,
    /// plugward's settings.
    pub config: PathBuf,
    /// Packages, records, plugins' data and the audit log.
    pub store: PathBuf,
    /// Compiled code, which can always be rebuilt.
    pub cache: PathBuf,
}

impl Dirs {
    /// The XDG folders, or `PLUGWARD_HOME` for all of them.
    pub fn from_env() -> Result<Self, NoHome> {
        let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = env::home_dir().filter(|home| home.is_absolute()).ok_or(NoHome)?;
        let xdg = |name, default| absolute(name).unwrap_or_else(|| home.join(default));
        let xdg_config = xdg("XDG_CONFIG_HOME", ".config");
        Ok(match env::var_os("PLUGWARD_HOME").and_then(|root| std::path::absolute(root).ok()) {
            Some(root) => Self { xdg_config, ..Self::under(&root, &home) },
            None => Self {
                config: xdg_config.join("plugward"),
                store: xdg("XDG_DATA_HOME", ".local/share").join("plugward"),
                cache: xdg("XDG_CACHE_HOME", ".cache").join("plugward"),
                xdg_config,
                home,
            },
        })
    }

    /// Keeps all of plugward's files in `root`.
    pub fn under(root: &Path, home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            xdg_config: home.join(".config"),
            config: root.to_owned(),
            store: root.to_owned(),
            cache: root.join("cache"),
        }
    }

    /// The user's settings.
    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.json")
    }

    /// The transcripts of plugward's own conversations.
    pub fn transcripts(&self) -> PathBuf {
        self.store.join("sessions")
    }

    /// The daemon's socket and locks. They go when the store does, so no daemon serves a deleted one.
    pub fn run(&self) -> PathBuf {
        self.store.join("run")
    }
}

/// Makes a folder, and its parents, that only their owner can enter.
pub fn create_private(folder: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
