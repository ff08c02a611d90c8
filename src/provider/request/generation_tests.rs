//! Tests of generation options and of images in tool results.

use super::tests::{
    build_body, build_request, collect_field, create_follow_up_prompt, create_vendor_model, decode_full_response,
};
use crate::domain::{ApiFormat::*, GenerationOptions, Model, ModelProperties, ToolSpec};
use crate::provider::{Media, Prompt, PromptEntry, PromptPart, fixtures::*};
use serde_json::{Value, json};
use std::sync::LazyLock;

static TOOLS: LazyLock<[ToolSpec; 2]> = LazyLock::new(|| {
    ["add", "now"].map(|name| ToolSpec { name: name.into(), description: String::new(), parameters: json!({}) })
});

fn add_options(prompt: Prompt<'_>, options: Value) -> Prompt<'_> {
    Prompt { tools: TOOLS.iter().collect(), generation: serde_json::from_value(options).unwrap(), ..prompt }
}

fn build_body_with(model: &Model, options: Value) -> Value {
    build_body(model, &add_options(create_prompt(), options))
}

#[test]
fn options_round_trip_and_an_invalid_tool_choice_lists_the_valid_values() {
    for tool_choice in [json!("auto"), json!("none"), json!("required"), json!({ "name": "none" })] {
        let source = json!({ "temperature": 0.5, "maxOutputTokens": 9, "thinking": "low", "toolChoice": tool_choice });
        assert_eq!(json!(serde_json::from_value::<GenerationOptions>(source.clone()).unwrap()), source);
    }
    assert_eq!(json!(GenerationOptions::default()), json!({}));
    let error = serde_json::from_value::<GenerationOptions>(json!({ "toolChoice": "any" })).unwrap_err();
    assert!(error.to_string().contains("\"required\""), "{error}");
}

#[test]
fn the_temperature_is_sent_and_the_output_limit_is_capped_at_the_models() {
    let pointers = [
        ("/temperature", "/max_tokens"),
        ("/temperature", "/max_tokens"),
        ("/temperature", "/max_output_tokens"),
        ("/generationConfig/temperature", "/generationConfig/maxOutputTokens"),
    ];
    for (api_format, (temperature_pointer, limit_pointer)) in API_FORMATS.into_iter().zip(pointers) {
        let model = Model { max_output_tokens: Some(500), ..create_model(api_format) };
        for (requested, expected) in [(100, 100), (900, 500)] {
            let body = build_body_with(&model, json!({ "temperature": 0.25, "maxOutputTokens": requested }));
            assert_eq!(body.pointer(temperature_pointer), Some(&json!(0.25)), "{body}");
            assert_eq!(body.pointer(limit_pointer), Some(&json!(expected)), "{body}");
        }
    }
    assert_eq!(build_body_with(&create_model(Responses), json!({ "maxOutputTokens": 1 }))["max_output_tokens"], 16);
}

#[test]
fn an_entered_output_limit_replaces_the_detected_maximum() {
    let detected = Some(ModelProperties { max_output_tokens: Some(400), ..ModelProperties::default() });
    for (entered_limit, requested_limit, expected) in [
        (Some(800), None, Some(800)),
        (Some(800), Some(600), Some(600)),
        (None, Some(600), Some(400)),
        (None, None, None),
    ] {
        let model = Model { max_output_tokens: entered_limit, detected: detected.clone(), ..create_model(Openai) };
        let body = build_body_with(&model, json!({ "maxOutputTokens": requested_limit }));
        assert_eq!(body["max_tokens"].as_u64(), expected, "{entered_limit:?} {requested_limit:?}");
    }
}

#[test]
fn a_low_output_limit_does_not_lower_a_gemini_thinking_budget_below_its_minimum() {
    for (name, level, expected) in
        [("gemini-2.5-pro", "low", 128), ("gemini-2.5-flash-lite", "on", 512), ("gemini-2.5-flash-lite", "off", 0)]
    {
        let options = json!({ "thinking": level, "maxOutputTokens": 100 });
        let body = build_body_with(&create_vendor_model("gemini", Gemini, name), options);
        assert_eq!(body["generationConfig"]["thinkingConfig"]["thinkingBudget"], expected, "{name} {level}");
    }
}

#[test]
fn a_tool_choice_uses_each_formats_field_and_forces_only_the_first_round() {
    let expected_values = [
        json!(["none", "required", { "type": "function", "function": { "name": "now" } }]),
        json!([{ "type": "none" }, { "type": "any" }, { "type": "tool", "name": "now" }]),
        json!(["none", "required", { "type": "function", "name": "now" }]),
        json!([{ "mode": "NONE" }, { "mode": "ANY" }, { "mode": "ANY", "allowedFunctionNames": ["now"] }]),
    ];
    for (api_format, expected) in API_FORMATS.into_iter().zip(expected_values) {
        let pointer = if api_format == Gemini { "/toolConfig/functionCallingConfig" } else { "/tool_choice" };
        let (model, response) = (create_model(api_format), decode_full_response(api_format));
        for (index, choice) in [json!("none"), json!("required"), json!({ "name": "now" })].into_iter().enumerate() {
            let options = json!({ "toolChoice": choice });
            assert_eq!(build_body_with(&model, options.clone()).pointer(pointer), Some(&expected[index]));
            let follow_up = build_body(&model, &add_options(create_follow_up_prompt(&response), options));
            assert_eq!(follow_up.pointer(pointer), (choice == "none").then_some(&expected[0]));
        }
        assert_eq!(build_body_with(&model, json!({ "toolChoice": "auto" })).pointer(pointer), None);
        let unknown_tool = add_options(create_prompt(), json!({ "toolChoice": { "name": "other" } }));
        assert!(build_request(&model, &unknown_tool).err().unwrap().message.contains("toolChoice"));
    }
}

#[test]
fn a_tool_choice_is_adapted_to_what_the_vendor_accepts() {
    let options = json!({ "toolChoice": { "name": "now" }, "thinking": "high" });
    let build =
        |preset, api_format, name| build_body_with(&create_vendor_model(preset, api_format, name), options.clone());
    for body in [build("zhipu", Openai, "m"), build("anthropic", Anthropic, "claude-opus-5-6")] {
        assert!(body.get("tool_choice").is_none() && body.to_string().contains("must call the tool now"), "{body}");
    }
    let body = build("anthropic", Anthropic, "claude-haiku-4-5");
    assert_eq!((&body["tool_choice"]["name"], body.get("thinking")), (&json!("now"), None));
    let body = build("qwen", Openai, "m");
    assert_eq!((&body["tool_choice"]["function"]["name"], &body["enable_thinking"]), (&json!("now"), &json!(false)));
    let body = build("llamacpp", Openai, "m");
    assert_eq!((&body["tool_choice"], body["tools"].as_array().unwrap().len()), (&json!("required"), 1));
    let body = build_body_with(&create_vendor_model("zhipu", Openai, "m"), json!({ "toolChoice": "none" }));
    assert_eq!((body.get("tools"), body.get("tool_choice")), (None, None));
}

fn set_thinking_options(model: Model, options: &str) -> Model {
    let thinking_options = Some(options.split_whitespace().map(Into::into).collect());
    Model { detected: Some(ModelProperties { thinking_options, ..ModelProperties::default() }), ..model }
}

#[test]
fn each_model_gets_its_nearest_supported_effort() {
    const CLAUDE_EFFORTS: &str = "low medium high xhigh max";
    let create_glm_fields =
        |effort| json!({ "reasoning_effort": effort, "thinking": { "type": "enabled", "clear_thinking": false } });
    let create_gemini_fields = |config| json!({ "generationConfig": { "thinkingConfig": config } });
    let between_tools_fields = json!({ "thinking": { "type": "between_tools" }, "output_config": { "effort": "low" } });
    #[rustfmt::skip]
    let cases = [
        ("zhipu", Openai, "m", "low high max", "off", create_glm_fields("low")),
        ("zhipu", Openai, "m", "low high max", "medium", create_glm_fields("high")),
        ("deepseek", Openai, "m", "toggle low high max", "off", json!({ "thinking": { "type": "disabled" } })),
        ("deepseek", Openai, "m", "toggle low high max", "on", json!({ "thinking": { "type": "enabled" } })),
        ("qwen", Openai, "m", "toggle low medium xhigh", "low", json!({ "reasoning_effort": "low", "enable_thinking": true })),
        ("qwen", Openai, "m", "none low high xhigh budget", "off", json!({ "reasoning_effort": "none" })),
        ("xai", Openai, "m", "low medium high xhigh", "medium", json!({ "reasoning_effort": "medium" })),
        ("mistral", Openai, "m", "low medium high", "medium", json!({ "reasoning_effort": "medium" })),
        ("mistral", Openai, "m", "none high", "low", json!({ "reasoning_effort": "high" })),
        ("openrouter", Openai, "m", "low high", "off", json!({ "reasoning": { "enabled": true, "effort": "low" } })),
        ("openai", Responses, "m", "minimal low medium high", "off", json!({ "reasoning": { "effort": "minimal" } })),
        ("openai", Responses, "m", "", "high", json!({})),
        ("anthropic", Anthropic, "claude-opus-5-6", CLAUDE_EFFORTS, "off", json!({ "output_config": { "effort": "low" } })),
        ("anthropic", Anthropic, "claude-sonnet-5-5", CLAUDE_EFFORTS, "off", between_tools_fields),
        ("anthropic", Anthropic, "claude-haiku-5-5", "toggle low high", "off", json!({ "thinking": { "type": "disabled" } })),
        ("gemini", Gemini, "gemini-flash-latest", "low medium high", "off", create_gemini_fields(json!({ "thinkingLevel": "LOW" }))),
        ("gemini", Gemini, "gemini-3.5-flash", "minimal low high", "off", create_gemini_fields(json!({ "thinkingLevel": "MINIMAL" }))),
        ("gemini", Gemini, "gemini-2.5-pro", "budget", "off", create_gemini_fields(json!({ "thinkingBudget": 128 }))),
    ];
    for (preset, api_format, name, options, level, expected) in cases {
        let model = set_thinking_options(create_vendor_model(preset, api_format, name), options);
        let (mut body, default_body) =
            (build_body_with(&model, json!({ "thinking": level })), build_body_with(&model, json!({})));
        body.as_object_mut().unwrap().retain(|field, _| default_body.get(field).is_none());
        assert_eq!(body, expected, "{preset} {name} [{options}] {level}");
    }
}

#[test]
fn detected_properties_cap_the_output_limit_and_omit_an_unsupported_temperature() {
    let properties = ModelProperties {
        max_output_tokens: Some(500),
        supports_temperature: Some(false),
        thinking_options: Some(vec!["none".into(), "low".into()]),
        ..ModelProperties::default()
    };
    let model = Model { detected: Some(properties), ..create_vendor_model("openai", Responses, "m") };
    assert_eq!(build_body_with(&model, json!({ "maxOutputTokens": 900 }))["max_output_tokens"], 500);
    assert_eq!(build_body_with(&model, json!({})).get("max_output_tokens"), None);
    for (thinking, expected) in [(Value::Null, Value::Null), (json!("low"), Value::Null), (json!("off"), json!(0.5))] {
        assert_eq!(
            build_body_with(&model, json!({ "temperature": 0.5, "thinking": thinking }))["temperature"],
            expected
        );
    }
}

#[test]
fn claude_gets_a_temperature_only_if_it_accepts_one() {
    for (name, thinking, expected) in [
        ("claude-haiku-4-5", "off", json!(1.0)),
        ("claude-haiku-4-5", "low", Value::Null),
        ("claude-opus-4-7", "off", Value::Null),
    ] {
        let model = create_vendor_model("anthropic", Anthropic, name);
        let body = build_body_with(&model, json!({ "temperature": 1.5, "thinking": thinking }));
        assert_eq!(body["temperature"], expected, "{name} {thinking}");
    }
}

#[test]
fn a_tool_image_reaches_a_vision_model_and_is_a_notice_for_others() {
    let image = Media { name: "shot.png".into(), mime_type: "image/png".into(), bytes: b"abc".into() };
    for (api_format, name, pointer) in [
        (Openai, "m", "/messages/4/content/1/image_url/url"),
        (Anthropic, "m", "/messages/2/content/0/content/1/source/data"),
        (Responses, "m", "/input/4/output/1/image_url"),
        (Gemini, "gemini-3-pro", "/contents/2/parts/0/functionResponse/parts/0/inlineData/data"),
        (Gemini, "gemini-2.5-pro", "/contents/2/parts/3/inlineData/data"),
    ] {
        let response = decode_full_response(Openai);
        let mut prompt = create_follow_up_prompt(&response);
        prompt.entries[2] =
            PromptEntry::ToolResult { text: "done".into(), is_error: false, images: vec![PromptPart::Media(&image)] };
        let text_model = Model { api_model_name: name.into(), ..create_model(api_format) };
        let body = build_body(&Model { vision: Some(true), ..text_model.clone() }, &prompt);
        assert!(body.pointer(pointer).and_then(Value::as_str).is_some_and(|data| data.ends_with("YWJj")), "{body}");
        if api_format == Openai {
            assert_eq!(collect_field(&body["messages"], "role"), ["user", "assistant", "tool", "tool", "user"]);
        }
        let body = build_body(&text_model, &prompt).to_string();
        assert!(body.contains("done\\n[The attachment") && !body.contains("YWJj"), "{body}");
    }
}
