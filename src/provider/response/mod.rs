//! Decodes a model's output and errors into types that are independent of the API format.

mod builder;
mod decoder;
pub(super) mod error;
mod payload;
pub mod replay;
pub mod sse;
#[cfg(test)]
mod tests;
mod think_tags;

pub(super) use builder::{ResponseBuilder, StreamEvent};
pub(super) use decoder::{PayloadError, ResponseDecoder, StreamParser};
pub(super) use payload::{FirstElement, LenientString, parse_payload};

use super::Media;
use crate::domain::{Error, Millis, ReasoningReplay, StopReason, TokenUsage, ToolCall};

/// The output of one request. During streaming, `text`, `thinking` and `tool_calls` are append-only.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelResponse {
    pub text: String,
    pub thinking: String,
    pub tool_calls: Vec<ToolCall>,
    pub media: Vec<Media>,
    pub usage: Option<TokenUsage>,
    pub stop_reason: StopReason,
    pub replay: Option<ReasoningReplay>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RequestFailure {
    pub error: Error,
    pub recovery: Recovery,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recovery {
    None,
    /// A transient failure. `after_ms` is the delay that the provider requested.
    Retry {
        after_ms: Option<Millis>,
    },
    /// The prompt exceeded the context window, whose size is set if the provider reported it.
    Compact {
        context_window: Option<u32>,
    },
}

impl ModelResponse {
    /// Increases with each output delta, and is zero before the first.
    pub(super) fn get_output_size(&self) -> usize {
        self.text.len() + self.thinking.len() + self.tool_calls.len() + self.media.len()
    }

    /// Whether there is no output other than reasoning.
    pub(super) fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.tool_calls.is_empty() && self.media.is_empty()
    }

    pub fn explain_incomplete(&self) -> Option<&'static str> {
        explain_incomplete(self.stop_reason, self.is_empty())
    }
}

/// The cause and the next step, for a response that is truncated, filtered or empty.
pub fn explain_incomplete(stop_reason: StopReason, is_empty: bool) -> Option<&'static str> {
    Some(match (stop_reason, is_empty) {
        (StopReason::Length, true) => {
            "The model reached its output limit before it wrote an answer. Raise the limit or lower Thinking in its settings."
        }
        (StopReason::Length, false) => {
            "The reply was truncated at the model's output limit. Raise the limit in its settings, or ask for less."
        }
        (StopReason::ContentFilter, _) => "The provider's content filter stopped the reply. Rephrase the request.",
        (StopReason::Refusal, _) => "The model refused the request. Rephrase it, or choose another model.",
        (_, true) => "The model returned an empty reply. Try again, or check the model's name and API format.",
        (_, false) => return None,
    })
}

impl From<Error> for RequestFailure {
    fn from(error: Error) -> Self {
        Self { error, recovery: Recovery::None }
    }
}

impl RequestFailure {
    pub(super) fn new_transient(message: impl Into<String>) -> Self {
        Self { error: Error::api(message), recovery: Recovery::Retry { after_ms: None } }
    }
}
