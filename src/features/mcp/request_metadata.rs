//! The metadata that accompanies each request since protocol version 2026-07-28: `_meta`, and the HTTP headers that
//! mirror the method, the name and the tool arguments that are annotated with `x-mcp-header`.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

/// The protocol version that has no handshake and no sessions.
pub const STATELESS_VERSION: &str = "2026-07-28";
const ENCODED_PREFIX: &str = "=?base64?";
const ENCODED_SUFFIX: &str = "?=";

/// A tool parameter that is sent as the header `Mcp-Param-{header_name}`.
pub struct HeaderParameter<'a> {
    header_name: &'a str,
    /// The property names from the root of the arguments.
    path: Vec<&'a str>,
}

pub fn get_client_info() -> Value {
    json!({ "name": "Margay", "version": env!("CARGO_PKG_VERSION") })
}

pub fn create_meta() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS_VERSION,
        "io.modelcontextprotocol/clientInfo": get_client_info(),
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

/// Returns the headers of a request. `input_schema` is the schema of the called tool, or `Null` for other methods.
pub fn build_headers(method: &str, params: &Value, input_schema: &Value) -> Vec<(String, String)> {
    let mut headers = vec![("mcp-method".to_owned(), method.to_owned())];
    if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
        headers.push(("mcp-name".into(), encode_header_value(name)));
    }
    for HeaderParameter { header_name, path } in list_header_parameters(input_schema).unwrap_or_default() {
        let value = match path.iter().fold(&params["arguments"], |value, name| &value[*name]) {
            Value::String(text) => encode_header_value(text),
            value @ (Value::Bool(_) | Value::Number(_)) => value.to_string(),
            _ => continue,
        };
        headers.push((format!("mcp-param-{header_name}"), value));
    }
    headers
}

fn encode_header_value(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')
        && text.trim() == text
        && !(text.starts_with(ENCODED_PREFIX) && text.ends_with(ENCODED_SUFFIX));
    if is_plain { text.into() } else { [ENCODED_PREFIX, &BASE64_STANDARD.encode(text), ENCODED_SUFFIX].concat() }
}

/// Returns `None` if an annotation violates the specification, in which case a client must not use the tool.
pub fn list_header_parameters(input_schema: &Value) -> Option<Vec<HeaderParameter<'_>>> {
    let mut parameters = Vec::new();
    collect_header_parameters(input_schema, Some(&[]), &mut parameters)?;
    let mut seen_names = std::collections::HashSet::new();
    parameters
        .iter()
        .all(|parameter| seen_names.insert(parameter.header_name.to_ascii_lowercase()))
        .then_some(parameters)
}

/// `path` is `None` below any keyword other than `properties`, where an annotation is invalid.
fn collect_header_parameters<'a>(
    schema: &'a Value,
    path: Option<&[&'a str]>,
    parameters: &mut Vec<HeaderParameter<'a>>,
) -> Option<()> {
    for item in schema.as_array().into_iter().flatten() {
        collect_header_parameters(item, None, parameters)?;
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match keyword.as_str() {
            "x-mcp-header" => {
                let header_name = value.as_str().filter(|name| is_http_token(name))?;
                let path = path.filter(|path| !path.is_empty() && is_header_type(&schema["type"]))?.to_vec();
                parameters.push(HeaderParameter { header_name, path });
            }
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                for (name, child) in value.as_object().into_iter().flatten() {
                    let child_path =
                        path.filter(|_| keyword == "properties").map(|path| [path, &[name.as_str()]].concat());
                    collect_header_parameters(child, child_path.as_deref(), parameters)?;
                }
            }
            // These keywords hold data, not schemas.
            "const" | "default" | "enum" | "examples" => {}
            _ => collect_header_parameters(value, None, parameters)?,
        }
    }
    Some(())
}

fn is_http_token(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

fn is_header_type(schema_type: &Value) -> bool {
    match schema_type {
        Value::Array(types) => types.iter().all(|item| item == "null" || is_header_type(item)),
        _ => matches!(schema_type.as_str(), Some("string" | "integer" | "boolean")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unsafe_header_values_are_encoded() {
        for (text, expected) in [
            ("us west-1", "us west-1"),
            ("Hello, 世界", "=?base64?SGVsbG8sIOS4lueVjA==?="),
            (" padded ", "=?base64?IHBhZGRlZCA=?="),
            ("line1\nline2", "=?base64?bGluZTEKbGluZTI=?="),
            ("=?base64?literal?=", "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="),
        ] {
            assert_eq!(encode_header_value(text), expected);
        }
    }

    #[test]
    fn annotated_arguments_become_headers() {
        let annotate = |schema_type: Value, name| json!({ "type": schema_type, "x-mcp-header": name });
        let schema = json!({ "properties": {
            "page": { "properties": { "size": annotate(json!("integer"), "Size") } },
            "dry": annotate(json!("boolean"), "Dry"),
            "zone": annotate(json!(["string", "null"]), "Zone"),
            "absent": annotate(json!("string"), "Absent"),
            "x-mcp-header": { "default": { "x-mcp-header": 1 } },
        } });
        let params = json!({ "name": "t", "arguments": { "page": { "size": -7 }, "dry": false, "zone": null } });
        let headers = build_headers("tools/call", &params, &schema);
        let lines: Vec<_> = headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        assert_eq!(lines, ["mcp-method: tools/call", "mcp-name: t", "mcp-param-Size: -7", "mcp-param-Dry: false"]);
    }

    #[test]
    fn invalid_annotations_are_rejected() {
        let annotate = |name| json!({ "type": "string", "x-mcp-header": name });
        for schema in [
            annotate("Root"),
            json!({ "properties": { "a": annotate("") } }),
            json!({ "properties": { "a": annotate("A\r\nB") } }),
            json!({ "properties": { "a": annotate("Zone"), "b": annotate("zone") } }),
            json!({ "properties": { "a": { "type": "number", "x-mcp-header": "A" } } }),
            json!({ "properties": { "a": { "items": annotate("A") } } }),
            json!({ "anyOf": [{ "properties": { "a": annotate("A") } }] }),
            json!({ "$defs": { "a": annotate("A") } }),
        ] {
            assert!(list_header_parameters(&schema).is_none(), "{schema}");
        }
    }
}
