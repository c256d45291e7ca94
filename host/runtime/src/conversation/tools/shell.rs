//! The agent's shell, confined like any plugin's command.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use plugward_sandbox::Confinement;
use plugward_sandbox::process::{Command, Limits};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Session;
use crate::policy::{Action, Tier};

const USUAL_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_TIMEOUT: Duration = Duration::from_secs(600);

/// Compilers and test suites need more room than a hook.
const MEMORY: u64 = 16 << 30;
const DISK: u64 = 64 << 30;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Shell {
    command: String,
    /// Milliseconds to allow: 120,000 unless given, and 600,000 at most.
    timeout: Option<u64>,
}

impl Shell {
    pub async fn run(self, session: &Session, confinement: &Confinement, cwd: &Path) -> Result<String> {
        session.runtime.decide(Action::UseTier(Tier::Process))?;
        let mut command = Command::new("bash", ["-c", &self.command], cwd, confinement.clone());
        command.limits = Limits { memory: MEMORY, disk: DISK, ..Limits::default() };
        let timeout = self.timeout.map_or(USUAL_TIMEOUT, Duration::from_millis).min(MAX_TIMEOUT);
        let output = command.run(&[], timeout).await.map_err(|failure| anyhow!("the command {failure}"))?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end().to_owned();
        ensure!(output.code == 0, "exit code {}\n{text}", output.code);
        Ok(if text.is_empty() { "[no output]".into() } else { text })
    }
}
