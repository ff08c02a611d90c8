//! The Streamable HTTP transport: posts one JSON-RPC message, and reads the response as JSON or server-sent events.

use super::{
    McpServer,
    oauth::{self, BearerChallenge, TokenGrant},
    redact,
    request_metadata::{self, STATELESS_VERSION},
};
use crate::{
    domain::{Error, ErrorCode, Millis, Result, json, limits},
    features::network::redirects,
    host::{HttpRequest, HttpResponse, ResultExt},
    provider::sse,
    worker::Core,
};
use futures::TryStreamExt;
use serde_json::{Value, json};
use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

/// The delay before a stream is resumed, unless the server sets one with the `retry` field.
const DEFAULT_RESUME_DELAY_MS: Millis = 1000;
const MIN_RESUME_DELAY_MS: Millis = 50;
const RPC_CODE_PROPERTY: &str = "rpcCode";

/// JSON-RPC error codes. Only a server of the stateless protocol version sends the last three.
#[derive(Clone, Copy)]
pub(super) enum RpcErrorCode {
    MethodNotFound = -32601,
    InvalidParams = -32602,
    HeaderMismatch = -32020,
    MissingCapability = -32021,
    UnsupportedVersion = -32022,
}

impl RpcErrorCode {
    pub fn is_cause_of(self, error: &Error) -> bool {
        let code = error.extra_properties.as_ref().and_then(|properties| properties.get(RPC_CODE_PROPERTY));
        code.and_then(Value::as_i64) == Some(self as i64)
    }
}

/// The result of the version negotiation.
#[derive(Default)]
pub(super) struct McpSession {
    pub id: Option<String>,
    version: Option<&'static str>,
    /// Whether the negotiation is complete.
    is_open: bool,
    pub capabilities: Value,
    /// When the stored list of tools becomes stale. Zero for a new session, and after a `list_changed` notification.
    pub tools_stale_at: Cell<Millis>,
}

impl McpSession {
    pub fn new_stateless() -> Self {
        Self { version: Some(STATELESS_VERSION), ..Self::default() }
    }

    pub fn is_stateless(&self) -> bool {
        self.version == Some(STATELESS_VERSION)
    }
}

/// The state that all transports of one negotiation share.
struct ConnectionState {
    /// The server's URL, or the target of its redirect.
    url: String,
    /// The OAuth secrets that have been in use, for redaction.
    secrets: Vec<String>,
}

/// Where and when a closed stream is resumed.
#[derive(Default)]
struct ResumeOptions {
    last_event_id: Option<String>,
    delay_ms: Option<Millis>,
}

#[derive(Clone)]
pub(super) struct HttpTransport {
    pub core: Rc<Core>,
    pub server: Rc<McpServer>,
    pub session: Rc<McpSession>,
    /// A rejected probe does not mean that the user must sign in, since an older server may reject only that method.
    pub is_probe: bool,
    connection: Rc<RefCell<ConnectionState>>,
}

/// A transport without its `Core`, which owns the pool.
pub(super) struct PooledTransport {
    pub server: Rc<McpServer>,
    pub session: Rc<McpSession>,
    connection: Rc<RefCell<ConnectionState>>,
}

impl PooledTransport {
    pub fn new(HttpTransport { server, session, connection, .. }: HttpTransport) -> Self {
        Self { server, session, connection }
    }

    pub fn to_transport(&self, core: &Rc<Core>) -> HttpTransport {
        let (session, connection) = (self.session.clone(), self.connection.clone());
        HttpTransport { session, connection, ..HttpTransport::new(core, &self.server) }
    }
}

impl HttpTransport {
    pub fn new(core: &Rc<Core>, server: &Rc<McpServer>) -> Self {
        let connection = Rc::new(RefCell::new(ConnectionState { url: server.url.clone(), secrets: Vec::new() }));
        Self { core: core.clone(), server: server.clone(), session: Rc::default(), is_probe: false, connection }
    }

    pub fn with_session(&self, session: McpSession) -> Self {
        Self { session: Rc::new(session), ..self.clone() }
    }

    pub fn open_session(&self, id: Option<String>, version: &'static str, capabilities: Value) -> Self {
        let session = McpSession { id, version: Some(version), is_open: true, capabilities, ..McpSession::default() };
        Self { is_probe: false, ..self.with_session(session) }
    }

    fn get_url(&self) -> String {
        self.connection.borrow().url.clone()
    }

    fn add_headers(&self, mut request: HttpRequest, grant: Option<&TokenGrant>) -> HttpRequest {
        let Self { server, session, .. } = self;
        if !server.api_key.is_empty() {
            request = request.with_header("authorization", format!("Bearer {}", server.api_key));
        }
        // A backup that excludes secrets restores blank header values.
        for (name, value) in server.headers.iter().filter(|(_, value)| !value.is_empty()) {
            request = request.with_header(name, value);
        }
        if let Some(grant) = grant {
            request = request.with_header("authorization", format!("Bearer {}", grant.access_token));
            let secrets = &mut self.connection.borrow_mut().secrets;
            for secret in grant.list_secrets() {
                if !secrets.iter().any(|known_secret| known_secret == secret) {
                    secrets.push(secret.into());
                }
            }
        }
        for (name, value) in [("mcp-session-id", session.id.as_deref()), ("mcp-protocol-version", session.version)] {
            if let Some(value) = value {
                request = request.with_header(name, value);
            }
        }
        request.with_header("accept", "application/json, text/event-stream")
    }

    /// Follows a redirect only within the server's origin, since the headers are secret, and only during the
    /// negotiation, since the redirected request is sent twice.
    async fn send_with_grant(&self, request: HttpRequest, grant: Option<&TokenGrant>) -> Result<HttpResponse> {
        let request = self.add_headers(HttpRequest { url: self.get_url(), ..request }, grant);
        let result = if self.session.is_open {
            self.core.host.http.send(request).await
        } else {
            redirects::send_within_origin(&self.core, request).await.map(|(url, response)| {
                self.connection.borrow_mut().url = url;
                response
            })
        };
        result.map_err(|_| {
            self.server
                .create_error(&format!("could not be reached at {}. Check that it is running.", self.server.get_site()))
        })
    }

    async fn send_request(&self, request: HttpRequest) -> Result<HttpResponse> {
        let Self { core, server, .. } = self;
        let mut grant = oauth::get_current_grant(core, server).await?;
        let mut response = self.send_with_grant(request.clone(), grant.as_ref()).await?;
        if response.status == 401
            && let Some(rejected_grant) = &grant
            && (rejected_grant.is_refreshable() || !self.is_probe)
            && let Some(new_grant) = oauth::refresh_grant(core, server, rejected_grant).await?
        {
            response = self.send_with_grant(request, Some(&new_grant)).await?;
            grant = Some(new_grant);
        }
        if response.is_ok() {
            return Ok(response);
        }
        if response.is_redirect() {
            return Err(server.create_error("redirects to another URL. Enter its final URL."));
        }
        if !self.is_probe {
            oauth::check_authorized(core, server, &response, grant.is_some()).await?;
        }
        Err(self.read_http_error(response).await?)
    }

    async fn read_http_error(&self, mut response: HttpResponse) -> Result<Error> {
        let body = String::from_utf8_lossy_owned(response.read_body(limits::STREAM_EVENT_SIZE).await?);
        let parsed_body = json::parse_value(&body).unwrap_or_default();
        let plain_body = Some(body.as_str()).filter(|body| !body.trim_start().starts_with('<'));
        let server_message = parsed_body["error"]["message"].as_str().or(plain_body).unwrap_or_default();
        let (code, advice) = match response.status {
            401 | 403 => (ErrorCode::Auth, "Check its token and headers."),
            404 | 405 if !(self.session.is_open && self.session.is_stateless()) => {
                (ErrorCode::ApiError, "Check that the address is a Streamable HTTP one, often ending in /mcp.")
            }
            429 => (ErrorCode::RateLimit, "Try again later."),
            _ => (ErrorCode::ApiError, ""),
        };
        let error = self.server.create_error(
            format!("answered {}. {advice} {}", response.status, self.format_server_message(server_message)).trim_end(),
        );
        Ok(add_rpc_code(Error { code, ..error.with_status(response.status) }, &parsed_body))
    }

    pub async fn post_message(&self, message: Value) -> Result<HttpResponse> {
        self.send_request(create_post_request(message)).await
    }

    fn create_call_request(&self, id: u64, method: &str, params: &Value, input_schema: &Value) -> HttpRequest {
        let mut message = json!({ "id": id, "method": method, "params": params });
        let mut headers = Vec::new();
        if self.session.is_stateless() {
            message["params"]["_meta"] = request_metadata::create_meta();
            headers = request_metadata::build_headers(method, params, input_schema);
        }
        let mut request = create_post_request(message);
        request.headers.extend(headers);
        request
    }

    /// Sends one JSON-RPC request, and returns its result. `input_schema` is that of the called tool, or `Null`.
    pub async fn send_call(&self, id: u64, method: &str, params: &Value, input_schema: &Value) -> Result<Value> {
        let response = self.send_request(self.create_call_request(id, method, params, input_schema)).await?;
        self.read_result(response, id).await
    }

    /// Returns the challenge with which the server responds to a request without an access token.
    pub async fn fetch_challenge(&self) -> Result<Option<BearerChallenge>> {
        let transport = self.with_session(McpSession::new_stateless());
        let request = transport.create_call_request(0, "server/discover", &json!({}), &Value::Null);
        Ok(BearerChallenge::from_response(&transport.send_with_grant(request, None).await?))
    }

    pub async fn end_session(&self) -> Result<()> {
        self.send_request(HttpRequest { method: "DELETE".into(), ..HttpRequest::default() }).await.map(drop)
    }

    /// Reads the result of request `id` from `response`.
    pub async fn read_result(&self, mut response: HttpResponse, id: u64) -> Result<Value> {
        if !response
            .get_header("content-type")
            .is_some_and(|content_type| content_type.to_ascii_lowercase().contains("event-stream"))
        {
            let body = String::from_utf8_lossy_owned(response.read_body(limits::STREAM_EVENT_SIZE).await?);
            return self.handle_messages(body, id).await?.ok_or_else(|| self.create_protocol_error());
        }
        let mut resume_options = ResumeOptions::default();
        loop {
            if let Some(result) = self.read_events(response, id, &mut resume_options).await? {
                return Ok(result);
            }
            // An older server that assigns event ids may close the stream early, and resume it from `last-event-id`.
            let event_id =
                resume_options.last_event_id.as_deref().filter(|_| !self.session.is_stateless()).ok_or_else(|| {
                    self.server.create_error("closed the stream before sending a response. Try again.")
                })?;
            let delay_ms = resume_options.delay_ms.unwrap_or(DEFAULT_RESUME_DELAY_MS).max(MIN_RESUME_DELAY_MS);
            self.core.host.runtime.sleep(delay_ms).await;
            let resume_response = self.send_request(HttpRequest::get("").with_header("last-event-id", event_id)).await;
            // The status is removed, since 400 or 404 would be treated as an expired session and the request sent
            // again.
            response = resume_response.map_err(|error| Error { status: None, ..error })?;
        }
    }

    async fn read_events(
        &self,
        mut response: HttpResponse,
        id: u64,
        resume_options: &mut ResumeOptions,
    ) -> Result<Option<Value>> {
        let mut reader = sse::EventReader::default();
        while let Some(bytes) =
            response.body.try_next().await.log_failure_code(&self.core.host, "mcp.read_events").flatten()
        {
            let mut bytes = bytes.as_slice();
            while let Some(event) = reader.read_event(&mut bytes)? {
                if let Some(id) = event.last_event_id {
                    resume_options.last_event_id = Some(id.to_string());
                }
                if event.event == "message"
                    && !event.data.trim().is_empty()
                    && let Some(result) = self.handle_messages(event.data, id).await?
                {
                    return Ok(Some(result));
                }
            }
        }
        resume_options.delay_ms = reader.retry_ms.map(Millis::from).or(resume_options.delay_ms);
        match reader.finish()? {
            Some(event) if json::parse_value(&event.data).is_ok() => self.handle_messages(event.data, id).await,
            _ => Ok(None),
        }
    }

    /// Handles one JSON-RPC message, or a batch as older servers send. Returns the result of request `id` if it is
    /// present.
    async fn handle_messages(&self, text: String, id: u64) -> Result<Option<Value>> {
        let messages = match json::parse_value(&text).map_err(|_| self.create_protocol_error())? {
            Value::Array(batch) => batch,
            message => vec![message],
        };
        for mut message in messages.into_iter().filter(Value::is_object) {
            match (message["method"].as_str(), &message["id"]) {
                (Some("notifications/tools/list_changed"), _) => self.session.tools_stale_at.set(0),
                (Some(_), request_id) if request_id.is_null() || self.session.is_stateless() => {}
                (Some("ping"), request_id) => {
                    self.post_message(json!({ "id": request_id, "result": {} }))
                        .await
                        .log_failure_code(&self.core.host, "mcp.respond");
                }
                (Some(_), request_id) => {
                    let error = json!({ "code": -32601, "message": "Margay offers no such method." });
                    self.post_message(json!({ "id": request_id, "error": error }))
                        .await
                        .log_failure_code(&self.core.host, "mcp.respond");
                }
                (None, response_id) if response_id.is_null() || *response_id == id => {
                    if let Some(server_message) = message["error"]["message"].as_str() {
                        let reason = format!("refused: {}", self.format_server_message(server_message));
                        return Err(add_rpc_code(self.server.create_error(&reason), &message));
                    }
                    let mut result = message["result"].take();
                    redact::redact_result(&self.server, &self.connection.borrow().secrets, &mut result);
                    return if result.is_object() { Ok(Some(result)) } else { Err(self.create_protocol_error()) };
                }
                (None, _) => {}
            }
        }
        Ok(None)
    }

    fn format_server_message(&self, message: &str) -> String {
        redact::format_error(&self.server, &self.connection.borrow().secrets, message)
    }

    fn create_protocol_error(&self) -> Error {
        self.server.create_error("sent a response that is not MCP. Check its URL.")
    }
}

/// The transport sets the URL when it sends the request.
fn create_post_request(mut message: Value) -> HttpRequest {
    message["jsonrpc"] = "2.0".into();
    HttpRequest::post_json("", message.to_string().into_bytes())
}

/// Adds the code of a JSON-RPC error `response`, if it is in the range that JSON-RPC reserves.
fn add_rpc_code(error: Error, response: &Value) -> Error {
    match response["error"]["code"].as_i64() {
        Some(code @ -32768..=-32000) => error.with_property(RPC_CODE_PROPERTY, code),
        _ => error,
    }
}
