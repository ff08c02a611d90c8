//! Parses, compiles and escapes templates with `{{key}}` placeholders.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::domain::{Result, limits};

/// The escape sequence that compiles to a literal `{{`.
const ESCAPED_OPENING_BRACES: &str = r#"{{"{{"}}"#;
pub const MAX_KEY_CHARS: usize = 64;

pub fn is_key(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_key_char) && text.chars().count() <= MAX_KEY_CHARS
}

pub fn is_key_char(c: char) -> bool {
    // Combining accents, joiners and the marks of South and South-East Asian scripts occur in words, but are not
    // alphabetic.
    let is_combining_mark =
        matches!(c, '\u{300}'..='\u{36F}' | '\u{900}'..='\u{109F}' | '\u{1780}'..='\u{17DD}' | '\u{200C}' | '\u{200D}');
    c.is_alphanumeric() || c == '_' || c == '-' || is_combining_mark
}

/// Returns each placeholder's byte range and key. The key is `None` for [`ESCAPED_OPENING_BRACES`].
fn find_placeholders(template: &str) -> impl Iterator<Item = (Range<usize>, Option<&str>)> {
    template.match_indices('{').filter_map(|(start, _)| {
        if template[start..].starts_with(ESCAPED_OPENING_BRACES) {
            return Some((start..start + ESCAPED_OPENING_BRACES.len(), None));
        }
        parse_placeholder(&template[start..]).map(|(key, length)| (start..start + length, Some(key)))
    })
}

/// The key and the length of the placeholder that `text` starts with.
pub fn parse_placeholder(text: &str) -> Option<(&str, usize)> {
    let inner = text.strip_prefix("{{")?.trim_start();
    let after_key = inner.trim_start_matches(is_key_char);
    let key = &inner[..inner.len() - after_key.len()];
    let rest = after_key.trim_start().strip_prefix("}}")?;
    is_key(key).then_some((key, text.len() - rest.len()))
}

/// Returns the distinct keys of `template`, in order of first use.
pub fn list_keys(template: &str) -> Vec<&str> {
    let mut seen_keys = BTreeSet::new();
    find_placeholders(template).filter_map(|(_, key)| key).filter(|key| seen_keys.insert(*key)).collect()
}

/// Substitutes `values` in one pass, so placeholders inside a value are not expanded. A placeholder without a value
/// remains unchanged.
pub fn compile_template(template: &str, values: &BTreeMap<&str, String>) -> Result<String> {
    let mut output = String::new();
    let mut copied_end = 0;
    for (range, key) in find_placeholders(template) {
        let Some(value) = key.map_or(Some("{{"), |key| values.get(key).map(String::as_str)) else { continue };
        limits::MESSAGE_TEXT_SIZE.check(output.len() + value.len())?;
        output.push_str(&template[copied_end..range.start]);
        output.push_str(value);
        copied_end = range.end;
    }
    Ok(output + &template[copied_end..])
}

/// Returns a template that compiles to exactly `text`.
pub fn escape_placeholders(text: &str) -> String {
    let mut output = String::new();
    let mut copied_end = 0;
    for (range, _) in find_placeholders(text) {
        output.push_str(&text[copied_end..range.start]);
        output.push_str(ESCAPED_OPENING_BRACES);
        copied_end = range.start + "{{".len();
    }
    output + &text[copied_end..]
}
