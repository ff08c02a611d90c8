//! Fetches a provider's model list.

use super::{NoopObserver, ProviderClient, SETTINGS_TIMEOUT_MS, create_timeout_error};
use crate::domain::{Model, ModelPrice, ModelProperties, Result, json, limits};
use crate::host::HttpRequest;
use crate::provider::{config::endpoint::Endpoint, response::error::create_format_error};
use serde::Serialize;
use serde_json::Value;

const MAX_PAGE_COUNT: usize = 20;
/// JSON pointers in order of precedence. A local server's configured size precedes the model's maximum.
const CONTEXT_WINDOW_POINTERS: [&str; 7] = [
    "/meta/n_ctx",
    "/max_model_len",
    "/context_length",
    "/context_window",
    "/max_context_length",
    "/max_input_tokens",
    "/inputTokenLimit",
];
const OUTPUT_LIMIT_POINTERS: [&str; 4] =
    ["/max_tokens", "/outputTokenLimit", "/max_completion_tokens", "/top_provider/max_completion_tokens"];

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ListedModel {
    /// The value for [`Model::api_model_name`].
    pub id: String,
    pub name: String,
    pub context_window: Option<u32>,
    pub max_output_tokens: Option<u32>,
    pub vision: Option<bool>,
    pub price: Option<ModelPrice>,
}

impl ListedModel {
    pub fn to_properties(&self) -> ModelProperties {
        let Self { context_window, max_output_tokens, vision: supports_vision, price, .. } = *self;
        ModelProperties { context_window, max_output_tokens, supports_vision, price, ..ModelProperties::default() }
    }
}

impl ProviderClient {
    /// Uses only the base URL, API format, key and headers of `model`. The result is sorted by id.
    pub async fn list_models(&self, model: &Model) -> Result<Vec<ListedModel>> {
        self.host
            .with_timeout(SETTINGS_TIMEOUT_MS, self.fetch_all_pages(model))
            .await
            .unwrap_or_else(|| Err(create_timeout_error()))
    }

    async fn fetch_all_pages(&self, model: &Model) -> Result<Vec<ListedModel>> {
        let endpoint = Endpoint::new(model)?;
        let mut models = Vec::new();
        let mut cursor: Option<(&str, String)> = None;
        for _ in 0..MAX_PAGE_COUNT {
            let query = cursor.as_ref().map(|(name, value)| (*name, value.as_str()));
            let page = self.fetch_page(model, endpoint.create_get_request("models", query.as_slice())).await?;
            let Some(entries) = [&page["data"], &page["models"], &page].into_iter().find_map(Value::as_array) else {
                // Ollama returns `"data": null` if it has no models.
                if page.get("data").is_some() {
                    break;
                }
                return Err(create_format_error(model, &page.to_string()));
            };
            models.extend(entries.iter().filter_map(parse_model_entry));
            let next_cursor = endpoint.adapter.get_next_page_cursor(&page);
            cursor = next_cursor.filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name, value.into()));
            if cursor.is_none() {
                break;
            }
        }
        tiny_sort::stable::sort_by(&mut models, |left, right| left.id.cmp(&right.id));
        models.dedup_by(|left, right| left.id == right.id);
        Ok(models)
    }

    pub(super) async fn fetch_page(&self, model: &Model, request: HttpRequest) -> Result<Value> {
        let mut response = self.send_request(model, request, &NoopObserver).await.map_err(|failure| failure.error)?;
        let body = response.read_body(limits::STREAM_EVENT_SIZE).await?;
        let body = String::from_utf8_lossy(&body);
        json::parse_value(&body).map_err(|_| create_format_error(model, body.trim()))
    }
}

fn parse_model_entry(entry: &Value) -> Option<ListedModel> {
    let contains_item = |array: &Value, item: &str| Some(array.as_array()?.iter().any(|element| element == item));
    if contains_item(&entry["supportedGenerationMethods"], "generateContent") == Some(false) {
        return None;
    }
    let find_string =
        |fields: &[&str]| fields.iter().find_map(|field| entry[field].as_str().filter(|text| !text.is_empty()));
    let find_token_count = |fields: &[&str]| {
        fields.iter().find_map(|field| u32::try_from(entry.pointer(field)?.as_u64()?).ok().filter(|&size| size > 0))
    };
    let id = find_string(&["id", "name"])?;
    let id = id.strip_prefix("models/").filter(|rest| !rest.ends_with(".gguf")).unwrap_or(id);
    let capabilities = &entry["capabilities"];
    Some(ListedModel {
        id: id.into(),
        name: find_string(&["display_name", "displayName", "name"]).unwrap_or(id).into(),
        context_window: find_token_count(&CONTEXT_WINDOW_POINTERS),
        max_output_tokens: find_token_count(&OUTPUT_LIMIT_POINTERS),
        vision: contains_item(&entry["architecture"]["input_modalities"], "image")
            .or(capabilities["vision"].as_bool())
            .or(capabilities["image_input"]["supported"].as_bool()),
        price: parse_price(&entry["pricing"]),
    })
}

/// OpenRouter reports dollars per token as strings, and a negative number for a variable price.
fn parse_price(pricing: &Value) -> Option<ModelPrice> {
    let parse_per_million = |field: &str| {
        let per_token: f64 = pricing[field].as_str()?.parse().ok()?;
        (per_token >= 0.0).then(|| (per_token * 1e12).round() / 1e6)
    };
    Some(ModelPrice {
        input: parse_per_million("prompt")?,
        output: parse_per_million("completion")?,
        cache_read: parse_per_million("input_cache_read"),
        cache_write: parse_per_million("input_cache_write"),
    })
}
