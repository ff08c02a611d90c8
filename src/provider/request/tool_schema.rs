//! Rewrites a tool's schema whose root has `oneOf`, `anyOf` or `allOf`, which Anthropic and OpenAI reject.
//!
//! The result accepts a superset of the original's arguments. The agent validates a call against the original.

use super::Prompt;
use crate::domain::ToolSpec;
use crate::host::on_demand;
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// Bounds the work for a schema with recursive or repeated references.
const MAX_SUBSCHEMA_COUNT: usize = 256;

pub fn has_root_combinator(tool: &ToolSpec) -> bool {
    COMBINATORS.iter().any(|keyword| tool.parameters.get(keyword).is_some())
}

on_demand!(
    agent,
    pub async fn flatten_tool_schemas<'a>(prompt: &'a Prompt<'a>) -> Vec<ToolSpec> {
        prompt.tools.iter().map(|&tool| flatten_tool(tool)).collect()
    }
);

fn flatten_tool(original: &ToolSpec) -> ToolSpec {
    let mut tool = original.clone();
    let Some(root) = tool.parameters.as_object_mut().filter(|_| has_root_combinator(original)) else { return tool };
    let mut merger =
        SchemaMerger { root: &original.parameters, properties: Vec::new(), remaining_count: MAX_SUBSCHEMA_COUNT };
    let required = merger.merge_subschema(&original.parameters);
    let constraints: Map<_, _> =
        COMBINATORS.into_iter().filter_map(|keyword| root.shift_remove_entry(keyword)).collect();
    let properties = merger.properties.into_iter().map(|(name, variants)| match variants[..] {
        [schema] => (name.to_owned(), schema.clone()),
        _ => (name.to_owned(), json!({ "anyOf": variants })),
    });
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), Value::Object(properties.collect()));
    root.insert("required".into(), json!(required));
    tool.description = format!("{}\n\nThe arguments must also match: {}", tool.description, Value::Object(constraints));
    tool
}

struct SchemaMerger<'a> {
    root: &'a Value,
    /// The distinct schemas of each property, in order of appearance.
    properties: Vec<(&'a str, Vec<&'a Value>)>,
    remaining_count: usize,
}

impl<'a> SchemaMerger<'a> {
    /// Collects the properties of `schema` and of its branches, and returns the names that every valid value has.
    fn merge_subschema(&mut self, schema: &'a Value) -> BTreeSet<&'a str> {
        let Some(remaining_count) = self.remaining_count.checked_sub(1) else { return BTreeSet::new() };
        self.remaining_count = remaining_count;
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            match self.properties.iter_mut().find(|(existing, _)| *existing == name.as_str()) {
                Some((_, variants)) if variants.contains(&property) => {}
                Some((_, variants)) => variants.push(property),
                None => self.properties.push((name, vec![property])),
            }
        }
        let iter_items = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let mut required: BTreeSet<_> = iter_items("required").filter_map(Value::as_str).collect();
        let root = self.root;
        let reference = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
        for branch in iter_items("allOf").chain(reference) {
            required.extend(self.merge_subschema(branch));
        }
        for keyword in ["anyOf", "oneOf"] {
            let branch_names = iter_items(keyword).map(|branch| self.merge_subschema(branch));
            required.extend(branch_names.reduce(|left, right| &left & &right).unwrap_or_default());
        }
        required
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flatten_schema(parameters: Value) -> ToolSpec {
        flatten_tool(&ToolSpec { name: "t".into(), description: "Moves.".into(), parameters })
    }

    #[test]
    fn branches_are_merged_and_only_their_common_properties_are_required() {
        let create_branch = |kind: &str, field: &str| json!({ "properties": { "kind": { "const": kind }, field: { "type": "string" } }, "required": ["kind", field] });
        let tool = flatten_schema(json!({
            "allOf": [{ "properties": { "id": { "type": "number" } }, "required": ["id"] }],
            "oneOf": [create_branch("page", "url"), { "$ref": "#/$defs/file" }],
            "$defs": { "file": create_branch("file", "path") },
        }));
        let expected_properties = json!({
            "id": { "type": "number" },
            "kind": { "anyOf": [{ "const": "page" }, { "const": "file" }] },
            "url": { "type": "string" },
            "path": { "type": "string" },
        });
        assert!(!has_root_combinator(&tool) && tool.description.contains(r#""oneOf":[{"#), "{tool:?}");
        assert_eq!(tool.parameters["properties"], expected_properties);
        assert_eq!(tool.parameters["required"], json!(["id", "kind"]));
    }

    #[test]
    fn a_recursive_reference_terminates_and_a_plain_schema_is_unchanged() {
        let tool = flatten_schema(json!({ "anyOf": [{ "$ref": "#" }, { "$ref": "#" }], "required": ["a"] }));
        assert_eq!(tool.parameters, json!({ "required": ["a"], "type": "object", "properties": {} }));
        let plain_schema = json!({ "type": "object", "properties": { "a": { "oneOf": [] } } });
        let tool = flatten_schema(plain_schema.clone());
        assert_eq!((&*tool.description, tool.parameters), ("Moves.", plain_schema));
    }
}
