//! Tests that a deletion is immediate, that Undo restores it fully, and that its data is purged after the undo period.

use crate::{
    inspector::fake_session_storage,
    mcp::create_harness_with_mcp_server,
    permissions::respond_to_prompt,
    support::{API_KEY, TestClient, TestHarness, model},
};
use futures::FutureExt;
use margay::{
    app::is_backed_up,
    features::undo::UNDO_PERIOD_MS,
    host::{BlobStore, RecordStore},
};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const GRANTS: [&str; 6] = [
    "@grant CAT.agent.conversation",
    "@grant CAT.agent.opfs",
    "@grant CAT.agent.task",
    "@grant CAT.agent.skills",
    "@grant GM_setValue",
    "@grant GM_getValue",
];

/// A profile in which one script has a record of every kind.
struct ProfileFixture {
    harness: TestHarness,
    script: TestClient,
    /// The management page, acting for the script.
    management_page: TestClient,
    /// Each deletion: its method, its parameters, and text that only the deleted records have.
    deletions: Vec<(&'static str, Value, &'static str)>,
}

fn create_profile() -> ProfileFixture {
    let (harness, user) = create_harness_with_mcp_server(json!([{ "name": "lookup" }]));
    harness.add_model(json!({ "id": "spare", "apiKey": "sk-spare-0123456789" }));
    user.call_ok("models.setDefault", json!({ "id": "spare" }));
    let script = harness.install_script_with_header("script-name", &GRANTS);
    let (id, mut management_page) = (script.get_script_id().to_owned(), harness.open_user_page());
    management_page.target_script_id = Some(id.clone());

    let workspace = user.call_ok("workspaces.save", json!({ "id": "", "name": "Team", "members": { &id: "editor" } }));
    let (shared, collection) =
        (json!({ "space": workspace, "kind": "wiki" }), json!({ "space": id, "kind": "memory" }));
    user.call_ok("knowledge.write", json!({ "collection": shared, "name": "page", "content": "workspace-text" }));
    user.call_ok("knowledge.write", json!({ "collection": collection, "name": "note", "content": "memory-text" }));
    script.call_ok("skills.create", json!({ "slug": "own", "template": "Say {{text}}", "scope": "personal" }));
    management_page.call_ok("values.set", json!({ "values": { "key": "\"value-text\"" } }));
    script.call_ok("files.write", json!({ "path": "notes/file-name.txt", "content": "x" }));
    let task = script.call_ok("tasks.create", json!({ "name": "T", "crontab": "0 0 1 1 *", "prompt": "task-text" }));
    harness.grant_permission(&script, "web_fetch", "allowed.test");
    let (conversation, file) = (
        script.create_conversation(json!({ "model": "m" })),
        script.call_ok("conversation.upload", json!({ "name": "a.txt", "data": "x" })),
    );
    script.send_message(&conversation, json!([{ "type": "text", "text": "message-text" }, file])).unwrap();

    let deletions = vec![
        ("conversation.clear", json!({ "id": "c" }), "message-text"),
        ("conversation.delete", json!({ "id": "c" }), "message-text"),
        ("files.delete", json!({ "path": "notes" }), "file-name"),
        ("knowledge.remove", json!({ "collection": collection, "name": "note" }), "memory-text"),
        ("mcp.remove", json!({ "id": "my-docs" }), "token-0123456789"),
        ("models.remove", json!({ "id": "spare" }), "sk-spare"),
        ("permissions.revoke", json!({ "owner": id, "tool": "web_fetch", "site": "allowed.test" }), "allowed.test"),
        ("scripts.remove", json!({ "id": id }), "script-name\\n"),
        ("tasks.remove", json!({ "id": task["id"] }), "task-text"),
        ("values.set", json!({ "values": { "key": null } }), "value-text"),
        ("workspaces.remove", json!({ "id": workspace }), "workspace-text"),
    ];
    ProfileFixture { harness, script, management_page, deletions }
}

impl ProfileFixture {
    fn get_page(&self, method: &str) -> TestClient {
        let mut page = self.harness.open_user_page();
        page.target_script_id = self.management_page.target_script_id.clone().filter(|_| method != "scripts.remove");
        page
    }

    /// Runs one of `deletions`, with the method's name as the action's id.
    fn run_deletion(&self, method: &str) {
        let (_, params, _) = self.deletions.iter().find(|deletion| deletion.0 == method).unwrap();
        let expires_at =
            self.get_page(method).call_ok("undo.run", json!({ "id": method, "method": method, "params": params }));
        assert!(expires_at.is_u64(), "{method}");
    }

    fn revert_deletion(&self, method: &str) -> Result<Value, Value> {
        self.get_page(method).call("undo.revert", json!({ "id": method }))
    }

    /// Returns the user's records, excluding counters and the search index, whose numbering may differ.
    fn read_records(&self) -> BTreeMap<String, String> {
        let (disk, create_range) = (&self.harness.fake_host.disk, || String::new().."~".into());
        let keys = disk.list_keys(create_range(), None).now_or_never().unwrap().unwrap();
        let records = keys.into_iter().zip(disk.list_values(create_range(), None).now_or_never().unwrap().unwrap());
        let is_compared = |key: &str| {
            let skipped_tables = ["event", "knowledge", "spending", "value-ledger"];
            key.starts_with("undo-p") || is_backed_up(key) && !skipped_tables.iter().any(|table| key.starts_with(table))
        };
        records.filter(|(key, _)| is_compared(key)).collect()
    }

    fn search_knowledge(&self) -> Vec<Value> {
        let workspace = self.harness.open_user_page().call_ok("workspaces.list", json!({}))[0]["id"].clone();
        let collections = [
            json!({ "space": workspace, "kind": "wiki" }),
            json!({ "space": self.script.get_script_id(), "kind": "memory" }),
        ];
        let search_collection = |collection| {
            let mut hit = self
                .harness
                .open_user_page()
                .call_ok("knowledge.search", json!({ "collection": collection, "query": "text" }))[0]
                .take();
            hit["entry"]["chunks"].take();
            hit
        };
        collections.map(search_collection).into()
    }

    fn has_on_disk(&self, text: &str) -> bool {
        let blobs = &self.harness.blobs;
        let read_blob =
            |name: String| String::from_utf8_lossy_owned(blobs.read(&name).now_or_never().unwrap().unwrap().unwrap());
        let needle = text.trim_end_matches("\\n");
        self.harness.dump_database().contains(text)
            || blobs
                .list_names()
                .now_or_never()
                .unwrap()
                .unwrap()
                .into_iter()
                .any(|name| read_blob(name).contains(needle))
    }
}

fn list_methods() -> Vec<&'static str> {
    create_profile().deletions.iter().map(|deletion| deletion.0).collect()
}

#[test]
fn deletion_is_immediate_and_fully_revertible_after_worker_restart() {
    for (index, method) in list_methods().into_iter().enumerate() {
        let profile = create_profile();
        let (records, hits, blob_count) =
            (profile.read_records(), profile.search_knowledge(), profile.harness.count_blobs());
        let text = profile.deletions[index].2;
        assert!(profile.harness.dump_database().contains(text), "{method}");
        profile.run_deletion(method);
        let is_record = |line: &&str| !line.contains("isReverted");
        assert!(!profile.harness.dump_database().lines().filter(is_record).any(|line| line.contains(text)), "{method}");

        profile.harness.kill_worker();
        profile.revert_deletion(method).unwrap();
        assert_eq!(profile.read_records(), records, "{method}");
        assert_eq!((profile.search_knowledge(), profile.harness.count_blobs()), (hits, blob_count), "{method}");
        assert_eq!(profile.script.call_ok("files.read", json!({ "path": "notes/file-name.txt" }))["base64"], "eA==");
        profile.script.send_message(&json!({ "id": "c" }), "next").unwrap();
        assert!(profile.harness.get_last_request().text.contains("message-text"), "{method}");
    }
}

#[test]
fn deleted_data_is_purged_on_discard_alarm_or_startup() {
    let expiry_triggers: [fn(&TestHarness, &str); 3] = [
        |harness, id| drop(harness.open_user_page().call_ok("undo.discard", json!({ "id": id }))),
        |harness, _| {
            let alarm =
                harness.list_browser_calls("alarms.create").into_iter().rfind(|alarm| alarm[0] == "undo").unwrap();
            let delay_ms = alarm[1]["when"].as_u64().unwrap() - harness.fake_host.now.get();
            assert!(delay_ms <= UNDO_PERIOD_MS);
            harness.kill_worker();
            harness.advance_time(delay_ms);
            harness.dispatch_event("alarms.onAlarm", vec![json!({ "name": "undo" })]);
        },
        |harness, _| {
            harness.kill_worker();
            harness.dispatch_event("runtime.onStartup", Vec::new());
        },
    ];
    for (index, method) in list_methods().into_iter().enumerate() {
        for end_undo_period in expiry_triggers {
            let profile = create_profile();
            let text = profile.deletions[index].2;
            profile.run_deletion(method);
            assert!(profile.has_on_disk(text), "{method}");
            end_undo_period(&profile.harness, method);
            assert!(!profile.has_on_disk(text), "{method}");
            assert!(profile.read_records().keys().all(|key| !key.starts_with("undo")), "{method}");
            assert!(!profile.harness.dump_database().contains(method));
            let file_count = profile.read_records().keys().filter(|key| key.starts_with("file/")).count();
            assert_eq!(profile.harness.count_blobs(), file_count, "{method}");
            assert_eq!(profile.revert_deletion(method).unwrap_err()["status"], 404, "{method}");
        }
    }
}

#[test]
fn undo_conflicts_with_newer_modification() {
    type Modification = fn(&ProfileFixture);
    let cases: [(&str, Modification); 11] = [
        ("conversation.clear", |profile| drop(profile.script.send_message(&json!({ "id": "c" }), "newer").unwrap())),
        ("conversation.delete", |profile| drop(profile.script.create_conversation(json!({})))),
        ("files.delete", |profile| {
            drop(profile.script.call_ok("files.write", json!({ "path": "notes", "content": "y" })))
        }),
        ("knowledge.remove", |profile| {
            let collection = json!({ "space": profile.script.get_script_id(), "kind": "memory" });
            profile
                .management_page
                .call_ok("knowledge.write", json!({ "collection": collection, "name": "Note", "content": "newer" }));
        }),
        ("mcp.remove", |profile| {
            profile
                .harness
                .open_user_page()
                .call_ok("mcp.add", json!({ "name": "My docs", "url": "https://mcp.test/other" }));
        }),
        ("models.remove", |profile| profile.harness.add_model(json!({ "id": "spare", "apiKey": API_KEY }))),
        ("permissions.revoke", |profile| {
            profile.harness.queue_responses(vec![model::reply_with_tool_call(
                "web_fetch",
                json!({ "url": "https://allowed.test/" }),
            )]);
            let turn = profile.script.start_turn(&json!({ "id": "c" }), json!({ "content": "go" }), json!({}));
            respond_to_prompt(&profile.harness, &profile.script, "never");
            profile.script.wait_for_result(turn).unwrap();
        }),
        ("scripts.remove", |profile| drop(profile.harness.install_script("script-name"))),
        ("tasks.remove", |profile| {
            profile
                .script
                .call_ok("tasks.create", json!({ "name": "T", "crontab": "0 0 1 1 *", "prompt": "task-text" }));
        }),
        ("values.set", |profile| {
            drop(profile.management_page.call_ok("values.set", json!({ "values": { "key": "2" } })))
        }),
        ("workspaces.remove", |profile| {
            profile
                .harness
                .open_user_page()
                .call_ok("workspaces.save", json!({ "id": "", "name": "team", "members": {} }));
        }),
    ];
    for (method, apply_modification) in cases {
        let profile = create_profile();
        profile.run_deletion(method);
        apply_modification(&profile);
        let records = profile.read_records();
        assert_eq!(profile.revert_deletion(method).unwrap_err()["status"], 409, "{method}");
        assert_eq!(profile.read_records(), records, "{method}");
    }
}

#[test]
fn undo_preserves_later_changes_to_same_list() {
    let profile = create_profile();
    let user = profile.harness.open_user_page();
    profile.run_deletion("models.remove");
    profile.run_deletion("workspaces.remove");
    profile.harness.add_model(json!({ "id": "newer" }));
    user.call_ok("models.setDefault", json!({ "id": "newer" }));
    let members = json!({ profile.script.get_script_id(): "viewer" });
    user.call_ok("workspaces.save", json!({ "id": "", "name": "Other", "members": members }));

    profile.revert_deletion("models.remove").unwrap();
    profile.revert_deletion("workspaces.remove").unwrap();
    let models = user.call_ok("models.list", json!({}));
    let ids: Vec<_> = models["models"].as_array().unwrap().iter().map(|model| &model["id"]).collect();
    assert_eq!((json!(ids), &models["defaultId"]), (json!(["m", "spare", "newer"]), &json!("newer")));
    let workspaces = user.call_ok("workspaces.list", json!({}));
    assert_eq!((&workspaces[0]["members"], &workspaces[1]["members"]), (&members, &json!({})));
}

#[test]
fn removed_models_regain_their_order_and_default_in_any_order_of_undo() {
    let permutations = ["mab", "mba", "amb", "abm", "bma", "bam"];
    for (removal_order, undo_order) in permutations.iter().flat_map(|first| permutations.map(|second| (first, second)))
    {
        for (remaining_id, default_id) in [(None, "m"), (Some("c"), "m"), (Some("c"), "b")] {
            let harness = TestHarness::new();
            let user = harness.open_user_page();
            for id in ["a", "b"].into_iter().chain(remaining_id) {
                harness.add_model(json!({ "id": id }));
            }
            user.call_ok("models.setDefault", json!({ "id": default_id }));
            let expected = user.call_ok("models.list", json!({}));
            for id in removal_order.chars() {
                user.call_ok("undo.run", json!({ "id": id, "method": "models.remove", "params": { "id": id } }));
            }
            for id in undo_order.chars() {
                user.call_ok("undo.revert", json!({ "id": id }));
            }
            assert_eq!(user.call_ok("models.list", json!({})), expected, "{removal_order}, {undo_order}");
        }
    }
}

#[test]
fn worker_termination_during_deletion_or_undo_loses_no_data() {
    for method in ["scripts.remove", "conversation.clear", "models.remove"] {
        for delay_ms in (0..200).step_by(11) {
            let profile = create_profile();
            let (page, records, blob_count) =
                (profile.get_page(method), profile.read_records(), profile.harness.count_blobs());
            let params = &profile.deletions.iter().find(|deletion| deletion.0 == method).unwrap().1;
            let call_with_worker_restart = |route, params| {
                let call = page.start_call(route, params);
                page.advance_time(delay_ms);
                profile.harness.kill_worker();
                page.wait_for_result(call)
            };
            assert!(
                call_with_worker_restart("undo.run", json!({ "id": "u", "method": method, "params": params }))
                    .unwrap()
                    .is_u64()
            );
            call_with_worker_restart("undo.revert", json!({ "id": "u" })).unwrap();
            page.call_ok("undo.discard", json!({ "id": "u" }));
            assert_eq!(
                (profile.read_records(), profile.harness.count_blobs()),
                (records, blob_count),
                "{method} at {delay_ms} ms"
            );
        }
    }
}

#[test]
fn a_shared_attachment_is_restored_although_its_other_conversation_was_deleted() {
    let profile = create_profile();
    let blob_count = profile.harness.count_blobs();
    profile.script.call_ok("conversation.fork", json!({ "conversation": { "id": "c" }, "newId": "fork" }));
    profile.run_deletion("conversation.delete");
    profile.script.call_ok("conversation.delete", json!({ "id": "fork" }));
    profile.revert_deletion("conversation.delete").unwrap();
    let block = &profile.script.list_messages(&json!({ "id": "c" }))[0]["content"][1];
    assert_eq!(
        profile.script.call_ok("files.readAttachment", json!({ "id": block["attachmentId"] }))["base64"],
        "eA=="
    );
    assert_eq!(profile.harness.count_blobs(), blob_count);
}

#[test]
fn undo_excludes_concurrent_deletions_and_removed_scripts() {
    let profile = create_profile();
    let action = json!({ "id": "conversation.delete", "method": "conversation.delete", "params": { "id": "c" } });
    let call = profile.management_page.start_call("undo.run", action);
    profile.script.call_ok("files.delete", json!({ "path": "notes" }));
    profile.management_page.wait_for_result(call).unwrap();
    profile.revert_deletion("conversation.delete").unwrap();
    assert!(!profile.has_on_disk("file-name"));

    profile.run_deletion("permissions.revoke");
    profile.harness.open_user_page().call_ok("scripts.remove", json!({ "id": profile.script.get_script_id() }));
    assert_eq!(profile.revert_deletion("permissions.revoke").unwrap_err()["status"], 404);
    assert_eq!(profile.script.call("undo.revert", json!({ "id": "x" })).unwrap_err()["status"], 403);
}

#[test]
fn a_conversation_of_several_pages_and_a_skill_are_restored() {
    let profile = create_profile();
    let conversation = json!({ "id": "c" });
    profile.harness.add_model(json!({ "id": "large", "contextWindow": 100_000_000 }));
    profile.script.call_ok("conversation.update", json!({ "conversation": conversation, "model": "large" }));
    (0..3).for_each(|_| drop(profile.script.send_message(&conversation, "x".repeat(2 << 20)).unwrap()));
    let (records, blob_count) = (profile.read_records(), profile.harness.count_blobs());
    profile.run_deletion("conversation.delete");
    assert!(profile.harness.count_blobs() > blob_count + 2);
    profile.revert_deletion("conversation.delete").unwrap();
    assert!(profile.read_records() == records);

    let id = profile.script.call_ok("skills.get", json!({ "id": "own" }))["id"].clone();
    profile
        .management_page
        .call_ok("undo.run", json!({ "id": "skill", "method": "skills.remove", "params": { "id": id } }));
    assert_eq!(profile.script.call_ok("skills.list", json!({})), json!([]));
    profile.revert_deletion("skill").unwrap();
    assert_eq!(profile.script.call_ok("skills.list", json!({}))[0]["id"], id);
}

#[test]
fn inspector_clear_undo_preserves_newer_requests_and_writes_nothing_to_disk() {
    let harness = TestHarness::new();
    let session = fake_session_storage(&harness);
    let (user, script) = (harness.open_user_page(), harness.install_script("a"));
    let send_message =
        |text| script.send_message(&script.create_conversation(json!({ "ephemeral": true })), text).unwrap();
    let clear_inspector = |id| user.call_ok("undo.run", json!({ "id": id, "method": "inspector.clear", "params": {} }));
    let count_requests = || user.call_ok("inspector.list", json!({})).as_array().unwrap().len();
    send_message("first-request");
    assert!(clear_inspector("u").is_u64());
    assert_eq!(count_requests(), 0);
    assert_eq!((harness.dump_database().contains("first-request"), harness.count_blobs()), (false, 0));

    harness.kill_worker();
    send_message("second-request");
    user.call_ok("undo.revert", json!({ "id": "u" }));
    assert_eq!(count_requests(), 2);
    clear_inspector("v");
    user.call_ok("undo.discard", json!({ "id": "v" }));
    assert!(!format!("{:?}", session.borrow()).contains("-request"));
}
