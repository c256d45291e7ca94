//! The executable parts of a plugin, as review shows them and approval binds them.

use serde::{Deserialize, Serialize};

use super::Package;
use crate::hook::{Handler, HookDefinition};
use crate::mcp::Transport;

/// Something in a plugin that runs, and so needs approval.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// Its name within the plugin: `main`, `hook:PreToolUse:1`, `mcp:github` or `skill:deploy:shell`.
    pub id: String,
    /// What it runs and when, in full. It holds the author's text, so escape it before showing it.
    pub summary: String,
    /// Text that changes whenever the part's declaration does, and not with the file's layout.
    pub definition: String,
    /// Whether it is a command, as against a component, a request or a permission.
    pub is_command: bool,
}

impl Part {
    pub(super) fn of_hook(hook: &HookDefinition) -> Self {
        let is_command = matches!(hook.handler, Handler::Shell(_) | Handler::Exec(_));
        Self { id: hook.id.clone(), summary: hook.to_string(), definition: hook.definition.clone(), is_command }
    }
}

impl Package {
    /// Every part that runs. This reads all of its skills and agents.
    pub fn parts(&self) -> Vec<Part> {
        let main = self.main.iter().map(|main| Part {
            id: "main".into(),
            summary: format!("runs the Wasm component {}", main.display()),
            definition: main.display().to_string(),
            is_command: false,
        });
        let hooks = self.hooks.iter().map(Part::of_hook);
        let servers = self.mcp_servers.iter().map(|server| Part {
            id: server.part_id(),
            summary: server.to_string(),
            definition: server.definition.clone(),
            is_command: matches!(server.transport, Transport::Stdio { .. }),
        });
        main.chain(hooks).chain(servers).chain(self.markdown_parts()).collect()
    }
}
