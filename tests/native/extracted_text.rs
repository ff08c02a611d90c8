//! Tests `CAT.agent.document.extractText`.

use crate::support::TestHarness;
use serde_json::json;

#[test]
fn extract_text_needs_its_grant_stores_nothing_and_names_the_cause_of_a_failure() {
    let harness = TestHarness::new();
    let params = json!({ "path": "a.txt", "content": 0 });
    let error = harness.install_script("a").call("document.extractText", params.clone()).unwrap_err();
    assert!(error["message"].as_str().unwrap().contains("@grant CAT.agent.document"));

    let script = harness.install_script_with_header("b", &["@grant CAT.agent.document"]);
    let previous_dump = harness.dump_database();
    let extract_text = |mime_type, bytes: &[u8]| {
        script.attach_blob(mime_type, bytes);
        script.call("document.extractText", params.clone())
    };
    assert_eq!(extract_text("", b"\xff\xfe`O}Y\r\0\n\0!\0").unwrap(), "你好\n!");
    assert_eq!(extract_text("text/plain;charset=gbk", b"\xc4\xe3\xba\xc3").unwrap(), "你好");
    for (bytes, expected) in [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".to_vec(), "image/png"),
        (b"Caf\xe9 au lait".to_vec(), "\"a.txt\" could not be read"),
        (vec![b'x'; (16 << 20) + 1], "16 MB"),
        (vec![b'x'; (32 << 20) + 1], "32 MB"),
    ] {
        let error = extract_text("", &bytes).unwrap_err();
        assert!(error["message"].as_str().unwrap().contains(expected), "{error}");
    }
    assert_eq!((harness.dump_database(), harness.count_blobs()), (previous_dump, 0));
}
