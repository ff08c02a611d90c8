//! Generation options and few-shot examples, on a conversation and on a call.

use crate::{
    masking::{EMAIL, assert_never_sent},
    support::{MockResponse, TestClient, TestHarness, list_contents, model},
};
use serde_json::{Value, json};

fn create_with_options(script: &TestClient, request_options: Value) -> Value {
    script.create_conversation(json!({ "requestOptions": request_options }))
}

pub fn mask_all_input(harness: &TestHarness, patterns: Value) {
    let settings = json!({ "coverage": "allInput", "rules": { "patterns": patterns } });
    harness.open_user_page().call_ok("masking.save", settings);
}

fn create_examples(question: &str) -> Value {
    json!([{ "role": "user", "content": question }, { "role": "assistant", "content": "EXAMPLE ANSWER" }])
}

/// The contents of the last request's messages, without the system prompt.
fn list_sent_contents(harness: &TestHarness) -> Vec<String> {
    list_contents(&harness.get_last_request().parse_json()["messages"])[1..].iter().map(|&text| text.into()).collect()
}

#[test]
fn a_call_overrides_stored_options_for_one_turn_and_resuming_merges_them() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let conversation =
        script.create_conversation(json!({ "requestOptions": { "temperature": 0.5, "maxOutputTokens": 70 } }));
    let send_and_read_options = |request_options: Value| {
        script.send_message_with_options(&conversation, "hi", json!({ "requestOptions": request_options })).unwrap();
        let body = harness.get_last_request().parse_json();
        (body["temperature"].as_f64(), body["max_tokens"].as_u64())
    };
    assert_eq!(send_and_read_options(json!({ "temperature": 0 })), (Some(0.0), Some(70)));
    harness.kill_worker();
    assert_eq!(send_and_read_options(Value::Null), (Some(0.5), Some(70)));
    script.create_conversation(json!({ "requestOptions": { "maxOutputTokens": 90 } }));
    assert_eq!(send_and_read_options(Value::Null), (Some(0.5), Some(90)));
}

#[test]
fn an_invalid_value_is_rejected_by_name_before_anything_is_sent_or_stored() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    let records = harness.dump_database();
    let create_message = |role: &str, content: Value| json!([{ "role": role, "content": content }]);
    for (name, values) in [
        ("temperature", json!([-0.1, 2.1, "0.5", "NaN"])),
        ("maxOutputTokens", json!([0, -1, 1.5, "10", 1_u64 << 32])),
        ("thinking", json!([true, "maximum"])),
        ("toolChoice", json!(["any", {}, { "name": 1 }])),
        ("cacheTtlMs", json!([-1, "1h"])),
        ("repairAttempts", json!([-1, 11, true])),
        (
            "messages",
            json!([
                "text",
                create_message("system", "a".into()),
                create_message("assistant", "a".into()),
                create_message("user", " ".into()),
                create_message("user", json!([])),
                create_message("user", "a".repeat((8 << 20) + 1).into()),
            ]),
        ),
    ] {
        for value in values.as_array().unwrap() {
            let options = json!({ "instanceId": "new", "requestOptions": { name: value } });
            let create_result = script.call("conversation.create", options.clone());
            for error in [create_result, script.send_message_with_options(&conversation, "hi", options)] {
                let error = error.unwrap_err();
                assert_eq!([&error["errorCode"], &error["extra"]["field"]], ["invalid_argument", name]);
                assert!(error["message"].as_str().unwrap().contains(name));
            }
        }
    }
    assert_eq!((harness.list_requests().len(), harness.dump_database()), (0, records));
}

#[test]
fn a_role_selects_a_model_when_creating_or_resuming_unless_a_model_is_named() {
    let harness = TestHarness::new();
    harness.add_model(json!({ "id": "other", "model": "OTHER" }));
    harness.open_user_page().call_ok("models.assignRole", json!({ "role": "fast", "modelId": "other" }));
    let script = harness.install_script("a");
    let create_conversation = |role: &str, model: Option<&str>| {
        script.call("conversation.create", json!({ "id": "c", "instanceId": "h", "modelRole": role, "model": model }))
    };
    assert_eq!(create_conversation("cheap", Some("m")).unwrap_err()["extra"]["field"], "modelRole");
    assert_eq!(script.call_ok("conversation.list", json!({})), json!([]));
    let model_ids = [None, Some("m"), None].map(|model| create_conversation("fast", model).unwrap()["modelId"].take());
    assert_eq!(model_ids, ["other", "m", "other"]);
}

#[test]
fn forcing_a_missing_tool_leaves_no_message() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    for (is_ephemeral, tool_choice) in [(true, json!("required")), (false, json!({ "name": "missing" }))] {
        let conversation = script.create_conversation(json!({ "ephemeral": is_ephemeral }));
        let options = json!({ "requestOptions": { "toolChoice": tool_choice } });
        let error = script.send_message_with_options(&conversation, "hi", options).unwrap_err();
        assert_eq!(error["extra"]["field"], "toolChoice");
        assert_eq!(script.list_messages(&conversation), json!([]));
    }
    assert!(harness.list_requests().is_empty());
}

#[test]
fn the_user_can_continue_a_conversation_whose_forced_tool_is_unavailable() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let conversation = create_with_options(&script, json!({ "toolChoice": { "name": "missing" } }));
    let mut user_page = harness.open_user_page();
    user_page.target_script_id = Some(script.get_script_id().into());
    script.on_callback("listDelegatedTools", |_| Some(Ok(json!([]))));
    assert_eq!(user_page.send_message(&conversation, "hi").unwrap()["content"], "ok");
}

#[test]
fn an_unlisted_built_in_tool_can_be_forced_in_the_first_round() {
    let harness = TestHarness::new();
    harness.queue_responses(vec![model::reply_with_tool_call("list_tasks", json!({}))]);
    let script = harness.install_script("a");
    let conversation = create_with_options(&script, json!({ "toolChoice": { "name": "list_tasks" } }));
    assert_eq!(script.send_message(&conversation, "hi").unwrap()["toolCalls"][0]["status"], "completed");
    let choices: Vec<_> = harness.list_requests().iter().map(|sent| sent.parse_json()["tool_choice"].take()).collect();
    assert_eq!(choices, [json!({ "type": "function", "function": { "name": "list_tasks" } }), Value::Null]);
}

#[test]
fn no_tool_runs_if_the_model_ignores_tool_choice_none() {
    let harness = TestHarness::new();
    harness.queue_responses(vec![model::reply_with_tool_call("t", json!({}))]);
    let script = harness.install_script("a");
    script.on_tool(|_| panic!("the tool ran"));
    let conversation = create_with_options(&script, json!({ "toolChoice": "none" }));
    let result = script.send_message_with_options(&conversation, "hi", json!({ "tools": [{ "name": "t" }] }));
    assert!(result.unwrap_err()["message"].as_str().unwrap().contains("toolChoice"));
}

#[test]
fn a_background_turn_resumes_with_the_options_of_its_call() {
    let harness = TestHarness::new();
    harness.queue_responses(vec![
        MockResponse { header_delay_ms: 60_000, ..model::reply_with_text("lost") },
        model::reply_with_text(r#"{"legs":4}"#),
    ]);
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({ "background": true }));
    let options = json!({ "requestOptions": { "temperature": 0.25 }, "responseSchema": { "type": "object" } });
    script.start_turn(&conversation, json!({ "content": "hi" }), options);
    script.advance_time(1000);
    harness.kill_worker();
    let next_page = script.open_another_tab();
    next_page.on_callback("listDelegatedTools", |_| Some(Ok(json!([]))));
    let reply = next_page.call_ok("conversation.attach", json!({ "conversation": conversation }));
    assert_eq!(reply["data"], json!({ "legs": 4 }));
    assert_eq!(harness.get_last_request().parse_json()["temperature"], 0.25);
}

#[test]
fn a_small_output_limit_reserves_less_of_the_budget() {
    let harness = TestHarness::new();
    harness.open_user_page().call_ok("usage.setBudget", json!({ "tokens": 20_000 }));
    harness.set_server(|_, _| MockResponse { header_delay_ms: 1000, ..model::reply_with_text("ok") });
    let script = harness.install_script("a");
    let turns = ["first", "second"].map(|id| {
        let conversation = script.create_conversation(json!({ "id": id, "requestOptions": { "maxOutputTokens": 10 } }));
        script.start_turn(&conversation, json!({ "content": "hi" }), json!({}))
    });
    assert!(turns.into_iter().all(|turn| script.wait_for_result(turn).is_ok()));
    assert!(script.filter_events("waiting").is_empty());
}

#[test]
fn examples_are_masked_and_survive_clearing_and_restarts() {
    for is_ephemeral in [false, true] {
        let harness = TestHarness::new();
        mask_all_input(&harness, json!([]));
        let script = harness.install_script("a");
        let options = json!({ "ephemeral": is_ephemeral, "requestOptions": { "messages": create_examples(EMAIL) } });
        let conversation = script.create_conversation(options);
        script.send_message(&conversation, "one").unwrap();
        harness.kill_worker();
        script.send_message(&conversation, "two").unwrap();
        assert_eq!(list_sent_contents(&harness), ["[EMAIL_1]", "EXAMPLE ANSWER", "one", "ok", "two"]);
        assert_eq!(list_contents(&script.list_messages(&conversation)), ["one", "ok", "two", "ok"]);
        script.call_ok("conversation.clear", conversation.clone());
        harness.kill_worker();
        script.send_message(&conversation, "three").unwrap();
        assert_eq!(list_sent_contents(&harness), ["[EMAIL_1]", "EXAMPLE ANSWER", "three"]);
        assert_never_sent(&harness, &["li.na"]);
    }
}

#[test]
fn examples_precede_a_summary_and_are_not_summarised() {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "contextWindow": 4000 }));
    harness.set_server(|request, _| model::stream_with_usage(vec![json!({ "content": "ok" })], request.text.len() / 4));
    let script = harness.install_script("a");
    let options = json!({ "ephemeral": true, "requestOptions": { "messages": create_examples("EXAMPLE") } });
    let conversation = script.create_conversation(options);
    for _ in 0..6 {
        script.send_message(&conversation, "word ".repeat(600)).unwrap();
    }
    let contents = list_sent_contents(&harness);
    assert_eq!(contents[..2], ["EXAMPLE", "EXAMPLE ANSWER"]);
    assert!(contents[2].starts_with("A summary"));
    assert!(
        harness.list_requests().iter().all(|sent| sent.text.contains("<transcript>") != sent.text.contains("EXAMPLE"))
    );
}
