//! Values and types that several API formats share.

use crate::domain::ThinkingLevel;
use crate::provider::{
    RequestFailure,
    request::{Fallback, ModelRequest, SchemaSubset, ThinkingPlan},
    response::PayloadError,
};
use serde::Serialize;
use serde_json::Value;

/// The signature that Gemini accepts on a tool call that it did not sign.
pub const PLACEHOLDER_SIGNATURE: &str = "skip_thought_signature_validator";
pub const CACHE_CONTROL: TypeTag = TypeTag { r#type: "ephemeral" };
pub const OPENAI_SCHEMA_SUBSET: SchemaSubset = SchemaSubset {
    extra_keywords: &["const", "$defs", "$ref", "pattern", "minimum", "maximum", "multipleOf", "minItems", "maxItems"],
    requires_closed_objects: true,
    requires_all_properties: true,
};

/// An object whose only field is `type`.
#[derive(Serialize)]
pub struct TypeTag {
    pub r#type: &'static str,
}

/// The catalog's effort, or else the name of the level. `None` if thinking is disabled or at the model's default.
pub fn get_effort_name(thinking: ThinkingPlan) -> Option<&'static str> {
    match thinking.level {
        _ if thinking.effort.is_some() => thinking.get_explicit_effort().filter(|_| !thinking.is_disabled),
        ThinkingLevel::Off | ThinkingLevel::On => None,
        ThinkingLevel::Low => Some("low"),
        ThinkingLevel::Medium => Some("medium"),
        ThinkingLevel::High => Some("high"),
    }
}

/// OpenAI's formats enable and disable reasoning through the effort level alone.
pub fn get_openai_effort(request: &ModelRequest, thinking: ThinkingPlan) -> &'static str {
    let min_effort = if request.fallbacks.contains(Fallback::LowEffort) { "low" } else { "none" };
    thinking.effort.or(get_effort_name(thinking)).unwrap_or(if thinking.level == ThinkingLevel::Off {
        min_effort
    } else {
        "medium"
    })
}

/// For models that take a token count instead of an effort level. A quarter of `max_output_tokens` is left for the answer.
pub fn get_thinking_budget(thinking: ThinkingLevel, max_output_tokens: u32) -> u32 {
    let budget = match thinking {
        ThinkingLevel::Off => 0,
        ThinkingLevel::Low => 2048,
        ThinkingLevel::On | ThinkingLevel::Medium => 8192,
        ThinkingLevel::High => 24_576,
    };
    budget.min(max_output_tokens / 4 * 3)
}

/// Fails if a vendor's stop `reason` means that the response must be discarded. Gateways forward these values.
pub fn check_stop_reason(reason: &str) -> Result<(), PayloadError> {
    let message = match reason {
        "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" => {
            "The model wrote a tool call that Gemini could not read. Try again."
        }
        "MALFORMED_RESPONSE" | "schema_enforcement_failed" => "The provider discarded a malformed reply. Try again.",
        _ => return Ok(()),
    };
    Err(PayloadError::Failed(RequestFailure::new_transient(message)))
}

pub fn get_non_null(value: &Value) -> Option<&Value> {
    (!value.is_null()).then_some(value)
}
