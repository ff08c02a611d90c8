//! Fuzzes template compilation. Input: a parameter value on the first line, then a template.
#![no_main]

use margay::features::skills::definition::{PageValues, SkillDraft, SkillInvocation, escape_markers};
use margay_fuzz::assert_wrapped_once;
use serde_json::json;

/// Replaces the value in a second compilation, which yields the expected output.
const SENTINEL: &str = "\u{e000}";

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((value, template)) = input.split_once('\n') else { return };
    let Ok(skill) = SkillDraft::from_json(&json!({ "slug": "s", "template": template })) else { return };
    let create_invocation = |value: &str| {
        let params = skill.input_schema.properties.keys().map(|key| (key.clone(), json!(value))).collect();
        SkillInvocation::from_params(&skill, &params)
    };
    let page = PageValues::new();
    let Ok(compiled) = create_invocation(value).compile(&page) else { return };
    if !template.contains(SENTINEL) && !value.trim().is_empty() {
        let expected = create_invocation(SENTINEL).compile(&page).unwrap().replace(SENTINEL, value);
        assert_eq!(compiled, expected, "nothing in a value may be expanded");
    }
    assert_wrapped_once(&create_invocation(value).render(&page, "nonce", &mut str::to_owned).unwrap());
    let escaped = escape_markers(&compiled);
    assert_eq!(escape_markers(&escaped), escaped, "escaping must not create a new marker");
});
