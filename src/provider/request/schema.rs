//! Requests structured output: through the format's own field where possible, and otherwise in the system prompt.

use super::{Fallback, FallbackSet, Prompt};
use crate::domain::ToolSpec;
use crate::provider::config::{endpoint::Endpoint, preset::SchemaSupport};
use serde_json::{Map, Value};
use std::borrow::Cow;

const COMMON_KEYWORDS: &[&str] =
    &["type", "title", "description", "enum", "properties", "required", "additionalProperties", "items", "anyOf"];

/// The subset of JSON Schema that an API format can enforce.
pub struct SchemaSubset {
    /// Supported in addition to [`COMMON_KEYWORDS`].
    pub extra_keywords: &'static [&'static str],
    /// The root must be an object, and every object must have `additionalProperties: false`.
    pub requires_closed_objects: bool,
    /// Every property must be listed in `required`.
    pub requires_all_properties: bool,
}

/// Returns an instruction for the system prompt, and the response schema if it is sent in the format's structured output field.
pub fn plan_structured_output<'a>(
    endpoint: &Endpoint,
    prompt: &Prompt<'a>,
    fallbacks: FallbackSet,
) -> (Option<String>, Option<&'a Value>) {
    let Some(schema) = prompt.response_schema else { return (None, None) };
    let Endpoint { model, quirks, adapter, .. } = *endpoint;
    let is_supported = match quirks.schema_support {
        SchemaSupport::JsonObjectOnly => adapter.has_json_object_mode() && schema["type"] == "object",
        _ => adapter.supports_schema(model, schema),
    };
    let is_enforced =
        [SchemaSupport::Enforced, SchemaSupport::EnforcedOnlyIn(endpoint.api_format)].contains(&quirks.schema_support);
    let is_native =
        is_supported && (is_enforced || prompt.tools.is_empty()) && !fallbacks.contains(Fallback::NoNativeSchema);
    if is_native && is_enforced {
        return (None, Some(schema));
    }
    let instruction = "Give your final answer as one JSON value that follows this JSON Schema, with no other text:";
    (Some(format!("{instruction}\n{schema}")), is_native.then_some(schema))
}

impl SchemaSubset {
    pub fn accepts(&self, root_schema: &Value) -> bool {
        (!self.requires_closed_objects || root_schema["type"] == "object") && self.accepts_subschema(root_schema)
    }

    fn accepts_subschema(&self, schema: &Value) -> bool {
        let Some(keywords) = schema.as_object() else { return false };
        let iter_entries = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
        let has_type = |name: &str| schema["type"] == name || contains_string(&schema["type"], name);
        let is_supported = |keyword: &str| COMMON_KEYWORDS.contains(&keyword) || self.extra_keywords.contains(&keyword);
        let is_typed = ["type", "anyOf", "$ref"].iter().any(|keyword| keywords.contains_key(*keyword));
        let is_closed = !has_type("object") || schema["additionalProperties"] == false;
        let mut subschemas = iter_entries("properties")
            .chain(iter_entries("$defs"))
            .map(|(_, subschema)| subschema)
            .chain(schema["anyOf"].as_array().into_iter().flatten())
            .chain(schema.get("items"));
        keywords.keys().all(|keyword| is_supported(keyword))
            && is_typed
            && (!has_type("array") || keywords.contains_key("items"))
            && (is_closed || !self.requires_closed_objects)
            && (!self.requires_all_properties
                || iter_entries("properties").all(|(name, _)| contains_string(&schema["required"], name)))
            && subschemas.all(|subschema| self.accepts_subschema(subschema))
    }
}

fn contains_string(array: &Value, expected: &str) -> bool {
    array.as_array().is_some_and(|items| items.iter().any(|item| item == expected))
}

/// Adds `type` and `properties` to a tool's schema, which providers require even for a tool without parameters.
pub fn normalize_parameters(tool: &ToolSpec) -> Cow<'_, Value> {
    if tool.parameters.get("type").is_some() && tool.parameters.get("properties").is_some() {
        return Cow::Borrowed(&tool.parameters);
    }
    let mut schema = tool.parameters.as_object().cloned().unwrap_or_default();
    schema.entry("type").or_insert("object".into());
    schema.entry("properties").or_insert(Map::new().into());
    Cow::Owned(schema.into())
}
