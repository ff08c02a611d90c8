//! Models, prompts and response streams for this module's tests.

use super::{
    ModelResponse, Prompt, PromptEntry, PromptPart, RequestFailure,
    config::endpoint::Endpoint,
    response::{ResponseDecoder, replay},
};
use crate::domain::{ApiFormat, Model};
use serde_json::{Value, json};

pub const API_KEY: &str = "sk-secret-123";
pub const API_FORMATS: [ApiFormat; 4] =
    [ApiFormat::Openai, ApiFormat::Anthropic, ApiFormat::Responses, ApiFormat::Gemini];

pub fn create_model(api_format: ApiFormat) -> Model {
    Model {
        api_format,
        base_url: "https://llm.example/v1".into(),
        api_key: API_KEY.into(),
        api_model_name: "m".into(),
        ..Model::default()
    }
}

pub fn create_user_entry(text: &str) -> PromptEntry<'_> {
    PromptEntry::User(vec![PromptPart::Text(text.into())])
}

pub fn create_prompt() -> Prompt<'static> {
    Prompt { entries: vec![create_user_entry("hello")], ..Prompt::default() }
}

pub fn encode_sse(payloads: impl IntoIterator<Item = Value>) -> String {
    payloads.into_iter().map(|payload| format!("data: {payload}\r\n\r\n")).collect()
}

pub fn encode_chat_stream(deltas: impl IntoIterator<Item = Value>) -> String {
    encode_sse(deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] }))) + "data: [DONE]\n\n"
}

pub fn decode_chunks<'a>(
    model: &Model,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> (ModelResponse, Result<(), RequestFailure>) {
    let mut response = ModelResponse::default();
    let endpoint = Endpoint::new(model).unwrap();
    let mut decoder = ResponseDecoder::new(&endpoint, &mut response);
    let read_result = chunks.into_iter().try_for_each(|chunk| decoder.feed(chunk));
    let result = decoder.finish(read_result, replay::get_source_id(&endpoint), "salt");
    (response, result)
}

/// A stream with the reasoning "plan" signed "SIG", the text "Привіт 😀", the calls `add({"a":1})` and `now()`, 30 input
/// tokens (20 cached) and 7 output tokens.
pub fn create_full_stream(api_format: ApiFormat) -> String {
    match api_format {
        ApiFormat::Openai => {
            let usage = json!({ "prompt_tokens": 30, "completion_tokens": 7, "prompt_tokens_details": { "cached_tokens": 20 } });
            encode_sse([json!({ "choices": [], "usage": usage })])
                + ": keep-alive\n\n"
                + &encode_chat_stream([
                    json!({ "reasoning": "pl", "reasoning_details": [{ "type": "reasoning.text", "text": "pl" }] }),
                    json!({ "reasoning_details": [{ "type": "reasoning.text", "text": "an", "signature": "SIG" }] }),
                    json!({ "content": "Привіт", "tool_calls": null }),
                    json!({ "content": " 😀" }),
                    json!({ "tool_calls": [{ "index": 0, "id": "c1", "function": { "name": "add", "arguments": "{\"a\"" } }] }),
                    json!({ "tool_calls": [{ "index": 1, "id": "c2", "function": { "name": "now" } }] }),
                    json!({ "tool_calls": [{ "index": 0, "id": "", "function": { "name": "", "arguments": ":1}" } }] }),
                ])
        }
        ApiFormat::Anthropic => {
            let create_block_start =
                |index: u8, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
            let create_delta =
                |index: u8, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
            encode_sse([
                json!({ "type": "message_start", "message": { "usage": { "input_tokens": 10, "cache_read_input_tokens": 20 } } }),
                create_block_start(0, json!({ "type": "thinking", "thinking": "" })),
                create_delta(0, json!({ "thinking": "plan" })),
                create_delta(0, json!({ "signature": "SIG" })),
                create_block_start(1, json!({ "type": "text", "text": "" })),
                create_delta(1, json!({ "text": "Привіт 😀" })),
                create_block_start(2, json!({ "type": "redacted_thinking", "data": "OPAQUE" })),
                create_block_start(3, json!({ "type": "tool_use", "id": "c1", "name": "add", "input": {} })),
                create_delta(3, json!({ "partial_json": "{\"a\":1}" })),
                create_block_start(4, json!({ "type": "tool_use", "id": "c2", "name": "now", "input": {} })),
                json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 7 } }),
                json!({ "type": "message_stop" }),
            ])
        }
        ApiFormat::Responses => {
            let create_event = |event_type: &str, index: u8, field: &str, value| json!({ "type": format!("response.{event_type}"), "output_index": index, field: value });
            let create_add_call = |arguments: &str| json!({ "type": "function_call", "id": "fc1", "call_id": "c1", "name": "add", "arguments": arguments });
            let usage =
                json!({ "input_tokens": 30, "output_tokens": 7, "input_tokens_details": { "cached_tokens": 20 } });
            encode_sse([
                create_event("reasoning_summary_text.delta", 0, "delta", json!("plan")),
                create_event(
                    "output_item.done",
                    0,
                    "item",
                    json!({ "type": "reasoning", "id": "rs1", "encrypted_content": "SIG", "summary": [{ "text": "plan" }] }),
                ),
                create_event(
                    "output_item.done",
                    1,
                    "item",
                    json!({ "type": "message", "id": "m1", "phase": "commentary", "content": [{ "text": "Привіт 😀" }] }),
                ),
                create_event("output_item.added", 2, "item", create_add_call("")),
                create_event("function_call_arguments.delta", 2, "delta", json!("{\"a\"")),
                create_event("output_item.done", 2, "item", create_add_call("{\"a\":1}")),
                create_event(
                    "output_item.done",
                    3,
                    "item",
                    json!({ "type": "function_call", "call_id": "c2", "name": "now" }),
                ),
                json!({ "type": "response.completed", "response": { "usage": usage } }),
            ])
        }
        ApiFormat::Gemini => {
            let create_payload = |parts| json!({ "candidates": [{ "content": { "parts": parts } }] });
            let usage = json!({ "promptTokenCount": 30, "cachedContentTokenCount": 20, "candidatesTokenCount": 3, "thoughtsTokenCount": 4 });
            encode_sse([
                create_payload(json!([{ "text": "plan", "thought": true }, { "text": "Привіт 😀" }])),
                create_payload(
                    json!([{ "functionCall": { "name": "add", "args": { "a": 1 } }, "thoughtSignature": "SIG" }]),
                ),
                create_payload(json!([{ "functionCall": { "name": "now" } }])),
                json!({ "candidates": [{ "finishReason": "STOP" }], "usageMetadata": usage }),
            ])
        }
    }
}
