//! Replies and search results that are delayed, truncated, withheld or empty name their cause.

use crate::support::{MockResponse, TestHarness, model};
use serde_json::{Value, json};

#[track_caller]
fn assert_message_contains(error: &Value, cause: &str) {
    assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
}

#[test]
fn non_json_structured_reply_reports_cause() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    for (text, finish_reason, cause) in [
        (r#"{"a": "unfini"#, "length", "truncated at the model's output limit"),
        ("", "length", "before it wrote an answer"),
        ("", "content_filter", "content filter"),
        (" ", "stop", "empty reply"),
        ("Sure!", "stop", "stronger model"),
    ] {
        harness.queue_responses(vec![model::reply_with_finish_reason(text, finish_reason)]);
        let error = script
            .send_message_with_options(&conversation, "go", json!({ "responseSchema": { "type": "object" } }))
            .unwrap_err();
        assert_message_contains(&error, cause);
        assert_eq!(error["extra"]["stopReason"], finish_reason);
    }
}

#[test]
fn a_model_test_fails_on_an_empty_reply_and_passes_on_a_truncated_one() {
    let harness = TestHarness::new();
    let user = harness.open_user_page();
    let draft = json!({ "model": user.call_ok("models.list", json!({}))["models"][0], "replaces": "m" });
    let test_model = |text, finish_reason| {
        harness.queue_responses(vec![model::reply_with_finish_reason(text, finish_reason)]);
        user.call("models.test", draft.clone())
    };
    assert_message_contains(&test_model("\n", "stop").unwrap_err(), "empty reply");
    assert_message_contains(&test_model("<think>Hmm", "length").unwrap_err(), "output limit");
    assert_eq!(test_model("Hmm.\n</think>\nO", "length").unwrap()["reply"], "O");
}

#[test]
fn truncated_sub_agent_report_is_marked_incomplete() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    harness.queue_responses(vec![
        model::reply_with_tool_call("agent", json!({ "prompt": "count" })),
        model::reply_with_finish_reason("12", "length"),
    ]);
    let reply = script.send_message(&script.create_conversation(json!({})), "go").unwrap();
    let report = reply["toolCalls"][0]["result"].as_str().unwrap();
    assert!(report.starts_with("12\n[This report is incomplete.") && report.contains("output limit"), "{report}");
}

#[test]
fn a_stream_reports_each_wait_for_a_rate_limit_or_a_retry() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let headers = vec![("retry-after".into(), "20".into())];
    let reject_with = |status| MockResponse { headers: headers.clone(), ..model::reply_with_error(status, "busy") };
    harness.queue_responses(vec![reject_with(429), reject_with(500)]);
    script.send_message(&script.create_conversation(json!({})), "go").unwrap();
    let expected =
        ["rate_limit", "retry"].map(|reason| json!({ "type": "waiting", "reason": reason, "delayMs": 20_000 }));
    assert_eq!(script.filter_events("waiting"), expected);
}

#[test]
fn reasoning_with_only_a_closing_tag_is_stored_as_thinking_and_not_replayed() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    harness.queue_responses(vec![model::reply_in_chunks(&["Let me ponder.", "\n</th", "ink>\n\n", r#"{"a":1}"#])]);
    let reply = script
        .send_message_with_options(&conversation, "go", json!({ "responseSchema": { "type": "object" } }))
        .unwrap();
    assert_eq!((&reply["thinking"], &reply["data"]), (&json!("Let me ponder."), &json!({ "a": 1 })));
    harness.kill_worker();
    assert_eq!(script.list_messages(&conversation)[1]["thinking"]["content"], "Let me ponder.");
    script.send_message(&conversation, "again").unwrap();
    assert!(!harness.get_last_request().text.contains("ponder"));
}

#[test]
fn a_search_whose_engines_failed_is_an_error_and_one_with_no_matches_is_not() {
    let harness = TestHarness::new();
    let run_search = |response: Value| {
        harness.queue_responses(vec![MockResponse {
            status: 200,
            chunks: vec![response.to_string().into()],
            ..MockResponse::default()
        }]);
        harness.open_user_page().call("search.test", json!({ "engine": "searxng", "baseUrl": "https://search.test" }))
    };
    let failures = json!([["brave", "too many requests"], ["google", "CAPTCHA"]]);
    let error = run_search(json!({ "results": [], "unresponsive_engines": failures })).unwrap_err();
    assert_message_contains(&error, "brave (too many requests), google (CAPTCHA)");
    assert_message_contains(&run_search(json!({ "error": "No query" })).unwrap_err(), "without a list of results");
    assert_eq!(run_search(json!({ "results": [], "unresponsive_engines": [] })), Ok(json!([])));
    let partial = run_search(json!({ "results": [{ "title": "Otters" }], "unresponsive_engines": failures }));
    assert_eq!(partial.unwrap()[0]["title"], "Otters");
}
