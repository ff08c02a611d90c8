use crate::{
    dlp::{PlaceholderMap, Secret},
    domain::{
        Attachment, Error, MessageContent, Millis, PageContext, ReasoningReplay, StopReason, TokenUsage, ToolCall,
        json::is_default,
    },
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum MessageRole {
    #[default]
    User,
    Assistant,
    Tool,
}

/// A stored message. Its text is masked, as the model receives it; only views restore placeholders.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Message {
    /// The position in creation order, across all branches.
    pub index: usize,
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "parent")]
    pub parent_index: Option<usize>,
    #[serde(rename = "turn")]
    pub turn_id: String,
    pub role: MessageRole,
    #[serde(rename = "createtime")]
    pub created_at: Millis,
    pub content: MessageContent,
    /// The original input or tool output, if it differs from the `content` that is sent to the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "typed")]
    pub raw_input: Option<MessageContent>,
    /// What a skill call read from the open page.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub page_inputs: Vec<PageContext>,
    /// Values that were first masked in this message.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<Secret>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub thinking: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "calls")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<ReasoningReplay>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// The tool call was rejected or threw an error.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "failed")]
    pub is_error: bool,
    /// The same call has returned the same result several times in this turn.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "repeated")]
    pub is_repeated: bool,
    /// A user message that Margay generated, to request a response that matches the response schema.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "repair")]
    pub is_repair: bool,
    /// The response came from the response cache.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "cached")]
    pub is_cached: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<TokenUsage>,
    /// The usage of other requests made for this message, such as summaries. Only `usage` measures the history.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "sideUsage")]
    pub auxiliary_usage: TokenUsage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "stop")]
    pub stop_reason: Option<StopReason>,
    /// The error that ended the turn. `content` may be partial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<HistorySummary>,
}

/// In requests, replaces the message that stores it and all earlier messages.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HistorySummary {
    pub text: String,
    /// Messages with a lower index were generated from the full history, so their signatures and token counts are
    /// invalid.
    #[serde(rename = "madeAt")]
    pub first_valid_index: usize,
}

impl Message {
    pub fn iter_attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.content.iter_attachments().chain(self.raw_input.iter().flat_map(MessageContent::iter_attachments))
    }

    /// Reserves text that looks like a placeholder but is unassigned, so that it is never assigned to a later value.
    pub(super) fn reserve_placeholders(&self, placeholders: &mut PlaceholderMap) {
        placeholders.reserve_placeholders(&self.content.to_text());
        placeholders.reserve_placeholders(&self.thinking);
        self.tool_calls.iter().for_each(|call| placeholders.reserve_placeholders(&call.arguments));
    }

    /// The approximate memory use in bytes.
    pub fn estimate_size(&self) -> usize {
        let raw_input_bytes = self.raw_input.as_ref().map_or(0, |raw_input| raw_input.to_text().len());
        let argument_bytes: usize = self.tool_calls.iter().map(|call| call.arguments.len()).sum();
        let page_input_bytes: usize = self.page_inputs.iter().map(|input| input.text.len()).sum();
        size_of::<Self>()
            + self.content.to_text().len()
            + raw_input_bytes
            + page_input_bytes
            + 2 * self.thinking.len()
            + argument_bytes
    }
}
