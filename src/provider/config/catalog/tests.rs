use super::Catalog;
use crate::domain::Model;
use serde_json::{Value, json};

fn create_catalog() -> Catalog {
    let create_entry = |name: &str, context_window: u32, input_price: f64| {
        let price = json!({ "input": input_price, "output": 1 });
        json!([name, { "contextWindow": context_window, "price": price, "supportsVision": true, "thinkingOptions": ["low"] }])
    };
    let providers = json!([
        { "preset": "openai", "hosts": ["api.openai.com"], "models": [
            create_entry("gpt-5.6-sol", 922_000, 5.0),
            create_entry("gpt-6-sol", 922_000, 3.0),
            create_entry("gpt-6.2-sol", 923_000, 2.0),
            create_entry("gpt-6-luna", 400_000, 0.1),
            create_entry("gpt-oss-120b", 131_072, 0.2),
            ["qwen3-coder", { "contextWindow": 262_144, "thinkingOptions": [] }],
        ] },
        { "preset": "anthropic", "hosts": ["api.anthropic.com"], "models": [
            create_entry("claude-haiku-5-5", 1_000_000, 0.1),
            ["claude-haiku-5-6", { "contextWindow": 2_000_000, "price": { "input": 0.3, "output": 1 } }],
        ] },
        { "preset": "openrouter", "hosts": ["openrouter.ai"], "models": [create_entry("openai/gpt-6-sol", 900_000, 4.0)] },
    ]);
    serde_json::from_value(json!({ "providers": providers })).unwrap()
}

fn refresh_model(record: &Value) -> Model {
    let mut model = serde_json::from_value(record.clone()).unwrap();
    create_catalog().refresh_model(&mut model);
    model
}

#[test]
fn the_closest_entry_supplies_the_window_and_price() {
    for (base_url, name, expected) in [
        ("api.openai.com", "GPT-6-Sol", (Some(922_000), Some(3.0))),
        ("api.openai.com", "gpt-6-sol-2026-09-01", (Some(922_000), Some(3.0))),
        ("api.openai.com", "gpt-6.1-sol", (Some(922_000), Some(3.0))),
        ("api.openai.com", "gpt-7-sol", (Some(923_000), Some(2.0))),
        ("api.openai.com", "gpt-sol-latest", (Some(923_000), Some(2.0))),
        ("api.openai.com", "gpt-7-luna-pro", (Some(400_000), Some(0.1))),
        ("api.openai.com", "gpt-7-nova", (Some(923_000), Some(2.0))),
        ("api.openai.com", "gpt-2", (None, None)),
        ("r.openai.azure.com", "gpt-production", (None, None)),
        ("openrouter.ai", "openai/gpt-6-sol", (Some(900_000), Some(4.0))),
        ("openrouter.ai", "openai/gpt-6-sol:free", (Some(900_000), Some(0.0))),
        ("openrouter.ai", "openai/gpt-oss-120b:free", (Some(131_072), Some(0.0))),
        ("gateway.example", "openai/gpt-6-sol", (Some(922_000), Some(3.0))),
        ("localhost:8080", "gpt-oss-120b", (None, Some(0.0))),
        ("localhost:11434", "gpt-oss:120b", (Some(4096), Some(0.0))),
        ("localhost:11434", "gpt-oss:120b-cloud", (Some(131_072), None)),
        ("localhost:11434", "unknown:cloud", (None, None)),
    ] {
        let model = refresh_model(&json!({ "baseUrl": base_url, "model": name }));
        let properties = model.get_properties();
        assert_eq!((properties.context_window, properties.price.map(|price| price.input)), expected, "{name}");
        assert_eq!(properties.is_local, base_url.starts_with("localhost") && !name.ends_with("cloud"), "{name}");
    }
}

#[test]
fn an_entry_without_capabilities_takes_those_of_its_predecessor() {
    let model = refresh_model(&json!({ "baseUrl": "api.anthropic.com", "model": "claude-haiku-5-6" }));
    assert_eq!((model.get_context_window(), model.supports_vision()), (2_000_000, true));
    assert_eq!(model.get_properties().thinking_options, Some(vec!["low".into()]));
}

#[test]
fn only_the_same_variant_inherits_a_lack_of_thinking_options() {
    for (name, expected) in [("qwen4-coder", Some(Vec::new())), ("Qwen/Qwen3-8B", None)] {
        let model = refresh_model(&json!({ "baseUrl": "gateway.example", "model": name }));
        assert_eq!((model.get_context_window(), &model.get_properties().thinking_options), (262_144, &expected));
    }
}

#[test]
fn reported_values_outrank_all_but_the_providers_own_entry() {
    for (base_url, name, expected) in [
        ("api.openai.com", "gpt-6-sol", 922_000),
        ("api.openai.com", "gpt-7-sol", 5000),
        ("gateway.example", "gpt-6-sol", 5000),
        ("localhost:11434", "gpt-6-sol", 5000),
    ] {
        let model =
            refresh_model(&json!({ "baseUrl": base_url, "model": name, "reported": { "contextWindow": 5000 } }));
        assert_eq!(model.get_context_window(), expected, "{base_url} {name}");
    }
}

#[test]
fn migration_clears_stored_defaults_and_retains_entered_windows() {
    for (base_url, name, stored_window, is_retained, expected_window) in [
        ("api.openai.com", "gpt-5.6-sol", 272_000, false, 922_000),
        ("api.anthropic.com", "claude-haiku-5-5", 200_000, false, 1_000_000),
        ("localhost:11434", "gpt-oss:120b-cloud", 4096, false, 131_072),
        ("localhost:11434", "qwen3", 4096, false, 4096),
        ("api.openai.com", "gpt-5.6-sol", 200_000, true, 200_000),
        ("api.openai.com", "gpt-6-sol", 128_000, true, 128_000),
        ("localhost:8080", "gpt-5.6-sol", 272_000, true, 272_000),
        ("localhost:11434", "qwen3", 32_768, true, 32_768),
        // The catalog has no replacement for this default.
        ("api.openai.com", "gpt-4", 8192, true, 8192),
    ] {
        let model = refresh_model(&json!({ "baseUrl": base_url, "model": name, "contextWindow": stored_window }));
        assert_eq!(
            (model.context_window.is_some(), model.get_context_window()),
            (is_retained, expected_window),
            "{name}"
        );
    }
}

#[test]
fn migration_retains_vision_only_where_the_user_set_it() {
    for (base_url, name, stored_vision, expected) in [
        ("api.openai.com", "gpt-6-sol", false, None),
        ("api.anthropic.com", "claude-haiku-5-5", false, Some(false)),
        ("localhost:8080", "llava", true, Some(true)),
    ] {
        let model = refresh_model(&json!({ "baseUrl": base_url, "model": name, "vision": stored_vision }));
        assert_eq!(model.vision, expected, "{name}");
    }
}

#[test]
fn a_migrated_model_retains_entered_values_that_equal_the_old_defaults() {
    let model = refresh_model(
        &json!({ "baseUrl": "api.openai.com", "model": "gpt-5.6-sol", "contextWindow": 272_000, "vision": false, "detected": {} }),
    );
    assert_eq!((model.get_context_window(), model.supports_vision()), (272_000, false));
}
