//! `plugward mcp serve`

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Result;
use clap::ValueEnum;
use plugward_runtime::Session;
use plugward_runtime::mcp::{Content, Offer};
use plugward_runtime::tools::Kind;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use crate::commands::Context;
use crate::output::Output;

/// The variable that holds the token for `--http`. An argument would show in every list of processes.
const TOKEN: &str = "PLUGWARD_MCP_TOKEN";

#[derive(clap::Args)]
pub struct Args {
    /// Listen on this port or loopback address, for clients that hold $PLUGWARD_MCP_TOKEN or the token printed
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    http: Option<SocketAddr>,
    /// Keep nothing about a client, so that replicas can share it
    #[arg(long, requires = "http")]
    stateless: bool,
    /// Offer only these
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    only: Vec<Only>,
    /// Stand in for this one MCP server, with its own names for its tools, prompts and resources
    #[arg(long, value_name = "NAME", conflicts_with_all = ["only", "max_name"])]
    server: Option<String>,
    /// The longest name to give a tool. The default leaves room for `mcp__plugward__` in 64 characters
    #[arg(long, value_name = "N", default_value_t = 49, value_parser = clap::value_parser!(u16).range(16..))]
    max_name: u16,
    /// Run no hooks around calls, because the client does
    #[arg(long)]
    no_hooks: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Only {
    /// The tools and code-backed skills of Wasm plugins
    Wasm,
    /// The tools that list, read and run Markdown skills
    Skills,
    /// Skills, as prompts
    Prompts,
    /// The tools of MCP servers
    Servers,
}

pub async fn run(args: Args, session: &Session, context: &Context) -> Result<()> {
    let wants = |kind| args.only.is_empty() || args.only.contains(&kind);
    let kinds = [(Only::Wasm, Kind::Wasm), (Only::Skills, Kind::Skills), (Only::Servers, Kind::Servers)];
    let extensions = Content::Extensions {
        tools: kinds.into_iter().filter_map(|(flag, kind)| wants(flag).then_some(kind)).collect(),
        prompts: wants(Only::Prompts),
        max_name_length: args.max_name.into(),
    };
    let offer = Offer {
        content: args.server.map_or(extensions, Content::Server),
        hooks: !args.no_hooks,
        warn: |problem| Output { json: false }.warn(problem),
    };
    let serving = async {
        match args.http {
            Some(address) => over_http(session, offer, address, args.stateless, context).await,
            None => session.serve_stdio(offer).await,
        }
    };
    // Clients end a server by signal, and the audit log has yet to be written.
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        served = serving => served,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}

async fn over_http(
    session: &Session,
    offer: Offer,
    address: SocketAddr,
    is_stateless: bool,
    context: &Context,
) -> Result<()> {
    let given = context.caller.environment.get(TOKEN);
    let mut server = session.listen_http(offer, address, given).await?;
    server.is_stateless = is_stateless;
    let made_up = given.is_none().then_some(&server.token);
    context.output.show(&json!({"url": server.url, "token": made_up}), |page| {
        page.line(format!("Serving at {}", server.url));
        page.line(format!("Clients must send: Authorization: Bearer {}", made_up.unwrap_or(&format!("${TOKEN}"))));
    })?;
    server.run().await
}

fn parse_address(written: &str) -> Result<SocketAddr, &'static str> {
    let local = |port: u16| (Ipv4Addr::LOCALHOST, port).into();
    let port = written.trim_start_matches("localhost").trim_start_matches(':');
    port.parse().map(local).or(written.parse()).or(Err("give a port, or an address such as 127.0.0.1:8808"))
}
