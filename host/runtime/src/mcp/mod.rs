//! MCP in both directions: the servers that a session uses, and plugward as a server.

mod client;
mod lines;
mod server;

pub use client::{Changes, Layer, ListedServer, ServerReport, ServerState};
pub(crate) use client::{Server, Servers};
pub use rmcp::model;
pub use server::{Content, HttpServer, Offer};

/// How plugward introduces itself.
fn implementation() -> model::Implementation {
    model::Implementation::new("plugward", env!("CARGO_PKG_VERSION"))
}
