//! `plugward mcp call`

use std::io;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use plugward_runtime::Session;
use plugward_runtime::mcp::model::{ElicitResult, ElicitationAction, ServerNotification};
use plugward_runtime::tools::{Interim, JsonObject, text_of};
use serde_json::json;
use tokio::sync::mpsc;

use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// Its name in `mcp list`, or its own name if no other tool has that
    tool: String,
    /// A JSON object, or `-` to read one from standard input
    #[arg(default_value = "{}")]
    arguments: String,
    /// A JSON object that answers the tool's questions, which are otherwise cancelled
    #[arg(long, value_name = "JSON")]
    answer: Option<String>,
}

pub async fn run(args: Args, session: &Session, output: Output) -> Result<ExitCode> {
    let arguments = if args.arguments == "-" { io::read_to_string(io::stdin())? } else { args.arguments };
    let (arguments, answer) = (object(&arguments)?, args.answer.as_deref().map(object).transpose()?);
    let tool = session.tool(&args.tool).await?;
    let (listener, interim) = mpsc::channel(32);
    let (result, ()) =
        tokio::join!(session.call_tool_unhooked(&tool, arguments, Some(listener)), attend(interim, answer, output));

    let has_failed = result.is_error == Some(true);
    if has_failed && !output.json {
        bail!(text_of(&result));
    }
    output.show(&result, |page| {
        page.text(&text_of(&result));
        if result.content.iter().any(|block| block.as_text().is_none()) {
            output.warn("the result holds more than text; add --json to see it all");
        }
    })?;
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn object(json: &str) -> Result<JsonObject> {
    serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .context(r#"give one JSON object, such as '{"name": "Ada"}'"#)
}

/// Shows a call's progress and answers its questions, until it ends.
async fn attend(mut interim: mpsc::Receiver<Interim>, answer: Option<JsonObject>, output: Output) {
    let mut bar = None;
    while let Some(said) = interim.recv().await {
        match (said, &answer) {
            (Interim::Note(ServerNotification::ProgressNotification(note)), _) => {
                let bar = bar.get_or_insert_with(|| output.progress(100));
                bar.set_position(note.params.total.map_or(0, |total| (100.0 * note.params.progress / total) as u64));
            }
            (Interim::Note(_), _) => {}
            (Interim::Question(_, reply), Some(answer)) => {
                _ = reply.send(ElicitResult::new(ElicitationAction::Accept).with_content(answer.clone().into()));
            }
            (Interim::Question(question, _), None) => {
                output.warn(format!("the tool asked this, which you can answer with --answer: {}", json!(question)));
            }
        }
    }
}
