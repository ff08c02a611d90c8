//! Tool takeover: when the page that runs a turn's tools closes, another page of the same script runs the later calls.

use super::{delegated_tools::list_page_tools, session::ConversationSession};
use crate::{
    domain::{Error, ErrorCode, Millis, Result},
    host::{browser::tabs, on_demand},
    worker::{PortCall, PortClient, reconnect},
};
use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

/// The maximum wait for a page to take over.
const TAKEOVER_TIMEOUT_MS: Millis = 30_000;
/// A page has its handlers only after `create` has returned, and one that is restored from the back/forward cache does
/// not call `create` again. The pages are therefore polled.
const POLL_INTERVAL_MS: Millis = 50;

/// Selects the page that runs the script's tools in one turn.
pub struct ToolTakeover {
    pub conversation_id: String,
    /// The page that runs the tools, or that ran them until it closed.
    client: RefCell<Rc<PortClient>>,
    /// The clients that called `create` for the conversation after `client` had closed.
    claimant_ids: RefCell<Vec<u32>>,
    /// The last wait timed out. Calls do not wait again until a page has taken over.
    has_timed_out: Cell<bool>,
}

impl ToolTakeover {
    pub fn new(session: &ConversationSession) -> Self {
        Self {
            conversation_id: session.id.clone(),
            client: session.call.client.clone().into(),
            claimant_ids: RefCell::default(),
            has_timed_out: Cell::default(),
        }
    }

    pub fn get_client(&self) -> Rc<PortClient> {
        self.client.borrow().clone()
    }

    pub fn set_client(&self, client: Rc<PortClient>) {
        self.client.replace(client);
    }

    pub fn add_claimant(&self, client: &PortClient) {
        if self.client.borrow().close_signal.is_aborted() {
            self.claimant_ids.borrow_mut().push(client.id);
        }
    }

    /// Lists the pages that may run the tools, in descending order of preference. A tab that merely has the same
    /// conversation open is excluded while the turn's own tab exists, since the tools would act on the wrong page.
    async fn list_candidates(&self, call: &PortCall) -> Vec<Rc<PortClient>> {
        let previous = self.get_client();
        if !previous.close_signal.is_aborted() {
            return vec![previous];
        }
        let get_frame = |client: &PortClient| (client.sender.tab.as_ref().map(|tab| tab.id), client.sender.frame_id);
        // Private windows are excluded, because their tool results would be stored with the conversation.
        let clients = reconnect::list_connected_clients(&call.core, &call.caller.id).into_iter().rev();
        let (mut candidates, mut others): (Vec<_>, Vec<_>) = clients
            .filter(|client| !client.sender.is_private())
            .partition(|client| get_frame(client) == get_frame(&previous));
        candidates.extend(others.extract_if(.., |client| self.claimant_ids.borrow().contains(&client.id)));
        if let Some(tab) = previous.sender.tab.as_ref().filter(|_| !others.is_empty())
            && tabs::get_tab(&call.core.host, tab.id).await.is_err()
        {
            candidates.extend(others);
        }
        candidates
    }

    /// Makes the first candidate that has tools the current page, and returns whether it has the tool `name`.
    async fn select_page(&self, call: &PortCall, name: &str) -> Option<bool> {
        for client in self.list_candidates(call).await {
            let tools = list_page_tools(call, &client, &self.conversation_id).await;
            if !tools.is_empty() {
                self.set_client(client);
                return Some(tools.iter().any(|tool| tool.name == name));
            }
        }
        None
    }
}

on_demand!(
    agent,
    /// Waits until a page has taken over the tools. Fails if none does in time, or if that page lacks the tool `name`.
    pub async fn wait_for_page<'a>(takeover: &'a ToolTakeover, call: &'a PortCall, name: &'a str) -> Result<()> {
        let host = &call.core.host;
        let deadline = host.now() + if takeover.has_timed_out.get() { 0 } else { TAKEOVER_TIMEOUT_MS };
        let has_tool = loop {
            match takeover.select_page(call, name).await {
                None if host.now() < deadline => host.runtime.sleep(POLL_INTERVAL_MS).await,
                has_tool => break has_tool,
            }
        };
        takeover.has_timed_out.set(has_tool.is_none());
        let reason = match has_tool {
            Some(true) => return Ok(()),
            Some(false) => format!("The tool was not run: the page that is open now does not provide \"{name}\"."),
            None => format!(
                "The tool was not run: the script's page has closed, and no page took over its tools within {} s.",
                TAKEOVER_TIMEOUT_MS / 1000
            ),
        };
        Err(Error::new(ErrorCode::Interrupted, reason))
    }
);
