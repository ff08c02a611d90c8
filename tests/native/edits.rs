//! A form's save is rejected if the record has changed since the form read it.

use crate::{mcp::create_harness_with_mcp_server, support::TestClient};
use serde_json::{Value, json};

fn save_edit(page: &TestClient, method: &str, params: &Value, base: &Value) -> Result<Value, Value> {
    page.call("edits.save", json!({ "method": method, "params": params, "base": base }))
}

#[test]
fn every_form_detects_a_newer_edit_and_can_overwrite_it() {
    let (harness, user) = create_harness_with_mcp_server(json!([]));
    let script = harness.install_script_with_header("a", &["@grant GM_setValue", "@grant CAT.agent.conversation"]);
    let (id, mut management_page) = (script.get_script_id(), harness.open_user_page());
    management_page.target_script_id = Some(id.into());
    let read_record = |method| user.call_ok(method, json!({}));

    let skill = user.call_ok("skills.create", json!({ "slug": "s", "template": "Say {{text}}", "scope": "global" }));
    let task = management_page.call_ok("tasks.create", json!({ "name": "T", "crontab": "0 0 * * *", "prompt": "p" }));
    let workspace = user.call_ok("workspaces.save", json!({ "id": "", "name": "W", "members": {} }));
    let collection = json!({ "space": "owner", "kind": "wiki" });
    let entry = user.call_ok("knowledge.write", json!({ "collection": collection, "name": "Page", "content": "0" }));
    management_page.call_ok("values.set", json!({ "values": { "key": "0" } }));
    let (conversation, settings) =
        (script.create_conversation(json!({})), user.call_ok("scripts.get", json!({ "id": id }))["settings"].take());

    // Each entry has the client, the method, the base record, and a function that builds the parameters from a number
    // and a base.
    type GetParams<'a> = &'a dyn Fn(u32, &Value) -> Value;
    let forms: [(&TestClient, &str, Value, GetParams); 12] = [
        (
            &user,
            "skills.update",
            skill.clone(),
            &|n, _| json!({ "id": skill["id"], "changes": { "name": format!("n{n}") } }),
        ),
        (&user, "models.save", read_record("models.list")["models"][0].take(), &|n, base| {
            let mut model = base.clone();
            model["name"] = format!("n{n}").into();
            json!({ "model": model, "replaces": "m" })
        }),
        (
            &user,
            "mcp.update",
            read_record("mcp.list")[0].take(),
            &|n, _| json!({ "id": "my-docs", "change": { "name": format!("n{n}") } }),
        ),
        (
            &management_page,
            "tasks.update",
            task.clone(),
            &|n, _| json!({ "id": task["id"], "options": { "prompt": format!("n{n}") } }),
        ),
        (
            &user,
            "workspaces.save",
            read_record("workspaces.list")[0].take(),
            &|n, _| json!({ "id": workspace, "name": format!("n{n}"), "members": {} }),
        ),
        (
            &user,
            "knowledge.write",
            entry,
            &|n, base| json!({ "collection": collection, "name": "Page", "content": format!("n{n}"), "replaces": base["version"] }),
        ),
        (&user, "masking.save", read_record("masking.get"), &|n, _| json!({ "exemptScripts": [format!("n{n}")] })),
        (
            &user,
            "search.save",
            read_record("search.settings"),
            &|n, _| json!({ "engine": "searxng", "baseUrl": format!("https://n{n}.test") }),
        ),
        (&user, "usage.setBudget", json!({ "tokens": null }), &|n, _| json!({ "script": id, "tokens": n })),
        (
            &user,
            "scripts.setOverrides",
            settings,
            &|n, base| json!({ "id": id, "overrides": base["overrides"], "tags": [format!("n{n}")] }),
        ),
        (
            &management_page,
            "values.set",
            json!({ "key": "key", "text": "0" }),
            &|n, _| json!({ "values": { "key": n.to_string() } }),
        ),
        (
            &management_page,
            "conversation.update",
            script.call_ok("conversation.get", conversation.clone()),
            &|n, _| json!({ "conversation": conversation, "title": format!("n{n}") }),
        ),
    ];
    for (page, method, base, get_params) in forms {
        let updated_record = save_edit(page, method, &get_params(1, &base), &base).unwrap();
        let stored = harness.dump_database();
        let conflict = save_edit(page, method, &get_params(2, &base), &base).unwrap_err();
        assert_eq!((&conflict["status"], &conflict["extra"]["current"]), (&json!(409), &updated_record), "{method}");
        assert_eq!(harness.dump_database(), stored, "{method}");
        assert_ne!(
            save_edit(page, method, &get_params(2, &updated_record), &updated_record).unwrap(),
            updated_record,
            "{method}"
        );
    }
}

#[test]
fn second_concurrent_save_conflicts() {
    let (_harness, user) = create_harness_with_mcp_server(json!([]));
    let (base, other_tab) = (user.call_ok("masking.get", json!({})), user.open_another_tab());
    let create_edit = |coverage| json!({ "method": "masking.save", "params": { "coverage": coverage }, "base": base });
    let calls = (
        user.start_call("edits.save", create_edit("allInput")),
        other_tab.start_call("edits.save", create_edit("off")),
    );
    assert_eq!(user.wait_for_result(calls.0).unwrap()["coverage"], "allInput");
    assert_eq!(other_tab.wait_for_result(calls.1).unwrap_err()["status"], 409);
}

#[test]
fn unrelated_field_or_number_format_causes_no_conflict() {
    let (harness, user) = create_harness_with_mcp_server(json!([]));
    let server = user.call_ok("mcp.list", json!({}))[0].take();
    user.call_ok("mcp.update", json!({ "id": "my-docs", "change": { "enabled": false } }));
    let saved =
        save_edit(&user, "mcp.update", &json!({ "id": "my-docs", "change": { "name": "N" } }), &server).unwrap();
    assert_eq!((&saved["name"], &saved["enabled"]), (&json!("N"), &json!(false)));

    harness.add_model(json!({ "id": "priced", "price": { "input": 3.0, "output": 0.5 } }));
    let mut model = user.call_ok("models.list", json!({}))["models"][1].take();
    model["price"]["input"] = 3.into();
    let params = json!({ "model": model, "replaces": "priced" });
    save_edit(&user, "models.save", &params, &model).unwrap();
    user.call_ok("models.remove", json!({ "id": "priced" }));
    assert_eq!(save_edit(&user, "models.save", &params, &model).unwrap_err()["status"], 404);
}
