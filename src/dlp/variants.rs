//! Finds known values regardless of separators, emphasis, letter case and character width.

use super::detect::fold_char;
use super::searcher::{ExactSearcher, SecretSpan};

/// A shorter value would match by chance across adjacent words.
pub const MIN_VALUE_CHARS: usize = 8;

#[derive(Clone)]
pub struct NormalizedSearcher(ExactSearcher);

impl NormalizedSearcher {
    pub fn new<'a>(values: impl Iterator<Item = (usize, &'a str)>) -> Self {
        let normalized = values.map(|(secret_index, value)| (normalize_text(value), secret_index));
        let (patterns, secret_indexes): (Vec<_>, _) =
            normalized.filter(|(value, _)| value.chars().count() >= MIN_VALUE_CHARS).unzip();
        Self(ExactSearcher::new(&patterns, secret_indexes))
    }

    pub fn find(&self, text: &str, spans: &mut Vec<SecretSpan>) {
        let first_index = spans.len();
        self.0.find(&normalize_text(text), spans);
        let mut significant_chars =
            text.char_indices().filter_map(|(offset, c)| Some((offset..offset + c.len_utf8(), normalize_char(c)?)));
        let mut normalized_offset = 0;
        // Maps a byte offset in the normalized text to the range of its character in `text`.
        let mut find_source_range = |byte_offset: usize| {
            let source_range = significant_chars.find(|(_, c)| {
                normalized_offset += c.len_utf8();
                normalized_offset > byte_offset
            });
            source_range.map_or(0..0, |(source_range, _)| source_range)
        };
        for (range, _) in &mut spans[first_index..] {
            *range = find_source_range(range.start).start..find_source_range(range.end - 1).end;
        }
    }
}

fn normalize_text(text: &str) -> String {
    let mut normalized = String::with_capacity(text.len());
    normalized.extend(text.chars().filter_map(normalize_char));
    normalized
}

#[inline(always)]
pub fn normalize_char(c: char) -> Option<char> {
    match if c.is_ascii() { c } else { fold_char(c).unwrap_or(c) } {
        ' ' | '\t' | '\n' | '\r' | '-' | '.' | '+' | '/' | '_' | '|' | ',' | '，' | '*' | '~' | '`' => None,
        c => Some(c.to_ascii_lowercase()),
    }
}
