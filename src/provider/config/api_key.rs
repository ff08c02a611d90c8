//! Extracts an API key or token from the text that a user pasted.

use crate::domain::{Error, Result};

const QUOTE_PAIRS: [(char, char); 7] =
    [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’'), ('„', '“'), ('「', '」')];
/// Shell commands that assign a variable, and the HTTP authentication scheme.
const KEY_PREFIXES: [&str; 4] = ["export ", "set ", "$env:", "bearer "];
const NAME_SUFFIXES: [&str; 4] = ["key", "token", "secret", "authorization"];

/// Accepts a bare key, a quoted one, a line of a shell script, `.env`, JSON or YAML file, and an HTTP header.
/// Returns an empty key for blank input.
pub fn parse_api_key(input: &str) -> Result<String> {
    let mut key = trim_padding(input);
    let is_blank = key.is_empty();
    while let Some(inner) = strip_wrapper(key) {
        key = trim_padding(inner);
    }
    let message = if key.is_empty() && !is_blank {
        "The pasted text has a name or quotes but no API key. Copy it again."
    } else if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        "The API key holds a space, a line break or a character that no key has. Copy it again."
    } else {
        return Ok(key.into());
    };
    Err(Error::invalid_field("apiKey", message))
}

/// Web pages and editors add zero-width characters to copied text.
fn trim_padding(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}'))
}

/// Removes the outermost layer of syntax, if there is one.
fn strip_wrapper(text: &str) -> Option<&str> {
    let strip_prefix = |prefix: &&str| {
        text.split_at_checked(prefix.len())
            .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
            .map(|(_, rest)| rest)
    };
    KEY_PREFIXES.iter().find_map(strip_prefix).or_else(|| strip_name(text)).or_else(|| strip_quotes(text))
}

fn strip_quotes(text: &str) -> Option<&str> {
    let statement = text.strip_suffix([',', ';']).unwrap_or(text);
    QUOTE_PAIRS.iter().find_map(|&(open, close)| statement.strip_prefix(open)?.strip_suffix(close))
}

/// The value of `NAME=value` or `name: value`. Keys such as `id:secret` and padded Base64 have no such name.
fn strip_name(text: &str) -> Option<&str> {
    let is_name_char = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    let unquoted = text.strip_prefix(['"', '\'']).unwrap_or(text);
    let (name, rest) = unquoted.split_at(unquoted.find(|character| !is_name_char(character))?);
    let rest = if unquoted.len() < text.len() { rest.strip_prefix(['"', '\''])? } else { rest }.trim_start();
    let value = rest
        .strip_prefix('=')
        .or_else(|| rest.strip_prefix(':').filter(|value| value.starts_with([' ', '"', '\''])))?;
    let is_variable = name.contains('_') && !name.contains(|character: char| character.is_ascii_lowercase());
    let lowercase_name = name.to_ascii_lowercase();
    let is_key_name = NAME_SUFFIXES.iter().any(|suffix| lowercase_name.ends_with(suffix));
    let is_padding = value.bytes().all(|byte| byte == b'=');
    (if is_padding { is_variable && is_key_name } else { is_variable || is_key_name }).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::parse_api_key;

    #[test]
    fn a_key_is_extracted_from_the_syntax_around_it() {
        for input in [
            " sk-a_1\r\n",
            "\u{feff}sk-a_1\u{200b}",
            "\"sk-a_1\"",
            "'sk-a_1'",
            "`sk-a_1`",
            "“sk-a_1”",
            "OPENAI_API_KEY=sk-a_1",
            "GITHUB_PAT = 'sk-a_1'",
            "export OPENAI_API_KEY=\"sk-a_1\";",
            "set \"TAVILY_API_KEY=sk-a_1\"",
            "$Env:BRAVE_API_KEY = \"sk-a_1\"",
            "api_key=\"sk-a_1\",",
            "\"apiKey\": \"sk-a_1\",",
            "\"apiKey\":\"sk-a_1\"",
            "x-api-key: sk-a_1",
            "bearer sk-a_1",
            "\"Authorization: Bearer sk-a_1\"",
        ] {
            assert_eq!(parse_api_key(input).unwrap(), "sk-a_1", "{input}");
        }
    }

    #[test]
    fn a_key_that_resembles_syntax_is_unchanged() {
        for key in ["", "QUJD==", "AB_CD=", "abckey=", "id:secret", "mykey:secret", "a=b", "it's", "settings", "ab.cd;"]
        {
            assert_eq!(parse_api_key(key).unwrap(), key);
        }
    }

    #[test]
    fn text_with_no_key_or_two_keys_is_rejected() {
        for (input, cause) in [("OPENAI_API_KEY=", "no API key"), ("\"\"", "no API key"), ("A_KEY=a\nB_KEY=b", "line")]
        {
            assert!(parse_api_key(input).unwrap_err().message.contains(cause), "{input}");
        }
    }
}
