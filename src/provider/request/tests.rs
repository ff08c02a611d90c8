use super::FallbackSet;
use crate::domain::{ApiFormat, Model, ThinkingLevel, ToolCall, ToolSpec};
use crate::provider::{Media, ModelResponse, Prompt, PromptEntry, PromptPart, config::endpoint::Endpoint, fixtures::*};
use serde_json::{Value, json};

pub(super) fn build_request(model: &Model, prompt: &Prompt) -> crate::domain::Result<crate::host::HttpRequest> {
    super::build_request(&Endpoint::new(model)?, prompt, FallbackSet::default())
}

pub(super) fn build_body(model: &Model, prompt: &Prompt) -> Value {
    serde_json::from_slice(&build_request(model, prompt).unwrap().body.unwrap()).unwrap()
}

pub(super) fn create_vendor_model(preset: &str, api_format: ApiFormat, name: &str) -> Model {
    Model { preset: Some(preset.into()), api_model_name: name.into(), ..create_model(api_format) }
}

pub(super) fn create_follow_up_prompt(response: &ModelResponse) -> Prompt<'_> {
    let ModelResponse { text, thinking, tool_calls, replay, .. } = response;
    let mut entries = vec![
        create_user_entry("go"),
        PromptEntry::Assistant { text: text.into(), thinking, tool_calls, replay: replay.as_ref() },
    ];
    entries.extend(tool_calls.iter().map(|_| PromptEntry::ToolResult {
        text: "done".into(),
        is_error: false,
        images: Vec::new(),
    }));
    Prompt { entries, ..Prompt::default() }
}

pub(super) fn decode_full_response(api_format: ApiFormat) -> ModelResponse {
    decode_chunks(&create_model(api_format), [create_full_stream(api_format).as_bytes()]).0
}

pub(super) fn collect_field<'a>(array: &'a Value, field: &str) -> Vec<&'a str> {
    array.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap_or("")).collect()
}

#[test]
fn fields_that_were_not_set_are_not_sent() {
    let expected = [
        "model stream stream_options messages",
        "model stream max_tokens messages",
        "model stream store include input",
        "contents",
    ];
    for (api_format, expected) in API_FORMATS.into_iter().zip(expected) {
        let body = build_body(&create_model(api_format), &create_prompt());
        assert_eq!(Vec::from_iter(body.as_object().unwrap().keys().cloned()).join(" "), expected);
    }
}

#[test]
fn signatures_are_replayed_only_to_their_source_model() {
    for source in API_FORMATS {
        let response = decode_full_response(source);
        for target in API_FORMATS {
            let body = build_body(&create_model(target), &create_follow_up_prompt(&response)).to_string();
            assert_eq!(body.contains("SIG"), source == target, "{source:?} to {target:?}");
            assert_eq!(
                body.contains("skip_thought_signature_validator"),
                target == ApiFormat::Gemini && source != target
            );
            assert_eq!((body.matches("Привіт 😀").count(), body.matches("\"done\"").count()), (1, 2));
        }
        let other_model = Model { api_model_name: "other".into(), ..create_model(source) };
        assert!(!build_body(&other_model, &create_follow_up_prompt(&response)).to_string().contains("SIG"));
    }
}

#[test]
fn signed_parts_keep_their_order() {
    let build_follow_up_body =
        |api_format| build_body(&create_model(api_format), &create_follow_up_prompt(&decode_full_response(api_format)));
    let messages = &build_follow_up_body(ApiFormat::Anthropic)["messages"];
    assert_eq!(
        collect_field(&messages[1]["content"], "type"),
        ["thinking", "text", "redacted_thinking", "tool_use", "tool_use"]
    );
    assert_eq!(collect_field(&messages[2]["content"], "tool_use_id"), ["c1", "c2"]);
    let input = &build_follow_up_body(ApiFormat::Responses)["input"];
    assert_eq!(collect_field(input, "id"), ["", "rs1", "m1", "fc1", "", "", ""]);
    assert_eq!(input[2]["phase"], "commentary");
    assert_eq!(
        collect_field(&build_follow_up_body(ApiFormat::Gemini)["contents"][1]["parts"], "thoughtSignature"),
        ["", "SIG", ""]
    );
    let details = json!([{ "type": "reasoning.text", "text": "plan", "signature": "SIG" }]);
    assert_eq!(build_follow_up_body(ApiFormat::Openai)["messages"][1]["reasoning_details"], details);
}

#[test]
fn chat_reasoning_is_replayed_in_its_original_field() {
    let call = json!({ "tool_calls": [{ "id": "x", "function": { "name": "f" } }] });
    for (field, other_model) in [("reasoning", "reasoning_content"), ("reasoning_content", "reasoning")] {
        let response = decode_chunks(
            &create_model(ApiFormat::Openai),
            [encode_chat_stream([json!({ field: "plan" }), call.clone()]).as_bytes()],
        )
        .0;
        let message = &build_body(&create_model(ApiFormat::Openai), &create_follow_up_prompt(&response))["messages"][1];
        assert_eq!((&message[field], &message[other_model]), (&json!("plan"), &Value::Null));
        let other_model_body = build_body(
            &create_vendor_model("deepseek", ApiFormat::Openai, "deepseek-v4"),
            &create_follow_up_prompt(&response),
        );
        assert_eq!(other_model_body["messages"][1]["reasoning_content"], "");
    }
}

#[test]
fn an_invalid_history_from_another_model_is_normalized() {
    let create_call = |id: &str, name: &str, arguments: &str| ToolCall {
        id: id.into(),
        name: name.into(),
        arguments: arguments.into(),
    };
    let tool_calls = vec![
        create_call("a.b:0", "no such", "{\"a\":"),
        create_call("same", "f", "[]"),
        create_call("same", "f", "{}"),
    ];
    let response = ModelResponse { text: " \n".into(), tool_calls, ..ModelResponse::default() };
    let mut prompt = create_follow_up_prompt(&response);
    prompt.entries.extend([create_user_entry(""), create_user_entry("next")]);

    let body = build_body(&Model { thinking: Some(ThinkingLevel::On), ..create_model(ApiFormat::Anthropic) }, &prompt);
    let (tool_uses, ids) = (&body["messages"][1]["content"], ["c00000000", "same", "c00000002"]);
    assert_eq!(collect_field(&body["messages"], "role"), ["user", "assistant", "user"]);
    assert_eq!(collect_field(tool_uses, "id"), ids);
    assert_eq!(collect_field(&body["messages"][2]["content"], "tool_use_id")[..3], ids);
    assert_eq!((&tool_uses[0]["input"], &tool_uses[1]["input"]), (&json!({}), &json!({})));
    assert_eq!(collect_field(&body["tools"], "name"), ["f", "no_such"]);
    assert_eq!((&body["tool_choice"]["type"], &body["thinking"]), (&json!("none"), &Value::Null));

    let messages = &build_body(&create_vendor_model("mistral", ApiFormat::Openai, "m"), &prompt)["messages"];
    assert_eq!(collect_field(messages, "role"), ["user", "assistant", "tool", "tool", "tool", "assistant", "user"]);
    assert!(collect_field(&messages[1]["tool_calls"], "id").iter().all(|id| id.len() == 9));
}

#[test]
fn unsupported_media_is_rejected_in_the_latest_message_and_a_placeholder_in_previous_ones() {
    let create_media =
        |name: &str, mime_type: &str| Media { name: name.into(), mime_type: mime_type.into(), bytes: b"abc".into() };
    let (image, audio, json_file) = (
        create_media("cat.png", "IMAGE/PNG"),
        create_media("a.wav", "audio/wav"),
        create_media("n.json", "application/ld+json"),
    );
    let create_prompt_with =
        |file| Prompt { entries: vec![PromptEntry::User(vec![PromptPart::Media(file)])], ..Prompt::default() };
    for api_format in API_FORMATS {
        let (text_model, vision_model) =
            (create_model(api_format), Model { vision: Some(true), ..create_model(api_format) });
        let body = build_body(&vision_model, &create_prompt_with(&image)).to_string();
        assert!(body.contains("YWJj") && body.contains("image/png"), "{body}");
        assert!(build_body(&text_model, &create_prompt_with(&json_file)).to_string().contains("\\nabc"));
        assert_eq!(
            build_request(&vision_model, &create_prompt_with(&audio)).is_ok(),
            matches!(api_format, ApiFormat::Openai | ApiFormat::Gemini)
        );

        let mut prompt = create_prompt_with(&image);
        assert!(build_request(&text_model, &prompt).err().unwrap().message.contains("cat.png"));
        prompt.entries.push(create_user_entry("and now?"));
        let body = build_body(&text_model, &prompt).to_string();
        assert!(body.contains("cat.png") && !body.contains("YWJj"));
    }
}

#[test]
fn a_schema_is_native_if_supported_and_otherwise_an_instruction() {
    let closed_schema = json!({ "type": "object", "properties": { "n": { "type": "number" } }, "required": ["n"], "additionalProperties": false });
    let unsupported_schema = json!({ "type": "object", "not": { "required": ["n"] } });
    let tool = ToolSpec { name: "t".into(), description: String::new(), parameters: json!({}) };
    for (model, pointer, is_enforced) in [
        (create_vendor_model("openai", ApiFormat::Openai, "m"), "/response_format/json_schema/schema", true),
        (create_vendor_model("openai", ApiFormat::Responses, "m"), "/text/format/schema", true),
        (
            create_vendor_model("anthropic", ApiFormat::Anthropic, "claude-haiku-4-5"),
            "/output_config/format/schema",
            true,
        ),
        (create_model(ApiFormat::Gemini), "/generationConfig/responseJsonSchema", false),
    ] {
        let build_follow_up_body = |schema, tools| {
            let body = build_body(&model, &Prompt { response_schema: Some(schema), tools, ..create_prompt() });
            (body.pointer(pointer) == Some(schema), body.to_string().contains("JSON Schema"))
        };
        assert_eq!(build_follow_up_body(&closed_schema, vec![]), (true, !is_enforced));
        assert_eq!(build_follow_up_body(&closed_schema, vec![&tool]), (is_enforced, !is_enforced));
        assert_eq!(build_follow_up_body(&unsupported_schema, vec![]), (false, true));
    }
}

#[test]
fn thinking_and_the_output_limit_use_each_vendors_fields() {
    use ApiFormat::*;
    for (preset, api_format, name, thinking_pointer, value, limit_pointer) in [
        ("openai", Openai, "m", "/reasoning_effort", json!("low"), "/max_completion_tokens"),
        ("openai", Responses, "m", "/reasoning/effort", json!("low"), "/max_output_tokens"),
        ("qwen", Openai, "m", "/enable_thinking", json!(true), "/max_tokens"),
        ("zhipu", Openai, "m", "/thinking/clear_thinking", json!(false), "/max_tokens"),
        ("vllm", Openai, "m", "/chat_template_kwargs/enable_thinking", json!(true), "/max_tokens"),
        ("anthropic", Anthropic, "claude-sonnet-4-5", "/thinking/budget_tokens", json!(1500), "/max_tokens"),
        ("anthropic", Anthropic, "claude-opus-4-7", "/output_config/effort", json!("low"), "/max_tokens"),
        (
            "gemini",
            Gemini,
            "gemini-2.5-pro",
            "/generationConfig/thinkingConfig/thinkingBudget",
            json!(1500),
            "/generationConfig/maxOutputTokens",
        ),
        (
            "gemini",
            Gemini,
            "gemini-3-pro",
            "/generationConfig/thinkingConfig/thinkingLevel",
            json!("LOW"),
            "/generationConfig/maxOutputTokens",
        ),
    ] {
        let model = Model {
            thinking: Some(ThinkingLevel::Low),
            max_output_tokens: Some(2000),
            ..create_vendor_model(preset, api_format, name)
        };
        let body = build_body(&model, &create_prompt());
        assert_eq!(
            (body.pointer(thinking_pointer), body.pointer(limit_pointer)),
            (Some(&value), Some(&json!(2000))),
            "{body}"
        );
    }
}

#[test]
fn cache_control_is_sent_only_to_claude_and_only_if_enabled() {
    let response = decode_full_response(ApiFormat::Openai);
    for (model, expected_count) in [
        (create_model(ApiFormat::Anthropic), 3),
        (create_vendor_model("openrouter", ApiFormat::Openai, "anthropic/claude-haiku-4.5"), 2),
        (create_vendor_model("openrouter", ApiFormat::Openai, "openai/gpt-5"), 0),
    ] {
        let count_markers = |use_cache| {
            build_body(&model, &Prompt { system: "s", use_cache, ..create_follow_up_prompt(&response) })
                .to_string()
                .matches("cache_control")
                .count()
        };
        assert_eq!((count_markers(true), count_markers(false)), (expected_count, 0));
    }
}

#[test]
fn the_extra_body_merges_deeply_and_null_removes() {
    let extra = json!({ "stream_options": null, "thinking": { "budget": 1 }, "enable_thinking": false });
    let model = Model {
        body: extra.as_object().unwrap().clone(),
        thinking: Some(ThinkingLevel::Off),
        ..create_vendor_model("deepseek", ApiFormat::Openai, "m")
    };
    let body = build_body(&model, &create_prompt());
    assert_eq!((body.get("stream_options"), &body["enable_thinking"]), (None, &json!(false)));
    assert_eq!(body["thinking"], json!({ "type": "disabled", "budget": 1 }));
}

#[test]
fn the_extra_body_replaces_values_of_another_type_and_preserves_the_history() {
    let extra = json!({ "model": { "id": "x", "unset": null }, "stream_options": [1], "a\"b": { "c": { "d": 1 } } });
    let prompt = Prompt { entries: vec![create_user_entry("\"é\"\n")], ..Prompt::default() };
    let model = Model { body: extra.as_object().unwrap().clone(), ..create_model(ApiFormat::Openai) };
    let expected = json!({
        "model": { "id": "x" },
        "stream": true,
        "stream_options": [1],
        "messages": [{ "role": "user", "content": "\"é\"\n" }],
        "a\"b": { "c": { "d": 1 } },
    });
    assert_eq!(build_body(&model, &prompt), expected);
}

#[test]
fn stored_identifiers_of_api_formats_are_stable() {
    for (api_format, name) in API_FORMATS.into_iter().zip(["Openai", "Anthropic", "Responses", "Gemini"]) {
        assert_eq!(json!(create_model(api_format))["wire"], name.to_lowercase());
        assert_eq!(decode_full_response(api_format).replay.unwrap().source, format!("{name} https://llm.example m"));
    }
}
