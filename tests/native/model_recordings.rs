//! Record-and-replay models.

use crate::support::{API_KEY, TestClient, TestHarness, model};
use serde_json::{Value, json};

fn create_harness() -> (TestHarness, TestClient) {
    let harness = TestHarness::new();
    let user = harness.open_user_page();
    assert_eq!(user.call_ok("models.save", json!({ "model": { "recordedModelId": "m" } })), "m-replay");
    (harness, user)
}

fn enable_replay_only(user: &TestClient) {
    let model = json!({ "recordedModelId": "m", "isReplayOnly": true });
    user.call_ok("models.save", json!({ "model": model, "replaces": "m-replay" }));
}

fn send_message(client: &TestClient, conversation_id: &str, text: &str) -> Result<Value, Value> {
    client.send_message(&client.create_conversation(json!({ "id": conversation_id, "model": "m-replay" })), text)
}

fn count_recordings(user: &TestClient) -> Value {
    user.call_ok("models.measureRecordings", json!({ "id": "m-replay" }))["entryCount"].take()
}

#[test]
fn a_recording_is_streamed_without_a_request_and_a_miss_fails_in_replay_only_mode() {
    let (harness, user) = create_harness();
    let text = "Héllo, 世界! ".repeat(30);
    harness.queue_responses(vec![model::reply_with_text(&text)]);
    send_message(&user, "1", "hi").unwrap();
    enable_replay_only(&user);
    harness.kill_worker();

    let script = harness.install_script("a");
    assert_eq!(send_message(&script, "1", "hi").unwrap()["usage"]["outputTokens"], 0);
    let deltas = script.filter_events("content_delta");
    assert!(deltas.len() > 10);
    assert_eq!(deltas.iter().map(|delta| delta["content"].as_str().unwrap()).collect::<String>(), text);
    let error = send_message(&script, "2", "other").unwrap_err();
    assert!(error["message"].as_str().unwrap().contains("no recording of this request"), "{error}");
    assert_eq!(harness.list_requests().len(), 1);
}

#[test]
fn a_sub_agent_is_recorded_and_replayed() {
    let (harness, user) = create_harness();
    let call = model::reply_with_tool_call("agent", json!({ "prompt": "Research" }));
    harness.queue_responses(vec![call, model::reply_with_text("Report"), model::reply_with_text("Done")]);
    send_message(&user, "1", "hi").unwrap();
    assert_eq!(count_recordings(&user), 3);
    enable_replay_only(&user);
    assert_eq!(send_message(&user, "2", "hi").unwrap()["content"], "Done");
    assert_eq!(harness.list_requests().len(), 3);
}

#[test]
fn recordings_are_deleted_by_clearing_and_by_a_removal_that_can_be_undone() {
    let (_harness, user) = create_harness();
    send_message(&user, "1", "hi").unwrap();
    user.call_ok("undo.run", json!({ "id": "1", "method": "models.remove", "params": { "id": "m-replay" } }));
    assert_eq!(count_recordings(&user), 0);
    user.call_ok("undo.revert", json!({ "id": "1" }));
    assert_eq!(count_recordings(&user), 1);
    user.call_ok("models.clearRecordings", json!({ "id": "m-replay" }));
    assert_eq!(count_recordings(&user), 0);
}

#[test]
fn settings_follow_the_recorded_model() {
    let (harness, user) = create_harness();
    let mut model = user.call_ok("models.list", json!({}))["models"][0].take();
    (model["id"], model["model"]) = ("renamed".into(), "newer".into());
    user.call_ok("models.save", json!({ "model": model, "replaces": "m", "dropKey": true }));
    assert!(!harness.dump_database().contains(API_KEY));
    send_message(&user, "1", "hi").unwrap();
    assert_eq!(harness.get_last_request().parse_json()["model"], "newer");
    let error = user.call("models.remove", json!({ "id": "renamed" })).unwrap_err();
    assert!(error["message"].as_str().unwrap().contains("records this model"), "{error}");
}

#[test]
fn invalid_recording_settings_are_rejected() {
    let (_harness, user) = create_harness();
    for (draft, field) in [
        (json!({ "model": { "recordedModelId": "m-replay" } }), "recordedModelId"),
        (json!({ "model": { "recordedModelId": "m" }, "replaces": "m" }), "recordedModelId"),
        (json!({ "model": { "recordedModelId": "m", "id": "other" }, "replaces": "m-replay" }), "id"),
    ] {
        assert_eq!(user.call("models.save", draft).unwrap_err()["extra"]["field"], field);
    }
}
