use serde_json::json;

use super::*;
use crate::features::skills::definition::{PageValues, PageVariable, SkillInvocation, SkillScope, list_starter_skills};

fn import_files(files: &[(&str, &str)]) -> SkillImport {
    parse_files(
        &files
            .iter()
            .map(|(path, text)| SkillFile { path: path.to_string(), text: text.to_string() })
            .collect::<Vec<_>>(),
    )
    .unwrap()
}

fn import_single_skill(path: &str, text: &str) -> ImportedSkill {
    let mut import = import_files(&[(path, text)]);
    assert_eq!(import.skills.len(), 1, "{import:?}");
    import.skills.remove(0)
}

fn compile_skill(skill: &ImportedSkill, rest: &str) -> String {
    SkillInvocation::from_arguments_text(&skill.draft, rest)
        .compile(&PageValues::from([(PageVariable::Date, "today".into())]))
        .unwrap()
}

#[track_caller]
fn assert_warnings(skill: &ImportedSkill, expected: &[&str]) {
    assert_eq!(skill.warnings.len(), expected.len(), "{:?}", skill.warnings);
    for fragment in expected {
        assert!(skill.warnings.iter().any(|note| note.contains(fragment)), "{fragment} in {:?}", skill.warnings);
    }
}

const PACKAGE_MANIFEST: &str = "---\nname: invoices\ndescription: >\n  Writes\n  invoices.\nmetadata:\n  name: other\n---\nFill {{total}} for $5.\n";

#[test]
fn package_imports_prompt_and_references_and_warns_about_other_files() {
    let import = import_files(&[
        ("p/references/tax.md", "rates"),
        ("p/SKILL.md", PACKAGE_MANIFEST),
        ("p/scripts/sum.py", "print()"),
        ("p/assets/logo.png", "\0"),
        ("__MACOSX/p/._SKILL.md", "\0"),
    ]);
    let ([skill], []) = (&import.skills[..], &import.skipped[..]) else { panic!("{import:?}") };
    assert_eq!((skill.draft.slug.as_str(), skill.draft.description.as_str()), ("invoices", "Writes invoices."));
    assert_eq!(compile_skill(skill, ""), "Fill {{total}} for $5.");
    assert_eq!(json!(skill.draft.references), json!([{ "name": "tax.md", "content": "rates" }]));
    assert_warnings(skill, &["sum.py", "logo.png", "metadata", "{{total}}"]);
}

#[test]
fn import_ignores_bom_line_endings_spacing_and_key_case() {
    let expected_draft = import_single_skill("SKILL.md", PACKAGE_MANIFEST).draft;
    let windows_text = format!("\u{FEFF}{}", PACKAGE_MANIFEST.replace('\n', "\r\n"));
    for text in [
        windows_text,
        PACKAGE_MANIFEST.replace(": ", ":\u{A0}"),
        format!("\n\n{PACKAGE_MANIFEST}"),
        PACKAGE_MANIFEST.replace("---", "--- ").replace("name: i", "Name: i"),
    ] {
        assert_eq!(import_single_skill("a\\skill.MD", &text).draft, expected_draft);
        assert_eq!(import_single_skill("", &text).draft.description, expected_draft.description);
    }
}

#[test]
fn scriptcat_package_warns_about_scripts_and_settings() {
    let skill = import_single_skill(
        "weather/SKILL.cat.md",
        "---\nname: 天气\nscripts: [get.js]\nreferences:\n- api.md\nconfig:\n  KEY: {secret: true}\n---\nGo.",
    );
    assert_eq!((skill.draft.slug.as_str(), skill.draft.name.as_str()), ("weather", "天气"));
    assert_warnings(&skill, &["get.js", "api.md", "config", "/weather"]);
}

#[test]
fn claude_command_arguments_become_parameters() {
    let header = "---\ndescription: Use when: asked\nargument-hint: [a] [b]\nmodel: x\n---\n";
    let skill = import_single_skill(
        ".claude/commands/git/fix.md",
        &format!("{header}Fix $ARGUMENTS after !`git status` in @src/a.rs"),
    );
    assert_eq!((skill.draft.slug.as_str(), skill.draft.description.as_str()), ("git-fix", "Use when: asked"));
    assert!(compile_skill(&skill, " bug 7").starts_with("Fix bug 7 after"));
    assert_warnings(&skill, &["git status", "src/a.rs", "model", "/git-fix"]);

    assert_eq!(
        compile_skill(
            &import_single_skill("a.md", "---\narguments: [from, to]\n---\n$to $0 $ARGUMENTS[1] $9.99"),
            " x to=y"
        ),
        "y x y $9.99"
    );
    assert_eq!(compile_skill(&import_single_skill("a.md", "$2 then $1"), " x arg2=y"), "y then x");
    assert_eq!(
        compile_skill(&import_single_skill("a.md", "Review.\n\n---\nBe kind.\n---"), " this"),
        "Review.\n\n---\nBe kind.\n---\n\nthis"
    );
}

#[test]
fn gemini_command_arguments_become_parameters() {
    let skill = import_single_skill(
        "commands/find.toml",
        "description = 'd'\nprompt = \"\"\"\nFind {{args}} {{x}} !{awk '{a}'} @{b.md}\n\"\"\"",
    );
    assert!(compile_skill(&skill, " it").starts_with("Find it {{x}}"));
    assert_warnings(&skill, &["awk '{a}'", "b.md", "{{x}}"]);
}

#[test]
fn open_webui_variables_become_typed_parameters() {
    let content = r#"{{topic | textarea:required}} {{tone | select:options=["a:b","c"]:default="c"}} {{n | number:max=5:step=2}} {{CURRENT_DATE}} {{USER_NAME}} {{topic}}"#;
    let skill = import_single_skill(
        "prompts.json",
        &json!([{ "command": "/post", "title": "Post", "content": content }]).to_string(),
    );
    assert_eq!(compile_skill(&skill, " cats USER_NAME=me n=2"), "cats c 2 today me cats");
    assert_eq!(skill.draft.input_schema.properties["tone"]["enum"], json!(["a:b", "c"]));
    assert_warnings(&skill, &["step=2", "USER_NAME"]);
}

#[test]
fn export_round_trips_all_fields_except_scope() {
    let mut drafts = list_starter_skills();
    drafts[0].is_enabled = false;
    let imported =
        import_files(&[("skills.json", &export_skills(&drafts))]).skills.into_iter().map(|skill| skill.draft);
    assert!(imported.eq(drafts.into_iter().map(|draft| SkillDraft { scope: SkillScope::Personal, ..draft })));
}

#[test]
fn reserved_and_duplicate_slugs_get_numeric_suffixes() {
    let import = import_files(&[("help.md", "a"), ("x/a.md", "b"), ("y/a.md", "c"), ("z/a.md", "d")]);
    assert_eq!(import.skills.iter().map(|skill| &skill.draft.slug).collect::<Vec<_>>(), ["help-2", "a", "a-2", "a-3"]);
}

#[test]
fn invalid_file_is_skipped_with_reason_and_other_files_import() {
    for (path, text, reason) in [
        ("a.md", "---\nname: a\n", "not closed"),
        ("a.md", "---\nname: a\n---\n", "empty"),
        ("a.md", "---\nname:\n  - [a\n---\nb", "YAML at line"),
        ("a.md", &format!("---\na:\n  {}x\n---\nb", "- ".repeat(20_000)), "recursion limit"),
        ("a.md", "<tool_call>", "marker"),
        ("a.toml", "description = 'd'", "no prompt"),
        ("a.toml", &format!("a = {}", "[".repeat(100_000)), "TOML at line 1"),
        ("a.toml", &format!("{}a = 1", "a.".repeat(100_000)), "TOML"),
        ("a.json", &"[".repeat(100_000), "100 levels"),
        ("a.json", "[3]", "Entry 1"),
        ("a.png", "", "not a skill"),
    ] {
        let import = import_files(&[(path, text), ("good.md", "Fine.")]);
        assert!(import.skills.len() == 1 && import.skipped[0].reason.contains(reason), "{import:?}");
    }
}

#[test]
fn yaml_aliases_and_nesting_are_not_expanded() {
    let alias_bomb: String = (1..60).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let text = format!("---\na0: &a0 x\n{alias_bomb}deep:\n  {}x\nname: safe\n---\nBody", "- ".repeat(50));
    assert_eq!(import_single_skill("SKILL.md", &text).draft.slug, "safe");
}

#[test]
fn generated_description_is_trimmed() {
    assert_eq!(import_single_skill("sum.md", "# Sum up \t\nthe page").draft.description, "Sum up");
}

#[test]
fn declared_placeholder_is_a_parameter_and_undeclared_is_a_warning() {
    let install_with_header = |header: &str| {
        let manifest = format!("---\nname: fix\n{header}---\nFix {{{{ text }}}} in {{{{tone}}}}, {{{{tone}}}}");
        parse_package(manifest, Vec::new(), Vec::new()).unwrap()
    };
    let undeclared = install_with_header("");
    assert_eq!(compile_skill(&undeclared, " it"), "Fix {{ text }} in {{tone}}, {{tone}}");
    assert_warnings(&undeclared, &[": {{text}}, {{tone}}."]);
    let declared = install_with_header("arguments: [text]\n");
    assert_eq!(compile_skill(&declared, " it"), "Fix it in {{tone}}, {{tone}}");
    assert_warnings(&declared, &[": {{tone}}."]);
}

#[test]
fn import_ignores_code_fence_and_no_break_spaces() {
    let toml = "description = 'd'\nprompt = 'Find {{args}}'";
    for (path, text) in
        [("SKILL.md", PACKAGE_MANIFEST), ("a.toml", toml), ("a.json", r#"[{"command":"a","content":"b"}]"#)]
    {
        assert_eq!(
            import_single_skill(path, &format!("```text\r\n{text}\r\n```\r\n")).draft,
            import_single_skill(path, text).draft
        );
    }
    assert_eq!(
        import_single_skill("a.toml", &toml.replace("= ", "=\u{A0}")).draft,
        import_single_skill("a.toml", toml).draft
    );
    assert_eq!(compile_skill(&import_single_skill("a.md", "```js\nrun()\n```"), " x"), "```js\nrun()\n```\n\nx");
}

#[test]
fn open_webui_skill_is_imported_as_a_package() {
    let files = json!([
        { "path": "references/rates.md", "content": "20%\r\n" },
        { "path": "SKILL.md", "content": "---\r\nname: other\r\ndescription: Bills\r\n---\r\nCharge $5." },
        { "path": "scripts/send.py", "content": "pass" },
        { "path": "logo.png", "content": "iVBORw0KGgo=", "encoding": "base64" },
    ]);
    let export = json!([
        { "id": "invoices", "name": "发票", "description": null, "meta": {}, "files": files, "is_active": false },
        { "id": "older", "name": "Older", "description": "From 0.8", "content": "Be brief." },
        { "id": "broken", "name": "Broken", "files": [] },
        { "id": "tool", "name": "Tool", "content": "class Tools: pass", "specs": [] },
    ]);
    let SkillImport { skills, skipped } = import_files(&[("skills.json", &export.to_string())]);
    let list_fields = |ImportedSkill { draft, .. }: &ImportedSkill| {
        json!([draft.slug, draft.name, draft.description, draft.template, draft.is_enabled, draft.references])
    };
    let references = json!([{ "name": "rates.md", "content": "20%\n" }]);
    let expected = [
        json!(["invoices", "发票", "Bills", "Charge $5.", false, references]),
        json!(["older", "Older", "From 0.8", "Be brief.", true, []]),
    ];
    assert_eq!(skills.iter().map(list_fields).collect::<Vec<_>>(), expected);
    assert_warnings(&skills[0], &["send.py", "logo.png"]);
    let [broken, tool] = &skipped[..] else { panic!("{skipped:?}") };
    assert!(broken.reason.contains("/broken: The skill has no SKILL.md") && tool.reason.contains("Entry 4"));
}
