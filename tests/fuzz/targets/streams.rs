//! Fuzzes the provider stream parsers. Input: one byte for the API format, one for the chunk size, then a response
//! body.
#![no_main]

use futures::{FutureExt, channel::oneshot};
use margay::{domain::Result, provider::ModelResponse};
use margay_fuzz::support::{MockResponse, TestHarness};
use serde_json::json;
use std::collections::HashSet;

const API_FORMATS: [&str; 4] = ["openai", "anthropic", "responses", "gemini"];

fn parse_stream(api_format: &str, body: &[u8], chunk_size: usize) -> Result<ModelResponse> {
    let harness = TestHarness::without_model();
    let chunks: Vec<_> = body.chunks(chunk_size).map(Vec::from).collect();
    harness.set_server(move |_, _| MockResponse { status: 200, chunks: chunks.clone(), ..MockResponse::default() });
    let model = json!({ "id": "m", "wire": api_format, "baseUrl": "https://llm.test/v1", "model": "name" });
    let model = serde_json::from_value(model).unwrap();
    let (core, (sender, receiver)) = (harness.get_core(), oneshot::channel());
    harness.get_core().host.spawn(async move { drop(sender.send(core.provider_client.test_connection(&model).await)) });
    harness.advance_time(60_000);
    let mut reply = receiver.now_or_never().expect("the stream did not finish within 60 simulated seconds").unwrap()?;
    let mut ids = HashSet::new();
    for call in &mut reply.tool_calls {
        // Ids are excluded from the comparison, because a missing id is generated randomly.
        assert!(!call.id.is_empty() && ids.insert(std::mem::take(&mut call.id)));
    }
    Ok(reply)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [api_format, chunk_size, body @ ..] = input else { return };
    let api_format = API_FORMATS[usize::from(*api_format) % API_FORMATS.len()];
    assert_eq!(
        parse_stream(api_format, body, usize::from(*chunk_size) + 1),
        parse_stream(api_format, body, usize::MAX)
    );
});
