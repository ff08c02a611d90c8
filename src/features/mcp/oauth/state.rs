//! The stored sign-in state of a server.

use super::{discovery::AuthorizationServer, registration::OAuthClient, tokens::TokenGrant};
use crate::{
    domain::{Millis, Result, json},
    features::mcp::{McpServer, SERVERS, tables::SIGN_INS},
    worker::{ChangeTopic, Core},
};
use serde::{Deserialize, Serialize};

/// Bounds the scopes that a server's challenges can accumulate.
const MAX_SCOPES: usize = 500;

#[derive(Serialize, Deserialize)]
pub struct SignInRecord {
    /// The server URL for which `state` is valid.
    url: String,
    /// A `SignInState` as JSON text, or empty after a backup without secrets. As one secret field it is restored as a
    /// whole, so a token is never merged with the client or endpoints of another sign-in.
    state: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct SignInState {
    pub grant: Option<TokenGrant>,
    pub pending: Option<PendingSignIn>,
    /// The client that the user registered with the authorization server.
    pub user_client: Option<OAuthClient>,
    /// The scopes of earlier sign-ins and challenges, which the next sign-in requests.
    pub scopes: Vec<String>,
    /// From the last challenge that had one.
    pub resource_metadata_url: Option<String>,
    /// The endpoints that the last sign-in attempt discovered.
    pub endpoints: Vec<String>,
    pub is_sign_in_required: bool,
    /// Whether the user has signed in, and not signed out since.
    pub has_signed_in: bool,
}

/// An authorization request that awaits its response.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PendingSignIn {
    pub state_parameter: String,
    pub code_verifier: String,
    pub authorization_server: AuthorizationServer,
    pub client: OAuthClient,
    pub resource: String,
    pub scopes: Vec<String>,
    pub expires_at: Millis,
}

#[derive(Clone, Copy, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "McpSignInStatus"))]
#[serde(rename_all = "camelCase")]
pub enum SignInStatus {
    Required,
    Active,
}

/// Appends each of `added_scopes` that `scopes` lacks.
pub(super) fn add_scopes(scopes: &mut Vec<String>, added_scopes: &[String]) {
    for scope in added_scopes {
        if scopes.len() < MAX_SCOPES && !scopes.contains(scope) {
            scopes.push(scope.clone());
        }
    }
}

pub(super) async fn read_state(core: &Core, server: &McpServer) -> Result<SignInState> {
    if server.has_static_authorization() {
        return Ok(SignInState::default());
    }
    let record = core.store.get_cached(SIGN_INS, &[&server.id]).await?.filter(|record| record.url == server.url);
    Ok(record.and_then(|record| serde_json::from_str(&record.state).ok()).unwrap_or_default())
}

/// Applies `update` atomically. Fails if the server has been removed, or its URL or credentials have changed.
pub(super) async fn update_state<R>(
    core: &Core,
    server: &McpServer,
    update: impl FnOnce(&mut SignInState) -> R,
) -> Result<R> {
    let _lock = core.store.locks.lock(SERVERS.encode_key(&[])).await;
    let servers = core.store.get_setting(SERVERS).await?;
    let is_same_server = |stored: &McpServer| {
        stored.get_identity() == server.get_identity() && stored.url == server.url && !stored.has_static_authorization()
    };
    if !servers.iter().any(|stored| is_same_server(stored)) {
        return Err(crate::features::mcp::create_conflict_error());
    }
    let mut state = read_state(core, server).await?;
    let previous_text = json::to_string(&state);
    let result = update(&mut state);
    let record = SignInRecord { url: server.url.clone(), state: json::to_string(&state) };
    if record.state != previous_text {
        core.store.put(SIGN_INS, &[&server.id], &record).await?;
        core.publish_change(ChangeTopic::Mcp);
    }
    Ok(result)
}

/// Returns `None` for a server that has not asked for sign-in.
pub async fn get_status(core: &Core, server: &McpServer) -> Result<Option<SignInStatus>> {
    let state = read_state(core, server).await?;
    Ok(if state.is_sign_in_required { Some(SignInStatus::Required) } else { state.grant.map(|_| SignInStatus::Active) })
}

pub async fn has_grant(core: &Core, server: &McpServer) -> Result<bool> {
    Ok(read_state(core, server).await?.grant.is_some())
}

/// Call after a successful connection test. Challenged scopes are retained for the next sign-in.
pub async fn clear_sign_in_required(core: &Core, server: &McpServer) -> Result<()> {
    if read_state(core, server).await?.is_sign_in_required {
        update_state(core, server, |state| state.is_sign_in_required = false).await?;
    }
    Ok(())
}

/// Returns the URLs of the authorization server to which Margay posts requests.
pub async fn list_endpoints(core: &Core, server: &McpServer) -> Result<Vec<String>> {
    let SignInState { mut endpoints, grant, .. } = read_state(core, server).await?;
    endpoints.extend(grant.iter().flat_map(|grant| grant.authorization_server.list_post_endpoints()));
    Ok(endpoints)
}
