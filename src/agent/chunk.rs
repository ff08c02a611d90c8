use super::{Message, ToolCallView, view::REPETITION_WARNING};
use crate::{
    dlp::PlaceholderMap,
    domain::{ContentBlock, Millis, ToolCall},
    provider::WaitReason,
};
use serde::Serialize;

/// A streamed event of a turn. The turn ends with the call's result or error, not with a chunk.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum TurnChunk {
    ContentDelta {
        content: String,
        /// The masked values in `content`.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        #[cfg_attr(not(target_arch = "wasm32"), ts(as = "Option<Vec<String>>", optional))]
        restored_values: Vec<String>,
    },
    /// ScriptCat's implementation puts the text in `content`, and its specification in `thinking`.
    ThinkingDelta {
        thinking: String,
        content: String,
    },
    ToolCall {
        tool_call: ToolCallView,
    },
    ToolCallComplete {
        tool_call: ToolCallView,
    },
    ContentBlock {
        block: ContentBlock,
    },
    /// Another model request starts. `round_index` is the number of assistant messages in the turn so far.
    NewMessage {
        #[serde(rename = "round")]
        round_index: usize,
    },
    SystemWarning {
        warning: String,
    },
    /// The next request is delayed, by `delay_ms` if that is known.
    Waiting {
        reason: WaitReason,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(not(target_arch = "wasm32"), ts(optional))]
        delay_ms: Option<Millis>,
    },
}

impl TurnChunk {
    pub(super) fn from_thinking(thinking: String) -> Self {
        Self::ThinkingDelta { content: thinking.clone(), thinking }
    }

    /// Returns the chunks that report the `result` of `call`.
    pub(super) fn from_tool_result(placeholders: &PlaceholderMap, call: &ToolCall, result: &Message) -> Vec<Self> {
        let tool_call = ToolCallView::from_result(placeholders, call, result);
        let mut chunks = vec![Self::ToolCall { tool_call: tool_call.clone() }, Self::ToolCallComplete { tool_call }];
        chunks.extend(result.is_repeated.then(|| Self::SystemWarning { warning: REPETITION_WARNING.into() }));
        chunks
    }
}
