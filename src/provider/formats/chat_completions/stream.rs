use crate::domain::{StopReason, TokenUsage};
use crate::provider::{
    RequestFailure,
    formats::common::check_stop_reason,
    response::{FirstElement, LenientString, PayloadError, ResponseBuilder, StreamEvent, StreamParser, parse_payload},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json, value::RawValue};

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<FirstElement<Choice<'a>>>,
    usage: Option<&'a RawValue>,
    x_groq: Option<GroqMetadata<'a>>,
    error: Option<IgnoredAny>,
    #[serde(default)]
    object: LenientString<'a>,
}

#[derive(Deserialize)]
struct GroqMetadata<'a> {
    #[serde(borrow)]
    usage: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice<'a> {
    index: Option<u64>,
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    /// Replaces `delta` in a non-streaming response.
    message: Option<&'a RawValue>,
    finish_reason: LenientString<'a>,
    native_finish_reason: LenientString<'a>,
    usage: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta<'a> {
    /// A string, or an array of content parts.
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: LenientString<'a>,
    reasoning_content: LenientString<'a>,
    reasoning: LenientString<'a>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    tool_calls: Option<Vec<ToolCallDelta<'a>>>,
    images: Option<Vec<ContentPart<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContentPart<'a> {
    #[serde(borrow)]
    text: LenientString<'a>,
    thinking: Vec<ContentPart<'a>>,
    image_url: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolCallDelta<'a> {
    index: Option<u64>,
    #[serde(borrow)]
    id: LenientString<'a>,
    function: Option<FunctionDelta<'a>>,
    extra_content: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FunctionDelta<'a> {
    #[serde(borrow)]
    name: LenientString<'a>,
    /// JSON in a string or, from some local servers, the object itself.
    arguments: Option<&'a RawValue>,
}

#[derive(Default)]
pub struct ChatCompletionsParser {
    /// The field in which reasoning was received, and is replayed.
    reasoning_field: Option<&'static str>,
    /// OpenRouter's signed reasoning, with its fragments joined.
    reasoning_details: Vec<Map<String, Value>>,
    has_refusal: bool,
}

impl StreamParser for ChatCompletionsParser {
    fn parse_event(&mut self, json: &str, builder: &mut ResponseBuilder) -> Result<(), PayloadError> {
        let chunk: Chunk = parse_payload(json)?;
        let choice = chunk.choices.and_then(|choices| choices.0).filter(|choice| choice.index.unwrap_or(0) == 0);
        let choice = choice.unwrap_or_default();
        if let Some(usage) = chunk.usage.or(choice.usage).or(chunk.x_groq.and_then(|groq| groq.usage)) {
            builder.apply(StreamEvent::Usage(parse_usage(&parse_payload(usage.get())?)));
        }
        if let Some(delta) = choice.delta {
            self.handle_delta(delta, false, builder)?;
        } else if let Some(message) = choice.message {
            self.handle_delta(parse_payload(message.get())?, true, builder)?;
            builder.apply(StreamEvent::Stop(StopReason::Stop));
        }
        if chunk.error.is_some() || &*chunk.object == "error" {
            return Err(PayloadError::ProviderError);
        }
        check_stop_reason(&choice.native_finish_reason)?;
        let reason = match (&*choice.finish_reason, &*choice.native_finish_reason) {
            ("", _) => return Ok(()),
            ("error", _) if json.contains(r#""error":"#) => return Err(PayloadError::ProviderError),
            ("error" | "network_error" | "insufficient_system_resource", _) => {
                return Err(PayloadError::Failed(RequestFailure::new_transient(
                    "The provider broke off its reply. Try again.",
                )));
            }
            ("length" | "model_length", _) | (_, "length" | "max_tokens" | "max_output_tokens" | "MAX_TOKENS") => {
                StopReason::Length
            }
            ("content_filter" | "sensitive", _) => StopReason::ContentFilter,
            _ if self.has_refusal => StopReason::Refusal,
            ("stop" | "eos" | "end_turn" | "tool_calls" | "function_call", _) => StopReason::Stop,
            _ => StopReason::Other,
        };
        builder.apply(StreamEvent::Stop(reason));
        Ok(())
    }

    fn handle_done_marker(&mut self, builder: &mut ResponseBuilder) {
        builder.apply(StreamEvent::Done);
    }

    fn finish(&mut self, builder: &mut ResponseBuilder) {
        if !self.reasoning_details.is_empty() {
            builder.apply(StreamEvent::Opaque(json!({ "details": self.reasoning_details })));
        } else if let Some(field) = self.reasoning_field {
            builder.apply(StreamEvent::Opaque(json!({ "field": field })));
        }
    }
}

impl ChatCompletionsParser {
    fn handle_delta(
        &mut self,
        delta: Delta,
        is_complete_message: bool,
        builder: &mut ResponseBuilder,
    ) -> Result<(), PayloadError> {
        // A server can send the same reasoning in several fields.
        let fields = [("reasoning_content", &delta.reasoning_content), ("reasoning", &delta.reasoning)];
        let reasoning_text = fields.into_iter().find(|(_, text)| !text.is_empty());
        if let Some((field, text)) = reasoning_text {
            self.handle_reasoning(field, text, builder);
        }
        for detail in delta.reasoning_details.into_iter().flatten() {
            if reasoning_text.is_none() {
                let text = detail.get("text").or(detail.get("summary")).and_then(Value::as_str);
                builder.apply(StreamEvent::Thinking(text.unwrap_or_default()));
            }
            self.merge_reasoning_detail(detail);
        }
        match delta.content.map(RawValue::get) {
            Some(parts) if parts.starts_with('[') => self.handle_parts(parse_payload(parts)?, builder)?,
            Some(text) => builder.apply(StreamEvent::Text(&parse_payload::<LenientString>(text)?)),
            None => {}
        }
        if !delta.refusal.is_empty() {
            self.has_refusal = true;
            builder.apply(StreamEvent::Text(&delta.refusal));
        }
        self.handle_parts(delta.images.unwrap_or_default(), builder)?;
        delta
            .tool_calls
            .into_iter()
            .flatten()
            .try_for_each(|fragment| handle_tool_call(fragment, is_complete_message, builder))
    }

    fn handle_reasoning(&mut self, field: &'static str, text: &str, builder: &mut ResponseBuilder) {
        self.reasoning_field = Some(field);
        builder.apply(StreamEvent::Thinking(text));
    }

    fn handle_parts(&mut self, parts: Vec<ContentPart>, builder: &mut ResponseBuilder) -> Result<(), PayloadError> {
        for part in parts {
            part.thinking.iter().for_each(|thought| self.handle_reasoning("content", &thought.text, builder));
            builder.apply(StreamEvent::Text(&part.text));
            let data_url = part.image_url["url"].as_str().and_then(|url| url.strip_prefix("data:"));
            if let Some((mime_type, base64)) = data_url.and_then(|rest| rest.split_once(";base64,")) {
                builder.apply(StreamEvent::decode_media(mime_type, base64)?);
            }
        }
        Ok(())
    }

    fn merge_reasoning_detail(&mut self, detail: Map<String, Value>) {
        let is_continuation = |last: &&mut Map<String, Value>| {
            !detail.contains_key("data") && ["type", "index"].iter().all(|key| last.get(*key) == detail.get(*key))
        };
        let Some(last) = self.reasoning_details.last_mut().filter(is_continuation) else {
            return self.reasoning_details.push(detail);
        };
        for (key, value) in detail {
            match (last.get_mut(&key), value) {
                (Some(Value::String(existing)), Value::String(suffix)) if key == "text" || key == "summary" => {
                    existing.push_str(&suffix)
                }
                (Some(_), value) if value.is_null() || value == "" => {}
                (_, value) => drop(last.insert(key, value)),
            }
        }
    }
}

fn handle_tool_call(
    fragment: ToolCallDelta,
    is_complete_message: bool,
    builder: &mut ResponseBuilder,
) -> Result<(), PayloadError> {
    let function = fragment.function.unwrap_or_default();
    let raw_arguments = function.arguments.map_or("", RawValue::get);
    let unquoted: Option<LenientString> =
        raw_arguments.starts_with('"').then(|| parse_payload(raw_arguments)).transpose()?;
    let (provider_index, id, name, arguments) =
        (fragment.index, &*fragment.id, &*function.name, unquoted.as_deref().unwrap_or(raw_arguments));
    builder.apply(if is_complete_message {
        StreamEvent::NewCall { provider_index, id, name, arguments }
    } else {
        StreamEvent::CallDelta { provider_index, id, name, arguments }
    });
    if !fragment.extra_content.is_null() {
        builder.apply(StreamEvent::CallMetadata(json!({ "extra_content": fragment.extra_content })));
    }
    Ok(())
}

fn parse_usage(usage: &Value) -> TokenUsage {
    let get_count = |value: &Value| value.as_u64().unwrap_or(0);
    let (input_tokens, completion_tokens) =
        (get_count(&usage["prompt_tokens"]), get_count(&usage["completion_tokens"]));
    // xAI excludes reasoning tokens from `completion_tokens`, but includes them in `total_tokens`.
    let unreported_tokens =
        get_count(&usage["total_tokens"]).saturating_sub(input_tokens).saturating_sub(completion_tokens);
    let details = &usage["prompt_tokens_details"];
    let cached_counts = [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    TokenUsage {
        input_tokens,
        output_tokens: completion_tokens
            + unreported_tokens.min(get_count(&usage["completion_tokens_details"]["reasoning_tokens"])),
        cache_read_input_tokens: cached_counts.into_iter().map(get_count).max().unwrap_or(0),
        cache_creation_input_tokens: get_count(&details["cache_write_tokens"]),
    }
}
