use crate::support::{TestClient, TestHarness};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use std::collections::BTreeMap;

fn create_collection_ref(space: &str, kind: &str) -> Value {
    json!({ "space": space, "kind": kind })
}

fn write_entry(user: &TestClient, collection: &Value, name: &str, content: &str) -> Value {
    user.call_ok("knowledge.write", json!({ "collection": collection, "name": name, "content": content }))
}

fn get_search_scores(user: &TestClient, collection: &Value, query: &str) -> BTreeMap<String, f64> {
    let hits = user.call_ok("knowledge.search", json!({ "collection": collection, "query": query }));
    let to_scored_entry =
        |hit: &Value| (format!("{}{}", hit["entry"]["name"], hit["part"]), hit["score"].as_f64().unwrap());
    hits.as_array().unwrap().iter().map(to_scored_entry).collect()
}

fn list_field_values(list: &Value, name: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[name].as_str().unwrap().into()).collect()
}

/// Generates `word_count` words that are unique to `seed`.
fn generate_unique_words(seed: usize, word_count: usize) -> String {
    (0..word_count).map(|word| format!("w{seed}x{word} ")).collect()
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn incrementally_updated_index_ranks_like_rebuilt_index(
        steps in prop::collection::vec((0..6usize, prop::option::weighted(0.8, ("[abc] [abc] [abc]", 0..2500usize))), 1..14),
    ) {
        let harness = TestHarness::without_model();
        let (user, edited_collection, rebuilt_collection) = (harness.open_user_page(), create_collection_ref("owner", "wiki"), create_collection_ref("owner", "memory"));
        let mut expected_entries = BTreeMap::new();
        for (page_number, text) in steps {
            let name = format!("page{page_number}");
            let Some((words, size)) = text else {
                user.call_ok("knowledge.remove", json!({ "collection": edited_collection, "name": name }));
                expected_entries.remove(&name);
                continue;
            };
            let content = format!("{words} {}", generate_unique_words(page_number, size));
            let replaces = expected_entries.get(&name).map(|(_, version)| version);
            let saved = user.call_ok("knowledge.write", json!({ "collection": edited_collection, "name": name, "content": content, "replaces": replaces }));
            expected_entries.insert(name, (content, saved["version"].clone()));
        }
        harness.kill_worker();
        for (name, (content, _)) in &expected_entries {
            prop_assert_eq!(&user.call_ok("knowledge.read", json!({ "collection": edited_collection, "name": name })), content);
            write_entry(&user, &rebuilt_collection, name, content);
        }
        for query in ["a", "b c", "w0x0 w1x999 w5x2000 w3x42"] {
            prop_assert_eq!(get_search_scores(&user, &edited_collection, query), get_search_scores(&user, &rebuilt_collection, query));
        }
    }
}

#[test]
fn query_and_write_access_part_of_index_and_delete_removes_all_terms() {
    let harness = TestHarness::without_model();
    let (user, wiki) = (harness.open_user_page(), create_collection_ref("owner", "wiki"));
    (0..40)
        .for_each(|seed| drop(write_entry(&user, &wiki, &format!("page{seed}"), &generate_unique_words(seed, 1000))));
    harness.kill_worker();
    harness.fake_host.read_record_count.set(0);
    assert_eq!(get_search_scores(&user, &wiki, "w7x500").len(), 1);
    assert!(harness.fake_host.read_record_count.get() < 12, "{}", harness.fake_host.read_record_count.get());

    harness.fake_host.written_byte_count.set(0);
    write_entry(&user, &wiki, "note", "zebra");
    assert!(harness.fake_host.written_byte_count.get() * 10 < harness.dump_database().len());
    user.call_ok("knowledge.remove", json!({ "collection": wiki, "name": "page7" }));
    assert!(!harness.dump_database().contains("w7x"));
}

#[test]
fn a_failed_or_stale_write_changes_nothing() {
    let harness = TestHarness::without_model();
    let (user, wiki) = (harness.open_user_page(), create_collection_ref("owner", "wiki"));
    let version = write_entry(&user, &wiki, "Road Map", "alpha")["version"].clone();
    let create_replace_params =
        |replaces| json!({ "collection": wiki, "name": "road-map", "content": "beta", "replaces": replaces });
    assert_eq!(user.call("knowledge.write", create_replace_params(json!("older"))).unwrap_err()["status"], 409);
    harness.fake_host.is_disk_full.set(true);
    assert_eq!(user.call("knowledge.write", create_replace_params(version)).unwrap_err()["errorCode"], "storage_error");
    assert_eq!((get_search_scores(&user, &wiki, "alpha").len(), get_search_scores(&user, &wiki, "beta").len()), (1, 0));
}

#[test]
fn rag_search_filters_by_type_and_day_and_repeats_the_columns_of_a_table() {
    let harness = TestHarness::new();
    let (user, script) = (harness.open_user_page(), harness.install_script("a"));
    let import_document = |name: &str, content: &str| {
        let collection = create_collection_ref(script.get_script_id(), "document");
        user.call_ok("knowledge.import", json!({ "collection": collection, "name": name, "content": content }));
    };
    import_document("old.md", "# Refunds\nA refund takes a week.");
    harness.advance_time(86_400_000);
    import_document("NEW.CSV", &format!("\u{feff}topic,days\r\n{}refund,3\r\n", "delivery,5\r\n".repeat(200)));
    let conversation = script.create_conversation(json!({}));
    let run_search = |mut filter: Value| {
        filter["query"] = "refunds".into();
        harness.run_tool(&script, &conversation, "rag_search", filter)
    };
    let find_document_ids = |filter| list_field_values(&run_search(filter)["results"], "documentId");
    assert_eq!(find_document_ids(json!({})), ["old.md", "NEW.CSV"]);
    assert_eq!(
        list_field_values(&run_search(json!({ "documentTypes": [".CSV"] }))["results"], "section"),
        ["topic,days"]
    );
    assert_eq!(find_document_ids(json!({ "documentTypes": ["xlsx"] })), [""; 0]);
    assert_eq!(find_document_ids(json!({ "dateTo": "2027-01-15" })), ["old.md"]);
    assert_eq!(find_document_ids(json!({ "dateFrom": "2027-01-16T00:00:00Z" })), ["NEW.CSV"]);
    assert!(run_search(json!({ "dateFrom": "01/02/2027" }))["error"].as_str().unwrap().contains("dateFrom"));
}

#[test]
fn knowledge_is_isolated_per_script_and_deleted_with_script() {
    let harness = TestHarness::new();
    let (user, script_a, script_b) =
        (harness.open_user_page(), harness.install_script("a"), harness.install_script("b"));
    let (collection_a, collection_b) = (
        create_collection_ref(script_a.get_script_id(), "memory"),
        create_collection_ref(script_b.get_script_id(), "memory"),
    );
    write_entry(&user, &collection_a, "pets", "a cat and a dog");
    let previous_scores = get_search_scores(&user, &collection_a, "cat dog");
    write_entry(&user, &collection_b, "hidden", "cat cat cat");
    assert_eq!(get_search_scores(&user, &collection_a, "cat dog"), previous_scores);
    let result = harness.run_tool(
        &script_a,
        &script_a.create_conversation(json!({})),
        "memory_search",
        json!({ "query": "cat" }),
    );
    assert_eq!(list_field_values(&result["memories"], "key"), ["pets"]);
    assert_eq!(script_a.call("knowledge.list", collection_b).unwrap_err()["errorCode"], "permission_denied");
    user.call_ok("scripts.remove", json!({ "id": script_b.get_script_id() }));
    assert!(!harness.dump_database().contains("hidden"));
}

#[test]
fn workspace_knowledge_enforces_roles_and_is_deleted_with_workspace() {
    let harness = TestHarness::new();
    let (user, editor, viewer) =
        (harness.open_user_page(), harness.install_script("editor"), harness.install_script("viewer"));
    write_entry(&user, &create_collection_ref(viewer.get_script_id(), "memory"), "own", "launch party");
    let members = json!({ editor.get_script_id(): "editor", viewer.get_script_id(): "viewer" });
    let id = user.call_ok("workspaces.save", json!({ "id": "", "name": "Team", "members": members }));
    let note = json!({ "action": "write", "key": "Date", "content": "launch in May" });
    let run_tool = |page: &TestClient, tool, arguments: &Value| {
        harness.run_tool(page, &page.create_conversation(json!({})), tool, arguments.clone())
    };
    assert!(run_tool(&viewer, "workspace_memory", &note)["error"].as_str().unwrap().contains("only read"));
    assert_eq!(harness.count_prompts(), 0);
    assert!(run_tool(&editor, "workspace_memory", &note)["error"].as_str().unwrap().contains("did not allow"));
    harness.grant_permission(&editor, "workspace_memory", "workspace Team");
    assert_eq!(run_tool(&editor, "workspace_memory", &note)["saved"], true);
    let search_keys =
        |page| list_field_values(&run_tool(page, "memory_search", &json!({ "query": "launch" }))["memories"], "key");
    assert_eq!(search_keys(&viewer), ["own", "date"]);
    assert_eq!(search_keys(&editor), ["date"]);
    user.call_ok("workspaces.remove", json!({ "id": id }));
    assert_eq!(search_keys(&editor), [""; 0]);
}

#[test]
fn private_window_reads_stored_knowledge_and_persists_no_writes() {
    let harness = TestHarness::new();
    let (user, script) = (harness.open_user_page(), harness.install_script("a"));
    write_entry(&user, &create_collection_ref(script.get_script_id(), "memory"), "gift", "buy socks");
    harness.grant_permission(&script, "workspace_memory", "memory");
    let private_tab = script.open_private_tab();
    let conversation = private_tab.create_conversation(json!({}));
    let run_search = |page: &TestClient, conversation: &Value| {
        list_field_values(
            &harness.run_tool(page, conversation, "memory_search", json!({ "query": "buy" }))["memories"],
            "content",
        )
    };
    assert_eq!(run_search(&private_tab, &conversation), ["buy socks"]);
    let note = json!({ "action": "write", "key": "gift", "content": "buy diamonds" });
    harness.run_tool(&private_tab, &conversation, "workspace_memory", note);
    assert_eq!(run_search(&private_tab, &conversation), ["buy diamonds"]);
    assert_eq!(run_search(&script, &script.create_conversation(json!({ "id": "plain" }))), ["buy socks"]);
    assert!(!harness.dump_database().contains("diamond"));
}

#[test]
fn wiki_query_follows_links_to_requested_depth_and_visits_each_page_once() {
    let harness = TestHarness::new();
    let (user, script) = (harness.open_user_page(), harness.install_script("a"));
    let conversation = script.create_conversation(json!({}));
    let query_wiki = |arguments| harness.run_tool(&script, &conversation, "wiki_query", arguments);
    assert_eq!(query_wiki(json!({ "list": true })), "[WIKI_NO_CONTENT]");
    for (name, content) in [("a", "start [[B page|label]] [[gone]]"), ("B page", "[[a]] [[c#top]]"), ("c", "end")] {
        write_entry(&user, &create_collection_ref(script.get_script_id(), "wiki"), name, content);
    }
    let query_slugs = |arguments| list_field_values(&query_wiki(arguments)["pages"], "slug").join(" ");
    assert_eq!(query_slugs(json!({ "slug": "A", "depth": 0 })), "a");
    assert_eq!(query_slugs(json!({ "query": "start" })), "a b-page");
    assert_eq!(query_slugs(json!({ "slug": "a", "depth": 3 })), "a b-page c");
}

#[test]
fn reading_and_deleting_long_entry_leaves_adjacent_entries_intact() {
    let harness = TestHarness::without_model();
    let (user, wiki) = (harness.open_user_page(), create_collection_ref("owner", "wiki"));
    let create_entry_ref = |seed: usize| json!({ "collection": wiki, "name": format!("page{seed}") });
    (0..3).for_each(|seed| drop(write_entry(&user, &wiki, &format!("page{seed}"), &generate_unique_words(seed, 2000))));
    assert_eq!(user.call_ok("knowledge.read", create_entry_ref(1)), generate_unique_words(1, 2000));
    user.call_ok("knowledge.remove", create_entry_ref(1));
    assert!(!harness.dump_database().contains("w1x"));
    for seed in [0, 2] {
        assert_eq!(user.call_ok("knowledge.read", create_entry_ref(seed)), generate_unique_words(seed, 2000));
    }
}
