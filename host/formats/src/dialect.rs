//! Whose conventions a file follows.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The tool that a manifest, hook or server was written for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    /// plugward's own, which extends Claude Code's.
    #[default]
    Native,
    /// The Agent Plugins standard.
    AgentPlugins,
    /// Muse Code.
    Muse,
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// AFK.
    Afk,
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
