use crate::{dlp::decode::DecodedText, domain::text};

/// Replaces full-width forms, and the spaces and dashes of typeset numbers, with ASCII.
pub fn fold_text(source: &str) -> DecodedText<'_> {
    // Every character that folds starts with one of these bytes.
    let candidates = source.bytes().enumerate().filter(|(_, byte)| matches!(byte, 0xC2 | 0xE2 | 0xE3 | 0xEF));
    DecodedText::new(source, candidates.map(|(offset, _)| offset), |text| {
        let character = text.chars().next()?;
        Some((fold_char(character)?, character.len_utf8()))
    })
}

pub fn fold_char(c: char) -> Option<char> {
    match c {
        '０'..='９' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ' | '＠' | '．' | '－' | '＋' | '＿' => text::to_half_width(c),
        '\u{A0}' | '\u{2000}'..='\u{200B}' | '\u{202F}' | '\u{3000}' => Some(' '),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some('-'),
        '·' | '•' => Some('.'),
        _ => None,
    }
}
