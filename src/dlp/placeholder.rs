//! Formats and parses placeholders, which have the form `[LABEL_12]`.

use crate::domain::text::join_ascii_words;
use std::{borrow::Cow, ops::Range};

const MAX_LABEL_BYTES: usize = 24;
/// Markdown's backslash, doubled in JSON.
const MAX_BACKSLASHES: usize = 2;
/// The label, two brackets, the underscore and ten digits, with every character escaped.
pub const MAX_PLACEHOLDER_BYTES: usize = (MAX_LABEL_BYTES + 3 + 10) * (1 + MAX_BACKSLASHES);

pub fn format_placeholder(label: &str, number: u32) -> String {
    format!("[{label}_{number}]")
}

pub fn get_label(placeholder: &str) -> &str {
    placeholder.trim_start_matches('[').rsplit_once('_').map_or("", |(label, _)| label)
}

/// Derives a label from the `name` of a user-defined pattern. The label is ASCII, which models reproduce reliably.
pub fn create_label(name: &str) -> String {
    let mut label = join_ascii_words(name, "_").to_ascii_uppercase();
    label.truncate(MAX_LABEL_BYTES);
    if label.is_empty() { "PRIVATE".into() } else { label }
}

/// Yields the range and unescaped name of each substring of `text` with placeholder syntax, assigned or not. Models
/// escape placeholders for Markdown, as in `[EMAIL\_1]` or `\[EMAIL\_1\]`, and JSON doubles those backslashes.
pub fn find_placeholders(text: &str) -> impl Iterator<Item = (Range<usize>, Cow<'_, str>)> {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'[', bytes).filter_map(|start| {
        let inner_bytes = bytes[start + 1..].iter().take(MAX_PLACEHOLDER_BYTES - 2);
        let close_offset =
            start + 1 + inner_bytes.take_while(|b| matches!(b, b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'\\')).count();
        let name = unescape_placeholder(text.get(start..=close_offset).filter(|raw_text| raw_text.ends_with(']'))?)?;
        name[..name.len() - 1].rsplit_once('_')?.1.parse::<u32>().ok()?;
        // A backslash before the opening bracket is literal unless the closing bracket has one too, as in a Windows
        // path.
        let escape_length =
            count_trailing_backslashes(&text[..start]).min(count_trailing_backslashes(&text[..close_offset]));
        Some((start - escape_length..close_offset + 1, name))
    })
}

/// Returns the length of the possible escape prefix at the end of `text`.
pub fn count_trailing_backslashes(text: &str) -> usize {
    text.bytes().rev().take(MAX_BACKSLASHES).take_while(|&byte| byte == b'\\').count()
}

/// `None` if a backslash escapes anything but an underscore or the closing bracket.
fn unescape_placeholder(raw_text: &str) -> Option<Cow<'_, str>> {
    if !raw_text.contains('\\') {
        return Some(raw_text.into());
    }
    let mut name = String::new();
    for part in raw_text.split_inclusive(['_', ']']) {
        let (word, delimiter) = part.split_at(part.len() - 1);
        name += &word[..word.len() - count_trailing_backslashes(word)];
        name += delimiter;
    }
    (!name.contains('\\')).then(|| name.into())
}
