use crate::domain::{ThinkingLevel, ToolSpec};
use crate::provider::{
    config::catalog,
    formats::common::{PLACEHOLDER_SIGNATURE, get_effort_name, get_non_null, get_thinking_budget},
    request::{
        AssistantMessage, AssistantPart, EncodedMedia, HistoryMessage, ModelRequest, NativeToolChoice, ThinkingPlan,
        UserPart, normalize_parameters,
    },
};
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};
use std::borrow::Cow;

/// The `thinkingBudget` that lets the model choose.
const DYNAMIC_THINKING_BUDGET: i64 = -1;
/// Pro rejects a lower `thinkingBudget`.
const MIN_THINKING_BUDGET: u32 = 128;
/// Flash-Lite rejects a lower `thinkingBudget`, other than 0.
const MIN_LITE_THINKING_BUDGET: u32 = 512;
/// The most tokens that a model chooses for a dynamic budget.
const MAX_DYNAMIC_THINKING_TOKENS: u32 = 32_768;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestParameters<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    generation_config: Option<GenerationConfig<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<[ToolGroup<'a>; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_config: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_instruction: Option<Message<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GenerationConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_config: Option<ThinkingConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_mime_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_json_schema: Option<&'a Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ThinkingConfig {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    include_thoughts: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_level: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_budget: Option<i64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolGroup<'a> {
    function_declarations: Vec<FunctionDeclaration<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FunctionDeclaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters_json_schema: Cow<'a, Value>,
}

#[derive(Serialize)]
pub struct Message<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'static str>,
    parts: Vec<ContentPart<'a>>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum ContentPart<'a> {
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        thought_signature: Option<&'a str>,
    },
    Media {
        inline_data: InlineData<'a>,
    },
    FunctionCall {
        function_call: FunctionCall<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        thought_signature: Option<&'a str>,
    },
    FunctionResponse {
        function_response: FunctionResponse<'a>,
    },
    Opaque(&'a Value),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InlineData<'a> {
    mime_type: String,
    data: EncodedMedia<'a>,
}

#[derive(Serialize)]
struct FunctionCall<'a> {
    /// Only an id that Gemini generated is sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a Value>,
    name: &'a str,
    args: &'a RawValue,
}

#[derive(Serialize)]
struct FunctionResponse<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a Value>,
    name: &'a str,
    response: FunctionResult<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<ContentPart<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum FunctionResult<'a> {
    Output(&'a str),
    Error(&'a str),
}

pub fn build_parameters<'a>(request: &'a ModelRequest) -> RequestParameters<'a> {
    let ModelRequest { thinking, schema, tools, max_output_tokens, temperature, .. } = *request;
    let has_config = max_output_tokens.is_some() || temperature.is_some() || thinking.is_some() || schema.is_some();
    RequestParameters {
        generation_config: has_config.then(|| GenerationConfig {
            max_output_tokens,
            temperature,
            thinking_config: thinking.map(|thinking| build_thinking_config(request, thinking)),
            response_mime_type: schema.map(|_| "application/json"),
            response_json_schema: schema,
        }),
        tools: (!tools.is_empty())
            .then(|| [ToolGroup { function_declarations: tools.iter().copied().map(declare_function).collect() }]),
        tool_config: request.tool_choice.map(|choice| {
            let config = match choice {
                NativeToolChoice::None => json!({ "mode": "NONE" }),
                NativeToolChoice::Required => json!({ "mode": "ANY" }),
                NativeToolChoice::Named(name) => json!({ "mode": "ANY", "allowedFunctionNames": [name] }),
            };
            json!({ "functionCallingConfig": config })
        }),
        system_instruction: request
            .get_system_prompt()
            .map(|text| Message { role: None, parts: vec![ContentPart::Text { text, thought_signature: None }] }),
    }
}

fn declare_function(tool: &ToolSpec) -> FunctionDeclaration<'_> {
    FunctionDeclaration {
        name: &tool.name,
        description: &tool.description,
        parameters_json_schema: normalize_parameters(tool),
    }
}

/// Gemini 3 and later take a level instead of a token budget, and cannot disable thinking.
fn build_thinking_config(request: &ModelRequest, thinking: ThinkingPlan) -> ThinkingConfig {
    let (model_name, output_limit) = (&request.model.api_model_name, request.max_output_tokens.unwrap_or(u32::MAX));
    let uses_level = catalog::parse_version(model_name, "gemini").is_some_and(|version| version >= (3, 0));
    let (thinking_level, thinking_budget) = match thinking.level {
        ThinkingLevel::Off if uses_level => {
            (Some(thinking.effort.filter(|_| !thinking.is_disabled).unwrap_or("low")), None)
        }
        _ if uses_level => (get_effort_name(thinking), None),
        ThinkingLevel::On if output_limit > MAX_DYNAMIC_THINKING_TOKENS => (None, Some(DYNAMIC_THINKING_BUDGET)),
        _ if thinking.is_disabled => (None, Some(0)),
        level => {
            let min_budget = if model_name.contains("lite") { MIN_LITE_THINKING_BUDGET } else { MIN_THINKING_BUDGET };
            (None, Some(get_thinking_budget(level, output_limit).max(min_budget).into()))
        }
    };
    ThinkingConfig {
        include_thoughts: thinking.level != ThinkingLevel::Off,
        thinking_level: thinking_level.map(str::to_ascii_uppercase),
        thinking_budget,
    }
}

pub fn build_contents<'a>(request: &'a ModelRequest) -> Vec<Message<'a>> {
    let mut contents = Vec::<Message>::new();
    // Roles must alternate, so consecutive parts of one role share a message.
    let mut push_part = |role, part| match contents.last_mut() {
        Some(last) if last.role == Some(role) => last.parts.push(part),
        _ => contents.push(Message { role: Some(role), parts: vec![part] }),
    };
    for message in &request.messages {
        match message {
            HistoryMessage::User(parts) => parts.iter().for_each(|part| push_part("user", convert_user_part(part))),
            HistoryMessage::Assistant(message) => {
                convert_assistant_parts(message).for_each(|part| push_part("model", part));
            }
            HistoryMessage::ToolResult { call, text, is_error, images } => {
                let response = if *is_error { FunctionResult::Error(text) } else { FunctionResult::Output(text) };
                let function_response = FunctionResponse {
                    id: get_non_null(&call.metadata["id"]),
                    name: &call.name,
                    response,
                    parts: images.iter().map(convert_user_part).collect(),
                };
                push_part("user", ContentPart::FunctionResponse { function_response });
            }
        }
    }
    contents
}

fn convert_user_part<'a>(part: &'a UserPart) -> ContentPart<'a> {
    match part {
        UserPart::Text(text) => ContentPart::Text { text, thought_signature: None },
        UserPart::Image(media) | UserPart::Pdf(media) | UserPart::AudioVideo(media) => ContentPart::Media {
            inline_data: InlineData { mime_type: media.get_mime_essence(), data: EncodedMedia::Base64(media) },
        },
    }
}

/// The first tool call of a message must have a signature.
fn convert_assistant_parts<'a>(message: &'a AssistantMessage) -> impl Iterator<Item = ContentPart<'a>> {
    let mut placeholder_signature = Some(PLACEHOLDER_SIGNATURE);
    message.parts.iter().map(move |part| match part {
        AssistantPart::Opaque(part) => ContentPart::Opaque(part),
        AssistantPart::Text { text, metadata } => {
            ContentPart::Text { text, thought_signature: metadata["signature"].as_str() }
        }
        AssistantPart::ToolCall(call) => ContentPart::FunctionCall {
            function_call: FunctionCall {
                id: get_non_null(&call.metadata["id"]),
                name: &call.name,
                args: call.get_raw_arguments(),
            },
            thought_signature: call.metadata["signature"].as_str().or(placeholder_signature.take()),
        },
    })
}
