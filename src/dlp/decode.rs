//! Decodes escape sequences for scanning, and maps each match back to the source text.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::IgnoredAny;

use crate::domain::text::is_invisible;

/// How many layers of encoding are removed, as in a percent-encoded URL in JSON in a JSON string.
pub const MAX_ENCODING_DEPTH: usize = 3;

const NAMED_ENTITIES: [(&str, char); 12] = [
    ("amp", '&'),
    ("apos", '\''),
    ("commat", '@'),
    ("gt", '>'),
    ("lt", '<'),
    ("nbsp", ' '),
    ("ndash", '-'),
    ("period", '.'),
    ("quot", '"'),
    ("shy", '\u{AD}'),
    ("zwj", '\u{200D}'),
    ("zwnj", '\u{200C}'),
];
const MAX_ENTITY_BYTES: usize = "&#x0010FFFF;".len();

/// Parses the sequence at the start of a text. Returns its replacement and its length in bytes.
type ParseSequence<Replacement> = fn(&str) -> Option<(Replacement, usize)>;

/// Text in which some sequences were each replaced by one character, or removed.
pub struct DecodedText<'a> {
    pub text: Cow<'a, str>,
    /// After each replacement, and before and after each removal: the offset in `text`, and in the source.
    offsets: Vec<(usize, usize)>,
}

impl<'a> DecodedText<'a> {
    /// Calls `parse_sequence` at each of the ascending offsets in `candidates`. A replacement of `None` removes its
    /// sequence.
    pub fn new(
        source: &'a str,
        candidates: impl Iterator<Item = usize>,
        parse_sequence: ParseSequence<impl Into<Option<char>>>,
    ) -> Self {
        let (mut text, mut offsets, mut copied_offset) = (String::new(), Vec::new(), 0);
        for start in candidates {
            if start >= copied_offset
                && let Some((replacement, length)) = parse_sequence(&source[start..])
            {
                text.push_str(&source[copied_offset..start]);
                match replacement.into() {
                    Some(character) => text.push(character),
                    None => offsets.push((text.len(), start)),
                }
                copied_offset = start + length;
                offsets.push((text.len(), copied_offset));
            }
        }
        Self {
            text: if offsets.is_empty() { source.into() } else { (text + &source[copied_offset..]).into() },
            offsets,
        }
    }

    /// `None` if no sequence was replaced or removed.
    pub fn into_changed(self) -> Option<Self> {
        (!self.offsets.is_empty()).then_some(self)
    }

    /// The result excludes the removed sequences that are adjacent to `range`.
    pub fn to_source_range(&self, range: &Range<usize>) -> Range<usize> {
        let to_source_offset = |offset: usize| {
            let preceding = &self.offsets[..self.offsets.partition_point(|&(decoded, _)| decoded <= offset)];
            preceding.last().map_or(offset, |(decoded, source)| source + offset - decoded)
        };
        let start = to_source_offset(range.start);
        match self.offsets.get(self.offsets.partition_point(|&(decoded, _)| decoded < range.end)) {
            Some(&(decoded, source)) if decoded == range.end => start..source.max(start),
            _ => start..to_source_offset(range.end),
        }
    }
}

/// Removes invisible characters, and one layer of backslash escapes, percent-encoding and HTML character references.
/// `None` if there are none.
pub fn decode_escapes(source: &str) -> Option<DecodedText<'_>> {
    let escapes = memchr::memchr3_iter(b'\\', b'%', b'&', source.as_bytes());
    // Every invisible character starts with one of these bytes.
    let invisibles = memchr::memchr3_iter(0xC2, 0xE2, 0xEF, source.as_bytes());
    let decoded = DecodedText::new(source, merge_ascending(escapes, invisibles), |text| {
        let (character, length) = match text.chars().next()? {
            '\\' => parse_backslash_escape(text)?,
            '%' => parse_percent_escape(text)?,
            '&' => parse_character_reference(text)?,
            other => return is_invisible(other).then_some((None, other.len_utf8())),
        };
        Some((Some(character), length))
    });
    decoded.into_changed()
}

pub fn merge_ascending(
    left: impl Iterator<Item = usize>,
    right: impl Iterator<Item = usize>,
) -> impl Iterator<Item = usize> {
    let (mut left, mut right) = (left.peekable(), right.peekable());
    std::iter::from_fn(move || {
        let next_right = right.peek().copied().unwrap_or(usize::MAX);
        left.next_if(|&offset| offset < next_right).or_else(|| right.next())
    })
}

/// Decodes the content of a JSON string literal.
pub fn decode_json_string(content: &str) -> DecodedText<'_> {
    DecodedText::new(content, memchr::memchr_iter(b'\\', content.as_bytes()), parse_backslash_escape)
}

/// Whether `text` is a JSON object, array or string.
pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[', '"']) && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// The range of each string literal in valid JSON, without its quotes.
pub fn find_json_strings(json: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut string_start, mut escaped_offset) = (Vec::new(), None, None);
    for offset in memchr::memchr2_iter(b'"', b'\\', json.as_bytes()) {
        match (json.as_bytes()[offset], string_start) {
            _ if escaped_offset == Some(offset) => {}
            (b'\\', _) => escaped_offset = Some(offset + 1),
            (_, None) => string_start = Some(offset + 1),
            (_, Some(start)) => {
                ranges.push(start..offset);
                string_start = None;
            }
        }
    }
    ranges
}

/// JSON's escapes, and Markdown's escaped punctuation.
fn parse_backslash_escape(text: &str) -> Option<(char, usize)> {
    let character = match *text.as_bytes().get(1)? {
        b'u' => {
            let parse_unit = |index: usize| parse_hex(text.get(6 * index..6 * index + 6)?.strip_prefix("\\u")?);
            let units = (0..2).map_while(parse_unit).map(|unit| unit as u16);
            let character = char::decode_utf16(units).next()?.ok()?;
            return Some((character, 6 * character.len_utf16()));
        }
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{C}',
        byte if byte.is_ascii_punctuation() => byte.into(),
        _ => return None,
    };
    Some((character, 2))
}

fn parse_percent_escape(text: &str) -> Option<(char, usize)> {
    let mut bytes = [0; 4];
    for index in 0..bytes.len() {
        bytes[index] = parse_hex(text.get(3 * index..3 * index + 3)?.strip_prefix('%')?)? as u8;
        if let Ok(character) = str::from_utf8(&bytes[..=index]) {
            return Some((character.chars().next()?, 3 * (index + 1)));
        }
    }
    None
}

fn parse_character_reference(text: &str) -> Option<(char, usize)> {
    let semicolon = text.bytes().take(MAX_ENTITY_BYTES).position(|byte| byte == b';')?;
    let name = &text[1..semicolon];
    let character = match name.strip_prefix('#') {
        Some(number) => char::from_u32(number.strip_prefix(['x', 'X']).map_or(number.parse().ok(), parse_hex)?)?,
        None => NAMED_ENTITIES.iter().find(|(entity, _)| *entity == name)?.1,
    };
    Some((character, semicolon + 1))
}

fn parse_hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}
