//! Version negotiation, the stateless protocol version, pagination and redirects.

use crate::{
    mcp::{create_harness_with_mcp_server, create_response, create_result_response, get_header, list_tools, serve_mcp},
    permissions::respond_to_prompt,
    support::{MockResponse, RecordedRequest, TestClient, TestHarness, model},
};
use serde_json::{Value, json};

pub fn create_discover_response(request: &Value) -> MockResponse {
    let result = json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {}, "resources": {} } });
    create_result_response(request, result)
}

fn create_error_response(request: &Value, status: u16, code: i64) -> MockResponse {
    let body = json!({ "id": request["id"], "error": { "code": code, "message": "Rejected" } });
    create_response(status, "application/json", &body.to_string())
}

/// Serves only the stateless version. The model calls the tool `t` once in each turn.
fn serve_stateless(harness: &TestHarness, mut server: impl FnMut(&Value, &RecordedRequest) -> MockResponse + 'static) {
    let mut is_first_round = false;
    harness.set_server(move |http_request, _| {
        let request = http_request.parse_json();
        match request["method"].as_str() {
            None => {
                is_first_round = !is_first_round;
                match is_first_round {
                    true => model::reply_with_tool_call("mcp_my-docs_t", json!({ "zone": "eu" })),
                    false => model::reply_with_text("ok"),
                }
            }
            Some("server/discover") => create_discover_response(&request),
            Some("initialize") => create_error_response(&request, 400, -32022),
            Some(_) => server(&request, http_request),
        }
    });
}

fn add_server(harness: &TestHarness) -> Value {
    harness.open_user_page().call_ok("mcp.add", json!({ "name": "My Docs", "url": "https://mcp.test/mcp" }))
}

fn list_methods(harness: &TestHarness) -> Vec<String> {
    let requests = harness.list_requests();
    requests.iter().filter_map(|request| request.parse_json()["method"].as_str().map(Into::into)).collect()
}

fn read_resource(harness: &TestHarness) -> Result<Value, Value> {
    harness.open_user_page().call("mcp.readResource", json!({ "id": "my-docs", "uri": "note://a" }))
}

/// Runs a turn in which the user allows the tool call, and returns the tool's result.
fn run_tool_turn(harness: &TestHarness, script: &TestClient) -> Value {
    let turn = script.start_turn(&script.create_conversation(json!({})), json!({ "content": "go" }), json!({}));
    respond_to_prompt(harness, script, "once");
    let result = script.wait_for_result(turn).unwrap()["toolCalls"][0]["result"].take();
    script.advance_time(1000);
    result
}

#[test]
fn any_rejection_of_the_probe_falls_back_to_the_handshake() {
    let challenge = vec![("www-authenticate".into(), "Bearer".into())];
    for probe_response in [
        create_error_response(&Value::Null, 200, -32601),
        create_error_response(&Value::Null, 400, -32022),
        create_response(500, "text/html", "<html>"),
        create_result_response(&Value::Null, json!({})),
        MockResponse { status: 401, headers: challenge, ..MockResponse::default() },
        MockResponse { status: 202, header_delay_ms: 60_000, ..MockResponse::default() },
    ] {
        let harness = TestHarness::without_model();
        harness.set_server(move |http_request, request_index| {
            let result =
                json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} }, "tools": [{ "name": "t" }] });
            if request_index == 0 {
                probe_response.clone()
            } else {
                create_result_response(&http_request.parse_json(), result)
            }
        });
        let server = add_server(&harness);
        assert_eq!((&server["toolNames"], &server["signIn"]), (&json!(["t"]), &Value::Null));
        assert_eq!(
            list_methods(&harness),
            ["server/discover", "initialize", "notifications/initialized", "tools/list"]
        );
    }
}

#[test]
fn a_stateless_server_is_probed_again_after_a_temporary_failure() {
    let harness = TestHarness::without_model();
    harness.set_server(|http_request, request_index| match (request_index, http_request.parse_json()) {
        (0, _) => create_response(503, "", ""),
        (1, request) => create_error_response(&request, 400, -32022),
        (_, request) => create_discover_response(&request),
    });
    assert_eq!(add_server(&harness)["error"], Value::Null);
    assert_eq!(list_methods(&harness), ["server/discover", "initialize", "server/discover", "tools/list"]);
    harness.open_user_page().call_ok("mcp.test", json!({ "id": "my-docs" }));
    assert_eq!(list_methods(&harness)[4..], ["tools/list", "server/discover"]);
}

#[test]
fn stateless_errors_name_their_cause() {
    for (code, cause, request_count) in
        [(-32022, "supports none of the MCP versions 2026-07-28,", 3), (-32021, "Rejected", 1)]
    {
        let harness = TestHarness::without_model();
        harness.set_server(move |http_request, _| create_error_response(&http_request.parse_json(), 400, code));
        assert!(add_server(&harness)["error"].as_str().unwrap().contains(cause));
        assert_eq!(harness.list_requests().len(), request_count);
    }
}

#[test]
fn a_server_upgrade_during_a_session_is_renegotiated() {
    let (harness, user) = create_harness_with_mcp_server(json!([]));
    serve_stateless(&harness, |request, _| match request["params"]["_meta"] {
        Value::Null => create_error_response(request, 400, -32022),
        _ => create_result_response(request, json!({ "tools": [{ "name": "new" }] })),
    });
    assert_eq!(list_tools(&user).unwrap()[0]["name"], "new");
    assert_eq!(get_header(&harness.get_last_request(), "mcp-session-id"), None);
}

#[test]
fn interim_results_are_continued_or_reported() {
    let harness = TestHarness::without_model();
    serve_stateless(&harness, |request, _| match request["params"]["requestState"].as_str() {
        None if request["method"] != "tools/list" => {
            create_result_response(request, json!({ "resultType": "input_required", "requestState": "opaque" }))
        }
        state => create_result_response(request, json!({ "resultType": "complete", "contents": [state] })),
    });
    add_server(&harness);
    assert_eq!(read_resource(&harness).unwrap()["contents"], json!(["opaque"]));
    for (result, cause) in [
        (json!({ "resultType": "input_required", "inputRequests": { "a": {} } }), "elicitation"),
        (json!({ "resultType": "input_required" }), "30 seconds"),
        (json!({ "resultType": "task" }), "resultType"),
    ] {
        serve_stateless(&harness, move |request, _| create_result_response(request, result.clone()));
        assert!(read_resource(&harness).unwrap_err()["message"].as_str().unwrap().contains(cause), "{cause}");
    }
}

#[test]
fn a_stateless_request_is_neither_resumed_nor_cancelled_by_a_message() {
    let harness = TestHarness::without_model();
    serve_stateless(&harness, |request, _| create_result_response(request, json!({})));
    add_server(&harness);
    for response in [
        create_response(200, "text/event-stream", "id: 1\ndata:\n\n"),
        MockResponse { header_delay_ms: 40_000, ..create_response(200, "", "") },
    ] {
        serve_stateless(&harness, move |_, _| response.clone());
        read_resource(&harness).unwrap_err();
        harness.advance_time(1000);
        assert_eq!(list_methods(&harness), ["resources/read"]);
    }
}

#[test]
fn the_tool_list_is_refreshed_after_a_header_mismatch_or_its_ttl() {
    let harness = TestHarness::new();
    let create_tool = |name, header| json!({ "name": name, "inputSchema": { "properties": { "zone": { "type": "string", "x-mcp-header": header } } } });
    let serve_tools = |header: &'static str| {
        serve_stateless(&harness, move |request, http_request| {
            let result = if request["method"] == "tools/list" {
                json!({ "tools": [create_tool("t", header), create_tool("invalid", "a b")], "ttlMs": 600_000 })
            } else if let Some(zone) = get_header(http_request, &format!("mcp-param-{header}")) {
                json!({ "content": [{ "text": zone }] })
            } else {
                return create_error_response(request, 400, -32020);
            };
            create_result_response(request, result)
        });
    };
    serve_tools("Zone");
    assert_eq!(add_server(&harness)["toolNames"], json!(["t"]));
    let script = harness.install_script("a");
    serve_tools("Region");
    assert_eq!(run_tool_turn(&harness, &script), "eu");
    for (delay_ms, expected) in [(500_000, &["tools/call"][..]), (100_000, &["tools/call", "tools/list"])] {
        harness.advance_time(delay_ms);
        serve_tools("Region");
        assert_eq!(run_tool_turn(&harness, &script), "eu");
        assert_eq!(list_methods(&harness), expected);
    }
}

#[test]
fn an_empty_cursor_requests_another_page() {
    let (harness, user) = create_harness_with_mcp_server(json!([]));
    let first_page = json!({ "tools": [{ "name": "a" }], "nextCursor": "" });
    for (second_page, tool_count) in
        [(json!({ "tools": [{ "name": "b" }] }), 2), (first_page.clone(), 1), (Value::Null, 1)]
    {
        let first_page = first_page.clone();
        serve_mcp(&harness, move |request| match (request["params"]["cursor"].as_str(), &second_page) {
            (None, _) => create_result_response(request, first_page.clone()),
            (Some(_), Value::Null) => create_error_response(request, 200, -32602),
            (Some(_), page) => create_result_response(request, page.clone()),
        });
        assert_eq!(list_tools(&user).unwrap().as_array().unwrap().len(), tool_count);
        assert_eq!(harness.list_requests().len(), 2);
    }
}

#[test]
fn a_stream_is_resumed_after_its_retry_delay() {
    let (harness, user) = create_harness_with_mcp_server(json!([]));
    serve_mcp(&harness, |request| match request {
        Value::Null => create_response(200, "text/event-stream", "data: {\"result\":{}}\n\n"),
        _ => create_response(200, "text/event-stream", "id: 1\nretry: 7000\ndata:\n\n"),
    });
    list_tools(&user).unwrap();
    let requests = harness.list_requests();
    assert!((7000..7100).contains(&(requests[1].sent_at - requests[0].sent_at)));
}

#[test]
fn redirects_are_followed_only_within_the_origin() {
    for (location, is_followed) in
        [("/mcp/", true), ("https://other.test/mcp/", false), ("http://mcp.test/mcp/", false), ("/mcp", false)]
    {
        let harness = TestHarness::without_model();
        harness.set_server(move |http_request, _| match http_request.url.ends_with('/') {
            true => create_discover_response(&http_request.parse_json()),
            false => MockResponse {
                status: 307,
                headers: vec![("location".into(), location.into())],
                ..MockResponse::default()
            },
        });
        assert_eq!(add_server(&harness)["error"].to_string().contains("redirects"), !is_followed);
        let requests = harness.list_requests();
        let followed_count = requests.iter().filter(|request| request.url != "https://mcp.test/mcp").count();
        assert_eq!(followed_count, if is_followed { 2 } else { 0 }, "{location}");
    }
}

#[test]
fn each_server_has_an_origin_rule_that_is_limited_to_the_extension() {
    let harness = TestHarness::without_model();
    let user = harness.open_user_page();
    for index in 0..100 {
        user.call_ok("mcp.add", json!({ "name": "S", "url": format!("https://s{index}.test/mcp"), "enabled": false }));
    }
    let update = harness.list_browser_calls("declarativeNetRequest.updateDynamicRules").pop().unwrap();
    let rules = update[0]["addRules"].as_array().unwrap();
    assert_eq!(rules.len(), 100);
    assert!(rules.iter().all(|rule| rule["condition"]["initiatorDomains"] == json!(["margay"])));
}
