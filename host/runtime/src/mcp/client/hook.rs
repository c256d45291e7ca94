//! The tool behind an `mcp_tool` hook.

use anyhow::{Context, Result, ensure};

use super::Layer;
use crate::Session;
use crate::plugins::{Plugin, Scope};
use crate::tools::Tool;

impl Session {
    /// The tool that a hook of `plugin` names. Another's server has another's rights, so only the
    /// user's and the administrator's hooks may name one.
    pub(crate) async fn tool_for_hook(&self, plugin: &Plugin, server: &str, tool: &str) -> Result<Tool> {
        let own =
            self.declared_servers()?.into_iter().find(|it| it.plugin.id == plugin.id && it.declaration.name == server);
        let server = self.server(own.as_ref().map_or(server, |own| &own.name))?;
        let is_privileged = [Scope::User, Scope::Managed].iter().any(|scope| scope.plugin_name() == plugin.name());
        // A repository can give its server any name, and must not get to answer for the user's guard.
        let may_call = server.plugin.id == plugin.id || is_privileged && server.layer != Layer::Project;
        ensure!(may_call, "the MCP server `{}` belongs to {}", server.name, server.plugin.name());
        let tools = self.tools_of_server(&server.name).await?.tools;
        let found = tools.into_iter().find(|it| it.definition.name == tool);
        found.with_context(|| format!("the MCP server `{}` offers no tool `{tool}`", server.name))
    }
}
