use crate::domain::{ThinkingLevel, ToolSpec};
use crate::provider::{
    formats::common::{get_non_null, get_openai_effort},
    request::{
        AssistantMessage, AssistantPart, EncodedMedia, Fallback, HistoryMessage, ModelRequest, NativeToolChoice,
        UserPart, normalize_parameters,
    },
};
use serde::Serialize;
use serde_json::{Value, json};
use std::borrow::Cow;

/// The API rejects a lower `max_output_tokens`.
const MIN_OUTPUT_TOKENS: u32 = 16;

#[derive(Serialize)]
pub struct RequestParameters<'a> {
    model: &'a str,
    stream: bool,
    store: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<&'static [&'static str]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<ReasoningConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<TextConfig<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<ToolDefinition<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
}

#[derive(Serialize)]
struct ReasoningConfig {
    effort: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'static str>,
}

#[derive(Serialize)]
struct TextConfig<'a> {
    format: OutputFormat<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "json_schema")]
struct OutputFormat<'a> {
    name: &'static str,
    strict: bool,
    schema: &'a Value,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolDefinition<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Cow<'a, Value>,
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum InputItem<'a> {
    /// An assistant message that keeps the provider's item id.
    Message {
        id: &'a Value,
        role: &'static str,
        status: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a Value>,
        content: Vec<ContentPart<'a>>,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a Value>,
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: ToolOutput<'a>,
    },
    #[serde(untagged)]
    UserMessage {
        role: &'static str,
        content: Vec<ContentPart<'a>>,
    },
    #[serde(untagged)]
    AssistantText {
        role: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a Value>,
        content: &'a str,
    },
    #[serde(untagged)]
    Opaque(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum ToolOutput<'a> {
    Text(&'a str),
    Parts(Vec<ContentPart<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ContentPart<'a> {
    InputText { text: &'a str },
    InputImage { image_url: EncodedMedia<'a>, detail: &'static str },
    InputFile { filename: &'a str, file_data: EncodedMedia<'a> },
    OutputText { text: &'a str, annotations: &'a [Value] },
}

pub fn build_parameters<'a>(request: &'a ModelRequest) -> RequestParameters<'a> {
    let ModelRequest { model, fallbacks, .. } = request;
    let can_replay_reasoning = !model.api_model_name.starts_with("gpt-4") && !fallbacks.contains(Fallback::NoReplay);
    RequestParameters {
        model: request.deployment_name,
        stream: !fallbacks.contains(Fallback::NoStream),
        // The provider stores conversations by default. Without storage, reasoning is replayed in encrypted form.
        store: false,
        include: can_replay_reasoning.then_some(&["reasoning.encrypted_content"]),
        max_output_tokens: request.max_output_tokens.map(|limit| limit.max(MIN_OUTPUT_TOKENS)),
        temperature: request.temperature,
        tool_choice: request.tool_choice.map(|choice| match choice {
            NativeToolChoice::None => "none".into(),
            NativeToolChoice::Required => "required".into(),
            NativeToolChoice::Named(name) => json!({ "type": "function", "name": name }),
        }),
        reasoning: request.thinking.map(|thinking| ReasoningConfig {
            effort: get_openai_effort(request, thinking),
            summary: (thinking.level != ThinkingLevel::Off && !fallbacks.contains(Fallback::NoReasoningSummary))
                .then_some("auto"),
        }),
        text: request.schema.map(|schema| TextConfig { format: OutputFormat { name: "reply", strict: true, schema } }),
        tools: request.tools.iter().copied().map(define_tool).collect(),
        instructions: request.get_system_prompt(),
    }
}

/// Without `strict: false`, the provider rewrites the schema so that every parameter is required.
fn define_tool(tool: &ToolSpec) -> ToolDefinition<'_> {
    ToolDefinition {
        name: &tool.name,
        description: &tool.description,
        parameters: normalize_parameters(tool),
        strict: false,
    }
}

pub fn build_input_items<'a>(request: &'a ModelRequest) -> Vec<InputItem<'a>> {
    let mut items = Vec::with_capacity(request.messages.len());
    for message in &request.messages {
        match message {
            HistoryMessage::User(parts) => {
                items.push(InputItem::UserMessage {
                    role: "user",
                    content: parts.iter().map(convert_user_part).collect(),
                });
            }
            HistoryMessage::Assistant(message) => push_assistant_items(message, &mut items),
            HistoryMessage::ToolResult { call, text, images, .. } => {
                let output = if images.is_empty() {
                    ToolOutput::Text(text)
                } else {
                    let mut parts = vec![ContentPart::InputText { text }];
                    parts.extend(images.iter().map(convert_user_part));
                    ToolOutput::Parts(parts)
                };
                items.push(InputItem::FunctionCallOutput { call_id: &call.id, output });
            }
        }
    }
    items
}

fn convert_user_part<'a>(part: &'a UserPart) -> ContentPart<'a> {
    match part {
        UserPart::Text(text) => ContentPart::InputText { text },
        UserPart::Image(media) => ContentPart::InputImage { image_url: EncodedMedia::DataUrl(media), detail: "auto" },
        UserPart::Pdf(media) | UserPart::AudioVideo(media) => {
            ContentPart::InputFile { filename: &media.name, file_data: EncodedMedia::DataUrl(media) }
        }
    }
}

/// The API rejects a reasoning item without the item that followed it, and that item's id without the reasoning item.
fn push_assistant_items<'a>(message: &'a AssistantMessage, items: &mut Vec<InputItem<'a>>) {
    let is_output = |part: &AssistantPart| match part {
        AssistantPart::Opaque(_) => false,
        AssistantPart::Text { text, .. } => !text.is_empty(),
        AssistantPart::ToolCall(_) => true,
    };
    let end_index = message.parts.iter().rposition(is_output).map_or(0, |last_index| last_index + 1);
    let mut follows_reasoning = false;
    for part in &message.parts[..end_index] {
        items.push(match part {
            AssistantPart::Opaque(item) => {
                follows_reasoning = true;
                InputItem::Opaque(item)
            }
            AssistantPart::Text { text, metadata } if follows_reasoning && metadata["id"].is_string() => {
                InputItem::Message {
                    id: &metadata["id"],
                    role: "assistant",
                    status: "completed",
                    phase: get_non_null(&metadata["phase"]),
                    content: vec![ContentPart::OutputText { text, annotations: &[] }],
                }
            }
            AssistantPart::Text { text: "", .. } => continue,
            AssistantPart::Text { text, metadata } => {
                InputItem::AssistantText { role: "assistant", phase: get_non_null(&metadata["phase"]), content: text }
            }
            AssistantPart::ToolCall(call) => InputItem::FunctionCall {
                id: get_non_null(&call.metadata["id"]).filter(|_| follows_reasoning),
                call_id: &call.id,
                name: &call.name,
                arguments: call.arguments,
            },
        });
    }
}
