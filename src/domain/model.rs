use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The HTTP API that a model is called through. Each variant has an adapter in `provider::formats`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ApiFormat {
    /// OpenAI's Chat Completions, and compatible servers.
    #[default]
    Openai,
    Anthropic,
    Responses,
    Gemini,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ThinkingLevel {
    Off,
    On,
    Low,
    Medium,
    High,
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct ModelPrice {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

/// The kind of model that a script asks for, instead of naming one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum ModelRole {
    Fast,
    Smart,
    Vision,
}

impl ModelRole {
    pub const ALL: [Self; 3] = [Self::Fast, Self::Smart, Self::Vision];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Smart => "smart",
            Self::Vision => "vision",
        }
    }
}

/// What the catalog or a server states about a model. `None` is unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase", default)]
pub struct ModelProperties {
    pub context_window: Option<u32>,
    /// The largest output limit that the model accepts.
    pub max_output_tokens: Option<u32>,
    pub supports_vision: Option<bool>,
    pub supports_temperature: Option<bool>,
    /// The provider's effort names in ascending order, `toggle` if thinking has a separate switch, and `budget` if it
    /// takes a token budget.
    pub thinking_options: Option<Vec<String>>,
    pub price: Option<ModelPrice>,
    /// In ascending order. Each price applies to a whole request that has more input tokens than its threshold.
    pub price_tiers: Vec<(u32, ModelPrice)>,
    /// Inference runs on this machine or the local network.
    pub is_local: bool,
}

impl ModelProperties {
    /// Copies from `source` each value that is unknown.
    pub fn fill_missing(&mut self, source: &Self) {
        self.context_window = self.context_window.or(source.context_window);
        self.max_output_tokens = self.max_output_tokens.or(source.max_output_tokens);
        self.supports_vision = self.supports_vision.or(source.supports_vision);
        self.supports_temperature = self.supports_temperature.or(source.supports_temperature);
        if self.thinking_options.is_none() {
            self.thinking_options.clone_from(&source.thinking_options);
        }
        if self.price.is_none() {
            (self.price, self.price_tiers) = (source.price, source.price_tiers.clone());
        }
    }
}

/// A model configuration. It does not derive `Debug`, because `api_key` and the values of `headers` are secrets.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase", default)]
pub struct Model {
    /// The value that scripts pass as `model`.
    pub id: String,
    pub name: String,
    /// The vendor preset whose compatibility rules apply. If `None`, it is inferred from the host of `base_url`.
    pub preset: Option<String>,
    #[serde(rename = "wire")]
    pub api_format: ApiFormat,
    pub base_url: String,
    pub api_key: String,
    /// An export without secrets retains this flag, so that a missing `api_key` is detected after a restore.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "savedWithKey")]
    pub was_saved_with_key: Option<bool>,
    /// The model's name in the provider's API.
    #[serde(rename = "model")]
    pub api_model_name: String,
    /// Set only by the user, as are `max_output_tokens`, `vision` and `price`. These override `detected`.
    pub context_window: Option<u32>,
    pub max_output_tokens: Option<u32>,
    pub vision: Option<bool>,
    /// `None` uses the provider's default.
    pub thinking: Option<ThinkingLevel>,
    pub headers: BTreeMap<String, String>,
    #[cfg_attr(not(target_arch = "wasm32"), ts(type = "Record<string, unknown>"))]
    pub body: serde_json::Map<String, serde_json::Value>,
    pub price: Option<ModelPrice>,
    /// The values from the server's model list or connection test.
    pub reported: Option<ModelProperties>,
    /// The result of combining the catalog with `reported`, stored so that a turn never reads the catalog.
    pub detected: Option<ModelProperties>,
    /// Makes this a record-and-replay model, whose other settings are copies of that model's.
    pub recorded_model_id: Option<String>,
    /// With `recorded_model_id`, a request that has no recording fails.
    #[cfg_attr(not(target_arch = "wasm32"), ts(as = "Option<bool>", optional))]
    pub is_replay_only: bool,
}

impl Model {
    const DEFAULT_CONTEXT_WINDOW_TOKENS: u32 = 128_000;

    pub fn get_context_window(&self) -> u32 {
        self.context_window.or(self.get_properties().context_window).unwrap_or(Self::DEFAULT_CONTEXT_WINDOW_TOKENS)
    }

    /// The detected values, without the user's overrides.
    pub fn get_properties(&self) -> &ModelProperties {
        static UNKNOWN: ModelProperties = ModelProperties {
            context_window: None,
            max_output_tokens: None,
            supports_vision: None,
            supports_temperature: None,
            thinking_options: None,
            price: None,
            price_tiers: Vec::new(),
            is_local: false,
        };
        self.detected.as_ref().unwrap_or(&UNKNOWN)
    }

    pub fn supports_vision(&self) -> bool {
        self.vision.or(self.get_properties().supports_vision) == Some(true)
    }

    pub fn is_local(&self) -> bool {
        self.get_properties().is_local
    }

    /// The price of a request with `input_tokens`, including cached ones.
    pub fn get_price(&self, input_tokens: u64) -> Option<ModelPrice> {
        let ModelProperties { price, price_tiers, .. } = self.get_properties();
        let tier = price_tiers.iter().rfind(|(threshold, _)| input_tokens > u64::from(*threshold));
        self.price.or(tier.map(|(_, tier_price)| *tier_price)).or(*price)
    }
}
