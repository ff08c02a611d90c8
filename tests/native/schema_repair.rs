//! `repairAttempts`, and the error for a reply that does not match `responseSchema`.

use crate::{
    masking::{EMAIL, assert_never_sent},
    request_options::mask_all_input,
    skill_calls::join_role_messages,
    support::{MockResponse, TestClient, TestHarness, list_contents, model},
};
use serde_json::{Value, json};

pub const VALID_REPLY: &str = r#"{"legs":4}"#;
pub const INVALID_REPLY: &str = r#"{"legs":"four"}"#;

pub fn create_schema_options(repair_attempts: usize) -> Value {
    let schema =
        json!({ "type": "object", "properties": { "legs": { "type": "integer" } }, "additionalProperties": false });
    json!({ "responseSchema": schema, "requestOptions": { "repairAttempts": repair_attempts } })
}

fn set_up_conversation(responses: Vec<MockResponse>) -> (TestHarness, TestClient, Value) {
    let harness = TestHarness::new();
    harness.queue_responses(responses);
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({ "maxIterations": 1 }));
    (harness, script, conversation)
}

#[test]
fn a_mismatch_is_resent_with_its_violation_and_every_attempt_is_charged() {
    let (harness, script, conversation) =
        set_up_conversation(["no JSON", INVALID_REPLY, VALID_REPLY, VALID_REPLY].map(model::reply_with_text).into());
    let reply = script.send_message_with_options(&conversation, "cat", create_schema_options(2)).unwrap();
    assert_eq!([&reply["data"], &reply["usage"]["inputTokens"]], [&json!({ "legs": 4 }), &json!(30)]);
    let sent_text = join_role_messages(&harness.get_last_request(), "user");
    assert!(sent_text.contains("not valid JSON") && sent_text.contains("legs"), "{sent_text}");
    assert_eq!(harness.open_user_page().call_ok("usage.report", json!({ "days": 1 }))["rows"][0]["requests"], 3);
    assert_eq!(script.list_messages(&conversation)[2]["repair"], true);

    script.wait_for_result(script.start_turn(&conversation, json!({ "regenerate": null }), json!({}))).unwrap();
    assert_eq!(list_contents(&script.list_messages(&conversation)), ["cat", VALID_REPLY]);
}

#[test]
fn the_final_error_reports_a_schema_mismatch_with_the_last_text() {
    for repair_attempts in [0, 2] {
        let (harness, script, conversation) = set_up_conversation(vec![model::reply_with_text(INVALID_REPLY); 5]);
        let options = create_schema_options(repair_attempts);
        let error = script.send_message_with_options(&conversation, "cat", options).unwrap_err();
        assert_eq!([&error["errorCode"], &error["extra"]["content"]], ["api_error", INVALID_REPLY]);
        assert_eq!(error["extra"]["schemaMismatch"], true);
        assert_eq!(harness.list_requests().len(), repair_attempts + 1);
    }
}

#[test]
fn a_truncated_or_failed_response_is_not_repaired() {
    for response in [model::reply_with_finish_reason("{", "length"), model::reply_with_error(400, "no")] {
        let (harness, script, conversation) = set_up_conversation(vec![response]);
        script.send_message_with_options(&conversation, "cat", create_schema_options(2)).unwrap_err();
        assert_eq!(harness.list_requests().len(), 1);
    }
}

#[test]
fn the_budget_stops_a_repair() {
    let (harness, script, conversation) = set_up_conversation(vec![model::reply_with_text(INVALID_REPLY)]);
    harness.open_user_page().call_ok("usage.setBudget", json!({ "tokens": 15 }));
    let error = script.send_message_with_options(&conversation, "cat", create_schema_options(2)).unwrap_err();
    assert_eq!((error["errorCode"].as_str(), harness.list_requests().len()), (Some("budget_exceeded"), 1));
}

#[test]
fn a_restart_during_a_repair_adds_no_attempt() {
    let delayed_response = MockResponse { header_delay_ms: 60_000, ..model::reply_with_text(VALID_REPLY) };
    let invalid_response = model::reply_with_text(INVALID_REPLY);
    let (harness, script, conversation) =
        set_up_conversation(vec![invalid_response.clone(), delayed_response, invalid_response]);
    let turn = script.start_turn(&conversation, json!({ "content": "cat" }), create_schema_options(1));
    script.advance_time(1000);
    harness.kill_worker();
    assert_eq!(script.wait_for_result(turn).unwrap_err()["extra"]["schemaMismatch"], true);
    assert_eq!(list_contents(&script.list_messages(&conversation)).len(), 4);
}

#[test]
fn a_repair_neither_counts_as_a_tool_round_nor_forces_a_tool_again() {
    let tool_call = model::reply_with_tool_call("list_tasks", json!({}));
    let [invalid_response, valid_response] = [INVALID_REPLY, VALID_REPLY].map(model::reply_with_text);
    let (harness, script, conversation) = set_up_conversation(vec![invalid_response, tool_call, valid_response]);
    let mut options = create_schema_options(1);
    options["requestOptions"]["toolChoice"] = "required".into();
    script.send_message_with_options(&conversation, "cat", options).unwrap();
    let choices: Vec<_> = harness.list_requests().iter().map(|sent| sent.parse_json()["tool_choice"].take()).collect();
    assert_eq!(choices, [json!("required"), Value::Null, Value::Null]);
}

#[test]
fn a_violation_that_quotes_a_restored_value_is_masked() {
    let (harness, script, conversation) =
        set_up_conversation([r#"{"[EMAIL_1]":1}"#, VALID_REPLY].map(model::reply_with_text).into());
    mask_all_input(&harness, json!([]));
    script.send_message_with_options(&conversation, EMAIL, create_schema_options(1)).unwrap();
    assert!(list_contents(&script.list_messages(&conversation))[2].contains("[EMAIL_1]"));
    assert_never_sent(&harness, &["li.na"]);
}
