//! Alternative encodings of a request, for a server that rejects a field that the user did not set explicitly.

use crate::domain::Error;

#[derive(Clone, Copy, PartialEq)]
pub enum Fallback {
    /// Swaps Responses and Chat Completions on Azure, where many models support only one of them, or tools in only one.
    AlternateFormat,
    /// Omits optional tools, for a model that does not support tools.
    NoTools,
    /// Omits `temperature`, which many reasoning models reject.
    NoTemperature,
    /// Replaces the tool choice field with an instruction in the system prompt.
    NoToolChoice,
    /// OpenAI streams some models only to verified organizations.
    NoStream,
    /// Swaps `max_tokens` and `max_completion_tokens`.
    SwapOutputLimitField,
    NoStreamOptions,
    /// Sends the response schema only in the system prompt.
    NoNativeSchema,
    AlternateRoles,
    /// Omits replay data. Signatures can become invalid when the system prompt, tools or previous messages change.
    NoReplay,
    /// Sends the effort "low" to a model that rejects "none". Omitting the field would select "medium".
    LowEffort,
    /// Omits the field that disables thinking, for a model that never or always thinks.
    OmitThinkingOff,
    /// OpenAI returns reasoning summaries only to verified organizations.
    NoReasoningSummary,
    /// Replaces the attachments of previous turns, and the images in tool results, with text placeholders.
    NoPreviousMedia,
}

/// Lowercase substrings of errors that report that a model does not support tools.
pub const TOOLS_UNSUPPORTED_PATTERNS: &[&str] = &[
    "does not support tool",
    "does not support function calling",
    "--enable-auto-tool-choice",
    "support tool use",
    "tools param requires",
    "`tool calling` is not supported",
    "tools is not supported",
    "'tools' is not supported",
];

/// For each fallback, lowercase substrings of the error messages that it may resolve.
const ERROR_PATTERNS: [(Fallback, &[&str]); 14] = [
    (
        Fallback::AlternateFormat,
        &[
            "/responses",
            "responses api",
            "operation is unsupported",
            "operation does not work",
            "encrypted content is not supported",
        ],
    ),
    (Fallback::NoTools, TOOLS_UNSUPPORTED_PATTERNS),
    (Fallback::NoTemperature, &["temperature"]),
    (Fallback::NoToolChoice, &["tool_choice", "tool choice", "function calling mode"]),
    (Fallback::NoStream, &["verified to stream"]),
    (Fallback::SwapOutputLimitField, &["max_completion_tokens"]),
    (Fallback::NoStreamOptions, &["stream_options", "include_usage"]),
    (
        Fallback::NoNativeSchema,
        &["response_format", "schema", "output_config", "text.format", "output format", "mime type"],
    ),
    (Fallback::AlternateRoles, &["must alternate", "successive user", "after role 'tool'"]),
    (
        Fallback::NoReplay,
        &["signature", "encrypted", "`thinking` block", "thinking block", "'reasoning'", "reasoning_content"],
    ),
    (Fallback::LowEffort, &["'none'", "\"none\"", "`none`"]),
    (Fallback::OmitThinkingOff, &["thinking", "reasoning", "思考"]),
    (Fallback::NoReasoningSummary, &["reasoning summaries", "reasoning.summary"]),
    (Fallback::NoPreviousMedia, &["image", "audio", "file", "pdf", "document"]),
];

#[derive(Clone, Copy, Default)]
pub struct FallbackSet(u16);

impl FallbackSet {
    pub fn contains(self, fallback: Fallback) -> bool {
        self.0 & 1 << fallback as u8 != 0
    }

    /// For each additional fallback whose patterns match `error`, yields this set with that fallback added.
    pub fn iter_candidates(self, error: &Error) -> impl Iterator<Item = Self> + use<> {
        let message = error.message.to_ascii_lowercase();
        // OpenRouter returns 404 if no upstream provider supports the request.
        let is_request_error =
            matches!(error.status, Some(400 | 422 | 500)) || message.contains("no endpoints found that");
        let is_not_found = error.status == Some(404);
        let is_unknown_field =
            ["unsupported", "unrecognized", "unknown", "not supported"].iter().any(|pattern| message.contains(pattern));
        let rejects_max_tokens = is_unknown_field && message.contains("max_tokens");
        ERROR_PATTERNS
            .iter()
            .filter(move |(fallback, patterns)| {
                let has_match = patterns.iter().any(|pattern| message.contains(pattern));
                let is_applicable = match fallback {
                    Fallback::AlternateFormat if is_not_found => true,
                    Fallback::SwapOutputLimitField => is_request_error && (has_match || rejects_max_tokens),
                    _ => is_request_error && has_match,
                };
                is_applicable && !self.contains(*fallback)
            })
            .map(move |&(fallback, _)| Self(self.0 | 1 << fallback as u8))
    }

    /// The fallbacks that depend on the server rather than on one conversation, and so apply to later requests.
    pub fn retain_persistent(self) -> Self {
        let conversation_specific = [
            Fallback::NoNativeSchema,
            Fallback::NoReplay,
            Fallback::NoPreviousMedia,
            Fallback::NoTemperature,
            Fallback::NoToolChoice,
        ];
        Self(conversation_specific.iter().fold(self.0, |bits, &fallback| bits & !(1 << fallback as u8)))
    }
}
