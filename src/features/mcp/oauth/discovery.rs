//! Finds a server's authorization server, from protected resource metadata (RFC 9728) and then from authorization
//! server metadata (RFC 8414) or OpenID Connect discovery.

use super::endpoint::{create_auth_error, fetch_json, parse_endpoint};
use crate::{
    domain::{Result, address::parse_web_url},
    features::mcp::McpServer,
    host::HttpRequest,
    worker::Core,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Position, Url};

pub(super) struct ProtectedResource {
    /// The value of the `resource` parameter (RFC 8707).
    pub identifier: String,
    pub issuers: Vec<String>,
    pub scopes: Vec<String>,
}

/// Validated metadata.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AuthorizationServer {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    /// The client authentication methods of the token endpoint.
    pub auth_methods: Vec<String>,
    pub supports_offline_access: bool,
    pub sends_issuer_parameter: bool,
}

impl AuthorizationServer {
    pub fn list_post_endpoints(&self) -> Vec<String> {
        let optional_endpoints = self.registration_endpoint.iter().chain(&self.revocation_endpoint);
        optional_endpoints.chain([&self.token_endpoint]).cloned().collect()
    }
}

/// `metadata_url` is the `resource_metadata` parameter of the server's challenge.
pub(super) async fn discover_resource(
    core: &Core,
    server: &McpServer,
    metadata_url: Option<&str>,
) -> Result<ProtectedResource> {
    let server_url = parse_endpoint(server, "url", &server.url)?;
    let origin = &server_url[..Position::BeforePath];
    let root_url = format!("{origin}/.well-known/oauth-protected-resource");
    let mut urls = Vec::new();
    if let Some(url) = metadata_url {
        urls.push(parse_endpoint(server, "resource_metadata", url)?.into());
    }
    urls.extend([format!("{root_url}{}", server_url.path().trim_end_matches('/')), root_url]);
    let Some(metadata) = fetch_first_document(core, server, urls, "resource").await? else {
        // In protocol version 2025-03-26, the server's origin is the issuer.
        let identifier = if server_url.path() == "/" { origin } else { &server_url[..Position::AfterPath] };
        return Ok(ProtectedResource {
            identifier: identifier.into(),
            issuers: vec![origin.into()],
            scopes: Vec::new(),
        });
    };
    let identifier = metadata["resource"].as_str().unwrap_or_default();
    // Otherwise a server could obtain a token that is valid for another one.
    if !parse_web_url(identifier).is_ok_and(|resource| contains_url(&resource, &server_url)) {
        return Err(create_auth_error(server, "has sign-in metadata for a different resource. Check its URL."));
    }
    Ok(ProtectedResource {
        identifier: identifier.into(),
        issuers: list_strings(&metadata["authorization_servers"]),
        scopes: list_strings(&metadata["scopes_supported"]),
    })
}

fn contains_url(resource: &Url, url: &Url) -> bool {
    let subpath = url.path().strip_prefix(resource.path().trim_end_matches('/'));
    resource.origin() == url.origin() && subpath.is_some_and(|subpath| subpath.is_empty() || subpath.starts_with('/'))
}

/// Issuers that differ only by a trailing slash have the same metadata URLs, and servers confuse the two forms.
pub(super) fn is_same_issuer(left: &str, right: &str) -> bool {
    left.trim_suffix("/") == right.trim_suffix("/")
}

pub(super) async fn discover_authorization_server(
    core: &Core,
    server: &McpServer,
    issuer: &str,
) -> Result<AuthorizationServer> {
    let issuer_url = parse_endpoint(server, "issuer", issuer)?;
    let (origin, path) = (&issuer_url[..Position::BeforePath], issuer_url.path().trim_end_matches('/'));
    let urls = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    let metadata = fetch_first_document(core, server, urls, "issuer").await?.ok_or_else(|| {
        create_auth_error(server, "publishes no OAuth metadata. Enter a token instead, if it requires one.")
    })?;
    let declared_issuer = metadata["issuer"].as_str().unwrap_or_default();
    if !is_same_issuer(declared_issuer, issuer) {
        return Err(create_auth_error(server, "has an authorization server whose metadata names a different issuer."));
    }
    let has_item = |name: &str, item: &str| list_strings(&metadata[name]).iter().any(|listed| listed == item);
    if !has_item("code_challenge_methods_supported", "S256") {
        return Err(create_auth_error(
            server,
            "has an authorization server without PKCE (S256), which sign-in requires.",
        ));
    }
    let get_endpoint =
        |name: &str| parse_endpoint(server, name, metadata[name].as_str().unwrap_or_default()).map(String::from);
    let get_optional_endpoint =
        |name: &str| metadata[name].as_str().filter(|url| !url.is_empty()).map(|_| get_endpoint(name)).transpose();
    Ok(AuthorizationServer {
        issuer: declared_issuer.into(),
        authorization_endpoint: get_endpoint("authorization_endpoint")?,
        token_endpoint: get_endpoint("token_endpoint")?,
        registration_endpoint: get_optional_endpoint("registration_endpoint")?,
        revocation_endpoint: get_optional_endpoint("revocation_endpoint")?,
        auth_methods: list_strings(&metadata["token_endpoint_auth_methods_supported"]),
        supports_offline_access: has_item("scopes_supported", "offline_access"),
        sends_issuer_parameter: metadata["authorization_response_iss_parameter_supported"] == true,
    })
}

/// Returns the first document of `urls` that has `required_field`. Servers respond to unknown paths in many ways.
async fn fetch_first_document(
    core: &Core,
    server: &McpServer,
    mut urls: Vec<String>,
    required_field: &str,
) -> Result<Option<Value>> {
    urls.dedup();
    let mut temporary_failure = None;
    for url in urls {
        let response = fetch_json(core, server, HttpRequest::get(url)).await?;
        if response.is_success() && response.body[required_field].is_string() {
            return Ok(Some(response.body));
        }
        if matches!(response.status, 429 | 502..=504) {
            temporary_failure = Some(response.status);
        }
    }
    temporary_failure.map_or(Ok(None), |status| {
        Err(server.create_error(&format!("could not provide its sign-in metadata (status {status}). Try again later.")))
    })
}

fn list_strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(Into::into).collect()
}
