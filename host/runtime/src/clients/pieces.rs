//! Dispatch of a call that touches many files or addresses, such as a patch.

use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexSet;
use plugward_formats::hook::{Answer, Decision, Event, InvalidEvent};

use crate::Session;
use crate::hooks::Dispatch;

/// How many pieces are judged at once. Each may start a process for every hook.
const AT_ONCE: usize = 4;

impl Session {
    /// As [`Self::dispatch`], and then once for each piece of a compound call. Denying one denies all.
    pub async fn dispatch_in_pieces(&self, event: Arc<Event>, deadline: Instant) -> Dispatch {
        let mut whole = self.dispatch(event.clone(), deadline).await;
        if !event.has_pieces() || whole.verdict.decision == Decision::Deny && event.is_gating() {
            return whole;
        }
        match Box::pin(self.dispatch_pieces(&event, &whole, deadline)).await {
            Ok(pieces) => merge(&mut whole, pieces),
            Err(InvalidEvent(cause)) if event.is_gating() => {
                whole.verdict.add(Answer::deny(format!("plugward: this call cannot be checked: {cause}")));
            }
            // It has already run, or failed to.
            Err(_) => {}
        }
        whole
    }

    async fn dispatch_pieces(
        &self,
        event: &Event,
        whole: &Dispatch,
        deadline: Instant,
    ) -> Result<Vec<Dispatch>, InvalidEvent> {
        let pieces = match &whole.verdict.updated_input {
            Some(input) => event.with_field("tool_input", input)?.pieces()?,
            None => event.pieces()?,
        };
        let dispatch = |piece: Result<Event, _>| async move { Ok(self.dispatch(Arc::new(piece?), deadline).await) };
        stream::iter(pieces).map(dispatch).buffered(AT_ONCE).try_collect().await
    }
}

fn merge(whole: &mut Dispatch, pieces: Vec<Dispatch>) {
    let are_all_allowed = pieces.iter().all(|piece| piece.verdict.decision == Decision::Allow);
    for Dispatch { verdict, hooks, .. } in pieces {
        let stop = verdict.stop.then(|| verdict.stop_reason.unwrap_or_default());
        let answer = match (verdict.updated_input, verdict.decision) {
            (Some(input), _) => Answer::deny(format!(
                "plugward: a hook would change one part of this call, which cannot be done in place; \
                 call again with that part as: {input}"
            )),
            (None, Decision::Allow) if !are_all_allowed => Answer::default(),
            (None, decision) => Answer { decision, reason: verdict.reason, ..Answer::default() },
        };
        whole.verdict.add(Answer { stop, updated_output: verdict.updated_output, ..answer });
        whole.verdict.context.extend(verdict.context);
        whole.verdict.messages.extend(verdict.messages);
        whole.hooks.extend(hooks);
    }
    // A hook is apt to say the same of every file.
    for texts in [&mut whole.verdict.context, &mut whole.verdict.messages] {
        *texts = texts.drain(..).collect::<IndexSet<_>>().into_iter().collect();
    }
}
