use crate::domain::{Model, ThinkingLevel, ToolSpec};
use crate::provider::{
    config::catalog,
    formats::common::{CACHE_CONTROL, TypeTag, get_effort_name, get_thinking_budget},
    request::{
        AssistantPart, EncodedMedia, HistoryMessage, ModelRequest, NativeToolChoice, UserPart, normalize_parameters,
    },
};
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};
use std::{borrow::Cow, collections::BTreeSet};

const MIN_BUDGET_TOKENS: u32 = 1024;
const MAX_TEMPERATURE: f64 = 1.0;

#[derive(Serialize)]
pub struct RequestParameters<'a> {
    model: &'a str,
    stream: bool,
    max_tokens: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<ThinkingConfig>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<ToolDefinition<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<CacheableBlock<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ThinkingConfig {
    Disabled,
    BetweenTools,
    Adaptive { display: &'static str },
    Enabled { budget_tokens: u32 },
}

#[derive(Serialize)]
struct OutputConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<OutputFormat<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "json_schema")]
struct OutputFormat<'a> {
    schema: &'a Value,
}

#[derive(Serialize)]
struct ToolDefinition<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'a str>,
    input_schema: Cow<'a, Value>,
}

#[derive(Serialize)]
pub struct Message<'a> {
    role: &'static str,
    content: Vec<CacheableBlock<'a>>,
}

#[derive(Serialize)]
struct CacheableBlock<'a> {
    #[serde(flatten)]
    block: ContentBlock<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<TypeTag>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentBlock<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: MediaSource<'a>,
    },
    Document {
        source: MediaSource<'a>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: ToolResultContent<'a>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Opaque(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum ToolResultContent<'a> {
    Text(&'a str),
    Blocks(Vec<ContentBlock<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct MediaSource<'a> {
    media_type: String,
    data: EncodedMedia<'a>,
}

pub fn build_parameters<'a>(request: &'a ModelRequest) -> RequestParameters<'a> {
    let version = catalog::parse_version(&request.model.api_model_name, "claude");
    let max_tokens = request.max_output_tokens.unwrap_or_else(|| get_default_max_tokens(request.model, version));
    let is_tool_forced = request.tool_choice.is_some_and(NativeToolChoice::is_forced);
    let is_adaptive = version.is_some_and(|version| version >= (4, 6));
    let thinking = request.thinking.and_then(|thinking| match thinking.level {
        _ if thinking.is_disabled => Some(ThinkingConfig::Disabled),
        // Only this model has the mode, which replaces `disabled`.
        ThinkingLevel::Off if version == Some((5, 5)) && request.model.api_model_name.contains("sonnet") => {
            Some(ThinkingConfig::BetweenTools)
        }
        ThinkingLevel::Off => None,
        _ if is_adaptive => Some(ThinkingConfig::Adaptive { display: "summarized" }),
        _ if max_tokens <= MIN_BUDGET_TOKENS || is_tool_forced || has_tool_loop_without_thinking(request) => None,
        _ => Some(ThinkingConfig::Enabled {
            budget_tokens: get_thinking_budget(thinking.level, max_tokens).max(MIN_BUDGET_TOKENS),
        }),
    });
    let accepts_temperature =
        matches!(thinking, None | Some(ThinkingConfig::Disabled)) && version.is_none_or(|version| version < (4, 7));
    let effort = request.thinking.and_then(get_effort_name).filter(|_| is_adaptive);
    let format = request.schema.map(|schema| OutputFormat { schema });
    let tools = build_tools(request);
    let tool_choice =
        if request.tools.is_empty() && !tools.is_empty() { Some(NativeToolChoice::None) } else { request.tool_choice };
    let system = request.get_system_prompt().map(|text| CacheableBlock {
        block: ContentBlock::Text { text },
        cache_control: request.use_cache.then_some(CACHE_CONTROL),
    });
    RequestParameters {
        model: &request.model.api_model_name,
        stream: true,
        max_tokens,
        temperature: request.temperature.filter(|_| accepts_temperature).map(|value| value.min(MAX_TEMPERATURE)),
        thinking,
        output_config: (effort.is_some() || format.is_some()).then_some(OutputConfig { effort, format }),
        tool_choice: tool_choice.map(|choice| match choice {
            NativeToolChoice::None => json!({ "type": "none" }),
            NativeToolChoice::Required => json!({ "type": "any" }),
            NativeToolChoice::Named(name) => json!({ "type": "tool", "name": name }),
        }),
        tools,
        system: system.into_iter().collect(),
    }
}

/// `max_tokens` is required. The default fits in the 20% of the context window that compaction leaves free.
fn get_default_max_tokens(model: &Model, version: Option<(u8, u8)>) -> u32 {
    let model_limit = match version {
        Some(version) if version >= (3, 7) => 32_000,
        Some(version) if version < (3, 5) => 4096,
        _ => 8192,
    };
    model_limit.min(model.get_context_window() / 5)
}

/// Thinking with a token budget cannot be enabled during a tool loop. Only an assistant message without tool calls
/// ends a loop, because user input that follows tool results is merged into their message.
fn has_tool_loop_without_thinking(request: &ModelRequest) -> bool {
    let assistant_messages = request.messages.iter().rev().filter_map(|message| match message {
        HistoryMessage::Assistant(message) => Some(message),
        _ => None,
    });
    let loop_start = assistant_messages.take_while(|message| message.iter_tool_calls().next().is_some()).last();
    loop_start.is_some_and(|message| message.find_opaque_part().is_none())
}

/// The API rejects a history with tool calls unless tools are defined. If the request has none, the tools in the
/// history are defined, and `tool_choice` disables them.
fn build_tools<'a>(request: &'a ModelRequest) -> Vec<ToolDefinition<'a>> {
    if !request.tools.is_empty() {
        let define_tool = |tool: &&'a ToolSpec| ToolDefinition {
            name: &tool.name,
            description: Some(&tool.description),
            input_schema: normalize_parameters(tool),
        };
        return request.tools.iter().map(define_tool).collect();
    }
    let called_names = request.messages.iter().filter_map(|message| match message {
        HistoryMessage::ToolResult { call, .. } => Some(&*call.name),
        _ => None,
    });
    let define_placeholder =
        |name| ToolDefinition { name, description: None, input_schema: Cow::Owned(json!({ "type": "object" })) };
    BTreeSet::from_iter(called_names).into_iter().map(define_placeholder).collect()
}

pub fn build_messages<'a>(request: &'a ModelRequest) -> Vec<Message<'a>> {
    let mut messages = Vec::<Message>::new();
    // Roles must alternate, so consecutive blocks of one role share a message.
    let mut push_block = |role, block| {
        let block = CacheableBlock { block, cache_control: None };
        match messages.last_mut() {
            Some(last) if last.role == role => last.content.push(block),
            _ => messages.push(Message { role, content: vec![block] }),
        }
    };
    for message in &request.messages {
        match message {
            HistoryMessage::User(parts) => parts.iter().for_each(|part| push_block("user", convert_user_part(part))),
            HistoryMessage::Assistant(message) => {
                message.parts.iter().for_each(|part| push_block("assistant", convert_assistant_part(part)));
            }
            HistoryMessage::ToolResult { call, text, is_error, images } => {
                let content = if images.is_empty() {
                    ToolResultContent::Text(text)
                } else {
                    let mut blocks = vec![ContentBlock::Text { text }];
                    blocks.extend(images.iter().map(convert_user_part));
                    ToolResultContent::Blocks(blocks)
                };
                push_block("user", ContentBlock::ToolResult { tool_use_id: &call.id, content, is_error: *is_error });
            }
        }
    }
    if request.use_cache {
        // The last breakpoint writes the cache. The previous one reads the entry that the previous request wrote,
        // however many blocks its response had.
        let user_messages = messages.iter_mut().rev().filter(|message| message.role == "user");
        for block in user_messages.take(2).filter_map(|message| message.content.last_mut()) {
            block.cache_control = Some(CACHE_CONTROL);
        }
    }
    messages
}

fn convert_user_part<'a>(part: &'a UserPart) -> ContentBlock<'a> {
    let create_source = |media| MediaSource { data: EncodedMedia::Base64(media), media_type: media.get_mime_essence() };
    match part {
        UserPart::Text(text) => ContentBlock::Text { text },
        UserPart::Image(media) => ContentBlock::Image { source: create_source(media) },
        UserPart::Pdf(media) | UserPart::AudioVideo(media) => ContentBlock::Document { source: create_source(media) },
    }
}

fn convert_assistant_part<'a>(part: &'a AssistantPart) -> ContentBlock<'a> {
    match part {
        AssistantPart::Opaque(block) => ContentBlock::Opaque(block),
        AssistantPart::Text { text, .. } => ContentBlock::Text { text },
        AssistantPart::ToolCall(call) => {
            ContentBlock::ToolUse { id: &call.id, name: &call.name, input: call.get_raw_arguments() }
        }
    }
}
