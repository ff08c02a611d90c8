//! Normalizes a history so that any provider accepts it: valid tool calls, no empty messages, and no signatures
//! from other models.

use super::{Fallback, FallbackSet, Prompt, PromptEntry, PromptPart, UserPart, media};
use crate::domain::{Result, ToolCall, ToolSpec, json};
use crate::provider::{
    config::endpoint::Endpoint,
    response::replay::{self, ReplayStep},
};
use serde_json::{Value, value::RawValue};
use std::{
    borrow::Cow,
    collections::{BTreeSet, VecDeque},
};

const MAX_TOOL_NAME_LENGTH: usize = 64;

pub enum HistoryMessage<'a> {
    /// Never empty.
    User(Vec<UserPart<'a>>),
    Assistant(AssistantMessage<'a>),
    ToolResult {
        call: HistoryToolCall<'a>,
        text: Cow<'a, str>,
        is_error: bool,
        /// Empty if the format accepts no images in a tool result. A user message then follows with them.
        images: Vec<UserPart<'a>>,
    },
}

pub struct AssistantMessage<'a> {
    pub text: &'a str,
    pub thinking: &'a str,
    /// In the order in which the model generated them.
    pub parts: Vec<AssistantPart<'a>>,
}

pub enum AssistantPart<'a> {
    /// Provider data, such as signed reasoning, that is replayed unmodified.
    Opaque(&'a Value),
    /// `text` is blank only if `metadata` is not null.
    Text {
        text: &'a str,
        metadata: &'a Value,
    },
    ToolCall(HistoryToolCall<'a>),
}

#[derive(Clone)]
pub struct HistoryToolCall<'a> {
    /// Unique within the request.
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    /// A valid JSON object.
    pub arguments: &'a str,
    /// The fields that the target model attached to the call, or null.
    pub metadata: &'a Value,
}

impl<'a> HistoryToolCall<'a> {
    /// For formats that embed the arguments as an object instead of a string.
    pub fn get_raw_arguments(&self) -> &'a RawValue {
        serde_json::from_str(self.arguments).expect("normalize_arguments returns valid JSON")
    }
}

impl<'a> AssistantMessage<'a> {
    pub fn iter_tool_calls(&self) -> impl Iterator<Item = &HistoryToolCall<'a>> {
        self.parts.iter().filter_map(|part| if let AssistantPart::ToolCall(call) = part { Some(call) } else { None })
    }

    pub fn find_opaque_part(&self) -> Option<&'a Value> {
        self.parts.iter().find_map(|part| if let AssistantPart::Opaque(value) = part { Some(*value) } else { None })
    }
}

pub fn normalize_history<'a>(
    endpoint: &Endpoint,
    prompt: &'a Prompt,
    fallbacks: FallbackSet,
) -> Result<Vec<HistoryMessage<'a>>> {
    let source_id = replay::get_source_id(endpoint);
    let last_user_index = prompt.entries.iter().rposition(|entry| matches!(entry, PromptEntry::User(_)));
    let is_chain_start = |entry: &PromptEntry| matches!(entry, PromptEntry::Assistant { replay: Some(replay), .. } if replay.is_chain_start && replay.source == source_id);
    let first_replayed_index = if fallbacks.contains(Fallback::NoReplay) {
        prompt.entries.len()
    } else {
        prompt.entries.iter().rposition(is_chain_start).unwrap_or(0)
    };
    let mut used_ids = BTreeSet::new();
    let mut pending_calls = VecDeque::new();
    let mut deferred_parts = Vec::new();
    let mut messages = Vec::with_capacity(prompt.entries.len());
    for (entry_index, entry) in prompt.entries.iter().enumerate() {
        match entry {
            PromptEntry::User(parts) => {
                let is_latest = Some(entry_index) == last_user_index;
                messages.push(HistoryMessage::User(normalize_user_parts(endpoint, parts, is_latest, fallbacks)?));
            }
            PromptEntry::Assistant { text, tool_calls: [], .. } if is_blank(text) => {}
            PromptEntry::Assistant { text, thinking, tool_calls, replay } => {
                let replay = replay.filter(|replay| replay.source == source_id && entry_index >= first_replayed_index);
                let steps = replay::resolve_steps(replay.map(|replay| &replay.data), text, tool_calls.len());
                let parts = steps.into_iter().filter_map(|step| match step {
                    ReplayStep::Opaque(value) => Some(AssistantPart::Opaque(value)),
                    ReplayStep::Text { text, metadata: Value::Null } if is_blank(text) => None,
                    ReplayStep::Text { text, metadata } => Some(AssistantPart::Text { text, metadata }),
                    ReplayStep::ToolCall { index, metadata } => {
                        let ToolCall { id, name, arguments } = &tool_calls[index];
                        Some(AssistantPart::ToolCall(HistoryToolCall {
                            id: allocate_call_id(endpoint, id, &mut used_ids),
                            name: normalize_tool_name(name, &prompt.tools),
                            arguments: normalize_arguments(arguments),
                            metadata,
                        }))
                    }
                });
                let message = AssistantMessage { text, thinking, parts: parts.collect() };
                pending_calls = message.iter_tool_calls().cloned().collect();
                messages.push(HistoryMessage::Assistant(message));
            }
            PromptEntry::ToolResult { text, is_error, images } => {
                let Some(call) = pending_calls.pop_front() else { continue };
                let (text, mut images) = normalize_tool_result(endpoint, text, images, fallbacks)?;
                if !images.is_empty() && !endpoint.adapter.accepts_tool_result_images(endpoint.model) {
                    let label = format!("[Images from the result of the tool call {} ({}):]", call.id, call.name);
                    deferred_parts.push(UserPart::Text(label.into()));
                    deferred_parts.append(&mut images);
                }
                messages.push(HistoryMessage::ToolResult { call, text, is_error: *is_error, images });
                // The results of one assistant message must be adjacent.
                if pending_calls.is_empty() && !deferred_parts.is_empty() {
                    messages.push(HistoryMessage::User(std::mem::take(&mut deferred_parts)));
                }
            }
        }
    }
    Ok(messages)
}

/// Returns the result's text, with a notice for each image that cannot be sent, and the remaining images.
fn normalize_tool_result<'a>(
    endpoint: &Endpoint,
    text: &'a str,
    parts: &'a [PromptPart],
    fallbacks: FallbackSet,
) -> Result<(Cow<'a, str>, Vec<UserPart<'a>>)> {
    if parts.is_empty() {
        return Ok((if is_blank(text) { "(no output)" } else { text }.into(), Vec::new()));
    }
    let mut text = Cow::Borrowed(if is_blank(text) { "(no text)" } else { text });
    let mut images = Vec::new();
    for part in normalize_user_parts(endpoint, parts, false, fallbacks)? {
        match part {
            UserPart::Text(notice) => text = format!("{text}\n{notice}").into(),
            image => images.push(image),
        }
    }
    Ok((text, images))
}

/// Unsupported media is an error in the latest user message, and becomes a placeholder in previous ones.
fn normalize_user_parts<'a>(
    endpoint: &Endpoint,
    parts: &'a [PromptPart],
    is_latest: bool,
    fallbacks: FallbackSet,
) -> Result<Vec<UserPart<'a>>> {
    let mut normalized = Vec::with_capacity(parts.len());
    for part in parts {
        match part {
            PromptPart::Text(text) if is_blank(text) => {}
            PromptPart::Text(text) => normalized.push(UserPart::Text(Cow::Borrowed(text))),
            PromptPart::Media(file) => normalized.push(match media::convert_media(endpoint, file) {
                result if is_latest => result?,
                Ok(text @ UserPart::Text(_)) => text,
                Ok(part) if !fallbacks.contains(Fallback::NoPreviousMedia) => part,
                _ => media::create_placeholder(file),
            }),
        }
    }
    if normalized.is_empty() {
        normalized.push(UserPart::Text("(empty)".into()));
    }
    Ok(normalized)
}

fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

/// Whether every provider accepts `name` as a tool name.
pub fn is_valid_tool_name(name: &str) -> bool {
    (1..=MAX_TOOL_NAME_LENGTH).contains(&name.len()) && name.chars().all(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn normalize_arguments(arguments: &str) -> &str {
    if json::parse_value_strict(arguments).is_ok_and(|value| value.is_object()) { arguments } else { "{}" }
}

/// A model can generate a tool name that its provider rejects in a request.
fn normalize_tool_name<'a>(name: &'a str, tools: &[&ToolSpec]) -> Cow<'a, str> {
    if name.is_empty() {
        "unnamed".into()
    } else if is_valid_tool_name(name) || tools.iter().any(|tool| tool.name == name) {
        name.into()
    } else {
        let sanitize = |character| if is_name_character(character) { character } else { '_' };
        name.chars().take(MAX_TOOL_NAME_LENGTH).map(sanitize).collect()
    }
}

/// Replaces an invalid or duplicate `id`. The result depends only on previous calls, so appending to the history
/// does not invalidate the provider's prompt cache.
fn allocate_call_id<'a>(endpoint: &Endpoint, id: &'a str, used_ids: &mut BTreeSet<Cow<'a, str>>) -> Cow<'a, str> {
    let mut sequence_number = used_ids.len();
    let mut id = Cow::Borrowed(if endpoint.adapter.is_valid_call_id(endpoint.quirks, id) { id } else { "" });
    while id.is_empty() || !used_ids.insert(id.clone()) {
        id = format!("c{sequence_number:08}").into();
        sequence_number += 1;
    }
    id
}
