//! Tests model-generated files.

use crate::support::{TestHarness, model};
use serde_json::json;

#[test]
fn generated_image_is_streamed_as_block_and_stored_with_conversation() {
    let harness = TestHarness::new();
    let image = json!({ "images": [{ "image_url": { "url": "data:image/png;base64,AQI=" } }] });
    harness.queue_responses(vec![model::stream_deltas(vec![json!({ "content": "Here" }), image])]);
    let script = harness.install_script("a");
    let conversation = script.create_conversation(json!({}));
    script.send_message(&conversation, "Draw").unwrap();
    let [chunk] = &script.filter_events("content_block")[..] else { panic!("{:?}", script.events) };
    let block = &chunk["block"];
    assert_eq!([&block["type"], &block["mimeType"]], ["image", "image/png"]);

    harness.kill_worker();
    assert_eq!(script.list_messages(&conversation)[1]["content"], json!([{ "type": "text", "text": "Here" }, block]));
    assert_eq!(script.call_ok("files.readAttachment", json!({ "id": block["attachmentId"] }))["base64"], "AQI=");
    script.call_ok("conversation.delete", conversation);
    assert_eq!(harness.count_blobs(), 0);
}
