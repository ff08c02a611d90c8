//! Parses the JSON exports of Margay and Open WebUI, and writes Margay's.

use serde_json::{Value, json};

use super::{ImportCandidate, candidate::prefix_error, open_webui};
use crate::{
    domain::{Error, Result, json},
    features::skills::definition::SkillDraft,
};

const EXPORT_FORMAT: &str = "margay-skills";
const EXPORT_VERSION: u64 = 1;
const MAX_SKILLS: usize = 5_000;

/// Serializes `drafts` in the format that [`parse_files`](super::parse_files) reads. Scopes are specific to one browser
/// profile and are omitted.
pub fn export_skills<'a>(drafts: impl IntoIterator<Item = &'a SkillDraft>) -> String {
    let skills: Vec<_> = drafts.into_iter().map(|draft| strip_scope(json!(draft))).collect();
    format!("{:#}\n", json!({ "format": EXPORT_FORMAT, "version": EXPORT_VERSION, "skills": skills }))
}

pub fn parse_bundle(text: &str) -> Result<Vec<Result<ImportCandidate>>> {
    let mut file = json::parse_value(text)?;
    if file["format"] == EXPORT_FORMAT {
        if file["version"].as_u64().is_some_and(|version| version > EXPORT_VERSION) {
            return Err(Error::invalid("This export comes from a newer Margay. Update Margay to import it."));
        }
        file = file["skills"].take();
    }
    let entries = match file {
        Value::Array(entries) => entries,
        single => vec![single],
    };
    if !(1..=MAX_SKILLS).contains(&entries.len()) {
        return Err(Error::invalid(format!(
            "An export must hold 1 to {MAX_SKILLS} skills; this has {}.",
            entries.len()
        )));
    }
    Ok(entries.into_iter().enumerate().map(read_entry).collect())
}

fn read_entry((index, entry): (usize, Value)) -> Result<ImportCandidate> {
    if let Some(command) = entry["command"].as_str() {
        open_webui::parse_prompt(command, &entry).map_err(|error| prefix_error(command, &error))
    } else if let Some(slug) = entry["slug"].as_str() {
        SkillDraft::from_json(&strip_scope(entry.clone()))
            .map(ImportCandidate::from)
            .map_err(|error| prefix_error(slug, &error))
    } else if let Some(id) = open_webui::get_skill_id(&entry) {
        open_webui::parse_skill(id, &entry).map_err(|error| prefix_error(id, &error))
    } else {
        let entry_number = index + 1;
        Err(Error::invalid(format!(
            "Entry {entry_number} has no slug or command. Import an export of Margay or Open WebUI."
        )))
    }
}

fn strip_scope(mut skill: Value) -> Value {
    if let Some(fields) = skill.as_object_mut() {
        fields.retain(|key, _| key != "scope" && key != "workspaceId");
    }
    skill
}
