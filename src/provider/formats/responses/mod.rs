//! OpenAI's Responses API.

mod request;
mod stream;

use super::{FormatAdapter, PathStyle, common::OPENAI_SCHEMA_SUBSET};
use crate::domain::Model;
use crate::provider::{request::ModelRequest, response::StreamParser};
use serde_json::Value;

pub struct ResponsesAdapter;

impl FormatAdapter for ResponsesAdapter {
    fn get_path_style(&self) -> PathStyle {
        PathStyle::OpenAi { uses_azure_deployments: false }
    }

    fn get_completion_path(&self, _model_name: &str) -> String {
        "responses".into()
    }

    fn supports_schema(&self, _model: &Model, schema: &Value) -> bool {
        OPENAI_SCHEMA_SUBSET.accepts(schema)
    }

    fn write_parameters(&self, request: &ModelRequest, output: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(output, &request::build_parameters(request))
    }

    fn get_history_field(&self) -> &'static str {
        "input"
    }

    fn write_history(&self, request: &ModelRequest, output: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(output, &request::build_input_items(request))
    }

    fn create_stream_parser(&self) -> Box<dyn StreamParser> {
        Box::<stream::ResponsesParser>::default()
    }
}
