//! Tests that a later page runs the tools of a background turn whose page has closed.

use crate::support::{MockResponse, TestClient, TestHarness, model};
use margay::domain::Error;
use serde_json::{Value, json};
use std::{cell::Cell, rc::Rc};

/// Starts a background turn in which the model calls `navigate` and then `read` twice, each after one second. Returns
/// the page while it runs `navigate`.
fn start_turn(harness: &TestHarness) -> TestClient {
    let script = harness.install_script("a");
    harness.on_browser_call("tabs.get", |_| Ok(json!({ "id": 1 })));
    let responses = ["navigate", "read", "read"].map(|name| model::reply_with_tool_call(name, json!({})));
    harness.queue_responses(responses.map(|response| MockResponse { header_delay_ms: 1000, ..response }).into());
    let conversation = script.create_conversation(json!({ "background": true }));
    let tools = json!([{ "name": "navigate" }, { "name": "read", "timeoutMs": 500 }]);
    script.start_turn(&conversation, json!({ "content": "go" }), json!({ "tools": tools }));
    script.advance_time(1100);
    script
}

/// Gives `page` the tools `names`, which return "page 2", and returns the count of their runs.
fn provide_tools(page: &TestClient, names: &[&str]) -> Rc<Cell<usize>> {
    let (run_count, tools): (Rc<Cell<usize>>, Value) =
        (Rc::default(), names.iter().map(|name| json!({ "name": name })).collect());
    page.on_callback("listDelegatedTools", move |_| Some(Ok(tools.clone())));
    let counter = run_count.clone();
    page.on_callback("runDelegatedTool", move |_| {
        counter.update(|count| count + 1);
        Some(Ok(json!({ "text": "page 2", "attachments": [] })))
    });
    page.create_conversation(json!({}));
    run_count
}

fn open_other_tab(page: &TestClient) -> TestClient {
    let mut tab = page.open_another_tab();
    tab.sender["tab"]["id"] = 2.into();
    tab
}

/// Asserts that the turn has ended, and that the result of each tool call contains the text in `expected`.
#[track_caller]
fn assert_results(page: &TestClient, expected: [&str; 3]) {
    let messages = page.list_messages(&json!({ "id": "c" }));
    let messages = messages.as_array().unwrap();
    assert_eq!(messages.last().unwrap()["content"], "ok", "{messages:?}");
    let results: Vec<_> = messages.iter().filter(|message| message["role"] == "tool").collect();
    assert_eq!(results.len(), expected.len());
    for (result, expected) in results.iter().zip(expected) {
        assert!(result["content"].as_str().unwrap().contains(expected), "{expected} in {result}");
    }
}

#[test]
fn next_page_runs_later_calls_but_not_the_interrupted_call() {
    // The longer delay exceeds the tool's own timeout.
    for (load_delay_ms, should_attach) in [(0, false), (0, true), (20_000, false), (20_000, true)] {
        let harness = TestHarness::new();
        let next_page = start_turn(&harness).open_another_tab();
        harness.advance_time(load_delay_ms);
        let run_count = provide_tools(&next_page, &["navigate", "read"]);
        if should_attach {
            let reply = next_page.call_ok("conversation.attach", json!({ "conversation": { "id": "c" } }));
            assert_eq!(reply["content"], "ok");
        }
        next_page.advance_time(5000);
        assert_results(&next_page, ["was not run again", "page 2", "page 2"]);
        assert_eq!(run_count.get(), 2);
    }
}

#[test]
fn only_the_first_call_waits_for_a_page_that_never_opens() {
    let harness = TestHarness::new();
    let next_page = start_turn(&harness).open_another_tab();
    harness.advance_time(33_000);
    assert_results(&next_page, ["was not run again", "within 30 s", "within 30 s"]);
}

#[test]
fn other_script_or_private_window_does_not_take_over() {
    for is_private in [false, true] {
        let harness = TestHarness::new();
        let other_script = harness.install_script("b");
        let page = start_turn(&harness);
        let (reader, intruder) =
            (page.open_another_tab(), if is_private { page.open_private_tab() } else { other_script });
        drop(page);
        let run_count = provide_tools(&intruder, &["read"]);
        intruder.advance_time(40_000);
        assert_results(&reader, ["was not run again", "no page took over", "no page took over"]);
        assert_eq!(run_count.get(), 0);
    }
}

#[test]
fn already_open_tab_takes_over_only_after_create_or_if_the_first_tab_has_closed() {
    for is_tab_closed in [false, true] {
        let harness = TestHarness::new();
        let page = start_turn(&harness);
        let tab = open_other_tab(&page);
        let run_count = provide_tools(&tab, &["read"]);
        drop(page);
        tab.advance_time(10_000);
        assert_eq!(run_count.get(), 0);
        if is_tab_closed {
            harness.on_browser_call("tabs.get", |_| Err(Error::api("No tab with id: 1.")));
        } else {
            tab.create_conversation(json!({}));
        }
        tab.advance_time(5000);
        assert_results(&tab, ["was not run again", "page 2", "page 2"]);
    }
}

#[test]
fn tool_that_the_next_page_lacks_fails_without_a_wait() {
    let harness = TestHarness::new();
    let next_page = start_turn(&harness).open_another_tab();
    provide_tools(&next_page, &["navigate"]);
    next_page.advance_time(3000);
    assert_results(&next_page, ["was not run again", "does not provide", "does not provide"]);
}

#[test]
fn attach_resumes_with_the_tools_of_its_page_after_a_worker_restart() {
    let harness = TestHarness::new();
    let page = start_turn(&harness);
    let next_page = page.open_another_tab();
    harness.kill_worker();
    drop(page);
    let run_count = provide_tools(&next_page, &["navigate", "read"]);
    next_page.call_ok("conversation.attach", json!({ "conversation": { "id": "c" } }));
    assert_results(&next_page, ["may or may not have taken effect", "page 2", "page 2"]);
    assert_eq!(run_count.get(), 2);
}
