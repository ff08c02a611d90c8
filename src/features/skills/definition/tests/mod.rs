mod calls;
mod drafts;

use serde_json::{Value, json};

use super::*;

/// A valid draft with some fields replaced.
fn try_create_draft(fields: Value) -> crate::domain::Result<SkillDraft> {
    let mut input = json!({ "slug": "t", "template": "{{lang}}|{{text}}", "defaultParams": { "lang": "en" } });
    input.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    SkillDraft::from_json(&input)
}

fn create_draft(fields: Value) -> SkillDraft {
    try_create_draft(fields).unwrap()
}

fn compile_with_arguments(draft: &SkillDraft, rest: &str) -> crate::domain::Result<String> {
    SkillInvocation::from_arguments_text(draft, rest).compile(&PageValues::new())
}
