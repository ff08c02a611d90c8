use std::cmp::Ordering;

/// In ascending order, so that `1.0-beta` comes before `1.0`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum VersionPart {
    Word(String),
    /// Without leading zeros. Timestamps overflow any integer, so length is compared first.
    Number {
        length: usize,
        digits: String,
    },
}

const ZERO_PART: VersionPart = VersionPart::Number { length: 0, digits: String::new() };

/// Orders `@version` values by their runs of digits and letters, whatever separates them.
pub fn compare_versions(first: &str, second: &str) -> Ordering {
    let (first, second) = (split_version(first), split_version(second));
    let zero = ZERO_PART;
    (0..first.len().max(second.len()))
        .map(|index| first.get(index).unwrap_or(&zero).cmp(second.get(index).unwrap_or(&zero)))
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

fn split_version(version: &str) -> Vec<VersionPart> {
    let version = version.trim().to_ascii_lowercase();
    let mut parts = Vec::new();
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'+';
    let mut start = 0;
    for chunk in
        version.as_bytes().chunk_by(|a, b| (a.is_ascii_digit(), is_letter(a)) == (b.is_ascii_digit(), is_letter(b)))
    {
        let text = &version[start..start + chunk.len()];
        if chunk[0].is_ascii_digit() {
            let digits = text.trim_start_matches('0');
            parts.push(VersionPart::Number { length: digits.len(), digits: digits.into() });
        } else if is_letter(&chunk[0]) && (start, text) != (0, "v") {
            // Removes trailing zeros, so that `1.0-beta` equals `1-beta`.
            while parts.pop_if(|part| *part == ZERO_PART).is_some() {}
            parts.push(VersionPart::Word(text.into()));
        }
        start += chunk.len();
    }
    parts
}
