//! Answers what a server asks: where the workspace is, and its questions for the user. A server is
//! not offered the user's model.

#![expect(deprecated, reason = "MCP has deprecated roots, and servers in wide use still ask for them")]

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability,
    InputRequest, InputRequests, InputResponses, ListRootsResult, ProtocolVersion, Root,
};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use url::Url;

use super::wire::Switchboard;
use crate::tools::{Interim, Listener};

/// How long a question waits for room in its listener.
const DELIVERY_TIME: Duration = Duration::from_secs(1);

pub(super) struct Handler {
    switchboard: Arc<Switchboard>,
    roots: ListRootsResult,
}

impl Handler {
    pub fn new(switchboard: Arc<Switchboard>, workspace: Option<&Path>) -> Self {
        let root = workspace.and_then(|folder| Url::from_file_path(folder).ok());
        Self { switchboard, roots: ListRootsResult::new(root.into_iter().map(Root::new).collect()) }
    }

    /// Answers the questions that came as a call's result.
    pub async fn answer_all(
        &self,
        asked: Option<InputRequests>,
        listener: Option<&Listener>,
    ) -> Option<InputResponses> {
        let mut answers = InputResponses::new();
        for (key, request) in asked? {
            match request {
                InputRequest::Elicitation(question) => {
                    answers.insert(key, json!(self.ask(question.params, listener).await))
                }
                InputRequest::ListRoots(_) => answers.insert(key, json!(self.roots)),
                _ => None,
            };
        }
        Some(answers)
    }

    /// With nobody to ask, the question is cancelled.
    async fn ask(&self, question: ElicitRequestParams, listener: Option<&Listener>) -> ElicitResult {
        let form = match &question {
            ElicitRequestParams::FormElicitationParams { requested_schema, .. } => json!(requested_schema),
            _ => Value::Null,
        };
        let _asking = self.switchboard.asking.read().await;
        let (sender, answer) = oneshot::channel();
        // Unlike a note it must not be lost to a full channel, and a flood of them must not pile up.
        let delivery = listener.map(|it| it.send_timeout(Interim::Question(question, sender), DELIVERY_TIME));
        _ = futures::future::OptionFuture::from(delivery).await;
        answer.await.map_or(ElicitResult::new(ElicitationAction::Cancel), |answer| with_defaults(answer, &form))
    }
}

/// Fills in the fields of `form` that an accepted answer leaves out.
fn with_defaults(mut answer: ElicitResult, form: &Value) -> ElicitResult {
    if answer.action == ElicitationAction::Accept
        && let Some(fields) = form["properties"].as_object()
        && let Some(content) = answer.content.get_or_insert_with(|| json!({})).as_object_mut()
    {
        for (name, default) in fields.iter().filter_map(|(name, field)| Some((name, field.get("default")?))) {
            content.entry(name).or_insert_with(|| default.clone());
        }
    }
    answer
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        capabilities.roots = Some(Default::default());
        capabilities.elicitation =
            Some(ElicitationCapability::new().with_form(Default::default()).with_url(Default::default()));
        ClientConfig::new(capabilities, crate::mcp::implementation())
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<ListRootsResult, ErrorData> {
        Ok(self.roots.clone())
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let listener = self.switchboard.listener(None);
        let answer = context.ct.run_until_cancelled(self.ask(question, listener.as_ref())).await;
        Ok(answer.unwrap_or(ElicitResult::new(ElicitationAction::Cancel)))
    }
}
