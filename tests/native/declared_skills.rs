//! Tests the skills that a script installs with `@skill`.

use crate::{
    backup::{export_backup, restore_backup},
    scripts::{InstallerFixture, build_script_source},
    support::{MockResponse, TestHarness},
};
use serde_json::{Value, json};

const SKILL_URL: &str = "https://host.test/skills/greet/SKILL.md";
const SKILL_LINE: &str = "@skill skills/greet/SKILL.md";

/// Installs or updates the script with the skill's body set to `body`, and returns the script's id.
fn install_with_body(fixture: &InstallerFixture, body: &str) -> Value {
    fixture.serve_file(SKILL_URL, format!("---\nname: greet\nreferences: [tone.md]\n---\n{body}"));
    fixture.serve_file("https://host.test/skills/greet/references/tone.md", "Warm");
    fixture.install_script(&build_script_source(&[SKILL_LINE], &format!("// {body}")))
}

fn list_skills(harness: &TestHarness) -> Vec<Value> {
    harness.open_user_page().call_ok("skills.list", json!({})).as_array().unwrap().clone()
}

fn list_templates(harness: &TestHarness) -> Vec<Value> {
    list_skills(harness).iter().map(|skill| skill["draft"]["template"].clone()).collect()
}

fn update_skill(fixture: &InstallerFixture, changes: &Value) {
    let id = &list_skills(&fixture.harness)[0]["id"];
    fixture.user.call_ok("skills.update", json!({ "id": id, "changes": changes }));
}

#[test]
fn skill_is_installed_in_the_scope_of_its_script_and_follows_its_versions() {
    let fixture = InstallerFixture::new();
    let script_id = install_with_body(&fixture, "One");
    let id = list_skills(&fixture.harness)[0]["id"].clone();
    let skill = fixture.user.call_ok("skills.get", json!({ "id": id }));
    assert_eq!([&skill["scriptId"], &skill["draft"]["scope"]], [&script_id, &json!("personal")]);
    assert_eq!(skill["draft"]["references"], json!([{ "name": "tone.md", "content": "Warm" }]));

    update_skill(&fixture, &json!({ "isEnabled": false }));
    install_with_body(&fixture, "Two");
    let skill = &list_skills(&fixture.harness)[0];
    assert_eq!(
        json!([skill["id"], skill["draft"]["template"], skill["draft"]["isEnabled"]]),
        json!([id, "Two", false])
    );

    fixture.files.borrow_mut().clear();
    let saved_at = fixture.get_script(&script_id)["settings"]["history"][0]["savedAt"].clone();
    fixture.user.call_ok("scripts.rollBack", json!({ "id": script_id, "savedAt": saved_at }));
    assert_eq!(list_templates(&fixture.harness), ["One"]);
    fixture.save_script(&script_id, &build_script_source(&[SKILL_LINE], "edited offline"));
    assert_eq!(list_templates(&fixture.harness), ["One"]);
    fixture.save_script(&script_id, &build_script_source(&[], ""));
    assert!(list_skills(&fixture.harness).is_empty());
}

#[test]
fn edited_skill_is_not_overwritten_or_removed_until_the_edit_is_reverted() {
    let fixture = InstallerFixture::new();
    let script_id = install_with_body(&fixture, "One");
    update_skill(&fixture, &json!({ "template": "Mine" }));
    install_with_body(&fixture, "Two");
    assert_eq!(list_templates(&fixture.harness), ["Mine"]);
    update_skill(&fixture, &json!({ "template": "One" }));
    install_with_body(&fixture, "Three");
    assert_eq!(list_templates(&fixture.harness), ["Three"]);

    update_skill(&fixture, &json!({ "references": [] }));
    fixture.save_script(&script_id, &build_script_source(&[], ""));
    install_with_body(&fixture, "Four");
    assert_eq!(list_templates(&fixture.harness), ["Three"]);
}

#[test]
fn deleted_skill_is_not_installed_again() {
    let fixture = InstallerFixture::new();
    install_with_body(&fixture, "One");
    let id = json!({ "id": list_skills(&fixture.harness)[0]["id"] });
    fixture.user.call_ok("skills.remove", id.clone());
    for body in ["One", "Two"] {
        install_with_body(&fixture, body);
        assert!(list_skills(&fixture.harness).is_empty());
    }
    fixture.user.call_ok("skills.restore", id);
    install_with_body(&fixture, "Three");
    assert_eq!(list_templates(&fixture.harness), ["Three"]);
}

#[test]
fn skill_is_removed_with_its_script_and_still_updates_after_undo_or_restore() {
    let fixture = InstallerFixture::new();
    let params = json!({ "id": install_with_body(&fixture, "First body") });
    let backup = export_backup(&fixture.harness, false);
    fixture.user.call_ok("undo.run", json!({ "id": "u", "method": "scripts.remove", "params": params }));
    assert!(!fixture.harness.dump_database().contains("First body"));
    fixture.user.call_ok("undo.revert", json!({ "id": "u" }));
    let restored = InstallerFixture::new();
    restore_backup(&restored.harness, &backup, false);
    for fixture in [fixture, restored] {
        assert_eq!(list_templates(&fixture.harness), ["First body"]);
        install_with_body(&fixture, "Two");
        assert_eq!(list_templates(&fixture.harness), ["Two"]);
    }
}

#[test]
fn failed_download_or_invalid_skill_changes_nothing() {
    let fixture = InstallerFixture::new();
    install_with_body(&fixture, "One");
    let headers = vec![("content-type".into(), "text/html".into())];
    let web_page = MockResponse { status: 200, headers, chunks: vec!["<p>".into()], ..MockResponse::default() };
    fixture.files.borrow_mut().insert("https://host.test/page.md".into(), web_page);
    fixture.serve_file("https://host.test/empty.md", "---\nname: empty\n---\n");
    fixture.serve_file("https://host.test/latin1.md", b"Caf\xe9 au lait".to_vec());
    fixture.serve_file("https://host.test/half.json", r#"[{"slug":"a","template":"A"},{"slug":"b"}]"#);
    fixture.serve_file("https://host.test/lost.md", "---\nreferences: [a]\n---\nA");
    fixture.serve_file("https://host.test/greet.md", "Hi");
    for (url, expected) in [
        ("gone.md", "answered 404"),
        ("page.md", "is a web page"),
        ("empty.md", "empty.md cannot be installed. The template is empty"),
        ("latin1.md", "latin1.md"),
        ("half.json", "/b: The template is empty"),
        ("lost.md", "references/a could not be downloaded"),
        ("lost.md#md5=cc7687ad14070e90f9f6ce1f899b3502", "does not cover the references"),
        ("greet.md#md5=00", "does not match the md5 hash"),
        ("greet.md#md5=c1a5298f939e87e8f962a5edfc206918", "also defines /greet"),
    ] {
        let source = build_script_source(&[SKILL_LINE, &format!("@skill {url}")], "");
        let message =
            fixture.assert_rejected("scripts.install", json!({ "source": source, "url": "https://host.test/" }));
        assert!(message.contains(expected), "{url}: {message}");
    }
}

#[test]
fn skills_beyond_max_skills_fail_the_install() {
    let fixture = InstallerFixture::new();
    fixture.harness.on_browser_call("storage.managed.get", |_| Ok(json!({ "max_skills": 1 })));
    let lines = ["a", "b"].map(|slug| format!(r#"@skill data:,{{"slug":"{slug}","template":"{slug}"}}"#));
    let source = build_script_source(&[&lines[0], &lines[1]], "");
    fixture.serve_file(&lines[0]["@skill ".len()..], r#"{"slug":"a","template":"a"}"#);
    fixture.serve_file(&lines[1]["@skill ".len()..], r#"{"slug":"b","template":"b"}"#);
    assert!(fixture.assert_rejected("scripts.install", json!({ "source": source })).contains("allows 1 skills"));
    for (line, expected) in lines.iter().zip(["a", "b"]) {
        fixture.install_script(&build_script_source(&[line], ""));
        assert_eq!(list_templates(&fixture.harness), [expected]);
    }
}

#[test]
fn update_with_a_skill_on_a_new_host_needs_approval() {
    let fixture = InstallerFixture::new();
    install_with_body(&fixture, "One");
    let source = build_script_source(&[SKILL_LINE, "@skill https://intranet.test/a.md"], "");
    let review = fixture.user.call_ok("scripts.review", json!({ "source": source }));
    assert_eq!(review["installed"]["additions"]["connects"], json!(["intranet.test"]));
}
