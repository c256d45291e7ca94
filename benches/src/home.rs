//! A throwaway user: a home folder, a project in it, and the built binaries.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use plugward_formats::dirs::Dirs;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A file of this repository.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A binary that was built beside this one.
pub fn binary(name: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

/// The copy of Claude Code that the tests use.
pub fn claude_code() -> Result<PathBuf> {
    let program = source("target/clients/node_modules/.bin/claude");
    ensure!(program.exists(), "Claude Code is not installed in target/clients; run scripts/bench");
    Ok(program)
}

/// Gives the plugin in `folder` one hook, which runs `command` before every tool call.
pub fn write_command_hook(folder: &Path, command: &str) -> Result<()> {
    let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}});
    fs::create_dir_all(folder.join("hooks"))?;
    Ok(fs::write(folder.join("hooks/hooks.json"), hooks.to_string())?)
}

/// Stops its daemon, and is deleted, when it is dropped.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Result<Self> {
        let home = Self(tempfile::tempdir()?);
        fs::create_dir_all(home.project().join(".git"))?;
        Ok(home)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn project(&self) -> PathBuf {
        self.path().join("project")
    }

    /// Where the binaries keep their files for this user.
    pub fn dirs(&self) -> Dirs {
        Dirs::under(&self.path().join("plugward"), self.path())
    }

    /// A command that runs as this user, in the project.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", "/usr/bin:/bin").env("LANG", "C.UTF-8").env("HOME", self.path());
        command.env("PLUGWARD_HOME", self.dirs().store).env("PLUGWARD_OFFLINE", "1").current_dir(self.project());
        command
    }

    /// Runs `plugward --json ARGUMENTS`.
    pub fn plugward(&self, arguments: &[&str]) -> Result<Value> {
        let output = self.command(binary("plugward")?).arg("--json").args(arguments).output()?;
        ensure!(output.status.success(), "plugward {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// Installs and approves the plugin in `folder`.
    pub fn install(&self, folder: &Path) -> Result<()> {
        self.install_all(&[folder.to_owned()])
    }

    pub fn install_all(&self, folders: &[PathBuf]) -> Result<()> {
        let folders = folders.iter().filter_map(|folder| folder.to_str());
        self.plugward(&Vec::from_iter(["plugin", "install", "--approve"].into_iter().chain(folders))).map(drop)
    }

    /// A PreToolUse event, with the fields that Claude Code sends.
    pub fn event(&self, session: &str, tool: &str, command: &str) -> String {
        let event = json!({
            "session_id": session,
            "transcript_path": self.path().join(format!(".claude/projects/project/{session}.jsonl")),
            "cwd": self.project(),
            "permission_mode": "default",
            "hook_event_name": "PreToolUse",
            "tool_name": tool,
            "tool_input": { "command": command, "description": "Run the tests and show how they ended" },
            "tool_use_id": "toolu_01A09q90qw90lq917835lq9",
        });
        event.to_string()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        _ = self.plugward(&["daemon", "stop"]);
    }
}
