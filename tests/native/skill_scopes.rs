//! Tests skill scopes and access control.

use crate::{
    skill_calls::{add_global_skill, send_and_extract_template},
    support::{TestClient, TestHarness},
};
use margay::features::audit_log::MAX_EVENTS;
use serde_json::{Value, json};

fn install_skill_script(harness: &TestHarness, name: &str) -> TestClient {
    harness.install_script_with_header(name, &["@grant CAT.agent.conversation", "@grant CAT.agent.skills"])
}

fn create_workspace(harness: &TestHarness, name: &str, members: &[(&TestClient, &str)]) -> Value {
    let members: Value = members.iter().map(|(page, role)| (page.get_script_id(), *role)).collect();
    harness.open_user_page().call_ok("workspaces.save", json!({ "id": "", "name": name, "members": members }))
}

fn create_draft(slug: &str, scope: &str) -> Value {
    json!({ "slug": slug, "template": scope, "scope": scope })
}

#[track_caller]
fn get_error_status(page: &TestClient, method: &str, params: Value) -> Value {
    page.call(&format!("skills.{method}"), params).unwrap_err()["status"].take()
}

#[test]
fn personal_shadows_workspace_which_shadows_global() {
    let harness = TestHarness::new();
    let [editor, viewer, non_member] =
        ["editor", "viewer", "outsider"].map(|name| install_skill_script(&harness, name));
    create_workspace(&harness, "Team", &[(&editor, "editor"), (&viewer, "viewer")]);
    add_global_skill(&harness, "x", "global");
    editor.call_ok("skills.create", create_draft("x", "workspace"));
    let personal = editor.call_ok("skills.create", create_draft("x", "personal"));
    let resolve_for_each_caller = || {
        [&editor, &viewer, &non_member, &harness.open_user_page()]
            .map(|page| send_and_extract_template(&harness, page, "/x").unwrap())
    };
    assert_eq!(resolve_for_each_caller(), ["personal", "workspace", "global", "global"]);
    editor.call_ok("skills.update", json!({ "id": personal["id"], "changes": { "isEnabled": false } }));
    assert_eq!(resolve_for_each_caller()[0], "workspace");
    create_workspace(&harness, "Other", &[(&editor, "viewer")]);
    assert_eq!(resolve_for_each_caller(), ["global", "workspace", "global", "global"]);
}

#[test]
fn forged_scope_workspace_or_slug_is_rejected() {
    let harness = TestHarness::new();
    let [editor, other_editor, viewer, attacker] =
        ["a", "b", "c", "d"].map(|name| install_skill_script(&harness, name));
    let team =
        create_workspace(&harness, "Team", &[(&editor, "editor"), (&other_editor, "editor"), (&viewer, "viewer")]);
    create_workspace(&harness, "Den", &[(&attacker, "editor")]);
    let shared = editor.call_ok("skills.create", create_draft("shared", "workspace"));
    let private = editor.call_ok("skills.create", create_draft("private", "personal"));
    let global = add_global_skill(&harness, "everyone", "global");
    let user_skill = harness.open_user_page().call_ok("skills.create", create_draft("owners", "personal"));

    let workspace_draft = json!({ "slug": "y", "template": "y", "scope": "workspace", "workspaceId": team });
    for (page, fields) in
        [(&attacker, workspace_draft.clone()), (&viewer, workspace_draft), (&editor, create_draft("y", "global"))]
    {
        assert_eq!(get_error_status(page, "create", fields), 403);
    }
    let attacker_skill =
        attacker.call_ok("skills.create", json!({ "slug": "y", "template": "y", "scriptId": editor.get_script_id() }));
    assert_eq!(send_and_extract_template(&harness, &editor, "/y"), None);
    assert_eq!(
        get_error_status(&attacker, "update", json!({ "id": attacker_skill["id"], "changes": { "scope": "global" } })),
        403
    );

    let create_params = |skill: &Value| json!({ "id": skill["id"], "changes": { "scope": "personal" }, "params": {} });
    for skill in [&shared, &private, &user_skill] {
        for method in ["get", "update", "remove", "test"] {
            assert_eq!(get_error_status(&attacker, method, create_params(skill)), 404, "{method}");
        }
        let call = json!({ "skillCall": { "slug": skill["draft"]["slug"], "scope": "global", "workspaceId": team } });
        assert_eq!(
            attacker.send_message_with_options(&attacker.create_conversation(json!({})), "hi", call).unwrap_err()["errorCode"],
            "skill_unavailable"
        );
    }
    for (page, skill) in [(&viewer, &shared), (&other_editor, &shared), (&editor, &global)] {
        assert_eq!(
            [
                get_error_status(page, "update", create_params(skill)),
                get_error_status(page, "remove", create_params(skill))
            ],
            [403, 403]
        );
    }
    assert_eq!(attacker.call_ok("skills.list", json!({})).as_array().unwrap().len(), 2);
    assert_eq!(harness.open_user_page().call_ok("skills.list", json!({})).as_array().unwrap().len(), 5);
    assert_eq!(get_error_status(&harness.install_script("ungranted"), "list", json!({})), 403);
}

#[test]
fn built_in_names_are_reserved_and_a_slug_is_unique_in_its_scope() {
    let harness = TestHarness::new();
    let page = install_skill_script(&harness, "a");
    for slug in ["model", "help", "clear", "reset", "new", "rag_search", "wiki_write"] {
        assert_eq!(get_error_status(&page, "create", create_draft(slug, "personal")), 400);
        assert_eq!(get_error_status(&page, "update", json!({ "id": slug, "changes": {} })), 400);
        assert_eq!(get_error_status(&page, "remove", json!({ "id": slug })), 400);
    }
    let concurrent_calls = [0, 1].map(|_| page.start_call("skills.create", create_draft("x", "personal")));
    assert_eq!(
        concurrent_calls.map(|id| page.wait_for_result(id).err().map(|error| error["status"].clone())),
        [None, Some(json!(409))]
    );
}

#[test]
fn changing_a_skill_by_its_slug_reads_no_other() {
    let harness = TestHarness::new();
    let page = install_skill_script(&harness, "a");
    for index in 0..100 {
        page.call_ok("skills.create", create_draft(&format!("s{index}"), "personal"));
    }
    harness.fake_host.read_record_count.take();
    page.call_ok("skills.update", json!({ "id": "s1", "changes": { "template": "changed" } }));
    assert_eq!(page.call_ok("skills.remove", json!({ "id": "s2" })), true);
    assert!(harness.fake_host.read_record_count.get() < 20);
}

#[test]
fn deleting_frees_the_slug_and_can_be_undone_for_thirty_days() {
    let harness = TestHarness::new();
    let user = harness.open_user_page();
    let fields = json!({ "slug": "x", "template": "first", "references": [{ "name": "r", "content": "KEPT" }] });
    let first = json!({ "id": user.call_ok("skills.create", fields)["id"] });
    user.call_ok("skills.remove", first.clone());
    user.call_ok("skills.create", create_draft("x", "personal"));
    assert_eq!(
        [get_error_status(&user, "get", first.clone()), get_error_status(&user, "restore", first.clone())],
        [404, 409]
    );
    user.call_ok("skills.remove", json!({ "id": "x" }));
    user.call_ok("skills.restore", first.clone());
    assert_eq!(user.call_ok("skills.get", json!({ "id": "x" }))["draft"]["references"][0]["content"], "KEPT");
    user.call_ok("skills.remove", first);
    for (days, is_stored) in [(29, true), (2, false)] {
        harness.advance_time(days * 86_400_000);
        harness.dispatch_event("runtime.onStartup", vec![]);
        assert_eq!(harness.dump_database().contains("KEPT"), is_stored);
    }
}

#[test]
fn max_skills_is_checked_only_on_create() {
    let harness = TestHarness::new();
    let page = install_skill_script(&harness, "a");
    let set_policy = |policy: Value| harness.on_browser_call("storage.managed.get", move |_| Ok(policy.clone()));
    set_policy(json!({ "tier": "community" }));
    for slug in ["a", "b", "c"] {
        page.call_ok("skills.create", create_draft(slug, "personal"));
    }
    let error = harness.open_user_page().call("skills.create", create_draft("d", "global")).unwrap_err();
    let error_fields = [&error["status"], &error["extra"]["feature"], &error["extra"]["tier"]];
    assert_eq!(json!(error_fields), json!([402, "max_skills", "community"]));
    page.call_ok("skills.remove", json!({ "id": "c" }));
    page.call_ok("skills.create", create_draft("d", "personal"));

    set_policy(json!({ "tier": "enterprise", "max_skills": 0 }));
    assert_eq!(get_error_status(&page, "create", create_draft("e", "personal")), 402);
    page.call_ok("skills.update", json!({ "id": "a", "changes": { "template": "edited" } }));
    assert_eq!(send_and_extract_template(&harness, &page, "/a").unwrap(), "edited");
    set_policy(json!({ "tier": "enterprise", "max_skills": null }));
    page.call_ok("skills.create", create_draft("e", "personal"));
}

#[test]
fn install_replaces_the_skill_of_its_name_and_no_other() {
    let harness = TestHarness::new();
    let page = install_skill_script(&harness, "a");
    let install_skill = |name: &str, body: &str| {
        let skill_md = format!("---\nname: {name}\n---\n{body}");
        page.call_ok("skills.install", json!({ "skillMd": skill_md, "scriptNames": [], "references": [] }))["skill"]
            .take()
    };
    let (first, other) = (install_skill("翻译", "one"), install_skill("总结", "two"));
    assert_ne!(first["draft"]["slug"], other["draft"]["slug"]);
    assert_eq!(install_skill("总结", "three")["id"], other["id"]);
    assert_eq!(install_skill("翻译", "one"), first);
    assert_eq!(page.call_ok("skills.get", json!({ "id": "总结" }))["draft"]["template"], "three");
    assert_eq!(harness.open_user_page().call_ok("eventLog.list", json!({})).as_array().unwrap().len(), 3);
}

#[test]
fn skills_are_deleted_with_their_script_or_workspace() {
    let harness = TestHarness::new();
    let (page, user) = (install_skill_script(&harness, "a"), harness.open_user_page());
    let team = create_workspace(&harness, "Team", &[(&page, "editor")]);
    for (slug, scope) in [("a", "personal"), ("b", "personal"), ("c", "workspace")] {
        page.call_ok("skills.create", json!({ "slug": slug, "template": format!("{scope} text"), "scope": scope }));
    }
    page.call_ok("skills.remove", json!({ "id": "b" }));
    user.call_ok("scripts.remove", json!({ "id": page.get_script_id() }));
    assert!(!harness.dump_database().contains("personal text") && harness.dump_database().contains("workspace text"));
    assert_eq!(user.call_ok("workspaces.list", json!({}))[0]["members"], json!({}));
    user.call_ok("workspaces.remove", json!({ "id": team }));
    assert_eq!(user.call_ok("skills.list", json!({})), json!([]));
}

#[test]
fn a_private_window_uses_skills_and_writes_none() {
    let harness = TestHarness::new();
    add_global_skill(&harness, "x", "global");
    let mut page = install_skill_script(&harness, "a");
    page.sender["tab"]["incognito"] = true.into();
    assert_eq!(send_and_extract_template(&harness, &page, "/x").unwrap(), "global");
    assert_eq!(get_error_status(&page, "create", create_draft("y", "personal")), 403);
}

#[test]
fn event_log_records_actor_action_and_subject_and_is_bounded() {
    let harness = TestHarness::new();
    let (page, user) = (install_skill_script(&harness, "Helper"), harness.open_user_page());
    let id = page.call_ok("skills.create", create_draft("x", "personal"))["id"].take();
    user.call_ok("skills.update", json!({ "id": id, "changes": { "name": "X" } }));
    page.call_ok("skills.remove", json!({ "id": id }));
    let list_events = || user.call_ok("eventLog.list", json!({})).as_array().unwrap().clone();
    let entries: Value =
        list_events().iter().map(|event| json!([event["actor"], event["action"], event["subject"]])).collect();
    assert_eq!(
        entries,
        json!([["Helper", "skillDeleted", "/x"], [null, "skillUpdated", "/x"], ["Helper", "skillCreated", "/x"]])
    );
    for _ in 0..MAX_EVENTS {
        user.call_ok("masking.save", json!({}));
    }
    assert_eq!(list_events().len() as u64, MAX_EVENTS);
    assert!(list_events().iter().all(|event| event["action"] == "maskingUpdated"));
}

#[test]
fn context_menu_rebuild_is_debounced() {
    let harness = TestHarness::new();
    let user = harness.open_user_page();
    harness.advance_time(1000);
    let list_create_calls = || harness.list_browser_calls("contextMenus.create");
    let previous_count = list_create_calls().len();
    for slug in ["c", "a", "b"] {
        user.call_ok("skills.create", create_draft(slug, "personal"));
    }
    harness.advance_time(1000);
    let ids: Vec<_> = list_create_calls()[previous_count..].iter().map(|call| call[0]["id"].clone()).collect();
    assert_eq!(ids, ["skill:", "skill:?", "skill:a", "skill:b", "skill:c"]);
}
