//! Parses the rate limit headers of a response. Delays are in milliseconds.

use crate::domain::Millis;
use crate::host::HttpResponse;
use std::time::{SystemTime, UNIX_EPOCH};

/// Pairs of header names: the remaining quota, and its reset time.
const QUOTA_HEADERS: [(&str, &str); 8] = [
    ("x-ratelimit-remaining-requests", "x-ratelimit-reset-requests"),
    ("x-ratelimit-remaining-tokens", "x-ratelimit-reset-tokens"),
    ("anthropic-ratelimit-requests-remaining", "anthropic-ratelimit-requests-reset"),
    ("anthropic-ratelimit-tokens-remaining", "anthropic-ratelimit-tokens-reset"),
    ("anthropic-ratelimit-input-tokens-remaining", "anthropic-ratelimit-input-tokens-reset"),
    ("anthropic-ratelimit-output-tokens-remaining", "anthropic-ratelimit-output-tokens-reset"),
    ("x-ratelimit-remaining", "x-ratelimit-reset"),
    ("ratelimit-remaining", "ratelimit-reset"),
];

/// The delay that an error response requests.
pub fn get_retry_delay(response: &HttpResponse, now: Millis) -> Option<Millis> {
    let delay_ms = response.get_header("retry-after-ms").and_then(|text| Some(parse_number(text)?.ceil() as Millis));
    delay_ms
        .or_else(|| parse_delay_header(response, "retry-after", now))
        .or_else(|| get_quota_reset_delay(response, now))
}

/// The delay until every exhausted quota is reset.
pub fn get_quota_reset_delay(response: &HttpResponse, now: Millis) -> Option<Millis> {
    let exhausted = QUOTA_HEADERS
        .iter()
        .filter(|(remaining, _)| response.get_header(remaining).and_then(parse_number) == Some(0.0));
    exhausted.filter_map(|(_, reset)| parse_delay_header(response, reset, now)).max()
}

/// Parses a number of seconds, or a duration with units such as `1m30s`.
pub fn parse_duration_ms(text: &str) -> Option<Millis> {
    let seconds = parse_number(text).or_else(|| Some(humantime::parse_duration(text).ok()?.as_secs_f64()))?;
    Some((seconds * 1000.0).round() as Millis)
}

/// Parses a header whose value is a duration or a timestamp.
fn parse_delay_header(response: &HttpResponse, header: &str, now: Millis) -> Option<Millis> {
    let text = response.get_header(header)?.trim();
    let timestamp = match parse_number(text) {
        Some(milliseconds @ 1e12..) => Some(milliseconds as Millis),
        Some(seconds @ 1e9..) => Some((seconds * 1000.0) as Millis),
        _ => parse_timestamp(text),
    };
    let Some(timestamp) = timestamp else { return parse_duration_ms(text) };
    // Uses the server's clock if the skew exceeds what the precision of the `Date` header explains.
    let server_time =
        response.get_header("date").and_then(parse_timestamp).filter(|server_time| server_time.abs_diff(now) > 2000);
    Some(timestamp.saturating_sub(server_time.unwrap_or(now)))
}

fn parse_number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

fn parse_timestamp(text: &str) -> Option<Millis> {
    let timestamp: SystemTime = httpdate::parse_http_date(text).ok().or_else(|| humantime::parse_rfc3339(text).ok())?;
    Some(timestamp.duration_since(UNIX_EPOCH).ok()?.as_millis() as Millis)
}
