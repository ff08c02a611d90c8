//! Tests importing skills from a URL.

use crate::support::{MockResponse, TestHarness};
use serde_json::{Value, json};

fn create_file_response(mime_type: &str, bytes: impl Into<Vec<u8>>) -> MockResponse {
    let headers = vec![("content-type".into(), mime_type.into())];
    MockResponse { status: 200, headers, chunks: vec![bytes.into()], ..MockResponse::default() }
}

fn fetch_import(harness: &TestHarness, url: &str) -> Result<Value, Value> {
    harness.open_user_page().call("skills.fetchImport", json!({ "url": url }))
}

#[test]
fn github_blob_url_fetches_raw_file_and_its_references() {
    let harness = TestHarness::without_model();
    harness.queue_responses(vec![
        create_file_response(
            "text/plain",
            "\u{feff}---\r\nname: cat\r\nreferences: [\"a b#.md\", gone.md]\r\n---\r\nPurr.",
        ),
        create_file_response("text/plain", "The API"),
        MockResponse { status: 404, ..MockResponse::default() },
    ]);
    let import =
        fetch_import(&harness, " https://GitHub.com/o/r/blob/main/my%20cat/SKILL.cat.md?plain=1#L2\n").unwrap();
    let fetched_urls: Vec<_> = harness.list_requests().into_iter().map(|request| request.url).collect();
    let expected = ["SKILL.cat.md", "references/a%20b%23.md", "references/gone.md"];
    assert_eq!(
        fetched_urls,
        expected.map(|path| format!("https://raw.githubusercontent.com/o/r/main/my%20cat/{path}"))
    );
    let skill = &import["skills"][0];
    assert_eq!(skill["draft"]["references"], json!([{ "name": "a b#.md", "content": "The API" }]));
    assert!(skill["notKept"].to_string().contains("gone.md"));
}

#[test]
fn invalid_or_oversized_skill_file_is_rejected_with_cause() {
    let manifest_response = create_file_response("text/plain", "---\nname: cat\nreferences: [a.md]\n---\nPurr.");
    for (url, responses, cause) in [
        ("file:///SKILL.md", vec![], "not an http or https address"),
        ("https://a.test/", vec![create_file_response("Text/HTML; charset=utf-8", "<p>")], "web page"),
        ("https://a.test/a.md", vec![create_file_response("text/plain", [0xff])], "not valid UTF-8"),
        (
            "https://a.test/SKILL.md",
            vec![manifest_response, create_file_response("text/plain", vec![b'a'; 32 << 20])],
            "at most 32 MB",
        ),
    ] {
        let harness = TestHarness::without_model();
        harness.queue_responses(responses);
        let error = fetch_import(&harness, url).unwrap_err();
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
        assert_eq!(error["extra"]["field"], "url");
    }
}
