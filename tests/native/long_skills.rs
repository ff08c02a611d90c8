//! Tests skill packages whose body exceeds the limit of a template.

use crate::support::TestHarness;
use serde_json::json;

#[test]
fn long_package_can_be_edited_exported_called_and_loaded_in_pages() {
    let harness = TestHarness::new();
    let script = harness.install_script_with_header("a", &["@grant CAT.agent.conversation", "@grant CAT.agent.skills"]);
    let install_package = |body: &str| {
        let manifest = format!("---\nname: long\n---\n{body}");
        script.call("skills.install", json!({ "skillMd": manifest, "scriptNames": [], "references": [] }))
    };
    let body = format!("{}Last line.", "Fifteen chars.\n".repeat(17_066));
    assert_eq!(body.len(), 256_000);
    assert!(install_package(&format!("{body}x")).unwrap_err()["message"].as_str().unwrap().contains("256000"));
    let id = install_package(&body).unwrap()["skill"]["id"].clone();
    script.call_ok("skills.update", json!({ "id": id, "changes": { "name": "Renamed" } }));

    let user = harness.open_user_page();
    let export = user.call_ok("skills.export", json!({ "ids": [id] }));
    let import = user.call_ok("skills.readImport", json!({ "files": [{ "path": "a.json", "text": export }] }));
    assert!(user.call_ok("skills.create", import["skills"][0]["draft"].clone())["draft"]["template"] == body);

    script.send_message(&script.create_conversation(json!({ "id": "typed" })), "/long").unwrap();
    assert!(harness.get_last_request().text.contains("Last line."));
    let mut line_count = 0;
    for page in 1..=4 {
        let conversation = script.create_conversation(json!({ "id": page.to_string(), "skills": "auto" }));
        harness.run_tool(&script, &conversation, "load_skill", json!({ "skill_name": "long", "page": page }));
        let request = harness.get_last_request().text;
        assert!(request.contains(&format!("page {page} of 4")));
        line_count += request.matches("Fifteen chars.\\n").count();
    }
    assert_eq!(line_count, 17_066);
}
