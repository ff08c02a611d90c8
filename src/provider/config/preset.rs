//! The known vendors, and each one's deviations from its API format.

use crate::domain::{ApiFormat, Model};
use crate::provider::formats::{ANTHROPIC_HEADERS, NameValuePairs};
use serde::Serialize;
use url::Url;

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Preset {
    pub id: &'static str,
    pub label: &'static str,
    #[serde(rename = "wire")]
    pub api_format: ApiFormat,
    /// Empty if each customer has their own URL.
    pub base_url: &'static str,
    pub needs_key: bool,
    /// The page that issues API keys.
    pub key_url: Option<&'static str>,
    /// Runs on the user's own machine.
    #[serde(rename = "local")]
    pub is_local: bool,
    /// The domains (including subdomains) and `:port` values that identify this vendor.
    #[serde(skip)]
    hosts: &'static [&'static str],
    #[serde(skip)]
    pub(in crate::provider) quirks: Quirks,
}

#[derive(Clone, Copy)]
pub(in crate::provider) struct Quirks {
    /// The header that carries the API key, instead of a bearer token, unless the format has its own.
    pub key_header: Option<&'static str>,
    /// Sent with every request, in any format.
    pub required_headers: NameValuePairs,
    pub path_layout: PathLayout,
    pub schema_support: SchemaSupport,
    pub tool_choice_support: ToolChoiceSupport,
    /// Accepts a temperature only from a request that does not enable thinking.
    pub rejects_temperature_with_thinking: bool,
    pub pdf_support: PdfSupport,
    pub accepts_audio: bool,
    /// Rejects requests whose `Origin` header is not in its allowlist.
    pub checks_origin: bool,
    /// Silently truncates a prompt that exceeds the context window.
    pub truncates_prompts: bool,
    // The remaining fields apply only to Chat Completions.
    /// Names the output limit `max_completion_tokens` instead of `max_tokens`.
    pub uses_max_completion_tokens: bool,
    /// Accepts `stream_options`, which requests usage in a stream.
    pub accepts_stream_options: bool,
    pub thinking_field: ThinkingField,
    pub reasoning_replay: ReasoningReplay,
    /// User and assistant messages must alternate.
    pub requires_alternating_roles: bool,
    /// Tool call ids must be exactly nine alphanumeric characters.
    pub requires_short_call_ids: bool,
    /// Forwards `cache_control` to Claude models.
    pub forwards_cache_control: bool,
    /// Requires a thought signature on the first tool call of a message.
    pub requires_call_signature: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::provider) enum PathLayout {
    Standard,
    /// `/openai/v1`, or a deployment with an `api-version`.
    Azure,
    /// Serves Chat Completions under `/openai`.
    Google,
    /// Users paste its native `/api` endpoints as the base URL.
    Ollama,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::provider) enum SchemaSupport {
    /// Enforces a response schema, and still allows tool calls.
    Enforced,
    /// `Enforced` in this format, and `BestEffort` in the vendor's emulation of any other.
    EnforcedOnlyIn(ApiFormat),
    /// May ignore a response schema, or disable tool calls because of it.
    BestEffort,
    /// Guarantees only that the response is a JSON object.
    JsonObjectOnly,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::provider) enum ToolChoiceSupport {
    Full,
    /// Rejects a forced tool call while thinking is enabled.
    ForcedWithoutThinking,
    /// Accepts "none" and "required", but no tool name.
    Unnamed,
    /// Rejects or ignores every other value.
    AutoOnly,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::provider) enum PdfSupport {
    None,
    /// Like `FilePart`, but only if the user has enabled vision. Many servers of vision models reject a PDF.
    Unknown,
    FilePart,
    DocumentUrl,
}

/// The request field that enables and disables thinking.
#[derive(Clone, Copy)]
pub(in crate::provider) enum ThinkingField {
    Effort,
    /// `reasoning_effort`, without a medium level unless the catalog lists one for the model.
    EffortWithoutMedium,
    ReasoningObject,
    ThinkingType,
    /// `thinking.type`, with `clear_thinking: false` to retain previous reasoning.
    PreservedThinkingType,
    EnableThinking,
    TemplateArgument,
}

/// Which assistant messages include their reasoning when they are sent as history.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::provider) enum ReasoningReplay {
    WithToolCalls,
    All,
    /// All of them, and `reasoning_content` must be present even if it is empty.
    Required,
}

/// Assumed for a server that matches no preset.
const DEFAULT_QUIRKS: Quirks = Quirks {
    key_header: None,
    required_headers: &[],
    path_layout: PathLayout::Standard,
    schema_support: SchemaSupport::BestEffort,
    tool_choice_support: ToolChoiceSupport::Full,
    rejects_temperature_with_thinking: false,
    pdf_support: PdfSupport::FilePart,
    accepts_audio: true,
    checks_origin: false,
    truncates_prompts: false,
    uses_max_completion_tokens: false,
    accepts_stream_options: true,
    thinking_field: ThinkingField::Effort,
    reasoning_replay: ReasoningReplay::WithToolCalls,
    requires_alternating_roles: false,
    requires_short_call_ids: false,
    forwards_cache_control: false,
    requires_call_signature: false,
};
const OPENAI_QUIRKS: Quirks = Quirks {
    uses_max_completion_tokens: true,
    schema_support: SchemaSupport::Enforced,
    rejects_temperature_with_thinking: true,
    ..DEFAULT_QUIRKS
};
const UNKNOWN_SERVER_QUIRKS: Quirks = Quirks { pdf_support: PdfSupport::Unknown, ..DEFAULT_QUIRKS };
const NO_PDF_OR_AUDIO_QUIRKS: Quirks = Quirks { pdf_support: PdfSupport::None, accepts_audio: false, ..DEFAULT_QUIRKS };
const CHAT_TEMPLATE_QUIRKS: Quirks = Quirks {
    thinking_field: ThinkingField::TemplateArgument,
    requires_alternating_roles: true,
    accepts_audio: true,
    ..NO_PDF_OR_AUDIO_QUIRKS
};

impl Preset {
    const fn new_local(id: &'static str, label: &'static str, base_url: &'static str, quirks: Quirks) -> Self {
        Self {
            id,
            label,
            api_format: ApiFormat::Openai,
            base_url,
            needs_key: false,
            key_url: None,
            is_local: true,
            hosts: &[],
            quirks,
        }
    }

    const fn new_hosted(id: &'static str, label: &'static str, base_url: &'static str, key_url: &'static str) -> Self {
        Self {
            needs_key: true,
            key_url: Some(key_url),
            is_local: false,
            ..Self::new_local(id, label, base_url, DEFAULT_QUIRKS)
        }
    }

    const fn with_hosts(self, hosts: &'static [&'static str]) -> Self {
        Self { hosts, ..self }
    }

    const fn with_format(self, api_format: ApiFormat) -> Self {
        Self { api_format, ..self }
    }

    const fn with_quirks(self, quirks: Quirks) -> Self {
        Self { quirks, ..self }
    }

    pub(in crate::provider) fn find_by_id(id: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.id == id)
    }

    /// The preset that the user selected, or else the first one that matches `url`.
    pub(in crate::provider) fn resolve(model: &Model, url: &Url) -> Option<&'static Self> {
        model
            .preset
            .as_deref()
            .and_then(Self::find_by_id)
            .or_else(|| PRESETS.iter().find(|preset| preset.matches_url(url)))
    }

    fn matches_url(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        self.hosts.iter().any(|pattern| match pattern.strip_prefix(':') {
            Some(port) => port.parse().ok() == url.port(),
            None => host.strip_suffix(pattern).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
        })
    }

    pub(in crate::provider) fn get_quirks(preset: Option<&'static Self>) -> &'static Quirks {
        preset.map_or(&UNKNOWN_SERVER_QUIRKS, |preset| &preset.quirks)
    }
}

static PRESETS: [Preset; 15] = [
    Preset::new_hosted("openai", "OpenAI", "https://api.openai.com/v1", "https://platform.openai.com/api-keys")
        .with_hosts(&["api.openai.com"])
        .with_format(ApiFormat::Responses)
        .with_quirks(OPENAI_QUIRKS),
    Preset::new_hosted(
        "anthropic",
        "Anthropic",
        "https://api.anthropic.com/v1",
        "https://platform.claude.com/settings/keys",
    )
    .with_hosts(&["api.anthropic.com"])
    .with_format(ApiFormat::Anthropic)
    .with_quirks(Quirks {
        required_headers: ANTHROPIC_HEADERS,
        schema_support: SchemaSupport::EnforcedOnlyIn(ApiFormat::Anthropic),
        accepts_audio: false,
        ..DEFAULT_QUIRKS
    }),
    Preset::new_hosted(
        "gemini",
        "Google Gemini",
        "https://generativelanguage.googleapis.com/v1beta",
        "https://aistudio.google.com/apikey",
    )
    .with_hosts(&["generativelanguage.googleapis.com"])
    .with_format(ApiFormat::Gemini)
    .with_quirks(Quirks { path_layout: PathLayout::Google, requires_call_signature: true, ..DEFAULT_QUIRKS }),
    Preset::new_hosted("azure", "Azure OpenAI", "", "https://ai.azure.com")
        .with_hosts(&["openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"])
        .with_format(ApiFormat::Responses)
        .with_quirks(Quirks { key_header: Some("api-key"), path_layout: PathLayout::Azure, ..OPENAI_QUIRKS }),
    Preset::new_hosted(
        "openrouter",
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        "https://openrouter.ai/settings/keys",
    )
    .with_hosts(&["openrouter.ai"])
    .with_quirks(Quirks {
        thinking_field: ThinkingField::ReasoningObject,
        reasoning_replay: ReasoningReplay::All,
        forwards_cache_control: true,
        ..DEFAULT_QUIRKS
    }),
    Preset::new_hosted("deepseek", "DeepSeek", "https://api.deepseek.com/v1", "https://platform.deepseek.com/api_keys")
        .with_hosts(&["api.deepseek.com"])
        .with_quirks(Quirks {
            thinking_field: ThinkingField::ThinkingType,
            tool_choice_support: ToolChoiceSupport::ForcedWithoutThinking,
            reasoning_replay: ReasoningReplay::Required,
            schema_support: SchemaSupport::JsonObjectOnly,
            ..NO_PDF_OR_AUDIO_QUIRKS
        }),
    Preset::new_hosted(
        "zhipu",
        "Zhipu",
        "https://open.bigmodel.cn/api/paas/v4",
        "https://open.bigmodel.cn/usercenter/apikeys",
    )
    .with_hosts(&["open.bigmodel.cn", "api.z.ai"])
    .with_quirks(Quirks {
        thinking_field: ThinkingField::PreservedThinkingType,
        tool_choice_support: ToolChoiceSupport::AutoOnly,
        reasoning_replay: ReasoningReplay::All,
        schema_support: SchemaSupport::JsonObjectOnly,
        ..NO_PDF_OR_AUDIO_QUIRKS
    }),
    Preset::new_hosted(
        "qwen",
        "Qwen",
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        "https://modelstudio.console.alibabacloud.com",
    )
    .with_hosts(&["dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com", "dashscope-us.aliyuncs.com"])
    .with_quirks(Quirks {
        thinking_field: ThinkingField::EnableThinking,
        tool_choice_support: ToolChoiceSupport::ForcedWithoutThinking,
        schema_support: SchemaSupport::JsonObjectOnly,
        ..NO_PDF_OR_AUDIO_QUIRKS
    }),
    Preset::new_hosted("mistral", "Mistral", "https://api.mistral.ai/v1", "https://console.mistral.ai/api-keys")
        .with_hosts(&["mistral.ai"])
        .with_quirks(Quirks {
            accepts_stream_options: false,
            thinking_field: ThinkingField::EffortWithoutMedium,
            reasoning_replay: ReasoningReplay::All,
            requires_alternating_roles: true,
            requires_short_call_ids: true,
            pdf_support: PdfSupport::DocumentUrl,
            ..DEFAULT_QUIRKS
        }),
    Preset::new_hosted("groq", "Groq", "https://api.groq.com/openai/v1", "https://console.groq.com/keys")
        .with_hosts(&["api.groq.com"])
        .with_quirks(NO_PDF_OR_AUDIO_QUIRKS),
    Preset::new_hosted("xai", "xAI", "https://api.x.ai/v1", "https://console.x.ai")
        .with_hosts(&["api.x.ai"])
        .with_quirks(Quirks { uses_max_completion_tokens: true, ..NO_PDF_OR_AUDIO_QUIRKS }),
    Preset::new_local(
        "ollama",
        "Ollama",
        "http://localhost:11434/v1",
        Quirks {
            path_layout: PathLayout::Ollama,
            tool_choice_support: ToolChoiceSupport::AutoOnly,
            checks_origin: true,
            truncates_prompts: true,
            ..NO_PDF_OR_AUDIO_QUIRKS
        },
    )
    .with_hosts(&[":11434"]),
    Preset::new_local(
        "lmstudio",
        "LM Studio",
        "http://localhost:1234/v1",
        Quirks {
            tool_choice_support: ToolChoiceSupport::Unnamed,
            requires_alternating_roles: true,
            ..NO_PDF_OR_AUDIO_QUIRKS
        },
    )
    .with_hosts(&[":1234"]),
    Preset::new_local(
        "llamacpp",
        "llama.cpp",
        "http://localhost:8080/v1",
        Quirks { tool_choice_support: ToolChoiceSupport::Unnamed, ..CHAT_TEMPLATE_QUIRKS },
    ),
    Preset::new_local("vllm", "vLLM", "http://localhost:8000/v1", CHAT_TEMPLATE_QUIRKS),
];

pub fn list_presets() -> &'static [Preset] {
    &PRESETS
}
