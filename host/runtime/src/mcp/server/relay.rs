//! Carries progress, questions and cancellation between a running call and the client.
//!
//! Up to protocol 2025-11-25 a question is a request to the client. Since then it is the call's
//! result, and the client calls again with the answer, so the call is parked in between.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolResponse, CallToolResult, ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, InputRequest,
    InputRequiredResult, InputResponses, ServerNotification,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use crate::tools::{Interim, Listener};

/// How many notes may wait for a slow client before more are dropped.
const MAX_WAITING_NOTES: usize = 32;

/// How long a parked call waits for its answer.
const PARKING_TIME: Duration = Duration::from_secs(1800);

/// The key of the one question in a result.
const QUESTION: &str = "question";

type Context = RequestContext<RoleServer>;

#[derive(Default)]
pub(super) struct Relay {
    parked: Arc<Mutex<HashMap<String, Parked>>>,
}

struct Running {
    result: BoxFuture<'static, CallToolResult>,
    interim: mpsc::Receiver<Interim>,
}

struct Parked {
    call: Running,
    answer: oneshot::Sender<ElicitResult>,
}

impl Relay {
    /// Runs a call until it ends or is parked.
    pub async fn start<F>(
        &self,
        call: impl FnOnce(Listener) -> F,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData>
    where
        F: Future<Output = CallToolResult> + Send + 'static,
    {
        let (listener, interim) = mpsc::channel(MAX_WAITING_NOTES);
        self.run(Running { result: Box::pin(call(listener)), interim }, context).await
    }

    /// Hands a parked call its answer, and runs it on.
    pub async fn resume(
        &self,
        ticket: &str,
        answers: Option<InputResponses>,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let expired = || ErrorData::invalid_params("that call is no longer waiting for an answer", None);
        let Parked { call, answer } = self.parked.lock().remove(ticket).ok_or_else(expired)?;
        let given = answers.and_then(|mut answers| serde_json::from_value(answers.remove(QUESTION)?).ok());
        if let Some(given) = given {
            _ = answer.send(given);
        }
        self.run(call, context).await
    }

    async fn run(&self, mut call: Running, context: &Context) -> Result<CallToolResponse, ErrorData> {
        let result = loop {
            let interim = tokio::select! {
                biased;
                result = &mut call.result => break result,
                () = context.ct.cancelled() => return Err(super::handler::cancelled()),
                Some(interim) = call.interim.recv() => interim,
            };
            match interim {
                Interim::Note(note) => Box::pin(pass_on(note, context)).await,
                Interim::Question(question, _) if !can_ask(&question, context) => {}
                Interim::Question(question, answer)
                    if context.protocol_version().is_none_or(|it| it.has_initialize()) =>
                {
                    let given = context.ct.run_until_cancelled(Box::pin(ask(question, context))).await.flatten();
                    if let Some(given) = given {
                        _ = answer.send(given);
                    }
                }
                Interim::Question(question, answer) => return Ok(self.park(Parked { call, answer }, question).into()),
            }
        };
        while let Ok(Interim::Note(note)) = call.interim.try_recv() {
            Box::pin(pass_on(note, context)).await;
        }
        Ok(result.into())
    }

    fn park(&self, call: Parked, question: ElicitRequestParams) -> InputRequiredResult {
        let ticket = Uuid::new_v4().to_string();
        self.parked.lock().insert(ticket.clone(), call);
        let (parked, expiring) = (Arc::downgrade(&self.parked), ticket.clone());
        tokio::spawn(async move {
            tokio::time::sleep(PARKING_TIME).await;
            parked.upgrade().map(|parked| parked.lock().remove(&expiring))
        });
        let questions = [(QUESTION.to_owned(), InputRequest::Elicitation(ElicitRequest::new(question)))];
        InputRequiredResult::new(Some(questions.into()), Some(ticket))
    }
}

async fn pass_on(mut note: ServerNotification, context: &Context) {
    match (&mut note, context.meta.get_progress_token()) {
        (ServerNotification::ProgressNotification(progress), Some(token)) => progress.params.progress_token = token,
        (ServerNotification::ProgressNotification(_), None) => return,
        _ => {}
    }
    _ = context.peer.send_notification(note).await;
}

fn can_ask(question: &ElicitRequestParams, context: &Context) -> bool {
    let is_url = matches!(question, ElicitRequestParams::UrlElicitationParams { .. });
    let modes = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    modes.is_some_and(|modes| if is_url { modes.supports_url() } else { modes.supports_form() })
}

async fn ask(question: ElicitRequestParams, context: &Context) -> Option<ElicitResult> {
    match context.peer.send_request(ElicitRequest::new(question).into()).await {
        Ok(ClientResult::ElicitResult(answer)) => Some(answer),
        _ => None,
    }
}
