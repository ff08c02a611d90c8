//! Reads the `WWW-Authenticate` challenge of a rejected request, and reports that the user must sign in.

use super::state::{add_scopes, update_state};
use crate::{
    domain::{Error, ErrorCode, Result},
    features::mcp::McpServer,
    host::HttpResponse,
    worker::Core,
};
use http_auth::ChallengeParser;

#[derive(Debug, Default, PartialEq)]
pub struct BearerChallenge {
    pub resource_metadata_url: Option<String>,
    pub scopes: Vec<String>,
    pub is_scope_insufficient: bool,
}

impl BearerChallenge {
    /// Parses the value of a `WWW-Authenticate` header, which may list several challenges.
    pub fn parse(header: &str) -> Option<Self> {
        let is_bearer = |scheme: &str| scheme.eq_ignore_ascii_case("bearer");
        let Some(challenge) = ChallengeParser::new(header).flatten().find(|challenge| is_bearer(challenge.scheme))
        else {
            // With malformed parameters, discovery can still use the well-known URLs.
            return header.split(' ').next().is_some_and(is_bearer).then(Self::default);
        };
        let get_parameter = |name: &str| {
            let parameter = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            parameter.map(|(_, value)| value.to_unescaped())
        };
        Some(Self {
            resource_metadata_url: get_parameter("resource_metadata"),
            scopes: get_parameter("scope").unwrap_or_default().split_ascii_whitespace().map(Into::into).collect(),
            is_scope_insufficient: get_parameter("error").is_some_and(|error| error == "insufficient_scope"),
        })
    }

    /// Returns the challenge of a `response` that signing in can resolve.
    pub fn from_response(response: &HttpResponse) -> Option<Self> {
        let challenge = Self::parse(response.get_header("www-authenticate")?)?;
        (response.status == 401 || response.status == 403 && challenge.is_scope_insufficient).then_some(challenge)
    }
}

/// If `response` requires the user to sign in, stores its challenge and fails. `has_sent_token` is whether the request
/// had an OAuth access token.
pub async fn check_authorized(
    core: &Core,
    server: &McpServer,
    response: &HttpResponse,
    has_sent_token: bool,
) -> Result<()> {
    let challenge = BearerChallenge::from_response(response)
        .or_else(|| (has_sent_token && response.status == 401).then(BearerChallenge::default));
    let Some(challenge) = challenge.filter(|_| !server.has_static_authorization()) else { return Ok(()) };
    let has_signed_in = update_state(core, server, |state| {
        state.is_sign_in_required = true;
        add_scopes(&mut state.scopes, &challenge.scopes);
        state.resource_metadata_url = challenge.resource_metadata_url.or(state.resource_metadata_url.take());
        state.has_signed_in
    })
    .await?;
    let reason = match (has_signed_in, challenge.is_scope_insufficient) {
        (false, _) => "requires sign-in. Sign in, or enter a token, on Margay's MCP servers page.",
        (true, false) => "no longer accepts the sign-in. Sign in again on Margay's MCP servers page.",
        (true, true) => "requires more access for this request. Sign in again on Margay's MCP servers page.",
    };
    let error = server.create_error(reason).with_status(response.status).with_property("signInRequired", true);
    Err(Error { code: ErrorCode::Auth, ..error })
}

#[cfg(test)]
mod tests {
    use super::BearerChallenge;

    #[test]
    fn the_bearer_challenge_is_selected_from_a_list() {
        let header = r#"Basic realm="scope=\"x\"", bearer Scope="a  b", error=insufficient_scope, resource_metadata="https://a.test/m,n""#;
        let expected = BearerChallenge {
            resource_metadata_url: Some("https://a.test/m,n".into()),
            scopes: vec!["a".into(), "b".into()],
            is_scope_insufficient: true,
        };
        assert_eq!(BearerChallenge::parse(header), Some(expected));
        assert_eq!(BearerChallenge::parse(r#"Basic realm="Bearer""#), None);
        for header in ["Bearer", "Bearer resource_metadata=https://a.test/"] {
            assert_eq!(BearerChallenge::parse(header), Some(BearerChallenge::default()));
        }
    }
}
