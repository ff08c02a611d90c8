//! Tests resuming a stream whose last frames were lost when the worker was terminated.

use crate::support::{TestHarness, model};
use serde_json::{Value, json};

/// Formats one line for each event that a script must receive exactly once.
fn format_events(events: &[Value]) -> Vec<String> {
    let format_event = |event: &Value| {
        let detail = match event["type"].as_str()? {
            "content_delta" | "thinking_delta" => &event["content"],
            "tool_call_complete" => &event["toolCall"]["result"],
            "content_block" => &event["block"]["mimeType"],
            "new_message" => &event["round"],
            _ => return None,
        };
        Some(format!("{} {detail}", event["type"].as_str()?))
    };
    events.iter().filter_map(format_event).collect()
}

#[test]
fn resumed_call_receives_only_missed_events() {
    let harness = TestHarness::new();
    let mut first_round_deltas = vec![json!({ "reasoning_content": "Hmm" }), json!({ "content": "One" })];
    first_round_deltas.extend(model::create_tool_call_deltas(&[("t", json!({ "n": 1 })), ("t", json!({ "n": 2 }))]));
    let image = json!({ "images": [{ "image_url": { "url": "data:image/png;base64,AQI=" } }] });
    harness.queue_responses(vec![
        model::stream_deltas(first_round_deltas),
        model::stream_deltas(vec![json!({ "content": "Two" }), image]),
    ]);
    let script = harness.install_script("a");
    script.on_tool(|run| run["arguments"]["n"].to_string());
    let mut request = json!({
        "conversation": script.create_conversation(json!({})), "turn": "turn", "input": { "content": "go" },
        "options": { "tools": [{ "name": "t" }] }, "commands": [],
    });
    script.call_ok("conversation.chat", request.clone());
    let call = script.filter_events("tool_call_complete")[0]["toolCall"]["id"].clone();
    let file = script.filter_events("content_block")[0]["block"]["attachmentId"].clone();
    let all_events = format_events(&script.events.take());
    assert_eq!(all_events.len(), 7, "{all_events:?}");

    let mut resume_stream = |resume_state: Value| {
        harness.kill_worker();
        request["resumeState"] = resume_state;
        script.call_ok("conversation.chat", request.clone());
        format_events(&script.events.take())
    };
    assert_eq!(resume_stream(json!({})), all_events);
    assert_eq!(resume_stream(json!({ "thinking": "Hmm", "content": "One", "finished": [call] })), all_events[3..]);
    assert_eq!(resume_stream(json!({ "round": 1, "content": "T" })), ["content_delta \"wo\"", &all_events[6]]);
    assert_eq!(resume_stream(json!({ "round": 1, "content": "Two", "finished": [file] })), [""; 0]);
    assert_eq!(harness.list_requests().len(), 2);
}
