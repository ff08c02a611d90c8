//! Tests export snapshots under concurrent writes, and which zip entries an import reads.

use crate::{
    scripts::build_script_source,
    support::{TestHarness, ZipEntries, list_contents},
};
use futures::FutureExt;
use margay::host::{RecordStore, WriteOperation};
use serde_json::{Value, json};

fn create_collection_ref() -> Value {
    json!({ "space": "owner", "kind": "memory" })
}

fn create_populated_profile() -> TestHarness {
    let harness = TestHarness::new();
    let user = harness.open_user_page();
    for id in ["cleared", "deleted", "grown", "left"] {
        user.send_message(&user.create_conversation(json!({ "id": id })), id).unwrap();
    }
    for name in ["a", "b", "c", "d"] {
        user.call_ok("files.write", json!({ "path": name, "content": name }));
        user.call_ok(
            "knowledge.write",
            json!({ "collection": create_collection_ref(), "name": name, "content": format!("otter {name}") }),
        );
    }
    harness
}

fn create_profile_with_record(key: &str, value: &str) -> TestHarness {
    let harness = create_populated_profile();
    let write = WriteOperation::Put { key: key.into(), value: value.into() };
    harness.fake_host.disk.write(vec![write]).now_or_never().unwrap().unwrap();
    harness
}

fn create_conversation_ref(id: &str) -> Value {
    json!({ "id": id })
}

fn modify_all_record_types(harness: &TestHarness) {
    let user = harness.open_user_page();
    user.call_ok("conversation.clear", create_conversation_ref("cleared"));
    user.send_message(&create_conversation_ref("cleared"), "in its place").unwrap();
    user.call_ok("conversation.delete", create_conversation_ref("deleted"));
    user.send_message(&create_conversation_ref("grown"), "more").unwrap();
    user.send_message(&user.create_conversation(json!({ "id": "new" })), "new").unwrap();
    user.call_ok("files.write", json!({ "path": "b", "content": "newer" }));
    user.call_ok("files.delete", json!({ "path": "d" }));
    user.call_ok("knowledge.remove", json!({ "collection": create_collection_ref(), "name": "a" }));
    for index in 0..12 {
        user.call_ok(
            "knowledge.write",
            json!({ "collection": create_collection_ref(), "name": format!("n{index}"), "content": "otter" }),
        );
    }
}

fn remove_manifest(mut files: ZipEntries) -> ZipEntries {
    files.remove("margay.json");
    files
}

fn restore_into_empty_profile(files: ZipEntries) -> TestHarness {
    let harness = TestHarness::without_model();
    let params = json!({ "names": files.keys().collect::<Vec<_>>(), "replace": true });
    harness.open_user_page_with_zip(files).call_ok("backup.restore", params);
    harness
}

#[test]
fn export_reads_snapshot_from_its_start() {
    let baseline_files = create_populated_profile().export_backup(|| {}).unwrap();
    for chunk_number in 1..=baseline_files.len() {
        let harness = create_populated_profile();
        let (concurrent_harness, mut chunk_count) = (harness.clone(), 0);
        let files = harness.export_backup(move || {
            chunk_count += 1;
            if chunk_count == chunk_number {
                modify_all_record_types(&concurrent_harness);
            }
        });
        let files = files.unwrap();
        assert!(remove_manifest(files.clone()) == remove_manifest(baseline_files.clone()), "at chunk {chunk_number}");
        assert_eq!(harness.count_blobs(), 3);
        assert_eq!(
            list_contents(&harness.open_user_page().list_messages(&create_conversation_ref("cleared"))),
            ["in its place", "ok"]
        );

        let user = restore_into_empty_profile(files).open_user_page();
        assert_eq!(list_contents(&user.list_messages(&create_conversation_ref("cleared"))), ["cleared", "ok"]);
        let hits = user.call_ok("knowledge.search", json!({ "collection": create_collection_ref(), "query": "otter" }));
        assert_eq!(hits.as_array().unwrap().len(), 4);
    }
}

#[test]
fn concurrent_write_appears_in_export_atomically() {
    let mut line_counts = Vec::new();
    for delay_ms in 0..100 {
        let harness = create_populated_profile();
        let core = harness.get_core();
        harness.get_core().host.spawn(async move {
            core.host.runtime.sleep(delay_ms).await;
            let tables = ["conversation", "conversation-settings", "message"];
            let writes = tables.map(|table| WriteOperation::DeleteRange(format!("{table}/")..format!("{table}0")));
            core.store.write(Vec::from(writes).into()).await.unwrap();
        });
        let files = harness.export_backup(|| {}).unwrap();
        harness.advance_time(200);
        assert!(!harness.dump_database().contains("grown"));
        let count_lines = |suffix: &str| {
            let parts = files.iter().filter(|(name, _)| name.ends_with(suffix));
            parts.map(|(_, bytes)| String::from_utf8_lossy(bytes).lines().count()).sum::<usize>()
        };
        line_counts.push((count_lines("-conversation.jsonl"), count_lines("-message.jsonl")));
    }
    line_counts.dedup();
    assert_eq!(line_counts, [(0, 0), (4, 8)]);
}

#[test]
fn a_script_is_removed_only_after_the_export() {
    let harness = TestHarness::without_model();
    let script = harness.install_script("A");
    script.call_ok("files.write", json!({ "path": "a", "content": "kept" }));
    let (user, mut removal) = (harness.open_user_page(), Some(json!({ "id": script.get_script_id() })));
    let files = harness.export_backup(move || {
        if let Some(removal) = removal.take() {
            user.start_call("scripts.remove", removal);
            user.advance_time(1000);
        }
    });
    assert_eq!(restore_into_empty_profile(files.unwrap()).count_blobs(), 1);
    harness.advance_time(1000);
    assert_eq!((harness.count_blobs(), harness.open_user_page().call_ok("scripts.list", json!({}))), (0, json!([])));
}

#[test]
fn cancelled_export_releases_deleted_blobs() {
    let harness = create_populated_profile();
    let user = harness.open_user_page();
    let export = user.start_call("backup.export", json!({ "secrets": false }));
    user.advance_time(1000);
    user.call_ok("files.delete", json!({ "path": "a" }));
    assert_eq!(harness.count_blobs(), 4);
    user.cancel_call(export);
    user.wait_for_result(export).unwrap_err();
    user.call_ok("files.delete", json!({ "path": "b" }));
    assert_eq!(harness.count_blobs(), 2);
}

#[test]
fn export_error_includes_key_of_invalid_record() {
    for (key, value) in [("message/owner/c/0/", "{"), ("conversation/owner/c/", "7"), ("file/owner/a.txt/", "{}")] {
        let error = create_profile_with_record(key, value).export_backup(|| {}).unwrap_err();
        assert!(error["message"].as_str().unwrap().contains(key), "{error}");
    }
}

#[test]
fn export_omits_corrupt_log_entry() {
    let harness = restore_into_empty_profile(create_profile_with_record("event/0/", "{").export_backup(|| {}).unwrap());
    assert_eq!(
        list_contents(&harness.open_user_page().list_messages(&create_conversation_ref("left"))),
        ["left", "ok"]
    );
}

#[test]
fn third_party_zip_review_reads_only_script_files() {
    // The page serves no other entry, so reading one fails the review.
    let user = TestHarness::without_model()
        .open_user_page_with_zip(ZipEntries::from([("A.user.js".into(), build_script_source(&[], "").into())]));
    let unrelated = ["photo.jpg", "B.storage.json", "A.user.js-1-undescribed.js"];
    let error = user.call("backup.review", json!({ "names": unrelated })).unwrap_err();
    assert!(error["message"].as_str().unwrap().contains("no .user.js file"), "{error}");

    let names = [&unrelated[..], &["A.user.js", "__MACOSX/._A.user.js"]].concat();
    let review = user.call_ok("backup.review", json!({ "names": names }))["foreign"].take();
    let get_length = |list: &str| review[list].as_array().unwrap().len();
    assert_eq!((get_length("candidates"), get_length("skipped")), (1, 3));
}
