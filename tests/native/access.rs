use crate::support::{MockResponse, TestClient, TestHarness, list_contents};
use serde_json::json;

fn assert_permission_denied(page: &TestClient, method: &str) -> String {
    let error = page.call(method, json!({})).unwrap_err();
    assert_eq!(error["errorCode"], "permission_denied");
    error["message"].as_str().unwrap().into()
}

#[test]
fn script_requires_grant_and_cannot_call_user_only_methods() {
    let harness = TestHarness::new();
    assert!(
        assert_permission_denied(
            &harness.install_script_with_header("a", &["@grant CAT.agent.opfs"]),
            "conversation.list"
        )
        .contains("@grant CAT.agent.conversation")
    );
    assert!(assert_permission_denied(&harness.install_script("b"), "models.list").contains("own pages"));
}

#[test]
fn script_is_authenticated_only_by_its_secret() {
    let harness = TestHarness::new();
    let (victim, forger) = (harness.install_script("victim"), harness.install_script("forger"));
    victim.create_conversation(json!({}));
    let own_secret = forger.credential.split_once(':').unwrap().1;
    for credential in
        [format!("{}:{own_secret}", victim.get_script_id()), format!("{}:", victim.get_script_id()), String::new()]
    {
        assert_permission_denied(&TestClient::new(&harness, forger.sender.clone(), credential), "conversation.list");
    }
    let mut impersonator = forger.open_another_tab();
    impersonator.target_script_id = Some(victim.get_script_id().into());
    assert_eq!(impersonator.call_ok("conversation.list", json!({})), json!([]));

    let mut wrong_world_client = victim.open_another_tab();
    wrong_world_client.sender["userScriptWorldId"] = forger.get_script_id().into();
    assert_permission_denied(&wrong_world_client, "conversation.list");
}

#[test]
fn open_port_is_denied_after_script_is_disabled() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    script.call_ok("conversation.list", json!({}));
    harness.open_user_page().call_ok("scripts.setEnabled", json!({ "id": script.get_script_id(), "enabled": false }));
    assert!(assert_permission_denied(&script, "conversation.list").contains("disabled"));
}

#[test]
fn conversation_ids_are_scoped_per_script_and_readable_by_user() {
    let harness = TestHarness::new();
    for name in ["a", "b"] {
        let script = harness.install_script(name);
        let conversation = script.create_conversation(json!({ "id": "same" }));
        script.send_message(&conversation, name).unwrap();
        let mut user = harness.open_user_page();
        user.target_script_id = Some(script.get_script_id().into());
        assert_eq!(list_contents(&user.list_messages(&conversation)), [name, "ok"]);
    }
}

#[test]
fn a_private_window_writes_no_conversation_or_file_to_disk() {
    let harness = TestHarness::new();
    let mut script = harness.install_script("a");
    script.sender["tab"]["incognito"] = true.into();
    let conversation = script.create_conversation(json!({ "id": "HUSH-id", "system": "HUSH" }));
    script.call_ok("files.write", json!({ "path": "HUSH.txt", "content": "x" }));
    script.send_message(&conversation, "HUSH").unwrap();
    script.call_ok("conversation.save", conversation.clone());
    harness.kill_worker();
    script.send_message(&conversation, "more").unwrap();
    assert_eq!(list_contents(&script.list_messages(&conversation)), ["HUSH", "ok", "more", "ok"]);
    assert!(!harness.dump_database().contains("HUSH"));
    assert_eq!(harness.count_blobs(), 0);
}

#[test]
fn exceeded_budget_blocks_one_script_until_next_day() {
    let harness = TestHarness::new();
    let (limited_script, other) = (harness.install_script("spender"), harness.install_script("other"));
    harness
        .open_user_page()
        .call_ok("usage.setBudget", json!({ "script": limited_script.get_script_id(), "tokens": 30 }));
    let conversation = limited_script.create_conversation(json!({ "ephemeral": true }));
    limited_script.send_message(&conversation, "1").unwrap();
    limited_script.send_message(&conversation, "2").unwrap();
    harness.kill_worker();
    assert_eq!(limited_script.send_message(&conversation, "3").unwrap_err()["errorCode"], "budget_exceeded");
    assert_eq!(harness.list_requests().len(), 2);
    other.send_message(&other.create_conversation(json!({})), "hi").unwrap();
    harness.advance_time(86_400_000);
    limited_script.send_message(&conversation, "4").unwrap();
}

#[test]
fn removing_script_deletes_its_conversations_and_files() {
    let harness = TestHarness::new();
    let script = harness.install_script("a");
    script.send_message(&script.create_conversation(json!({})), "GONE").unwrap();
    script.call_ok("files.write", json!({ "path": "GONE.txt", "content": "x" }));
    harness.open_user_page().call_ok("scripts.remove", json!({ "id": script.get_script_id() }));
    assert!(!harness.dump_database().contains("GONE"));
    assert_eq!(harness.count_blobs(), 0);
}

#[test]
fn scripts_are_registered_once_user_scripts_toggle_is_enabled() {
    let harness = TestHarness::new();
    harness.on_browser_call("userScripts.getScripts", |_| Err(margay::domain::Error::api("not allowed")));
    harness.install_script("a");
    assert_eq!(harness.open_user_page().call_ok("scripts.access", json!({}))["allowed"], false);
    assert!(harness.list_browser_calls("userScripts.register").is_empty());
    harness.on_browser_call("userScripts.getScripts", |_| Ok(json!([])));
    let probe = harness.list_browser_calls("scripting.registerContentScripts")[0][0].clone();
    harness.on_browser_call("scripting.getRegisteredContentScripts", move |_| Ok(probe.clone()));
    assert_eq!(harness.open_user_page().call_ok("scripts.access", json!({}))["allowed"], true);
    assert_eq!(harness.list_browser_calls("userScripts.register").len(), 1);
}

#[test]
fn checking_user_scripts_toggle_does_not_reregister() {
    let harness = TestHarness::new();
    harness.install_script("a");
    assert_eq!(harness.open_user_page().call_ok("scripts.access", json!({}))["allowed"], true);
    assert_eq!(harness.list_browser_calls("userScripts.register").len(), 1);
}

#[test]
fn cat_grant_is_case_insensitive() {
    let harness = TestHarness::new();
    harness.on_browser_call("userScripts.getScripts", |_| Ok(json!([])));
    harness.install_script_with_header("a", &["@grant cat.agent.conversation"]).create_conversation(json!({}));
    let registered = json!(harness.list_browser_calls("userScripts.register")).to_string().replace('\\', "");
    assert!(registered.contains(r#""catGrants":["cat.agent.conversation"]"#), "{registered}");
}

#[test]
fn a_budget_is_charged_an_estimate_when_the_provider_reports_no_usage() {
    let harness = TestHarness::new();
    let frame = json!({ "choices": [{ "delta": { "content": "word ".repeat(100) }, "finish_reason": "stop" }] });
    let chunks = vec![format!("data: {frame}\n\ndata: [DONE]\n\n").into_bytes()];
    harness.queue_responses(vec![MockResponse { status: 200, chunks, ..MockResponse::default() }]);
    let script = harness.install_script("a");
    harness.open_user_page().call_ok("usage.setBudget", json!({ "tokens": 50 }));
    let conversation = script.create_conversation(json!({}));
    script.send_message(&conversation, "1").unwrap();
    assert_eq!(script.send_message(&conversation, "2").unwrap_err()["errorCode"], "budget_exceeded");
}
