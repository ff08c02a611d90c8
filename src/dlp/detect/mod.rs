//! The built-in detectors. Each reads a byte a bounded number of times, so the running time is linear for any input.

mod code;
mod comma_groups;
mod email;
mod fold;
mod key;
mod number;
mod separator;

use std::ops::Range;

use super::{BLOCK_BYTES, MaskKind};
pub use fold::fold_char;

type Detections = Vec<(Range<usize>, MaskKind)>;

pub fn find_sensitive_values(text: &str) -> Detections {
    let folded = fold::fold_text(text);
    let mut matches = Detections::new();
    email::find_emails(&folded.text, &mut matches);
    key::find_private_keys(&folded.text, &mut matches);
    let (mut offset, mut key_scanner) = (0, key::ApiKeyScanner::default());
    while offset < folded.text.len() {
        offset = scan_block(folded.text.as_bytes(), offset, &mut key_scanner, &mut matches);
    }
    for (range, _) in &mut matches {
        *range = folded.to_source_range(range);
    }
    matches
}

/// Runs the detectors at the start of each run of ASCII letters or digits in one block. Returns the offset to resume
/// at.
#[inline(never)]
fn scan_block(
    bytes: &[u8],
    mut cursor: usize,
    key_scanner: &mut key::ApiKeyScanner,
    matches: &mut Detections,
) -> usize {
    let block = &bytes[..bytes.len().min(cursor + BLOCK_BYTES)];
    while cursor < block.len() {
        let (start, byte) = (cursor, block[cursor]);
        let detection = if byte.is_ascii_digit() {
            cursor += count_while(bytes, start, u8::is_ascii_digit);
            if cursor - start < number::MIN_FIRST_GROUP_DIGITS {
                continue;
            }
            number::match_number(bytes, start)
        } else if byte.is_ascii_alphabetic() {
            cursor += count_while(bytes, start, u8::is_ascii_alphabetic);
            let key = if key::may_start_key(bytes, start) { key_scanner.match_key(bytes, start) } else { None };
            key.or_else(|| code::match_code(bytes, start, cursor - start))
        } else {
            // The letter of an escape sequence, such as JSON's `\n`, is not part of a word.
            cursor += if byte == b'\\' && is_escape(bytes, cursor) { 2 } else { 1 };
            continue;
        };
        if let Some(detection) = detection {
            // A match across a line break may have started in an unrelated number, so its last line is scanned again.
            cursor = memchr::memrchr(b'\n', &bytes[cursor..detection.0.end.max(cursor)])
                .map_or(detection.0.end, |offset| cursor + offset);
            matches.push(detection);
        }
    }
    cursor
}

fn is_escape(bytes: &[u8], offset: usize) -> bool {
    matches!(bytes[offset..], [b'\\', b'n' | b'r' | b't', ..])
}

/// Counts the consecutive bytes from `start` that satisfy `predicate`.
#[inline(always)]
fn count_while(bytes: &[u8], start: usize, predicate: impl Fn(&u8) -> bool) -> usize {
    // In a size-optimised build, slicing and iterator methods would not be inlined.
    let mut end = start;
    while end < bytes.len() && predicate(&bytes[end]) {
        end += 1;
    }
    end - start
}

/// Counts the consecutive bytes before `end` that satisfy `predicate`.
fn count_while_backward(bytes: &[u8], end: usize, predicate: impl Fn(&u8) -> bool) -> usize {
    bytes[..end].iter().rev().take_while(|byte| predicate(byte)).count()
}

/// Whether a word in the 40 bytes before `start` begins with one of `labels`, ignoring case.
fn is_labelled(bytes: &[u8], start: usize, labels: &[&str]) -> bool {
    let preceding_text = String::from_utf8_lossy(&bytes[start.saturating_sub(40)..start]).to_ascii_lowercase();
    let starts_word = |offset: usize| !preceding_text[..offset].ends_with(|c: char| c.is_ascii_alphabetic());
    labels.iter().any(|label| preceding_text.match_indices(label).any(|(offset, _)| starts_word(offset)))
}
