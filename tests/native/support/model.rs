//! Builds mock model responses in the Chat Completions API format.

use super::MockResponse;
use serde_json::{Value, json};

fn encode_sse_frame(payload: Value) -> Vec<u8> {
    format!("data: {payload}\n\n").into_bytes()
}

/// Sends each delta as one chunk, and reports 10 input tokens and 5 output tokens.
pub fn stream_deltas(deltas: Vec<Value>) -> MockResponse {
    stream_with_usage(deltas, 10)
}

pub fn stream_with_usage(deltas: Vec<Value>, input_tokens: usize) -> MockResponse {
    let finish_reason =
        if deltas.iter().any(|delta| delta.get("tool_calls").is_some()) { "tool_calls" } else { "stop" };
    let mut chunks: Vec<_> =
        deltas.into_iter().map(|delta| encode_sse_frame(json!({ "choices": [{ "delta": delta }] }))).collect();
    let usage = json!({ "prompt_tokens": input_tokens, "completion_tokens": 5 });
    chunks.push(encode_sse_frame(
        json!({ "choices": [{ "delta": {}, "finish_reason": finish_reason }], "usage": usage }),
    ));
    chunks.push(b"data: [DONE]\n\n".into());
    MockResponse { status: 200, chunks, ..MockResponse::default() }
}

pub fn reply_with_text(text: &str) -> MockResponse {
    reply_in_chunks(&[text])
}

pub fn reply_in_chunks(chunks: &[&str]) -> MockResponse {
    stream_deltas(chunks.iter().map(|chunk| json!({ "content": chunk })).collect())
}

/// Reports 10 input tokens and 5 output tokens.
pub fn reply_with_finish_reason(text: &str, finish_reason: &str) -> MockResponse {
    let choice = json!({ "delta": { "content": text }, "finish_reason": finish_reason });
    let chunks = vec![encode_sse_frame(
        json!({ "choices": [choice], "usage": { "prompt_tokens": 10, "completion_tokens": 5 } }),
    )];
    MockResponse { status: 200, chunks, ..MockResponse::default() }
}

pub fn create_tool_call_deltas(tool_calls: &[(&str, Value)]) -> Vec<Value> {
    let create_delta = |(index, (name, arguments)): (usize, &(&str, Value))| {
        let function = json!({ "name": name, "arguments": arguments.to_string() });
        json!({ "tool_calls": [{ "index": index, "id": format!("call_{index}"), "function": function }] })
    };
    tool_calls.iter().enumerate().map(create_delta).collect()
}

pub fn reply_with_tool_calls(tool_calls: &[(&str, Value)]) -> MockResponse {
    stream_deltas(create_tool_call_deltas(tool_calls))
}

pub fn reply_with_tool_call(name: &str, arguments: Value) -> MockResponse {
    reply_with_tool_calls(&[(name, arguments)])
}

pub fn reply_with_error(status: u16, message: &str) -> MockResponse {
    MockResponse {
        status,
        chunks: vec![json!({ "error": { "message": message } }).to_string().into()],
        ..MockResponse::default()
    }
}

/// Closes the stream after `chunk_count` chunks.
pub fn truncate_stream(mut response: MockResponse, chunk_count: usize) -> MockResponse {
    response.chunks.truncate(chunk_count);
    response
}
