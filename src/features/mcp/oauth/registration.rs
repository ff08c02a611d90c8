//! OAuth clients: dynamic registration (RFC 7591), and authentication at the token endpoint.

use super::{
    discovery::AuthorizationServer,
    endpoint::{create_auth_error, fetch_json},
};
use crate::{domain::Result, features::mcp::McpServer, host::HttpRequest, worker::Core};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::form_urlencoded;

/// Many authorization servers accept only loopback redirects from a client that registers itself. Nothing listens
/// here: a network rule sends the tab to the sign-in page before the request is made. Users register this URI by hand,
/// so it must not change.
pub(super) const REDIRECT_URI: &str = "http://127.0.0.1:27614/margay/callback";

const PUBLIC_METHOD: &str = "none";
const BASIC_METHOD: &str = "client_secret_basic";
const POST_METHOD: &str = "client_secret_post";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct OAuthClient {
    /// The authorization server at which the client is registered.
    pub issuer: String,
    pub id: String,
    /// Empty for a public client.
    pub secret: String,
    auth_method: String,
}

impl OAuthClient {
    pub fn new(authorization_server: &AuthorizationServer, id: &str, secret: &str) -> Self {
        let methods: &[_] = if secret.is_empty() { &[PUBLIC_METHOD] } else { &[BASIC_METHOD, POST_METHOD] };
        let auth_method = select_auth_method(authorization_server, methods).into();
        Self { issuer: authorization_server.issuer.clone(), id: id.into(), secret: secret.into(), auth_method }
    }

    /// Returns a form request to `url` with `parameters` and the client's credentials.
    pub fn create_request(&self, url: &str, parameters: &[(&str, &str)]) -> HttpRequest {
        let mut request = HttpRequest { method: "POST".into(), ..HttpRequest::get(url) }
            .with_header("content-type", "application/x-www-form-urlencoded");
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(parameters);
        if self.secret.is_empty() {
            form.append_pair("client_id", &self.id);
        } else if self.auth_method == BASIC_METHOD {
            request = request.with_header("authorization", format!("Basic {}", self.encode_basic_credentials()));
        } else {
            form.append_pair("client_id", &self.id).append_pair("client_secret", &self.secret);
        }
        HttpRequest { body: Some(form.finish().into_bytes()), ..request }
    }

    pub fn encode_basic_credentials(&self) -> String {
        let encode = |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
        BASE64_STANDARD.encode([encode(&self.id), encode(&self.secret)].join(":"))
    }
}

/// Returns the first of `methods` that the server lists, or the first of all if it lists none of them.
fn select_auth_method(authorization_server: &AuthorizationServer, methods: &[&'static str]) -> &'static str {
    let is_listed = |method: &&&str| authorization_server.auth_methods.iter().any(|listed| listed == **method);
    methods.iter().find(is_listed).unwrap_or(&methods[0])
}

/// Each sign-in registers a new client. A server may have deleted an earlier one, and cannot report that by redirect.
pub(super) async fn register_client(
    core: &Core,
    server: &McpServer,
    authorization_server: &AuthorizationServer,
    scope: &str,
) -> Result<OAuthClient> {
    let endpoint = authorization_server.registration_endpoint.as_ref().ok_or_else(|| {
        create_auth_error(server, "does not register clients automatically. Enter a client ID in its settings.")
    })?;
    let mut metadata = json!({
        "client_name": "Margay",
        "application_type": "native",
        "redirect_uris": [REDIRECT_URI],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method":
            select_auth_method(authorization_server, &[PUBLIC_METHOD, POST_METHOD, BASIC_METHOD]),
    });
    if !scope.is_empty() {
        metadata["scope"] = scope.into();
    }
    let response =
        fetch_json(core, server, HttpRequest::post_json(endpoint, metadata.to_string().into_bytes())).await?;
    let Some(id) = response.body["client_id"].as_str().filter(|_| response.is_success()) else {
        let cause = response.format_error(server, &[]);
        let reason = format!("refused to register Margay ({cause}). Enter a client ID in its settings.");
        return Err(create_auth_error(server, &reason));
    };
    let mut client = OAuthClient::new(authorization_server, id, response.body["client_secret"].as_str().unwrap_or(""));
    let method_field = "token_endpoint_auth_method";
    if let Some(method) = response.body[method_field].as_str().or(metadata[method_field].as_str()) {
        client.auth_method = method.into();
    }
    Ok(client)
}
