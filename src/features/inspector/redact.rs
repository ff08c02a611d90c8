//! Removes a model's secrets from a request and its response.

use super::{
    InspectedRequest, InspectedResponse,
    recorder::{RawResponse, TextExcerpt},
};
use crate::{
    domain::{
        Model,
        secrets::{self, MIN_CONTENT_SECRET_BYTES, MIN_SECRET_BYTES, REDACTION_MARKER},
    },
    host::HttpRequest,
    provider::redact_secrets,
};

const PUBLIC_HEADERS: [&str; 3] = ["content-type", "anthropic-version", "anthropic-dangerous-direct-browser-access"];
/// A response header whose name ends in one of these may hold a credential that the model's settings do not.
const CREDENTIAL_SUFFIXES: [&str; 6] = ["authorization", "cookie", "key", "secret", "session", "token"];

/// Retains only the URL parts and header values that are known to be public.
pub fn redact_request(model: &Model, request: &HttpRequest, is_truncated: bool) -> InspectedRequest {
    let redact_header = |(name, value): &(String, String)| {
        let is_public = PUBLIC_HEADERS.contains(&name.as_str()) && !model.headers.contains_key(name);
        (name.clone(), if is_public { value.clone() } else { REDACTION_MARKER.into() })
    };
    let body = String::from_utf8_lossy(request.body.as_deref().unwrap_or_default());
    InspectedRequest {
        method: request.method.clone(),
        url: secrets::redact_non_public_parts(&request.url, &model.api_model_name),
        headers: request.headers.iter().map(redact_header).collect(),
        body: redact_secrets(
            model,
            if is_truncated { body.trim_end_matches(is_token_char) } else { &body },
            MIN_CONTENT_SECRET_BYTES,
        ),
        is_truncated,
    }
}

pub fn redact_response(model: &Model, response: &RawResponse, has_failed: bool) -> InspectedResponse {
    let redact_header = |(name, value): &(String, String)| {
        let is_credential = CREDENTIAL_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
            || model.headers.keys().any(|secret_name| secret_name.eq_ignore_ascii_case(name));
        (
            redact_secrets(model, name, MIN_CONTENT_SECRET_BYTES),
            if is_credential { REDACTION_MARKER.into() } else { redact_secrets(model, value, MIN_SECRET_BYTES) },
        )
    };
    let redact_excerpt = |TextExcerpt { text, is_truncated }: &TextExcerpt| match is_truncated {
        true => redact_secrets(model, text.trim_end_matches(is_token_char), MIN_CONTENT_SECRET_BYTES) + "…",
        false => redact_secrets(model, text, MIN_CONTENT_SECRET_BYTES),
    };
    let is_web_page = response.headers.iter().any(|(name, value)| name == "content-type" && value.contains("html"));
    let is_unknown_path = matches!(response.status, 404 | 405) || response.status == 200 && has_failed && is_web_page;
    InspectedResponse {
        status: response.status,
        status_text: redact_secrets(model, &response.status_text, MIN_SECRET_BYTES),
        headers: response.headers.iter().map(redact_header).collect(),
        body: redact_secrets(
            model,
            &join_body(response),
            if has_failed { MIN_SECRET_BYTES } else { MIN_CONTENT_SECRET_BYTES },
        ),
        omitted_bytes: response.omitted_bytes,
        text: redact_excerpt(&response.text),
        thinking: redact_excerpt(&response.thinking),
        tool_calls: redact_excerpt(&response.tool_calls),
        unknown_url: is_unknown_path.then(|| secrets::redact_url_tokens(&response.url, &model.api_model_name)),
    }
}

fn join_body(RawResponse { body_head, body_tail, omitted_bytes, .. }: &RawResponse) -> String {
    if *omitted_bytes == 0 {
        return String::from_utf8_lossy_owned([&body_head[..], body_tail].concat());
    }
    let (head, tail) = (String::from_utf8_lossy(body_head), String::from_utf8_lossy(body_tail));
    format!("{}\n…\n{}", head.trim_end_matches(is_token_char), tail.trim_start_matches(is_token_char))
}

/// Truncation may split a secret, whose remainder would not be recognised, so a run of these characters is dropped at
/// each truncation point.
fn is_token_char(character: char) -> bool {
    character.is_ascii_graphic() && !"\"<>,".contains(character)
}
