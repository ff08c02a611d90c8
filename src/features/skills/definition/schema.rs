use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::template;
use crate::domain::{Error, Result, json, text};

const JSON_TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
const MAX_SCHEMA_BYTES: usize = 200_000;

/// The JSON Schema of a skill's parameters. For each property, `type`, `enum`, `minimum`, `maximum`, `minLength` and
/// `maxLength` are enforced. Other keywords are stored but ignored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(default)]
pub struct SkillSchema {
    #[cfg_attr(not(target_arch = "wasm32"), ts(type = "Record<string, Record<string, unknown>>"))]
    pub properties: Map<String, Value>,
    pub required: Vec<String>,
}

impl SkillSchema {
    pub(super) fn from_json(input: &Value) -> Result<Self> {
        let create_error = |reason: &str| Error::invalid_field("inputSchema", format!("inputSchema {reason}."));
        if json::to_string(input).len() > MAX_SCHEMA_BYTES {
            return Err(create_error(&format!("may be at most {} KB", MAX_SCHEMA_BYTES / 1000)));
        }
        let parsed = Self::deserialize(input).ok().filter(|_| input.is_object());
        let mut schema =
            parsed.ok_or_else(|| create_error("must be { properties: { name: { type } }, required: [name] }"))?;
        for (key, property) in &schema.properties {
            check_property(key, property).map_err(|reason| {
                create_error(&format!("has \"{}\", {reason}", text::truncate_with_ellipsis(key, 80)))
            })?;
        }
        if let Some(key) = schema.required.iter().find(|key| !schema.properties.contains_key(*key)) {
            return Err(create_error(&format!("requires \"{key}\", which is not among its properties")));
        }
        let mut seen_keys = std::collections::BTreeSet::new();
        schema.required.retain(|key| seen_keys.insert(key.clone()));
        Ok(schema)
    }

    /// Adds or replaces the property `key`.
    pub(super) fn add_property(&mut self, key: &str, property: Value, is_required: bool) {
        self.properties.insert(key.into(), property);
        if is_required && !self.is_required(key) {
            self.required.push(key.into());
        }
    }

    pub(super) fn is_required(&self, key: &str) -> bool {
        self.required.iter().any(|required_key| required_key == key)
    }

    /// Whether the parameter is a string without an `enum`.
    pub(super) fn accepts_any_text(&self, key: &str) -> bool {
        self.properties.get(key).is_some_and(|property| {
            let types = get_types(property);
            property["enum"].is_null() && (types.is_empty() || types.iter().any(|name| name == "string"))
        })
    }

    /// Returns `value`, normalized to the matching `enum` entry, or a description of the expected value as the error.
    /// An empty `value` means unset and is valid.
    pub(super) fn validate_value(&self, key: &str, value: String) -> Result<String, String> {
        let Some(property) = self.properties.get(key).filter(|_| !value.is_empty()) else { return Ok(value) };
        if let Some(options) = list_enum_values(property) {
            let lowercase_value = value.trim().to_lowercase();
            let matched_option = options
                .iter()
                .find(|option| **option == value)
                .or_else(|| options.iter().find(|option| option.to_lowercase() == lowercase_value));
            return matched_option.cloned().ok_or_else(|| format!("one of {}", options.join(", ")));
        }
        let types = get_types(property);
        if !types.is_empty() && !types.iter().any(|name| is_of_type(&value, name)) {
            let names: Vec<_> = types.iter().filter_map(|name| name.as_str()).collect();
            return Err(format!("of type {}", names.join(" or ")));
        }
        if let Some(number) = parse_number(&value) {
            check_bounds(number, &property["minimum"], &property["maximum"], "")?;
        }
        check_bounds(value.chars().count() as f64, &property["minLength"], &property["maxLength"], " characters long")?;
        Ok(value)
    }
}

/// Converts a JSON value to prompt text. Returns `None` for `null`.
pub fn to_prompt_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

pub fn list_enum_values(property: &Value) -> Option<Vec<String>> {
    Some(property["enum"].as_array()?.iter().filter_map(to_prompt_text).collect())
}

fn check_property(key: &str, property: &Value) -> Result<(), &'static str> {
    if !template::is_key(key) {
        Err("but a parameter's name is at most 64 letters, digits, _ and -")
    } else if !property.is_object() {
        Err("which must be an object such as { \"type\": \"string\" }")
    } else if !get_types(property).iter().all(|name| JSON_TYPES.iter().any(|json_type| name == json_type)) {
        Err("whose type must be string, number, integer, boolean, array or object")
    } else if !property["enum"].is_null() && property["enum"].as_array().is_none_or(Vec::is_empty) {
        Err("whose enum must be a list of one or more values")
    } else {
        Ok(())
    }
}

fn get_types(property: &Value) -> &[Value] {
    match &property["type"] {
        Value::Null => &[],
        Value::Array(names) => names,
        name => std::slice::from_ref(name),
    }
}

fn parse_number(value: &str) -> Option<f64> {
    value.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

fn is_of_type(value: &str, name: &Value) -> bool {
    match name.as_str() {
        Some("number") => parse_number(value).is_some(),
        Some("integer") => parse_number(value).is_some_and(|number| number.fract() == 0.0),
        Some("boolean") => ["true", "false"].iter().any(|word| value.trim().eq_ignore_ascii_case(word)),
        Some("array") => json::parse_value(value).is_ok_and(|parsed| parsed.is_array()),
        Some("object") => json::parse_value(value).is_ok_and(|parsed| parsed.is_object()),
        other => other == Some("string"),
    }
}

fn check_bounds(actual: f64, minimum: &Value, maximum: &Value, unit: &str) -> Result<(), String> {
    if minimum.as_f64().is_some_and(|minimum| actual < minimum) {
        Err(format!("at least {minimum}{unit}"))
    } else if maximum.as_f64().is_some_and(|maximum| actual > maximum) {
        Err(format!("at most {maximum}{unit}"))
    } else {
        Ok(())
    }
}
