//! Selects the protocol version: the stateless one if the server supports it, and otherwise one with a handshake.

use super::{
    request_metadata::{STATELESS_VERSION, get_client_info},
    transport::{HttpTransport, McpSession, RpcErrorCode},
};
use crate::domain::{Error, Millis, Result};
use serde_json::{Value, json};

/// Newest first.
const HANDSHAKE_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// The errors with which a server of only the stateless version rejects `initialize`.
const NO_HANDSHAKE_CODES: [RpcErrorCode; 3] =
    [RpcErrorCode::UnsupportedVersion, RpcErrorCode::HeaderMismatch, RpcErrorCode::MethodNotFound];
/// An older server may never respond to a method that it does not know.
const PROBE_TIMEOUT_MS: Millis = 5000;

/// Returns an open transport to the server of `transport`, which has no session yet.
pub(super) async fn negotiate_version(transport: &HttpTransport) -> Result<HttpTransport> {
    let mut probe_transport = transport.clone();
    probe_transport.is_probe = true;
    match transport.core.host.with_timeout(PROBE_TIMEOUT_MS, discover_server(&probe_transport)).await {
        Some(Ok(opened)) => return Ok(opened),
        Some(Err(error)) if RpcErrorCode::HeaderMismatch.is_cause_of(&error) => return Err(error),
        Some(Err(error)) if RpcErrorCode::MissingCapability.is_cause_of(&error) => return Err(error),
        // Older servers reject the probe in many ways. A failure with another cause recurs in the handshake.
        _ => {}
    }
    match initialize_session(transport).await {
        // The server has no handshake, so the probe was slow or failed for another reason.
        Err(error) if NO_HANDSHAKE_CODES.iter().any(|code| code.is_cause_of(&error)) => {
            match discover_server(transport).await {
                Err(error) if RpcErrorCode::UnsupportedVersion.is_cause_of(&error) => {
                    Err(create_version_error(transport))
                }
                result => result,
            }
        }
        result => result,
    }
}

async fn discover_server(transport: &HttpTransport) -> Result<HttpTransport> {
    let transport = transport.with_session(McpSession::new_stateless());
    let mut result = transport.send_call(0, "server/discover", &json!({}), &Value::Null).await?;
    if !result["supportedVersions"].as_array().is_some_and(|versions| versions.contains(&STATELESS_VERSION.into())) {
        return Err(create_version_error(&transport));
    }
    Ok(transport.open_session(None, STATELESS_VERSION, result["capabilities"].take()))
}

async fn initialize_session(transport: &HttpTransport) -> Result<HttpTransport> {
    let params =
        json!({ "protocolVersion": HANDSHAKE_VERSIONS[0], "capabilities": {}, "clientInfo": get_client_info() });
    let response = transport.post_message(json!({ "id": 0, "method": "initialize", "params": params })).await?;
    let session_id = response.get_header("mcp-session-id").map(str::to_owned);
    let mut result = transport.read_result(response, 0).await?;
    let version = HANDSHAKE_VERSIONS.into_iter().find(|version| result["protocolVersion"] == *version);
    let version = version.ok_or_else(|| create_version_error(transport))?;
    let opened = transport.open_session(session_id, version, result["capabilities"].take());
    opened.post_message(json!({ "method": "notifications/initialized" })).await?;
    Ok(opened)
}

fn create_version_error(transport: &HttpTransport) -> Error {
    let versions = [STATELESS_VERSION, &HANDSHAKE_VERSIONS.join(", ")].join(", ");
    transport.server.create_error(&format!("supports none of the MCP versions {versions}. Use a server that does."))
}
