//! Redacts a model's secrets: its API key, its header values, and the tokens in its base URL.

use crate::domain::{
    Model,
    secrets::{self, SecretRedactor},
};

pub fn redact_secrets(model: &Model, text: &str, min_length: usize) -> String {
    let mut known_secrets: Vec<_> = secrets::extract_url_tokens(&model.base_url, &model.api_model_name)
        .into_iter()
        .map(|(_, token)| token)
        .collect();
    known_secrets.extend(model.headers.values().chain([&model.api_key]).map(String::as_str));
    SecretRedactor::new(&known_secrets, min_length).redact(text.into())
}
