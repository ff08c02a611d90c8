//! Validates the URLs that a server's metadata names, and sends requests to them.

use crate::{
    domain::{
        Error, ErrorCode, Millis, Result,
        address::{get_host_and_port, is_local, is_loopback, parse_web_url},
        json, limits,
    },
    features::{
        mcp::{McpServer, redact},
        network::redirects,
    },
    host::HttpRequest,
    worker::Core,
};
use serde_json::Value;
use url::Url;

const REQUEST_TIMEOUT_MS: Millis = 30_000;

pub(super) struct JsonResponse {
    pub status: u16,
    /// `Null` if the body is not JSON.
    pub body: Value,
}

impl JsonResponse {
    /// Some authorization servers report an error with status 200.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status) && self.body["error"].is_null()
    }

    /// Returns the status and the OAuth error, with `secrets` and those of `server` redacted.
    pub fn format_error(&self, server: &McpServer, secrets: &[String]) -> String {
        let status = self.status.to_string();
        let parts = [Some(status.as_str()), self.body["error"].as_str(), self.body["error_description"].as_str()];
        redact::format_error(server, secrets, &Vec::from_iter(parts.into_iter().flatten()).join(", "))
    }
}

pub(super) fn create_auth_error(server: &McpServer, reason: &str) -> Error {
    Error { code: ErrorCode::Auth, ..server.create_error(reason) }
}

/// Requires https, except between loopback hosts. A public server may not direct requests to the local network.
fn is_allowed_endpoint(server_url: &Url, url: &Url) -> bool {
    let is_reachable = if is_loopback(url) {
        is_loopback(server_url) && matches!(url.scheme(), "http" | "https")
    } else {
        url.scheme() == "https" && (!is_local(url) || is_local(server_url))
    };
    is_reachable && url.username().is_empty() && url.password().is_none()
}

/// `name` is the metadata field that contains `url`.
pub(super) fn parse_endpoint(server: &McpServer, name: &str, url: &str) -> Result<Url> {
    let server_url = parse_web_url(&server.url)?;
    Url::parse(url).ok().filter(|url| is_allowed_endpoint(&server_url, url)).ok_or_else(|| {
        let reason =
            format!("has an invalid {name} for sign-in. It must be an https URL, and local only for a local server.");
        create_auth_error(server, &reason)
    })
}

/// A GET request has no credentials, so it may be redirected to any allowed endpoint. Others stay within their origin.
pub(super) async fn fetch_json(core: &Core, server: &McpServer, request: HttpRequest) -> Result<JsonResponse> {
    let (server_url, url) = (parse_web_url(&server.url)?, parse_web_url(&request.url)?);
    let is_public_request = request.method == "GET";
    let is_allowed = |target: &Url| {
        is_allowed_endpoint(&server_url, target) && (is_public_request || target.origin() == url.origin())
    };
    let exchange = async {
        let request = request.with_header("accept", "application/json");
        let (_, mut response) = redirects::send_to_allowed_urls(core, request, &is_allowed).await.ok()?;
        let body = response.read_body(limits::OAUTH_RESPONSE_SIZE).await;
        // A browser reports a redirect with status 0.
        let status = if response.status == 0 { 302 } else { response.status };
        let parse_body = |bytes| json::parse_value(&String::from_utf8_lossy_owned(bytes)).unwrap_or_default();
        Some(body.map(|bytes| JsonResponse { status, body: parse_body(bytes) }))
    };
    core.host.with_timeout(REQUEST_TIMEOUT_MS, exchange).await.flatten().unwrap_or_else(|| {
        let site = get_host_and_port(&url);
        Err(server.create_error(&format!("uses {site} for sign-in, which could not be reached. Try again.")))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn endpoints_require_https_or_a_loopback_server() {
        for (server_url, url, expected) in [
            ("https://mcp.test/", "https://auth.test/token", true),
            ("https://mcp.test/", "http://auth.test/token", false),
            ("https://mcp.test/", "https://user@auth.test/token", false),
            ("https://mcp.test/", "http://127.0.0.1/token", false),
            ("https://mcp.test/", "https://localhost/token", false),
            ("https://mcp.test/", "https://auth.lan/token", false),
            ("https://mcp.lan/", "https://auth.lan/token", true),
            ("http://localhost:1/", "http://127.0.0.1:2/token", true),
            ("http://localhost:1/", "https://auth.test/token", true),
            ("http://localhost:1/", "http://auth.test/token", false),
            ("http://localhost:1/", "javascript:void(0)", false),
        ] {
            let is_allowed = super::is_allowed_endpoint(&server_url.parse().unwrap(), &url.parse().unwrap());
            assert_eq!(is_allowed, expected, "{server_url}: {url}");
        }
    }
}
