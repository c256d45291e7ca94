//! Answers a client's requests. Those that are about no tool go on to the server, if one stands behind.

#![expect(deprecated, reason = "MCP has deprecated logging and subscribing, which its servers still offer")]

use std::sync::Arc;

use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};
use serde::de::DeserializeOwned;

use super::{Content, Served};

type Context = RequestContext<RoleServer>;
type Answer<T> = Result<T, ErrorData>;
type Page = Option<PaginatedRequestParams>;

pub(super) struct Handler(pub Arc<Served>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        self.0.greeting.clone()
    }

    async fn list_tools(&self, _: Page, _: Context) -> Answer<ListToolsResult> {
        Box::pin(self.0.list(usize::MAX)).await.map(ListToolsResult::with_all_items).map_err(internal)
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Answer<CallToolResponse> {
        if let Some(ticket) = &request.request_state {
            return self.0.relay.resume(ticket, request.input_responses, &context).await;
        }
        let unknown = || ErrorData::invalid_params(format!("no tool is named `{}`", request.name), None);
        let tool = self.0.find(&request.name).await.map_err(internal)?.ok_or_else(unknown)?;
        let (served, arguments) = (self.0.clone(), request.arguments.unwrap_or_default());
        let call = |listener| async move { served.call(&tool, arguments, listener).await };
        self.0.relay.start(call, &context).await
    }

    async fn list_prompts(&self, page: Page, context: Context) -> Answer<ListPromptsResult> {
        match self.0.offer.content {
            Content::Extensions { prompts: true, .. } => self.0.prompts().map_err(internal),
            _ => self.forward(ListPromptsRequest::with_param(page.unwrap_or_default()), &context).await,
        }
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, context: Context) -> Answer<GetPromptResponse> {
        let prompt = match self.0.offer.content {
            Content::Extensions { prompts: true, .. } => {
                let rendered = context.ct.run_until_cancelled(Box::pin(self.0.prompt(request))).await;
                rendered.ok_or_else(cancelled)?.map_err(|error| ErrorData::invalid_params(format!("{error:#}"), None))
            }
            _ => self.forward(GetPromptRequest::new(request), &context).await,
        };
        prompt.map(GetPromptResponse::Complete)
    }

    async fn list_resources(&self, page: Page, context: Context) -> Answer<ListResourcesResult> {
        self.forward(ListResourcesRequest::with_param(page.unwrap_or_default()), &context).await
    }

    async fn list_resource_templates(&self, page: Page, context: Context) -> Answer<ListResourceTemplatesResult> {
        self.forward(ListResourceTemplatesRequest::with_param(page.unwrap_or_default()), &context).await
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Answer<ReadResourceResponse> {
        self.forward(ReadResourceRequest::new(request), &context).await.map(ReadResourceResponse::Complete)
    }

    async fn complete(&self, request: CompleteRequestParams, context: Context) -> Answer<CompleteResult> {
        self.forward(CompleteRequest::new(request), &context).await
    }

    async fn set_level(&self, request: SetLevelRequestParams, context: Context) -> Answer<()> {
        self.forward::<JsonObject>(SetLevelRequest::new(request), &context).await.map(drop)
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Answer<()> {
        self.forward::<JsonObject>(SubscribeRequest::new(request), &context).await.map(drop)
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, context: Context) -> Answer<()> {
        self.forward::<JsonObject>(UnsubscribeRequest::new(request), &context).await.map(drop)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut news = self.0.news();
        while !context.peer.is_transport_closed() {
            for notification in news.next().await {
                _ = context.peer.send_notification(notification).await;
            }
        }
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Answer<()> {
        let (mut news, request) = (self.0.news(), context.request_context());
        for uri in context.accepted().resource_subscriptions.iter().flatten() {
            self.subscribe(SubscribeRequestParams::new(uri), request.clone()).await?;
        }
        while let Some(notifications) = request.ct.run_until_cancelled(news.next()).await {
            for notification in notifications {
                // The sink turns down what the client did not ask for.
                _ = context.sink().send(notification).await;
            }
        }
        Ok(())
    }
}

impl Handler {
    async fn forward<T: DeserializeOwned>(&self, request: impl Into<ClientRequest>, context: &Context) -> Answer<T> {
        let (request, session) = (Box::new(request.into()), &self.0.session);
        let Content::Server(name) = &self.0.offer.content else {
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method().to_owned(), None));
        };
        let answer = Box::pin(async {
            let connection = session.server(name).map_err(internal)?.connection(session).await.map_err(internal)?;
            connection.forward(session, *request).await
        });
        // rmcp guesses a result's kind from its fields. Here the request tells.
        let result = context.ct.run_until_cancelled(answer).await.ok_or_else(cancelled)??;
        serde_json::to_value(result).and_then(serde_json::from_value).map_err(internal)
    }
}

fn internal(error: impl std::fmt::Display) -> ErrorData {
    ErrorData::internal_error(format!("{error:#}"), None)
}

/// The answer to a request that the client has cancelled, which rmcp does not send.
pub(super) fn cancelled() -> ErrorData {
    internal("cancelled")
}
