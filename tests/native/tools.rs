use crate::support::{MockResponse, TestHarness, model};
use serde_json::{Value, json};
use std::{cell::RefCell, rc::Rc};

fn list_call_statuses(events: Vec<Value>) -> Vec<String> {
    let format_call = |call: &Value| format!("{} {}", call["name"].as_str().unwrap(), call["status"].as_str().unwrap());
    events.iter().map(|event| format_call(&event["toolCall"])).collect()
}

#[test]
fn calls_run_in_order_unless_they_are_marked_parallel() {
    let run_calls = |parallel: bool| {
        let harness = TestHarness::new();
        harness.queue_responses(vec![model::reply_with_tool_calls(&[("a", json!({})), ("b", json!({}))])]);
        let script = harness.install_script("a");
        script.on_tool(|_| "done".into());
        let tools = json!([{ "name": "a", "parallel": parallel }, { "name": "b", "parallel": parallel }]);
        script
            .send_message_with_options(&script.create_conversation(json!({})), "go", json!({ "tools": tools }))
            .unwrap();
        list_call_statuses(script.filter_events("tool_call"))
    };
    assert_eq!(run_calls(false), ["a pending", "b pending", "a running", "a completed", "b running", "b completed"]);
    assert_eq!(run_calls(true), ["a pending", "b pending", "a running", "b running", "a completed", "b completed"]);
}

#[test]
fn tool_handler_times_out_after_five_minutes_and_conversation_continues() {
    let harness = TestHarness::new();
    harness.queue_responses(vec![model::reply_with_tool_call("slow", json!({}))]);
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    let error =
        script.send_message_with_options(&conversation, "go", json!({ "tools": [{ "name": "slow" }] })).unwrap_err();
    assert_eq!(error["errorCode"], "tool_timeout");
    assert_eq!(error["extra"]["durationMs"].as_u64().unwrap() / 1000, 300);
    assert_eq!(list_call_statuses(script.filter_events("tool_call")), ["slow pending", "slow running", "slow error"]);
    assert!(script.events.borrow().iter().any(|frame| frame.get("cancelledCallbackId").is_some()));
    assert!(harness.list_browser_calls("runtime.getPlatformInfo").len() >= 14);
    assert_eq!(script.send_message(&conversation, "next").unwrap()["content"], "ok");

    let keep_alive_count = harness.list_browser_calls("runtime.getPlatformInfo").len();
    harness.advance_time(600_000);
    assert_eq!(
        harness.list_browser_calls("runtime.getPlatformInfo").len(),
        keep_alive_count,
        "an idle worker must make no keep-alive calls"
    );
}

#[test]
fn large_repeated_results_are_truncated_with_warning_but_stored_in_full() {
    let harness = TestHarness::new();
    harness.add_model(json!({ "id": "big", "contextWindow": 10_000_000 }));
    harness.set_server(|_, _| model::reply_with_tool_call("read", json!({})));
    let script = harness.install_script("a");
    let page = format!("x{}", "😀".repeat(50_000));
    let result = page.clone();
    script.on_tool(move |_| result.clone());
    let conversation = script.create_conversation(json!({ "maxIterations": 3, "model": "big" }));
    let error =
        script.send_message_with_options(&conversation, "go", json!({ "tools": [{ "name": "read" }] })).unwrap_err();
    assert_eq!(error["errorCode"], "max_iterations");

    let request = harness.get_last_request().parse_json();
    let last_message_text = request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
    assert!(
        last_message_text.len() < 103_000
            && last_message_text.contains("😀\n[Cut")
            && last_message_text.contains("same result")
    );
    assert_eq!(script.filter_events("system_warning").len(), 1);
    assert_eq!(script.list_messages(&conversation)[2]["content"], page);
}

#[test]
fn unknown_tool_and_invalid_argument_errors_are_returned_to_model() {
    let harness = TestHarness::new();
    let tool_calls = [
        ("nope", json!({})),
        ("pay", json!({ "amount": "all" })),
        ("pay", json!([1])),
        ("pay", json!({ "amount": 2 })),
    ];
    harness.queue_responses(vec![model::reply_with_tool_calls(&tool_calls)]);
    let script = harness.install_script("a");
    let received_arguments = Rc::new(RefCell::new(Vec::new()));
    let recorded_arguments = received_arguments.clone();
    script.on_tool(move |run| {
        recorded_arguments.borrow_mut().push(run["arguments"].clone());
        "paid".into()
    });
    let tools = json!([{ "name": "pay", "parameters": { "properties": { "amount": { "type": "number" } } } }]);
    let reply = script
        .send_message_with_options(&script.create_conversation(json!({})), "go", json!({ "tools": tools }))
        .unwrap();
    let final_statuses: Vec<_> =
        reply["toolCalls"].as_array().unwrap().iter().map(|call| call["status"].clone()).collect();
    assert_eq!(final_statuses, ["error", "error", "error", "completed"]);
    assert_eq!(*received_arguments.borrow(), [json!({ "amount": 2 })]);
}

#[test]
fn reentrant_chat_from_handler_is_rejected_while_another_tab_queues() {
    let harness = TestHarness::new();
    harness.queue_responses(vec![model::reply_with_tool_call("t", json!({}))]);
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    let first = script.start_turn(&conversation, json!({ "content": "go" }), json!({ "tools": [{ "name": "t" }] }));
    script.advance_time(100);
    assert_eq!(script.send_message(&conversation, "inner").unwrap_err()["errorCode"], "conversation_busy");
    let other = script.open_another_tab();
    let queued = other.start_turn(&conversation, json!({ "content": "queued" }), json!({}));
    other.call_ok("conversation.stop", conversation);
    assert_eq!(script.wait_for_result(first).unwrap_err()["errorCode"], "cancelled");
    assert_eq!(other.wait_for_result(queued).unwrap()["content"], "ok");
}

#[test]
fn each_call_ends_with_one_chunk_that_has_its_result() {
    let harness = TestHarness::new();
    harness.queue_responses(vec![model::reply_with_tool_calls(&[("a", json!({})), ("b", json!({}))])]);
    let script = harness.install_script("a");
    script.on_tool(|_| "done".into());
    script
        .send_message_with_options(
            &script.create_conversation(json!({})),
            "go",
            json!({ "tools": [{ "name": "a" }, { "name": "b" }] }),
        )
        .unwrap();
    let chunks = script.filter_events("tool_call_complete");
    assert!(chunks.iter().all(|chunk| chunk["toolCall"]["result"] == "done"), "{chunks:?}");
    assert_eq!(list_call_statuses(chunks), ["a completed", "b completed"]);
}

#[test]
fn default_tools_are_omitted_for_model_without_tool_support() {
    for (status, error_message) in [
        (400, "registry.ollama.ai/library/gemma3:4b does not support tools"),
        (400, "\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set"),
        (404, "No endpoints found that support tool use."),
        (500, "tools param requires --jinja flag"),
    ] {
        let harness = TestHarness::new();
        harness.set_server(move |request, _| match request.text.contains("\"tools\":") {
            true => model::reply_with_error(status, error_message),
            false => model::reply_with_text("ok"),
        });
        let script = harness.install_script("a");
        let conversation = script.create_conversation(json!({}));
        (0..2).for_each(|_| drop(script.send_message(&conversation, "hi").unwrap()));
        assert_eq!(harness.list_requests().len(), 3);
        let script_tool_result =
            script.send_message_with_options(&conversation, "hi", json!({ "tools": [{ "name": "mine" }] }));
        let built_in_tool_result =
            script.send_message(&script.create_conversation(json!({ "builtinTools": ["web_fetch"] })), "hi");
        for error in [script_tool_result.unwrap_err(), built_in_tool_result.unwrap_err()] {
            assert!(error["message"].as_str().unwrap().ends_with("can call tools, or give it none."), "{error}");
        }
    }
}

#[test]
fn a_sub_agent_that_fails_still_counts_in_the_usage() {
    let harness = TestHarness::new();
    let sub_agent_call = model::reply_with_tool_call("agent", json!({ "prompt": "look" }));
    harness.queue_responses(vec![
        sub_agent_call,
        model::reply_with_tool_call("list_tasks", json!({})),
        model::reply_with_error(400, "no"),
    ]);
    let script = harness.install_script("a");
    let reply = script.send_message(&script.create_conversation(json!({})), "go").unwrap();
    assert_eq!((&reply["toolCalls"][0]["status"], &reply["usage"]["inputTokens"]), (&json!("error"), &json!(30)));
}

#[test]
fn a_sub_agent_that_is_stopped_is_charged_for_the_request_in_flight() {
    let harness = TestHarness::new();
    let slow_response = MockResponse { chunk_delay_ms: 1000, ..model::reply_in_chunks(&["half ", "way"]) };
    let sub_agent_call = model::reply_with_tool_call("agent", json!({ "prompt": "look" }));
    harness.queue_responses(vec![sub_agent_call, model::reply_with_tool_call("list_tasks", json!({})), slow_response]);
    let (user, script) = (harness.open_user_page(), harness.install_script("a"));
    let turn = script.start_turn(&script.create_conversation(json!({})), json!({ "content": "go" }), json!({}));
    script.advance_time(1500);
    script.cancel_call(turn);
    let error = script.wait_for_result(turn).unwrap_err();
    let usage_row = user.call_ok("usage.report", json!({ "days": 1 }))["rows"][0].take();
    assert_eq!((&usage_row["requests"], &error["extra"]["usage"]), (&json!(3), &usage_row["usage"]));
    assert_eq!(usage_row["usage"]["outputTokens"], 5 + 5 + 2);
    assert_eq!(user.call_ok("inspector.list", json!({}))[0]["status"], "cancelled");
}
