//! Detects and escapes text that imitates a tool call or a wrapper marker, regardless of spacing and letter case.

use crate::domain::text;
use std::ops::Range;

/// Each marker after [`normalize_char`], and its replacement.
const MARKERS: [(&str, &str); 10] = [
    ("=beginusersupplied", "(quoted opening marker)"),
    ("=endusersupplied", "(quoted closing marker)"),
    ("beginusersuppliedtemplate", "(quoted opening marker)"),
    ("endusersuppliedtemplate", "(quoted closing marker)"),
    ("[usedtool:", "[quoted tool line:"),
    ("<functioncalls>", "‹function_calls›"),
    ("</functioncalls>", "‹/function_calls›"),
    ("<toolcall>", "‹tool_call›"),
    ("</toolcall>", "‹/tool_call›"),
    ("⌜", "┌"),
];
/// Exceeds the character count of the longest marker.
const OFFSET_BUFFER_SIZE: usize = 32;

pub fn find_first_marker(text: &str) -> Option<&str> {
    find_markers(text).into_iter().next().map(|(range, _)| &text[range])
}

pub fn escape_markers(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    let mut copied_end = 0;
    for (range, replacement) in find_markers(text) {
        output.push_str(&text[copied_end..range.start]);
        output.push_str(replacement);
        copied_end = range.end;
    }
    output + &text[copied_end..]
}

fn find_markers(text: &str) -> Vec<(Range<usize>, &'static str)> {
    let mut occurrences = Vec::new();
    let mut normalized_text = String::new();
    let mut offsets = [0; OFFSET_BUFFER_SIZE];
    let normalized_chars = text.char_indices().filter_map(|(offset, c)| Some((offset, c, normalize_char(c)?)));
    for (index, (offset, original, c)) in normalized_chars.enumerate() {
        normalized_text.push(c);
        offsets[index % OFFSET_BUFFER_SIZE] = offset;
        // Fast path: every marker ends in one of these suffixes.
        if !matches!(normalized_text.as_bytes(), [.., b'e', b'd'] | [.., b't', b'e'] | [.., b':' | b'>']) && c != '⌜'
        {
            continue;
        }
        let is_suffix = |marker: &str| normalized_text.ends_with(marker);
        if let Some((marker, replacement)) = MARKERS.iter().find(|(marker, _)| is_suffix(marker)) {
            let start = offsets[(index + 1 - marker.chars().count()) % OFFSET_BUFFER_SIZE];
            occurrences.push((start..offset + original.len_utf8(), *replacement));
            normalized_text.clear();
        }
    }
    occurrences
}

/// Converts `c` to lower case and half width. Returns `None` for whitespace, dashes and invisible characters.
fn normalize_char(c: char) -> Option<char> {
    match text::to_half_width(c).unwrap_or(c) {
        '-' | '_' | '\u{AD}' | '\u{300}'..='\u{36F}' | '\u{200B}'..='\u{2015}' | '\u{202A}'..='\u{202E}' => None,
        '\u{2060}'..='\u{206F}' | '\u{2212}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{E0000}'..='\u{E01EF}' => None,
        c if c.is_whitespace() || c.is_control() => None,
        c => Some(c.to_ascii_lowercase()),
    }
}
