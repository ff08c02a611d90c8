//! The authorization code flow with PKCE, and sign-out. The pending request is stored, since the browser may stop the
//! worker while the user signs in.

use super::{
    discovery::{self, AuthorizationServer},
    endpoint::create_auth_error,
    refresh::lock_grant,
    registration::{self, OAuthClient, REDIRECT_URI},
    state::{PendingSignIn, SignInState, add_scopes, read_state, update_state},
    tokens::TokenGrant,
};
use crate::{
    domain::{Error, Millis, Result, address::parse_web_url},
    features::mcp::{self, McpClient, McpServer, SERVERS, redact, transport::HttpTransport},
    host::{
        ResultExt,
        browser::network_rules::{
            self, NetworkRule, RedirectTarget, ResourceType, RuleAction, RuleCondition, ids::SIGN_IN_REDIRECT,
        },
    },
    worker::Core,
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};
use std::rc::Rc;

const PENDING_TTL_MS: Millis = 30 * 60_000;
const CHALLENGE_TIMEOUT_MS: Millis = 30_000;
/// Matches [`REDIRECT_URI`] with any query.
const REDIRECT_PATTERN: &str = r"^http://127\.0\.0\.1:27614/margay/callback.*$";
const OFFLINE_SCOPE: &str = "offline_access";

/// The client that the user entered. With a blank `id`, Margay registers one.
pub(super) struct ClientInput<'a> {
    pub id: &'a str,
    /// If blank, the stored secret of the same `id` is retained.
    pub secret: &'a str,
}

/// Returns the URL at which the user signs in. Without `client_input`, a client that was entered earlier is used.
pub(super) async fn start_sign_in(
    core: &Rc<Core>,
    server: &Rc<McpServer>,
    client_input: Option<ClientInput<'_>>,
) -> Result<String> {
    if server.has_static_authorization() {
        return Err(Error::invalid("This server has a token or an Authorization header. Delete it before signing in."));
    }
    let transport = HttpTransport::new(core, server);
    let challenge = core.host.with_timeout(CHALLENGE_TIMEOUT_MS, transport.fetch_challenge()).await;
    let challenge = challenge.transpose()?.flatten().unwrap_or_default();
    let SignInState { mut scopes, resource_metadata_url, user_client, .. } = read_state(core, server).await?;
    let metadata_url = challenge.resource_metadata_url.or(resource_metadata_url);
    let resource = discovery::discover_resource(core, server, metadata_url.as_deref()).await?;
    let has_user_client =
        |issuer: &&String| user_client.as_ref().is_some_and(|client| discovery::is_same_issuer(&client.issuer, issuer));
    let issuer = resource.issuers.iter().find(has_user_client).or(resource.issuers.first());
    let authorization_server =
        discovery::discover_authorization_server(core, server, issuer.map_or("", String::as_str)).await?;

    add_scopes(&mut scopes, &challenge.scopes);
    if scopes.is_empty() {
        add_scopes(&mut scopes, &resource.scopes);
    }
    // Alone, this scope would replace the server's default scopes.
    if !scopes.is_empty() && authorization_server.supports_offline_access {
        add_scopes(&mut scopes, &[OFFLINE_SCOPE.into()]);
    }

    let user_client = update_state(core, server, |state| {
        state.endpoints = authorization_server.list_post_endpoints();
        select_user_client(server, state, &authorization_server, client_input)
    })
    .await??;
    mcp::sync_origin_rules(core).await?;
    let client = match user_client {
        Some(client) => client,
        None => registration::register_client(core, server, &authorization_server, &scopes.join(" ")).await?,
    };
    let pending = PendingSignIn {
        state_parameter: core.host.generate_random_id(),
        code_verifier: core.host.generate_random_id() + &core.host.generate_random_id(),
        authorization_server,
        client,
        resource: resource.identifier,
        scopes,
        expires_at: core.host.now() + PENDING_TTL_MS,
    };
    let url = build_authorization_url(&pending)?;
    update_state(core, server, |state| state.pending = Some(pending)).await?;
    register_redirect_rule(core).await?;
    Ok(url)
}

/// Updates `state.user_client` from `client_input`. A stored client is never sent to another authorization server.
fn select_user_client(
    server: &McpServer,
    state: &mut SignInState,
    authorization_server: &AuthorizationServer,
    client_input: Option<ClientInput>,
) -> Result<Option<OAuthClient>> {
    let is_stored_id = |id: &str| state.user_client.as_ref().is_some_and(|client| client.id == id);
    if let Some(ClientInput { id, secret }) =
        client_input.filter(|input| !input.secret.is_empty() || !is_stored_id(input.id))
    {
        state.user_client = (!id.is_empty()).then(|| OAuthClient::new(authorization_server, id, secret));
    }
    if state
        .user_client
        .take_if(|client| !discovery::is_same_issuer(&client.issuer, &authorization_server.issuer))
        .is_some()
    {
        return Err(create_auth_error(
            server,
            "has changed its authorization server. Enter a client ID for the new one.",
        ));
    }
    Ok(state.user_client.clone())
}

fn build_authorization_url(pending: &PendingSignIn) -> Result<String> {
    let mut url = parse_web_url(&pending.authorization_server.authorization_endpoint)?;
    let mut query = url.query_pairs_mut();
    query.extend_pairs([
        ("response_type", "code"),
        ("client_id", &pending.client.id),
        ("redirect_uri", REDIRECT_URI),
        ("state", &pending.state_parameter),
        ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&pending.code_verifier))),
        ("code_challenge_method", "S256"),
        ("resource", &pending.resource),
    ]);
    if !pending.scopes.is_empty() {
        query.append_pair("scope", &pending.scopes.join(" "));
    }
    // OpenID Connect ignores a request for offline access that does not prompt for consent.
    if pending.scopes.iter().any(|scope| scope == OFFLINE_SCOPE) {
        query.append_pair("prompt", "consent");
    }
    drop(query);
    Ok(url.into())
}

/// The rule stays until the browser closes, so that a late response also reaches the sign-in page.
async fn register_redirect_rule(core: &Core) -> Result<()> {
    let redirect = RedirectTarget { regex_substitution: format!("{}sign-in.html#\\0", core.base_url) };
    let condition = RuleCondition {
        regex_filter: Some(REDIRECT_PATTERN),
        resource_types: Some(&[ResourceType::MainFrame]),
        ..RuleCondition::default()
    };
    let rule = NetworkRule { id: SIGN_IN_REDIRECT, priority: 3, action: RuleAction::Redirect { redirect }, condition };
    network_rules::update_session_rules(&core.host, &[SIGN_IN_REDIRECT], &[rule]).await
}

/// Validates the authorization response in `response_url`, which any web page can forge, and redeems its code.
pub(super) async fn complete_sign_in(core: &Rc<Core>, response_url: &str) -> Result<()> {
    let url = parse_web_url(response_url).map_err(|_| create_expired_error())?;
    let get_parameter =
        |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
    let (server, pending) = take_pending_sign_in(core, &get_parameter("state").unwrap_or_default()).await?;
    let AuthorizationServer { issuer, sends_issuer_parameter, .. } = &pending.authorization_server;
    if !get_parameter("iss").map_or(!sends_issuer_parameter, |response_issuer| response_issuer == *issuer) {
        return Err(create_auth_error(&server, "sent a sign-in response with a missing or different issuer (iss)."));
    }
    let error = get_parameter("error");
    let Some(code) = get_parameter("code").filter(|_| error.is_none()) else {
        if error.as_deref() == Some("invalid_scope") {
            // An accumulated scope that no longer exists would otherwise fail every sign-in.
            update_state(core, &server, |state| state.scopes.clear()).await?;
        }
        let parts = [error.unwrap_or("invalid_response".into())].into_iter().chain(get_parameter("error_description"));
        let cause = redact::format_error(&server, &[], &Vec::from_iter(parts).join(", "));
        return Err(create_auth_error(&server, &format!("did not grant access ({cause}).")));
    };
    let scopes = pending.scopes.clone();
    let grant = TokenGrant::redeem_code(core, &server, pending, &code).await?;
    update_state(core, &server, |state| {
        add_scopes(&mut state.scopes, &scopes);
        (state.grant, state.has_signed_in, state.is_sign_in_required) = (Some(grant), true, false);
    })
    .await?;
    reconnect_server(core, server).await
}

/// A pending request is used only once.
async fn take_pending_sign_in(core: &Core, state_parameter: &str) -> Result<(Rc<McpServer>, PendingSignIn)> {
    let is_match = |pending: &PendingSignIn| pending.state_parameter == state_parameter;
    for server in core.store.get_setting(SERVERS).await?.iter() {
        if read_state(core, server).await?.pending.as_ref().is_some_and(is_match) {
            let pending =
                update_state(core, server, |state| state.pending.take_if(|pending| is_match(pending))).await?;
            let pending = pending.filter(|pending| core.host.now() < pending.expires_at);
            return Ok((server.clone(), pending.ok_or_else(create_expired_error)?));
        }
    }
    Err(create_expired_error())
}

fn create_expired_error() -> Error {
    Error::invalid("This sign-in has expired or was not started here. Start again on the MCP servers page.")
}

/// Deletes the tokens first, so that signing out does not depend on the network.
pub(super) async fn sign_out(core: &Rc<Core>, server: Rc<McpServer>) -> Result<()> {
    let lock = lock_grant(core, &server).await;
    let grant = update_state(core, &server, |state| {
        let SignInState { grant, user_client, endpoints, .. } = std::mem::take(state);
        *state = SignInState { user_client, endpoints, ..SignInState::default() };
        grant
    })
    .await?;
    drop(lock);
    if let Some(grant) = grant {
        grant.revoke_tokens(core, &server).await.log_failure_code(&core.host, "mcp.revoke_tokens");
    }
    reconnect_server(core, server).await
}

/// A session and a list of tools belong to the account for which they were requested.
async fn reconnect_server(core: &Rc<Core>, server: Rc<McpServer>) -> Result<()> {
    let client = McpClient::new(core, server);
    client.discard_session();
    mcp::fetch_initial_tools(core, &client.server.id).await.map(drop)
}
