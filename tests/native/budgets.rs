//! Reservations, charges for unfinished requests, and the request limit of one turn.

use crate::support::{MockResponse, TestClient, TestHarness, model};
use serde_json::{Value, json};

/// About 10,000 tokens.
fn create_long_prompt() -> Value {
    json!({ "content": "word".repeat(10_000) })
}

fn start_ephemeral_turn(script: &TestClient, id: usize) -> u64 {
    let conversation = script.create_conversation(json!({ "id": id.to_string(), "ephemeral": true }));
    script.start_turn(&conversation, create_long_prompt(), json!({}))
}

fn create_harness_with_budget(tokens: u64) -> (TestHarness, TestClient) {
    let harness = TestHarness::new();
    harness.open_user_page().call_ok("usage.setBudget", json!({ "tokens": tokens }));
    let script = harness.install_script("a");
    (harness, script)
}

/// The request count and the input and output tokens of today's only row.
fn get_totals(harness: &TestHarness) -> [u64; 3] {
    let row = harness.open_user_page().call_ok("usage.report", json!({ "days": 1 }))["rows"][0].take();
    [&row["requests"], &row["usage"]["inputTokens"], &row["usage"]["outputTokens"]].map(|value| value.as_u64().unwrap())
}

fn delay_response(delay_ms: u64, input_tokens: usize) -> MockResponse {
    MockResponse {
        header_delay_ms: delay_ms,
        ..model::stream_with_usage(vec![json!({ "content": "ok" })], input_tokens)
    }
}

#[test]
fn concurrent_requests_overshoot_the_budget_by_less_than_one_request() {
    let (harness, script) = create_harness_with_budget(95_000);
    harness.set_server(|_, _| delay_response(8000, 10_000));
    let turns: Vec<_> = (0..50).map(|id| start_ephemeral_turn(&script, id)).collect();
    let errors: Vec<_> = turns.into_iter().map(|turn| script.wait_for_result(turn).err()).collect();
    assert!(errors[..10].iter().all(Option::is_none));
    assert!(errors[10..].iter().all(|error| error.as_ref().unwrap()["errorCode"] == "budget_exceeded"));
    assert_eq!(get_totals(&harness), [10, 100_000, 50]);
}

#[test]
fn a_reservation_delays_but_never_rejects_a_request_that_the_budget_covers() {
    let (harness, script) = create_harness_with_budget(1000);
    harness.set_server(|_, _| delay_response(1000, 10));
    let turns: Vec<_> = (0..20).map(|id| start_ephemeral_turn(&script, id)).collect();
    assert!(turns.into_iter().all(|turn| script.wait_for_result(turn).is_ok()));
    assert_eq!(script.filter_events("waiting")[0], json!({ "type": "waiting", "reason": "budget" }));
}

#[test]
fn a_request_that_waits_for_budget_can_be_cancelled_and_starts_when_the_budget_is_raised() {
    let (harness, script) = create_harness_with_budget(1000);
    harness.set_server(|_, _| delay_response(600_000, 10));
    let [_, cancelled, _] = [0, 1, 2].map(|id| start_ephemeral_turn(&script, id));
    script.advance_time(100);
    script.cancel_call(cancelled);
    assert_eq!(script.wait_for_result(cancelled).unwrap_err()["errorCode"], "cancelled");
    assert_eq!(harness.list_requests().len(), 1);
    harness.open_user_page().call_ok("usage.setBudget", json!({ "tokens": 1_000_000 }));
    script.advance_time(100);
    assert_eq!(harness.list_requests().len(), 2);
}

#[test]
fn a_request_that_is_cancelled_before_its_first_token_is_charged_its_prompt() {
    let (harness, script) = create_harness_with_budget(25_000);
    harness.set_server(|_, _| delay_response(60_000, 10));
    let error_codes = [0, 1, 2, 3].map(|id| {
        let turn = start_ephemeral_turn(&script, id);
        script.advance_time(100);
        script.cancel_call(turn);
        script.wait_for_result(turn).unwrap_err()["errorCode"].take()
    });
    assert_eq!(error_codes, ["cancelled", "cancelled", "cancelled", "budget_exceeded"]);
    assert!(matches!(get_totals(&harness), [3, 30_000..31_000, 0]));
}

#[test]
fn cancelled_anthropic_stream_is_charged_for_partial_output() {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "id": "m", "wire": "anthropic" }));
    let start = json!({ "type": "message_start", "message": { "usage": { "input_tokens": 77, "output_tokens": 1 } } });
    let delta = json!({ "type": "content_block_delta", "delta": { "text": "word".repeat(10_000) } });
    let chunks = vec![format!("data: {start}\n\ndata: {delta}\n\n").into(), b": ping\n\n".into()];
    harness.queue_responses(vec![MockResponse {
        status: 200,
        chunks,
        chunk_delay_ms: 1000,
        ..MockResponse::default()
    }]);
    let script = harness.install_script("a");
    let turn = start_ephemeral_turn(&script, 0);
    script.advance_time(1500);
    script.cancel_call(turn);
    assert_eq!(
        script.wait_for_result(turn).unwrap_err()["extra"]["usage"],
        json!({ "inputTokens": 77, "outputTokens": 10_000 })
    );
    assert_eq!(get_totals(&harness), [1, 77, 10_000]);
}

#[test]
fn each_truncated_attempt_is_charged_and_http_error_is_not() {
    let (harness, script) = create_harness_with_budget(1_000_000);
    let truncated_response = model::truncate_stream(model::reply_with_text("x"), 0);
    harness.queue_responses(vec![truncated_response.clone(), model::reply_with_error(429, "busy"), truncated_response]);
    let reply = script.wait_for_result(start_ephemeral_turn(&script, 0)).unwrap();
    let totals = get_totals(&harness);
    assert!(matches!(totals, [4, 20_010..21_000, 5]), "{totals:?}");
    assert_eq!(reply["usage"]["inputTokens"], totals[1]);
}

#[test]
fn retries_stop_when_budget_is_exhausted() {
    let (harness, script) = create_harness_with_budget(15_000);
    harness.set_server(|_, _| model::truncate_stream(model::reply_with_text("x"), 0));
    assert_eq!(script.wait_for_result(start_ephemeral_turn(&script, 0)).unwrap_err()["errorCode"], "budget_exceeded");
    assert_eq!(harness.list_requests().len(), 2);
}

#[test]
fn a_request_in_flight_stays_charged_when_the_worker_is_terminated() {
    let (harness, script) = create_harness_with_budget(1_000_000);
    harness.queue_responses(vec![delay_response(60_000, 10)]);
    let turn = start_ephemeral_turn(&script, 0);
    script.advance_time(1000);
    harness.kill_worker();
    script.wait_for_result(turn).unwrap();
    assert!(matches!(get_totals(&harness), [2, 10_010..10_500, 5]));
}

#[test]
fn the_reported_usage_replaces_the_stored_estimate() {
    let (harness, script) = create_harness_with_budget(1_000_000);
    harness.queue_responses(vec![delay_response(60_000, 10)]);
    script.wait_for_result(start_ephemeral_turn(&script, 0)).unwrap();
    harness.kill_worker();
    assert_eq!(get_totals(&harness), [1, 10, 5]);
}

/// A parent that delegates forever, to sub-agents that call a tool forever.
fn serve_endless_delegation(harness: &TestHarness) {
    harness.set_server(|request, _| match request.text.contains("for another assistant") {
        true => model::reply_with_tool_call("list_tasks", json!({})),
        false => model::reply_with_tool_call("agent", json!({ "prompt": "loop" })),
    });
}

#[test]
fn the_users_turn_pauses_every_fifty_requests_including_those_of_sub_agents() {
    let harness = TestHarness::new();
    serve_endless_delegation(&harness);
    let user = harness.open_user_page();
    let conversation = user.create_conversation(json!({}));
    let turn = user.start_turn(&conversation, json!({ "content": "go" }), json!({}));
    for (response, expected_count) in [("once", 50), ("no", 100)] {
        user.advance_time(60_000);
        assert_eq!(harness.list_requests().len(), expected_count);
        let window = harness.list_browser_calls("windows.create").pop().unwrap();
        let id = window[0]["url"].as_str().unwrap().split('#').nth(1);
        harness.open_user_page().call_ok("prompts.respond", json!({ "id": id, "answer": response }));
    }
    let error = user.wait_for_result(turn).unwrap_err();
    assert_eq!(
        (&error["errorCode"], &error["extra"]["usage"]["inputTokens"]),
        (&json!("max_iterations"), &json!(1000))
    );
    assert!(error["message"].as_str().unwrap().contains("100 model requests"));
    assert_eq!((harness.list_requests().len(), harness.count_prompts()), (100, 2));
    harness.queue_responses(Vec::new());
    user.send_message(&conversation, "continue").unwrap();
}

#[test]
fn user_task_stops_at_request_limit_when_prompt_times_out() {
    let harness = TestHarness::new();
    serve_endless_delegation(&harness);
    let user = harness.open_user_page();
    let task = user.call_ok("tasks.create", json!({ "name": "Loop", "crontab": "0 0 1 1 *", "prompt": "go" }));
    user.call_ok("tasks.runNow", json!({ "id": task["id"] }));
    harness.advance_time(3_600_000);
    let run = user.call_ok("tasks.runs", json!({ "id": task["id"] }))[0].take();
    assert_eq!(
        (&run["errorCode"], harness.list_requests().len(), harness.count_prompts()),
        (&json!("max_iterations"), 50, 1)
    );
}

#[test]
fn a_scripts_turn_is_limited_by_its_budget_and_never_prompts() {
    let (harness, script) = create_harness_with_budget(15 * 70);
    serve_endless_delegation(&harness);
    assert_eq!(
        script.send_message(&script.create_conversation(json!({})), "go").unwrap_err()["errorCode"],
        "budget_exceeded"
    );
    assert_eq!((harness.list_requests().len(), harness.count_prompts()), (70, 0));
}
