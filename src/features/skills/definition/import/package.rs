//! Skill packages: a directory with a `SKILL.md` manifest and its member files.

use super::{ImportCandidate, SkillFile, get_file_name};
use crate::{domain::IntoMap, features::skills::definition::SkillReference};

const SCRIPT_EXTENSIONS: [&str; 10] = ["js", "mjs", "cjs", "ts", "py", "sh", "bash", "ps1", "bat", "rb"];

pub fn is_manifest(path: &str) -> bool {
    ["skill.md", "skill.cat.md"].iter().any(|name| get_file_name(path).eq_ignore_ascii_case(name))
}

/// Returns the directory of `path` with its trailing slash, or an empty string.
pub fn get_directory(path: &str) -> &str {
    &path[..path.len() - get_file_name(path).len()]
}

/// Pairs each manifest with its package's member files. A file outside any package has no members.
pub fn group_by_package(files: &[SkillFile]) -> Vec<(&SkillFile, Vec<&SkillFile>)> {
    let mut groups: Vec<_> =
        files.iter().filter(|file| is_manifest(&file.path)).map(|file| (file, Vec::new())).collect();
    let packages = groups.iter().enumerate().map(|(index, (file, _))| (get_directory(&file.path), index)).into_map();
    for file in files.iter().filter(|file| !is_manifest(&file.path)) {
        let directories = file.path.rmatch_indices('/').map(|(slash_index, _)| &file.path[..=slash_index]);
        match directories.chain([""]).find_map(|directory| packages.get(directory)) {
            Some(&index) => groups[index].1.push(file),
            None => groups.push((file, Vec::new())),
        }
    }
    groups
}

/// Adds the text files in `members` as references, and warns about scripts, binary files and missing references.
pub fn attach_members(candidate: &mut ImportCandidate, manifest: &SkillFile, members: &[&SkillFile]) {
    for SkillFile { path, text } in members {
        let path = &path[get_directory(&manifest.path).len()..];
        let reference = path.strip_prefix("references/");
        let has_script_extension =
            path.rsplit_once('.').is_some_and(|(_, extension)| SCRIPT_EXTENSIONS.contains(&extension));
        if let Some(script) =
            path.strip_prefix("scripts/").or((has_script_extension && reference.is_none()).then_some(path))
        {
            warn_omitted_script(candidate, script);
        } else if text.is_empty() || text.contains('\0') {
            candidate.add_warning(format!("The file {path} was left out: it holds no text."));
        } else {
            candidate
                .draft
                .references
                .push(SkillReference { name: reference.unwrap_or(path).into(), content: text.clone() });
        }
    }
    for name in std::mem::take(&mut candidate.listed_references) {
        let name = name.trim_start_matches("references/");
        if !candidate.draft.references.iter().any(|reference| reference.name == name) {
            candidate
                .add_warning(format!("The reference {name} was not among the files. Import the whole folder or zip."));
            candidate.listed_references.push(name.into());
        }
    }
}

pub fn warn_omitted_script(candidate: &mut ImportCandidate, name: &str) {
    candidate
        .add_warning(format!("The script {} was left out: a skill runs no code.", name.trim_start_matches("scripts/")));
}
