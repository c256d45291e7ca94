//! The per-user daemon, which keeps plugins activated so that `plugward-hook` need not start them.

mod process;
mod server;
mod worker;

use plugward_formats::daemon::Reply;
use plugward_formats::hook::{Client, Event};
use plugward_formats::text::printable_lines;
use plugward_runtime::hooks::Dispatch;
use plugward_runtime::{Caller, Runtime};

pub use process::{Running, detach, running};
pub use server::serve;
pub use worker::Worker;

/// Answers one event. The daemon and `plugward hook run` both come here.
pub async fn answer(runtime: &Runtime, client: Client, json: bool, event: &[u8], caller: Caller) -> Reply {
    let event = match client.parse_event(event) {
        Ok(event) => std::sync::Arc::new(event),
        Err(error) => return Reply::failure(error),
    };
    let caller = Caller { patience: client.patience(&event), ..caller };
    let mut dispatch = runtime.dispatch(event.clone(), &caller).await;
    if event.name == "SessionStart"
        && let Err(error) = Box::pin(runtime.greet_session(client, &caller)).await
    {
        dispatch.verdict.messages.push(format!("plugward: {}", printable_lines(&format!("{error:#}"))));
    }
    reply(client, json, &event, &dispatch)
}

pub fn reply(client: Client, json: bool, event: &Event, dispatch: &Dispatch) -> Reply {
    let stdout = match json {
        true => serde_json::to_string(dispatch).expect("a dispatch has only text keys") + "\n",
        false => client.render(event, &dispatch.verdict),
    };
    Reply { stdout, ..Reply::default() }
}
