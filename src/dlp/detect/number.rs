//! Detects payment card numbers, US SSNs, Chinese mobile and ID numbers, and Italian VAT numbers, with or without
//! separators.

use std::ops::Range;

use super::{MaskKind, comma_groups, count_while, count_while_backward, is_escape, is_labelled, separator::Separator};

const MAX_DIGITS: usize = 19;
const MAX_GROUPS: usize = 5;
pub const MIN_FIRST_GROUP_DIGITS: usize = 2;

/// The digits read so far from one starting point.
#[derive(Default)]
struct GroupedNumber {
    digits: [u8; MAX_DIGITS],
    digit_count: usize,
    group_lengths: [u8; MAX_GROUPS],
    group_count: usize,
    /// The symbol that all its separators share.
    separator: Option<u8>,
    /// A separator is not a single space, hyphen or dot, so the groups may be table cells.
    is_loosely_grouped: bool,
    /// A line break was used as a separator. One is allowed, for wrapped text.
    is_wrapped: bool,
    /// A separator is a comma, so the groups may be CSV fields or thousands.
    has_comma: bool,
}

/// Matches the longest sensitive number at `start`, which must begin at least [`MIN_FIRST_GROUP_DIGITS`] digits.
pub fn match_number(bytes: &[u8], start: usize) -> Option<(Range<usize>, MaskKind)> {
    let mut number = GroupedNumber::default();
    let mut longest_match = None;
    let mut end = start;
    loop {
        let group_length = count_while(bytes, end, u8::is_ascii_digit);
        if !number.push_group(&bytes[end..end + group_length]) {
            return longest_match;
        }
        end += group_length;
        if number.digit_count >= 9 {
            longest_match = number.classify(bytes, start..end).or(longest_match);
        }
        match Separator::parse(bytes, end) {
            Some(separator)
                if bytes.get(end + separator.length).is_some_and(u8::is_ascii_digit)
                    && number.push_separator(separator, bytes[end]) =>
            {
                end += separator.length;
            }
            _ => return longest_match,
        }
    }
}

impl GroupedNumber {
    fn push_group(&mut self, group: &[u8]) -> bool {
        if self.group_count == MAX_GROUPS || self.digit_count + group.len() > MAX_DIGITS {
            return false;
        }
        self.digits[self.digit_count..][..group.len()].copy_from_slice(group);
        self.digit_count += group.len();
        self.group_lengths[self.group_count] = group.len() as u8;
        self.group_count += 1;
        true
    }

    fn push_separator(&mut self, separator: Separator, first_byte: u8) -> bool {
        self.is_loosely_grouped |= separator.length > 1 || !matches!(first_byte, b' ' | b'-' | b'.');
        self.has_comma |= separator.symbol == b',';
        if separator.has_line_break {
            return !std::mem::replace(&mut self.is_wrapped, true);
        }
        *self.separator.get_or_insert(separator.symbol) == separator.symbol
    }

    fn classify(&self, bytes: &[u8], mut range: Range<usize>) -> Option<(Range<usize>, MaskKind)> {
        let (digits, group_lengths) = (&self.digits[..self.digit_count], &self.group_lengths[..self.group_count]);
        let start = range.start;
        let is_standalone = || !is_joined(bytes, &range, b'-');
        let kind = match group_lengths {
            [4, 4, 4, 4] | [4, 4, 4, 4, 3] | [4, 6, 4 | 5]
                if self.has_comma && is_card(digits) && comma_groups::has_card_evidence(bytes, &range, is_card) =>
            {
                MaskKind::Card
            }
            _ if self.has_comma => return None,
            // Unrelated numbers in adjacent cells or lines match these groupings too often.
            [_, _] | [4, 4, 4] if self.is_loosely_grouped => return None,
            [17] | [6, 8, 3] | [6, 4, 4, 3]
                if matches!(bytes.get(range.end), Some(b'X' | b'x')) && is_cn_id(digits, 10) =>
            {
                range.end += 1;
                MaskKind::CnId
            }
            [18] | [6, 8, 4] | [6, 4, 4, 4] if is_cn_id(&digits[..17], digits[17] - b'0') => MaskKind::CnId,
            [11] if passes_luhn(digits) && is_vat_labelled(bytes, start) => MaskKind::ItTaxId,
            [11] | [3, 4, 4] | [3, 8] if is_cn_mobile(digits) && !has_country_code(bytes, start) => MaskKind::CnMobile,
            [13] | [15]
                if [&b"86"[..], b"0086"]
                    .iter()
                    .any(|country_code| digits.strip_prefix(*country_code).is_some_and(is_cn_mobile)) =>
            {
                MaskKind::CnMobile
            }
            [3, 2, 4] if is_ssn(digits) && self.separator == Some(b'-') && is_standalone() => MaskKind::UsSsn,
            [3, 2, 4]
                if is_ssn(digits)
                    && self.separator == Some(b' ')
                    && !self.is_loosely_grouped
                    && !is_joined(bytes, &range, b' ') =>
            {
                MaskKind::UsSsn
            }
            [3, 2, 4] | [9] if is_ssn(digits) && is_labelled(bytes, start, &["ssn", "social security"]) => {
                MaskKind::UsSsn
            }
            [_] | [4, 4, 4] | [4, 4, 4, 1..=7] | [4, 4, 4, 4, 1..=3] | [4, 6, 4 | 5] | [4, 4, 5] | [6, 13] | [8, 8]
                if is_card(digits)
                    && (digits.len() > 15 || !has_country_code(bytes, start))
                    && (digits.len() > 14 || is_standalone()) =>
            {
                MaskKind::Card
            }
            _ => return None,
        };
        // The match excludes the country code, so a mobile number gets the same placeholder with and without it.
        let country_code_length = if kind == MaskKind::CnMobile { digits.len() - 11 } else { 0 };
        (!is_fragment(bytes, &range)).then_some((range.start + country_code_length..range.end, kind))
    }
}

/// Whether the digits are a decimal fraction or part of a hexadecimal hash. Other words may be adjacent to them.
fn is_fragment(bytes: &[u8], range: &Range<usize>) -> bool {
    let word_start = range.start - count_while_backward(bytes, range.start, u8::is_ascii_alphabetic);
    let word_end = range.end + count_while(bytes, range.end, u8::is_ascii_alphabetic);
    let is_hex = |letters: &[u8]| !letters.is_empty() && letters.iter().all(u8::is_ascii_hexdigit);
    let follows_escape = range.start >= 2 && is_escape(bytes, range.start - 2);
    // `1.13800138000` is more often an item of a numbered list than a decimal.
    let is_list_item = range.len() == 11 && !bytes[..range.start].ends_with(b"0.");
    (matches!(bytes[..range.start], [.., b'0'..=b'9', b'.']) && !is_list_item)
        || (!follows_escape
            && is_hex(&bytes[word_start..range.start])
            && matches!(bytes[..word_start], [.., b'0'..=b'9']))
        || (is_hex(&bytes[range.end..word_end]) && matches!(bytes[word_end..], [b'0'..=b'9', ..]))
}

/// Whether `separator` joins the number to more digits, as in a UUID or a longer identifier.
fn is_joined(bytes: &[u8], range: &Range<usize>, separator: u8) -> bool {
    let get_preceding_word = |end: usize| &bytes[end - count_while_backward(bytes, end, u8::is_ascii_hexdigit)..end];
    (bytes[..range.start].ends_with(&[separator]) && get_preceding_word(range.start - 1).iter().any(u8::is_ascii_digit))
        || matches!(bytes[range.end..], [next, b'0'..=b'9', ..] if next == separator)
}

fn parse_digits(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'))
}

fn passes_luhn(digits: &[u8]) -> bool {
    let weight_digit = |(index, digit): (usize, &u8)| {
        let weighted = u32::from(digit - b'0') << (index % 2);
        weighted / 10 + weighted % 10
    };
    digits.iter().rev().enumerate().map(weight_digit).sum::<u32>() % 10 == 0
}

/// Also validates the issuer prefix and the length, because one in ten timestamps and ISBNs passes the Luhn check.
fn is_card(digits: &[u8]) -> bool {
    let has_known_issuer = match (digits.get(..4).map_or(0, parse_digits), digits.len()) {
        (4000..=4999, 13 | 16 | 19) => true,                        // Visa
        (2200..=2720 | 5100..=5599, 16) => true,                    // Mir, Mastercard
        (3400..=3499 | 3700..=3799, 15) => true,                    // American Express
        (3000..=3099 | 3600..=3699 | 3800..=3999, 14 | 16) => true, // Diners Club
        (3500..=3599, 16 | 19) | (1800 | 2131, 15) => true,         // JCB
        (604 | 5000..=5099 | 5600..=6999, 12..=19) => true,         // Maestro, Discover, UnionPay, RuPay
        (8100..=8299 | 8600 | 9792 | 9860, 16) => true,             // UnionPay, RuPay, Uzcard, Troy, Humo
        _ => false,
    };
    has_known_issuer && passes_luhn(digits)
}

fn is_ssn(digits: &[u8]) -> bool {
    !matches!(parse_digits(&digits[..3]), 0 | 666 | 900..)
        && parse_digits(&digits[3..5]) > 0
        && parse_digits(&digits[5..]) > 0
}

fn is_cn_mobile(digits: &[u8]) -> bool {
    digits.len() == 11 && matches!(digits, [b'1', b'3'..=b'9', ..])
}

/// Whether the number starts with a country code: `+1 380…` is North American. Such a number has at most 15 digits.
/// A plus sign after a word is a space in a URL's query.
fn has_country_code(bytes: &[u8], start: usize) -> bool {
    match bytes[..start] {
        [.., before, b'+'] => !before.is_ascii_alphanumeric(),
        [b'+'] => true,
        _ => false,
    }
}

/// Validates the region, the date of birth and the ISO 7064 MOD 11-2 checksum. `body` is the first 17 digits.
fn is_cn_id(body: &[u8], check_digit: u8) -> bool {
    let sum = body.iter().fold(0, |sum, digit| (sum + u32::from(digit - b'0')) * 2 % 11);
    let fields = (
        parse_digits(&body[..2]),
        parse_digits(&body[6..10]),
        parse_digits(&body[10..12]),
        parse_digits(&body[12..14]),
    );
    matches!(fields, (11..=83, 1880..=2099, 1..=12, 1..=31)) && (sum + u32::from(check_digit)) % 11 == 1
}

fn is_vat_labelled(bytes: &[u8], start: usize) -> bool {
    bytes[..start].ends_with(b"IT")
        || bytes[..start].ends_with(b"IT ")
        || is_labelled(bytes, start, &["iva", "piva", "p.i.", "vat", "codice fiscale", "c.f."])
}
