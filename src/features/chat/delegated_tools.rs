//! Tool delegation: when the user continues a script's conversation, or a page resumes another page's turn, one of the
//! script's open pages provides its tools.

use super::{
    ConversationRef, ToolRun, active_turn::ActiveTurn, script_tool::ToolDeclaration, session::ConversationSession,
};
use crate::{
    domain::{Millis, Result},
    host::IgnoreFailure,
    worker::{PortCall, PortClient, reconnect},
};
use futures::future::join_all;
use serde::Serialize;
use std::rc::Rc;

/// A frozen tab keeps its port open and never responds.
const RESPONSE_TIMEOUT_MS: Millis = 1000;

pub struct ToolProvider {
    pub client: Rc<PortClient>,
    pub tools: Vec<ToolDeclaration>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct DelegatedToolRun<'a> {
    pub conversation: &'a str,
    pub run: ToolRun<'a>,
}

impl ToolProvider {
    /// Returns the page that provides tools to `active_turn` besides those of its request.
    pub async fn find_for_turn(session: &ConversationSession, active_turn: &ActiveTurn) -> Option<Self> {
        if session.call.caller.is_extension_page {
            Self::find(session).await
        } else if active_turn.is_resumed_by_attach.get() {
            Self::query_client(session, session.call.client.clone()).await
        } else {
            None
        }
    }

    /// Returns the most recently connected page that has tools for this conversation. Always `None` if the caller is a
    /// script.
    async fn find(session: &ConversationSession) -> Option<Self> {
        let PortCall { core, caller, .. } = &session.call;
        let script = caller
            .script
            .as_ref()
            .filter(|script| caller.is_extension_page && script.enabled && !session.is_client_stored)?;
        // Private windows are excluded, because their tool results would be stored with the conversation.
        let clients = reconnect::connect_in_browsing_mode(core, &script.id, false).await;
        let providers = join_all(clients.into_iter().map(|client| Self::query_client(session, client))).await;
        providers.into_iter().flatten().next_back()
    }

    async fn query_client(session: &ConversationSession, client: Rc<PortClient>) -> Option<Self> {
        let tools = list_page_tools(&session.call, &client, &session.id).await;
        (!tools.is_empty()).then_some(Self { client, tools })
    }
}

/// Returns the valid tools that the page `client` has for the conversation, or none if it does not respond.
pub async fn list_page_tools(call: &PortCall, client: &Rc<PortClient>, conversation_id: &str) -> Vec<ToolDeclaration> {
    let response = client.invoke_callback(None, "listDelegatedTools", &conversation_id);
    let result = call.core.host.with_timeout(RESPONSE_TIMEOUT_MS, response).await;
    let mut tools: Vec<ToolDeclaration> =
        result.and_then(|result| result.ignore_failure("The page may have closed.")).unwrap_or_default();
    tools.retain(|tool| tool.validate(call).is_ok());
    tools
}

/// Returns the names of the delegated tools that a turn of `conversation` would have now.
pub async fn list_delegated_tool_names(call: PortCall, conversation: ConversationRef) -> Result<Vec<String>> {
    let provider = ToolProvider::find(&ConversationSession::new(&call, conversation)).await;
    Ok(provider.iter().flat_map(|provider| &provider.tools).map(|tool| tool.name.clone()).collect())
}
