//! The tools of MCP servers.

use std::sync::Arc;

use anyhow::Result;
use futures::future::join_all;
use rmcp::model;

use super::names::joined;
use super::{Listing, Route, Tool};
use crate::Session;
use crate::mcp::{Layer, Server};

impl Tool {
    pub(crate) fn of_server(server: &Server, definition: model::Tool) -> Self {
        let [full_name, short_name] = prefixes(server).map(|prefix| prefix + &joined([&*definition.name]));
        let (plugin, route) = (Some(server.plugin.name().to_owned()), Route::Server(server.name.as_str().into()));
        Self { full_name, short_name, definition, plugin, route }
    }
}

/// What the full and the short names of `server`'s tools start with.
fn prefixes(server: &Server) -> [String; 2] {
    let plugin = (server.layer == Layer::Plugin).then(|| server.plugin.name());
    [joined(["mcp", &server.name, ""]), joined(plugin.into_iter().chain([&server.declaration.name, ""]))]
}

impl Session {
    /// The tools of the one server of this name, however long it takes to start.
    pub(crate) async fn tools_of_server(&self, name: &str) -> Result<Listing> {
        let server = self.server(name)?;
        let (tools, changes) = server.tools(self).await?;
        let mut listing = Listing { problems: Vec::from_iter(server.notice_of(&changes)), ..Listing::default() };
        listing.tools.extend(tools.into_iter().map(|it| Tool::of_server(&server, it)).filter(|it| self.allows(it)));
        Ok(listing)
    }

    /// Adds the tools of each server that answers soon.
    pub(super) async fn add_server_tools(&self, listing: &mut Listing) -> Result<()> {
        let servers = self.runnable_servers()?;
        for (server, listed) in servers.iter().zip(join_all(servers.iter().map(|it| it.tools_soon(self))).await) {
            match listed {
                Some(Ok((tools, changes))) => {
                    listing.problems.extend(server.notice_of(&changes));
                    tools.into_iter().for_each(|definition| listing.add(Tool::of_server(server, definition)));
                }
                Some(Err(fault)) => listing.problems.push(fault.to_string()),
                None => listing.problems.push(format!("the MCP server `{}` has not listed its tools yet", server.name)),
            }
        }
        Ok(())
    }

    /// Adds the tools of the servers that `name` could be a tool of, so that no other is started.
    pub(super) async fn add_tools_near(&self, name: &str, listing: &mut Listing) -> Result<()> {
        let is_near = |server: &Arc<Server>| prefixes(server).iter().any(|prefix| name.starts_with(prefix));
        let (near, others): (Vec<_>, _) = self.runnable_servers()?.into_iter().partition(is_near);
        let is_found = listing.tools.iter().any(|tool| tool.is_named(name));
        let servers = if near.is_empty() && !is_found { others } else { near };
        for listed in join_all(servers.iter().map(|server| self.tools_of_server(&server.name))).await {
            let mut listed =
                listed.unwrap_or_else(|error| Listing { tools: Vec::new(), problems: vec![error.to_string()] });
            listing.tools.append(&mut listed.tools);
            listing.problems.append(&mut listed.problems);
        }
        Ok(())
    }
}
