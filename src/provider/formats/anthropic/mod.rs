//! Anthropic's Messages API.

mod request;
mod stream;

use super::{FormatAdapter, NameValuePairs, PathStyle};
use crate::domain::Model;
use crate::provider::{
    config::catalog,
    request::{ModelRequest, SchemaSubset},
    response::StreamParser,
};
use serde_json::Value;

pub const REQUIRED_HEADERS: NameValuePairs =
    &[("anthropic-version", "2023-06-01"), ("anthropic-dangerous-direct-browser-access", "true")];
const SCHEMA_SUBSET: SchemaSubset = SchemaSubset {
    extra_keywords: &["const", "default"],
    requires_closed_objects: true,
    requires_all_properties: false,
};

pub struct AnthropicAdapter;

impl FormatAdapter for AnthropicAdapter {
    fn get_path_style(&self) -> PathStyle {
        PathStyle::TrailingVersion("v1")
    }

    fn get_completion_path(&self, _model_name: &str) -> String {
        "messages".into()
    }

    fn get_key_header(&self) -> Option<&'static str> {
        Some("x-api-key")
    }

    fn get_required_headers(&self) -> NameValuePairs {
        REQUIRED_HEADERS
    }

    fn accepts_forced_tool(&self, model: &Model) -> bool {
        let name = &model.api_model_name;
        name.contains("haiku") || catalog::parse_version(name, "claude").is_none_or(|version| version <= (5, 0))
    }

    fn supports_schema(&self, model: &Model, schema: &Value) -> bool {
        catalog::parse_version(&model.api_model_name, "claude").is_none_or(|version| version >= (4, 5))
            && SCHEMA_SUBSET.accepts(schema)
    }

    fn write_parameters(&self, request: &ModelRequest, output: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(output, &request::build_parameters(request))
    }

    fn write_history(&self, request: &ModelRequest, output: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(output, &request::build_messages(request))
    }

    fn create_stream_parser(&self) -> Box<dyn StreamParser> {
        Box::<stream::AnthropicParser>::default()
    }
}
