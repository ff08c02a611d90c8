//! Tests search failures that an engine's status code does not identify.

use crate::support::{MockResponse, TestHarness};
use serde_json::json;

#[test]
fn duckduckgo_captcha_page_is_an_error_and_an_empty_results_page_is_not() {
    let harness = TestHarness::new();
    harness.on_browser_call("margay.callOffscreen", |_| Ok(json!({ "result": [] })));
    let run_search = |html: &str| {
        harness.queue_responses(vec![MockResponse {
            status: 200,
            chunks: vec![html.into()],
            ..MockResponse::default()
        }]);
        harness.open_user_page().call("search.test", json!({ "engine": "duckduckgo" }))
    };
    let error = run_search(r#"<div class="anomaly-modal__title">"#).unwrap_err();
    assert!(error["message"].as_str().unwrap().contains("is limiting requests"), "{error}");
    assert_eq!(run_search(r#"<div class="no-results">anomaly-modal</div>"#), Ok(json!([])));
}

#[test]
fn brave_query_over_the_limit_is_rejected_before_it_is_sent() {
    let harness = TestHarness::new();
    harness.open_user_page().call_ok("search.save", json!({ "engine": "brave", "apiKey": "KEY" }));
    let script = harness.install_script("a");
    harness.grant_permission(&script, "web_search", "api.search.brave.com");
    let conversation = script.create_conversation(json!({}));
    for query in ["word ".repeat(51), "猫".repeat(401)] {
        let result = harness.run_tool(&script, &conversation, "web_search", json!({ "query": query }));
        assert!(result.to_string().contains("at most 400 characters"), "{result}");
    }
    assert!(harness.list_requests().iter().all(|request| !request.url.contains("brave")));
}
