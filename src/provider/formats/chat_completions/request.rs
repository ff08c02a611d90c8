use crate::domain::{ThinkingLevel, ToolSpec};
use crate::provider::{
    config::preset::{SchemaSupport, ThinkingField},
    formats::common::{get_effort_name, get_openai_effort},
    request::{Fallback, ModelRequest, NativeToolChoice, ThinkingPlan, normalize_parameters},
};
use serde::Serialize;
use serde_json::{Value, json};
use std::borrow::Cow;

#[derive(Serialize)]
pub struct RequestParameters<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<ResponseFormat<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<ToolDefinition<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'static str>,
    #[serde(flatten)]
    thinking: Option<ThinkingConfig>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ResponseFormat<'a> {
    JsonObject,
    JsonSchema { json_schema: NamedSchema<'a> },
}

#[derive(Serialize)]
struct NamedSchema<'a> {
    name: &'static str,
    strict: bool,
    schema: &'a Value,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolDefinition<'a> {
    function: FunctionDefinition<'a>,
}

#[derive(Serialize)]
struct FunctionDefinition<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Cow<'a, Value>,
}

/// Each variant is serialized as the top-level field of that name.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum ThinkingConfig {
    Reasoning(ReasoningOptions),
    Thinking(ThinkingOptions),
    EnableThinking(bool),
    ChatTemplateKwargs(TemplateArguments),
}

#[derive(Serialize)]
struct ReasoningOptions {
    enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<&'static str>,
}

#[derive(Serialize)]
struct ThinkingOptions {
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    clear_thinking: Option<bool>,
}

#[derive(Serialize)]
struct TemplateArguments {
    enable_thinking: bool,
}

pub fn build_parameters<'a>(request: &'a ModelRequest) -> RequestParameters<'a> {
    let ModelRequest { model, quirks, fallbacks, .. } = request;
    let stream = !fallbacks.contains(Fallback::NoStream);
    let include_usage = stream && quirks.accepts_stream_options && !fallbacks.contains(Fallback::NoStreamOptions);
    let uses_max_completion_tokens =
        quirks.uses_max_completion_tokens != fallbacks.contains(Fallback::SwapOutputLimitField);
    let (reasoning_effort, thinking) =
        request.thinking.map(|thinking| build_thinking_fields(request, thinking)).unwrap_or_default();
    RequestParameters {
        model: &model.api_model_name,
        stream,
        stream_options: include_usage.then_some(StreamOptions { include_usage }),
        max_completion_tokens: request.max_output_tokens.filter(|_| uses_max_completion_tokens),
        max_tokens: request.max_output_tokens.filter(|_| !uses_max_completion_tokens),
        temperature: request.temperature,
        tool_choice: request.tool_choice.map(|choice| match choice {
            NativeToolChoice::None => "none".into(),
            NativeToolChoice::Required => "required".into(),
            NativeToolChoice::Named(name) => json!({ "type": "function", "function": { "name": name } }),
        }),
        response_format: request.schema.map(|schema| match quirks.schema_support {
            SchemaSupport::JsonObjectOnly => ResponseFormat::JsonObject,
            _ => ResponseFormat::JsonSchema { json_schema: NamedSchema { name: "reply", strict: true, schema } },
        }),
        tools: request.tools.iter().copied().map(define_tool).collect(),
        reasoning_effort,
        thinking,
    }
}

fn define_tool(tool: &ToolSpec) -> ToolDefinition<'_> {
    let parameters = normalize_parameters(tool);
    ToolDefinition { function: FunctionDefinition { name: &tool.name, description: &tool.description, parameters } }
}

/// Returns the value of `reasoning_effort`, and the vendor's own field.
fn build_thinking_fields(
    request: &ModelRequest,
    thinking: ThinkingPlan,
) -> (Option<&'static str>, Option<ThinkingConfig>) {
    let enabled = !thinking.is_disabled;
    let r#type = if enabled { "enabled" } else { "disabled" };
    let is_medium = matches!(thinking.level, ThinkingLevel::On | ThinkingLevel::Medium);
    let switch = match request.quirks.thinking_field {
        ThinkingField::EffortWithoutMedium if is_medium && thinking.effort.is_none() => return (Some("high"), None),
        ThinkingField::Effort | ThinkingField::EffortWithoutMedium => {
            return (Some(get_openai_effort(request, thinking)), None);
        }
        ThinkingField::ReasoningObject => {
            let options = ReasoningOptions { enabled, effort: get_effort_name(thinking) };
            return (None, Some(ThinkingConfig::Reasoning(options)));
        }
        _ if thinking.effort == Some("none") => return (thinking.effort, None),
        ThinkingField::ThinkingType => ThinkingConfig::Thinking(ThinkingOptions { r#type, clear_thinking: None }),
        ThinkingField::PreservedThinkingType => {
            ThinkingConfig::Thinking(ThinkingOptions { r#type, clear_thinking: enabled.then_some(false) })
        }
        ThinkingField::EnableThinking => ThinkingConfig::EnableThinking(enabled),
        ThinkingField::TemplateArgument => {
            ThinkingConfig::ChatTemplateKwargs(TemplateArguments { enable_thinking: enabled })
        }
    };
    (thinking.get_explicit_effort(), Some(switch))
}
