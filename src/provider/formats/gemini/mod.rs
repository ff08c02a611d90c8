//! Google's Gemini API.

mod request;
mod stream;

use super::{AudioVideoSupport, FormatAdapter, NameValuePairs, PathStyle};
use crate::domain::Model;
use crate::provider::{
    Media,
    config::{catalog, preset::Quirks},
    request::{ModelRequest, SchemaSubset},
    response::StreamParser,
};
use serde_json::Value;

const SCHEMA_SUBSET: SchemaSubset = SchemaSubset {
    extra_keywords: &["$defs", "$ref", "format", "minimum", "maximum", "minItems", "maxItems"],
    requires_closed_objects: false,
    requires_all_properties: false,
};

pub struct GeminiAdapter;

impl FormatAdapter for GeminiAdapter {
    fn get_path_style(&self) -> PathStyle {
        PathStyle::TrailingVersion("v1beta")
    }

    fn get_completion_path(&self, model_name: &str) -> String {
        let has_collection = model_name.starts_with("models/") || model_name.starts_with("tunedModels/");
        let prefix = if has_collection { "" } else { "models/" };
        format!("{prefix}{model_name}:streamGenerateContent")
    }

    fn get_completion_query(&self) -> NameValuePairs {
        &[("alt", "sse")]
    }

    fn count_endpoint_segments(&self, segments: &[&str]) -> Option<usize> {
        matches!(segments, [.., "models", _]).then_some(2)
    }

    fn get_key_header(&self) -> Option<&'static str> {
        Some("x-goog-api-key")
    }

    fn get_image_subtypes(&self) -> &'static [&'static str] {
        &["png", "jpeg", "webp", "heic", "heif"]
    }

    fn get_audio_video_support(&self, _quirks: &Quirks, _media: &Media) -> AudioVideoSupport {
        AudioVideoSupport::Supported
    }

    fn accepts_tool_result_images(&self, model: &Model) -> bool {
        catalog::parse_version(&model.api_model_name, "gemini").is_some_and(|version| version >= (3, 0))
    }

    fn supports_schema(&self, _model: &Model, schema: &Value) -> bool {
        SCHEMA_SUBSET.accepts(schema)
    }

    fn write_parameters(&self, request: &ModelRequest, output: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(output, &request::build_parameters(request))
    }

    fn get_history_field(&self) -> &'static str {
        "contents"
    }

    fn write_history(&self, request: &ModelRequest, output: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(output, &request::build_contents(request))
    }

    fn create_stream_parser(&self) -> Box<dyn StreamParser> {
        Box::new(stream::GeminiParser)
    }

    fn get_next_page_cursor<'a>(&self, page: &'a Value) -> Option<(&'static str, &'a str)> {
        page["nextPageToken"].as_str().map(|token| ("pageToken", token))
    }
}
