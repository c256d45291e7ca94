//! `plugward audit`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};
use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime, civil};
use plugward_formats::hook::Decision;
use plugward_formats::text;
use plugward_runtime::audit::{Action, Collector, Filter, Logged};
use serde_json::json;
use tokio::time::sleep;

use super::Context;
use crate::output::Page;

/// How often a followed log is looked at.
const PACE: Duration = Duration::from_millis(200);

/// How long a collector gets between one batch, or one failure, and the next.
const EXPORT_PACE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Show only this plugin's entries
    #[arg(long, value_name = "NAME")]
    plugin: Option<String>,
    /// Show only this action
    #[arg(long, value_parser = PossibleValuesParser::new(Action::NAMES))]
    action: Option<String>,
    /// Show only the verdicts with this decision
    #[arg(long, value_parser = PossibleValuesParser::new(["pass", "allow", "ask", "deny"]).try_map(decision))]
    decision: Option<Decision>,
    /// Show only this session's entries
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Show only what is newer than this: 2h, 7d, a local date, or a time such as 2027-01-02T15:00Z
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// How many of the latest entries to show
    #[arg(long, default_value_t = 100)]
    limit: usize,
    /// Go on showing entries as they come. JSON is then one entry a line
    #[arg(long, short)]
    follow: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Check that no entry was edited, removed or moved. Its JSON is a checkpoint
    Verify {
        /// The output of an earlier `plugward audit verify --json`, which the log must still hold
        #[arg(long, value_name = "FILE")]
        checkpoint: Option<PathBuf>,
    },
    /// Send an OpenTelemetry collector the entries that it has yet to get
    Export {
        /// Its OTLP/HTTP address. The default is $OTEL_EXPORTER_OTLP_ENDPOINT
        endpoint: Option<String>,
        /// Go on sending entries as they come, and outlast a collector that is away
        #[arg(long, short)]
        follow: bool,
    },
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    let Args { command, plugin, action, decision, session, since, limit, follow } = args;
    let (log, filter) = (context.runtime.audit(), Filter { plugin, action, decision, session, since });
    match command {
        Some(Command::Verify { checkpoint }) => verify(checkpoint, context),
        Some(Command::Export { endpoint, follow }) => export(endpoint.as_deref(), follow, context).await,
        None if follow => show_as_they_come(&filter, limit, context).await,
        None => {
            let entries = log.latest(&filter, limit)?;
            context.output.show(&entries, |page| {
                page.listing(["TIME", "PLUGIN", "WHAT"], entries.iter().map(row), "No such entry has been recorded.")
            })
        }
    }
}

fn row(Logged { entry, .. }: &Logged) -> [String; 3] {
    [format!("{:.0}", entry.time), entry.plugin.clone().unwrap_or_default(), entry.to_string()]
}

async fn show_as_they_come(filter: &Filter, limit: usize, context: &Context) -> Result<()> {
    let log = context.runtime.audit();
    let (mut cursor, mut entries) = (log.end()?, log.latest(filter, limit)?);
    entries.retain(|logged| logged.id <= cursor);
    loop {
        let mut page = Page::default();
        match context.output.json {
            true => entries.iter().for_each(|logged| page.json_line(logged)),
            false => page.table("", entries.iter().map(row)),
        }
        page.print()?;
        sleep(PACE).await;
        entries = log.after(&mut cursor, filter, usize::MAX)?;
    }
}

fn verify(file: Option<PathBuf>, context: &Context) -> Result<()> {
    let checkpoint = file.as_deref().map(text::read_json).transpose()?;
    let verified = context.runtime.audit().verify(checkpoint).context("the audit log does not hold")?;
    context.output.show(&verified, |page| {
        page.line(format!("All {} entries are intact.", verified.entries));
        page.line(match (checkpoint, verified.checkpoint_is_outlived) {
            (None, _) => "Only a checkpoint shows that the whole log was not rewritten; --json prints one.",
            (_, false) => "The log holds all that the checkpoint vouches for.",
            (_, true) => "It holds the checkpoint's changes of rights. Activity that old has been dropped.",
        });
    })
}

async fn export(endpoint: Option<&str>, follow: bool, context: &Context) -> Result<()> {
    let (log, collector) = (context.runtime.audit(), Collector::new(endpoint, &context.caller.environment)?);
    if !follow {
        let sent = log.export(&collector).await?;
        return context.output.show(&json!({"sent": sent}), |page| page.line(format!("Sent {sent} entries.")));
    }
    loop {
        if let Err(error) = log.export(&collector).await {
            context.output.warn(format!("{error:#}"));
        }
        sleep(EXPORT_PACE).await;
    }
}

fn decision(name: String) -> serde_json::Result<Decision> {
    serde_json::from_value(name.into())
}

fn parse_time(typed: &str) -> Result<Timestamp, &'static str> {
    let ago = || ZonedDateTime::now().checked_sub(typed.parse::<Span>().ok()?.abs()).ok();
    let local = || typed.parse::<civil::DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok();
    let time = typed.parse().ok().or_else(|| Some(ago().or_else(local)?.timestamp()));
    time.ok_or("write a span such as 2h or 7d, a date such as 2027-01-02, or a time such as 2027-01-02T15:00Z")
}
