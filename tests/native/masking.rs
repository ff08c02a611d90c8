//! Tests which values are masked in requests under each setting.

use crate::{
    skill_calls::{add_global_skill, extract_compiled_template, send_and_extract_template},
    support::{RecordedRequest, TestClient, TestHarness, list_contents, model},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

pub const CARD_NUMBER: &str = "4111 1111 1111 1111";
pub const EMAIL: &str = "li.na@example.org";

pub fn create_harness_with_echo_skill(options: Value) -> (TestHarness, TestClient, Value) {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "contextWindow": 4000 }));
    add_global_skill(&harness, "echo", "{{text}}");
    let script = harness.install_script("a");
    let conversation = script.create_conversation(options);
    (harness, script, conversation)
}

#[track_caller]
pub fn assert_never_sent(harness: &TestHarness, fragments: &[&str]) {
    for (request, fragment) in
        harness.list_requests().iter().flat_map(|request| fragments.iter().map(move |f| (request, f)))
    {
        assert!(!request.text.to_lowercase().contains(fragment), "{fragment} in {}", request.text);
    }
}

#[test]
fn masked_value_is_masked_in_later_requests_in_every_format() {
    let (harness, script, conversation) =
        create_harness_with_echo_skill(json!({ "system": format!("The user is {EMAIL}") }));
    harness.queue_responses(vec![
        model::reply_in_chunks(&["Got [CA", "RD_1]"]),
        model::reply_with_tool_call("look", json!({})),
    ]);
    let reply = script.send_message(&conversation, format!("/echo {CARD_NUMBER} {EMAIL} 8613800138000")).unwrap();
    assert_eq!(reply["content"], format!("Got {CARD_NUMBER}"));
    harness.kill_worker();
    script.on_tool(|_| json!({ "card": "4111-1111-1111-1111" }).to_string());
    let variant_text = "4111111111111111, ４１１１ 11 11\n11111111, LI.NA@Example.org or 138 0013 8000?";
    script.send_message_with_options(&conversation, variant_text, json!({ "tools": [{ "name": "look" }] })).unwrap();
    script.wait_for_result(script.start_turn(&conversation, json!({ "regenerate": null }), json!({}))).unwrap();
    for _ in 0..7 {
        script.send_message(&conversation, "word ".repeat(900)).unwrap();
    }
    assert!(
        harness.list_requests().iter().any(|request| request.text.contains("<transcript>")),
        "expected a summary request"
    );
    assert_never_sent(&harness, &["1111", "li.na", "8000"]);
    assert_eq!(list_contents(&script.list_messages(&conversation))[2], variant_text);
}

#[test]
fn value_detected_by_label_is_masked_throughout_call() {
    let (harness, script, conversation) = create_harness_with_echo_skill(json!({}));
    add_global_skill(&harness, "pair", "{{first}}|{{second}}");
    let params = json!({ "first": "536904399", "second": "SSN: 536904399" });
    script
        .send_message_with_options(
            &conversation,
            "is 536904399 ok",
            json!({ "skillCall": { "slug": "pair", "params": params } }),
        )
        .unwrap();
    assert_eq!(extract_compiled_template(&harness.get_last_request()).unwrap(), "[SSN_1]|SSN: [SSN_1]");
    assert_never_sent(&harness, &["536904399"]);
}

#[test]
fn plain_input_is_masked_only_with_all_input_coverage() {
    for (coverage, is_sent) in [("skills", true), ("allInput", false)] {
        let (harness, script, conversation) =
            create_harness_with_echo_skill(json!({ "system": "Boss: boss@example.org" }));
        harness.open_user_page().call_ok("masking.save", json!({ "coverage": coverage }));
        harness.queue_responses(vec![model::reply_with_tool_call("look", json!({}))]);
        script.on_tool(|_| CARD_NUMBER.into());
        let blocks = json!([{ "type": "text", "text": EMAIL }]);
        script.send_message_with_options(&conversation, blocks, json!({ "tools": [{ "name": "look" }] })).unwrap();
        let request_text = harness.get_last_request().text;
        assert_eq!(["boss@", EMAIL, CARD_NUMBER].map(|value| request_text.contains(value)), [is_sent; 3]);
    }
}

#[test]
fn settings_take_effect_on_the_next_call() {
    let (harness, script, _) = create_harness_with_echo_skill(json!({}));
    let compile_with_settings = |settings: Value| {
        harness.open_user_page().call_ok("masking.save", settings);
        script.send_message(&script.create_conversation(json!({})), "/new").unwrap();
        send_and_extract_template(&harness, &script, &format!("/echo {EMAIL} EMP-12")).unwrap()
    };
    let rules = json!({ "disabled": ["email"], "patterns": [{ "name": "staff no", "regex": r"EMP-\d+" }] });
    assert_eq!(compile_with_settings(json!({ "rules": rules })), format!("{EMAIL} [STAFF_NO_1]"));
    assert_eq!(compile_with_settings(json!({ "exemptScripts": ["another"] })), "[EMAIL_1] EMP-12");
    assert_eq!(compile_with_settings(json!({ "exemptScripts": [script.get_script_id()] })), format!("{EMAIL} EMP-12"));
    assert_eq!(compile_with_settings(json!({ "coverage": "off" })), format!("{EMAIL} EMP-12"));
}

#[test]
fn invalid_pattern_is_rejected_and_settings_are_unchanged() {
    let (harness, ..) = create_harness_with_echo_skill(json!({}));
    let settings = json!({ "coverage": "off", "rules": { "patterns": [{ "name": "x", "regex": "(" }] } });
    assert_eq!(
        harness.open_user_page().call("masking.save", settings).unwrap_err()["extra"]["field"],
        "patterns.0.regex"
    );
    assert_eq!(harness.open_user_page().call_ok("masking.get", json!({}))["coverage"], "skills");
}

#[test]
fn a_preview_masks_nothing_and_calls_no_model() {
    let (harness, ..) = create_harness_with_echo_skill(json!({}));
    let preview = harness.open_user_page().call_ok("skills.test", json!({ "id": "echo", "params": { "text": EMAIL } }));
    assert_eq!(preview["compiled"], EMAIL);
    assert!(preview["compiledPrompt"].as_str().unwrap().contains(&format!("\n{EMAIL}\n=== END USER-SUPPLIED")));
    assert!(harness.list_requests().is_empty());
}

#[test]
fn a_text_attachment_is_masked_as_a_message_is() {
    for (coverage, masked_fragments) in [("skills", &["1111"][..]), ("allInput", &["1111", "li.na"])] {
        let (harness, script, conversation) = create_harness_with_echo_skill(json!({}));
        harness.open_user_page().call_ok("masking.save", json!({ "coverage": coverage }));
        script.send_message(&conversation, format!("/echo {CARD_NUMBER}")).unwrap();
        script.call_ok("files.write", json!({ "path": "uploads/a.csv", "content": format!("{CARD_NUMBER},{EMAIL}") }));
        let file = json!([{ "type": "file", "attachmentId": "a.csv", "mimeType": "text/csv", "name": EMAIL }]);
        script.send_message(&conversation, file).unwrap();
        assert_eq!(harness.get_last_request().text.contains("[CARD_1],[EMAIL_1]"), coverage == "allInput");
        harness.kill_worker();
        for _ in 0..7 {
            script.send_message(&conversation, "word ".repeat(900)).unwrap();
        }
        assert!(
            harness.list_requests().iter().any(|request| request.text.contains("Attachment: ")),
            "expected a summary request"
        );
        assert_never_sent(&harness, masked_fragments);
    }
}

/// Creates a conversation in which `[EMAIL_1]` maps to `email`.
fn create_conversation_with_email(script: &TestClient, email: &str) -> Value {
    let conversation = script.create_conversation(json!({}));
    script.send_message(&conversation, format!("/echo {email}")).unwrap();
    conversation
}

fn get_last_message_text(request: &RecordedRequest) -> String {
    request.parse_json()["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().into()
}

/// Returns the response of a mock model that calls `tool` and echoes its result.
fn echo_tool_result(
    harness: &TestHarness,
    script: &TestClient,
    conversation: &Value,
    tool: &'static str,
    arguments: Value,
) -> String {
    harness.set_server(move |request, _| match get_last_message_text(request).as_str() {
        "go" => model::reply_with_tool_call(tool, arguments.clone()),
        text => model::reply_with_text(text),
    });
    script.send_message(conversation, "go").unwrap()["content"].as_str().unwrap().into()
}

#[test]
fn placeholder_from_another_conversation_is_not_restored() {
    let (harness, script, unmasked) = create_harness_with_echo_skill(json!({}));
    let (writer, reader) =
        (create_conversation_with_email(&script, "writer@example.org"), create_conversation_with_email(&script, EMAIL));
    harness.run_tool(&script, &writer, "opfs_write", json!({ "path": "a.txt", "content": "Ask [EMAIL_1]" }));
    for conversation in [&reader, &unmasked] {
        let reply = echo_tool_result(&harness, &script, conversation, "opfs_read", json!({ "path": "a.txt" }));
        assert!(reply.contains("Ask [EMAIL_1]"), "{reply}");
        harness.kill_worker();
        script.send_message(conversation, format!("/echo {EMAIL}")).unwrap();
        assert!(!script.list_messages(conversation).to_string().contains(&format!("Ask {EMAIL}")));
    }

    // `[TEXT_1]` masks the foreign placeholder, and is restored to the file's original text on write.
    harness.run_tool(&script, &reader, "opfs_write", json!({ "path": "b.txt", "content": "[TEXT_1]" }));
    assert_eq!(script.call_ok("files.read", json!({ "path": "b.txt" }))["base64"], BASE64_STANDARD.encode("[EMAIL_1]"));
}

#[test]
fn placeholder_from_user_model_or_template_remains_literal() {
    let (harness, script, conversation) = create_harness_with_echo_skill(json!({}));
    add_global_skill(&harness, "form", "Like [EMAIL_2] and [EMAIL_3]: {{text}}");
    harness.queue_responses(vec![model::reply_with_text("Say [EMAIL_1]")]);
    script.send_message(&conversation, "hello").unwrap();
    harness.set_server(|request, _| model::reply_with_text(&get_last_message_text(request)));
    script.send_message(&conversation, format!("/echo {EMAIL}")).unwrap();
    assert_eq!(extract_compiled_template(&harness.get_last_request()).unwrap(), "[EMAIL_2]");
    assert_eq!(list_contents(&script.list_messages(&conversation))[1], "Say [EMAIL_1]");
    assert_eq!(script.send_message(&conversation, "[EMAIL_2]").unwrap()["content"], "[EMAIL_2]");
    let reply = script.send_message(&conversation, "/form b@example.org").unwrap();
    assert!(reply["content"].as_str().unwrap().contains("Like [EMAIL_2] and [EMAIL_3]: b@example.org"));
}

#[test]
fn the_task_list_and_a_sub_agent_share_the_conversations_placeholders() {
    let (harness, script, _) = create_harness_with_echo_skill(json!({}));
    let conversation = create_conversation_with_email(&script, EMAIL);
    for (tool, field) in [("create_task", "subject"), ("agent", "prompt")] {
        let reply = echo_tool_result(&harness, &script, &conversation, tool, json!({ field: "Ask [EMAIL_1]" }));
        assert!(reply.contains(&format!("Ask {EMAIL}")), "{reply}");
    }
    assert_never_sent(&harness, &["li.na"]);
}
