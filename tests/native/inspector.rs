//! Tests the Inspector's request log and the usage report.

use crate::support::{API_KEY, MockResponse, TestHarness, model};
use serde_json::{Map, Value, json};
use std::{cell::RefCell, rc::Rc};

/// Installs an in-memory `storage.session`, and returns its items.
pub fn fake_session_storage(harness: &TestHarness) -> Rc<RefCell<Map<String, Value>>> {
    let items: Rc<RefCell<Map<String, Value>>> = Rc::default();
    let [get_items, set_items, remove_items] = [(); 3].map(|()| items.clone());
    harness.on_browser_call("storage.session.get", move |_| Ok(get_items.borrow().clone().into()));
    harness.on_browser_call("storage.session.set", move |arguments| {
        set_items.borrow_mut().extend(arguments[0].as_object().unwrap().clone());
        Ok(Value::Null)
    });
    harness.on_browser_call("storage.session.remove", move |arguments| {
        remove_items.borrow_mut().retain(|key, _| !arguments[0].as_array().unwrap().contains(&json!(key)));
        Ok(Value::Null)
    });
    items
}

fn list_exchanges(harness: &TestHarness) -> Vec<Value> {
    serde_json::from_value(harness.open_user_page().call_ok("inspector.list", json!({}))).unwrap()
}

fn get_request(harness: &TestHarness, exchange: &Value) -> Value {
    harness.open_user_page().call_ok("inspector.request", json!({ "id": exchange["id"] }))
}

fn get_response(harness: &TestHarness, exchange: &Value) -> Value {
    harness.open_user_page().call_ok("inspector.response", json!({ "id": exchange["id"] }))
}

#[test]
fn request_is_logged_verbatim_and_persisted_after_turn() {
    let harness = TestHarness::new();
    let storage = fake_session_storage(&harness);
    let script = harness.install_script("S");
    harness.queue_responses(vec![model::reply_with_error(503, "busy"), model::reply_with_text("Hi")]);
    script.send_message(&script.create_conversation(json!({})), "Hello").unwrap();
    assert!(storage.borrow().is_empty());

    harness.advance_time(3000);
    harness.kill_worker();
    let exchanges = list_exchanges(&harness);
    assert_eq!(exchanges.iter().map(|exchange| &exchange["status"]).collect::<Vec<_>>(), ["done", "retried"]);
    assert_eq!(exchanges[0]["usage"]["outputTokens"], 5);
    assert!(exchanges[0]["firstOutputMs"].as_u64().unwrap() <= exchanges[0]["durationMs"].as_u64().unwrap());
    let logged_request = get_request(&harness, &exchanges[0]);
    assert_eq!(logged_request["body"], harness.get_last_request().text);
    assert_eq!(logged_request["url"], harness.get_last_request().url);

    harness.open_user_page().call_ok("inspector.clear", json!({}));
    assert_eq!(Value::from(storage.take()), json!({ "inspector": "[]" }));
}

#[test]
fn secrets_are_redacted_in_responses_and_storage() {
    let harness = TestHarness::without_model();
    let storage = fake_session_storage(&harness);
    let base_url = "https://llm.test/Path9Token/plaintoken/v1?sig=query-token";
    harness.add_model(json!({ "id": "m", "baseUrl": base_url, "headers": { "X-Org": "header-token", "X-Pin": "7" } }));
    let script = harness.install_script("S");
    harness.queue_responses(vec![model::reply_with_error(400, "No Path9Token for header-token")]);
    script.send_message(&script.create_conversation(json!({})), format!("My key is {API_KEY}")).unwrap_err();

    let exchange = list_exchanges(&harness).remove(0);
    let logged_request = get_request(&harness, &exchange);
    assert_eq!(logged_request["url"], "https://llm.test/[hidden]/[hidden]/v1/chat/completions?sig=[hidden]");
    assert!(logged_request["headers"].as_array().unwrap().contains(&json!(["X-Pin", "[hidden]"])));
    harness.advance_time(3000);
    assert_eq!(storage.borrow().len(), 3);
    let logged_text = format!("{exchange}{logged_request}{:?}", storage.borrow());
    for secret in [API_KEY, "Path9Token", "plaintoken", "query-token", "header-token"] {
        assert!(!logged_text.contains(secret), "{secret}");
    }
}

#[test]
fn common_words_in_header_or_key_are_not_redacted_from_body() {
    let harness = TestHarness::without_model();
    fake_session_storage(&harness);
    harness.add_model(json!({ "apiKey": "ollama", "headers": { "X-Direct": "true", "X-Title": "Margay" } }));
    let script = harness.install_script("S");
    script.send_message(&script.create_conversation(json!({})), "Can Margay use ollama?").unwrap();
    assert_eq!(get_request(&harness, &list_exchanges(&harness)[0])["body"], harness.get_last_request().text);
}

#[test]
fn oldest_requests_are_evicted_and_oversized_body_is_truncated() {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "id": "m", "contextWindow": 10_000_000 }));
    let storage = fake_session_storage(&harness);
    let script = harness.install_script("S");
    for id in ["a", "b", "c"] {
        script.send_message(&script.create_conversation(json!({ "id": id })), "x ".repeat(1_200_000)).unwrap();
        harness.advance_time(3000);
    }
    let exchanges = list_exchanges(&harness);
    assert_eq!((exchanges.len(), storage.borrow().len()), (2, 5));
    assert_eq!(get_request(&harness, &exchanges[0])["cut"], true);
}

#[test]
fn each_attempt_has_its_status_headers_response_and_stop_reason() {
    let harness = TestHarness::new();
    fake_session_storage(&harness);
    let script = harness.install_script("S");
    let headers = vec![("retry-after".into(), "3".into()), ("x-request-id".into(), "req-7".into())];
    let rate_limited = MockResponse { headers, ..model::reply_with_error(429, "slow down") };
    harness.queue_responses(vec![rate_limited, model::reply_with_finish_reason("Partial", "content_filter")]);
    script.send_message(&script.create_conversation(json!({})), "Hello").unwrap();
    harness.advance_time(3000);
    harness.kill_worker();

    let [filtered, retried] = &list_exchanges(&harness)[..] else { panic!("expected two attempts") };
    assert_eq!((&retried["status"], &retried["httpStatus"]), (&json!("retried"), &json!(429)));
    assert!(retried["error"].as_str().unwrap().contains("slow down"));
    let response = get_response(&harness, retried);
    assert_eq!(response["headers"], json!([["retry-after", "3"], ["x-request-id", "req-7"]]));
    assert_eq!(response["body"], r#"{"error":{"message":"slow down"}}"#);
    assert_eq!([&filtered["status"], &filtered["stopReason"]], ["incomplete", "content_filter"]);
    assert_eq!(get_response(&harness, filtered)["text"], "Partial");
}

#[test]
fn proxy_error_page_and_unknown_url_are_logged() {
    let harness = TestHarness::without_model();
    fake_session_storage(&harness);
    harness.add_model(json!({ "id": "m", "baseUrl": "https://llm.test/Path9Token/opnai/v11/chat/completions" }));
    let script = harness.install_script("S");
    let conversation = script.create_conversation(json!({}));
    let page = "<html><title>Blocked</title>Category: AI services</html>";
    let blocked_response = MockResponse { status: 403, chunks: vec![page.into()], ..MockResponse::default() };
    harness.queue_responses(vec![blocked_response, model::reply_with_error(404, "Not found")]);
    let message = script.send_message(&conversation, "Hello").unwrap_err()["message"].to_string();
    assert!(message.contains("proxy or firewall") && !message.contains("key"), "{message}");
    assert_eq!(get_response(&harness, &list_exchanges(&harness)[0])["body"], page);
    script.send_message(&conversation, "Hello").unwrap_err();
    let expected_url = "https://llm.test/[hidden]/opnai/v11/chat/completions";
    assert_eq!(get_response(&harness, &list_exchanges(&harness)[0])["unknownUrl"], expected_url);
}

#[test]
fn a_cancelled_request_and_one_over_budget_have_their_own_status() {
    let harness = TestHarness::new();
    fake_session_storage(&harness);
    harness.open_user_page().call_ok("usage.setBudget", json!({ "tokens": 10 }));
    harness.set_server(|_, _| MockResponse { header_delay_ms: 60_000, ..model::reply_with_text("late") });
    let script = harness.install_script("S");
    let conversation = script.create_conversation(json!({}));
    let turn = script.start_turn(&conversation, json!({ "content": "Hello" }), json!({}));
    script.advance_time(100);
    script.cancel_call(turn);
    script.wait_for_result(turn).unwrap_err();
    (0..3).for_each(|_| drop(script.send_message(&conversation, "Again").unwrap_err()));

    let [unsent, cancelled] = &list_exchanges(&harness)[..] else {
        panic!("expected the repeated rejections as one entry")
    };
    assert_eq!((&cancelled["status"], &cancelled["isUsageEstimated"]), (&json!("cancelled"), &json!(true)));
    assert_eq!((&unsent["status"], get_request(&harness, unsent)), (&json!("unsent"), Value::Null));
    assert!(unsent["error"].as_str().unwrap().contains("budget of 10 tokens"));
}

#[test]
fn long_response_is_truncated_in_middle_without_partial_secrets() {
    for padding_length in 0..API_KEY.len() {
        let harness = TestHarness::new();
        fake_session_storage(&harness);
        let script = harness.install_script("S");
        let text = format!("START{} {}END", "_".repeat(padding_length), format!("{API_KEY} ").repeat(3000));
        let headers = vec![("x-echo".into(), format!("Bearer {API_KEY}")), ("x-session-token".into(), "sk-new".into())];
        harness.queue_responses(vec![MockResponse { headers, ..model::reply_with_text(&text) }]);
        script.send_message(&script.create_conversation(json!({})), "Hello").unwrap();
        let response = get_response(&harness, &list_exchanges(&harness)[0]);
        let body = response["body"].as_str().unwrap();
        assert!(body.contains("START") && body.contains("END") && body.len() < 17_000);
        assert!(!response.to_string().contains("sk-") && !response.to_string().contains("789"), "{padding_length}");
    }
}

#[test]
fn private_window_requests_are_not_logged() {
    let harness = TestHarness::new();
    let mut script = harness.install_script("S");
    script.sender["tab"]["incognito"] = true.into();
    script.send_message(&script.create_conversation(json!({})), "Hello").unwrap();
    assert!(list_exchanges(&harness).is_empty());
}

#[test]
fn usage_report_covers_requested_days() {
    let harness = TestHarness::new();
    let script = harness.install_script("S");
    let conversation = script.create_conversation(json!({}));
    for _ in 0..3 {
        harness.advance_time(86_400_000);
        script.send_message(&conversation, "Hello").unwrap();
    }
    let report = harness.open_user_page().call_ok("usage.report", json!({ "days": 2 }));
    let today = report["today"].as_u64().unwrap();
    let days: Vec<_> = report["rows"].as_array().unwrap().iter().map(|row| row["day"].as_u64().unwrap()).collect();
    assert_eq!(days, [today - 1, today]);
}
