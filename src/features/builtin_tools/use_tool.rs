//! The `use_tool` dispatcher for unlisted tools. It keeps their schemas out of each request, and the cached prompt
//! prefix stable.

use crate::{
    agent::{Tool, ToolOptions, ToolOutput, check_arguments},
    domain::{Error, Result, ToolSpec, json},
    features::tools::definition::TOOL_TIMEOUT_MS,
    host::Host,
};
use async_trait::async_trait;
use serde_json::{Value, json};
use std::rc::Rc;

pub const TOOL_NAME: &str = "use_tool";
const MAX_LISTED_NAMES: usize = 40;

pub struct UseTool {
    spec: ToolSpec,
    tools: Vec<Rc<dyn Tool>>,
    host: Host,
}

impl UseTool {
    pub fn new(tools: Vec<Rc<dyn Tool>>, host: &Host) -> Self {
        let names = tools.iter().take(MAX_LISTED_NAMES).map(|tool| tool.get_name()).collect::<Vec<_>>().join(", ");
        let overflow_hint = if tools.len() > MAX_LISTED_NAMES { "; give the name \"*\" to list the rest" } else { "" };
        let description =
            format!("Runs one of these tools; `name` alone shows any parameters: {names}{overflow_hint}.");
        // `arguments` is a string, because some providers reject an object schema with no declared properties.
        let properties =
            json!({ "name": { "type": "string" }, "arguments": { "type": "string", "description": "A JSON object" } });
        let parameters = json!({ "type": "object", "properties": properties, "required": ["name"] });
        Self { spec: ToolSpec { name: TOOL_NAME.into(), description, parameters }, tools, host: host.clone() }
    }
}

#[async_trait(?Send)]
impl Tool for UseTool {
    fn get_spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn get_options(&self) -> ToolOptions {
        ToolOptions { timeout_ms: TOOL_TIMEOUT_MS, ..ToolOptions::default() }
    }

    async fn run(&self, request: Value, run_id: &str) -> Result<ToolOutput> {
        let Some(tool) = self.tools.iter().find(|tool| request["name"] == tool.get_name()) else {
            let names: Vec<_> = self.tools.iter().map(|tool| tool.get_name()).collect();
            return Ok(json!({ "tools": names }).into());
        };
        let spec_json = json::to_string(tool.get_spec());
        let arguments = match request["arguments"].as_str().filter(|arguments| !arguments.trim().is_empty()) {
            Some(arguments) => arguments,
            None if has_parameters(&tool.get_spec().parameters) => return Ok(spec_json.into()),
            None => "{}",
        };
        let arguments = check_arguments(arguments, &tool.get_spec().parameters, &*self.host.matchers);
        tool.run(arguments.map_err(|error| Error::invalid(format!("{error} {spec_json}")))?, run_id).await
    }
}

/// Whether `schema` declares or allows any property, directly or through subschemas.
fn has_parameters(schema: &Value) -> bool {
    let keywords =
        ["properties", "patternProperties", "additionalProperties", "required", "$ref", "allOf", "anyOf", "oneOf"];
    keywords.iter().any(|keyword| match &schema[keyword] {
        Value::Object(members) => !members.is_empty(),
        Value::Array(items) => !items.is_empty(),
        other => other.is_string(),
    })
}
