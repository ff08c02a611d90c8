//! Parses the separator between the groups of a number or a code.

use super::count_while;

const MAX_PADDING_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub struct Separator {
    /// Its punctuation, or a space if it is only white space.
    pub symbol: u8,
    pub length: usize,
    pub has_line_break: bool,
}

impl Separator {
    /// Parses white space with at most one symbol in it. A plus sign is a space in a URL's query.
    pub fn parse(bytes: &[u8], start: usize) -> Option<Self> {
        let skip_padding = |offset: usize| {
            offset + count_while(&bytes[..bytes.len().min(offset + MAX_PADDING_BYTES)], offset, u8::is_ascii_whitespace)
        };
        let mut end = skip_padding(start);
        let (symbol, symbol_length) = match bytes[end..] {
            [byte @ (b'-' | b'.' | b'+' | b'/' | b'_' | b'|' | b','), ..] => (byte, 1),
            // The full-width comma is not folded, since it occurs in every Chinese sentence.
            [0xEF, 0xBC, 0x8C, ..] => (b',', 3),
            _ => (b' ', 0),
        };
        if symbol_length > 0 {
            end = skip_padding(end + symbol_length);
        }
        (end > start).then(|| Self { symbol, length: end - start, has_line_break: bytes[start..end].contains(&b'\n') })
    }
}
