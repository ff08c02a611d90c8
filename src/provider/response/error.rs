//! Classifies a provider's error. The result has the provider's message, the next step and a recovery action.

use super::{Recovery, RequestFailure};
use crate::domain::{Error, ErrorCode, Millis, Model, json, secrets, text};
use crate::provider::{
    client::parse_duration_ms, redact_secrets, request::TOOLS_UNSUPPORTED_PATTERNS, should_strip_origin,
};
use serde_json::Value;

const MAX_EXCERPT_CHARS: usize = 600;

// All patterns are lowercase substrings.
const CONTEXT_OVERFLOW_PATTERNS: &[&str] = &[
    "context_length_exceeded",
    "exceeds the context window",
    "prompt is too long",
    "exceed context limit",
    "exceeds the maximum number of tokens",
    "maximum context length",
    "maximum prompt length is",
    "reduce the length of the messages",
    "too large for model with",
    "exceed_context_size_error",
    "exceeds the available context size",
    "greater than the context length",
    "range of input length should be",
    "code=1261 ",
    "exceeded model token limit",
    "context window exceeds limit",
    "longer than the model's context length",
    "exceeds the maximum allowed input length",
    "exceeds the model's context window",
];
/// Text that precedes the size of the context window in an error message.
const CONTEXT_WINDOW_PREFIXES: &[&str] = &[
    "maximum context length is ",
    "maximum prompt length is ",
    "tokens > ",
    "tokens allowed (",
    "too large for model with ",
    "context size (",
    "input length should be [1, ",
    "model token limit: ",
    "context length (",
    "allowed input length of ",
    "(tpm): limit ",
];
const QUOTA_EXHAUSTED_PATTERNS: &[&str] = &[
    "insufficient_quota",
    "insufficient balance",
    "credit balance is too low",
    "billing_error",
    "spend limit",
    "api usage limits",
    "code=1113 ",
];
const INVALID_KEY_PATTERNS: &[&str] =
    &["api key not valid", "api key expired", "incorrect api key", "invalid api key", "invalid_api_key"];
/// llama.cpp returns these permanent errors with status 500.
const MISCONFIGURATION_PATTERNS: &[&str] = &["--jinja", "is not supported", "roles must alternate"];
/// The HTTP status that corresponds to an error inside a stream.
const STATUS_BY_ERROR_TYPE: &[(&str, u16)] = &[
    ("rate_limit", 429),
    ("insufficient_quota", 429),
    ("overloaded", 529),
    ("authentication_error", 401),
    ("permission_error", 403),
    ("server_error", 500),
    ("type=api_error", 500),
    ("timeout", 504),
];

pub struct ProviderError {
    status: Option<u16>,
    message: String,
    /// The code, type and message in lowercase, for pattern matching.
    search_text: String,
    /// The JSON object that contains the message.
    error: Value,
    is_html: bool,
}

impl ProviderError {
    /// `status` is `None` for an error inside a successful response.
    pub fn new(status: Option<u16>, body: &str) -> Self {
        let root = match json::parse_value(body) {
            Ok(Value::Array(items)) => items.into_iter().next().unwrap_or_default(),
            Ok(root) => root,
            Err(_) => Value::String(get_html_title(body).unwrap_or(body).into()),
        };
        let candidates = [&root["error"], &root["response"]["error"], &root["choices"][0]["error"]];
        let error = candidates.into_iter().find(|candidate| candidate.is_object()).unwrap_or(&root);
        let message_field =
            [&error["message"], &root["error"], &root["detail"]].into_iter().find(|field| !field.is_null());
        let mut message = to_plain_text(message_field.unwrap_or(&root));
        // OpenRouter puts the upstream provider's message in `metadata.raw`.
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
        // OpenAI may name the rejected field only in `param`.
        if let Some(field) = error["param"].as_str().filter(|field| !message.contains(field)) {
            message = format!("{} (in {field})", message.trim_end_matches('.'));
        }
        let search_text =
            format!("code={} type={} {message}", to_plain_text(&error["code"]), to_plain_text(&error["type"]))
                .to_ascii_lowercase();
        let status = status.or_else(|| {
            let mut status_codes =
                ["status_code", "code", "status"].iter().filter_map(|field| to_plain_text(&error[field]).parse().ok());
            let infer_status = || {
                STATUS_BY_ERROR_TYPE
                    .iter()
                    .find(|(error_type, _)| search_text.contains(error_type))
                    .map(|&(_, status)| status)
            };
            status_codes.find(|status| (400..600).contains(status)).or_else(infer_status)
        });
        Self { status, message, search_text, error: error.clone(), is_html: get_html_title(body).is_some() }
    }

    /// `retry_after_ms` is the delay that the response headers requested.
    pub fn to_failure(&self, model: &Model, retry_after_ms: Option<Millis>) -> RequestFailure {
        let (code, recovery, advice) = self.classify(model, retry_after_ms.or_else(|| self.find_retry_delay()));
        let summary = match self.status {
            Some(status) => format!("The provider answered {status}"),
            None => "The provider reported an error".into(),
        };
        let message = match create_excerpt(model, &self.message).trim_end_matches('.') {
            "" => format!("{summary}. {advice}"),
            message => format!("{summary}: {message}. {advice}"),
        };
        RequestFailure { error: Error { status: self.status, ..Error::new(code, message) }, recovery }
    }

    fn classify(&self, model: &Model, after_ms: Option<Millis>) -> (ErrorCode, Recovery, &'static str) {
        use ErrorCode::{ApiError, Auth, ContextTooLarge, RateLimit};
        let retry = Recovery::Retry { after_ms };
        let fail_permanently = |code, advice| (code, Recovery::None, advice);
        let request_compaction =
            |advice| (ContextTooLarge, Recovery::Compact { context_window: self.find_context_window() }, advice);
        let status = self.status.unwrap_or(400);
        match status {
            402 if after_ms.is_some() => (RateLimit, retry, "Try again later."),
            _ if status == 402 || self.matches_any(QUOTA_EXHAUSTED_PATTERNS) => fail_permanently(
                if status == 429 { RateLimit } else { ApiError },
                "The account's credit or quota is spent. Add to it, or choose another model.",
            ),
            // A request that alone exceeds the tokens-per-minute limit cannot succeed on a retry.
            413 | 429 if self.matches_any(&["request too large for"]) => {
                request_compaction("Send less, or raise the account's rate limit.")
            }
            429 if self.is_daily_quota() => {
                fail_permanently(RateLimit, "The day's quota is spent. Wait, or choose another model.")
            }
            429 => (RateLimit, retry, "Try again later."),
            _ if self.matches_any(CONTEXT_OVERFLOW_PATTERNS) => {
                request_compaction("Send less, or choose a model with a larger context window.")
            }
            413 => request_compaction("The request is too large. Send less text or smaller attachments."),
            _ if self.matches_any(TOOLS_UNSUPPORTED_PATTERNS) => {
                fail_permanently(ApiError, "Choose a model that can call tools, or give it none.")
            }
            403 | 407 | 451 if self.is_html => fail_permanently(
                ApiError,
                "That is a web page, so a proxy or firewall blocked the request. Check the network, any VPN and the base URL.",
            ),
            401 | 403 if self.matches_any(&["cors", "browser"]) => {
                fail_permanently(Auth, "It refuses calls from browsers. Ask the account's administrator to allow them.")
            }
            403 if (self.message.is_empty() || self.matches_any(&["origin"])) && should_strip_origin(model) => {
                fail_permanently(
                    Auth,
                    "The server seems to refuse the extension's Origin header. For Ollama, set \
                 OLLAMA_ORIGINS=chrome-extension://*,moz-extension://* and restart it.",
                )
            }
            401 | 403 if model.api_key.is_empty() => {
                fail_permanently(Auth, "Enter an API key in the model's settings.")
            }
            403 => fail_permanently(Auth, "Check that the API key may use this model."),
            _ if status == 401 || self.matches_any(INVALID_KEY_PATTERNS) => {
                fail_permanently(Auth, "Check the API key in the model's settings.")
            }
            404 | 405 => {
                fail_permanently(ApiError, "Check the base URL, the API format and the model's name in its settings.")
            }
            _ if self.matches_any(&["tool_use_failed"]) => {
                (ApiError, retry, "The model wrote a bad tool call. Try again.")
            }
            500 if self.matches_any(MISCONFIGURATION_PATTERNS) => {
                fail_permanently(ApiError, "Check how the server was started.")
            }
            408 | 409 | 500 | 502.. => (ApiError, retry, "Try again later."),
            _ => fail_permanently(ApiError, "Check the model's settings."),
        }
    }

    fn matches_any(&self, patterns: &[&str]) -> bool {
        patterns.iter().any(|pattern| self.search_text.contains(pattern))
    }

    fn find_context_window(&self) -> Option<u32> {
        let parse_after_prefix = |prefix: &&str| {
            self.search_text
                .split_once(prefix)?
                .1
                .split(|character: char| !character.is_ascii_digit())
                .next()?
                .parse()
                .ok()
        };
        to_plain_text(&self.error["n_ctx"])
            .parse()
            .ok()
            .or_else(|| CONTEXT_WINDOW_PREFIXES.iter().find_map(parse_after_prefix))
            .filter(|&size| size > 0)
    }

    fn iter_details(&self) -> impl Iterator<Item = &Value> {
        self.error["details"].as_array().into_iter().flatten()
    }

    fn find_retry_delay(&self) -> Option<Millis> {
        self.iter_details().find_map(|detail| parse_duration_ms(detail["retryDelay"].as_str()?))
    }

    /// Gemini reports a short `retryDelay` even for an exhausted daily quota.
    fn is_daily_quota(&self) -> bool {
        let mut violations = self.iter_details().filter_map(|detail| detail["violations"].as_array()).flatten();
        violations.any(|violation| violation["quotaId"].as_str().is_some_and(|id| id.contains("PerDay")))
    }
}

fn to_plain_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().into(),
        other => other.to_string(),
    }
}

fn get_html_title(body: &str) -> Option<&str> {
    let title = body.split_once("<title>").and_then(|(_, rest)| rest.split_once('<'));
    body.trim_start().starts_with('<').then(|| title.map_or("a web page", |(title, _)| title))
}

/// Prepares external text for an error message. Redaction precedes truncation, so no partial secret remains.
pub fn create_excerpt(model: &Model, raw_text: &str) -> String {
    text::truncate_with_ellipsis(&redact_secrets(model, raw_text, secrets::MIN_SECRET_BYTES), MAX_EXCERPT_CHARS)
}

/// The error for a 2xx response whose `body` is not in the model's API format.
pub fn create_format_error(model: &Model, body: &str) -> Error {
    let excerpt = text::truncate_with_ellipsis(&create_excerpt(model, get_html_title(body).unwrap_or(body)), 120);
    let description = if body.starts_with('<') { "a web page" } else { "something that Margay cannot read" };
    Error::api(format!(
        "The server answered with {description} ({excerpt}). Check the base URL and the API format in the model's settings."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::ApiFormat;
    use crate::provider::fixtures::{API_KEY, create_model};
    use serde_json::json;

    fn create_failure(status: u16, body: Value) -> RequestFailure {
        ProviderError::new(Some(status), &body.to_string()).to_failure(&create_model(ApiFormat::Openai), None)
    }

    #[test]
    fn the_message_is_extracted_from_every_error_shape() {
        let error_body = json!({ "error": { "message": "no" } });
        for body in [
            json!([error_body]),
            error_body,
            json!({ "error": "no" }),
            json!({ "message": "no" }),
            json!({ "detail": "no" }),
        ] {
            assert!(
                create_failure(404, body)
                    .error
                    .message
                    .starts_with("The provider answered 404: no. Check the base URL")
            );
        }
    }

    #[test]
    fn a_context_overflow_reports_the_window_size_if_present() {
        for (error, context_window) in [
            (json!({ "message": "prompt is too long: 210000 tokens > 200000 maximum" }), Some(200_000)),
            (json!({ "message": "This model's maximum context length is 4096 tokens." }), Some(4096)),
            (json!({ "type": "exceed_context_size_error", "n_ctx": 512 }), Some(512)),
            (json!({ "code": "1261", "message": "too long" }), None),
            (json!({ "message": "Your request exceeded model token limit: 262144" }), Some(262_144)),
            (json!({ "message": "invalid params, context window exceeds limit (2013)" }), None),
            (
                json!({ "message": "The input (900 tokens) is longer than the model's context length (800 tokens)." }),
                Some(800),
            ),
            (
                json!({ "message": "Input length 900 exceeds the maximum allowed input length of 800 tokens." }),
                Some(800),
            ),
            (json!({ "message": "Your input exceeds the model's context window." }), None),
        ] {
            assert_eq!(create_failure(400, json!({ "error": error })).recovery, Recovery::Compact { context_window });
        }
    }

    #[test]
    fn a_request_that_exceeds_a_size_limit_is_compacted() {
        let too_large_message =
            "Request too large for m in organization o on tokens per min (TPM): Limit 12000, Requested 14137.";
        for (status, message, recovery) in [
            (413, too_large_message, Recovery::Compact { context_window: Some(12_000) }),
            (429, too_large_message, Recovery::Compact { context_window: Some(12_000) }),
            (413, "Request exceeds the maximum allowed number of bytes.", Recovery::Compact { context_window: None }),
            (
                429,
                "Rate limit reached on tokens per min (TPM): Limit 12000, Used 9000",
                Recovery::Retry { after_ms: None },
            ),
        ] {
            assert_eq!(
                create_failure(status, json!({ "error": { "message": message } })).recovery,
                recovery,
                "{message}"
            );
        }
    }

    #[test]
    fn a_per_minute_quota_is_retried_and_a_daily_quota_is_not() {
        for (quota, recovery) in
            [("RequestsPerMinute", Recovery::Retry { after_ms: Some(1500) }), ("RequestsPerDay", Recovery::None)]
        {
            let details = json!([{ "violations": [{ "quotaId": quota }] }, { "retryDelay": "1.5s" }]);
            assert_eq!(
                create_failure(429, json!({ "error": { "message": "quota", "details": details } })).recovery,
                recovery
            );
        }
    }

    #[test]
    fn a_rejected_origin_is_not_reported_as_an_invalid_key() {
        let ollama = Model { base_url: "localhost:11434".into(), ..Model::default() };
        assert!(ProviderError::new(Some(403), "").to_failure(&ollama, None).error.message.contains("OLLAMA_ORIGINS"));
        let error = create_failure(401, json!({ "error": "CORS requests are not allowed" })).error;
        assert!(error.message.contains("CORS requests") && !error.message.contains("API key"));
        assert_eq!(create_failure(400, json!({ "error": "API key not valid" })).error.code, ErrorCode::Auth);
    }

    #[test]
    fn an_excerpt_contains_no_part_of_a_secret() {
        let model =
            Model { headers: [("X-Auth".into(), "Token t0ken".into())].into(), ..create_model(ApiFormat::Openai) };
        assert_eq!(create_excerpt(&model, "bad t0ken"), "bad [hidden]");
        assert!(!create_excerpt(&model, &("x".repeat(MAX_EXCERPT_CHARS - 5) + API_KEY)).contains("sk-"));
    }
}
