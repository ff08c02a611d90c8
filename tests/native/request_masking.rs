//! Tests that masking scans text before encoding, and covers the entire request.

use crate::{
    masking::{CARD_NUMBER, EMAIL, assert_never_sent, create_harness_with_echo_skill},
    skill_calls::{add_global_skill, extract_compiled_template, join_role_messages},
    skill_inputs::{create_page_block, upload_file},
    support::{MockResponse, TestHarness, list_contents, model},
};
use serde_json::{Value, json};

fn enable_all_input_masking(harness: &TestHarness) {
    let rules = json!({ "patterns": [{ "name": "staff", "regex": r"\bEMP-\d{6}\b" }, { "name": "pin", "regex": "(?m)^pin: .*" }] });
    harness.open_user_page().call_ok("masking.save", json!({ "coverage": "allInput", "rules": rules }));
}

#[test]
fn unresolved_slash_input_is_masked_with_its_attachments() {
    let (harness, script, _) = create_harness_with_echo_skill(json!({}));
    add_global_skill(&harness, "deleted", "{{text}}");
    harness.open_user_page().call_ok("skills.remove", json!({ "id": "deleted" }));
    harness.open_user_page().call_ok(
        "skills.create",
        json!({ "slug": "disabled", "template": "x", "scope": "global", "isEnabled": false }),
    );
    harness.open_user_page().call_ok("skills.create", json!({ "slug": "invisible", "template": "x" }));
    let names = ["/ecko", "/deleted", "/disabled", "/invisible", "/rag_search", " ／翻译", "/echo:", "/clear"];
    for name in names.into_iter().chain(["/ echo", "/", "、echo", "\\echo", " ＼翻译", "\u{200E}/ecko"]) {
        let (conversation, text) = (script.create_conversation(json!({ "id": null })), format!("{name} {CARD_NUMBER}"));
        // On a branch, a command is plain text.
        script.send_message_with_options(&conversation, &*text, json!({ "parentId": "" })).unwrap();
        assert_eq!(join_role_messages(&harness.get_last_request(), "user"), format!("{name} [CARD_1]"));
        assert_eq!(list_contents(&script.list_messages(&conversation))[0], text);
    }
    let conversation = script.create_conversation(json!({ "id": null }));
    let attachments = [create_page_block("text", EMAIL), upload_file(&script, "a.txt", "text/plain", b"13800138000")];
    script.send_message_with_options(&conversation, "/ecko", json!({ "attachments": attachments })).unwrap();
    assert!(harness.get_last_request().text.contains("[PHONE_1]"));
    assert_never_sent(&harness, &["1111", "li.na", "13800138000"]);
}

#[test]
fn a_page_and_a_json_tool_result_are_scanned_before_their_encoding() {
    let (harness, script, conversation) = create_harness_with_echo_skill(json!({}));
    enable_all_input_masking(&harness);
    harness.queue_responses(vec![model::reply_with_tool_call("look", json!({}))]);
    script.on_tool(|_| json!({ "rows": "id\tEMP-654321\npin: 99\nlast row" }).to_string());
    let page = create_page_block("text", "pin: 77\nEMP-123456 works here");
    script.send_message_with_options(&conversation, json!([page]), json!({ "tools": [{ "name": "look" }] })).unwrap();
    let request = harness.get_last_request();
    assert!(request.text.contains(r"[PIN_1]\\n[STAFF_1] works here"), "{}", request.text);
    assert_eq!(join_role_messages(&request, "tool"), r#"{"rows":"id\t[STAFF_2]\n[PIN_2]\nlast row"}"#);
    assert_eq!(script.list_messages(&conversation)[0]["content"], json!([page]));
}

#[test]
fn newly_detected_value_is_masked_in_previous_messages() {
    let (harness, script, conversation) =
        create_harness_with_echo_skill(json!({ "system": format!("The user is {EMAIL}") }));
    let arguments = json!({ "to": EMAIL, "card": 4111111111111111_u64 });
    let mut deltas =
        vec![json!({ "reasoning_content": format!("Mail {EMAIL}"), "content": format!("Paying {CARD_NUMBER}") })];
    deltas.extend(model::create_tool_call_deltas(&[("pay", arguments)]));
    harness.queue_responses(vec![model::stream_deltas(deltas)]);
    script.on_tool(|_| "https://shop.test/?receipt=li.na%40example.org".into());
    let parameters = json!({ "type": "object", "properties": { "to": { "enum": [EMAIL] } } });
    let options =
        json!({ "tools": [{ "name": "pay", "description": format!("Pays {EMAIL}"), "parameters": parameters }] });
    let file = upload_file(&script, "cards.csv", "text/csv", b"4111-1111-1111-1111");
    let blocks = json!([{ "type": "text", "text": format!("Pay {EMAIL}") }, file, create_page_block("text", &format!("a\n{CARD_NUMBER}"))]);
    script.send_message_with_options(&conversation, blocks, options.clone()).unwrap();
    assert!(harness.get_last_request().text.contains(CARD_NUMBER));
    let (history, request_count) = (script.list_messages(&conversation), harness.list_requests().len());

    script.send_message_with_options(&conversation, format!("/echo {CARD_NUMBER} {EMAIL}"), options.clone()).unwrap();
    harness.kill_worker();
    script.send_message_with_options(&conversation, "again", options).unwrap();
    let [first, second] = &harness.list_requests()[request_count..] else { panic!("expected two requests") };
    assert!(!first.text.contains("1111") && !first.text.contains("li.na"), "{}", first.text);
    let (first, second) = (first.parse_json(), second.parse_json());
    let sent_arguments = first["messages"][2]["tool_calls"][0]["function"]["arguments"].as_str().unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(sent_arguments).unwrap(),
        json!({ "to": "[EMAIL_1]", "card": "[CARD_3]" })
    );
    // The prefix stays the same after a restart, so the provider's cache still hits.
    assert!(second["messages"].as_array().unwrap().starts_with(first["messages"].as_array().unwrap()));
    assert_eq!(script.list_messages(&conversation).as_array().unwrap()[..4], history.as_array().unwrap()[..]);

    for _ in 0..7 {
        script.send_message(&conversation, "word ".repeat(900)).unwrap();
    }
    let later_requests = &harness.list_requests()[request_count..];
    assert!(later_requests.iter().any(|request| request.text.contains("<transcript>")), "expected a summary request");
    assert!(later_requests.iter().all(|request| !request.text.contains("1111") && !request.text.contains("li.na")));
}

#[test]
fn newly_detected_value_is_masked_in_existing_summary() {
    let (harness, script, conversation) = create_harness_with_echo_skill(json!({}));
    harness.set_server(|request, _| {
        model::reply_with_text(if request.text.contains("<transcript>") { EMAIL } else { "ok" })
    });
    while !harness.list_requests().iter().any(|request| request.text.contains("<transcript>")) {
        script.send_message(&conversation, "word ".repeat(900)).unwrap();
    }
    script.send_message(&conversation, format!("/echo {EMAIL}")).unwrap();
    assert!(join_role_messages(&harness.get_last_request(), "user").contains("Carry on from it.\n\n[EMAIL_1]"));
}

#[test]
fn a_value_is_masked_in_the_template_and_the_response_schema() {
    let (harness, script, conversation) = create_harness_with_echo_skill(json!({}));
    add_global_skill(&harness, "mail", &format!("Copy {EMAIL} and boss@example.org: {{{{text}}}}"));
    harness.set_server(|_, _| model::reply_with_text(r#"{"to":"[EMAIL_1]"}"#));
    let schema = json!({ "type": "object", "properties": { "to": { "enum": [EMAIL] } } });
    let reply = script
        .send_message_with_options(&conversation, format!("/mail {EMAIL}"), json!({ "responseSchema": schema }))
        .unwrap();
    assert_eq!(
        extract_compiled_template(&harness.get_last_request()).unwrap(),
        "Copy [EMAIL_1] and boss@example.org: [EMAIL_1]"
    );
    assert_eq!(reply["data"], json!({ "to": EMAIL }));
    assert_never_sent(&harness, &["li.na"]);
    enable_all_input_masking(&harness);
    script.send_message(&conversation, "/mail hi").unwrap();
    assert_eq!(extract_compiled_template(&harness.get_last_request()).unwrap(), "Copy [EMAIL_1] and [EMAIL_2]: hi");
}

#[test]
fn value_detected_in_later_attachment_is_masked_throughout_request() {
    let (harness, script, conversation) = create_harness_with_echo_skill(json!({ "system": "Account 536904399" }));
    enable_all_input_masking(&harness);
    let first = upload_file(&script, "536904399.txt", "text/plain", b"id 536904399");
    let second = upload_file(&script, "b.txt", "text/plain", b"SSN: 536904399");
    script
        .send_message_with_options(&conversation, "Is 536904399 valid?", json!({ "attachments": [first, second] }))
        .unwrap();
    assert_eq!(harness.get_last_request().text.matches("[SSN_1]").count(), 5);
}

fn create_signed_response(signature: &str) -> MockResponse {
    let events = [
        json!({ "type": "message_start", "message": { "usage": { "input_tokens": 1 } } }),
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "thinking", "thinking": "" } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "signature_delta", "signature": signature } }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "content_block_start", "index": 1, "content_block": { "type": "text", "text": "" } }),
        json!({ "type": "content_block_delta", "index": 1, "delta": { "type": "text_delta", "text": "ok" } }),
        json!({ "type": "content_block_stop", "index": 1 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": { "output_tokens": 1 } }),
        json!({ "type": "message_stop" }),
    ];
    let format_event = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()).into();
    MockResponse { status: 200, chunks: events.iter().map(format_event).collect(), ..MockResponse::default() }
}

#[test]
fn only_the_signatures_of_a_history_that_masking_has_changed_are_dropped() {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "wire": "anthropic" }));
    add_global_skill(&harness, "echo", "{{text}}");
    harness.queue_responses(
        ["SIGNATURE-A", "SIGNATURE-B", "SIGNATURE-C", "SIGNATURE-D"].map(create_signed_response).into(),
    );
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({ "id": null }));
    let send_and_find_signatures = |text: &str| {
        script.send_message(&conversation, text).unwrap();
        ["SIGNATURE-A", "SIGNATURE-B", "SIGNATURE-C"]
            .map(|signature| harness.get_last_request().text.contains(signature))
    };
    send_and_find_signatures(EMAIL);
    assert_eq!(send_and_find_signatures(&format!("/echo {CARD_NUMBER}")), [true, false, false]);
    assert_eq!(send_and_find_signatures(&format!("/echo {EMAIL}")), [false, false, false]);
    assert_eq!(send_and_find_signatures("next"), [false, false, true]);
}

#[test]
fn an_escaped_placeholder_is_restored_and_its_value_is_listed_for_the_renderer() {
    let (harness, script, conversation) = create_harness_with_echo_skill(json!({}));
    harness.queue_responses(vec![model::reply_in_chunks(&["To \\", "[EMAIL\\", "_1\\] or [EMAIL\\_1]"])]);
    let reply = script.send_message(&conversation, "/echo _a_b_@example.com").unwrap();
    assert_eq!(reply["content"], "To _a_b_@example.com or _a_b_@example.com");
    let deltas = script.filter_events("content_delta");
    assert_eq!(reply["content"], deltas.iter().map(|delta| delta["content"].as_str().unwrap()).collect::<String>());
    assert_eq!(deltas.last().unwrap()["restoredValues"], json!(["_a_b_@example.com"]));
    assert_eq!(script.list_messages(&conversation)[1]["restoredValues"], json!(["_a_b_@example.com"]));
}

#[test]
fn a_utf16_attachment_is_masked_once_decoded() {
    let (harness, script, conversation) = create_harness_with_echo_skill(json!({}));
    let encode_utf16 =
        |text: String| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let previous_file =
        upload_file(&script, "earlier.txt", "text/plain", &encode_utf16(format!("Earlier {CARD_NUMBER}")));
    script.send_message(&conversation, json!([previous_file])).unwrap();
    let input = upload_file(&script, "input.txt", "text/plain", &encode_utf16(format!("Input {CARD_NUMBER}")));
    script.send_message_with_options(&conversation, "/echo", json!({ "attachments": [input] })).unwrap();
    assert_eq!(extract_compiled_template(&harness.get_last_request()).unwrap(), "Input [CARD_1]");
    assert!(harness.get_last_request().text.contains("Earlier [CARD_1]"));
}

#[test]
fn a_sub_agent_masks_a_value_throughout_its_own_requests() {
    let (harness, script, conversation) = create_harness_with_echo_skill(json!({}));
    enable_all_input_masking(&harness);
    script.call_ok("files.write", json!({ "path": "a.txt", "content": "SSN: 536904399" }));
    harness.queue_responses(vec![
        model::reply_with_tool_call("agent", json!({ "prompt": "Look up 536904399" })),
        model::reply_with_tool_call("opfs_read", json!({ "path": "a.txt" })),
    ]);
    script.send_message(&conversation, "go").unwrap();
    let [_, _, sub_agent, parent] = &harness.list_requests()[..] else { panic!("expected four requests") };
    assert_eq!(join_role_messages(sub_agent, "user"), "Look up [SSN_1]");
    assert!(!parent.text.contains("536904399"), "{}", parent.text);
}
