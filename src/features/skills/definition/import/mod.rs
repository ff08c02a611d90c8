//! Imports skills from other tools' files and from Margay's export.

mod bundle;
mod candidate;
mod front_matter;
mod gemini;
mod markdown;
mod open_webui;
mod package;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use super::{SkillDraft, SkillReference};
use crate::domain::{Error, Result, limits};
pub use bundle::export_skills;
use candidate::ImportCandidate;

pub const MAX_FILES: usize = 5_000;

/// A selected file or a zip entry. Pasted text has an empty `path`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct SkillFile {
    pub path: String,
    pub text: String,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct SkillImport {
    pub skills: Vec<ImportedSkill>,
    pub skipped: Vec<SkippedSkillFile>,
}

/// A valid draft whose slug is unique within the import. The caller sets its scope.
#[derive(Debug, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ImportedSkill {
    pub path: String,
    pub draft: SkillDraft,
    /// One sentence for each item that the import omitted or changed.
    #[serde(rename = "notKept")]
    pub warnings: Vec<String>,
    /// The references that the file declares and the import did not contain.
    #[serde(skip)]
    pub missing_references: Vec<String>,
}

/// A file, or an entry of a file, that could not be imported.
#[derive(Debug, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct SkippedSkillFile {
    pub path: String,
    pub reason: String,
}

/// Parses every skill in `files`. An invalid file is listed in `skipped` and does not affect the others.
pub fn parse_files(files: &[SkillFile]) -> Result<SkillImport> {
    if files.len() > MAX_FILES {
        return Err(Error::invalid(format!("An import may hold at most {MAX_FILES} files. Split it.")));
    }
    limits::SKILL_IMPORT_SIZE.check(files.iter().map(|file| file.text.len()).sum())?;
    let files: Vec<_> = files.iter().map(normalise_file).filter(|file| !is_system_file(&file.path)).collect();
    let mut import = SkillImport::default();
    let mut slugs = candidate::SlugAllocator::default();
    for (file, members) in package::group_by_package(&files) {
        for candidate in parse_candidates(file, &members).unwrap_or_else(|error| vec![Err(error)]) {
            match candidate.and_then(|candidate| candidate.into_imported_skill(&file.path, &mut slugs)) {
                Ok(imported) => import.skills.push(imported),
                Err(error) => import.skipped.push(SkippedSkillFile { path: file.path.clone(), reason: error.message }),
            }
        }
    }
    Ok(import)
}

/// Parses the skills of one file, with the name and text of each of its `references`. Fails if any skill is invalid.
pub fn parse_file_strictly<'a>(
    file: &SkillFile,
    references: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<Vec<ImportedSkill>> {
    let file = normalise_file(file);
    let directory = package::get_directory(&file.path);
    let to_member = |(name, text): (&str, &str)| {
        normalise_file(&SkillFile { path: format!("{directory}references/{name}"), text: text.into() })
    };
    let (members, mut slugs): (Vec<_>, _) = (references.map(to_member).collect(), candidate::SlugAllocator::default());
    let candidates = parse_candidates(&file, &members.iter().collect::<Vec<_>>())?;
    candidates.into_iter().map(|candidate| candidate?.into_imported_skill(&file.path, &mut slugs)).collect()
}

/// Parses one package from the arguments of ScriptCat's `install` API.
pub fn parse_package(
    manifest: String,
    script_names: Vec<String>,
    references: Vec<SkillReference>,
) -> Result<ImportedSkill> {
    let scripts = script_names.iter().map(|name| SkillFile { path: format!("scripts/{name}"), text: String::new() });
    let references = references
        .into_iter()
        .map(|reference| SkillFile { path: format!("references/{}", reference.name), text: reference.content });
    let members: Vec<_> = scripts.chain(references).collect();
    let manifest = normalise_file(&SkillFile { path: "SKILL.md".into(), text: manifest });
    let parse_manifest = || {
        let mut candidate = markdown::parse_markdown(&manifest)?;
        if candidate.draft.name.is_empty() {
            return Err(Error::invalid(
                "The skill has no name. Start it with the lines \"---\", \"name: NAME\" and \"---\".",
            ));
        }
        package::attach_members(&mut candidate, &manifest, &members.iter().collect::<Vec<_>>());
        candidate.into_imported_skill(&manifest.path, &mut candidate::SlugAllocator::default())
    };
    parse_manifest().map_err(|error| Error::invalid_field("skillMd", error.message))
}

fn parse_candidates(file: &SkillFile, members: &[&SkillFile]) -> Result<Vec<Result<ImportCandidate>>> {
    let extension = get_file_name(&file.path).rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    let is_data = matches!(extension.as_deref(), Some("json" | "toml"));
    // A Markdown prompt may consist of one code block, so its fence is stripped only if front matter follows.
    let unfenced = strip_code_fence(&file.text).filter(|inner| is_data || inner.starts_with("---\n"));
    let unfenced = unfenced.map(|inner| SkillFile { path: file.path.clone(), text: inner.into() });
    let file = unfenced.as_ref().unwrap_or(file);
    let mut candidate = match extension.as_deref() {
        Some("json") => return bundle::parse_bundle(&file.text),
        Some("toml") => gemini::parse_command(file)?,
        Some("md" | "markdown") if !get_file_name(&file.path).eq_ignore_ascii_case("readme.md") => {
            markdown::parse_markdown(file)?
        }
        None | Some("txt") if !get_file_name(&file.path).to_ascii_uppercase().starts_with("LICEN") => {
            match bundle::parse_bundle(&file.text) {
                Ok(candidates) => return Ok(candidates),
                Err(_) => gemini::parse_command(file).or_else(|_| markdown::parse_markdown(file))?,
            }
        }
        _ => {
            return Err(Error::invalid(
                "This is not a skill. Import SKILL.md, a Markdown or TOML command, or a JSON export.",
            ));
        }
    };
    package::attach_members(&mut candidate, file, members);
    Ok(vec![Ok(candidate)])
}

/// Returns the contents of `text` if it is a single Markdown code block, as when copied from a model's response.
fn strip_code_fence(text: &str) -> Option<&str> {
    let (first_line, rest) = text.trim().split_once('\n')?;
    let (inner, fence) = rest.rsplit_once('\n')?;
    (fence.len() >= 3 && fence.bytes().all(|byte| byte == b'`') && first_line.starts_with(fence)).then_some(inner)
}

fn normalise_file(SkillFile { path, text }: &SkillFile) -> SkillFile {
    let path = path.replace('\\', "/").trim_start_matches("./").into();
    SkillFile { path, text: text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n") }
}

fn is_system_file(path: &str) -> bool {
    path.ends_with('/') || path.split('/').any(|part| matches!(part, "__MACOSX" | ".DS_Store" | "Thumbs.db" | ".git"))
}

fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Derives a skill name from `path`: a package's directory name, or `git/commit` for `commands/git/commit.toml`.
fn derive_name_from_path(path: &str) -> &str {
    if package::is_manifest(path) {
        return path.rsplit('/').nth(1).unwrap_or_default();
    }
    let name = path.rsplit_once("commands/").map_or(get_file_name(path), |(_, relative_path)| relative_path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
