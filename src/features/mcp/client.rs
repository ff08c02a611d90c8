//! The MCP client: session reuse, requests and pagination.

use super::{
    McpServer,
    negotiation::negotiate_version,
    request_metadata::list_header_parameters,
    transport::{HttpTransport, PooledTransport, RpcErrorCode},
};
use crate::{
    domain::{Millis, Result, json, limits},
    host::{IgnoreFailure, ResultExt},
    store::KeyedMutex,
    worker::{Core, bind_state},
};
use serde_json::{Value, json};
use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    mem::{DropGuard, take},
    rc::Rc,
};

const REQUEST_TIMEOUT_MS: Millis = 30_000;
const MAX_PAGES: usize = 100;
const MAX_ITEMS: usize = 5000;
/// A lower `ttlMs` would add a list request and a storage write to every tool call.
const MIN_TOOLS_TTL_MS: Millis = 60_000;
/// The delay before a request is repeated with the `requestState` of its interim result.
const CONTINUATION_DELAY_MS: Millis = 250;

/// The open sessions, by server id. They last for the worker's lifetime.
#[derive(Default)]
struct SessionPool {
    transports: RefCell<HashMap<String, PooledTransport>>,
    connect_locks: KeyedMutex,
    last_request_id: Cell<u64>,
}

bind_state!(SessionPool => mcp_sessions);

pub struct McpClient {
    pub server: Rc<McpServer>,
    core: Rc<Core>,
    sessions: Rc<SessionPool>,
    timeout_ms: Millis,
}

impl McpClient {
    pub fn new(core: &Rc<Core>, server: Rc<McpServer>) -> Self {
        Self { server, core: core.clone(), sessions: core.get_state(), timeout_ms: REQUEST_TIMEOUT_MS }
    }

    /// Sets the timeout of each request.
    pub fn with_timeout(self, timeout_ms: Millis) -> Self {
        Self { timeout_ms, ..self }
    }

    pub async fn send_request(&self, method: &str, params: Value) -> Result<Value> {
        self.send_with_schema(method, &params, &Value::Null).await
    }

    pub async fn call_tool(&self, name: &str, arguments: Value) -> Result<Value> {
        let params = json!({ "name": name, "arguments": arguments });
        let stored_tool = self.server.tools.iter().find(|tool| tool.name == name);
        let input_schema = stored_tool.map_or(&Value::Null, |tool| &tool.input_schema);
        match self.send_with_schema("tools/call", &params, input_schema).await {
            // The call was not processed, and the stored schema may lack an `x-mcp-header` annotation.
            Err(error) if RpcErrorCode::HeaderMismatch.is_cause_of(&error) => {
                let tools = self.list_items("tools").await?;
                self.set_tools_stale_at(0);
                let tool = tools.iter().find(|tool| tool["name"] == name).ok_or(error)?;
                self.send_with_schema("tools/call", &params, &tool["inputSchema"]).await
            }
            result => result,
        }
    }

    /// Sends a request without side effects. The stateless protocol version has no `ping`.
    pub async fn send_ping(&self) -> Result<()> {
        let is_stateless = self.run_with_timeout(self.open_transport()).await?.session.is_stateless();
        self.send_request(if is_stateless { "server/discover" } else { "ping" }, json!({})).await.map(drop)
    }

    /// Repeats the request until its result is complete, or the timeout expires.
    async fn send_with_schema(&self, method: &str, params: &Value, input_schema: &Value) -> Result<Value> {
        self.run_with_timeout(async {
            let mut result = self.send_in_session(method, params, input_schema).await?;
            while result["resultType"] == "input_required" {
                if result["inputRequests"].as_object().is_some_and(|requests| !requests.is_empty()) {
                    return Err(self
                        .server
                        .create_error("requires sampling, elicitation or roots, which Margay lacks."));
                }
                let mut continuation_params = params.clone();
                if let Some(request_state) = result.get("requestState") {
                    continuation_params["requestState"] = request_state.clone();
                }
                self.core.host.runtime.sleep(CONTINUATION_DELAY_MS).await;
                result = self.send_in_session(method, &continuation_params, input_schema).await?;
            }
            if result.get("resultType").is_some_and(|result_type| result_type != "complete") {
                return Err(self.server.create_error("sent a result with an unsupported resultType."));
            }
            Ok(result)
        })
        .await
    }

    async fn send_in_session(&self, method: &str, params: &Value, input_schema: &Value) -> Result<Value> {
        let transport = self.open_transport().await?;
        let error = match self.send_on_transport(&transport, method, params, input_schema).await {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        // The specification says 404 for an expired session; many servers return 400.
        let is_rejected = matches!(error.status, Some(400 | 404));
        let is_session_invalid =
            is_rejected && transport.session.id.is_some() || RpcErrorCode::UnsupportedVersion.is_cause_of(&error);
        // The server may have been replaced by one with another protocol version, so the next request negotiates again.
        if is_rejected || is_session_invalid {
            self.sessions.transports.borrow_mut().retain(|_, pooled| !Rc::ptr_eq(&pooled.session, &transport.session));
        }
        if !is_session_invalid {
            return Err(error);
        }
        // The request was not processed, so it can be retried.
        self.send_on_transport(&self.open_transport().await?, method, params, input_schema).await
    }

    /// Fetches all pages of `kind`: "tools", "resources" or "prompts". The list is empty if the server lacks that
    /// capability.
    pub async fn list_items(&self, kind: &str) -> Result<Vec<Value>> {
        let transport = self.run_with_timeout(self.open_transport()).await?;
        let (mut items, mut params, mut byte_count) = (Vec::new(), json!({}), 0);
        if transport.session.capabilities.get(kind).is_none() {
            return Ok(items);
        }
        for _ in 0..MAX_PAGES {
            let mut page = match self.send_with_schema(&format!("{kind}/list"), &params, &Value::Null).await {
                // A server that ends its list with an empty cursor may also reject that cursor.
                Err(error) if params["cursor"] == "" && RpcErrorCode::InvalidParams.is_cause_of(&error) => json!({}),
                result => result?,
            };
            byte_count += json::to_string(&page).len();
            limits::MCP_LIST_SIZE.check(byte_count)?;
            let page_items = page[kind].as_array_mut().map(take).unwrap_or_default();
            // An empty cursor is valid. A server that ends its list with one returns its first page again, or nothing.
            let is_past_end = params["cursor"] == "" && (page_items.is_empty() || page_items.first() == items.first());
            items.extend(page_items.into_iter().filter(|item| item.is_object() && !is_past_end));
            match page["nextCursor"].as_str().filter(|_| !is_past_end) {
                _ if items.len() > MAX_ITEMS => break,
                Some(cursor) => params = json!({ "cursor": cursor }),
                None => {
                    if kind == "tools" {
                        self.accept_tools(&transport, &mut items, page["ttlMs"].as_u64());
                    }
                    return Ok(items);
                }
            }
        }
        Err(self.server.create_error(&format!(
            "lists more than {MAX_ITEMS} {kind} or {MAX_PAGES} pages. Configure it to list fewer."
        )))
    }

    /// Starts the freshness period of a complete list of `tools`, and removes those that the specification forbids.
    fn accept_tools(&self, transport: &HttpTransport, tools: &mut Vec<Value>, ttl_ms: Option<Millis>) {
        if !transport.session.is_stateless() {
            return self.set_tools_stale_at(Millis::MAX);
        }
        self.set_tools_stale_at(self.core.host.now().saturating_add(ttl_ms.unwrap_or(0).max(MIN_TOOLS_TTL_MS)));
        for tool in tools.extract_if(.., |tool| list_header_parameters(&tool["inputSchema"]).is_none()) {
            let reason = format!("has a tool with an invalid x-mcp-header annotation: {}", tool["name"]);
            Err::<(), _>(self.server.create_error(&reason)).log_failure(&self.core.host, "mcp.list_tools");
        }
    }

    fn set_tools_stale_at(&self, timestamp: Millis) {
        if let Some(transport) = self.get_open_transport() {
            transport.session.tools_stale_at.set(timestamp);
        }
    }

    /// Whether the stored list of tools is stale. If so, the caller must refresh it, since further calls return `false`.
    pub fn take_tools_changed(&self) -> bool {
        let now = self.core.host.now();
        let is_stale = self.get_open_transport().is_some_and(|transport| transport.session.tools_stale_at.get() <= now);
        if is_stale {
            self.set_tools_stale_at(now + MIN_TOOLS_TTL_MS);
        }
        is_stale
    }

    /// Forgets the session without ending it, which would require the credentials that opened it.
    pub fn discard_session(&self) {
        self.sessions.transports.borrow_mut().remove(&self.server.id);
    }

    pub fn close(&self) {
        let removed = self.sessions.transports.borrow_mut().remove(&self.server.id);
        if let Some(pooled) = removed.filter(|pooled| pooled.session.id.is_some()) {
            let transport = pooled.to_transport(&self.core);
            self.core.host.spawn(async move {
                transport.end_session().await.ignore_failure("A server need not support ending a session.");
            });
        }
    }

    fn get_open_transport(&self) -> Option<HttpTransport> {
        let transports = self.sessions.transports.borrow();
        let pooled =
            transports.get(&self.server.id).filter(|pooled| pooled.server.has_same_connection(&self.server))?;
        Some(pooled.to_transport(&self.core))
    }

    async fn open_transport(&self) -> Result<HttpTransport> {
        let _lock = self.sessions.connect_locks.lock(self.server.id.clone()).await;
        if let Some(transport) = self.get_open_transport() {
            return Ok(transport);
        }
        let transport = negotiate_version(&HttpTransport::new(&self.core, &self.server)).await?;
        self.sessions.transports.borrow_mut().insert(self.server.id.clone(), PooledTransport::new(transport.clone()));
        Ok(transport)
    }

    async fn send_on_transport(
        &self,
        transport: &HttpTransport,
        method: &str,
        params: &Value,
        input_schema: &Value,
    ) -> Result<Value> {
        let id = self.allocate_request_id();
        let cancel_guard = DropGuard::new(transport.clone(), |transport| {
            // In the stateless protocol version, closing the response cancels the request.
            if transport.session.is_stateless() {
                return;
            }
            let notification = json!({ "method": "notifications/cancelled", "params": { "requestId": id } });
            self.core.host.spawn(async move {
                transport.post_message(notification).await.log_failure_code(&transport.core.host, "mcp.cancel");
            });
        });
        let result = transport.send_call(id, method, params, input_schema).await;
        DropGuard::dismiss(cancel_guard);
        result
    }

    fn allocate_request_id(&self) -> u64 {
        self.sessions.last_request_id.update(|id| id + 1);
        self.sessions.last_request_id.get()
    }

    async fn run_with_timeout<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        self.core.host.with_timeout(self.timeout_ms, operation).await.unwrap_or_else(|| {
            let reason = format!("timed out after {} seconds. Try again.", self.timeout_ms / 1000);
            Err(self.server.create_error(&reason))
        })
    }
}
