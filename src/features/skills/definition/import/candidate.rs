use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use serde_json::{Value, json};

use super::{ImportedSkill, derive_name_from_path};
use crate::{
    domain::{Error, Result, limits, text},
    features::skills::definition::{
        SkillDraft, is_reserved, template,
        validate::{self, MAX_DESCRIPTION_CHARS, MAX_NAME_CHARS, MAX_SLUG_BYTES},
    },
};

/// Bounds the cost of removing duplicates.
const MAX_WARNINGS: usize = 1_000;

/// Parses a variable at the start of the text, and returns its parameter key and its length in bytes.
type VariableParser<'a> = dyn FnMut(&mut ImportCandidate, &str) -> Option<(String, usize)> + 'a;

/// A skill parsed from a file, before validation.
pub struct ImportCandidate {
    pub draft: SkillDraft,
    /// The reference names that the file declares. After `attach_members`, only those missing from the package.
    pub listed_references: Vec<String>,
    warnings: Vec<String>,
}

impl From<SkillDraft> for ImportCandidate {
    fn from(draft: SkillDraft) -> Self {
        Self { draft, listed_references: Vec::new(), warnings: Vec::new() }
    }
}

impl ImportCandidate {
    pub fn new(command: &str, name: &str, description: &str) -> Self {
        let (slug, name, description) = (command.trim().into(), name.trim().into(), description.trim().into());
        SkillDraft { slug, name, description, is_enabled: true, ..SkillDraft::default() }.into()
    }

    pub fn add_warning(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn warn_unsupported_fields(&mut self, fields: &[&str]) {
        if !fields.is_empty() {
            self.add_warning(format!(
                "These settings have no equal in Margay: {}.",
                text::truncate_with_ellipsis(&fields.join(", "), 300)
            ));
        }
    }

    pub fn warn_shell_command(&mut self, command: &str) {
        self.add_warning(format!(
            "The shell command {} is not run; it stays as text.",
            text::truncate_with_ellipsis(command, 80)
        ));
    }

    /// Converts another tool's `prompt` to a template. `parse_variable` is called at each character with the remaining
    /// text. Text that it does not consume remains literal.
    pub fn convert_prompt(&mut self, prompt: &str, parse_variable: &mut VariableParser) -> Result<()> {
        validate::check_template_size(prompt, self.draft.is_package_body)?;
        let prompt = prompt.trim();
        let (mut copied_end, mut literal_keys) = (0, Vec::new());
        let mut append_literal = |template: &mut String, range: Range<usize>| {
            literal_keys.extend(template::list_keys(&prompt[range.clone()]));
            *template += &template::escape_placeholders(&prompt[range]);
        };
        for (offset, _) in prompt.char_indices() {
            if offset >= copied_end
                && let Some((key, length)) = parse_variable(self, &prompt[offset..])
            {
                append_literal(&mut self.draft.template, copied_end..offset);
                self.append_placeholder(&key);
                copied_end = offset + length;
            }
        }
        append_literal(&mut self.draft.template, copied_end..prompt.len());
        self.warn_literal_placeholders(literal_keys);
        Ok(())
    }

    /// Warns about each `{{key}}` that the source format does not treat as a parameter.
    fn warn_literal_placeholders(&mut self, mut keys: Vec<&str>) {
        let mut seen_keys = BTreeSet::new();
        keys.retain(|key| seen_keys.insert(*key));
        if !keys.is_empty() {
            let list = text::truncate_with_ellipsis(&format!("{{{{{}}}}}", keys.join("}}, {{")), 300);
            self.add_warning(format!(
                "These stay as text, since the file does not declare them as parameters: {list}."
            ));
        }
    }

    /// Appends a `key` placeholder for free text if the template has no parameter.
    pub fn ensure_text_parameter(&mut self, key: &str) {
        if self.draft.input_schema.properties.is_empty() {
            self.draft.template += "\n\n";
            self.append_placeholder(key);
        }
    }

    /// Adds `key` as an optional string parameter, unless it is already declared.
    pub fn declare_parameter(&mut self, key: &str) -> &mut Value {
        self.draft.input_schema.properties.entry(key).or_insert_with(|| json!({ "type": "string" }))
    }

    fn append_placeholder(&mut self, key: &str) {
        self.declare_parameter(key);
        self.draft.template += &format!("{{{{{key}}}}}");
    }

    /// Normalizes the slug, truncates the name and description, and validates the draft.
    pub fn into_imported_skill(mut self, path: &str, slugs: &mut SlugAllocator) -> Result<ImportedSkill> {
        let requested_slug = self.draft.slug.trim_start_matches('/').to_owned();
        self.draft.slug = allocate_slug(&[&requested_slug, derive_name_from_path(path)], slugs);
        if self.draft.slug != requested_slug.to_lowercase() && !requested_slug.is_empty() {
            self.add_warning(format!(
                "\"{}\" is called as /{}.",
                text::truncate_with_ellipsis(&requested_slug, MAX_NAME_CHARS),
                self.draft.slug
            ));
        }
        for (label, value, max_chars) in [
            ("name", &mut self.draft.name, MAX_NAME_CHARS),
            ("description", &mut self.draft.description, MAX_DESCRIPTION_CHARS),
        ] {
            if value.chars().count() > max_chars {
                *value = value.chars().take(max_chars).collect();
                self.warnings.push(format!("The {label} was cut to {max_chars} characters."));
            }
        }
        self.draft.is_package_body &= self.draft.template.chars().count() > limits::MAX_SKILL_TEMPLATE_CHARS;
        let draft =
            SkillDraft::from_json(&json!(self.draft)).map_err(|error| prefix_error(&self.draft.slug, &error))?;
        slugs.used_slugs.insert(draft.slug.clone());
        Ok(ImportedSkill {
            path: path.into(),
            draft,
            warnings: self.warnings,
            missing_references: self.listed_references,
        })
    }
}

/// Prefixes the message of `error` with `command`, to identify the entry within its file.
pub fn prefix_error(command: &str, error: &Error) -> Error {
    Error::invalid(format!(
        "/{}: {error}",
        text::truncate_with_ellipsis(command.trim_start_matches('/'), MAX_SLUG_BYTES)
    ))
}

/// Allocates slugs that are unique within one import.
#[derive(Default)]
pub struct SlugAllocator {
    used_slugs: BTreeSet<String>,
    /// The last numeric suffix used, by the slug prefix that no suffix truncates.
    last_suffixes: HashMap<String, u32>,
}

fn allocate_slug(names: &[&str], slugs: &mut SlugAllocator) -> String {
    let slugify = |name: &&str| {
        if validate::check_slug(name).is_ok() {
            return Some(name.to_string());
        }
        Some(text::join_ascii_words(name, "-").to_ascii_lowercase()).filter(|slug| !slug.is_empty())
    };
    let base_slug = names.iter().find_map(slugify).unwrap_or_else(|| "skill".into());
    let mut slug = text::truncate_to_bytes(&base_slug, MAX_SLUG_BYTES).to_owned();
    let suffix_number = slugs
        .last_suffixes
        .entry(text::truncate_to_bytes(&base_slug, MAX_SLUG_BYTES - "-9999".len()).into())
        .or_insert(1);
    while is_reserved(&slug) || slugs.used_slugs.contains(&slug) {
        *suffix_number += 1;
        slug = validate::append_slug_suffix(&base_slug, *suffix_number);
    }
    slug
}
