use crate::domain::{StopReason, TokenUsage};
use crate::provider::response::{
    LenientString, PayloadError, ResponseBuilder, StreamEvent, StreamParser, parse_payload,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json, value::RawValue};
use std::collections::BTreeSet;

#[derive(Default, Deserialize)]
#[serde(default)]
struct EventPayload<'a> {
    #[serde(borrow, rename = "type")]
    event_type: LenientString<'a>,
    /// Identifies an item. Its id can change between events.
    output_index: Option<u64>,
    delta: Option<&'a RawValue>,
    arguments: LenientString<'a>,
    item: Value,
    response: Option<&'a RawValue>,
    error: Option<IgnoredAny>,
    object: LenientString<'a>,
}

#[derive(Default)]
pub struct ResponsesParser {
    /// The items whose text arrived in deltas. The text of any other item is read from the completed item.
    streamed_indexes: BTreeSet<Option<u64>>,
    has_completed_item: bool,
    has_refusal: bool,
}

impl StreamParser for ResponsesParser {
    fn parse_event(&mut self, json: &str, builder: &mut ResponseBuilder) -> Result<(), PayloadError> {
        let EventPayload { event_type, output_index: provider_index, delta, arguments, item, response, error, object } =
            parse_payload(json)?;
        let parse_delta = || parse_payload::<LenientString>(delta.map_or("null", RawValue::get));
        match event_type.trim_prefix("response.") {
            event_type @ ("output_text.delta" | "refusal.delta") => {
                self.has_refusal |= event_type == "refusal.delta";
                self.streamed_indexes.insert(provider_index);
                builder.apply(StreamEvent::Text(&parse_delta()?));
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta" => {
                self.streamed_indexes.insert(provider_index);
                builder.apply(StreamEvent::Thinking(&parse_delta()?));
            }
            "function_call_arguments.delta" => {
                builder.apply(StreamEvent::CallDelta { provider_index, id: "", name: "", arguments: &parse_delta()? })
            }
            "function_call_arguments.done" if builder.has_provider_index(provider_index) => {
                builder.apply(StreamEvent::CallDelta { provider_index, id: "", name: "", arguments: "" });
                builder.apply(StreamEvent::CompleteArguments(&arguments));
            }
            "output_item.added" if item["type"] == "function_call" => {
                builder.apply(StreamEvent::NewCall {
                    provider_index,
                    id: get_string(&item["call_id"]),
                    name: get_string(&item["name"]),
                    arguments: "",
                });
            }
            "output_item.done" => {
                self.has_completed_item = true;
                self.handle_completed_item(provider_index, &item, builder)?;
            }
            "completed" | "incomplete" | "done" => {
                self.handle_final_response(&parse_payload(response.map_or("null", RawValue::get))?, builder)?
            }
            event_type if event_type == "error" || event_type == "failed" || error.is_some() => {
                return Err(PayloadError::ProviderError);
            }
            "" if &*object == "response" => self.handle_final_response(&parse_payload(json)?, builder)?,
            "" => return Err(PayloadError::Malformed),
            _ => {}
        }
        Ok(())
    }
}

impl ResponsesParser {
    fn handle_completed_item(
        &mut self,
        provider_index: Option<u64>,
        item: &Value,
        builder: &mut ResponseBuilder,
    ) -> Result<(), PayloadError> {
        let was_not_streamed =
            !self.streamed_indexes.contains(&provider_index) && !self.streamed_indexes.contains(&None);
        let iter_parts = |field: &str| item[field].as_array().into_iter().flatten().filter(|_| was_not_streamed);
        match get_string(&item["type"]) {
            "message" => {
                for part in iter_parts("content") {
                    self.has_refusal |= part["type"] == "refusal";
                    builder.apply(StreamEvent::Text(get_string(part.get("text").unwrap_or(&part["refusal"]))));
                }
                builder.apply(StreamEvent::TextMetadata(json!({ "id": item["id"], "phase": item["phase"] })));
            }
            "reasoning" => {
                iter_parts("summary")
                    .chain(iter_parts("content"))
                    .for_each(|part| builder.apply(StreamEvent::Thinking(get_string(&part["text"]))));
                // With `store: false`, the provider cannot resolve an item that has only an id.
                if item["encrypted_content"].is_string() || !item["content"][0].is_null() {
                    builder.apply(StreamEvent::Opaque(item.clone()));
                }
            }
            "function_call" => {
                let (id, name) = (get_string(&item["call_id"]), get_string(&item["name"]));
                builder.apply(match builder.has_provider_index(provider_index) {
                    true => StreamEvent::CallDelta { provider_index, id: "", name: "", arguments: "" },
                    false => StreamEvent::CallDelta { provider_index, id, name, arguments: "" },
                });
                builder.apply(StreamEvent::CompleteArguments(get_string(&item["arguments"])));
                builder.apply(StreamEvent::CallMetadata(json!({ "id": item["id"] })));
            }
            "image_generation_call" if item["result"].is_string() => {
                let mime_type = format!("image/{}", item["output_format"].as_str().unwrap_or("png"));
                builder.apply(StreamEvent::decode_media(&mime_type, get_string(&item["result"]))?);
            }
            _ => {}
        }
        Ok(())
    }

    fn handle_final_response(&mut self, response: &Value, builder: &mut ResponseBuilder) -> Result<(), PayloadError> {
        if response["status"] == "failed" {
            return Err(PayloadError::ProviderError);
        }
        if !self.has_completed_item {
            for (provider_index, item) in (0..).zip(response["output"].as_array().into_iter().flatten()) {
                self.handle_completed_item(Some(provider_index), item, builder)?;
            }
        }
        let (usage, get_count) = (&response["usage"], |value: &Value| value.as_u64().unwrap_or(0));
        builder.apply(StreamEvent::Usage(TokenUsage {
            input_tokens: get_count(&usage["input_tokens"]),
            output_tokens: get_count(&usage["output_tokens"]),
            cache_read_input_tokens: get_count(&usage["input_tokens_details"]["cached_tokens"]),
            cache_creation_input_tokens: get_count(&usage["input_tokens_details"]["cache_write_tokens"]),
        }));
        builder.apply(StreamEvent::Stop(match get_string(&response["incomplete_details"]["reason"]) {
            "max_output_tokens" | "max_tokens" => StopReason::Length,
            "content_filter" => StopReason::ContentFilter,
            _ if self.has_refusal => StopReason::Refusal,
            _ if response["status"] == "incomplete" => StopReason::Other,
            _ => StopReason::Stop,
        }));
        builder.apply(StreamEvent::Done);
        Ok(())
    }
}

fn get_string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
