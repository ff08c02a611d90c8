use crate::support::{TestHarness, model};
use futures::FutureExt;
use margay::{
    agent::MESSAGES,
    host::{RecordStore, WriteOperation},
    store::{ATTACHMENT_REFERENCES, FILES, to_sortable_key_part},
};
use serde_json::{Value, json};

#[test]
fn file_operations_are_scoped_to_owning_script() {
    let harness = TestHarness::new();
    let (script, other) = (harness.install_script("a"), harness.install_script("b"));
    for (path, content) in
        [("/d//one.txt", "一"), ("d\\e\\two.json", "data: {\"a\":\"/\",\"b\":1}"), ("d/e/3", "data:,a%20b")]
    {
        script.call_ok("files.write", json!({ "path": path, "content": content }));
    }
    let expected_entries =
        json!([{ "type": "directory", "name": "e" }, { "type": "file", "name": "one.txt", "size": 3 }]);
    assert_eq!(script.call_ok("files.list", json!({ "path": "d/" })), expected_entries);
    assert_eq!(script.call_ok("files.read", json!({ "path": "d/e/two.json" }))["size"], 21);
    assert_eq!(script.call_ok("files.read", json!({ "path": "d/e/3" }))["base64"], "YSBi");
    assert_eq!(other.call_ok("files.list", json!({ "path": "" })), json!([]));
    for path in [format!("../{}/d/one.txt", script.get_script_id()).as_str(), "d/one.txt"] {
        other.call("files.read", json!({ "path": path })).unwrap_err();
    }
    for path in ["d", "d/one.txt/below", ""] {
        script.call("files.write", json!({ "path": path, "content": "" })).unwrap_err();
    }
    script.call_ok("files.delete", json!({ "path": "d/e" }));
    assert_eq!(harness.count_blobs(), 1);
}

#[test]
fn files_add_rejects_existing_path() {
    let user = TestHarness::new().open_user_page();
    user.call_ok("files.add", json!({ "path": "a.txt", "content": "first" }));
    assert_eq!(user.call("files.add", json!({ "path": "/a.txt", "content": "2" })).unwrap_err()["status"], 409);
    assert_eq!(user.call_ok("files.read", json!({ "path": "a.txt" }))["size"], 5);
}

#[test]
fn overwriting_an_upload_does_not_change_history() {
    let harness = TestHarness::new();
    harness.add_model(json!({ "id": "eyes", "vision": true }));
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({ "model": "eyes" }));
    for base64 in ["AE9MRA==", "AE5FVw=="] {
        script.call_ok(
            "files.write",
            json!({ "path": "uploads/shot.png", "content": format!("data:image/png;base64,{base64}") }),
        );
        script
            .send_message(
                &conversation,
                json!([{ "type": "image", "attachmentId": "shot.png", "mimeType": "image/png" }]),
            )
            .unwrap();
    }
    assert!(["AE9MRA==", "AE5FVw=="].iter().all(|base64| harness.get_last_request().text.contains(base64)));
    assert_eq!(script.list_messages(&conversation)[0]["content"][0]["attachmentId"], "shot.png");
    script.call_ok("conversation.clear", conversation);
    assert_eq!(harness.count_blobs(), 1);
}

#[test]
fn script_cannot_modify_attachments_of_stored_or_saved_conversation() {
    for ephemeral in [false, true] {
        let harness = TestHarness::new();
        let script = harness.install_script("a");
        let write_file = |path: &str, content| script.call("files.write", json!({ "path": path, "content": content }));
        let conversation = script.create_conversation(json!({ "ephemeral": ephemeral }));
        write_file("uploads/a.txt", "ORIGINAL").unwrap();
        let file = json!([{ "type": "file", "attachmentId": "a.txt", "mimeType": "text/plain" }]);
        script.send_message(&conversation, file.clone()).unwrap();
        let stored = json!({ "id": script.call_ok("conversation.save", conversation)["id"] });

        write_file("uploads/a.txt", "CHANGED").unwrap();
        script.call_ok("files.delete", json!({ "path": "uploads" }));
        let remaining_files = script.call_ok("files.list", json!({ "path": "uploads" }));
        assert_eq!(remaining_files.as_array().unwrap().len(), 1);
        let error =
            write_file(&format!("uploads/{}", remaining_files[0]["name"].as_str().unwrap()), "CHANGED").unwrap_err();
        assert!(error["message"].as_str().unwrap().contains("conversation's attachment"));

        harness.kill_worker();
        script.send_message(&stored, "again").unwrap();
        assert!(harness.get_last_request().text.contains("ORIGINAL"));
        assert_eq!(script.list_messages(&stored)[0]["content"], file);
        script.call_ok("conversation.delete", stored);
        assert_eq!(harness.count_blobs(), 0);
    }
}

#[test]
fn attachment_is_retained_while_any_conversation_references_it() {
    let harness = TestHarness::new();
    harness.queue_responses(vec![model::reply_with_tool_call("draw", json!({}))]);
    let script = harness.install_script("a");
    let tool_result =
        json!({ "text": "drawn", "attachments": [{ "name": "a.png", "data": "data:image/png;base64,AAAA" }] });
    script.on_callback("tool", move |_| Some(Ok(tool_result.clone())));
    let conversation = script.create_conversation(json!({}));
    let reply =
        script.send_message_with_options(&conversation, "go", json!({ "tools": [{ "name": "draw" }] })).unwrap();
    let id = &reply["toolCalls"][0]["attachments"][0]["id"];
    assert_eq!(&script.filter_events("content_block")[0]["block"]["attachmentId"], id);

    script.call_ok("conversation.fork", json!({ "conversation": conversation, "newId": "fork" }));
    script.call_ok("conversation.upload", json!({ "name": "never-sent.txt", "data": "x" }));
    script.call_ok("conversation.delete", conversation);
    harness.kill_worker();
    harness.dispatch_event("runtime.onStartup", Vec::new());
    assert_eq!(script.call_ok("files.readAttachment", json!({ "id": id }))["base64"], "AAAA");
    script.call_ok("conversation.delete", json!({ "id": "fork" }));
    assert_eq!(harness.count_blobs(), 0);
}

#[test]
fn deleting_corrupt_conversation_deletes_its_unshared_attachments() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let upload_file = |name| script.call_ok("conversation.upload", json!({ "name": name, "data": "x" }));
    let (shared, unshared, unsent) = (upload_file("shared.txt"), upload_file("own.txt"), upload_file("unsent.txt"));
    let (corrupt_conversation, intact_conversation) =
        (script.create_conversation(json!({ "id": "a/1" })), script.create_conversation(json!({ "id": "a/2" })));
    script.send_message(&corrupt_conversation, json!([shared, unshared])).unwrap();
    script.send_message(&intact_conversation, json!([shared])).unwrap();
    harness.kill_worker();
    let key = MESSAGES.encode_key(&[script.get_script_id(), "a/1", &to_sortable_key_part(0)]);
    harness.fake_host.disk.write(vec![WriteOperation::Put { key, value: "{".into() }]).now_or_never().unwrap().unwrap();

    script.call_ok("conversation.delete", corrupt_conversation);
    let is_stored = |block: &Value| script.call("files.readAttachment", json!({ "id": block["attachmentId"] })).is_ok();
    assert_eq!(([&shared, &unshared, &unsent].map(is_stored), harness.count_blobs()), ([true, false, true], 2));
}

#[test]
fn crash_during_script_removal_leaves_no_orphaned_files() {
    for delay_ms in 0.. {
        let harness = TestHarness::new();
        let (script, other) = (harness.install_script("a"), harness.install_script("b"));
        for page in [&script, &other, &harness.open_user_page()] {
            page.call_ok("files.write", json!({ "path": "a.txt", "content": "x" }));
            let block = page.call_ok("conversation.upload", json!({ "name": "b.txt", "data": "x" }));
            page.send_message(&page.create_conversation(json!({})), json!([block])).unwrap();
        }
        let user = harness.open_user_page();
        user.start_call("scripts.remove", json!({ "id": script.get_script_id() }));
        harness.advance_time(delay_ms);
        let had_finished = harness.count_blobs() == 4;
        harness.kill_worker();
        harness.dispatch_event("runtime.onStartup", Vec::new());
        let is_installed = harness.open_user_page().call_ok("scripts.list", json!({})).as_array().unwrap().len() == 2;
        assert_eq!(harness.count_blobs(), if is_installed { 6 } else { 4 }, "after {delay_ms} ms");
        for range in
            [FILES.get_range(&[script.get_script_id()]), ATTACHMENT_REFERENCES.get_range(&[script.get_script_id()])]
        {
            let keys = harness.fake_host.disk.list_keys(range, None).now_or_never().unwrap().unwrap();
            assert_eq!(!keys.is_empty(), is_installed, "after {delay_ms} ms");
        }
        if had_finished {
            break;
        }
        assert!(delay_ms < 200, "scripts.remove did not delete the blobs within 200 ms");
    }
}

#[test]
fn request_latency_is_independent_of_attachment_count() {
    let measure_latency = |attachment_count: usize| {
        let harness = TestHarness::new();
        let script = harness.install_script("a");
        let upload_file =
            |n| script.call_ok("conversation.upload", json!({ "name": "a.txt", "data": format!("file {n}") }));
        let conversation = script.create_conversation(json!({}));
        script.send_message(&conversation, (0..attachment_count).map(upload_file).collect::<Vec<_>>()).unwrap();
        let started_at = harness.fake_host.now.get();
        script.send_message(&conversation, "again").unwrap();
        assert!((0..attachment_count).all(|n| harness.get_last_request().text.contains(&format!("file {n}"))));
        harness.get_last_request().sent_at - started_at
    };
    assert_eq!(measure_latency(10), measure_latency(1));
}
