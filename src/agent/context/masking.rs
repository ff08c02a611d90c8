//! Masks, throughout a request, every value that its conversation has masked anywhere.
//!
//! Each text is masked when it enters the conversation, with the values known at that time. This pass adds the values
//! found since, and covers what no filter sees: templates, the model's own output, tool definitions and schemas.

use crate::{
    agent::{Transcript, Turn},
    dlp::PlaceholderMap,
    domain::{PageContext, ReasoningReplay, ToolCall, ToolSpec, json},
    host::on_demand,
    provider::{Media, Prompt, PromptEntry, PromptPart, is_signed},
};
use serde_json::Value;
use std::{borrow::Cow, collections::BTreeSet, mem::take};

/// Owns the masked parts of a prompt. The stored messages are not modified.
pub struct MaskedPrompt<'a> {
    system: Cow<'a, str>,
    entries: Vec<MaskedEntry<'a>>,
    tools: Vec<ToolSpec>,
    response_schema: Option<Value>,
}

enum MaskedEntry<'a> {
    User(Vec<MaskedPart<'a>>),
    Assistant {
        text: Cow<'a, str>,
        thinking: Cow<'a, str>,
        calls: Cow<'a, [ToolCall]>,
        replay: Option<&'a ReasoningReplay>,
    },
    ToolResult {
        text: Cow<'a, str>,
        is_error: bool,
        images: Vec<MaskedPart<'a>>,
    },
}

enum MaskedPart<'a> {
    Text(Cow<'a, str>),
    Media(Cow<'a, Media>),
}

impl MaskedPrompt<'_> {
    /// Copies the options that contain no text from `original`.
    pub fn to_prompt<'a>(&'a self, original: &Prompt) -> Prompt<'a> {
        let to_part = |part: &'a MaskedPart| match part {
            MaskedPart::Text(text) => PromptPart::Text(Cow::Borrowed(text)),
            MaskedPart::Media(file) => PromptPart::Media(file),
        };
        let to_entry = |entry: &'a MaskedEntry| match entry {
            MaskedEntry::User(parts) => PromptEntry::User(parts.iter().map(to_part).collect()),
            MaskedEntry::Assistant { text, thinking, calls, replay } => {
                PromptEntry::Assistant { text: Cow::Borrowed(text), thinking, tool_calls: calls, replay: *replay }
            }
            MaskedEntry::ToolResult { text, is_error, images } => PromptEntry::ToolResult {
                text: Cow::Borrowed(text),
                is_error: *is_error,
                images: images.iter().map(to_part).collect(),
            },
        };
        Prompt {
            system: &self.system,
            entries: self.entries.iter().map(to_entry).collect(),
            tools: self.tools.iter().collect(),
            tools_optional: original.tools_optional,
            use_cache: original.use_cache,
            response_schema: self.response_schema.as_ref(),
            generation: original.generation.clone(),
        }
    }
}

on_demand!(
    agent,
    pub async fn mask_prompt<'a>(turn: &'a Turn<'a>, prompt: &'a Prompt<'a>) -> MaskedPrompt<'a> {
        let mut root_transcript = turn.root_transcript.borrow_mut();
        let mut masker = RequestMasker {
            placeholders: &mut root_transcript.placeholders,
            inserted_placeholders: BTreeSet::new(),
            change_count: 0,
        };
        let mut masked = MaskedPrompt {
            system: masker.mask_text(prompt.system),
            entries: prompt.entries.iter().map(|entry| masker.mask_entry(entry)).collect(),
            tools: prompt.tools.iter().map(|&tool| tool.clone()).collect(),
            response_schema: prompt.response_schema.cloned(),
        };
        for tool in &mut masked.tools {
            masker.mask_in_place(&mut tool.description);
            masker.mask_json(&mut tool.parameters, NumberMasking::Keep);
        }
        masked.response_schema.iter_mut().for_each(|schema| masker.mask_json(schema, NumberMasking::Keep));
        let inserted_placeholders = masker.inserted_placeholders;
        drop(root_transcript);
        drop_stale_signatures(&mut masked.entries, &turn.transcript.borrow(), inserted_placeholders);
        masked
    }
);

fn drop_stale_signatures(
    entries: &mut [MaskedEntry],
    transcript: &Transcript,
    inserted_placeholders: BTreeSet<String>,
) {
    let first_valid_index = find_first_signed_index(transcript, inserted_placeholders);
    let stale_messages = transcript.branch().iter().take_while(|message| message.index < first_valid_index);
    let stale_replays: BTreeSet<_> =
        stale_messages.filter_map(|message| message.replay.as_ref().map(std::ptr::from_ref)).collect();
    for entry in entries {
        if let MaskedEntry::Assistant { replay, .. } = entry {
            replay.take_if(|replay| stale_replays.contains(&std::ptr::from_ref(*replay)) && is_signed(replay));
        }
    }
}

/// A provider's signature covers the history as it was sent. Returns the index of the message that stores the last of
/// `inserted_placeholders`; earlier signatures cover a different history.
fn find_first_signed_index(transcript: &Transcript, mut inserted_placeholders: BTreeSet<String>) -> usize {
    let mut index = 0;
    for message in transcript.messages() {
        for secret in &message.secrets {
            if inserted_placeholders.remove(&secret.placeholder) {
                index = message.index;
            }
        }
    }
    if inserted_placeholders.is_empty() { index } else { usize::MAX }
}

/// A masked number becomes a string, which would make a schema invalid.
#[derive(Clone, Copy, PartialEq)]
enum NumberMasking {
    Keep,
    Mask,
}

struct RequestMasker<'a> {
    placeholders: &'a mut PlaceholderMap,
    /// The placeholders that this pass has inserted.
    inserted_placeholders: BTreeSet<String>,
    change_count: usize,
}

impl RequestMasker<'_> {
    /// Returns `None` if `text` contains no known value.
    fn mask_known_values(&mut self, text: &str) -> Option<String> {
        self.placeholders.remask(text, &mut self.inserted_placeholders).inspect(|_| self.change_count += 1)
    }

    fn mask_text<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let (prefix, payload) = PageContext::split_block_prefix(text);
        self.mask_known_values(payload).map_or(text.into(), |masked| (prefix.to_owned() + &masked).into())
    }

    fn mask_in_place(&mut self, text: &mut String) {
        if let Some(masked) = self.mask_known_values(text) {
            *text = masked;
        }
    }

    fn mask_entry<'a>(&mut self, entry: &'a PromptEntry) -> MaskedEntry<'a> {
        match entry {
            PromptEntry::User(parts) => MaskedEntry::User(parts.iter().map(|part| self.mask_part(part)).collect()),
            PromptEntry::Assistant { text, thinking, tool_calls: calls, replay } => {
                let previous_count = self.change_count;
                let (text, thinking, calls) = (self.mask_text(text), self.mask_text(thinking), self.mask_calls(calls));
                // A signed replay holds a copy of the reasoning, which cannot be edited.
                let replay = replay.filter(|replay| self.change_count == previous_count || !is_signed(replay));
                MaskedEntry::Assistant { text, thinking, calls, replay }
            }
            PromptEntry::ToolResult { text, is_error, images } => MaskedEntry::ToolResult {
                text: self.mask_text(text),
                is_error: *is_error,
                images: images.iter().map(|part| self.mask_part(part)).collect(),
            },
        }
    }

    fn mask_part<'a>(&mut self, part: &'a PromptPart) -> MaskedPart<'a> {
        match part {
            PromptPart::Text(text) => MaskedPart::Text(self.mask_text(text)),
            PromptPart::Media(original) => {
                let mut file = Cow::Borrowed(*original);
                if let Some(name) = self.mask_known_values(&original.name) {
                    file.to_mut().name = name;
                }
                if original.is_text()
                    && let Some(text) = self.mask_known_values(&String::from_utf8_lossy(&original.bytes))
                {
                    file.to_mut().bytes = text.into();
                }
                MaskedPart::Media(file)
            }
        }
    }

    fn mask_calls<'a>(&mut self, original: &'a [ToolCall]) -> Cow<'a, [ToolCall]> {
        let mut calls = Cow::Borrowed(original);
        for (index, call) in original.iter().enumerate() {
            if let Some(arguments) = self.mask_arguments(&call.arguments) {
                calls.to_mut()[index].arguments = arguments;
            }
        }
        calls
    }

    /// Valid JSON stays valid: a masked number becomes a string.
    fn mask_arguments(&mut self, arguments: &str) -> Option<String> {
        let masked = self.mask_known_values(arguments)?;
        match (json::parse_value(&masked), json::parse_value(arguments)) {
            (Err(_), Ok(mut value)) => {
                self.mask_json(&mut value, NumberMasking::Mask);
                Some(json::to_string(&value))
            }
            _ => Some(masked),
        }
    }

    fn mask_json(&mut self, value: &mut Value, number_masking: NumberMasking) {
        match value {
            Value::String(text) => self.mask_in_place(text),
            Value::Number(number) if number_masking == NumberMasking::Mask => {
                if let Some(masked) = self.mask_known_values(&number.to_string()) {
                    *value = masked.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item, number_masking)),
            Value::Object(fields) => {
                for (mut key, mut field) in take(fields) {
                    self.mask_in_place(&mut key);
                    self.mask_json(&mut field, number_masking);
                    fields.insert(key, field);
                }
            }
            _ => {}
        }
    }
}
