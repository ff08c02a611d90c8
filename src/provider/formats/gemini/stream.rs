use crate::domain::{StopReason, TokenUsage};
use crate::provider::{
    formats::common::check_stop_reason,
    response::{FirstElement, LenientString, PayloadError, ResponseBuilder, StreamEvent, StreamParser, parse_payload},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{json, value::RawValue};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EventPayload<'a> {
    #[serde(borrow)]
    candidates: Option<FirstElement<Candidate<'a>>>,
    usage_metadata: Option<UsageMetadata>,
    prompt_feedback: Option<PromptFeedback>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptFeedback {
    block_reason: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Candidate<'a> {
    #[serde(borrow)]
    content: Option<Content<'a>>,
    finish_reason: LenientString<'a>,
}

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow)]
    parts: Option<Vec<ContentPart<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContentPart<'a> {
    #[serde(borrow)]
    text: LenientString<'a>,
    thought: Option<bool>,
    thought_signature: Option<LenientString<'a>>,
    function_call: Option<FunctionCall<'a>>,
    inline_data: Option<InlineData<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FunctionCall<'a> {
    #[serde(borrow)]
    id: Option<LenientString<'a>>,
    name: LenientString<'a>,
    args: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InlineData<'a> {
    #[serde(borrow)]
    mime_type: LenientString<'a>,
    data: LenientString<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UsageMetadata {
    prompt_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
}

pub struct GeminiParser;

impl StreamParser for GeminiParser {
    fn parse_event(&mut self, json: &str, builder: &mut ResponseBuilder) -> Result<(), PayloadError> {
        let payload: EventPayload = parse_payload(json)?;
        if payload.error.is_some() {
            return Err(PayloadError::ProviderError);
        }
        if let Some(usage) = payload.usage_metadata {
            let thinking_tokens = usage.thoughts_token_count.unwrap_or(0);
            builder.apply(StreamEvent::Usage(TokenUsage {
                input_tokens: usage.prompt_token_count.unwrap_or(0),
                output_tokens: usage.candidates_token_count.unwrap_or(0).saturating_add(thinking_tokens),
                cache_read_input_tokens: usage.cached_content_token_count.unwrap_or(0),
                cache_creation_input_tokens: 0,
            }));
        }
        if payload.prompt_feedback.is_some_and(|feedback| feedback.block_reason.is_some()) {
            builder.apply(StreamEvent::Stop(StopReason::ContentFilter));
        }
        let candidate = payload.candidates.and_then(|candidates| candidates.0).unwrap_or_default();
        for part in candidate.content.and_then(|content| content.parts).unwrap_or_default() {
            handle_part(part, builder)?;
        }
        check_stop_reason(&candidate.finish_reason)?;
        let reason = match &*candidate.finish_reason {
            "" | "FINISH_REASON_UNSPECIFIED" => return Ok(()),
            "STOP" => StopReason::Stop,
            "MAX_TOKENS" | "CONTINUATION" => StopReason::Length,
            "SAFETY"
            | "RECITATION"
            | "BLOCKLIST"
            | "PROHIBITED_CONTENT"
            | "SPII"
            | "LANGUAGE"
            | "ESCALATION"
            | "MODEL_ARMOR"
            | "IMAGE_SAFETY"
            | "IMAGE_PROHIBITED_CONTENT"
            | "IMAGE_RECITATION" => StopReason::ContentFilter,
            _ => StopReason::Other,
        };
        builder.apply(StreamEvent::Stop(reason));
        Ok(())
    }
}

fn handle_part(part: ContentPart, builder: &mut ResponseBuilder) -> Result<(), PayloadError> {
    let signature = part.thought_signature.as_deref();
    if let Some(call) = part.function_call {
        let (id, arguments) = (call.id.as_deref(), call.args.map_or("", RawValue::get));
        builder.apply(StreamEvent::NewCall {
            provider_index: None,
            id: id.unwrap_or_default(),
            name: &call.name,
            arguments,
        });
        if id.is_some() || signature.is_some() {
            builder.apply(StreamEvent::CallMetadata(json!({ "id": id, "signature": signature })));
        }
    } else if part.thought == Some(true) {
        // An image in a thought part is a draft, so it is discarded.
        builder.apply(StreamEvent::Thinking(&part.text));
        if signature.is_some() && part.inline_data.is_none() {
            builder.apply(StreamEvent::Opaque(
                json!({ "text": &*part.text, "thought": true, "thoughtSignature": signature }),
            ));
        }
    } else if let Some(file) = part.inline_data {
        builder.apply(StreamEvent::decode_media(&file.mime_type, &file.data)?);
    } else {
        builder.apply(StreamEvent::Text(&part.text));
        if signature.is_some() {
            builder.apply(StreamEvent::TextMetadata(json!({ "signature": signature })));
        }
    }
    Ok(())
}
