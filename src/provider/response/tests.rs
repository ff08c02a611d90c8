use crate::domain::{ApiFormat, ErrorCode, StopReason, TokenUsage, limits};
use crate::provider::{ModelResponse, Recovery, RequestFailure, fixtures::*};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

fn decode_body(api_format: ApiFormat, body: &str) -> (ModelResponse, Result<(), RequestFailure>) {
    decode_chunks(&create_model(api_format), [body.as_bytes()])
}

fn decode_successfully(api_format: ApiFormat, body: &str) -> ModelResponse {
    let (response, result) = decode_body(api_format, body);
    result.unwrap();
    response
}

fn list_calls(response: &ModelResponse) -> Vec<(&str, &str)> {
    response.tool_calls.iter().map(|call| (&*call.name, &*call.arguments)).collect()
}

#[test]
fn every_format_decodes_to_the_same_response() {
    for api_format in API_FORMATS {
        let response = decode_successfully(api_format, &create_full_stream(api_format));
        assert_eq!(
            (&*response.text, &*response.thinking, response.stop_reason),
            ("Привіт 😀", "plan", StopReason::ToolCalls),
            "{api_format:?}"
        );
        assert_eq!(list_calls(&response), [("add", r#"{"a":1}"#), ("now", "{}")], "{api_format:?}");
        assert!(!response.tool_calls[0].id.is_empty() && response.tool_calls[0].id != response.tool_calls[1].id);
        let usage =
            TokenUsage { input_tokens: 30, output_tokens: 7, cache_read_input_tokens: 20, ..TokenUsage::default() };
        assert_eq!(response.usage, Some(usage), "{api_format:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn chunk_boundaries_do_not_affect_a_complete_or_truncated_stream(
        sizes in prop::collection::vec(1..60_usize, 1..20),
        truncation in prop::option::of(any::<prop::sample::Index>()),
    ) {
        for api_format in API_FORMATS {
            let stream = create_full_stream(api_format).into_bytes();
            let complete = &stream[..truncation.map_or(stream.len(), |truncation| truncation.index(stream.len()))];
            let mut rest = complete;
            let chunks = sizes.iter().cycle().map_while(|&size| rest.split_off(..size.min(rest.len()).max(1)));
            prop_assert_eq!(decode_chunks(&create_model(api_format), chunks), decode_chunks(&create_model(api_format), [complete]));
        }
    }
}

#[test]
fn a_stream_truncated_before_its_terminal_event_is_a_transient_failure() {
    for (api_format, terminal_marker) in
        API_FORMATS.into_iter().zip(["[DONE]", "stop_reason", "response.completed", "finishReason"])
    {
        let stream = create_full_stream(api_format);
        for end in (0..stream.find(terminal_marker).unwrap()).step_by(7) {
            let (response, result) = decode_chunks(&create_model(api_format), [&stream.as_bytes()[..end]]);
            assert_eq!(result.unwrap_err().recovery, Recovery::Retry { after_ms: None }, "{api_format:?} at {end}");
            assert!("Привіт 😀".starts_with(&response.text) && response.replay.is_none());
        }
    }
}

#[test]
fn leading_think_tags_are_reasoning_however_they_are_split() {
    for (content, thinking, text) in [
        ("\n<think>a<b</thin</think>\n\nSo <think>", "a<b</thin", "So <think>"),
        ("<think>never closed</th", "never closed</th", ""),
        (" <thing> é", "", " <thing> é"),
        ("<thin", "", "<thin"),
    ] {
        let chars: Vec<char> = content.chars().collect();
        for size in 1..=chars.len() {
            let deltas = chars.chunks(size).map(|chunk| json!({ "content": String::from_iter(chunk) }));
            let response = decode_successfully(ApiFormat::Openai, &encode_chat_stream(deltas));
            assert_eq!((&*response.thinking, &*response.text), (thinking, text));
        }
    }
}

#[test]
fn a_closing_think_tag_with_no_opening_tag_ends_reasoning_unless_it_is_a_mention() {
    let extract_reasoning = |text: &str| {
        let mut response = ModelResponse { text: text.into(), ..ModelResponse::default() };
        response.extract_unopened_reasoning();
        (response.thinking, response.text)
    };
    for (input, thinking, text) in [
        ("Plan it.\n</think>\n\nDone </think>", "Plan it.", "Done </think>"),
        ("</think>\n\nDone", "", "Done"),
        ("先想一想。</think>好的", "先想一想。", "好的"),
        ("let me see</think>Done", "let me see", "Done"),
        ("Is `</think>` a tag? Yes. </think> Done", "Is `</think>` a tag? Yes.", "Done"),
    ] {
        assert_eq!(extract_reasoning(input), (thinking.into(), text.into()));
    }
    for quoted_tag in [
        "The </think> tag ends it.",
        "标签</think>表示结束。",
        "Split at `a.</think>` first.",
        "```\nPlan.\n</think>\n```",
        "For example:\n<think>\nPlan.\n</think>\nDone",
        r#"{"raw":"Plan.</think>Done"}"#,
    ] {
        assert_eq!(extract_reasoning(quoted_tag), (String::new(), quoted_tag.into()));
    }
}

#[test]
fn placeholder_or_repeated_arguments_are_dropped() {
    let complete = r#"{"a":{},"b":"}{}"}"#;
    let (start, end) = complete.split_at(5);
    for fragments in [
        &["{}", start, end][..],
        &["{", "}", "", complete],
        &["null", start, "{}", r#","b":"}"#, "{}", r#""}"#],
        &["{}", "{}", complete, "{}"],
        &[complete, complete],
    ] {
        let deltas = fragments.iter().enumerate().map(|(index, arguments)| {
            let (id, name) = if index == 0 { ("x", "f") } else { ("", "") };
            json!({ "tool_calls": [{ "index": 0, "id": id, "function": { "name": name, "arguments": arguments } }] })
        });
        assert_eq!(
            list_calls(&decode_successfully(ApiFormat::Openai, &encode_chat_stream(deltas))),
            [("f", complete)],
            "{fragments:?}"
        );
    }
    let create_named =
        |arguments| json!({ "tool_calls": [{ "index": 0, "function": { "name": "f", "arguments": arguments } }] });
    assert_eq!(
        list_calls(&decode_successfully(ApiFormat::Openai, &encode_chat_stream(["{}", complete].map(create_named)))),
        [("f", complete)]
    );
}

#[test]
fn surrogates_are_joined_across_deltas_and_lone_ones_replaced() {
    let body = encode_chat_stream(["aHIGH", "LOWb", "LOW HIGH HIGHLOW \\ud83d"].map(|text| json!({ "content": text })));
    let body = body.replace("HIGH", r"\ud83d").replace("LOW", r"\ude00");
    assert_eq!(decode_successfully(ApiFormat::Openai, &body).text, "a😀b\u{fffd} \u{fffd} 😀 \\ud83d");
}

#[test]
fn calls_assemble_however_they_are_fragmented() {
    let create_fragment = |index: Option<u8>, id: &str, name: &str, arguments: Value| json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": arguments } }] });
    let (first_half, second_half, complete) = (|| json!("{\"a\":"), || json!("1}"), || json!("{\"a\":1}"));
    for fragments in [
        vec![
            create_fragment(None, "x", "f", first_half()),
            create_fragment(None, "", "", second_half()),
            create_fragment(None, "y", "g", complete()),
        ],
        vec![
            create_fragment(Some(0), "x", "f", complete()),
            create_fragment(Some(0), "y", "g", first_half()),
            create_fragment(Some(0), "", "", second_half()),
        ],
        vec![
            create_fragment(Some(1), "x", "f", first_half()),
            create_fragment(Some(2), "x", "g", complete()),
            create_fragment(Some(1), "x", "f", second_half()),
        ],
        vec![create_fragment(Some(0), "", "f", complete()), create_fragment(Some(0), "", "g", json!({ "a": 1 }))],
        vec![
            create_fragment(Some(0), "x", "f", first_half()),
            create_fragment(Some(0), "z", "", second_half()),
            create_fragment(Some(1), "y", "g", complete()),
        ],
    ] {
        let response = decode_successfully(ApiFormat::Openai, &encode_chat_stream(fragments));
        assert_eq!(list_calls(&response), [("f", r#"{"a":1}"#), ("g", r#"{"a":1}"#)]);
        assert_ne!(response.tool_calls[0].id, response.tool_calls[1].id);
    }
}

#[test]
fn arguments_truncated_by_the_output_limit_stay_empty() {
    let call = json!({ "tool_calls": [{ "id": "x", "function": { "name": "f" } }] });
    let choice = json!({ "delta": call, "finish_reason": "tool_calls", "native_finish_reason": "max_output_tokens" });
    let response = decode_successfully(ApiFormat::Openai, &encode_sse([json!({ "choices": [choice] })]));
    assert_eq!((list_calls(&response), response.stop_reason), (vec![("f", "")], StopReason::Length));
}

#[test]
fn a_stop_reason_that_invalidates_the_response_is_a_transient_failure() {
    let replace_reason = |api_format, old: &str, new: &str| create_full_stream(api_format).replace(old, new);
    let gateway_choice = json!({ "delta": {}, "finish_reason": "stop", "native_finish_reason": "MALFORMED_RESPONSE" });
    for (api_format, body) in [
        (
            ApiFormat::Anthropic,
            replace_reason(ApiFormat::Anthropic, r#"n":"tool_use"#, r#"n":"schema_enforcement_failed"#),
        ),
        (ApiFormat::Gemini, replace_reason(ApiFormat::Gemini, "STOP", "MALFORMED_RESPONSE")),
        (ApiFormat::Gemini, replace_reason(ApiFormat::Gemini, "STOP", "UNEXPECTED_TOOL_CALL")),
        (ApiFormat::Openai, encode_sse([json!({ "choices": [gateway_choice] })])),
    ] {
        assert_eq!(
            decode_body(api_format, &body).1.unwrap_err().recovery,
            Recovery::Retry { after_ms: None },
            "{body}"
        );
    }
    for (reason, expected) in
        [("CONTINUATION", StopReason::Length), ("IMAGE_PROHIBITED_CONTENT", StopReason::ContentFilter)]
    {
        let body = replace_reason(ApiFormat::Gemini, "STOP", reason);
        assert_eq!(decode_successfully(ApiFormat::Gemini, &body).stop_reason, expected);
    }
}

#[test]
fn a_non_streaming_response_is_decoded() {
    let bodies = [
        json!({ "choices": [{ "message": { "content": "hi" } }] }),
        json!({ "type": "message", "content": [{ "type": "text", "text": "hi" }], "stop_reason": "end_turn" }),
        json!({ "object": "response", "output": [{ "type": "message", "content": [{ "text": "hi" }] }] }),
        json!([{ "candidates": [{ "content": { "parts": [{ "text": "hi" }] }, "finishReason": "STOP" }] }]),
    ];
    for (api_format, body) in API_FORMATS.into_iter().zip(bodies) {
        assert_eq!(decode_successfully(api_format, &format!("\u{feff}{body:#}")).text, "hi", "{api_format:?}");
    }
}

#[test]
fn a_response_in_an_unknown_format_is_reported_and_not_retried() {
    for api_format in API_FORMATS {
        for (body, expected_excerpt) in
            [("<!doctype html><title>Sign in</title>", "web page (Sign in)"), (r#"{"ok":1}"#, r#"{"ok":1}"#)]
        {
            let RequestFailure { error, recovery } = decode_body(api_format, body).1.unwrap_err();
            assert!(error.message.contains(expected_excerpt) && error.message.contains("base URL"), "{error}");
            assert_eq!(recovery, Recovery::None);
        }
    }
}

#[test]
fn errors_inside_a_stream_keep_the_provider_message() {
    let error = json!({ "type": "error", "error": { "message": format!("slow {API_KEY}"), "code": 429 } });
    for api_format in API_FORMATS {
        let start: String = create_full_stream(api_format).split_inclusive("\r\n\r\n").take(1).collect();
        for suffix in [format!("data: {error}\n\n"), format!("event: error\ndata: {error}\n\n"), format!("{error:#}")] {
            let error = decode_body(api_format, &format!("{start}{suffix}")).1.unwrap_err().error;
            assert_eq!((error.code, error.status), (ErrorCode::RateLimit, Some(429)));
            assert!(error.message.contains("slow [hidden]"), "{error}");
        }
    }
}

#[test]
fn generated_images_become_media() {
    let gemini = json!({ "content": { "parts": [{ "inlineData": { "mimeType": "image/png", "data": "AQI=" } }] }, "finishReason": "STOP" });
    for (api_format, body) in [
        (
            ApiFormat::Openai,
            encode_chat_stream([json!({ "images": [{ "image_url": { "url": "data:image/png;base64,AQI=" } }] })]),
        ),
        (ApiFormat::Gemini, encode_sse([json!({ "candidates": [gemini] })])),
        (
            ApiFormat::Responses,
            json!({ "object": "response", "output": [{ "type": "image_generation_call", "result": "AQI=" }] })
                .to_string(),
        ),
    ] {
        let media = decode_successfully(api_format, &body).media;
        assert_eq!((&*media[0].name, &*media[0].bytes), ("generated-1.png", &[1, 2][..]));
    }
}

#[test]
fn limit_errors_name_the_limit() {
    let create_nested_stream = |levels: usize| {
        format!("data: {{\"x\":{}{}}}\n\ndata: [DONE]\n\n", "[".repeat(levels - 1), "]".repeat(levels - 1))
    };
    assert!(decode_body(ApiFormat::Openai, &create_nested_stream(100)).1.is_ok());
    assert!(
        decode_body(ApiFormat::Openai, &create_nested_stream(101)).1.unwrap_err().error.message.contains("100 levels")
    );
    assert_eq!(
        decode_successfully(ApiFormat::Openai, &encode_chat_stream([json!({ "content": "[\"".repeat(200) })]))
            .text
            .len(),
        400
    );
    for start in ["data: ", "{"] {
        let oversized_body = start.to_owned() + &"x".repeat(limits::STREAM_EVENT_SIZE.max_bytes + 2000);
        assert!(decode_body(ApiFormat::Openai, &oversized_body).1.unwrap_err().error.message.contains("32 MB"));
    }
}
