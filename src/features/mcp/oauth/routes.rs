//! Routes for signing in to an MCP server. Scripts cannot call them.

use super::{
    registration::REDIRECT_URI,
    sign_in::{self, ClientInput},
    state::read_state,
};
use crate::{
    domain::{Error, Result},
    features::mcp,
    worker::{
        PortCall,
        route::{IdParams, RouteAccess::ExtensionPage, UrlParams, routes},
    },
};
use serde::{Deserialize, Serialize};

routes! {
    "mcp.getSignIn": ExtensionPage => get_sign_in,
    "mcp.startSignIn": ExtensionPage => start_sign_in,
    "mcp.completeSignIn": ExtensionPage => complete_sign_in,
    "mcp.signOut": ExtensionPage => sign_out,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct McpSignInView {
    has_tokens: bool,
    /// The id that the user entered, or empty.
    client_id: String,
    has_client_secret: bool,
    redirect_uri: String,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
struct McpSignInRequest {
    id: String,
    client_id: Option<String>,
    client_secret: Option<String>,
}

async fn get_sign_in(call: PortCall, IdParams { id }: IdParams) -> Result<McpSignInView> {
    let state = read_state(&call.core, &*mcp::get_server(&call.core, &id).await?).await?;
    Ok(McpSignInView {
        has_tokens: state.grant.is_some(),
        has_client_secret: state.user_client.as_ref().is_some_and(|client| !client.secret.is_empty()),
        client_id: state.user_client.map(|client| client.id).unwrap_or_default(),
        redirect_uri: REDIRECT_URI.into(),
    })
}

/// Returns the URL that the page must open.
async fn start_sign_in(call: PortCall, request: McpSignInRequest) -> Result<String> {
    let secret = request.client_secret.as_deref().unwrap_or_default().trim();
    let client_input = request.client_id.as_deref().map(|id| ClientInput { id: id.trim(), secret });
    if !secret.is_empty() && client_input.as_ref().is_none_or(|input| input.id.is_empty()) {
        return Err(Error::invalid_field("clientId", "Enter the client ID that belongs to this secret."));
    }
    let server = mcp::get_server(&call.core, &request.id).await?;
    call.abort_signal.run_until_aborted(sign_in::start_sign_in(&call.core, &server, client_input)).await?
}

async fn complete_sign_in(call: PortCall, UrlParams { url }: UrlParams) -> Result<()> {
    sign_in::complete_sign_in(&call.core, &url).await
}

async fn sign_out(call: PortCall, IdParams { id }: IdParams) -> Result<()> {
    sign_in::sign_out(&call.core, mcp::get_server(&call.core, &id).await?).await
}
