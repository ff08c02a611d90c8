//! The API formats. Each directory implements [`FormatAdapter`] for one variant of [`ApiFormat`].
//!
//! Error bodies and model list entries are parsed without regard to the format, in `response::error` and
//! `client::listing`, because gateways return one vendor's shapes on another vendor's format.

mod anthropic;
mod chat_completions;
mod common;
mod gemini;
mod responses;

pub use anthropic::REQUIRED_HEADERS as ANTHROPIC_HEADERS;

use super::{
    Media,
    config::preset::Quirks,
    request::{ModelRequest, is_valid_tool_name},
    response::StreamParser,
};
use crate::domain::{ApiFormat, Model};
use serde_json::Value;

pub fn get_adapter(format: ApiFormat) -> &'static dyn FormatAdapter {
    match format {
        ApiFormat::Openai => &chat_completions::ChatCompletionsAdapter,
        ApiFormat::Anthropic => &anthropic::AnthropicAdapter,
        ApiFormat::Responses => &responses::ResponsesAdapter,
        ApiFormat::Gemini => &gemini::GeminiAdapter,
    }
}

pub type NameValuePairs = &'static [(&'static str, &'static str)];

/// Everything that differs between API formats. The default methods give the most common behavior.
pub trait FormatAdapter {
    fn get_path_style(&self) -> PathStyle;

    /// The path of a completion request, relative to the base URL.
    fn get_completion_path(&self, model_name: &str) -> String;

    fn get_completion_query(&self) -> NameValuePairs {
        &[]
    }

    /// How many trailing `segments` of a pasted base URL are an endpoint that only this format has.
    fn count_endpoint_segments(&self, _segments: &[&str]) -> Option<usize> {
        None
    }

    /// The header that carries the API key. With `None`, it is the vendor's header or `Authorization: Bearer`.
    fn get_key_header(&self) -> Option<&'static str> {
        None
    }

    fn get_required_headers(&self) -> NameValuePairs {
        &[]
    }

    /// An invalid id in the history is replaced with one of nine alphanumeric characters.
    fn is_valid_call_id(&self, _quirks: &Quirks, id: &str) -> bool {
        is_valid_tool_name(id)
    }

    /// The accepted subtypes of `image/*`.
    fn get_image_subtypes(&self) -> &'static [&'static str] {
        &["png", "jpeg", "gif", "webp"]
    }

    /// `media` has an `audio/*` or `video/*` type.
    fn get_audio_video_support(&self, _quirks: &Quirks, _media: &Media) -> AudioVideoSupport {
        AudioVideoSupport::Unsupported
    }

    fn accepts_tool_result_images(&self, _model: &Model) -> bool {
        true
    }

    /// Whether the tool choice field can force `model` to call a tool.
    fn accepts_forced_tool(&self, _model: &Model) -> bool {
        true
    }

    /// Whether `schema` can be sent in the format's structured output field.
    fn supports_schema(&self, model: &Model, schema: &Value) -> bool;

    /// Whether the format can request an arbitrary JSON object, for vendors that accept no schema.
    fn has_json_object_mode(&self) -> bool {
        false
    }

    /// Writes a JSON object with every field of the request body except the history.
    fn write_parameters(&self, request: &ModelRequest, output: &mut Vec<u8>) -> serde_json::Result<()>;

    /// The name of the body field that contains the history.
    fn get_history_field(&self) -> &'static str {
        "messages"
    }

    /// Writes the value of the history field.
    fn write_history(&self, request: &ModelRequest, output: &mut Vec<u8>) -> serde_json::Result<()>;

    fn create_stream_parser(&self) -> Box<dyn StreamParser>;

    /// The name and value of the query parameter that requests the model list's page after `page`.
    fn get_next_page_cursor<'a>(&self, page: &'a Value) -> Option<(&'static str, &'a str)> {
        page["last_id"].as_str().filter(|_| page["has_more"] == true).map(|id| ("after_id", id))
    }
}

/// How a base URL that lacks an API version is completed.
#[derive(Clone, Copy)]
pub enum PathStyle {
    /// `v1` is appended unless any segment is a version. Azure and Google serve these formats under `/openai`.
    OpenAi {
        /// Whether Azure's dated API versions address the model as `/deployments/{model}`.
        uses_azure_deployments: bool,
    },
    /// This version is appended unless the last segment is one. An earlier version segment belongs to a gateway.
    TrailingVersion(&'static str),
}

pub enum AudioVideoSupport {
    Supported,
    /// The audio would be accepted as WAV or MP3.
    NeedsConversion,
    Unsupported,
}
