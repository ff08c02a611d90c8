//! Fuzzes skill import. Input: files separated by NUL, each a path on one line followed by its text.
#![no_main]

use margay::features::skills::definition::import::{SkillFile, SkillImport, export_skills, parse_files};
use std::collections::HashSet;

fn export_imported_skills(import: &SkillImport) -> String {
    export_skills(import.skills.iter().map(|skill| &skill.draft))
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let files = input.split('\0').filter_map(|file| file.split_once('\n'));
    let files: Vec<_> = files.map(|(path, text)| SkillFile { path: path.into(), text: text.into() }).collect();
    let import = parse_files(&files).unwrap();
    assert!(import.skipped.iter().all(|skipped| !skipped.reason.is_empty()));
    let mut slugs = HashSet::new();
    assert!(import.skills.iter().all(|skill| slugs.insert(&skill.draft.slug)));
    let reimported =
        parse_files(&[SkillFile { path: "export.json".into(), text: export_imported_skills(&import) }]).unwrap();
    assert_eq!(export_imported_skills(&reimported), export_imported_skills(&import), "{:?}", reimported.skipped);
});
