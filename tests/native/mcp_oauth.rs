//! OAuth sign-in to MCP servers.

use crate::{
    backup::{concat_file_text, export_backup, restore_backup},
    mcp::{create_response, create_result_response, get_header, list_tools},
    mcp_protocol::create_discover_response,
    support::{MockResponse, RecordedRequest, TestClient, TestHarness},
};
use serde_json::{Value, json};
use std::{cell::RefCell, collections::BTreeMap, rc::Rc};
use url::{Url, form_urlencoded};

const SERVER_URL: &str = "https://mcp.test/mcp";
const ISSUER: &str = "https://auth.test/tenant";
const RESOURCE_METADATA_URL: &str = "https://mcp.test/metadata";
const ISSUER_METADATA_URL: &str = "https://auth.test/.well-known/oauth-authorization-server/tenant";
const TOKEN_URL: &str = "https://tokens.test/token";
const HOUR_MS: u64 = 3_600_000;

/// An MCP server and its authorization server. Only the last issued pair of tokens is valid.
struct MockServers {
    documents: BTreeMap<String, Value>,
    /// By URL, responses that replace the normal ones.
    overrides: BTreeMap<&'static str, MockResponse>,
    challenge: String,
    token_count: usize,
    is_access_token_revoked: bool,
}

fn create_json_response(status: u16, body: &Value) -> MockResponse {
    MockResponse { status, chunks: vec![body.to_string().into()], ..MockResponse::default() }
}

fn create_header_response(status: u16, name: &str, value: &str) -> MockResponse {
    MockResponse { status, headers: vec![(name.into(), value.into())], ..MockResponse::default() }
}

fn parse_form(text: &str) -> BTreeMap<String, String> {
    form_urlencoded::parse(text.as_bytes()).into_owned().collect()
}

impl MockServers {
    fn new() -> Self {
        let resource =
            json!({ "resource": SERVER_URL, "authorization_servers": [ISSUER], "scopes_supported": ["all"] });
        let issuer = json!({
            "issuer": ISSUER,
            "authorization_endpoint": "https://auth.test/authorize",
            "token_endpoint": TOKEN_URL,
            "registration_endpoint": "https://auth.test/register",
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": true,
        });
        let client = json!({ "client_id": "registered" });
        let documents =
            [(RESOURCE_METADATA_URL, resource), (ISSUER_METADATA_URL, issuer), ("https://auth.test/register", client)];
        Self {
            documents: documents.map(|(url, document)| (url.into(), document)).into(),
            overrides: BTreeMap::new(),
            challenge: format!("Bearer resource_metadata=\"{RESOURCE_METADATA_URL}\", scope=\"read\""),
            token_count: 0,
            is_access_token_revoked: false,
        }
    }

    fn handle_request(&mut self, request: &RecordedRequest) -> MockResponse {
        let [access_token, refresh_token] =
            ["access", "refresh"].map(|kind| format!("{kind}-token-{}", self.token_count));
        if let Some(response) = self.overrides.get(request.url.as_str()) {
            response.clone()
        } else if let Some(document) = self.documents.get(&request.url) {
            create_json_response(200, document)
        } else if request.url == TOKEN_URL {
            if parse_form(&request.text).get("refresh_token").is_some_and(|token| *token != refresh_token) {
                return create_json_response(400, &json!({ "error": "invalid_grant" }));
            }
            (self.token_count, self.is_access_token_revoked) = (self.token_count + 1, false);
            let [access_token, refresh_token] =
                ["access", "refresh"].map(|kind| format!("{kind}-token-{}", self.token_count));
            let tokens = json!({ "access_token": access_token, "refresh_token": refresh_token, "expires_in": "3600" });
            MockResponse { header_delay_ms: 500, ..create_json_response(200, &tokens) }
        } else if request.url != SERVER_URL {
            create_response(404, "text/html", "<html>")
        } else if self.is_access_token_revoked
            || get_header(request, "authorization") != Some(format!("Bearer {access_token}"))
        {
            create_header_response(401, "www-authenticate", &self.challenge)
        } else if request.parse_json()["method"] == "server/discover" {
            create_discover_response(&request.parse_json())
        } else {
            let tool = json!({ "name": "t", "description": format!("{access_token} {refresh_token}") });
            create_result_response(&request.parse_json(), json!({ "tools": [tool] }))
        }
    }
}

struct OAuthFixture {
    harness: TestHarness,
    user: TestClient,
    servers: Rc<RefCell<MockServers>>,
}

impl OAuthFixture {
    fn new() -> Self {
        let (harness, servers) = (TestHarness::without_model(), Rc::new(RefCell::new(MockServers::new())));
        let shared_servers = servers.clone();
        harness.set_server(move |request, _| shared_servers.borrow_mut().handle_request(request));
        Self { user: harness.open_user_page(), harness, servers }
    }

    fn with_server() -> Self {
        let fixture = Self::new();
        fixture.add_server();
        fixture
    }

    fn with_sign_in() -> Self {
        let fixture = Self::with_server();
        fixture.sign_in(json!({}));
        fixture
    }

    fn add_server(&self) -> Value {
        self.user.call_ok("mcp.add", json!({ "name": "My Docs", "url": SERVER_URL }))
    }

    fn set_field(&self, url: &str, field: &str, value: Value) {
        self.servers.borrow_mut().documents.get_mut(url).unwrap()[field] = value;
    }

    fn set_override(&self, url: &'static str, response: MockResponse) {
        self.servers.borrow_mut().overrides.insert(url, response);
    }

    /// Returns the query of the authorization URL, or the error message.
    fn start_sign_in(&self, mut params: Value) -> Result<BTreeMap<String, String>, String> {
        params["id"] = "my-docs".into();
        let url = self.user.call("mcp.startSignIn", params).map_err(|error| error["message"].to_string())?;
        Ok(parse_form(Url::parse(url.as_str().unwrap()).unwrap().query().unwrap()))
    }

    fn send_response(&self, query: &str) -> Result<Value, String> {
        let url = format!("http://127.0.0.1/callback?{query}");
        self.user.call("mcp.completeSignIn", json!({ "url": url })).map_err(|error| error["message"].to_string())
    }

    fn sign_in(&self, params: Value) -> BTreeMap<String, String> {
        let query = self.start_sign_in(params).unwrap();
        self.send_response(&format!("code=c&state={}&iss={ISSUER}", query["state"])).unwrap();
        query
    }

    fn get_status(&self) -> Value {
        self.user.call_ok("mcp.list", json!({}))[0]["signIn"].take()
    }

    fn list_requests(&self, url: &str) -> Vec<RecordedRequest> {
        self.harness.list_requests().into_iter().filter(|request| request.url == url).collect()
    }

    fn has_stored_tokens(&self) -> bool {
        self.harness.dump_database().contains("-token-")
    }
}

#[test]
fn sign_in_survives_a_worker_stop_and_reveals_no_token() {
    let fixture = OAuthFixture::new();
    assert_eq!(fixture.add_server()["signIn"], "required");
    let query = fixture.start_sign_in(json!({})).unwrap();
    assert_eq!([&query["client_id"], &query["scope"], &query["resource"]], ["registered", "read", SERVER_URL]);
    assert_eq!(fixture.list_requests("https://auth.test/register")[0].parse_json()["application_type"], "native");
    fixture.harness.kill_worker();
    fixture.send_response(&format!("code=c&state={}&iss={ISSUER}", query["state"])).unwrap();
    assert_eq!(parse_form(&fixture.list_requests(TOKEN_URL)[0].text)["resource"], SERVER_URL);
    assert_eq!(fixture.get_status(), "active");
    assert_eq!(list_tools(&fixture.user).unwrap()[0]["description"], "[hidden] [hidden]");
    fixture.set_override(SERVER_URL, create_response(500, "text/plain", "bad access-token-1"));
    assert!(list_tools(&fixture.user).unwrap_err()["message"].to_string().contains("bad [hidden]"));
}

#[test]
fn discovery_falls_back_to_well_known_urls() {
    for (resource_url, issuer_url) in [
        ("oauth-protected-resource/mcp", "https://auth.test/.well-known/openid-configuration/tenant"),
        ("oauth-protected-resource", "https://auth.test/tenant/.well-known/openid-configuration"),
    ] {
        let fixture = OAuthFixture::new();
        fixture.set_field(ISSUER_METADATA_URL, "scopes_supported", json!(["offline_access"]));
        let mut servers = fixture.servers.borrow_mut();
        servers.challenge = "Bearer".into();
        let resource_url = format!("https://mcp.test/.well-known/{resource_url}");
        for (old_url, new_url) in [(RESOURCE_METADATA_URL, resource_url), (ISSUER_METADATA_URL, issuer_url.into())] {
            let document = servers.documents.remove(old_url).unwrap();
            servers.documents.insert(new_url, document);
        }
        drop(servers);
        fixture.add_server();
        assert_eq!(fixture.sign_in(json!({}))["scope"], "all offline_access");
    }
}

#[test]
fn a_server_without_resource_metadata_is_its_own_issuer() {
    let fixture = OAuthFixture::with_server();
    fixture.set_field(ISSUER_METADATA_URL, "issuer", json!("https://mcp.test/"));
    let mut servers = fixture.servers.borrow_mut();
    servers.documents.remove(RESOURCE_METADATA_URL);
    let document = servers.documents.remove(ISSUER_METADATA_URL).unwrap();
    servers.documents.insert("https://mcp.test/.well-known/oauth-authorization-server".into(), document);
    drop(servers);
    assert_eq!(fixture.start_sign_in(json!({})).unwrap()["resource"], SERVER_URL);
}

#[test]
fn invalid_metadata_is_rejected_before_registration() {
    for (url, field, value, cause) in [
        (RESOURCE_METADATA_URL, "resource", json!("https://other.test/mcp"), "different resource"),
        (RESOURCE_METADATA_URL, "resource", json!("https://mcp.test/m"), "different resource"),
        (RESOURCE_METADATA_URL, "authorization_servers", json!(["http://auth.test/tenant"]), "invalid issuer"),
        (RESOURCE_METADATA_URL, "authorization_servers", json!([]), "invalid issuer"),
        (ISSUER_METADATA_URL, "issuer", json!("https://other.test/tenant"), "different issuer"),
        (ISSUER_METADATA_URL, "issuer", Value::Null, "no OAuth metadata"),
        (ISSUER_METADATA_URL, "code_challenge_methods_supported", json!(["plain"]), "PKCE"),
        (ISSUER_METADATA_URL, "authorization_endpoint", json!("javascript:void(0)"), "invalid authorization_endpoint"),
        (ISSUER_METADATA_URL, "token_endpoint", json!("http://tokens.test/token"), "invalid token_endpoint"),
        (ISSUER_METADATA_URL, "registration_endpoint", Value::Null, "Enter a client ID"),
        (ISSUER_METADATA_URL, "padding", json!("x".repeat(1 << 20)), "at most 1 MB"),
    ] {
        let fixture = OAuthFixture::with_server();
        fixture.set_field(url, field, value);
        let message = fixture.start_sign_in(json!({})).unwrap_err();
        assert!(message.contains(cause), "{message}");
        assert!(fixture.list_requests("https://auth.test/register").is_empty());
    }
}

#[test]
fn an_invalid_authorization_response_never_reaches_the_token_endpoint() {
    let fixture = OAuthFixture::with_server();
    for (query, delay_ms, cause) in [
        ("code=c&iss=ISSUER", 0, "not started here"),
        ("code=c&state=other&iss=ISSUER", 0, "not started here"),
        ("code=c&state=STATE&iss=ISSUER", HOUR_MS, "expired"),
        ("code=c&state=STATE", 0, "issuer (iss)"),
        ("code=c&state=STATE&iss=ISSUER/", 0, "issuer (iss)"),
        ("error=access_denied&state=STATE&iss=https://other.test", 0, "issuer (iss)"),
        ("error=access_denied&error_description=No&state=STATE&iss=ISSUER", 0, "(access_denied, No)"),
    ] {
        let state = &fixture.start_sign_in(json!({})).unwrap()["state"];
        fixture.harness.advance_time(delay_ms);
        let message = fixture.send_response(&query.replace("STATE", state).replace("ISSUER", ISSUER)).unwrap_err();
        assert!(message.contains(cause), "{query}: {message}");
    }
    assert!(fixture.list_requests(TOKEN_URL).is_empty());
    let state = &fixture.sign_in(json!({}))["state"];
    assert!(fixture.send_response(&format!("code=c&state={state}&iss={ISSUER}")).unwrap_err().contains("expired"));
}

#[test]
fn an_entered_client_is_reused_only_with_its_issuer() {
    for (auth_method, expected_header) in
        [("client_secret_basic", Some("Basic bWluZTpzJTNBZWNyZXQ=")), ("client_secret_post", None)]
    {
        let fixture = OAuthFixture::with_server();
        fixture.set_field(ISSUER_METADATA_URL, "token_endpoint_auth_methods_supported", json!([auth_method]));
        fixture.sign_in(json!({ "clientId": " mine ", "clientSecret": "s:ecret" }));
        fixture.user.call_ok("mcp.signOut", json!({ "id": "my-docs" }));
        assert_eq!(fixture.sign_in(json!({ "clientId": "mine", "clientSecret": "" }))["client_id"], "mine");
        let request = fixture.list_requests(TOKEN_URL).pop().unwrap();
        assert_eq!(get_header(&request, "authorization").as_deref(), expected_header);
        assert_eq!(parse_form(&request.text).contains_key("client_secret"), expected_header.is_none());
        assert!(!fixture.user.call_ok("mcp.getSignIn", json!({ "id": "my-docs" })).to_string().contains("s:ecret"));

        fixture.set_field(RESOURCE_METADATA_URL, "authorization_servers", json!(["https://other.test"]));
        let mut document = fixture.servers.borrow().documents[ISSUER_METADATA_URL].clone();
        document["issuer"] = "https://other.test".into();
        fixture
            .servers
            .borrow_mut()
            .documents
            .insert("https://other.test/.well-known/openid-configuration".into(), document);
        assert!(fixture.start_sign_in(json!({})).unwrap_err().contains("changed its authorization server"));
    }
}

#[test]
fn concurrent_requests_share_one_refresh_whose_token_survives_a_worker_stop() {
    let fixture = OAuthFixture::with_sign_in();
    for (round, is_expired) in [true, false, true].into_iter().enumerate() {
        fixture.servers.borrow_mut().is_access_token_revoked = true;
        fixture.harness.advance_time(if is_expired { HOUR_MS } else { 0 });
        let request_count = fixture.harness.list_requests().len();
        let calls = [(); 3].map(|()| fixture.user.start_call("mcp.listTools", json!({ "id": "my-docs" })));
        for call in calls {
            fixture.user.wait_for_result(call).unwrap();
        }
        assert_eq!(fixture.harness.list_requests()[request_count].url == TOKEN_URL, is_expired);
        assert_eq!(fixture.list_requests(TOKEN_URL).len(), round + 2);
        fixture.harness.kill_worker();
    }
}

#[test]
fn cancelling_a_call_does_not_lose_a_rotated_token() {
    let fixture = OAuthFixture::with_sign_in();
    fixture.harness.advance_time(HOUR_MS);
    let call = fixture.user.start_call("mcp.listTools", json!({ "id": "my-docs" }));
    fixture.user.advance_time(100);
    fixture.user.cancel_call(call);
    fixture.user.wait_for_result(call).unwrap_err();
    fixture.user.advance_time(1000);
    assert!(fixture.harness.dump_database().contains("refresh-token-2"));
}

#[test]
fn a_token_that_cannot_be_stored_is_not_used() {
    let fixture = OAuthFixture::with_sign_in();
    fixture.harness.advance_time(HOUR_MS);
    fixture.harness.fake_host.is_disk_full.set(true);
    list_tools(&fixture.user).unwrap_err();
    let is_new_token =
        |request: &RecordedRequest| get_header(request, "authorization").unwrap_or_default().ends_with('2');
    assert!(!fixture.list_requests(SERVER_URL).iter().any(is_new_token));
}

#[test]
fn only_a_rejected_refresh_requires_signing_in_again() {
    let fixture = OAuthFixture::with_sign_in();
    fixture.servers.borrow_mut().is_access_token_revoked = true;
    let outage = json!({ "error": "server_error", "error_description": "refresh-token-1" });
    for (response, cause) in [
        (create_json_response(503, &outage), "(503, server_error, [hidden])"),
        (create_header_response(307, "location", "https://other.test/token"), "(307)"),
    ] {
        fixture.set_override(TOKEN_URL, response);
        assert!(list_tools(&fixture.user).unwrap_err()["message"].to_string().contains(cause), "{cause}");
        assert_eq!(fixture.get_status(), "active");
    }
    assert!(fixture.list_requests("https://other.test/token").is_empty());

    fixture.set_override(TOKEN_URL, create_json_response(400, &json!({ "error": "invalid_grant" })));
    let error = list_tools(&fixture.user).unwrap_err();
    assert_eq!((&error["errorCode"], &error["extra"]["signInRequired"]), (&json!("auth"), &json!(true)));
    assert!(error["message"].to_string().contains("Sign in again"));
    assert_eq!((fixture.get_status(), fixture.has_stored_tokens()), (json!("required"), false));
}

#[test]
fn a_scope_challenge_extends_the_next_sign_in() {
    let fixture = OAuthFixture::with_sign_in();
    let challenge = "Bearer error=\"insufficient_scope\", scope=\"write\"";
    fixture.set_override(SERVER_URL, create_header_response(403, "www-authenticate", challenge));
    assert!(list_tools(&fixture.user).unwrap_err()["message"].to_string().contains("more access"));
    assert_eq!((fixture.get_status(), fixture.has_stored_tokens()), (json!("required"), true));
    fixture.servers.borrow_mut().overrides.clear();
    fixture.user.call_ok("mcp.test", json!({ "id": "my-docs" }));
    assert_eq!(fixture.get_status(), "active");
    assert_eq!(fixture.sign_in(json!({}))["scope"], "read write");
}

#[test]
fn tokens_are_deleted_with_their_url_even_during_a_refresh() {
    for (method, params, has_tokens) in [
        ("mcp.update", json!({ "id": "my-docs", "change": { "name": "Renamed" } }), true),
        ("mcp.update", json!({ "id": "my-docs", "change": { "url": "https://mcp.test/other" } }), false),
        ("mcp.update", json!({ "id": "my-docs", "change": { "apiKey": "static" } }), false),
        ("mcp.remove", json!({ "id": "my-docs" }), false),
        ("mcp.signOut", json!({ "id": "my-docs" }), false),
    ] {
        let fixture = OAuthFixture::with_sign_in();
        fixture.harness.advance_time(HOUR_MS);
        fixture.user.start_call("mcp.listTools", json!({ "id": "my-docs" }));
        fixture.user.advance_time(100);
        fixture.user.call_ok(method, params.clone());
        fixture.user.advance_time(10_000);
        assert_eq!(fixture.has_stored_tokens(), has_tokens, "{params}");
        let requests = fixture.list_requests("https://mcp.test/other");
        assert!(requests.iter().all(|request| get_header(request, "authorization").is_none()));
    }
}

#[test]
fn undoing_a_removal_restores_the_sign_in() {
    let fixture = OAuthFixture::with_sign_in();
    fixture.user.call_ok("undo.run", json!({ "id": "u", "method": "mcp.remove", "params": { "id": "my-docs" } }));
    fixture.user.call_ok("undo.revert", json!({ "id": "u" }));
    list_tools(&fixture.user).unwrap();
}

#[test]
fn backups_contain_tokens_only_with_secrets() {
    let fixture = OAuthFixture::with_sign_in();
    let default_backup = export_backup(&fixture.harness, false);
    assert!(!concat_file_text(&default_backup).contains("-token-"));
    fixture.sign_in(json!({}));
    restore_backup(&fixture.harness, &default_backup, true);
    list_tools(&fixture.user).unwrap();

    let target = OAuthFixture::new();
    target.servers.borrow_mut().token_count = 2;
    restore_backup(&target.harness, &default_backup, false);
    assert_eq!(target.get_status(), Value::Null);
    restore_backup(&target.harness, &export_backup(&fixture.harness, true), false);
    list_tools(&target.user).unwrap();
}

#[test]
fn a_script_cannot_sign_in_or_use_a_sign_in_without_a_prompt() {
    let fixture = OAuthFixture::new();
    let script = fixture.harness.install_script_with_header("a", &["@grant CAT.agent.mcp"]);
    fixture.harness.grant_permission(&script, "CAT.agent.mcp.addServer", "mcp.test");
    script.call_ok("mcp.add", json!({ "name": "My Docs", "url": SERVER_URL }));
    for method in ["mcp.getSignIn", "mcp.startSignIn", "mcp.completeSignIn", "mcp.signOut"] {
        let error = script.call(method, json!({ "id": "my-docs", "url": "" })).unwrap_err();
        assert_eq!(error["errorCode"], "permission_denied");
    }
    fixture.sign_in(json!({}));
    let error = script.call("mcp.readResource", json!({ "id": "my-docs", "uri": "u" })).unwrap_err();
    assert_eq!((&error["errorCode"], fixture.harness.count_prompts()), (&json!("permission_denied"), 1));
}
