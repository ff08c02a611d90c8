//! Parses Open WebUI's skills, and its prompts, whose variables are `{{name}}` or `{{name | type:setting=value:required}}`.

use serde_json::{Value, json};

use super::{ImportCandidate, SkillFile, markdown, normalise_file, package};
use crate::{
    domain::{Error, Result, json, text},
    features::skills::definition::{PageVariable, schema, template},
};

/// Returns the id of `entry` if it is a skill. The exports of tools and functions have an `id` and a `content` too.
pub fn get_skill_id(entry: &Value) -> Option<&str> {
    let is_code = [&entry["specs"], &entry["type"], &entry["meta"]["manifest"]].iter().any(|value| !value.is_null());
    entry["id"].as_str().filter(|_| entry["files"].is_array() || entry["content"].is_string() && !is_code)
}

/// Parses a skill as a package. Older exports have the text of `SKILL.md` in `content` instead of `files`.
pub fn parse_skill(id: &str, entry: &Value) -> Result<ImportCandidate> {
    let to_file = |path: &str, source: &Value| {
        // Only a file that is not text has an `encoding`.
        let text = source["content"].as_str().filter(|_| source["encoding"].is_null()).unwrap_or_default();
        normalise_file(&SkillFile { path: path.into(), text: text.into() })
    };
    let files: Vec<_> = match entry["files"].as_array() {
        Some(files) => files.iter().filter_map(|file| Some(to_file(file["path"].as_str()?, file))).collect(),
        None => vec![to_file("SKILL.md", entry)],
    };
    let (manifests, members): (Vec<_>, Vec<_>) =
        files.iter().partition(|file| file.path.eq_ignore_ascii_case("SKILL.md"));
    let manifest = manifests.first().ok_or_else(|| Error::invalid("The skill has no SKILL.md among its files."))?;
    let mut candidate = markdown::parse_markdown(manifest)?;
    package::attach_members(&mut candidate, manifest, &members);
    let draft = &mut candidate.draft;
    for (key, field) in [("name", &mut draft.name), ("description", &mut draft.description)] {
        if let Some(value) = entry[key].as_str().map(str::trim).filter(|value| !value.is_empty()) {
            *field = value.into();
        }
    }
    (draft.slug, draft.is_enabled) = (id.into(), entry["is_active"] != false);
    Ok(candidate)
}

pub fn parse_prompt(command: &str, entry: &Value) -> Result<ImportCandidate> {
    let name = entry["name"].as_str().or(entry["title"].as_str()).unwrap_or_default();
    let mut candidate = ImportCandidate::new(command, name, name);
    candidate.draft.is_enabled = entry["is_active"] != false;
    candidate.convert_prompt(entry["content"].as_str().unwrap_or_default(), &mut parse_variable)?;
    let is_set = |key: &&str| entry[*key].as_array().map_or(entry[*key].is_object(), |items| !items.is_empty());
    candidate.warn_unsupported_fields(
        &["tags", "access_control", "access_grants"].into_iter().filter(is_set).collect::<Vec<_>>(),
    );
    Ok(candidate)
}

fn parse_variable(candidate: &mut ImportCandidate, text: &str) -> Option<(String, usize)> {
    let inner = text.strip_prefix("{{")?;
    let end = inner.as_bytes().windows(2).position(|pair| pair == b"}}" || pair == b"{{")?;
    let inner = inner[end..].starts_with("}}").then(|| &inner[..end])?;
    let (name, definition) = inner.split_once('|').unwrap_or((inner, ""));
    let key = name.split_whitespace().collect::<Vec<_>>().join("_");
    if !template::is_key(&key) {
        candidate.add_warning(format!(
            "{{{{{}}}}} is no parameter name; it stays as text.",
            text::truncate_with_ellipsis(name, 40)
        ));
        return None;
    }
    candidate.declare_parameter(&key);
    if key == "CURRENT_DATE" {
        candidate.draft.page_defaults.insert(key.clone(), vec![PageVariable::Date]);
    } else if key == "CLIPBOARD" || key.starts_with("CURRENT_") || key.starts_with("USER_") {
        candidate.draft.input_schema.add_property(&key, json!({ "type": "string" }), true);
        candidate.add_warning(format!("{key} is not filled in automatically; it became a required parameter."));
    } else if !definition.trim().is_empty() {
        define_parameter(candidate, &key, definition);
    }
    Some((key, inner.len() + "{{}}".len()))
}

fn define_parameter(candidate: &mut ImportCandidate, key: &str, definition: &str) {
    let mut property = json!({ "type": "string" });
    let mut is_required = false;
    for setting in split_settings(definition) {
        let (name, raw_value) =
            setting.split_once('=').map_or((setting, ""), |(name, value)| (name.trim(), value.trim()));
        let value = json::parse_value(raw_value).unwrap_or_else(|_| raw_value.trim_matches(['\'', '"']).into());
        match (if name == "type" { value.as_str().unwrap_or_default() } else { name }, &value) {
            ("text" | "textarea" | "select", _) => {}
            ("number" | "range", _) => property["type"] = "number".into(),
            ("checkbox", _) => property["type"] = "boolean".into(),
            ("required", _) => is_required = value != false,
            ("options", Value::Array(options)) if !options.is_empty() => property["enum"] = value,
            ("min", Value::Number(_)) => property["minimum"] = value,
            ("max", Value::Number(_)) => property["maximum"] = value,
            ("label", _) => property["title"] = value,
            ("placeholder", _) => property["description"] = value,
            ("default", _) => {
                candidate.draft.default_params.extend(schema::to_prompt_text(&value).map(|text| (key.into(), text)))
            }
            _ => candidate.add_warning(format!(
                "The setting {} of {key} is not enforced.",
                text::truncate_with_ellipsis(setting, 40)
            )),
        }
    }
    let draft = &mut candidate.draft;
    draft.input_schema.add_property(key, property, is_required);
    if let Some(Err(expected)) =
        draft.default_params.get(key).map(|value| draft.input_schema.validate_value(key, value.clone()))
    {
        draft.default_params.remove(key);
        candidate.add_warning(format!("The default of {key} was left out: it must be {expected}."));
    }
}

/// Splits at colons outside quotes and brackets.
fn split_settings(definition: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped, mut depth) = (false, false, 0);
    let is_separator = move |c| {
        match c {
            '"' if !is_escaped => is_quoted = !is_quoted,
            '[' | '{' if !is_quoted => depth += 1,
            ']' | '}' if !is_quoted => depth -= 1,
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
        c == ':' && !is_quoted && depth == 0
    };
    definition.split(is_separator).map(str::trim).filter(|setting| !setting.is_empty())
}
