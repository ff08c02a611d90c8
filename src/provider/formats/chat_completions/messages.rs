//! The `messages` field of a request.

use crate::provider::{
    Media,
    config::preset::{PdfSupport, ReasoningReplay},
    formats::common::{CACHE_CONTROL, PLACEHOLDER_SIGNATURE, TypeTag, get_non_null},
    request::{AssistantMessage, EncodedMedia, Fallback, HistoryMessage, HistoryToolCall, ModelRequest, UserPart},
};
use serde::Serialize;
use serde_json::{Value, json};
use std::borrow::Cow;

#[derive(Default, Serialize)]
pub struct Message<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    content: MessageContent<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<FunctionToolCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
}

#[derive(Default, Serialize)]
#[serde(untagged)]
enum MessageContent<'a> {
    #[default]
    Null,
    Text(Cow<'a, str>),
    Parts(Vec<CacheablePart<'a>>),
}

#[derive(Serialize)]
struct CacheablePart<'a> {
    #[serde(flatten)]
    part: ContentPart<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<TypeTag>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentPart<'a> {
    Text { text: &'a str },
    Thinking { thinking: [TextPart<'a>; 1] },
    ImageUrl { image_url: ImageUrl<'a> },
    DocumentUrl { document_url: EncodedMedia<'a> },
    File { file: FileData<'a> },
    InputAudio { input_audio: AudioData<'a> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct TextPart<'a> {
    text: &'a str,
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: EncodedMedia<'a>,
}

#[derive(Serialize)]
struct FileData<'a> {
    filename: &'a str,
    file_data: EncodedMedia<'a>,
}

#[derive(Serialize)]
struct AudioData<'a> {
    data: EncodedMedia<'a>,
    format: Option<&'static str>,
}

#[derive(Serialize)]
struct FunctionToolCall<'a> {
    id: &'a str,
    r#type: &'static str,
    function: FunctionCall<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Cow<'a, Value>>,
}

#[derive(Serialize)]
struct FunctionCall<'a> {
    name: &'a str,
    arguments: &'a str,
}

impl<'a> Message<'a> {
    fn new(role: &'static str, content: MessageContent<'a>) -> Self {
        Self { role, content, ..Self::default() }
    }
}

impl<'a> MessageContent<'a> {
    fn from_text(text: &'a str, has_cache_breakpoint: bool) -> Self {
        if has_cache_breakpoint {
            Self::from_parts(vec![ContentPart::Text { text }], true)
        } else {
            Self::Text(text.into())
        }
    }

    /// A cache breakpoint is set on the last part.
    fn from_parts(parts: Vec<ContentPart<'a>>, has_cache_breakpoint: bool) -> Self {
        let mut parts: Vec<_> = parts.into_iter().map(|part| CacheablePart { part, cache_control: None }).collect();
        if let Some(last) = parts.last_mut().filter(|_| has_cache_breakpoint) {
            last.cache_control = Some(CACHE_CONTROL);
        }
        Self::Parts(parts)
    }
}

pub fn build_messages<'a>(request: &'a ModelRequest) -> Vec<Message<'a>> {
    let must_alternate =
        request.quirks.requires_alternating_roles || request.fallbacks.contains(Fallback::AlternateRoles);
    let use_cache =
        request.use_cache && request.quirks.forwards_cache_control && request.model.api_model_name.contains("claude");
    let current_turn_start = request.find_current_turn_start();
    let mut messages = Vec::with_capacity(request.messages.len() + 1);
    messages.extend(
        request.get_system_prompt().map(|text| Message::new("system", MessageContent::from_text(text, use_cache))),
    );
    let mut pending_parts = Vec::new();
    for (index, message) in request.messages.iter().enumerate() {
        let next_message = request.messages.get(index + 1);
        let has_cache_breakpoint = use_cache && next_message.is_none();
        let needs_assistant_next = must_alternate && matches!(next_message, Some(HistoryMessage::User(_)));
        match message {
            HistoryMessage::User(parts) => {
                pending_parts.extend(parts);
                // Otherwise the parts are merged into the next user message.
                if !needs_assistant_next {
                    messages
                        .push(Message::new("user", build_user_content(request, &pending_parts, has_cache_breakpoint)));
                    pending_parts.clear();
                }
            }
            HistoryMessage::Assistant(message) => {
                messages.push(convert_assistant_message(request, message, index >= current_turn_start));
            }
            HistoryMessage::ToolResult { call, text, .. } => {
                let content = MessageContent::from_text(text, has_cache_breakpoint);
                messages.push(Message { tool_call_id: Some(&call.id), ..Message::new("tool", content) });
                if needs_assistant_next {
                    messages.push(Message::new("assistant", MessageContent::Text("I have the results.".into())));
                }
            }
        }
    }
    messages
}

/// Text-only content is sent as a string, because some servers accept no array.
fn build_user_content<'a>(
    request: &ModelRequest,
    parts: &[&'a UserPart],
    has_cache_breakpoint: bool,
) -> MessageContent<'a> {
    let get_text = |part: &&'a UserPart| if let UserPart::Text(text) = part { Some(&**text) } else { None };
    if !has_cache_breakpoint {
        if let [UserPart::Text(text)] = parts {
            return MessageContent::Text(Cow::Borrowed(text));
        }
        if let Some(texts) = parts.iter().map(get_text).collect::<Option<Vec<_>>>() {
            return MessageContent::Text(texts.join("\n\n").into());
        }
    }
    MessageContent::from_parts(
        parts.iter().map(|part| convert_user_part(request, part)).collect(),
        has_cache_breakpoint,
    )
}

fn convert_user_part<'a>(request: &ModelRequest, part: &'a UserPart) -> ContentPart<'a> {
    match part {
        UserPart::Text(text) => ContentPart::Text { text },
        UserPart::Image(media) => ContentPart::ImageUrl { image_url: ImageUrl { url: EncodedMedia::DataUrl(media) } },
        UserPart::Pdf(media) if request.quirks.pdf_support == PdfSupport::DocumentUrl => {
            ContentPart::DocumentUrl { document_url: EncodedMedia::DataUrl(media) }
        }
        UserPart::Pdf(media) => {
            ContentPart::File { file: FileData { filename: &media.name, file_data: EncodedMedia::DataUrl(media) } }
        }
        UserPart::AudioVideo(media) => ContentPart::InputAudio {
            input_audio: AudioData { data: EncodedMedia::Base64(media), format: get_audio_format(media) },
        },
    }
}

/// The value of `input_audio.format`, or `None` if the API does not accept the MIME type.
pub fn get_audio_format(media: &Media) -> Option<&'static str> {
    match media.get_mime_essence().as_str() {
        "audio/wav" | "audio/wave" | "audio/x-wav" | "audio/vnd.wave" => Some("wav"),
        "audio/mpeg" | "audio/mp3" => Some("mp3"),
        _ => None,
    }
}

/// Reasoning is replayed in the field in which it was received.
fn convert_assistant_message<'a>(
    request: &ModelRequest,
    source: &'a AssistantMessage,
    is_in_current_turn: bool,
) -> Message<'a> {
    let ModelRequest { model, quirks, .. } = request;
    let has_text = !source.text.trim_start().is_empty();
    let content = if has_text { MessageContent::Text(source.text.into()) } else { MessageContent::Null };
    let tool_calls = source.iter_tool_calls().enumerate();
    let tool_calls =
        tool_calls.map(|(index, call)| convert_tool_call(call, index == 0 && quirks.requires_call_signature));
    let mut message = Message { tool_calls: tool_calls.collect(), ..Message::new("assistant", content) };

    let rejects_previous_reasoning =
        model.api_model_name.contains("deepseek-r1") || model.api_model_name == "deepseek-reasoner";
    if rejects_previous_reasoning && !is_in_current_turn {
        return message;
    }
    if quirks.reasoning_replay == ReasoningReplay::Required {
        message.reasoning_content = Some("");
    }
    let should_replay = quirks.reasoning_replay != ReasoningReplay::WithToolCalls || !message.tool_calls.is_empty();
    let Some(opaque_part) = source.find_opaque_part().filter(|_| should_replay) else { return message };
    match opaque_part["field"].as_str() {
        Some("content") => {
            let mut parts = vec![ContentPart::Thinking { thinking: [TextPart { text: source.thinking }] }];
            parts.extend((!source.text.is_empty()).then_some(ContentPart::Text { text: source.text }));
            message.content = MessageContent::from_parts(parts, false);
        }
        Some("reasoning") => message.reasoning = Some(source.thinking),
        Some(_) => message.reasoning_content = Some(source.thinking),
        None => message.reasoning_details = get_non_null(&opaque_part["details"]),
    }
    message
}

fn convert_tool_call<'a>(call: &'a HistoryToolCall, needs_signature: bool) -> FunctionToolCall<'a> {
    let extra_content = get_non_null(&call.metadata["extra_content"]).map(Cow::Borrowed).or_else(|| {
        needs_signature.then(|| Cow::Owned(json!({ "google": { "thought_signature": PLACEHOLDER_SIGNATURE } })))
    });
    let function = FunctionCall { name: &call.name, arguments: call.arguments };
    FunctionToolCall { id: &call.id, r#type: "function", function, extra_content }
}
