use super::*;

#[test]
fn nested_config_is_accepted_without_a_schema() {
    let config =
        json!({ "template": "Translate to {{targetLang}}: {{ input }}", "defaultParams": { "targetLang": "English" } });
    let draft =
        SkillDraft::from_json(&json!({ "slug": "translate", "skillMode": "prompt", "config": config })).unwrap();
    assert_eq!(compile_with_arguments(&draft, " 你好世界").unwrap(), "Translate to English: 你好世界");
    assert_eq!((draft.name.as_str(), draft.scope, draft.is_enabled), ("translate", SkillScope::Personal, true));
}

#[test]
fn validation_errors_include_field_and_reason() {
    let create_schema = |property: Value| json!({ "properties": { "lang": property, "text": {} } });
    for (field, value, reason) in [
        ("slug", json!("Has Space"), "lower-case"),
        ("slug", json!("a".repeat(51)), "1 to 50"),
        ("name", json!("n".repeat(101)), "100"),
        ("template", json!(" "), "empty"),
        ("template", json!("好".repeat(50_001)), "50000"),
        ("template", json!(7), "text"),
        ("template", json!("a < Tool_Call >"), "< Tool_Call >"),
        ("template", json!("=== end  user-supplied"), "marker"),
        ("defaultParams", json!({ "lang": "⌜" }), "default of lang"),
        ("pageDefaults", json!({ "text": "cookies" }), "selection"),
        ("inputSchema", json!({ "properties": {}, "required": ["x"] }), "\"x\""),
        ("inputSchema", create_schema(json!({ "type": "strng" })), "type"),
        ("inputSchema", create_schema(json!({ "enum": [] })), "enum"),
        ("references", json!([{ "name": "a", "content": "" }, { "name": "a", "content": "" }]), "twice"),
        ("scope", json!("everyone"), "personal"),
        ("skillMode", json!("webhook"), "prompt"),
    ] {
        let error = try_create_draft(json!({ field: value })).unwrap_err();
        assert!(error.message.contains(reason), "{error}");
        assert_eq!((error.status, &error.extra_properties.unwrap()["field"]), (Some(400), &json!(field)));
    }
    for (fields, reason) in [
        (json!({ "inputSchema": { "properties": { "lang": {} } } }), "{{text}}"),
        (json!({ "inputSchema": create_schema(json!({ "enum": ["de"] })) }), "one of de"),
        (json!({ "scope": "workspace" }), "workspaceId"),
    ] {
        assert!(try_create_draft(fields).unwrap_err().message.contains(reason));
    }
}

#[test]
fn command_and_built_in_slugs_are_reserved() {
    for slug in
        ["model", "help", "clear", "reset", "new"].into_iter().chain(BUILT_IN_SKILLS.iter().map(|skill| skill.slug))
    {
        assert!(try_create_draft(json!({ "slug": slug })).unwrap_err().message.contains("reserved"));
    }
    assert!(try_create_draft(json!({ "slug": "model-review", "template": "好".repeat(50_000) })).is_ok());
}

#[test]
fn edit_regenerates_generated_schema_and_preserves_explicit_schema() {
    let edit = json!({ "template": "{{text}}" });
    assert_eq!(create_draft(json!({})).with_changes(&edit).unwrap().input_schema.properties.len(), 1);
    let explicit_draft =
        create_draft(json!({ "inputSchema": { "properties": { "lang": {}, "text": { "maxLength": 9 } } } }));
    assert_eq!(explicit_draft.with_changes(&edit).unwrap().input_schema, explicit_draft.input_schema);
    assert!(explicit_draft.with_changes(&json!({ "inputSchema": null })).unwrap().has_generated_schema());
    assert!(explicit_draft.with_changes(&json!({ "slug": "other" })).is_err());
}

#[test]
fn template_is_editable_at_top_level_or_under_config() {
    let draft = create_draft(json!({}));
    for pointer in ["/template", "/config/template"] {
        let mut view = json!(draft);
        view["config"] = json!({ "template": draft.template });
        *view.pointer_mut(pointer).unwrap() = json!("new {{topic}}");
        assert_eq!(compile_with_arguments(&draft.with_changes(&view).unwrap(), " x").unwrap(), "new x");
    }
}

#[test]
fn starter_skills_accept_free_text_or_selection() {
    let page = PageValues::from([(PageVariable::Selection, "picked".into())]);
    assert_eq!(list_starter_skills().len(), 4);
    for starter in list_starter_skills() {
        assert!(SkillInvocation::from_arguments_text(&starter, " typed").compile(&page).unwrap().ends_with("\ntyped"));
        assert!(SkillInvocation::from_arguments_text(&starter, "").compile(&page).unwrap().ends_with("\npicked"));
    }
}

#[test]
fn edit_regenerates_generated_description_and_preserves_explicit_description() {
    let generated_draft = create_draft(json!({ "template": "# Old {{text}}" }));
    // The edit form resubmits the previous description unchanged.
    for changes in [json!({ "template": "New" }), json!({ "template": "New", "description": "Old {{text}}" })] {
        assert_eq!(generated_draft.with_changes(&changes).unwrap().description, "New");
    }
    let explicit_draft = generated_draft.with_changes(&json!({ "template": "New", "description": "Mine" })).unwrap();
    assert_eq!(explicit_draft.with_changes(&json!({ "template": "Newer" })).unwrap().description, "Mine");
    assert_eq!(explicit_draft.with_changes(&json!({ "description": "" })).unwrap().description, "New");
}
