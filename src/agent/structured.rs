//! Validates a model response against the caller's `responseSchema`.

use crate::{
    domain::{Error, Result, StopReason, json},
    host::Matchers,
    provider::explain_incomplete,
};
use serde_json::Value;

pub fn parse_response(text: &str, stop_reason: StopReason, schema: &Value, matchers: &dyn Matchers) -> Result<Value> {
    validate_response(text, schema, matchers)?.map_err(|reason| {
        let cause = explain_incomplete(stop_reason, text.trim().is_empty())
            .map_or_else(|| format!("{reason} Retry, or use a stronger model."), String::from);
        Error::api(format!("The reply does not fit responseSchema: {cause}"))
            .with_property("schemaMismatch", true)
            .with_property("stopReason", serde_json::json!(stop_reason))
    })
}

/// Returns the value of `text`, or the reason that it does not match `schema`. Fails if `schema` is unusable.
pub fn validate_response(text: &str, schema: &Value, matchers: &dyn Matchers) -> Result<Result<Value, String>> {
    let data = json::parse_value(text).or_else(|error| extract_code_block(text).map_or(Err(error), json::parse_value));
    let data = match data {
        Ok(data) => data,
        Err(error) => return Ok(Err(error.message)),
    };
    let violations = matchers.validate_schema(schema, &data)?;
    Ok(if violations.is_empty() { Ok(data) } else { Err(violations.join(" ")) })
}

/// Models without constrained decoding often wrap JSON in a Markdown code block.
fn extract_code_block(text: &str) -> Option<&str> {
    let (_language, code) = text.split_once("```")?.1.split_once('\n')?;
    Some(code.rsplit_once("```")?.0)
}
