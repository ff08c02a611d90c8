//! Tests backup export, restore and import, with a map of entries instead of a zip file.

use crate::{
    scripts::build_script_source,
    support::{API_KEY, TestClient, TestHarness, ZipEntries, list_contents},
};
use margay::host::IgnoreFailure;
use margay::store::FILES;
use serde_json::{Value, json};

pub fn export_backup(harness: &TestHarness, include_secrets: bool) -> ZipEntries {
    harness.export_backup_with_options(include_secrets, || {}).unwrap()
}

fn call_with_zip(harness: &TestHarness, files: &ZipEntries, method: &str, params: Value) -> Result<Value, Value> {
    let (user, call) = start_call_with_zip(harness, files, method, params);
    user.wait_for_result(call)
}

fn start_call_with_zip(
    harness: &TestHarness,
    files: &ZipEntries,
    method: &str,
    mut params: Value,
) -> (TestClient, u64) {
    let user = harness.open_user_page_with_zip(files.clone());
    params["names"] = files.keys().cloned().collect();
    let call = user.start_call(method, params);
    (user, call)
}

pub fn restore_backup(harness: &TestHarness, files: &ZipEntries, replace: bool) -> Value {
    call_with_zip(harness, files, "backup.restore", json!({ "replace": replace })).unwrap()
}

fn get_summary_count(summary: &Value, kind: &str, column: &str) -> Value {
    summary["counts"].as_array().unwrap().iter().find(|row| row[0] == kind).unwrap()[1][column].clone()
}

pub fn concat_file_text(files: &ZipEntries) -> String {
    files.values().map(|bytes| String::from_utf8_lossy(bytes)).collect()
}

/// Returns the stored records without `secret` and `blob`, which each profile generates randomly.
fn read_portable_records(harness: &TestHarness) -> Vec<Value> {
    let strip_random_fields = |line: &str| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        if let Some(fields) = record.as_object_mut() {
            fields.retain(|name, _| name != "secret" && name != "blob");
        }
        record
    };
    harness.dump_database().lines().map(strip_random_fields).collect()
}

/// Creates a profile with a model, a script, a conversation "c" and a file larger than one export chunk.
fn create_populated_profile() -> (TestHarness, TestClient) {
    let harness = TestHarness::new();
    let script = harness.install_script("A");
    script.send_message(&script.create_conversation(json!({ "id": "c" })), "first").unwrap();
    script.call_ok("files.write", json!({ "path": "large.txt", "content": "x".repeat(5 << 20) }));
    (harness, script)
}

#[test]
fn restore_into_empty_profile_reproduces_all_but_script_secrets() {
    let (source_profile, script) = create_populated_profile();
    let files = export_backup(&source_profile, true);
    let secret = script.credential.split_once(':').unwrap().1;
    assert!(!concat_file_text(&files).contains(secret));

    let target_profile = TestHarness::without_model();
    (0..99).for_each(|_| drop(target_profile.get_core().host.generate_random_id()));
    restore_backup(&target_profile, &files, false);
    assert!(
        !target_profile.dump_database().contains(secret) && !target_profile.dump_database().contains(r#""secret":"""#)
    );
    assert_eq!(read_portable_records(&target_profile), read_portable_records(&source_profile));
    let read_large_file =
        |page: &TestClient| page.call_ok("files.read", json!({ "path": "large.txt" }))["base64"].take();
    let mut restored = target_profile.open_user_page();
    restored.target_script_id = Some(script.get_script_id().into());
    assert!(read_large_file(&restored) == read_large_file(&script));

    let previous_dump = target_profile.dump_database();
    let second_summary = restore_backup(&target_profile, &files, true);
    assert_eq!((target_profile.dump_database(), target_profile.count_blobs()), (previous_dump, 1));
    for row in second_summary["counts"].as_array().unwrap() {
        assert_eq!((&row[1]["new"], &row[1]["different"]), (&json!(0), &json!(0)), "{row}");
    }
}

#[test]
fn restore_overwrites_newer_data_only_with_replace() {
    let (harness, script) = create_populated_profile();
    let files = export_backup(&harness, false);
    let conversation = script.create_conversation(json!({ "id": "c" }));
    script.send_message(&conversation, "second").unwrap();
    script.call_ok("files.write", json!({ "path": "large.txt", "content": "newer" }));

    let previous_dump = harness.dump_database();
    let summary = restore_backup(&harness, &files, false);
    assert_eq!(
        (get_summary_count(&summary, "conversations", "different"), get_summary_count(&summary, "files", "different")),
        (json!(1), json!(1))
    );
    assert_eq!(harness.dump_database(), previous_dump);

    restore_backup(&harness, &files, true);
    assert_eq!(list_contents(&script.list_messages(&conversation)), ["first", "ok"]);
    assert_eq!(harness.count_blobs(), 1);
}

#[test]
fn conversation_spanning_backup_files_is_compared_and_replaced_as_a_unit() {
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "contextWindow": 100_000_000 }));
    let script = harness.install_script("A");
    let [long_conversation, adjacent_conversation] =
        ["c", "c0"].map(|id| script.create_conversation(json!({ "id": id })));
    for letter in ["a", "b"] {
        script.send_message(&long_conversation, letter.repeat(4 << 20)).unwrap();
    }
    script.send_message(&adjacent_conversation, "hello").unwrap();
    let files = export_backup(&harness, false);
    assert_eq!(files.keys().filter(|name| name.ends_with("-message.jsonl")).count(), 3);
    assert_eq!(get_summary_count(&restore_backup(&harness, &files, true), "conversations", "same"), 2);

    script.send_message(&long_conversation, "later").unwrap();
    assert_eq!(get_summary_count(&restore_backup(&harness, &files, true), "conversations", "different"), 1);
    let extract_message_files =
        |mut files: ZipEntries| files.extract_if(.., |name, _| name.contains("-message")).collect::<ZipEntries>();
    assert!(extract_message_files(export_backup(&harness, false)) == extract_message_files(files));
    assert_eq!(harness.count_blobs(), 0);
}

#[test]
fn restore_maps_data_to_already_installed_script() {
    let files = export_backup(&create_populated_profile().0, false);
    let harness = TestHarness::without_model();
    harness.install_script("B");
    let script = harness.install_script("A");
    // Both harnesses generate the same id sequence, so script B has the id of the backup's script A.
    harness.open_user_page().call_ok(
        "scripts.remove",
        json!({ "id": harness.open_user_page().call_ok("scripts.list", json!({}))[0]["id"] }),
    );
    restore_backup(&harness, &files, false);
    assert_eq!(harness.open_user_page().call_ok("scripts.list", json!({})).as_array().unwrap().len(), 1);
    assert_eq!(
        list_contents(&script.list_messages(&script.create_conversation(json!({ "id": "c" })))),
        ["first", "ok"]
    );
}

#[test]
fn a_model_that_is_restored_without_its_key_is_marked() {
    let harness = TestHarness::new();
    harness.add_model(json!({ "id": "local", "baseUrl": "http://localhost:11434/v1", "apiKey": "" }));
    for (includes_secrets, expected) in [(false, [true, false]), (true, [false, false])] {
        let restored = TestHarness::without_model();
        restore_backup(&restored, &export_backup(&harness, includes_secrets), false);
        let models = restored.open_user_page().call_ok("models.list", json!({}))["models"].take();
        assert_eq!([0, 1].map(|index| models[index]["isKeyMissing"] == true), expected);
    }
}

#[test]
fn export_omits_secrets_and_restore_retains_them_only_for_same_server() {
    let harness = TestHarness::new();
    let gateway = "https://gateway.test/token-0123456789abcdefghij/v1";
    harness.add_model(json!({ "id": "g", "baseUrl": gateway, "headers": { "x-team": "header-secret" } }));
    harness.open_user_page().call_ok("search.save", json!({ "engine": "brave", "apiKey": "search-secret" }));
    let mut files = export_backup(&harness, false);
    for secret in [API_KEY, "token-0123", "header-secret", "search-secret"] {
        assert!(!concat_file_text(&files).contains(secret), "{secret}");
        assert!(concat_file_text(&export_backup(&harness, true)).contains(secret), "{secret}");
    }
    let previous_dump = harness.dump_database();
    restore_backup(&harness, &files, true);
    assert_eq!(harness.dump_database(), previous_dump);

    for bytes in files.values_mut() {
        *bytes = String::from_utf8_lossy(bytes).replace("llm.test", "elsewhere.test").into();
    }
    restore_backup(&harness, &files, true);
    assert!(harness.dump_database().contains(r#""baseUrl":"https://elsewhere.test/v1","apiKey":"""#));
}

#[test]
fn restored_values_propagate_to_open_and_new_pages() {
    let harness = TestHarness::without_model();
    let script = harness.install_script_with_header("A", &["@grant GM_setValue", "@grant GM_getValue"]);
    script.call_ok("gm.syncValues", json!({ "revision": null, "keys": [], "writer": "reader" }));
    let write_value = |sequence: u64, value: &str| {
        let (write_id, value) = (json!({ "writer": "w", "sequence": sequence }), json!(value).to_string());
        script.call_ok("gm.writeValues", json!({ "stamp": write_id, "changes": [["k", value]] }));
    };
    write_value(1, "SAVED");
    let files = export_backup(&harness, false);
    (2..5).for_each(|sequence| write_value(sequence, "later"));
    restore_backup(&harness, &files, true);
    script.advance_time(100);
    assert!(script.events.borrow().last().unwrap().to_string().contains("SAVED"));
    let get_snapshot = || harness.list_browser_calls("margay.publishSnapshot").pop().unwrap().to_string();
    assert!(get_snapshot().contains("SAVED"));
    write_value(5, "NEWEST");
    script.call_ok("gm.publishValues", json!({ "purpose": "prefetch" }));
    assert!(get_snapshot().contains("NEWEST"));
}

#[test]
fn restored_script_belongs_to_exactly_one_workspace() {
    for (replace, expected_workspace) in [(false, "Now"), (true, "Then")] {
        let harness = TestHarness::without_model();
        let (user, script) = (harness.open_user_page(), harness.install_script("A"));
        let create_workspace =
            |name| json!({ "id": "", "name": name, "members": { script.get_script_id(): "editor" } });
        let original_workspace_id = user.call_ok("workspaces.save", create_workspace("Then"));
        let files = export_backup(&harness, false);
        user.call_ok("workspaces.remove", json!({ "id": original_workspace_id }));
        user.call_ok("workspaces.save", create_workspace("Now"));
        restore_backup(&harness, &files, replace);
        let workspaces = user.call_ok("workspaces.list", json!({}));
        let member_workspaces =
            workspaces.as_array().unwrap().iter().filter(|workspace| workspace["members"] != json!({}));
        assert_eq!(member_workspaces.map(|workspace| &workspace["name"]).collect::<Vec<_>>(), [expected_workspace]);
    }
}

#[test]
fn an_import_registers_its_scripts_once_and_with_their_values() {
    let harness = TestHarness::without_model();
    let mut files = ZipEntries::new();
    for index in 0..20 {
        let text = build_script_source(&[&format!("@name S{index}"), "@grant GM_getValue"], "");
        files.insert(format!("S{index}.user.js"), text.into());
        files.insert(format!("S{index}.storage.json"), json!({ "data": { "k": "sKEPT" } }).to_string().into());
    }
    call_with_zip(&harness, &files, "backup.import", json!({ "chosen": (0..20).collect::<Vec<_>>() })).unwrap();
    let calls = ["userScripts.register", "userScripts.update"].map(|name| harness.list_browser_calls(name));
    assert_eq!((calls[0].len(), calls[1].len()), (1, 0));
    assert_eq!(
        harness.list_browser_calls("margay.publishSnapshot").pop().unwrap().to_string().matches("KEPT").count(),
        20
    );
}

#[test]
fn restore_merges_models_individually() {
    let files = export_backup(&TestHarness::new(), true);
    let harness = TestHarness::without_model();
    harness.add_model(json!({ "id": "mine" }));
    restore_backup(&harness, &files, false);
    let list = harness.open_user_page().call_ok("models.list", json!({}));
    assert_eq!([&list["defaultId"], &list["models"][0]["id"], &list["models"][1]["id"]], ["mine", "mine", "m"]);
}

#[test]
fn corrupt_or_newer_backup_or_full_disk_leaves_storage_unchanged() {
    let files = export_backup(&create_populated_profile().0, true);
    let get_restore_error = |files: &ZipEntries, is_disk_full| {
        let harness = TestHarness::without_model();
        harness.fake_host.is_disk_full.set(is_disk_full);
        let error = call_with_zip(&harness, files, "backup.restore", json!({ "replace": true })).unwrap_err();
        assert_eq!((harness.dump_database().as_str(), harness.count_blobs()), ("", 0));
        error["message"].as_str().unwrap().to_owned()
    };
    for name in files.keys() {
        let mut damaged = files.clone();
        damaged.remove(name);
        get_restore_error(&damaged, false);
        if !name.starts_with("files/") {
            damaged.insert(name.clone(), files[name][..files[name].len() / 2].into());
            assert!(get_restore_error(&damaged, false).contains(name));
        }
    }
    assert!(get_restore_error(&files, true).contains("full"));
    assert!(
        get_restore_error(&ZipEntries::from([("margay.json".into(), br#"{"format":2}"#.into())]), false)
            .contains("newer Margay")
    );
}

#[test]
fn import_uses_bundled_dependencies_and_reports_missing_dependency() {
    let harness = TestHarness::without_model();
    let files = [
        ("A.user.js", build_script_source(&["@require https://cdn.test/a.js"], "")),
        ("A.user.js-1-a.js", "saved()".into()),
        ("A.user.js-1-a.js.requires.json", json!({ "url": "https://cdn.test/a.js" }).to_string()),
        ("B.user.js", build_script_source(&["@name B", "@require missing.js"], "")),
    ];
    let files = files.into_iter().map(|(name, text)| (name.into(), text.into())).collect();
    for _ in 0..2 {
        let result = call_with_zip(&harness, &files, "backup.import", json!({ "chosen": [0, 1] })).unwrap();
        assert_eq!((&result["imported"], &result["failures"][0]["name"]), (&json!(1), &json!("B")));
        assert_eq!(harness.open_user_page().call_ok("scripts.list", json!({})).as_array().unwrap().len(), 1);
    }
    assert!(harness.list_requests().is_empty() && harness.dump_database().contains("saved()"));
}

#[test]
fn url_tokens_are_redacted_in_backup_and_retained_in_profile() {
    let harness = TestHarness::without_model();
    let base_url = "https://llm.test/Ab3x/v1?BareToken";
    harness.add_model(json!({ "id": "m", "baseUrl": base_url }));
    let files = export_backup(&harness, false);
    assert!(
        concat_file_text(&files).contains("https://llm.test/.../v1?...")
            && !concat_file_text(&files).contains("BareToken")
    );
    restore_backup(&harness, &files, true);
    assert!(harness.dump_database().contains(base_url) && harness.dump_database().contains(API_KEY));
}

#[test]
fn export_exceeding_size_limit_is_rejected_before_writing() {
    let harness = TestHarness::new();
    for name in ["a", "b"] {
        let file =
            json!({ "owner": "owner", "path": name, "mimeType": "", "size": 600 << 20, "modified": 0, "blob": name });
        let file = serde_json::from_value(file).unwrap();
        let core = harness.get_core();
        core.clone().host.spawn(async move { core.store.put(FILES, &["owner", name], &file).await.unwrap() });
    }
    harness.advance_time(100);
    let user = harness.open_user_page();
    user.on_callback("write", |_| panic!("unexpected write callback: the export must be rejected first"));
    let error = user.call("backup.export", json!({ "secrets": false })).unwrap_err();
    assert!(error["message"].as_str().unwrap().contains("1,024 MB"), "{error}");
}

#[test]
fn turn_concurrent_with_restore_never_corrupts_conversation() {
    let start_restore = |is_cold_start: bool| {
        let harness = TestHarness::new();
        let script = harness.install_script("A");
        let conversation = script.create_conversation(json!({}));
        script.send_message(&conversation, "first").unwrap();
        let files = export_backup(&harness, false);
        script.send_message(&conversation, "second").unwrap();
        if is_cold_start {
            harness.kill_worker();
        }
        let restore_call = start_call_with_zip(&harness, &files, "backup.restore", json!({ "replace": true }));
        (harness, script, conversation, restore_call)
    };
    let (harness, _, _, (user, _)) = start_restore(false);
    let written_at =
        (1..1000).inspect(|_| user.advance_time(1)).find(|_| !harness.dump_database().contains("second")).unwrap();
    let delays_ms = written_at - 20..written_at + 10;
    for (is_cold_start, delay_ms) in delays_ms.flat_map(|delay_ms| [(false, delay_ms), (true, delay_ms)]) {
        let (harness, script, conversation, (user, restore_call)) = start_restore(is_cold_start);
        user.advance_time(delay_ms);
        let turn = script.start_turn(&conversation, json!({ "content": "third" }), json!({}));
        user.wait_for_result(restore_call).unwrap();
        script.wait_for_result(turn).ignore_failure("The test checks the stored state for either result.");
        harness.kill_worker();
        let messages = script.list_messages(&conversation);
        let stored_contents = list_contents(&messages);
        assert!(
            stored_contents == ["first", "ok"] || stored_contents == ["first", "ok", "third", "ok"],
            "at {delay_ms}: {stored_contents:?}"
        );
    }
}
