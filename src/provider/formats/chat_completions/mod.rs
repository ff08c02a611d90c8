//! OpenAI's Chat Completions API, and compatible servers.

mod messages;
mod request;
mod stream;

use super::{AudioVideoSupport, FormatAdapter, PathStyle, common::OPENAI_SCHEMA_SUBSET};
use crate::domain::Model;
use crate::provider::{Media, config::preset::Quirks, request::ModelRequest, response::StreamParser};
use serde_json::Value;

pub struct ChatCompletionsAdapter;

impl FormatAdapter for ChatCompletionsAdapter {
    fn get_path_style(&self) -> PathStyle {
        PathStyle::OpenAi { uses_azure_deployments: true }
    }

    fn get_completion_path(&self, _model_name: &str) -> String {
        "chat/completions".into()
    }

    fn is_valid_call_id(&self, quirks: &Quirks, id: &str) -> bool {
        if quirks.requires_short_call_ids {
            id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
        } else {
            (1..=40).contains(&id.len())
        }
    }

    fn get_audio_video_support(&self, quirks: &Quirks, media: &Media) -> AudioVideoSupport {
        if !quirks.accepts_audio || !media.get_mime_essence().starts_with("audio/") {
            return AudioVideoSupport::Unsupported;
        }
        messages::get_audio_format(media).map_or(AudioVideoSupport::NeedsConversion, |_| AudioVideoSupport::Supported)
    }

    fn accepts_tool_result_images(&self, _model: &Model) -> bool {
        false
    }

    fn supports_schema(&self, _model: &Model, schema: &Value) -> bool {
        OPENAI_SCHEMA_SUBSET.accepts(schema)
    }

    fn has_json_object_mode(&self) -> bool {
        true
    }

    fn write_parameters(&self, request: &ModelRequest, output: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(output, &request::build_parameters(request))
    }

    fn write_history(&self, request: &ModelRequest, output: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(output, &messages::build_messages(request))
    }

    fn create_stream_parser(&self) -> Box<dyn StreamParser> {
        Box::<stream::ChatCompletionsParser>::default()
    }
}
