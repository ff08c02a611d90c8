//! JSON serialization and parsing, with a nesting limit and repair of lone surrogates.

use super::{Error, Result, limits, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use std::borrow::Cow;

/// The length of one `\uXXXX` escape.
pub const UNICODE_ESCAPE_BYTES: usize = r"\ud83d".len();

pub fn to_string(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("Margay's types have string keys and no failing serialisers")
}

/// Returns `text` as a JSON string literal, without the enclosing quotes.
pub fn escape_string(text: &str) -> String {
    let quoted = to_string(text);
    quoted[1..quoted.len() - 1].into()
}

pub fn to_raw_value(value: &(impl Serialize + ?Sized)) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("Margay's types have string keys and no failing serialisers")
}

/// Deserializes JSON that a script or page sent. An error names the invalid field.
pub fn parse_caller_input<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| create_argument_error(text, &error))
}

/// Finds the field from the error's column. `serde_path_to_error` would add 114 KB to the main WASM part, because it
/// instantiates a second deserializer for each type.
fn create_argument_error(text: &str, error: &serde_json::Error) -> Error {
    let description = error.to_string();
    let reason = description.rsplit_once(" at line ").map_or(description.as_str(), |(reason, _)| reason);
    if reason.starts_with("recursion limit") {
        return create_depth_error();
    }
    // Callers send one line, so the column is an offset, and the last key before it is the field.
    let parsed_prefix = text::truncate_to_bytes(text, error.column());
    let key_end = parsed_prefix
        .rmatch_indices("\":")
        .map(|(offset, _)| offset)
        .find(|&offset| !parsed_prefix[..offset].ends_with('\\'));
    let field = key_end
        .and_then(|end| parsed_prefix[..end].rsplit('"').next())
        .filter(|_| !reason.starts_with("missing field"));
    let reason = text::truncate_with_ellipsis(reason, 300);
    match field {
        Some(field) => Error::invalid_field(field, format!("Invalid value for \"{field}\": {reason}.")),
        None => Error::invalid(format!("Invalid argument: {reason}.")).with_status(400),
    }
}

/// Parses untrusted JSON, and enforces the nesting limit. A lone surrogate becomes U+FFFD.
pub fn parse_value(text: &str) -> Result<Value> {
    parse_value_strict(text).or_else(|error| match to_well_formed(text) {
        Cow::Owned(repaired) => parse_value_strict(&repaired),
        Cow::Borrowed(_) => Err(error),
    })
}

/// Like [`parse_value`], but rejects lone surrogates. Use it for `text` that is forwarded verbatim to another parser.
pub fn parse_value_strict(text: &str) -> Result<Value> {
    check_nesting(text)?;
    serde_json::from_str(text).map_err(|error| Error::invalid(format!("This is not valid JSON: {error}.")))
}

/// Replaces escaped lone surrogates with U+FFFD. JavaScript produces them when it slices a string, and serde rejects
/// them.
pub fn to_well_formed(json: &str) -> Cow<'_, str> {
    replace_lone_surrogates(json, &mut |_, _| char::REPLACEMENT_CHARACTER.into())
}

/// Replaces each escaped lone surrogate with the result of `replace`, which receives its code unit and byte offset.
pub fn replace_lone_surrogates<'a>(json: &'a str, replace: &mut dyn FnMut(u16, usize) -> String) -> Cow<'a, str> {
    let read_code_unit = |offset: usize| {
        u16::from_str_radix(json.get(offset..offset + UNICODE_ESCAPE_BYTES)?.strip_prefix(r"\u")?, 16).ok()
    };
    let (mut repaired, mut copied_end, mut next_offset) = (String::new(), 0, 0);
    for offset in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if offset < next_offset {
            continue;
        }
        next_offset = offset + 2;
        match read_code_unit(offset) {
            Some(0xD800..=0xDBFF) if matches!(read_code_unit(offset + UNICODE_ESCAPE_BYTES), Some(0xDC00..=0xDFFF)) => {
                next_offset = offset + 2 * UNICODE_ESCAPE_BYTES
            }
            Some(surrogate @ 0xD800..=0xDFFF) => {
                repaired.push_str(&json[copied_end..offset]);
                repaired.push_str(&replace(surrogate, offset));
                copied_end = offset + UNICODE_ESCAPE_BYTES;
            }
            _ => {}
        }
    }
    if copied_end == 0 { json.into() } else { (repaired + &json[copied_end..]).into() }
}

pub fn check_depth(value: &Value) -> Result<()> {
    check_nesting(&to_string(value))
}

/// Scans the JSON text, because serde does not count the depth of skipped or raw fields.
pub fn check_nesting(json: &str) -> Result<()> {
    let bytes = json.as_bytes();
    if bytes.len() <= 2 * limits::MAX_JSON_DEPTH
        || memchr::memchr2_iter(b'{', b'[', bytes).nth(limits::MAX_JSON_DEPTH).is_none()
    {
        return Ok(());
    }
    let (mut depth, mut is_in_string, mut is_escaped) = (0_usize, false, false);
    for byte in bytes {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b'{' | b'[' if depth == limits::MAX_JSON_DEPTH => return Err(create_depth_error()),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

fn create_depth_error() -> Error {
    Error::invalid(format!("JSON may be nested at most {} levels deep. Flatten it.", limits::MAX_JSON_DEPTH))
}

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lone_surrogate_parses_as_replacement_character() {
        let text = r#"{"\udc00": ["cut \ud83d", "\ude00 on", "\ud83d\ud83d\ude00", "\\ud83d"]}"#;
        let expected = serde_json::json!({ "\u{fffd}": ["cut \u{fffd}", "\u{fffd} on", "\u{fffd}😀", r"\ud83d"] });
        assert_eq!(super::parse_value(text), Ok(expected));
        assert!(super::parse_value_strict(text).is_err());
        assert!(super::parse_value(r#"["\ud83d""#).is_err());
    }

    #[test]
    fn nesting_is_limited_to_100_levels() {
        let parse_nested = |depth: usize| super::parse_value(&("[".repeat(depth) + &"]".repeat(depth)));
        assert!(parse_nested(100).is_ok());
        for depth in [101, 100_000] {
            assert!(parse_nested(depth).unwrap_err().message.contains("100 levels"));
        }
    }
}
