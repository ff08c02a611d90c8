//! Detects access tokens in URLs, and redacts secrets from text.
//!
//! `model_name` is the name of the model that a URL serves, or empty. Some APIs include it in the path.

use super::json;
use percent_encoding::percent_decode_str;

pub const REDACTION_MARKER: &str = "[hidden]";
/// Replaces a token where the result must remain a valid URL.
const OMISSION_MARKER: &str = "...";
/// Shorter values are not treated as secrets, because replacing them would corrupt unrelated text.
pub const MIN_SECRET_BYTES: usize = 4;
/// The minimum length for content other than error messages, where a shorter value could match any word or number.
pub const MIN_CONTENT_SECRET_BYTES: usize = 8;
/// A path segment of at least this length is treated as a token, even if it has only lowercase letters.
const MIN_LONG_TOKEN_CHARS: usize = 20;
const PUBLIC_PARAMETERS: [&str; 2] = ["alt", "api-version"];
const PUBLIC_SEGMENTS: [&str; 14] = [
    "",
    "api",
    "openai",
    "anthropic",
    "gemini",
    "compatible-mode",
    "paas",
    "deployments",
    "chat",
    "completions",
    "messages",
    "responses",
    "models",
    "tunedModels",
];

/// Replaces each token in `url` with "...". Short lowercase path segments are retained, so that most URLs still work.
pub fn omit_url_tokens(url: &str, model_name: &str) -> String {
    rewrite_url(url, &|segment| is_token(segment, model_name), &mut |_, _| OMISSION_MARKER)
}

/// For display: redacts every path segment except known API segments, versions and `model_name`.
pub fn redact_non_public_parts(url: &str, model_name: &str) -> String {
    rewrite_url(url, &|segment| !is_public_segment(segment, model_name), &mut |_, _| REDACTION_MARKER)
}

/// For display of a `url` that may be mistyped: retains lowercase words and segments shorter than `MIN_SECRET_BYTES`.
pub fn redact_url_tokens(url: &str, model_name: &str) -> String {
    rewrite_url(url, &|segment| segment.len() >= MIN_SECRET_BYTES && is_token(segment, model_name), &mut |_, _| {
        REDACTION_MARKER
    })
}

/// Whether [`omit_url_tokens`] has replaced a token in `url`.
pub fn has_omitted_tokens(url: &str) -> bool {
    url.split(['/', '?', '&', '=']).any(|part| part == OMISSION_MARKER)
}

/// Returns the tokens that [`omit_url_tokens`] replaces, as `(parameter name, token)`. The name may be empty.
pub fn extract_url_tokens<'a>(url: &'a str, model_name: &str) -> Vec<(&'a str, &'a str)> {
    let mut tokens = Vec::new();
    rewrite_url(url, &|segment| is_token(segment, model_name), &mut |name, token| {
        tokens.push((name, token));
        OMISSION_MARKER
    });
    tokens
}

/// Redacts a set of secrets, in each encoding in which a server may echo them.
pub struct SecretRedactor(Vec<String>);

impl SecretRedactor {
    /// Ignores variants of `secrets` that are shorter than `min_bytes`.
    pub fn new(secrets: &[&str], min_bytes: usize) -> Self {
        let mut variants = Vec::new();
        for secret in secrets {
            // Without a scheme such as "Bearer".
            let without_scheme = secret.rsplit(' ').next().unwrap_or_default();
            for unescaped in [secret, without_scheme, &percent_decode_str(without_scheme).decode_utf8_lossy()] {
                if unescaped.len() >= min_bytes {
                    let json_escaped = &json::escape_string(unescaped);
                    // PHP escapes slashes too.
                    for variant in [unescaped, json_escaped, &json_escaped.replace('/', "\\/")] {
                        if !variants.iter().any(|existing| existing == variant) {
                            variants.push(variant.to_owned());
                        }
                    }
                }
            }
        }
        // Longest first, because one secret may contain another.
        tiny_sort::stable::sort_by_key(&mut variants, |variant: &String| usize::MAX - variant.len());
        Self(variants)
    }

    pub fn redact(&self, mut text: String) -> String {
        for secret in &self.0 {
            if text.contains(secret.as_str()) {
                text = text.replace(secret.as_str(), REDACTION_MARKER);
            }
        }
        text
    }
}

/// Replaces the user info, the secret path segments, the query values and the fragment of `url`.
fn rewrite_url<'a>(
    url: &'a str,
    is_secret: &dyn Fn(&str) -> bool,
    replace: &mut dyn FnMut(&'a str, &'a str) -> &'static str,
) -> String {
    let split_optional =
        |text: &'a str, delimiter| text.split_once(delimiter).map_or((text, None), |(head, tail)| (head, Some(tail)));
    let (url, fragment) = split_optional(url, '#');
    let (before_query, query) = split_optional(url, '?');
    let (scheme, after_scheme) = before_query.split_at(before_query.find("://").map_or(0, |index| index + "://".len()));
    let (authority, path) = split_optional(after_scheme, '/');
    let mut output = match authority.rsplit_once('@') {
        Some((user_info, host)) => format!("{scheme}{}@{host}", replace("password", user_info)),
        None => format!("{scheme}{authority}"),
    };
    for segment in path.into_iter().flat_map(|path| path.split('/')) {
        output.extend(["/", if is_secret(segment) { replace("", segment) } else { segment }]);
    }
    for (index, pair) in query.into_iter().flat_map(|query| query.split('&')).enumerate() {
        output.push(if index == 0 { '?' } else { '&' });
        // A token without a parameter name may end in base64 padding.
        match pair.split_once('=').filter(|(_, value)| value.contains(|c| c != '=')) {
            Some((name, _)) if PUBLIC_PARAMETERS.contains(&name) => output.push_str(pair),
            Some((name, value)) => output.extend([name, "=", replace(name, value)]),
            None if pair.is_empty() => {}
            None => output.push_str(replace("", pair)),
        }
    }
    if let Some(fragment) = fragment {
        output.extend(["#", replace("", fragment)]);
    }
    output
}

fn is_token(segment: &str, model_name: &str) -> bool {
    let is_word = segment.len() < MIN_LONG_TOKEN_CHARS
        && !segment.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
    !is_word && !is_public_segment(segment, model_name)
}

fn is_public_segment(segment: &str, model_name: &str) -> bool {
    let name = segment.trim_suffix(":streamGenerateContent");
    let has_known_stage = |version: &str| matches!(version.get(1..), Some("" | "alpha" | "beta"));
    let is_version =
        name.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric) && has_known_stage(rest));
    is_version || PUBLIC_SEGMENTS.contains(&name) || model_name.split('/').any(|part| part == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn omit_url_tokens_replaces_only_tokens() {
        for (url, expected) in [
            ("https://a.test/Ab3x/inference/v1", "https://a.test/.../inference/v1"),
            ("https://a.test/abcdefghijklmnopqrst/", "https://a.test/.../"),
            ("https://a.test?bare&cGFk==&sig=x&api-version=1", "https://a.test?...&...&sig=...&api-version=1"),
            ("https://me:pw@a.test/mcp#key", "https://...@a.test/mcp#..."),
        ] {
            assert_eq!(omit_url_tokens(url, ""), expected);
        }
        for url in ["", "brave", "http://localhost:11434", "https://a.test/openai/deployments/gpt-4o"] {
            assert_eq!(omit_url_tokens(url, "gpt-4o"), url);
        }
    }

    #[test]
    fn extract_url_tokens_returns_parameter_names() {
        let tokens = extract_url_tokens("https://me:pw@a.test/Ab3x/mcp?key=short&bare", "");
        assert_eq!(tokens, [("password", "me:pw"), ("", "Ab3x"), ("key", "short"), ("", "bare")]);
    }

    #[test]
    fn redact_matches_encoded_variants_of_a_secret() {
        let secrets = SecretRedactor::new(&["Bearer ab/cd", r#"q"uote"#, "x%2By%3D"], MIN_SECRET_BYTES);
        for variant in ["Bearer ab/cd", "ab/cd", r"ab\/cd", r#"q\"uote"#, "x%2By%3D", "x+y="] {
            assert_eq!(secrets.redact(format!("<{variant}>")), "<[hidden]>");
        }
    }
}
