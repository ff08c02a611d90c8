//! Shared helpers for the fuzz targets. Inputs are plain text, so that a failing input can be read and pasted into a
//! test.

#[path = "../native/support/mod.rs"]
#[expect(clippy::new_without_default, reason = "it is public only for the targets")]
pub mod support;

use margay::features::skills::definition::SkillDraft;
use serde_json::json;

/// Creates a skill whose template contains every parameter.
pub fn create_skill() -> SkillDraft {
    let schema = json!({
        "type": "object",
        "properties": { "lang": { "type": "string" }, "count": { "type": "integer" }, "text": { "type": "string" } },
        "required": ["text"],
    });
    let template = "{{lang}}|{{count}}|{{text}}";
    SkillDraft::from_json(&json!({ "slug": "s", "template": template, "inputSchema": schema })).unwrap()
}

/// Asserts that the rendered `entry` has exactly one tool line, one begin marker and one end marker.
pub fn assert_wrapped_once(entry: &str) {
    for marker in ["[Used tool:", "=== BEGIN USER-SUPPLIED", "=== END USER-SUPPLIED"] {
        assert_eq!(entry.matches(marker).count(), 1, "{marker} in {entry:?}");
    }
}
