//! Validates a model's settings when they are saved.

use super::{api_key::parse_api_key, catalog::Catalog, endpoint, preset::Preset};
use crate::domain::{Error, Model, Result, json, secrets};
use crate::provider::formats::get_adapter;
use std::collections::BTreeMap;

const MIN_CONTEXT_WINDOW: u32 = 256;
/// Body fields that contain the history, or that response parsing depends on.
const RESERVED_FIELDS: [&str; 4] = ["messages", "input", "contents", "stream"];
/// Headers that `fetch` silently drops.
const FORBIDDEN_HEADERS: [&str; 9] = [
    "accept-encoding",
    "connection",
    "content-length",
    "cookie",
    "host",
    "origin",
    "referer",
    "te",
    "transfer-encoding",
];

/// Trims the fields of `model` and applies defaults. An error names the invalid field. `id` may be empty.
pub fn validate_model(mut model: Model, catalog: &Catalog) -> Result<Model> {
    for text in [&mut model.id, &mut model.name, &mut model.api_model_name, &mut model.api_key] {
        *text = text.trim().into();
    }
    model.preset = model.preset.map(|id| id.trim().to_ascii_lowercase()).filter(|id| !id.is_empty());
    if let Some(id) = model.preset.as_deref().filter(|id| Preset::find_by_id(id).is_none()) {
        return Err(Error::invalid_field("preset", format!("There is no preset \"{id}\". Choose one from the list.")));
    }
    let mut url = endpoint::parse_base_url(&model)?;
    extract_key_from_query(&mut url, &mut model.api_key);
    model.base_url = url.as_str().trim_end_matches('/').into();
    if model.api_model_name.is_empty() {
        return Err(Error::invalid_field("model", "Enter the model's name as its provider writes it."));
    }
    if model.name.is_empty() {
        model.name.clone_from(&model.api_model_name);
    }
    model.api_key = parse_api_key(&model.api_key)?;
    model.was_saved_with_key = (!model.api_key.is_empty()).then_some(true);
    model.headers = validate_headers(&model.headers)?;
    validate_extra_body(&model)?;
    model.detected = Some(catalog.detect_properties(&model));
    validate_numbers(&model)?;
    Ok(model)
}

/// Google's examples pass the API key as the `key` query parameter, which pages and backups would expose.
fn extract_key_from_query(url: &mut url::Url, api_key: &mut String) {
    let (keys, rest): (Vec<_>, Vec<_>) = url.query_pairs().into_owned().partition(|(name, _)| name == "key");
    let Some((_, key)) = keys.into_iter().next() else { return };
    if api_key.is_empty() {
        *api_key = key;
    }
    url.set_query(None);
    if !rest.is_empty() {
        url.query_pairs_mut().extend_pairs(rest);
    }
}

/// Whether a credential is absent, as after restoring a backup that was exported without secrets.
pub fn is_key_missing(model: &Model) -> bool {
    let vendor_requires_key = || {
        let is_vendor_host = |url| {
            Preset::resolve(&Model { preset: None, ..model.clone() }, &url).is_some_and(|preset| preset.needs_key)
        };
        model.headers.is_empty() && endpoint::parse_base_url(model).is_ok_and(is_vendor_host)
    };
    model.api_key.is_empty() && (model.was_saved_with_key == Some(true) || vendor_requires_key())
        || model.headers.values().any(String::is_empty)
        || secrets::has_omitted_tokens(&model.base_url)
}

pub fn validate_headers(headers: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
    let mut validated = BTreeMap::<String, String>::new();
    for (name, value) in headers {
        let (name, value) = (name.trim(), value.trim());
        let lowercase_name = name.to_ascii_lowercase();
        let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
        let message = if name.is_empty() || !name.bytes().all(is_token) {
            // The message omits `name`, which may be a whole pasted header line that contains a secret.
            "A header's name is empty or holds a space, a colon or the like. Use letters, digits and hyphens.".into()
        } else if FORBIDDEN_HEADERS.contains(&lowercase_name.as_str())
            || lowercase_name.starts_with("sec-")
            || lowercase_name.starts_with("proxy-")
        {
            format!("Only the browser can set the header {name}. Remove it.")
        } else if !value.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
            format!("The value of the header {name} must be ASCII text on one line. Copy it again.")
        } else if validated.keys().any(|existing| existing.eq_ignore_ascii_case(name)) {
            format!("The header {name} is given twice. Remove one.")
        } else {
            validated.insert(name.into(), value.into());
            continue;
        };
        return Err(Error::invalid_field("headers", message));
    }
    Ok(validated)
}

fn validate_extra_body(model: &Model) -> Result<()> {
    let mut reserved_fields = RESERVED_FIELDS.into_iter().chain([get_adapter(model.api_format).get_history_field()]);
    if let Some(field) = reserved_fields.find(|field| model.body.contains_key(*field)) {
        return Err(Error::invalid_field(
            "body",
            format!("Margay sets \"{field}\" itself. Remove it from the extra body."),
        ));
    }
    json::check_depth(&model.body.clone().into()).map_err(|error| Error::invalid_field("body", error.message))
}

fn validate_numbers(model: &Model) -> Result<()> {
    // A local server's detected window is only a default, or the size that it had at the last test.
    let known_window = model.context_window.or(model.get_properties().context_window.filter(|_| !model.is_local()));
    if model.context_window.is_some_and(|window| window < MIN_CONTEXT_WINDOW) {
        let message = format!("The context window must be at least {MIN_CONTEXT_WINDOW} tokens. Write 128k as 128000.");
        return Err(Error::invalid_field("contextWindow", message));
    }
    if model.max_output_tokens.is_some_and(|limit| limit == 0 || known_window.is_some_and(|window| limit > window)) {
        let message = "The output limit must be at least 1 and fit in the context window. Change it or leave it empty.";
        return Err(Error::invalid_field("maxOutputTokens", message));
    }
    let prices = model
        .price
        .iter()
        .flat_map(|price| [Some(price.input), Some(price.output), price.cache_read, price.cache_write]);
    if prices.flatten().any(|price| !price.is_finite() || price < 0.0) {
        return Err(Error::invalid_field("price", "A price must be zero or more, in US dollars per million tokens."));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn validate_with(overrides: Value) -> Result<Model> {
        let mut fields = json!({ "baseUrl": "x.example", "model": "gpt-4o" });
        fields.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        validate_model(serde_json::from_value(fields).unwrap(), &Catalog::default())
    }

    #[test]
    fn settings_are_normalized_and_defaults_applied() {
        let model =
            validate_with(json!({ "apiKey": " Bearer k1\n", "model": " gpt-4o ", "headers": { " X-A ": " b " } }))
                .unwrap();
        assert_eq!(
            [&*model.api_key, &model.name, &model.base_url, &model.headers["X-A"]],
            ["k1", "gpt-4o", "https://x.example", "b"]
        );
        assert_eq!((model.context_window, model.get_context_window()), (None, 128_000));
        let model = validate_with(json!({ "baseUrl": "x.example/v1?key=k2" })).unwrap();
        assert_eq!([model.api_key, model.base_url], ["k2", "https://x.example/v1"]);
        assert_eq!(validate_with(json!({ "baseUrl": "", "preset": "ollama" })).unwrap().get_context_window(), 4096);
        assert_eq!(
            validate_with(json!({ "baseUrl": "localhost:8080" })).unwrap().get_properties().context_window,
            None
        );
    }

    #[test]
    fn a_key_is_missing_once_it_is_blanked_or_if_the_vendor_requires_one() {
        let with_key = validate_with(json!({ "apiKey": "k1" })).unwrap();
        assert!(!is_key_missing(&with_key) && is_key_missing(&Model { api_key: String::new(), ..with_key }));
        for (settings, expected) in [
            (json!({}), false),
            (json!({ "preset": "openai" }), false),
            (json!({ "baseUrl": "https://api.openai.com/v1" }), true),
            (json!({ "baseUrl": "https://api.openai.com/v1", "headers": { "Authorization": "Bearer k1" } }), false),
            (json!({ "headers": { "X-Token": "" } }), true),
            (json!({ "baseUrl": "https://x.example/.../v1" }), true),
        ] {
            assert_eq!(is_key_missing(&validate_with(settings.clone()).unwrap()), expected, "{settings}");
        }
    }

    #[test]
    fn a_validation_error_names_its_field_and_contains_no_secret() {
        for (field, value) in [
            ("baseUrl", json!("ftp://x.example")),
            ("baseUrl", json!("https://me:SECRET@x.example")),
            ("preset", json!("nobody")),
            ("model", json!(" ")),
            ("apiKey", json!("SECRET…")),
            ("headers", json!({ "X-Key: SECRET": "" })),
            ("headers", json!({ "X-Key": "SECRET\r\nHost: a" })),
            ("headers", json!({ "Origin": "a" })),
            ("headers", json!({ "a": "1", "A": "2" })),
            ("body", json!({ "messages": [] })),
            ("contextWindow", json!(128)),
            ("maxOutputTokens", json!(0)),
            ("price", json!({ "input": -1, "output": 1 })),
        ] {
            let error = validate_with(json!({ field: value })).err().unwrap();
            assert!(!error.message.contains("SECRET"));
            assert_eq!(error.extra_properties.unwrap()["field"], field);
        }
    }
}
