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
        // Anyone can give a server any name. So a repository's must not get to answer for the user's
        // guard, nor the user's for the administrator's.
        let may_call = server.plugin.id == plugin.id
            || plugin.name() == Scope::User.plugin_name() && server.layer != Layer::Project
            || plugin.is_managed() && server.plugin.is_imposed;
        ensure!(may_call, "the MCP server `{}` belongs to {}", server.name, server.plugin.name());
        let tools = self.tools_of_server(&server.name).await?.tools;
        let found = tools.into_iter().find(|it| it.definition.name == tool);
        found.with_context(|| format!("the MCP server `{}` offers no tool `{tool}`", server.name))
    }
}
