//! Parses slash input into the command name, the `key=value` pairs on the first line, and free text, which is preserved
//! verbatim.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::{SkillSchema, template};
use crate::domain::text::is_invisible;

const QUOTE_PAIRS: [(char, char); 11] = [
    ('"', '"'),
    ('\'', '\''),
    ('“', '”'),
    ('”', '”'),
    ('„', '“'),
    ('‘', '’'),
    ('’', '’'),
    ('＂', '＂'),
    ('«', '»'),
    ('「', '」'),
    ('『', '』'),
];
/// `key=value` between these brackets is treated as code or markup, as in `<a lang="en" id="x">` or `f(x, lang=en)`.
const BRACKET_PAIRS: [(char, char); 6] = [('<', '>'), ('(', ')'), ('[', ']'), ('{', '}'), ('`', '`'), ('（', '）')];

#[derive(Debug, PartialEq)]
pub struct SlashCommand<'a> {
    /// The name without the slash, in its original letter case. Skill lookup lowercases it.
    pub name: &'a str,
    /// The text after the name, untrimmed.
    pub rest: &'a str,
}

/// Splits `/name rest`. Returns `None` if `input` does not start with a slash and a name.
pub fn split_slash(input: &str) -> Option<SlashCommand<'_>> {
    let command = trim_blank_start(input).strip_prefix(['/', '／'])?;
    let (name, rest) = command.split_at(measure_word(command));
    (!name.is_empty()).then_some(SlashCommand { name, rest })
}

/// Whether `input` may be meant as a command, even if no name follows its slash.
/// A backslash is a common typo for it, and Chinese input methods type "、" for either key.
pub fn starts_with_slash(input: &str) -> bool {
    trim_blank_start(input).starts_with(['/', '／', '\\', '＼', '、'])
}

fn trim_blank_start(input: &str) -> &str {
    input.trim_start_matches(|character: char| character.is_whitespace() || is_invisible(character))
}

pub struct KeyValuePair<'a> {
    pub key: &'a str,
    pub value: String,
    /// The byte range of the pair, including its leading whitespace.
    pub range: Range<usize>,
}

/// Parses the pairs on the first line whose keys `schema` declares. A pair must be a complete token, outside quotes and
/// brackets.
pub fn parse_pairs<'a>(text: &'a str, schema: &SkillSchema) -> Vec<KeyValuePair<'a>> {
    let (mut quotes, mut brackets) = (QuoteScanner::default(), BracketScanner::default());
    let mut pairs = Vec::new();
    let mut offset = 0;
    loop {
        let token = text[offset..].trim_start_matches(is_blank);
        if token.is_empty() || token.starts_with(is_line_break) {
            return pairs;
        }
        let after_key = token.trim_start_matches(template::is_key_char);
        let key = &token[..token.len() - after_key.len()];
        let value_text = after_key.strip_prefix(['=', '＝']).filter(|_| schema.properties.contains_key(key));
        if let Some(rest) = value_text
            && let Some((value, length)) = read_value(rest, &mut quotes)
        {
            let end = text.len() - rest.len() + length;
            pairs.push(KeyValuePair { key, value, range: offset..end });
            offset = end;
        } else {
            let quote_start = value_text.map_or(0, |rest| token.len() - rest.len());
            let quoted_length =
                quotes.measure_quotation(&token[quote_start..]).map_or(0, |length| quote_start + length);
            if token[..quoted_length].contains(is_line_break) {
                return pairs;
            }
            offset = text.len() - token.len() + quoted_length + brackets.measure_token(&token[quoted_length..]);
        }
    }
}

/// Returns the free text as the value of `key`, merged with the pairs that have that key. A leading pair contributes
/// its value, so `text=good morning` yields "good morning". A later `text=x` remains literal text.
pub fn merge_free_text(key: &str, text: &str, mut pairs: Vec<KeyValuePair>) -> String {
    let mut leading_pairs_end = 0;
    pairs.retain(|pair| {
        if pair.range.start == leading_pairs_end {
            leading_pairs_end = pair.range.end;
        }
        pair.key != key || pair.range.end == leading_pairs_end
    });
    let leading_values = pairs.iter().filter(|pair| pair.key == key && !pair.value.is_empty());
    let leading_values = leading_values.map(|pair| pair.value.as_str()).collect::<Vec<_>>().join(" ");
    let separator = match text[leading_pairs_end..].trim_start_matches(is_blank) {
        _ if leading_values.is_empty() => "",
        remaining_text if remaining_text.starts_with(is_line_break) => "\n",
        _ => " ",
    };
    leading_values + separator + &extract_free_text(text, &pairs)
}

/// Returns `text` with `pairs` removed. Text that starts on a later line retains its indentation.
pub fn extract_free_text(text: &str, pairs: &[KeyValuePair]) -> String {
    let mut remaining_text = String::new();
    let mut copied_end = 0;
    for pair in pairs {
        remaining_text.push_str(&text[copied_end..pair.range.start]);
        copied_end = pair.range.end;
    }
    remaining_text.push_str(&text[copied_end..]);
    let remaining_text = remaining_text.trim_end();
    let leading_whitespace = &remaining_text[..remaining_text.len() - remaining_text.trim_start().len()];
    let indent_length = if leading_whitespace.contains(is_line_break) {
        leading_whitespace.len() - leading_whitespace.trim_end_matches(is_blank).len()
    } else {
        0
    };
    let remaining_text = &remaining_text[leading_whitespace.len() - indent_length..];
    if QuoteScanner::default().measure_quotation(remaining_text) == Some(remaining_text.len()) {
        unquote(remaining_text)
    } else {
        remaining_text.into()
    }
}

/// Parses a quoted value, a JSON array or object, or a word, and returns it with its length in bytes. Returns `None` if
/// the token continues after its closing quote.
fn read_value(text: &str, quotes: &mut QuoteScanner) -> Option<(String, usize)> {
    let ends_token = |length: &usize| !text[*length..].starts_with(|c: char| !c.is_whitespace());
    if let Some(length) = quotes.measure_quotation(text) {
        // Chinese and Japanese put no space after a closing quote.
        let is_unspaced =
            !text.starts_with(['"', '\'']) && text[length..].starts_with(|c: char| !c.is_ascii_punctuation());
        return (ends_token(&length) || is_unspaced).then(|| (unquote(&text[..length]), length));
    }
    let length = measure_json(text).filter(ends_token).unwrap_or_else(|| measure_word(text));
    Some((text[..length].into(), length))
}

fn measure_json(text: &str) -> Option<usize> {
    text.strip_prefix(['{', '['])?;
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

/// Records which quote types are unclosed, so that `text` is scanned to its end at most once per type.
#[derive(Default)]
struct QuoteScanner {
    is_unclosed: [bool; QUOTE_PAIRS.len()],
}

impl QuoteScanner {
    /// Returns the byte length of the quoted string at the start of `text`, including the quotes.
    fn measure_quotation(&mut self, text: &str) -> Option<usize> {
        let pair_index = QUOTE_PAIRS
            .iter()
            .position(|(open, _)| text.starts_with(*open))
            .filter(|pair_index| !self.is_unclosed[*pair_index])?;
        let (open, close) = QUOTE_PAIRS[pair_index];
        let inner = &text[open.len_utf8()..];
        let end = inner.match_indices(close).find(|(offset, _)| {
            let is_escaped = close.is_ascii() && inner[..*offset].ends_with('\\');
            let is_apostrophe =
                matches!(close, '\'' | '’') && inner[offset + close.len_utf8()..].starts_with(is_spaced_letter);
            !is_escaped && !is_apostrophe
        });
        self.is_unclosed[pair_index] = end.is_none();
        end.map(|(offset, _)| open.len_utf8() + offset + close.len_utf8())
    }
}

/// Records which bracket types are unclosed, so that the line is scanned to its end at most once per type.
#[derive(Default)]
struct BracketScanner {
    is_unclosed: [bool; BRACKET_PAIRS.len()],
}

impl BracketScanner {
    /// Returns the byte length of the token at the start of `text`. Whitespace inside brackets does not end it.
    fn measure_token(&mut self, text: &str) -> usize {
        let mut length = 0;
        while let Some(character) = text[length..].chars().next().filter(|c| !c.is_whitespace()) {
            length += self.measure_group(&text[length..]).unwrap_or(character.len_utf8());
        }
        length
    }

    /// Returns the byte length of the bracketed group at the start of `text`, including both brackets.
    fn measure_group(&mut self, text: &str) -> Option<usize> {
        let pair_index = BRACKET_PAIRS
            .iter()
            .position(|(open, _)| text.starts_with(*open))
            .filter(|pair_index| !self.is_unclosed[*pair_index])?;
        let (open, close) = BRACKET_PAIRS[pair_index];
        let inner = &text[open.len_utf8()..];
        // `<` is a comparison operator unless a tag name follows.
        if open == '<' && !inner.starts_with(|c: char| c.is_ascii_alphabetic() || c == '?') {
            return None;
        }
        let mut depth = 1;
        let end = inner.char_indices().take_while(|(_, c)| !is_line_break(*c)).find(|&(_, c)| {
            depth += if c == close { -1 } else { i32::from(c == open) };
            depth == 0
        });
        self.is_unclosed[pair_index] = end.is_none();
        end.map(|(offset, _)| open.len_utf8() + offset + close.len_utf8())
    }
}

fn unquote(quoted_text: &str) -> String {
    let mut inner = quoted_text.chars();
    inner.next();
    match inner.next_back() {
        Some('"') => inner.as_str().replace("\\\"", "\""),
        Some('\'') => inner.as_str().replace("\\'", "'"),
        _ => inner.as_str().into(),
    }
}

/// Whether `c` is a letter or digit of a writing system that separates words with spaces.
fn is_spaced_letter(c: char) -> bool {
    c.is_alphanumeric() && c < '\u{2E80}'
}

fn measure_word(text: &str) -> usize {
    text.find(char::is_whitespace).unwrap_or(text.len())
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() && !is_line_break(c)
}
