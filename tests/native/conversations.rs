use crate::support::{TestHarness, list_contents, model};
use serde_json::json;

#[test]
fn a_turn_neither_rereads_nor_rewrites_the_history() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({ "system": "s".repeat(5000) }));
    let measure_turn_io = || {
        script.send_message(&conversation, "q".repeat(1000)).unwrap();
        (harness.fake_host.read_record_count.take(), harness.fake_host.written_byte_count.take())
    };
    let costs: Vec<_> = (0..50).map(|_| measure_turn_io()).collect();
    assert_eq!(costs[49].0, 0);
    assert!(costs[49].1 < 3000, "{costs:?}");
}

#[test]
fn title_is_explicit_or_derived_from_first_message() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    for (id, title) in [("auto", None), ("given", Some("Mine"))] {
        script
            .send_message(
                &script.create_conversation(json!({ "id": id, "title": title })),
                format!("两行\n{}", "😀".repeat(40)),
            )
            .unwrap();
    }
    let conversations = script.call_ok("conversation.list", json!({}));
    assert_eq!(conversations[0]["title"], "Mine");
    assert_eq!(conversations[1]["title"], format!("两行 {}...", "😀".repeat(27)));
    assert_eq!(harness.list_requests().len(), 2);
}

#[test]
fn resuming_applies_provided_options_and_preserves_others() {
    let harness = TestHarness::new();
    harness.add_model(json!({ "id": "other", "model": "OTHER" }));
    let script = harness.install_script("a");
    script.send_message(&script.create_conversation(json!({ "system": "KEPT" })), "FIRST").unwrap();
    harness.kill_worker();
    script.send_message(&script.create_conversation(json!({ "model": "other" })), "second").unwrap();
    for expected in ["KEPT", "FIRST", "OTHER"] {
        assert!(harness.get_last_request().text.contains(expected), "{expected}");
    }
}

#[test]
fn regenerating_and_editing_make_branches_that_can_be_switched() {
    let harness = TestHarness::new();
    harness.set_server(|_, request_index| model::reply_with_text(&format!("A{request_index}")));
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    script.send_message(&conversation, "one").unwrap();
    script.send_message(&conversation, "two").unwrap();
    let original = script.list_messages(&conversation);

    script.wait_for_result(script.start_turn(&conversation, json!({ "regenerate": null }), json!({}))).unwrap();
    assert!(!harness.get_last_request().text.contains("A1"));
    let regenerated = script.list_messages(&conversation);
    assert_eq!(list_contents(&regenerated), ["one", "A0", "two", "A2"]);
    assert_eq!(regenerated[3]["branches"], json!([original[3]["id"], regenerated[3]["id"]]));

    script.send_message_with_options(&conversation, "uno", json!({ "parentId": "" })).unwrap();
    assert_eq!(list_contents(&script.list_messages(&conversation)), ["uno", "A3"]);

    script
        .call_ok("conversation.switchBranch", json!({ "conversation": conversation, "messageId": original[0]["id"] }));
    harness.kill_worker();
    assert_eq!(list_contents(&script.list_messages(&conversation)), ["one", "A0", "two", "A2"]);

    script.call_ok(
        "conversation.fork",
        json!({ "conversation": conversation, "newId": "f", "messageId": original[3]["id"] }),
    );
    script.call_ok("conversation.delete", conversation);
    harness.kill_worker();
    assert_eq!(list_contents(&script.list_messages(&json!({ "id": "f" }))), ["one", "A0", "two", "A1"]);
    assert!(!harness.dump_database().contains("uno"));
}

#[test]
fn saving_an_ephemeral_conversation_overwrites_no_other() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let stored = script.create_conversation(json!({}));
    script.send_message(&stored, "precious").unwrap();
    let ephemeral = script.create_conversation(json!({ "ephemeral": true }));
    script.send_message(&ephemeral, "passing").unwrap();
    assert_eq!(script.call("conversation.save", ephemeral.clone()).unwrap_err()["status"], 409);
    assert_eq!(list_contents(&script.list_messages(&stored)), ["precious", "ok"]);
    assert_eq!(list_contents(&script.list_messages(&ephemeral)), ["passing", "ok"]);
}

#[test]
fn response_schema_returns_validated_data() {
    let harness = TestHarness::new();
    let responses = [r#"{"n": 1}"#, "Sure:\n```json\n{\"n\": 2}\n```", r#"{"n": "three"}"#, "prose"];
    harness.queue_responses(responses.map(model::reply_with_text).into());
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    let schema = json!({ "type": "object", "properties": { "n": { "type": "number" } }, "required": ["n"] });
    let send_prompt = || script.send_message_with_options(&conversation, "n?", json!({ "responseSchema": schema }));
    assert_eq!(send_prompt().unwrap()["data"], json!({ "n": 1 }));
    assert_eq!(send_prompt().unwrap()["data"], json!({ "n": 2 }));
    for response in &responses[2..] {
        let error = send_prompt().unwrap_err();
        assert_eq!((&error["errorCode"], &error["extra"]["content"]), (&json!("api_error"), &json!(response)));
    }
    assert_eq!(harness.list_requests().len(), 4);
}

#[test]
fn invalid_input_reports_cause_and_stores_nothing() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    for (option, value) in
        [("system", json!(5)), ("maxIterations", json!(-1)), ("skills", json!("all")), ("cache", json!("no"))]
    {
        let error =
            script.call("conversation.create", json!({ "id": "x", "instanceId": "h", option: value })).unwrap_err();
        assert_eq!((&error["errorCode"], &error["extra"]["field"]), (&json!("invalid_argument"), &json!(option)));
    }
    let conversation = script.create_conversation(json!({}));
    let cases = [
        (json!(42), json!({}), "a string or an array"),
        (json!(" "), json!({}), "empty"),
        (json!([{ "type": "video" }]), json!({}), "video"),
        (json!([{ "type": "image", "attachmentId": "x" }]), json!({}), "mimeType"),
        (json!("x".repeat((8 << 20) + 1)), json!({}), "8 MB"),
        (json!("hi"), json!({ "tools": [{ "name": "two words" }] }), "two words"),
        (json!("hi"), json!({ "model": "nope" }), "nope"),
        (json!("hi"), json!({ "parentId": "nobody" }), "nobody"),
    ];
    for (content, options, cause) in cases {
        let error = script.send_message_with_options(&conversation, content, options).unwrap_err();
        assert!(error["message"].as_str().unwrap().contains(cause), "{cause}: {error}");
    }
    assert_eq!(script.list_messages(&conversation), json!([]));
    assert!(harness.list_requests().is_empty());
}

#[test]
fn missing_model_error_refers_to_management_page() {
    let error = TestHarness::without_model()
        .install_script("a")
        .call("conversation.create", json!({ "id": "c", "instanceId": "h" }))
        .unwrap_err();
    assert!(error["message"].as_str().unwrap().contains("management page"));
}

#[test]
fn clearing_conversation_resets_derived_title_only() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    for (options, title) in [(json!({}), "second"), (json!({ "title": "Mine" }), "Mine")] {
        let conversation = script.create_conversation(options);
        script.send_message(&conversation, "FIRST").unwrap();
        script.send_message(&conversation, "/new").unwrap();
        assert!(!harness.dump_database().contains("FIRST"));
        script.send_message(&conversation, "second").unwrap();
        assert_eq!(script.call_ok("conversation.get", conversation)["title"], title);
    }
}
