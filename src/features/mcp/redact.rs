//! Redacts a server's tokens, header values and URL secrets from its results and error messages.

use super::McpServer;
use crate::domain::{
    secrets::{self, MIN_CONTENT_SECRET_BYTES, MIN_SECRET_BYTES, SecretRedactor},
    text,
};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use std::mem::take;

const CREDENTIAL_SUFFIXES: [&str; 12] = [
    "auth",
    "authorization",
    "credential",
    "key",
    "pass",
    "password",
    "pin",
    "secret",
    "session",
    "sig",
    "signature",
    "token",
];
/// Values with these names look random, but are resource ids that the model must read and pass back.
const RESOURCE_ID_KEYWORDS: [&str; 7] = ["account", "org", "project", "repo", "team", "tenant", "workspace"];

/// Redacts and truncates an error `message` from the server or its authorization server.
pub fn format_error(server: &McpServer, oauth_secrets: &[String], message: &str) -> String {
    let redactor = SecretRedactor::new(&collect_secrets(server, oauth_secrets, |_, _| true), MIN_SECRET_BYTES);
    text::truncate_with_ellipsis(redactor.redact(message.into()).trim(), 300)
}

/// Redacts credentials only. Settings such as `?tools=web_search` or `/microsoft/TypeScript` also occur as ordinary
/// text in results.
pub fn redact_result(server: &McpServer, oauth_secrets: &[String], result: &mut Value) {
    redact_value(
        result,
        &SecretRedactor::new(&collect_secrets(server, oauth_secrets, is_credential), MIN_CONTENT_SECRET_BYTES),
    );
}

/// Returns the tokens, and the URL and header values for which `is_secret(name, value)` is true.
fn collect_secrets<'a>(
    server: &'a McpServer,
    oauth_secrets: &'a [String],
    is_secret: fn(&str, &str) -> bool,
) -> Vec<&'a str> {
    let mut named_values = secrets::extract_url_tokens(&server.url, "");
    named_values.extend(server.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    let secret_entries = named_values.into_iter().filter(|(name, value)| is_secret(name, value));
    secret_entries
        .map(|(_, value)| value)
        .chain([server.api_key.as_str()])
        .chain(oauth_secrets.iter().map(String::as_str))
        .collect()
}

fn is_credential(name: &str, value: &str) -> bool {
    let (name, value) = (name.to_ascii_lowercase(), percent_decode_str(value).decode_utf8_lossy());
    let has_credential_name =
        split_tokens(&name).any(|word| CREDENTIAL_SUFFIXES.iter().any(|suffix| word.ends_with(suffix)));
    has_credential_name
        || !RESOURCE_ID_KEYWORDS.iter().any(|keyword| name.contains(keyword))
            && split_tokens(&value).any(is_random_token)
}

fn split_tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric())
}

/// False for tokens such as `modelcontextprotocol`, `listPullRequests`, `API`, `i18next` and `2025`.
fn is_random_token(token: &str) -> bool {
    let mut numbers = token.split(|character: char| !character.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let uppercase_count = token.bytes().filter(u8::is_ascii_uppercase).count();
    numbers.next().is_some_and(|digits| digits.len() > 4)
        || numbers.next().is_some()
        || token.len() > 4 && uppercase_count * 3 > token.len()
        || token.split(|character: char| character.is_ascii_uppercase()).any(|word| word.len() >= 24)
}

fn redact_value(value: &mut Value, secrets: &SecretRedactor) {
    match value {
        Value::String(text) => *text = secrets.redact(take(text)),
        Value::Number(number) => {
            let redacted = secrets.redact(number.to_string());
            if redacted.contains(secrets::REDACTION_MARKER) {
                *value = redacted.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact_value(item, secrets)),
        Value::Object(fields) => {
            for (key, mut field) in take(fields) {
                redact_value(&mut field, secrets);
                fields.insert(secrets.redact(key), field);
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::is_credential;

    #[test]
    fn credentials_are_detected_by_name_or_random_value() {
        for (name, value) in [
            ("exaApiKey", "plain-words"),
            ("X-Team-Token", "plain-words"),
            ("X-Secret-Phrase", "plain-words"),
            ("X-Team-Key-V2", "plain-words"),
            ("", "550e8400-e29b-41d4-a716-446655440000"),
            ("", "abcdefghijklmnopqrstuvwx"),
            ("code", "qXzTbRwK"),
            ("x-a", "12345678901"),
        ] {
            assert!(is_credential(name, value), "{name}: {value}");
        }
        for (name, value) in [
            ("", "TypeScript"),
            ("", "react-i18next"),
            ("", "modelcontextprotocol"),
            ("root", "%2Fhome%2Fme%2Fnotes"),
            ("X-MCP-Tools", "createPullRequestReviewComment"),
            ("tools", "web_search,crawling"),
            ("keywords", "javascript"),
            ("author", "Someone Else"),
            ("project_ref", "a1b2c3d4e5"),
            ("X-Region", "us-east-1"),
            ("Accept", "application/json, text/event-stream"),
            ("MCP-Protocol-Version", "2025-06-18"),
        ] {
            assert!(!is_credential(name, value), "{name}: {value}");
        }
    }
}
