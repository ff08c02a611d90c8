//! Tests the limits that tests/e2e/limits.test.mjs does not cover, at and just above each boundary.

use crate::{
    mcp,
    support::{MockResponse, TestHarness},
};
use serde_json::{Value, json};

const MB: usize = 1 << 20;

/// Tries `limit + 1` first, to verify that a rejected attempt consumes no quota.
#[track_caller]
fn assert_size_limit(limit: usize, expected_message: &str, try_size: impl Fn(usize) -> Result<Value, Value>) {
    let error = try_size(limit + 1).map(drop).unwrap_err();
    assert!(error["message"].as_str().unwrap().contains(expected_message), "{error}");
    try_size(limit).unwrap();
}

#[track_caller]
fn assert_count_limit(limit: usize, expected_message: &str, add_item: impl Fn(usize) -> Result<Value, Value>) {
    (0..limit).for_each(|index| drop(add_item(index).unwrap()));
    let error = add_item(limit).unwrap_err();
    assert!(error["message"].as_str().unwrap().contains(expected_message), "{error}");
}

#[test]
fn script_is_limited_to_100_tasks() {
    let script = TestHarness::new().install_script_with_header("a", &["@grant CAT.agent.task"]);
    assert_count_limit(100, "100 tasks", |index| {
        script.call("tasks.create", json!({ "name": index.to_string(), "crontab": "0 0 1 1 *", "prompt": "p" }))
    });
}

#[test]
fn mcp_servers_are_limited_to_100() {
    let user = TestHarness::without_model().open_user_page();
    assert_count_limit(100, "100 MCP servers", |index| {
        let url = format!("https://mcp.test/{index}");
        user.call("mcp.add", json!({ "name": index.to_string(), "url": url, "enabled": false }))
    });
}

#[test]
fn mcp_list_is_limited_to_5000_items_100_pages_and_4_mb() {
    let (harness, user) = mcp::create_harness_with_mcp_server(json!([]));
    let list_tools_from_pages = |pages: Vec<Value>| {
        let mut pages = pages.into_iter();
        mcp::serve_mcp(&harness, move |request| {
            let response = mcp::create_result_response(request, pages.next().unwrap());
            MockResponse { chunks: vec![response.chunks.concat()], ..response }
        });
        mcp::list_tools(&user)
    };
    assert_size_limit(5000, "5000 tools", |count| {
        let tools: Value = (0..count).map(|index| json!({ "name": index.to_string() })).collect();
        list_tools_from_pages(vec![json!({ "tools": tools })])
    });
    assert_size_limit(100, "100 pages", |count| {
        list_tools_from_pages(
            (1..=count).map(|page| json!({ "nextCursor": (page < count).then_some("more") })).collect(),
        )
    });
    let create_page = |bytes| json!({ "tools": [{ "name": "t", "description": "x".repeat(bytes) }] });
    assert_size_limit(4 * MB, "4 MB", |bytes| {
        list_tools_from_pages(vec![create_page(bytes - create_page(0).to_string().len())])
    });
}

#[test]
fn script_values_are_limited_to_32_mb_including_keys() {
    let harness = TestHarness::without_model();
    let mut user = harness.open_user_page();
    user.target_script_id = Some(harness.install_script("a").get_script_id().into());
    assert_size_limit(32 * MB, "32 MB", |bytes| {
        user.call("values.add", json!({ "key": "k", "text": format!("\"{}\"", "x".repeat(bytes - 3)) }))
    });
}

#[test]
fn wiki_page_is_limited_to_16_mb() {
    let user = TestHarness::without_model().open_user_page();
    assert_size_limit(16 * MB, "16 MB", |bytes| {
        let content = format!("otter{}", " ".repeat(bytes - 5));
        user.call(
            "knowledge.write",
            json!({ "collection": { "space": "owner", "kind": "wiki" }, "name": "a", "content": content }),
        )
    });
}
