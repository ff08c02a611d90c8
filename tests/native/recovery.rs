//! Property test: after any sequence of injected faults, the next request is valid in every API format.

use crate::support::{MockResponse, TestHarness, create_seeded_config, model};
use proptest::prelude::*;
use serde_json::{Value, json};
use std::collections::HashSet;

#[derive(Clone, Debug)]
enum InjectedFault {
    None,
    Cancel(u64),
    Restart(u64),
    CloseTab(u64),
    RestartAndCloseTab(u64),
}

fn create_fault_strategy() -> impl Strategy<Value = InjectedFault> {
    (0..5, 0..40_u64).prop_map(|(kind, delay_ms)| {
        [
            InjectedFault::None,
            InjectedFault::Cancel(delay_ms),
            InjectedFault::Restart(delay_ms),
            InjectedFault::CloseTab(delay_ms),
            InjectedFault::RestartAndCloseTab(delay_ms),
        ][kind as usize]
            .clone()
    })
}

fn create_response(kind: u8) -> MockResponse {
    let create_two_calls = || model::reply_with_tool_calls(&[("t", json!({ "n": 1 })), ("t", json!({ "n": 2 }))]);
    match kind {
        0 => model::reply_in_chunks(&["one ", "two ", "three"]),
        1 => model::reply_with_text(""),
        2 | 3 => create_two_calls(),
        4 => model::truncate_stream(create_two_calls(), 1),
        5 => model::truncate_stream(model::reply_in_chunks(&["half", " more"]), 1),
        6 => model::reply_with_error(400, "no"),
        7 => model::reply_with_error(400, "context_length_exceeded"),
        8 => model::stream_deltas(vec![
            json!({ "tool_calls": [{ "id": "x", "function": { "name": "t", "arguments": "{\"n\":" } }] }),
        ]),
        _ => model::stream_with_usage(vec![json!({ "content": "full" })], 1_000_000),
    }
}

#[derive(Debug, PartialEq)]
enum RequestItem {
    Text { is_from_user: bool },
    Call(String),
    Result(String),
}

/// Flattens the request `body`, and validates each part against the rules of `api_format`.
fn flatten_request(api_format: &str, body: &Value) -> Vec<RequestItem> {
    let to_list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let to_text = |value: &Value| value.as_str().unwrap().to_owned();
    let create_text_item = |content: &Value, role: &Value| {
        assert!(!content.as_str().unwrap().trim().is_empty(), "empty text in {body}");
        RequestItem::Text { is_from_user: role == "user" }
    };
    let assert_json_object =
        |arguments: &Value| assert!(serde_json::from_str::<Value>(arguments.as_str().unwrap()).unwrap().is_object());
    let mut items = Vec::new();
    let key = match api_format {
        "responses" => "input",
        "gemini" => "contents",
        _ => "messages",
    };
    let messages = to_list(&body[key]);
    if matches!(api_format, "anthropic" | "gemini") {
        assert!(messages.windows(2).all(|pair| pair[0]["role"] != pair[1]["role"]), "roles must alternate in {body}");
    }
    for message in messages.iter().filter(|message| message["role"] != "system") {
        let role = &message["role"];
        if role == "tool" || message["type"] == "function_call_output" {
            items.push(RequestItem::Result(to_text(message.get("tool_call_id").unwrap_or(&message["call_id"]))));
            continue;
        }
        if message["content"].is_string() && (message["content"] != "" || message.get("tool_calls").is_none()) {
            items.push(create_text_item(&message["content"], role));
        }
        for part in to_list(&message["content"])
            .iter()
            .chain(&to_list(&message["parts"]))
            .chain(&to_list(&message["tool_calls"]))
            .chain([message])
        {
            if let Some(content) = part.get("text") {
                items.push(create_text_item(content, role));
            } else if let Some(function) = part.get("function") {
                assert_json_object(&function["arguments"]);
                items.push(RequestItem::Call(to_text(&part["id"])));
            } else if part["type"] == "function_call" {
                assert_json_object(&part["arguments"]);
                items.push(RequestItem::Call(to_text(&part["call_id"])));
            } else if part["type"] == "tool_use" {
                assert!(part["input"].is_object());
                items.push(RequestItem::Call(to_text(&part["id"])));
            } else if part["type"] == "tool_result" {
                items.push(RequestItem::Result(to_text(&part["tool_use_id"])));
            } else if let Some(call) = part.get("functionCall") {
                items.push(RequestItem::Call(to_text(&call["name"])));
            } else if let Some(response) = part.get("functionResponse") {
                items.push(RequestItem::Result(to_text(&response["name"])));
            }
        }
    }
    items
}

fn assert_valid_request(api_format: &str, body: &Value) {
    let items = flatten_request(api_format, body);
    assert_eq!(items.first(), Some(&RequestItem::Text { is_from_user: true }), "{body}");
    assert!(matches!(items.last(), Some(RequestItem::Text { is_from_user: true } | RequestItem::Result(_))), "{body}");
    let (mut pending_call_ids, mut seen_call_ids) = (Vec::new(), HashSet::new());
    for item in items {
        match item {
            RequestItem::Call(id) => {
                assert!(api_format == "gemini" || seen_call_ids.insert(id.clone()), "duplicate tool call id in {body}");
                pending_call_ids.push(id);
            }
            RequestItem::Result(id) => assert_eq!(pending_call_ids.remove(0), id, "{body}"),
            RequestItem::Text { .. } => assert!(pending_call_ids.is_empty(), "tool call without a result in {body}"),
        }
    }
    assert!(pending_call_ids.is_empty(), "tool call without a result in {body}");
}

proptest! {
    #![proptest_config(create_seeded_config(60))]

    #[test]
    fn next_request_is_valid_in_every_api_format(
        faults in prop::collection::vec(create_fault_strategy(), 1..7),
        response_kinds in prop::collection::vec(0..10_u8, 24),
    ) {
        let harness = TestHarness::new();
        for api_format in ["anthropic", "responses", "gemini"] {
            harness.add_model(json!({ "id": api_format, "wire": api_format, "contextWindow": 10_000_000 }));
        }
        harness.set_server(move |request, request_index| match request.text.contains("<transcript>") {
            true => model::reply_with_text("GIST"),
            false => create_response(response_kinds[request_index % response_kinds.len()]),
        });
        let mut script = harness.install_script("a");
        let conversation = script.create_conversation(json!({ "maxIterations": 2 }));
        let options = json!({ "tools": [{ "name": "t" }] });
        for fault in faults {
            script.on_tool(|_| "result".into());
            let turn = script.start_turn(&conversation, json!({ "content": "go" }), options.clone());
            if let InjectedFault::Cancel(delay_ms) | InjectedFault::Restart(delay_ms) | InjectedFault::CloseTab(delay_ms) | InjectedFault::RestartAndCloseTab(delay_ms) = fault {
                script.advance_time(delay_ms);
            }
            match fault {
                InjectedFault::Cancel(_) => script.cancel_call(turn),
                InjectedFault::Restart(_) | InjectedFault::RestartAndCloseTab(_) => harness.kill_worker(),
                _ => {}
            }
            match fault {
                InjectedFault::CloseTab(_) | InjectedFault::RestartAndCloseTab(_) => script = script.open_another_tab(),
                _ => drop(script.wait_for_result(turn)),
            }
        }
        harness.advance_time(60_000);
        for request in harness.list_requests() {
            assert_valid_request("openai", &request.parse_json());
        }
        for api_format in ["anthropic", "responses", "gemini"] {
            harness.set_server(|_, _| model::reply_with_error(400, "seen"));
            script.send_message_with_options(&conversation, "next", json!({ "model": api_format, "tools": options["tools"] })).unwrap_err();
            assert_valid_request(api_format, &harness.get_last_request().parse_json());
        }
    }
}
