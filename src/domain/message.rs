//! Message content, tool calls, token usage and stop reasons.

use super::json::is_default;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ContentBlock {
    Text { text: String },
    Image(Attachment),
    File(Attachment),
    Audio(Attachment),
}

/// A reference to a file in its owner's `uploads/` directory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    pub attachment_id: String,
    pub mime_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl ContentBlock {
    pub fn from_attachment(attachment: Attachment) -> Self {
        match attachment.mime_type.split('/').next() {
            Some("image") => Self::Image(attachment),
            Some("audio") => Self::Audio(attachment),
            _ => Self::File(attachment),
        }
    }

    pub fn as_attachment(&self) -> Option<&Attachment> {
        match self {
            Self::Text { .. } => None,
            Self::Image(attachment) | Self::File(attachment) | Self::Audio(attachment) => Some(attachment),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(untagged)]
pub enum MessageContent {
    Text(String),
    Blocks(Vec<ContentBlock>),
}

impl Default for MessageContent {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

impl MessageContent {
    /// Returns `text` as a string if `blocks` is empty. Otherwise non-empty `text` becomes the first block.
    pub fn with_blocks(text: String, mut blocks: Vec<ContentBlock>) -> Self {
        if blocks.is_empty() {
            return Self::Text(text);
        }
        if !text.is_empty() {
            blocks.insert(0, ContentBlock::Text { text });
        }
        Self::Blocks(blocks)
    }

    pub fn to_text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Blocks(blocks) => {
                let texts = blocks.iter().filter_map(|block| match block {
                    ContentBlock::Text { text } => Some(text.as_str()),
                    _ => None,
                });
                texts.collect::<Vec<_>>().join("\n").into()
            }
        }
    }

    pub fn as_blocks(&self) -> &[ContentBlock] {
        match self {
            Self::Text(_) => &[],
            Self::Blocks(blocks) => blocks,
        }
    }

    pub fn iter_attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.as_blocks().iter().filter_map(ContentBlock::as_attachment)
    }

    pub fn map_text(&self, mut transform: impl FnMut(&str) -> String) -> Self {
        let mut map_block = |block: &ContentBlock| match block {
            ContentBlock::Text { text } => ContentBlock::Text { text: transform(text) },
            other => other.clone(),
        };
        match self {
            Self::Blocks(blocks) => Self::Blocks(blocks.iter().map(&mut map_block).collect()),
            Self::Text(text) => Self::Text(transform(text)),
        }
    }
}

// Implemented manually, because the error of `untagged` does not name the invalid block or field.
impl<'de> Deserialize<'de> for MessageContent {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ContentVisitor;
        impl<'de> serde::de::Visitor<'de> for ContentVisitor {
            type Value = MessageContent;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a string or an array of content blocks")
            }

            fn visit_str<E>(self, text: &str) -> Result<MessageContent, E> {
                Ok(MessageContent::Text(text.into()))
            }

            fn visit_seq<A: serde::de::SeqAccess<'de>>(self, blocks: A) -> Result<MessageContent, A::Error> {
                Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(blocks)).map(MessageContent::Blocks)
            }
        }
        deserializer.deserialize_any(ContentVisitor)
    }
}

/// The tool definition that is sent to the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// The model's raw output, which may be invalid JSON.
    pub arguments: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ToolStatus {
    Pending,
    Running,
    Completed,
    Error,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase", default)]
pub struct TokenUsage {
    /// Includes cache reads and writes.
    pub input_tokens: u64,
    /// Includes reasoning.
    pub output_tokens: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub cache_read_input_tokens: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub cache_creation_input_tokens: u64,
}

impl TokenUsage {
    pub fn get_total(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl std::ops::AddAssign for TokenUsage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cache_read_input_tokens = self.cache_read_input_tokens.saturating_add(other.cache_read_input_tokens);
        self.cache_creation_input_tokens =
            self.cache_creation_input_tokens.saturating_add(other.cache_creation_input_tokens);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    #[default]
    Stop,
    ToolCalls,
    Length,
    Refusal,
    ContentFilter,
    Other,
}

/// Reasoning blocks and signatures that must be resent unmodified, and only to the model that produced them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReasoningReplay {
    /// Identifies that model and its API format.
    pub source: String,
    pub data: Value,
    /// The request omitted all earlier replay data, so later requests must omit it too: a signature covers what
    /// preceded it.
    #[serde(default, rename = "startsChain", skip_serializing_if = "is_default")]
    pub is_chain_start: bool,
}
