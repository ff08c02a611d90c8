//! Migrates a model that was stored without `detected`. Such a record has defaults in the fields of the user's values.

use super::{Hosting, OLLAMA_DEFAULT_CONTEXT_WINDOW, parse_version};
use crate::domain::{Model, ModelProperties};
use crate::provider::config::{endpoint::parse_base_url, preset::Preset};

/// The form copied `vision` from these presets' model lists, so `false` for a vision model was the user's choice.
const PRESETS_THAT_LISTED_VISION: [&str; 3] = ["anthropic", "mistral", "openrouter"];

/// The defaults that were stored, as `prefix*substring` patterns of the name. The first match applied. They only serve
/// to recognize those defaults, so they must not be updated.
const STORED_CONTEXT_WINDOWS: &[(&str, u32)] = &[
    ("gpt-3.5", 16_385),
    ("gpt-4.1", 1_047_576),
    ("gpt-4-0613", 8192),
    ("gpt-4-32k", 32_768),
    ("gpt-4 gpt-5*-chat", 128_000),
    ("gpt-5*-spark", 100_000),
    ("gpt-5*-mini gpt-5*-nano", 272_000),
    ("gpt-5.4 gpt-5.5", 922_000),
    ("gpt-5", 272_000),
    ("gpt-oss", 131_072),
    ("o1 o3 o4 claude", 200_000),
    ("gemini*-tts", 8192),
    ("gemini-2*-image", 32_768),
    ("gemini*-image", 65_536),
    ("gemini", 1_048_576),
    ("deepseek*-v3", 128_000),
    ("deepseek-v4 deepseek-chat deepseek-reasoner", 1_000_000),
    ("deepseek", 128_000),
    ("glm-4.6 glm-4.7", 200_000),
    ("glm-5.2", 1_000_000),
    ("glm-5", 200_000),
    ("glm-4", 128_000),
    ("qwen-mt", 16_384),
    ("qwen3-omni", 65_536),
    ("qwen*-omni", 32_768),
    ("qwen*-character", 8192),
    ("qwen*-ocr qwen-max", 32_768),
    (
        "qwen-plus qwen-flash qwen-turbo qwen3-coder-plus qwen3-coder-flash qwen3.7-max qwen3.*-plus qwen3.*-flash",
        1_000_000,
    ),
    ("qwen3*-max", 262_144),
    ("qwen", 131_072),
    ("grok-4.20 grok-4.3", 1_000_000),
    ("grok-4", 256_000),
    ("grok", 131_072),
    ("codestral-latest mistral-large-latest mistral-medium-latest mistral-small-latest", 256_000),
    ("mistral", 128_000),
    ("llama-3", 131_072),
];

/// Clears each value that was a default, if `detected` replaces it. Any other value counts as the user's.
pub(super) fn clear_guessed_values(model: &mut Model, detected: &ModelProperties) {
    let Ok(url) = parse_base_url(model) else { return };
    let preset = Preset::resolve(model, &url);
    let hosting = super::get_hosting(model, &url);
    let stored_default = match hosting {
        Hosting::Local => None,
        Hosting::Ollama | Hosting::OllamaCloud => Some(OLLAMA_DEFAULT_CONTEXT_WINDOW),
        Hosting::Hosted => get_stored_context_window(&model.api_model_name),
    };
    let has_replacement = detected.context_window.is_some() || hosting == Hosting::OllamaCloud;
    if model.context_window == stored_default && has_replacement {
        model.context_window = None;
    }
    let was_vision_listed = preset.is_some_and(|preset| PRESETS_THAT_LISTED_VISION.contains(&preset.id));
    if model.vision == Some(false) && !(was_vision_listed && detected.supports_vision == Some(true)) {
        model.vision = None;
    }
}

fn get_stored_context_window(name: &str) -> Option<u32> {
    let name = name.rsplit('/').next()?.to_ascii_lowercase();
    if name == "gpt-4" {
        return Some(8192);
    }
    let claude_version = parse_version(&name, "claude").filter(|_| !name.contains("haiku"));
    if claude_version.is_some_and(|version| ((4, 6)..(u8::MAX, 0)).contains(&version)) {
        return Some(1_000_000);
    }
    let is_match = |pattern: &str| {
        let (prefix, substring) = pattern.split_once('*').unwrap_or((pattern, ""));
        name.starts_with(prefix) && name.contains(substring)
    };
    STORED_CONTEXT_WINDOWS.iter().find(|(patterns, _)| patterns.split(' ').any(is_match)).map(|&(_, window)| window)
}
