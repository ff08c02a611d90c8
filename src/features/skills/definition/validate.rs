//! Validates the fields of a skill draft.

use std::collections::BTreeSet;

use super::{SkillDraft, SkillScope, is_reserved, marker, template};
use crate::domain::{Error, Result, limits, text};

pub const MAX_SLUG_BYTES: usize = 50;
pub const MAX_NAME_CHARS: usize = 100;
pub const MAX_DESCRIPTION_CHARS: usize = 2_000;
const MAX_PARAMETERS: usize = 100;
const MAX_REFERENCES: usize = 500;
const MAX_REFERENCE_NAME_CHARS: usize = 255;

pub fn check_draft(draft: &SkillDraft) -> Result<()> {
    check_slug(&draft.slug)?;
    check_length("name", "The name", &draft.name, MAX_NAME_CHARS)?;
    check_length("description", "The description", &draft.description, MAX_DESCRIPTION_CHARS)?;
    check_template_size(&draft.template, draft.is_package_body)?;
    check_no_marker("template", "The template", &draft.template)?;
    check_no_marker("description", "The description", &draft.description)?;
    check_parameters(draft)?;
    check_defaults(draft)?;
    check_references(draft)?;
    if draft.scope == SkillScope::Workspace && draft.workspace_id.as_deref().is_none_or(str::is_empty) {
        return Err(Error::invalid_field("workspaceId", "A workspace skill needs a workspaceId. Choose a workspace."));
    }
    Ok(())
}

pub fn check_template_size(template: &str, is_package_body: bool) -> Result<()> {
    if template.trim().is_empty() {
        return Err(Error::invalid_field("template", "The template is empty. Write the skill's prompt."));
    }
    let max_chars =
        if is_package_body { limits::MAX_SKILL_PACKAGE_BODY_CHARS } else { limits::MAX_SKILL_TEMPLATE_CHARS };
    check_length("template", "The template", template, max_chars)
}

pub fn check_slug(slug: &str) -> Result<()> {
    if is_reserved(slug) {
        return Err(Error::invalid_field("slug", format!("The slug \"{slug}\" is reserved. Choose another.")));
    }
    if !(1..=MAX_SLUG_BYTES).contains(&slug.len())
        || !slug.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    {
        let reason = format!(
            "A slug is 1 to {MAX_SLUG_BYTES} lower-case letters (a-z), digits and hyphens, such as fix-grammar."
        );
        return Err(Error::invalid_field("slug", reason));
    }
    Ok(())
}

/// Returns `name` in lower case if that is a valid, unreserved slug.
pub fn parse_slug(name: &str) -> Option<String> {
    Some(name.to_ascii_lowercase()).filter(|lowercase_name| check_slug(lowercase_name).is_ok())
}

/// Appends `-{number}` to `base_slug`, truncated so that the result fits `MAX_SLUG_BYTES`.
pub fn append_slug_suffix(base_slug: &str, number: u32) -> String {
    let suffix = format!("-{number}");
    format!("{}{suffix}", text::truncate_to_bytes(base_slug, MAX_SLUG_BYTES - suffix.len()))
}

fn check_parameters(draft: &SkillDraft) -> Result<()> {
    let properties = &draft.input_schema.properties;
    if properties.len().max(draft.default_params.len()).max(draft.page_defaults.len()) > MAX_PARAMETERS {
        let reason = format!("A skill may have at most {MAX_PARAMETERS} parameters. Remove some.");
        return Err(Error::invalid_field("inputSchema", reason));
    }
    match template::list_keys(&draft.template).into_iter().find(|key| !properties.contains_key(*key)) {
        Some(key) => Err(Error::invalid_field(
            "template",
            format!("The template uses {{{{{key}}}}}, which inputSchema.properties lacks. Declare it or remove it."),
        )),
        None => Ok(()),
    }
}

fn check_defaults(draft: &SkillDraft) -> Result<()> {
    for (key, value) in &draft.default_params {
        let label = format!("The default of {}", text::truncate_with_ellipsis(key, MAX_NAME_CHARS));
        check_length("defaultParams", &label, value, limits::MAX_SKILL_TEMPLATE_CHARS)?;
        check_no_marker("defaultParams", &label, value)?;
        if let Err(expected) = draft.input_schema.validate_value(key, value.clone()) {
            return Err(Error::invalid_field("defaultParams", format!("{label} must be {expected}.")));
        }
    }
    Ok(())
}

fn check_references(draft: &SkillDraft) -> Result<()> {
    let reject = |reason: String| Err(Error::invalid_field("references", reason));
    let max_bytes = limits::MESSAGE_TEXT_SIZE.max_bytes;
    if draft.references.len() > MAX_REFERENCES
        || draft.references.iter().map(|reference| reference.content.len()).sum::<usize>() > max_bytes
    {
        return reject(format!(
            "A skill may have {MAX_REFERENCES} references of {} MB in all. Remove some.",
            max_bytes >> 20
        ));
    }
    let mut names = BTreeSet::new();
    for reference in &draft.references {
        check_length("references", "A reference's name", &reference.name, MAX_REFERENCE_NAME_CHARS)?;
        if reference.name.trim().is_empty() || !names.insert(reference.name.as_str()) {
            return reject(format!("The reference name \"{}\" is empty or used twice. Rename it.", reference.name));
        }
    }
    Ok(())
}

fn check_length(field: &str, label: &str, text: &str, max_chars: usize) -> Result<()> {
    match text.chars().nth(max_chars) {
        Some(_) => {
            Err(Error::invalid_field(field, format!("{label} may be at most {max_chars} characters. Shorten it.")))
        }
        None => Ok(()),
    }
}

fn check_no_marker(field: &str, label: &str, text: &str) -> Result<()> {
    match marker::find_first_marker(text) {
        Some(marker_text) => Err(Error::invalid_field(
            field,
            format!("{label} contains the tool-call marker \"{marker_text}\". Remove it."),
        )),
        None => Ok(()),
    }
}
