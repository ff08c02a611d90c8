use crate::{
    domain::{Error, Millis, Result, TokenUsage, ToolSpec, json},
    host::Matchers,
    provider::Media,
};
use async_trait::async_trait;
use serde_json::Value;

#[async_trait(?Send)]
pub trait Tool {
    fn get_spec(&self) -> &ToolSpec;

    fn get_name(&self) -> &str {
        &self.get_spec().name
    }

    fn get_options(&self) -> ToolOptions {
        ToolOptions::default()
    }

    /// Waits until the tool can run. The wait does not count towards `timeout_ms`. An error is returned to the model.
    async fn wait_until_ready(&self) -> Result<()> {
        Ok(())
    }

    /// `arguments` have been validated against the schema. `run_id` is unchanged when the call is retried after a
    /// restart. An error is returned to the model, except that an exhausted budget ends the turn. Dropping the future
    /// cancels the call.
    async fn run(&self, arguments: Value, run_id: &str) -> Result<ToolOutput>;
}

#[derive(Clone, Copy)]
pub struct ToolOptions {
    /// Runs concurrently with adjacent calls to parallel tools.
    pub is_parallel: bool,
    /// Its spec is sent to the model. An unlisted tool can still be called by name.
    pub is_listed: bool,
    /// A retry with the same `run_id` has no additional effect.
    pub is_idempotent: bool,
    /// Set for the caller's own tools, whose arguments have their placeholders restored.
    pub receives_unmasked_arguments: bool,
    pub timeout_ms: Millis,
}

impl Default for ToolOptions {
    fn default() -> Self {
        Self {
            is_parallel: false,
            is_listed: true,
            is_idempotent: false,
            receives_unmasked_arguments: false,
            timeout_ms: 5 * 60_000,
        }
    }
}

#[derive(Default)]
pub struct ToolOutput {
    pub text: String,
    /// Stored and emitted to the caller. A vision model receives the images, besides `text`.
    pub attachments: Vec<Media>,
    /// The usage of the model requests that the tool made.
    pub usage: Option<TokenUsage>,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<Value> for ToolOutput {
    fn from(value: Value) -> Self {
        value.to_string().into()
    }
}

/// Returns the usage recorded in `error` by the turn that it ended, such as a sub-agent's turn.
pub fn get_error_usage(error: &Error) -> Option<TokenUsage> {
    json::parse_caller_input(&json::to_string(error.extra_properties.as_ref()?.get("usage")?)).ok()
}

pub fn check_arguments(text: &str, schema: &Value, matchers: &dyn Matchers) -> Result<Value> {
    let create_error = |reason: &str| Error::invalid(format!("The tool was not run. Fix its arguments: {reason}"));
    let arguments = json::parse_value(text).map_err(|error| create_error(&error.message))?;
    if !arguments.is_object() {
        return Err(create_error("They must be a JSON object."));
    }
    match matchers.validate_schema(schema, &arguments)?.as_slice() {
        [] => Ok(arguments),
        violations => Err(create_error(&violations.join(" "))),
    }
}
