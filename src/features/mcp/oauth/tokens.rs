//! Requests to the token and revocation endpoints.

use super::{
    discovery::AuthorizationServer,
    endpoint::{create_auth_error, fetch_json},
    registration::{OAuthClient, REDIRECT_URI},
    state::PendingSignIn,
};
use crate::{
    domain::{Error, Millis, Result},
    features::mcp::McpServer,
    worker::Core,
};
use serde::{Deserialize, Serialize};

/// A token is refreshed this long before it expires, or after nine tenths of its lifetime if that is later.
const REFRESH_MARGIN_MS: Millis = 60_000;

/// The tokens of a sign-in, with all that is needed to refresh them.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenGrant {
    pub access_token: String,
    /// Empty if none was issued.
    refresh_token: String,
    /// `None` if the access token's lifetime is unknown.
    pub(super) refresh_at: Option<Millis>,
    pub(super) authorization_server: AuthorizationServer,
    client: OAuthClient,
    resource: String,
}

pub(super) enum TokenResponse {
    Issued(Box<TokenGrant>),
    /// The code or refresh token is invalid, so repeating the request cannot succeed.
    Rejected(Error),
}

impl TokenGrant {
    pub fn is_refreshable(&self) -> bool {
        !self.refresh_token.is_empty()
    }

    pub fn list_secrets(&self) -> [&str; 3] {
        [&self.access_token, &self.refresh_token, &self.client.secret]
    }

    pub(super) async fn redeem_code(
        core: &Core,
        server: &McpServer,
        pending: PendingSignIn,
        code: &str,
    ) -> Result<Self> {
        let PendingSignIn { authorization_server, client, resource, code_verifier, .. } = pending;
        let (access_token, refresh_token, refresh_at) = Default::default();
        let empty_grant = Self { access_token, refresh_token, refresh_at, authorization_server, client, resource };
        let parameters = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", &code_verifier),
            ("redirect_uri", REDIRECT_URI),
        ];
        match empty_grant.request_tokens(core, server, &parameters).await? {
            TokenResponse::Issued(grant) => Ok(*grant),
            TokenResponse::Rejected(error) => Err(error),
        }
    }

    pub(super) async fn redeem_refresh_token(&self, core: &Core, server: &McpServer) -> Result<TokenResponse> {
        self.request_tokens(core, server, &[("grant_type", "refresh_token"), ("refresh_token", &self.refresh_token)])
            .await
    }

    async fn request_tokens(
        &self,
        core: &Core,
        server: &McpServer,
        parameters: &[(&str, &str)],
    ) -> Result<TokenResponse> {
        let parameters = [parameters, &[("resource", self.resource.as_str())]].concat();
        let request = self.client.create_request(&self.authorization_server.token_endpoint, &parameters);
        let (sent_at, response) = (core.host.now(), fetch_json(core, server, request).await?);
        let body = &response.body;
        if !response.is_success() {
            let code_values = parameters.iter().filter(|(name, _)| name.starts_with("code")).map(|(_, value)| *value);
            let mut secrets: Vec<_> = code_values.chain(self.list_secrets()).map(String::from).collect();
            secrets.push(self.client.encode_basic_credentials());
            let reason = format!("did not issue a token ({}). Try again.", response.format_error(server, &secrets));
            let is_rejected = matches!(response.status, 200 | 400 | 401 | 403)
                && body["error"].as_str().map_or(matches!(response.status, 400 | 401), |error| {
                    !matches!(error, "server_error" | "temporarily_unavailable" | "slow_down")
                });
            return match is_rejected {
                true => Ok(TokenResponse::Rejected(create_auth_error(server, &reason))),
                false => Err(server.create_error(&reason)),
            };
        }
        let get_token = |name: &str| body[name].as_str().filter(|token| !token.is_empty());
        // Bearer tokens are often mislabelled, so only a type that needs a proof of possession is rejected.
        let is_bearer = !body["token_type"].as_str().is_some_and(|token_type| token_type.eq_ignore_ascii_case("dpop"));
        let access_token = get_token("access_token")
            .filter(|token| is_bearer && token.bytes().all(|byte| byte.is_ascii_graphic()))
            .ok_or_else(|| server.create_error("sent a token response without a valid bearer token."))?;
        // Some servers send the number as a string.
        let lifetime_seconds = body["expires_in"].as_f64().or_else(|| body["expires_in"].as_str()?.parse().ok());
        let lifetime_ms = lifetime_seconds.filter(|seconds| *seconds > 0.0).map(|seconds| (seconds * 1000.0) as Millis);
        Ok(TokenResponse::Issued(Box::new(Self {
            access_token: access_token.into(),
            refresh_token: get_token("refresh_token").unwrap_or(&self.refresh_token).into(),
            refresh_at: lifetime_ms
                .map(|lifetime_ms| sent_at.saturating_add(lifetime_ms - REFRESH_MARGIN_MS.min(lifetime_ms / 10))),
            ..self.clone()
        })))
    }

    /// Revokes the tokens (RFC 7009), if the authorization server supports that.
    pub(super) async fn revoke_tokens(&self, core: &Core, server: &McpServer) -> Result<()> {
        let Some(endpoint) = &self.authorization_server.revocation_endpoint else { return Ok(()) };
        for (hint, token) in [("refresh_token", &self.refresh_token), ("access_token", &self.access_token)] {
            if !token.is_empty() {
                let request = self.client.create_request(endpoint, &[("token", token), ("token_type_hint", hint)]);
                fetch_json(core, server, request).await?;
            }
        }
        Ok(())
    }
}
