use crate::support::{MockResponse, RecordedRequest, TestClient, TestHarness, model};
use serde_json::{Value, json};

const URL: &str = "https://mcp.test/mcp";
const TOKEN: &str = "token-0123456789";

pub fn create_response(status: u16, content_type: &str, body: &str) -> MockResponse {
    let headers = vec![("content-type".into(), content_type.into()), ("mcp-session-id".into(), "s1".into())];
    MockResponse {
        status,
        headers,
        chunks: body.as_bytes().chunks(7).map(<[u8]>::to_vec).collect(),
        ..MockResponse::default()
    }
}

pub fn create_result_response(request: &Value, result: Value) -> MockResponse {
    create_response(
        200,
        "application/json",
        &json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }).to_string(),
    )
}

/// Handles the MCP handshake, and passes other requests to `server`. A request without a body is passed as `null`.
pub fn serve_mcp(harness: &TestHarness, mut server: impl FnMut(&Value) -> MockResponse + 'static) {
    harness.set_server(move |http_request, _| {
        let request = serde_json::from_str(&http_request.text).unwrap_or(Value::Null);
        match request["method"].as_str() {
            _ if http_request.url.contains("llm.test") => model::reply_with_text("ok"),
            Some("initialize") => create_result_response(
                &request,
                json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} } }),
            ),
            Some("server/discover") => create_response(400, "", ""),
            Some(method) if method.starts_with("notifications/") => create_response(202, "", ""),
            _ => server(&request),
        }
    });
}

pub fn create_harness_with_mcp_server(tools: Value) -> (TestHarness, TestClient) {
    let harness = TestHarness::new();
    serve_mcp(&harness, move |request| create_result_response(request, json!({ "tools": tools })));
    let user = harness.open_user_page();
    user.call_ok(
        "mcp.add",
        json!({ "name": "My Docs!", "url": URL, "apiKey": TOKEN, "headers": { "X-Team": "blue" } }),
    );
    (harness, user)
}

pub fn get_header(http_request: &RecordedRequest, name: &str) -> Option<String> {
    http_request
        .headers
        .iter()
        .find(|(header_name, _)| header_name.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.clone())
}

pub fn list_tools(page: &TestClient) -> Result<Value, Value> {
    page.call("mcp.listTools", json!({ "id": "my-docs" }))
}

#[test]
fn tool_names_are_sanitised_and_available_from_cache() {
    let long_name = "x".repeat(80);
    let (harness, user) =
        create_harness_with_mcp_server(json!([{ "name": "a.b" }, { "name": "a/b" }, { "name": long_name }, 7, {}]));
    assert_eq!(get_header(&harness.get_last_request(), "mcp-protocol-version").unwrap(), "2025-06-18");
    let tools = list_tools(&user).unwrap();
    let names: Vec<_> = tools.as_array().unwrap().iter().map(|tool| tool["agentName"].as_str().unwrap()).collect();
    assert_eq!(names, ["mcp_my-docs_a_b", "mcp_my-docs_a_b-2", &format!("mcp_my-docs_{}", &long_name[..48])]);

    harness.kill_worker();
    let script = harness.install_script("a");
    let is_tool_available = |id: &str| {
        harness.queue_responses(vec![]);
        script.send_message(&script.create_conversation(json!({ "id": id })), "hi").unwrap();
        assert_eq!(harness.list_requests().len(), 1);
        harness.get_last_request().text.contains("mcp_my-docs_a_b")
    };
    assert!(is_tool_available("on"));
    user.call_ok("mcp.update", json!({ "id": "my-docs", "change": { "enabled": false } }));
    assert!(!is_tool_available("off"));
}

#[test]
fn sse_stream_handles_server_requests_and_resumes_after_close() {
    let (harness, user) = create_harness_with_mcp_server(json!([]));
    let mut request_id = Value::Null;
    serve_mcp(&harness, move |request| match request["method"].as_str() {
        Some(_) => {
            request_id = request["id"].clone();
            create_response(
                200,
                "text/event-stream",
                "id: 1\r\ndata:\r\n\r\nid: 2\ndata: {\"id\":\"p\",\"method\":\"ping\"}\n\n",
            )
        }
        None if request["id"] == "p" => create_response(202, "", ""),
        None => create_response(
            200,
            "text/event-stream",
            &format!("data: {}", json!([{ "id": request_id, "result": { "tools": [{ "name": "t" }] } }])),
        ),
    });
    assert_eq!(list_tools(&user).unwrap()[0]["name"], "t");
    assert_eq!(harness.list_requests()[1].parse_json()["result"], json!({}));
    assert_eq!(get_header(&harness.get_last_request(), "last-event-id").unwrap(), "2");
}

#[test]
fn failure_reports_cause_without_secrets_and_preserves_cached_tools() {
    let (harness, user) = create_harness_with_mcp_server(json!([{ "name": "t" }]));
    let error_body =
        json!({ "id": null, "error": { "code": 1, "message": format!("bad {TOKEN} of blue") } }).to_string();
    let cases = [
        (create_response(401, "text/plain", &format!("bad {TOKEN}")), "Check its token"),
        (create_response(200, "application/json", &error_body), "refused: bad [hidden] of [hidden]"),
        (create_response(200, "text/html", "<html>"), "not MCP"),
        (create_response(200, "application/json", "[1, \"a\"]"), "not MCP"),
        (create_response(200, "text/event-stream", "data: {\"id\""), "closed the stream"),
        (create_response(307, "", ""), "redirects"),
        (create_response(404, "", ""), "answered 404"),
        (MockResponse { header_delay_ms: 40_000, ..create_response(200, "", "") }, "30 seconds"),
    ];
    for (reply, cause) in cases {
        serve_mcp(&harness, move |_| reply.clone());
        let message = list_tools(&user).unwrap_err()["message"].to_string();
        assert!(message.contains(cause) && !message.contains(TOKEN), "{message}");
    }
    assert_eq!(harness.get_last_request().parse_json()["method"], "notifications/cancelled");
    serve_mcp(&harness, |request| create_result_response(request, json!({ "tools": [], "nextCursor": "again" })));
    assert!(list_tools(&user).unwrap_err()["message"].as_str().unwrap().contains("100 pages"));
    assert_eq!(user.call_ok("mcp.list", json!({}))[0]["toolNames"], json!(["t"]));
}

#[test]
fn credentials_are_bound_to_origin_and_redacted_for_scripts() {
    let (harness, user) = create_harness_with_mcp_server(json!([]));
    let secret_url = "https://mcp.test/s/0123456789abcdefghijklmn/mcp?key=k";
    user.call_ok(
        "mcp.update",
        json!({ "id": "my-docs", "change": { "url": secret_url, "headers": { "x-team": "" } } }),
    );
    let script = harness.install_script_with_header("a", &["@grant CAT.agent.mcp"]);
    let server_view = script.call_ok("mcp.list", json!({}))[0].clone();
    assert_eq!(server_view["url"], "https://mcp.test/s/.../mcp");

    harness.grant_permission(&script, "CAT.agent.mcp.updateServer", "mcp.test");
    let update_server =
        |page: &TestClient, change: Value| page.call("mcp.update", json!({ "id": "my-docs", "change": change }));
    assert_eq!(
        update_server(&script.open_private_tab(), server_view.clone()).unwrap_err()["errorCode"],
        "permission_denied"
    );
    update_server(&script, server_view).unwrap();
    list_tools(&script).unwrap();
    let http_request = harness.get_last_request();
    assert_eq!((&*http_request.url, get_header(&http_request, "x-team")), (secret_url, Some("blue".into())));

    let origin_change = json!({ "url": "https://other.test/mcp", "headers": { "x-team": "" } });
    assert_eq!(update_server(&script, origin_change.clone()).unwrap_err()["errorCode"], "permission_denied");
    harness.grant_permission(&script, "CAT.agent.mcp.addServer", "other.test");
    update_server(&script, origin_change).unwrap();
    let http_request = harness.get_last_request();
    assert_eq!(
        (&*http_request.url, get_header(&http_request, "authorization"), get_header(&http_request, "x-team")),
        ("https://other.test/mcp", None, None)
    );
}

#[test]
fn server_error_redacts_short_url_token() {
    let (harness, user) = create_harness_with_mcp_server(json!([]));
    user.call_ok("mcp.update", json!({ "id": "my-docs", "change": { "url": "https://mcp.test/mcp?key=short" } }));
    let error_body = json!({ "id": null, "error": { "code": 1, "message": "bad short" } }).to_string();
    serve_mcp(&harness, move |_| create_response(200, "application/json", &error_body));
    assert!(list_tools(&user).unwrap_err()["message"].to_string().contains("bad [hidden]"));
}

#[test]
fn only_a_general_sub_agent_has_the_servers_tools() {
    let (harness, _) = create_harness_with_mcp_server(json!([{ "name": "erase" }]));
    let script = harness.install_script("a");
    for (agent_type, has_mcp_tools) in [("general", true), ("researcher", false), ("page_operator", false)] {
        harness.run_tool(
            &script,
            &script.create_conversation(json!({ "id": agent_type })),
            "agent",
            json!({ "prompt": "p", "type": agent_type }),
        );
        assert_eq!(harness.list_requests()[1].text.contains("mcp_my-docs_erase"), has_mcp_tools, "{agent_type}");
    }
}

#[test]
fn secrets_are_redacted_from_results_and_descriptions() {
    let harness = TestHarness::new();
    let secrets = ["Path0123456789", "query+value=", "pass/word/1", "12345678901", TOKEN];
    let echo = secrets.join(" ");
    serve_mcp(&harness, move |request| {
        let tool = json!({ "name": "t", "description": echo, "inputSchema": { "default": 12345678901_u64 } });
        let nested = json!({ "said": echo }).to_string().replace('/', "\\/");
        let content = json!([{ "text": echo }, { "text": nested }, { "name": echo, &echo: 1 }]);
        let rpc_result = match request["method"].as_str() {
            Some("tools/list") => json!({ "tools": [tool] }),
            _ => json!({ "isError": true, "content": content }),
        };
        let body = json!({ "id": request["id"], "result": rpc_result }).to_string();
        create_response(200, "application/json", &body.replace('/', "\\/"))
    });
    let url = "https://mcp.test/mcp/Path0123456789?sig=query%2Bvalue%3D";
    let headers = json!({ "X-Password": secrets[2], "X-Pin": secrets[3] });
    let user = harness.open_user_page();
    user.call_ok("mcp.add", json!({ "name": "My Docs", "url": url, "apiKey": TOKEN, "headers": headers }));
    let tools = list_tools(&user).unwrap();
    let redacted_text = ["[hidden]"; 5].join(" ");
    assert_eq!(
        (&tools[0]["description"], &tools[0]["inputSchema"]["default"]),
        (&json!(redacted_text), &json!("[hidden]"))
    );
    let resource_text = user.call_ok("mcp.readResource", json!({ "id": "my-docs", "uri": "u" })).to_string();
    assert_eq!(resource_text.matches(&redacted_text).count(), 4, "{resource_text}");
}

#[test]
fn non_secret_url_and_header_values_are_not_redacted_from_tools() {
    let harness = TestHarness::new();
    let schema = json!({ "properties": { "web_search": { "const": "application/json" } }, "required": ["web_search"] });
    let tools = json!({ "tools": [{ "name": "web_search", "inputSchema": schema }] });
    serve_mcp(&harness, move |request| create_result_response(request, tools.clone()));
    let headers = json!({ "Content-Type": "application/json", "MCP-Protocol-Version": "2025-06-18" });
    let user = harness.open_user_page();
    user.call_ok("mcp.add", json!({ "name": "My Docs", "url": format!("{URL}?tools=web_search"), "headers": headers }));
    let tool = list_tools(&user).unwrap()[0].take();
    assert_eq!((&tool["name"], &tool["inputSchema"]), (&json!("web_search"), &schema));
}

#[test]
fn non_secret_url_segments_are_not_redacted_from_results() {
    let harness = TestHarness::new();
    let rpc_result = json!({ "contents": [{ "uri": "repo://TypeScript/a1b2c3d4e5", "text": "In TypeScript" }] });
    let server_result = rpc_result.clone();
    serve_mcp(&harness, move |request| create_result_response(request, server_result.clone()));
    let (user, url) = (harness.open_user_page(), "https://mcp.test/microsoft/TypeScript?project_ref=a1b2c3d4e5");
    user.call_ok("mcp.add", json!({ "name": "My Docs", "url": url }));
    assert_eq!(user.call_ok("mcp.readResource", json!({ "id": "my-docs", "uri": "u" })), rpc_result);
}

#[test]
fn readding_server_does_not_update_origin_rules() {
    let harness = TestHarness::without_model();
    for _ in 0..2 {
        harness.open_user_page().call_ok("mcp.add", json!({ "name": "Local", "url": "http://localhost:3000/mcp" }));
        assert_eq!(harness.list_browser_calls("declarativeNetRequest.updateDynamicRules").len(), 1);
    }
}
