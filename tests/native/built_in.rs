use crate::support::{MockResponse, TestClient, TestHarness, model};
use margay::host::IgnoreFailure;
use serde_json::{Value, json};

fn list_request_tool_names(harness: &TestHarness) -> Vec<String> {
    let tools = harness.get_last_request().parse_json()["tools"].as_array().cloned().unwrap_or_default();
    tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap().into()).collect()
}

fn collect_tool_results(script: &TestClient, options: Value) -> Vec<String> {
    let reply = script.send_message(&script.create_conversation(options), "go").unwrap();
    reply["toolCalls"].as_array().unwrap().iter().map(|call| call["result"].as_str().unwrap().into()).collect()
}

#[test]
fn every_tool_is_available_with_small_stable_request_prefix() {
    let harness = TestHarness::new();
    let names: Vec<_> = margay::features::builtin_tools::list_tool_names().collect();
    let describe_calls: Vec<_> = names.iter().map(|name| ("use_tool", json!({ "name": name }))).collect();
    harness.queue_responses(vec![model::reply_with_tool_calls(&describe_calls)]);
    let script = harness.install_script("a");
    let descriptions = collect_tool_results(&script, json!({}));
    let [first, second] = [0, 1].map(|index| harness.list_requests()[index].parse_json());
    assert!(harness.list_requests()[0].text.len() < 4000);
    assert_eq!((&first["tools"], &first["messages"][0]), (&second["tools"], &second["messages"][0]));
    for (name, description) in names.into_iter().zip(descriptions) {
        let result: Value = serde_json::from_str(&description).unwrap();
        // `list_tasks` has no parameters, so `use_tool` runs it instead of describing it.
        let is_available_via_use_tool = if name == "list_tasks" { result == json!([]) } else { result["name"] == name };
        assert!(is_available_via_use_tool != list_request_tool_names(&harness).contains(&name.into()), "{name}");
    }
}

#[test]
fn builtin_tools_option_filters_tools_and_script_tool_takes_precedence() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    for (choice, expected) in [(json!(false), vec![]), (json!(["opfs_list"]), vec!["opfs_list"])] {
        harness.queue_responses(vec![model::reply_with_tool_call("list_tasks", json!({}))]);
        assert!(collect_tool_results(&script, json!({ "builtinTools": choice }))[0].contains("no tool named"));
        assert_eq!(list_request_tool_names(&harness), expected);
    }
    let unknown_tool_result =
        script.call("conversation.create", json!({ "id": "x", "instanceId": "h", "builtinTools": ["web_fech"] }));
    assert!(unknown_tool_result.unwrap_err()["message"].as_str().unwrap().contains("web_fech"));

    harness.queue_responses(vec![model::reply_with_tool_call("web_fetch", json!({}))]);
    script.on_tool(|_| "MINE".into());
    let reply = script.send_message_with_options(
        &script.create_conversation(json!({ "id": "own" })),
        "go",
        json!({ "tools": [{ "name": "web_fetch" }] }),
    );
    assert_eq!(reply.unwrap()["toolCalls"][0]["result"], "MINE");
    assert_eq!(list_request_tool_names(&harness).iter().filter(|name| *name == "web_fetch").count(), 1);
}

#[test]
fn prompt_timeout_denies_all_queued_calls_at_once() {
    let harness = TestHarness::new();
    let fetches = ["a", "b", "c"].map(|host| ("web_fetch", json!({ "url": format!("https://{host}.test/") })));
    harness.queue_responses(vec![model::reply_with_tool_calls(&fetches)]);
    assert!(
        collect_tool_results(&harness.install_script("a"), json!({}))
            .iter()
            .all(|result| result.contains("did not allow"))
    );
    assert_eq!(harness.list_browser_calls("windows.create").len(), 1);
    assert_eq!(harness.list_requests().len(), 2);
    assert_eq!((harness.list_requests()[1].sent_at - harness.list_requests()[0].sent_at) / 1000, 60);
}

#[test]
fn sub_agent_shares_parent_budget_and_permissions() {
    let harness = TestHarness::new();
    let sub_agent_call = model::reply_with_tool_call("agent", json!({ "prompt": "fetch it" }));
    let fetch = model::reply_with_tool_call("web_fetch", json!({ "url": "https://stranger.test/" }));
    harness.queue_responses(vec![sub_agent_call.clone(), fetch, model::reply_with_text("refused")]);
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    assert_eq!(script.send_message(&conversation, "go").unwrap()["usage"]["inputTokens"], 40);
    assert!(harness.list_requests()[2].text.contains("did not allow"));

    harness.open_user_page().call_ok("usage.setBudget", json!({ "tokens": 90 }));
    harness.queue_responses(vec![sub_agent_call, model::reply_with_tool_call("list_tasks", json!({}))]);
    assert_eq!(script.send_message(&conversation, "again").unwrap_err()["errorCode"], "budget_exceeded");
    assert_eq!(harness.list_requests().len(), 2);
}

#[test]
fn tool_with_side_effects_is_not_rerun_after_restart() {
    for delay_ms in 0..40 {
        let harness = TestHarness::new();
        harness.set_server(|request, _| match request.text.contains("call_0") {
            true => model::reply_with_text("ok"),
            false => model::reply_with_tool_call("opfs_write", json!({ "path": "a.txt", "content": "x" })),
        });
        let script = harness.install_script("a");
        let turn = script.start_turn(&script.create_conversation(json!({})), json!({ "content": "go" }), json!({}));
        script.advance_time(delay_ms);
        harness.kill_worker();
        script.wait_for_result(turn).ignore_failure("The test checks the stored state for either result.");
        let run_count =
            script.filter_events("tool_call").iter().filter(|event| event["toolCall"]["status"] == "running").count();
        assert!(run_count <= 1 && harness.list_browser_calls("windows.create").is_empty(), "at {delay_ms}");
    }
}

#[test]
fn a_fetch_or_a_search_is_not_sent_again_after_a_restart() {
    let calls = [("web_fetch", json!({ "url": "https://once.test/" })), ("web_search", json!({ "query": "q" }))];
    for (tool, arguments) in calls {
        let harness = TestHarness::new();
        harness.set_server(move |request, _| {
            match (request.url.contains("llm.test"), request.text.contains("call_0")) {
                (false, _) => MockResponse { status: 200, header_delay_ms: 5000, ..MockResponse::default() },
                (true, false) => model::reply_with_tool_call(tool, arguments.clone()),
                (true, true) => model::reply_with_text("ok"),
            }
        });
        harness
            .open_user_page()
            .call_ok("search.save", json!({ "engine": "searxng", "baseUrl": "https://once.test/" }));
        let script = harness.install_script("a");
        harness.grant_permission(&script, tool, "once.test");
        let turn = script.start_turn(&script.create_conversation(json!({})), json!({ "content": "go" }), json!({}));
        script.advance_time(1000);
        harness.kill_worker();
        script.wait_for_result(turn).unwrap();
        assert_eq!(
            harness.list_requests().iter().filter(|request| request.url.contains("once.test")).count(),
            1,
            "{tool}"
        );
        assert!(harness.get_last_request().text.contains("may or may not have taken effect"));
    }
}

#[test]
fn opened_tab_matches_caller_private_browsing_mode() {
    let harness = TestHarness::new();
    let create_window = |id: i64, incognito: bool| json!({ "id": id, "incognito": incognito });
    harness.on_browser_call("windows.getAll", move |_| {
        Ok(json!([create_window(1, false), create_window(2, false), create_window(3, true)]))
    });
    harness.on_browser_call("tabs.create", |_| Ok(json!({ "id": 9 })));
    let script = harness.install_script("a");
    harness.grant_permission(&script, "open_tab", "site.test");
    for (is_private, requested_window_id, expected_window_id) in [(false, 1, 1), (false, 3, 2), (true, 1, 3)] {
        let page = if is_private { script.open_private_tab() } else { script.open_another_tab() };
        let arguments =
            json!({ "url": "https://site.test/", "window_id": requested_window_id, "wait_until_loaded": false });
        harness.run_tool(
            &page,
            &page.create_conversation(json!({ "id": format!("c{expected_window_id}") })),
            "open_tab",
            arguments,
        );
        assert_eq!(harness.list_browser_calls("tabs.create").pop().unwrap()[0]["windowId"], expected_window_id);
    }
}
