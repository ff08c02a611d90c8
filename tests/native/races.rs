//! Tests races between a turn and concurrent calls or faults. Most tests repeat for each delay in a range.

use crate::support::{MockResponse, TestClient, TestHarness, list_contents, model};
use margay::host::IgnoreFailure;
use serde_json::{Value, json};

fn start_text_turn(script: &TestClient, conversation: &Value, text: &str) -> u64 {
    script.start_turn(conversation, json!({ "content": text }), json!({ "tools": [{ "name": "t" }] }))
}

fn collect_streamed_text(script: &TestClient) -> String {
    script.filter_events("content_delta").iter().map(|delta| delta["content"].as_str().unwrap()).collect()
}

/// The mock model responds to a user message with a call to the tool "t", and to the tool result with "done".
fn create_tool_round_harness() -> TestHarness {
    let harness = TestHarness::new();
    harness.set_server(|request, _| {
        match request.parse_json()["messages"].as_array().unwrap().last().unwrap()["role"] == "tool" {
            true => model::reply_in_chunks(&["do", "ne"]),
            false => model::reply_with_tool_call("t", json!({})),
        }
    });
    harness
}

#[test]
fn failed_concurrent_write_loses_no_acknowledged_message() {
    for delay_ms in 0..25 {
        let harness = create_tool_round_harness();
        let script = harness.install_script("a");
        script.on_tool(|_| "result".into());
        let conversation = script.create_conversation(json!({}));
        let turn = start_text_turn(&script, &conversation, "first");
        script.advance_time(delay_ms);
        harness.fake_host.is_disk_full.set(true);
        let rename = script.start_call("conversation.update", json!({ "conversation": conversation, "title": "T" }));
        script.advance_time(1);
        harness.fake_host.is_disk_full.set(false);
        script.wait_for_result(rename).ignore_failure("The test checks the stored state for either result.");
        script.list_messages(&conversation);
        let is_acknowledged = script.wait_for_result(turn).is_ok();
        script.wait_for_result(start_text_turn(&script, &conversation, "second")).unwrap();
        harness.kill_worker();
        let messages = script.list_messages(&conversation);
        let reply_count = list_contents(&messages).iter().filter(|text| **text == "done").count();
        assert_eq!(reply_count, 1 + usize::from(is_acknowledged), "at {delay_ms}");
    }
}

#[test]
fn update_concurrent_with_deletion_leaves_no_orphaned_records() {
    for delay_ms in 0..8 {
        let harness = TestHarness::new();
        let script = harness.install_script("a");
        let conversation = script.create_conversation(json!({}));
        script.send_message(&conversation, "old").unwrap();
        let deletion = script.start_call("conversation.delete", conversation.clone());
        script.advance_time(delay_ms);
        let rename = script.start_call("conversation.update", json!({ "conversation": conversation, "title": "T" }));
        script.create_conversation(json!({}));
        script.wait_for_result(deletion).unwrap();
        assert_eq!(script.wait_for_result(rename).unwrap_err()["status"], 404, "at {delay_ms}");
        script.send_message(&conversation, "new").unwrap();
        harness.kill_worker();
        assert_eq!(list_contents(&script.list_messages(&conversation)), ["new", "ok"], "at {delay_ms}");
    }
}

#[test]
fn removing_a_script_in_the_middle_of_its_turn_leaves_no_message() {
    let harness = TestHarness::new();
    harness.set_server(|_, _| MockResponse { header_delay_ms: 1000, ..model::reply_with_text("late answer") });
    let (script, other) = (harness.install_script("a"), harness.install_script("b"));
    let turn = start_text_turn(&script, &script.create_conversation(json!({})), "go");
    let unrelated = start_text_turn(&other, &other.create_conversation(json!({})), "go");
    script.advance_time(100);
    harness.open_user_page().call_ok("scripts.remove", json!({ "id": script.get_script_id() }));
    script.wait_for_result(turn).unwrap_err();
    other.wait_for_result(unrelated).unwrap();
    assert_eq!(harness.dump_database().matches("late answer").count(), 1);
}

#[test]
fn calls_during_script_removal_leave_no_orphaned_records() {
    for delay_ms in 0..30 {
        let harness = TestHarness::new();
        let (user, script) = (harness.open_user_page(), harness.install_script("a"));
        let conversation = script.create_conversation(json!({}));
        let removal = user.start_call("scripts.remove", json!({ "id": script.get_script_id() }));
        user.advance_time(delay_ms);
        let calls = [
            start_text_turn(&script, &conversation, "left behind"),
            script.start_call("conversation.create", json!({ "instanceId": "new", "title": "left behind" })),
            script.start_call("files.write", json!({ "path": "left behind", "content": "x" })),
        ];
        user.wait_for_result(removal).unwrap();
        calls.into_iter().for_each(|call| drop(script.wait_for_result(call)));
        assert!(!harness.dump_database().contains("left behind") && harness.count_blobs() == 0, "at {delay_ms}");
    }
}

#[test]
fn skill_created_during_script_or_workspace_removal_is_not_orphaned() {
    for (is_workspace_skill, delay_ms) in [false, true]
        .into_iter()
        .flat_map(|is_workspace_skill| (0..20).map(move |delay_ms| (is_workspace_skill, delay_ms)))
    {
        let harness = TestHarness::new();
        let (user, script) = (harness.open_user_page(), harness.install_script("a"));
        let workspace = user.call_ok("workspaces.save", json!({ "id": "", "name": "Team", "members": {} }));
        let (method, id, mut skill) = match is_workspace_skill {
            true => ("workspaces.remove", workspace.clone(), json!({ "scope": "workspace", "workspaceId": workspace })),
            false => ("scripts.remove", script.get_script_id().into(), json!({ "scriptId": script.get_script_id() })),
        };
        (skill["slug"], skill["template"]) = ("late".into(), "left behind".into());
        let (creation, removal);
        if delay_ms < 10 {
            creation = user.start_call("skills.create", skill);
            user.advance_time(delay_ms);
            removal = user.start_call(method, json!({ "id": id }));
        } else {
            removal = user.start_call(method, json!({ "id": id }));
            user.advance_time(delay_ms - 10);
            creation = user.start_call("skills.create", skill);
        }
        user.wait_for_result(removal).unwrap();
        assert!(
            user.wait_for_result(creation).is_ok() || delay_ms != 9,
            "a skill created 9 ms before the removal must be stored"
        );
        assert!(!harness.dump_database().contains("left behind"), "{method} at {delay_ms}");
    }
}

#[test]
fn a_removal_that_fails_leaves_the_script_working() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    harness.fake_host.is_disk_full.set(true);
    harness.open_user_page().call("scripts.remove", json!({ "id": script.get_script_id() })).unwrap_err();
    harness.fake_host.is_disk_full.set(false);
    assert_eq!(script.send_message(&script.create_conversation(json!({})), "go").unwrap()["content"], "ok");
}

#[test]
fn disabling_or_removing_script_cancels_running_and_queued_turns() {
    for method in ["scripts.setEnabled", "scripts.setTagEnabled", "scripts.remove"] {
        for options in [json!({}), json!({ "background": true }), json!({ "ephemeral": true })] {
            let harness = TestHarness::new();
            harness.queue_responses(vec![
                MockResponse {
                    header_delay_ms: 1000,
                    ..model::reply_with_tool_call("t", json!({}))
                };
                2
            ]);
            let (script, other) = (
                harness.install_script_with_header("a", &["@grant CAT.agent.conversation", "@tag x"]),
                harness.install_script("b"),
            );
            script.on_tool(|_| panic!("unexpected tool call for a disabled script"));
            other.on_tool(|_| "result".into());
            let conversation = script.create_conversation(options);
            let turns = ["running", "queued"].map(|text| start_text_turn(&script, &conversation, text));
            let unrelated = start_text_turn(&other, &other.create_conversation(json!({})), "go");
            script.advance_time(100);
            harness
                .open_user_page()
                .call_ok(method, json!({ "id": script.get_script_id(), "tag": "x", "enabled": false }));
            turns.into_iter().for_each(|turn| drop(script.wait_for_result(turn).unwrap_err()));
            assert_eq!(other.wait_for_result(unrelated).unwrap()["content"], "ok");
            assert_eq!(harness.list_requests().len(), 3, "{method}");
        }
    }
}

#[test]
fn user_turns_continue_in_conversation_of_disabled_script() {
    let harness = TestHarness::new();
    harness.set_server(|_, _| MockResponse { header_delay_ms: 1000, ..model::reply_with_text("late") });
    let (script, mut user) = (harness.install_script("a"), harness.open_user_page());
    user.target_script_id = Some(script.get_script_id().into());
    let conversation = script.create_conversation(json!({}));
    let turns = ["running", "queued"].map(|text| start_text_turn(&user, &conversation, text));
    user.advance_time(100);
    harness.open_user_page().call_ok("scripts.setEnabled", json!({ "id": script.get_script_id(), "enabled": false }));
    assert_eq!(turns.map(|turn| user.wait_for_result(turn).unwrap()["content"].take()), ["late", "late"]);
}

#[test]
fn unpersisted_output_is_not_streamed_twice_after_restart() {
    for (has_tool_round, delay_ms) in
        [false, true].into_iter().flat_map(|has_tool_round| (0..130).map(move |delay_ms| (has_tool_round, delay_ms)))
    {
        let harness = create_tool_round_harness();
        if !has_tool_round {
            harness.set_server(|_, _| model::reply_in_chunks(&["do", "ne"]));
        }
        let script = harness.install_script("a");
        script.on_tool(|_| "result".into());
        let conversation = script.create_conversation(json!({}));
        harness.fake_host.disk_delay_ms.set(10);
        let turn = start_text_turn(&script, &conversation, "go");
        script.advance_time(delay_ms);
        harness.kill_worker();
        script.wait_for_result(turn).ignore_failure("The test checks the stored state for either result.");
        let messages = script.list_messages(&conversation);
        assert_eq!(list_contents(&messages).last().unwrap(), &collect_streamed_text(&script), "at {delay_ms}");
    }
}

#[test]
fn starting_turn_can_be_attached_and_stopped() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let (tab, conversation) = (script.open_another_tab(), script.create_conversation(json!({})));
    harness.kill_worker();
    start_text_turn(&script, &conversation, "one");
    assert_eq!(tab.call_ok("conversation.attach", json!({ "conversation": conversation }))["content"], "ok");
    assert_eq!(collect_streamed_text(&tab), "ok");

    script.advance_time(100);
    harness.kill_worker();
    let turn = start_text_turn(&script, &conversation, "two");
    tab.call_ok("conversation.stop", conversation);
    assert_eq!(script.wait_for_result(turn).unwrap_err()["errorCode"], "cancelled");
}

#[test]
fn background_turn_stopped_after_worker_termination_does_not_resume() {
    let harness = TestHarness::new();
    harness.set_server(|_, _| MockResponse { header_delay_ms: 1000, ..model::reply_with_text("late") });
    let script = harness.install_script("a");
    let (tab, conversation) = (script.open_another_tab(), script.create_conversation(json!({ "background": true })));
    start_text_turn(&script, &conversation, "go");
    script.advance_time(100);
    harness.kill_worker();
    tab.call_ok("conversation.stop", conversation.clone());
    assert_eq!(tab.call_ok("conversation.attach", json!({ "conversation": conversation })), json!(null));
    assert_eq!(tab.list_messages(&conversation)[1]["errorCode"], "cancelled");
    assert_eq!(harness.list_requests().len(), 1);
}

#[test]
fn calls_from_closing_page_complete_except_foreground_turns() {
    for (background, expected_contents) in [(true, vec!["go", "ok", "queued", "ok"]), (false, vec![])] {
        let harness = TestHarness::new();
        let script = harness.install_script("a");
        let (tab, conversation) =
            (script.open_another_tab(), script.create_conversation(json!({ "background": background })));
        script.send_message(&conversation, "old").unwrap();
        harness.kill_worker();
        script.start_call("conversation.clear", conversation.clone());
        start_text_turn(&script, &conversation, "go");
        start_text_turn(&script, &conversation, "queued");
        drop(script);
        harness.advance_time(1000);
        assert_eq!(list_contents(&tab.list_messages(&conversation)), expected_contents);
    }
}

#[test]
fn context_overflow_after_streamed_tool_call_is_not_retried() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    script.send_message(&conversation, "earlier ".repeat(500)).unwrap();
    let mut response = model::truncate_stream(model::reply_with_tool_call("t", json!({})), 1);
    response.chunks.push(format!("data: {}\n\n", json!({ "error": { "message": "context_length_exceeded" } })).into());
    harness.queue_responses(vec![response]);
    assert_eq!(
        script.wait_for_result(start_text_turn(&script, &conversation, "go")).unwrap_err()["errorCode"],
        "context_too_large"
    );
    assert_eq!(harness.list_requests().len(), 1);
}

#[test]
fn saving_ephemeral_conversation_with_duplicate_id_is_rejected() {
    let harness = TestHarness::new();
    let first = harness.install_script("a");
    let second = first.open_another_tab();
    first.create_conversation(json!({ "id": "warms the caches" }));
    let conversation = first.create_conversation(json!({ "ephemeral": true }));
    second.create_conversation(json!({ "ephemeral": true }));
    second.send_message(&conversation, "only here").unwrap();
    first.call_ok("conversation.save", conversation.clone());
    assert_eq!(second.call("conversation.save", conversation).unwrap_err()["status"], 409);
}

#[test]
fn startup_deletes_unreferenced_attachments_of_previous_workers() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    let upload_file = || script.call_ok("conversation.upload", json!({ "name": "a.txt", "data": "x" }));
    upload_file();
    harness.kill_worker();
    let new_attachment = upload_file();
    harness.dispatch_event("runtime.onStartup", Vec::new());
    assert_eq!(harness.count_blobs(), 1);
    script.send_message(&script.create_conversation(json!({})), json!([new_attachment])).unwrap();
}

#[test]
fn hundreds_of_equal_calls_in_one_round_each_get_their_own_result() {
    let harness = TestHarness::new();
    harness.add_model(json!({ "id": "wide", "contextWindow": 10_000_000 }));
    harness.queue_responses(vec![model::reply_with_tool_calls(&vec![("t", json!({})); 300])]);
    let script = harness.install_script("a");
    script.on_tool(|run| run["runId"].as_str().unwrap().into());
    let reply = script
        .wait_for_result(start_text_turn(&script, &script.create_conversation(json!({ "model": "wide" })), "go"))
        .unwrap();
    let calls = reply["toolCalls"].as_array().unwrap();
    assert_eq!((calls.len(), reply.get("warning")), (300, None));
    assert!(calls.iter().all(|call| call["result"].as_str().unwrap().ends_with(call["id"].as_str().unwrap())));
}
