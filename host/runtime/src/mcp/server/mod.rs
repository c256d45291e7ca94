//! plugward as an MCP server.

mod handler;
mod hooks;
mod http;
mod news;
mod prompts;
mod relay;
mod stdio;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
pub use http::HttpServer;
use parking_lot::Mutex;
use rmcp::model::{self, ServerCapabilities, ServerConfig, ServerPeerInfo};

use crate::Session;
use crate::tools::{Kind, Listing, Tool, distinct_names};

/// What to serve, and how.
#[derive(Debug, Clone)]
pub struct Offer {
    /// What to serve.
    pub content: Content,
    /// Whether to run hooks around each call, for a client that does not.
    pub hooks: bool,
    /// Told of each problem that costs a part of the offer.
    pub warn: fn(&str),
}

/// What a client finds at the server.
#[derive(Debug, Clone)]
pub enum Content {
    /// The session's extensions, side by side.
    Extensions {
        /// The kinds of tools.
        tools: Vec<Kind>,
        /// Whether skills are offered as prompts.
        prompts: bool,
        /// The most characters in a tool's name. A client adds its own prefix.
        max_name_length: usize,
    },
    /// The MCP server of this name, as it is: its tools under their own names, its prompts and resources.
    Server(String),
}

/// What all the clients of one server share.
struct Served {
    session: Session,
    offer: Offer,
    greeting: ServerConfig,
    /// The tools that were last listed, by the names that clients were given.
    listed: Mutex<HashMap<String, Arc<Tool>>>,
    relay: relay::Relay,
}

impl Served {
    async fn start(session: &Session, mut offer: Offer) -> Result<Arc<Self>> {
        let greeting = match &mut offer.content {
            Content::Extensions { tools, prompts, .. } => {
                if tools.contains(&Kind::Servers) {
                    session.start_required_mcp_servers().await?;
                }
                let all = ServerCapabilities::builder().enable_tools().enable_prompts();
                let mut capabilities = all.enable_tool_list_changed().enable_prompts_list_changed().build();
                capabilities.prompts.take_if(|_| !*prompts);
                ServerConfig::new(capabilities).with_server_info(super::implementation())
            }
            Content::Server(name) => {
                let server = session.server(name)?;
                name.clone_from(&server.name);
                greeting_of(server.connection(session).await?.info().as_deref())
            }
        };
        let (listed, relay) = Default::default();
        Ok(Arc::new(Self { session: session.clone(), offer, greeting, listed, relay }))
    }

    /// Lists the tools of the first `count` kinds, or those of the one server.
    async fn list(&self, count: usize) -> Result<Vec<model::Tool>> {
        let (Listing { tools, problems }, names) = match &self.offer.content {
            Content::Extensions { tools, max_name_length, .. } => {
                let listing = self.session.tools(&tools[..count.min(tools.len())]).await?;
                let names = distinct_names(&listing.tools, |tool| &tool.short_name, *max_name_length);
                (listing, names)
            }
            Content::Server(name) => {
                let listing = self.session.tools_of_server(name).await?;
                let names = listing.tools.iter().map(|tool| tool.definition.name.to_string()).collect();
                (listing, names)
            }
        };
        problems.iter().for_each(|problem| self.warn_once(problem));

        let (mut listed, mut definitions) = (HashMap::new(), Vec::new());
        for (name, tool) in names.into_iter().zip(tools) {
            let mut definition = tool.definition.clone();
            definition.name = name.clone().into();
            // A component may have registered one name twice.
            definitions.extend(listed.insert(name, Arc::new(tool)).is_none().then_some(definition));
        }
        *self.listed.lock() = listed;
        Ok(definitions)
    }

    /// A client need not list before it calls. Then no more is listed than it takes to find the tool.
    async fn find(&self, name: &str) -> Result<Option<Arc<Tool>>> {
        let known = || self.listed.lock().get(name).cloned();
        for count in 1..=Kind::ALL.len() {
            if let Some(tool) = known() {
                return Ok(Some(tool));
            }
            Box::pin(self.list(count)).await?;
        }
        Ok(known())
    }

    fn warn_once(&self, problem: &str) {
        if self.session.claim_notice(problem) {
            (self.offer.warn)(problem);
        }
    }
}

/// A server's own greeting, less the extensions that are not passed on.
fn greeting_of(server: Option<&ServerPeerInfo>) -> ServerConfig {
    let mut greeting =
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build());
    let Some(ServerPeerInfo { capabilities: theirs, server_info, instructions, protocol_version, .. }) =
        server.cloned()
    else {
        return greeting;
    };
    let ours = &mut greeting.capabilities;
    (ours.prompts, ours.resources, ours.completions) = (theirs.prompts, theirs.resources, theirs.completions);
    // The newer protocol has no request for either.
    if protocol_version.has_initialize() {
        ours.logging = theirs.logging;
    } else if let Some(resources) = &mut ours.resources {
        resources.subscribe = None;
    }
    (greeting.server_info, greeting.instructions) = (server_info.unwrap_or_else(super::implementation), instructions);
    greeting
}
