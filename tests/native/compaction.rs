use crate::support::{MockResponse, RecordedRequest, TestHarness, model};
use serde_json::{Value, json};

fn is_summary_request(request: &RecordedRequest) -> bool {
    request.text.contains("<transcript>")
}

/// A mock model that counts one token per four bytes, and rejects requests that exceed `context_window`.
fn create_limited_model_server(
    context_window: usize,
    mut create_deltas: impl FnMut(&RecordedRequest) -> Vec<Value>,
) -> impl FnMut(&RecordedRequest, usize) -> MockResponse {
    move |request, _| match request.text.len() / 4 {
        tokens if tokens > context_window => {
            model::reply_with_error(400, "This model's maximum context length is exceeded.")
        }
        tokens if is_summary_request(request) => {
            model::stream_with_usage(vec![json!({ "content": "<summary>GIST</summary>" })], tokens)
        }
        tokens => model::stream_with_usage(create_deltas(request), tokens),
    }
}

#[test]
fn a_long_tool_loop_fits_a_4000_token_window() {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "contextWindow": 4000 }));
    let mut round = 0;
    harness.set_server(create_limited_model_server(4000, move |_| {
        round += 1;
        if round > 12 {
            vec![json!({ "content": "end" })]
        } else {
            model::create_tool_call_deltas(&[("read", json!({ "page": round }))])
        }
    }));
    let script = harness.install_script("a");
    script.on_tool(|_| "word ".repeat(20_000));
    let conversation = script.create_conversation(json!({}));
    let reply =
        script.send_message_with_options(&conversation, "go", json!({ "tools": [{ "name": "read" }] })).unwrap();
    assert_eq!(reply["content"], "end");
    assert!(harness.list_requests().iter().all(|request| request.text.len() / 4 <= 4000));
    assert!(harness.get_last_request().text.contains("GIST"));
    assert_eq!(script.list_messages(&conversation).as_array().unwrap().len(), 26);
}

#[test]
fn an_overflow_compacts_and_retries_once() {
    let harness = TestHarness::new();
    harness.set_server(create_limited_model_server(4000, |_| vec![json!({ "content": "ok" })]));
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({ "builtinTools": false }));
    for turn in 0..8 {
        script.send_message(&conversation, format!("Q{turn} {}", "word ".repeat(800))).unwrap();
    }
    harness.kill_worker();
    script.send_message(&conversation, "last").unwrap();
    assert!(harness.get_last_request().text.contains("GIST") && !harness.get_last_request().text.contains("Q0"));

    let error = script.send_message(&conversation, "word ".repeat(8000)).unwrap_err();
    assert_eq!(error["errorCode"], "context_too_large");
    assert_eq!(script.send_message(&conversation, "shorter").unwrap()["content"], "ok");
}

fn create_harness_with_context_window(context_window: usize) -> TestHarness {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "contextWindow": context_window, "vision": true }));
    harness
}

fn list_summary_requests(harness: &TestHarness) -> Vec<RecordedRequest> {
    harness.list_requests().into_iter().filter(is_summary_request).collect()
}

fn create_ok_deltas(_: &RecordedRequest) -> Vec<Value> {
    vec![json!({ "content": "ok" })]
}

#[test]
fn failed_summary_preserves_history_and_counts_in_usage() {
    let harness = create_harness_with_context_window(4000);
    let near_limit_response = model::stream_with_usage(vec![json!({ "content": "ok" })], 3500);
    harness.queue_responses(vec![
        near_limit_response.clone(),
        model::reply_with_text(" "),
        near_limit_response,
        model::reply_with_text("GIST"),
    ]);
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    script.send_message(&conversation, "FACT").unwrap();
    assert_eq!(script.send_message(&conversation, "two").unwrap()["usage"]["inputTokens"], 3510);
    assert!(harness.get_last_request().text.contains("FACT"));
    assert_eq!(
        script.send_message(&conversation, "three").unwrap()["usage"],
        json!({ "inputTokens": 20, "outputTokens": 10 })
    );
    assert!(harness.list_requests()[3].text.contains("FACT") && harness.get_last_request().text.contains("GIST"));
}

#[test]
fn oversized_message_triggers_no_summary_request() {
    for (status, error_message) in [(400, "prompt is too long"), (401, "no")] {
        let harness = create_harness_with_context_window(4000);
        harness.queue_responses(vec![model::reply_with_text("hello"), model::reply_with_error(status, error_message)]);
        let script = harness.install_script("a");
        let conversation = script.create_conversation(json!({}));
        script.send_message(&conversation, "FACT").unwrap();
        script.send_message(&conversation, "HUGE ".repeat(50_000)).unwrap_err();
        script.send_message(&conversation, "never mind").unwrap();
        let last_request_text = harness.get_last_request().text;
        assert!(
            harness.list_requests().len() == 3
                && last_request_text.contains("FACT")
                && !last_request_text.contains("HUGE")
        );
        assert_eq!(script.list_messages(&conversation).as_array().unwrap().len(), 6);
    }
}

#[test]
fn rejected_turn_triggers_no_summary_request() {
    let harness = TestHarness::new();
    harness.set_server(|_, _| model::reply_with_error(400, "prompt is too long"));
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    (0..2).for_each(|_| drop(script.send_message(&conversation, "hi").unwrap_err()));
    assert_eq!((harness.list_requests().len(), list_summary_requests(&harness).len()), (2, 0));
}

#[test]
fn request_exceeding_ollama_context_is_rejected_locally() {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "preset": "ollama" }));
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    let error = script.send_message(&conversation, "word ".repeat(8000)).unwrap_err();
    assert_eq!((&error["errorCode"], harness.list_requests().len()), (&json!("context_too_large"), 0));
    assert!(error["message"].as_str().unwrap().contains("OLLAMA_CONTEXT_LENGTH"));
    script.send_message(&conversation, "word ".repeat(1500)).unwrap();
    assert_eq!(harness.list_requests().len(), 1);
}

#[test]
fn text_attachment_is_summarised_and_marked_as_omitted() {
    let harness = create_harness_with_context_window(4000);
    harness.set_server(create_limited_model_server(4000, create_ok_deltas));
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({ "builtinTools": false }));
    let file = script
        .call_ok("conversation.upload", json!({ "name": "legs.yaml", "data": "leg: 1234 ".repeat(1350) + "END" }));
    script.send_message(&conversation, json!([{ "type": "text", "text": "Sum them" }, file])).unwrap();
    script.send_message(&conversation, "And the mean?").unwrap();
    assert!(list_summary_requests(&harness).last().unwrap().text.contains("leg: 1234 END"));
    assert!(harness.get_last_request().text.contains("no longer visible"));
}

#[test]
fn oversized_request_body_compacts_older_images() {
    let harness = create_harness_with_context_window(200_000);
    harness.set_server(|request, _| {
        if request.text.len() > 100_000 { model::reply_with_error(413, "") } else { model::reply_with_text("ok") }
    });
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    for _ in 0..6 {
        let image = script.call_ok(
            "conversation.upload",
            json!({ "name": "photo.png", "data": "\0".to_owned() + &"x".repeat(29_999) }),
        );
        script.send_message(&conversation, json!([image])).unwrap();
    }
    assert_eq!(list_summary_requests(&harness).len(), 2);
}

#[test]
fn compaction_is_skipped_when_it_saves_few_tokens() {
    let reasoning_response = json!({ "choices": [{ "message": { "content": "ok", "reasoning": "hmm ".repeat(3400) }, "finish_reason": "stop" }],
        "usage": { "prompt_tokens": 100, "completion_tokens": 3401 } });
    for has_long_system_prompt in [false, true] {
        let harness = create_harness_with_context_window(4000);
        match has_long_system_prompt {
            true => harness.set_server(create_limited_model_server(4000, create_ok_deltas)),
            false => harness.queue_responses(vec![MockResponse {
                chunks: vec![reasoning_response.to_string().into()],
                ..model::reply_with_text("")
            }]),
        }
        let script = harness.install_script("a");
        let system = "word ".repeat(if has_long_system_prompt { 2700 } else { 1 });
        let conversation = script.create_conversation(json!({ "system": system, "builtinTools": false }));
        (0..3).for_each(|_| drop(script.send_message(&conversation, "hi").unwrap()));
        assert_eq!(harness.list_requests().len(), 3);
    }
}

#[test]
fn compaction_preserves_latest_tool_result_and_unsigned_reasoning() {
    let harness = create_harness_with_context_window(4000);
    let deltas =
        [vec![json!({ "reasoning_content": "PLAN" })], model::create_tool_call_deltas(&[("read", json!({}))])].concat();
    harness.queue_responses(vec![model::stream_with_usage(deltas, 2500), model::reply_with_text("GIST")]);
    let script = harness.install_script("a");
    script.on_tool(|_| "FRESH ".repeat(650));
    let options = json!({ "tools": [{ "name": "read" }] });
    script
        .send_message_with_options(
            &script.create_conversation(json!({ "builtinTools": false })),
            "word ".repeat(1500),
            options,
        )
        .unwrap();
    assert!(["GIST", "FRESH", "PLAN"].iter().all(|part| harness.get_last_request().text.contains(part)));
}

#[test]
fn server_reported_context_window_truncates_later_tool_results() {
    let harness = TestHarness::new();
    harness.set_server(|request, request_index| match request_index {
        _ if request.text.len() > 16_000 => model::reply_with_error(400, "The maximum context length is 4096 tokens."),
        ..3 => model::reply_with_tool_call("read", json!({ "page": request_index })),
        _ => model::reply_with_text("end"),
    });
    let script = harness.install_script("a");
    script.on_tool(|_| "word ".repeat(20_000));
    let reply = script
        .send_message_with_options(
            &script.create_conversation(json!({})),
            "go",
            json!({ "tools": [{ "name": "read" }] }),
        )
        .unwrap();
    assert_eq!(
        (&reply["content"], harness.list_requests().len(), list_summary_requests(&harness).len()),
        (&json!("end"), 4, 0)
    );
}

#[test]
fn rejected_oversized_attachment_does_not_compact_history() {
    let harness = create_harness_with_context_window(200_000);
    harness.set_server(|request, _| {
        if request.text.len() > 100_000 { model::reply_with_error(413, "") } else { model::reply_with_text("ok") }
    });
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    script.send_message(&conversation, "FACT").unwrap();
    let image = script
        .call_ok("conversation.upload", json!({ "name": "photo.png", "data": "\0".to_owned() + &"x".repeat(199_999) }));
    script.send_message(&conversation, json!([image])).unwrap_err();
    script.send_message(&conversation, "never mind").unwrap();
    assert!(list_summary_requests(&harness).is_empty() && harness.get_last_request().text.contains("FACT"));
}

#[test]
fn summarised_attachment_is_truncated_to_context_window() {
    let harness = create_harness_with_context_window(4000);
    harness.queue_responses(vec![model::reply_with_error(401, "no")]);
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({ "builtinTools": false }));
    let file = script.call_ok("conversation.upload", json!({ "name": "big.log", "data": "line ".repeat(200_000) }));
    script.send_message(&conversation, json!([file])).unwrap_err();
    script.send_message(&conversation, "hello").unwrap();
    assert_eq!(list_summary_requests(&harness).len(), 3);
}

#[test]
fn failed_summary_is_not_retried_in_same_turn() {
    let harness = create_harness_with_context_window(4000);
    harness.set_server(|request, request_index| match request_index {
        0 => model::stream_with_usage(vec![json!({ "content": "ok" })], 3500),
        _ if request.text.contains("<transcript>") => model::reply_with_text(" "),
        1..5 => model::stream_with_usage(
            model::create_tool_call_deltas(&[("read", json!({ "page": request_index }))]),
            3500,
        ),
        _ => model::reply_with_text("end"),
    });
    let script = harness.install_script("a");
    script.on_tool(|_| "page".into());
    let conversation = script.create_conversation(json!({}));
    script.send_message(&conversation, "FACT").unwrap();
    script.send_message_with_options(&conversation, "go", json!({ "tools": [{ "name": "read" }] })).unwrap();
    assert_eq!(list_summary_requests(&harness).len(), 1);
}
