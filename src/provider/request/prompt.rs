//! A model's input, independent of the API format.

use crate::{
    document::is_text_type,
    domain::{GenerationOptions, ReasoningReplay, ToolCall, ToolSpec, text},
};
use serde_json::Value;
use std::borrow::Cow;

#[derive(Clone, Default)]
pub struct Prompt<'a> {
    pub system: &'a str,
    /// Starts with a user entry. An assistant entry is followed by one result for each of its tool calls, in order. A
    /// user entry may follow another user entry or a tool result.
    pub entries: Vec<PromptEntry<'a>>,
    pub tools: Vec<&'a ToolSpec>,
    /// The caller did not request the tools explicitly, so they are omitted for a model that does not support tools.
    pub tools_optional: bool,
    pub use_cache: bool,
    pub response_schema: Option<&'a Value>,
    pub generation: GenerationOptions,
}

#[derive(Clone)]
pub enum PromptEntry<'a> {
    User(Vec<PromptPart<'a>>),
    /// Has text, tool calls or both.
    Assistant {
        text: Cow<'a, str>,
        thinking: &'a str,
        tool_calls: &'a [ToolCall],
        replay: Option<&'a ReasoningReplay>,
    },
    ToolResult {
        text: Cow<'a, str>,
        is_error: bool,
        /// The images that the tool returned. A text part is a notice that replaces one.
        images: Vec<PromptPart<'a>>,
    },
}

#[derive(Clone)]
pub enum PromptPart<'a> {
    Text(Cow<'a, str>),
    Media(&'a Media),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Media {
    pub mime_type: String,
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Media {
    /// Whether it is sent to the model as text.
    pub fn is_text(&self) -> bool {
        is_text_type(&self.get_mime_essence())
    }

    /// A file name extension derived from the MIME type, for media without a name.
    pub fn get_extension(&self) -> String {
        self.get_mime_essence()
            .split(['/', '+'])
            .nth(1)
            .unwrap_or("bin")
            .replace(|character: char| !character.is_ascii_alphanumeric(), "")
    }

    /// The MIME type in the form that providers accept: lowercase and without parameters.
    pub(in crate::provider) fn get_mime_essence(&self) -> String {
        let essence = text::get_mime_essence(&self.mime_type);
        if essence == "image/jpg" { "image/jpeg".into() } else { essence }
    }
}
