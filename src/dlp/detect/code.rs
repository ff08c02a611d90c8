//! Codes of letters and digits with a checksum: IBANs and the Italian codice fiscale.

use std::ops::Range;

use super::{MaskKind, separator::Separator};

const IBAN_LENGTHS: Range<usize> = 15..35;

/// Matches an IBAN or a codice fiscale in the run of `letter_count` letters at `start`.
pub fn match_code(bytes: &[u8], start: usize, letter_count: usize) -> Option<(Range<usize>, MaskKind)> {
    // A label may directly precede the country code, as in `IBANDE89…`.
    if letter_count >= 2
        && let [b'0'..=b'9', b'0'..=b'9', ..] = bytes[start + letter_count..]
        && let Some(range) = read_grouped(bytes, start + letter_count - 2, &mut [0; IBAN_LENGTHS.end], is_iban)
    {
        return Some((range, MaskKind::Iban));
    }
    // The birth year follows six letters, with or without spaces. Testing that first skips the full check for ordinary
    // words.
    let may_be_fiscal = match letter_count {
        3 | 6 => {
            matches!(bytes[start..], [_, _, _, _, _, _, b'0'..=b'9', ..] | [_, _, _, _, _, _, _, _, b'0'..=b'9', ..])
        }
        _ => letter_count > 6 && bytes.get(start + 15).is_some_and(u8::is_ascii_alphabetic),
    };
    if !may_be_fiscal {
        return None;
    }
    Some((read_grouped(bytes, start, &mut [0; 16], is_codice_fiscale)?, MaskKind::ItTaxId))
}

/// Reads letters and digits into `code`, in upper case and without separators. Returns at the first group boundary
/// where `is_valid` accepts the code.
fn read_grouped(bytes: &[u8], start: usize, code: &mut [u8], is_valid: fn(&[u8]) -> bool) -> Option<Range<usize>> {
    let mut offset = start;
    for length in 0..code.len() {
        code[length] = bytes.get(offset).filter(|byte| byte.is_ascii_alphanumeric())?.to_ascii_uppercase();
        offset += 1;
        if !bytes.get(offset).is_some_and(u8::is_ascii_alphanumeric) {
            if is_valid(&code[..=length]) {
                return Some(start..offset);
            }
            offset += Separator::parse(bytes, offset)?.length;
        }
    }
    None
}

/// The `iban` crate validates each country's format but is slow on invalid input, so the MOD 97 check runs first.
fn is_iban(code: &[u8]) -> bool {
    let append_digit = |sum: u64, byte: &u8| match byte {
        b'0'..=b'9' => sum * 10 + u64::from(byte - b'0'),
        _ => sum * 100 + u64::from(byte - b'A') + 10,
    };
    let fold_chunk = |sum: u64, chunk: &[u8]| chunk.iter().fold(sum, append_digit) % 97;
    // The crate's country table lacks Pakistan.
    let is_pakistani = code.len() == 24 && code.starts_with(b"PK");
    IBAN_LENGTHS.contains(&code.len())
        && fold_chunk(code[4..].chunks(8).fold(0, fold_chunk), &code[..4]) == 1
        && (is_pakistani || str::from_utf8(code).is_ok_and(|code| code.parse::<iban::Iban>().is_ok()))
}

fn is_codice_fiscale(code: &[u8]) -> bool {
    const CODE_FORMAT: &[u8; 16] = b"AAAAAA99M99A999A";
    const ODD_POSITION_VALUES: [u8; 26] =
        [1, 0, 5, 7, 9, 13, 15, 17, 19, 21, 2, 4, 18, 20, 11, 3, 6, 8, 12, 14, 16, 10, 22, 25, 24, 23];
    let matches_class = |(byte, class): (&u8, &u8)| match class {
        // Letters replace digits where two people would share a code.
        b'9' => b"0123456789LMNPQRSTUV".contains(byte),
        b'M' => b"ABCDEHLMPRST".contains(byte),
        _ => byte.is_ascii_uppercase(),
    };
    if code.len() != CODE_FORMAT.len() || !code.iter().zip(CODE_FORMAT).all(matches_class) {
        return false;
    }
    let get_checksum_value = |(index, byte): (usize, &u8)| {
        let rank = byte - if byte.is_ascii_digit() { b'0' } else { b'A' };
        u32::from(if index % 2 == 0 { ODD_POSITION_VALUES[usize::from(rank)] } else { rank })
    };
    code[..15].iter().enumerate().map(get_checksum_value).sum::<u32>() % 26 == u32::from(code[15] - b'A')
}
