use crate::domain::{StopReason, TokenUsage};
use crate::provider::formats::common::check_stop_reason;
use crate::provider::response::{
    LenientString, PayloadError, ResponseBuilder, StreamEvent, StreamParser, parse_payload,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

#[derive(Default, Deserialize)]
#[serde(default)]
struct EventPayload<'a> {
    #[serde(borrow, rename = "type")]
    event_type: LenientString<'a>,
    index: Option<u64>,
    delta: Delta<'a>,
    content_block: Value,
    message: Value,
    usage: Value,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta<'a> {
    #[serde(borrow)]
    text: LenientString<'a>,
    thinking: LenientString<'a>,
    signature: LenientString<'a>,
    partial_json: LenientString<'a>,
    stop_reason: LenientString<'a>,
}

#[derive(Default)]
pub struct AnthropicParser {
    /// The text and signature of the current thinking block.
    open_thinking_block: Option<(String, String)>,
    /// Server tools also stream arguments, but the provider executes them.
    is_in_server_tool: bool,
    /// Uncached, cache-read and cache-write input tokens. An event may update any one of them.
    input_counts: [u64; 3],
}

impl StreamParser for AnthropicParser {
    fn parse_event(&mut self, json: &str, builder: &mut ResponseBuilder) -> Result<(), PayloadError> {
        let EventPayload { event_type, index, delta, content_block, message, usage, error } = parse_payload(json)?;
        match &*event_type {
            "content_block_delta" => self.handle_delta(index, &delta, builder),
            "content_block_start" => self.start_block(index, content_block, builder),
            "content_block_stop" => self.finish_block(builder),
            "message_start" => self.update_usage(&message["usage"], builder),
            "message_delta" => {
                self.update_usage(&usage, builder);
                if !delta.stop_reason.is_empty() {
                    builder.apply(StreamEvent::Stop(parse_stop_reason(&delta.stop_reason)?));
                }
            }
            "message_stop" => builder.apply(StreamEvent::Done),
            "message" => {
                let full_message: Value = parse_payload(json)?;
                for block in full_message["content"].as_array().into_iter().flatten() {
                    self.start_block(None, block.clone(), builder);
                }
                self.update_usage(&usage, builder);
                builder.apply(StreamEvent::Stop(
                    full_message["stop_reason"].as_str().map_or(Ok(StopReason::Stop), parse_stop_reason)?,
                ));
            }
            event_type if event_type == "error" || error.is_some() => return Err(PayloadError::ProviderError),
            "" => return Err(PayloadError::Malformed),
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, builder: &mut ResponseBuilder) {
        self.finish_block(builder);
    }
}

impl AnthropicParser {
    fn start_block(&mut self, provider_index: Option<u64>, block: Value, builder: &mut ResponseBuilder) {
        self.finish_block(builder);
        let get_string = |field: &str| block[field].as_str().unwrap_or_default();
        match get_string("type") {
            "text" => builder.apply(StreamEvent::Text(get_string("text"))),
            "thinking" => {
                builder.apply(StreamEvent::Thinking(get_string("thinking")));
                self.open_thinking_block = Some((get_string("thinking").into(), get_string("signature").into()));
            }
            "redacted_thinking" => builder.apply(StreamEvent::Opaque(block)),
            "tool_use" => {
                let has_input = block["input"].as_object().is_some_and(|input| !input.is_empty());
                let arguments = if has_input { block["input"].to_string() } else { String::new() };
                builder.apply(StreamEvent::NewCall {
                    provider_index,
                    id: get_string("id"),
                    name: get_string("name"),
                    arguments: &arguments,
                });
            }
            _ => self.is_in_server_tool = true,
        }
    }

    fn handle_delta(&mut self, provider_index: Option<u64>, delta: &Delta, builder: &mut ResponseBuilder) {
        builder.apply(StreamEvent::Text(&delta.text));
        builder.apply(StreamEvent::Thinking(&delta.thinking));
        if let Some((text, signature)) = &mut self.open_thinking_block {
            text.push_str(&delta.thinking);
            signature.push_str(&delta.signature);
        }
        if !delta.partial_json.is_empty() && !self.is_in_server_tool {
            builder.apply(StreamEvent::CallDelta { provider_index, id: "", name: "", arguments: &delta.partial_json });
        }
    }

    fn finish_block(&mut self, builder: &mut ResponseBuilder) {
        self.is_in_server_tool = false;
        // Compatible servers send no signature, but still require their reasoning to be replayed.
        if let Some((thinking, signature)) =
            self.open_thinking_block.take().filter(|(text, signature)| text.len() + signature.len() > 0)
        {
            builder.apply(StreamEvent::Opaque(
                json!({ "type": "thinking", "thinking": thinking, "signature": signature }),
            ));
        }
    }

    fn update_usage(&mut self, usage: &Value, builder: &mut ResponseBuilder) {
        let fields = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
        for (current, field) in self.input_counts.iter_mut().zip(fields) {
            *current = usage[field].as_u64().filter(|&count| count > 0).unwrap_or(*current);
        }
        let [uncached, cache_read_count, cache_write_count] = self.input_counts;
        builder.apply(StreamEvent::Usage(TokenUsage {
            input_tokens: uncached.saturating_add(cache_read_count).saturating_add(cache_write_count),
            output_tokens: usage["output_tokens"].as_u64().unwrap_or(0),
            cache_read_input_tokens: cache_read_count,
            cache_creation_input_tokens: cache_write_count,
        }));
    }
}

fn parse_stop_reason(reason: &str) -> Result<StopReason, PayloadError> {
    check_stop_reason(reason)?;
    Ok(match reason {
        "end_turn" | "stop_sequence" | "tool_use" => StopReason::Stop,
        "max_tokens" | "model_context_window_exceeded" => StopReason::Length,
        "refusal" => StopReason::Refusal,
        _ => StopReason::Other,
    })
}
