//! Serializes a request body, and merges the user's extra fields into it.

use super::{HistoryMessage, Media, ModelRequest, UserPart};
use crate::domain::{Error, Result};
use crate::provider::formats::FormatAdapter;
use base64::{display::Base64Display, prelude::BASE64_STANDARD};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

/// Serializes as a string, without an intermediate copy of the encoded bytes.
pub enum EncodedMedia<'a> {
    Base64(&'a Media),
    DataUrl(&'a Media),
}

impl Serialize for EncodedMedia<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (prefix, media) = match self {
            Self::Base64(media) => (String::new(), media),
            Self::DataUrl(media) => (format!("data:{};base64,", media.get_mime_essence()), media),
        };
        serializer.collect_str(&format_args!("{prefix}{}", Base64Display::new(&media.bytes, &BASE64_STANDARD)))
    }
}

/// The history is appended after the extra fields have been merged, so that it is never parsed or copied.
pub fn serialize_body(adapter: &dyn FormatAdapter, request: &ModelRequest) -> Result<Vec<u8>> {
    let mut body = Vec::with_capacity(estimate_body_size(request));
    write_body(adapter, request, &mut body)
        .map_err(|error| Error::invalid(format!("The request body cannot be serialized: {error}.")))?;
    Ok(body)
}

fn write_body(adapter: &dyn FormatAdapter, request: &ModelRequest, body: &mut Vec<u8>) -> serde_json::Result<()> {
    adapter.write_parameters(request, body)?;
    if !request.model.body.is_empty() {
        let mut parameters = serde_json::from_str(&String::from_utf8_lossy(body))?;
        apply_merge_patch(&mut parameters, &request.model.body);
        body.clear();
        serde_json::to_writer(&mut *body, &parameters)?;
    }
    // Replaces the object's closing brace with one more field.
    body.pop();
    if body != b"{" {
        body.push(b',');
    }
    serde_json::to_writer(&mut *body, adapter.get_history_field())?;
    body.push(b':');
    adapter.write_history(request, body)?;
    body.push(b'}');
    Ok(())
}

/// Avoids reallocating a large body: WASM memory does not shrink after a peak.
fn estimate_body_size(request: &ModelRequest) -> usize {
    const OBJECT_OVERHEAD_BYTES: usize = 256;
    const TOOL_DEFINITION_BYTES: usize = 1024;
    let estimate_text = |text: &str| text.len() + text.len() / 16 + OBJECT_OVERHEAD_BYTES;
    let estimate_part = |part: &UserPart| match part {
        UserPart::Text(text) => estimate_text(text),
        UserPart::Image(media) | UserPart::Pdf(media) | UserPart::AudioVideo(media) => {
            media.bytes.len().div_ceil(3) * 4 + OBJECT_OVERHEAD_BYTES
        }
    };
    let message_sizes = request.messages.iter().map(|message| match message {
        HistoryMessage::User(parts) => parts.iter().map(estimate_part).sum(),
        HistoryMessage::Assistant(message) => estimate_text(message.text) + message.thinking.len(),
        HistoryMessage::ToolResult { call, text, images, .. } => {
            estimate_text(call.arguments) + estimate_text(text) + images.iter().map(estimate_part).sum::<usize>()
        }
    });
    estimate_text(&request.system) + request.tools.len() * TOOL_DEFINITION_BYTES + message_sizes.sum::<usize>()
}

/// Applies a JSON merge patch (RFC 7396): objects are merged recursively, and `null` removes a field.
fn apply_merge_patch(target: &mut Value, patch: &Map<String, Value>) {
    let mut fields = if let Value::Object(fields) = target.take() { fields } else { Map::new() };
    for (name, value) in patch {
        match value {
            Value::Null => drop(fields.shift_remove(name)),
            Value::Object(nested_patch) => apply_merge_patch(fields.entry(name).or_insert(Value::Null), nested_patch),
            _ => drop(fields.insert(name.clone(), value.clone())),
        }
    }
    *target = Value::Object(fields);
}
