//! Runs a user-defined regular expression in linear time.
//!
//! A plain `find_iter` may scan to the end of the text for every match, in search of a longer one.

use std::ops::Range;

use regex_lite::Regex;

/// The distance after a match that is searched for a longer one. The match's length is used if that is greater.
const LOOKAHEAD_BYTES: usize = 128;

pub fn find_matches<'a>(regex: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut start = Some(0);
    let matches = std::iter::from_fn(move || {
        let range = find_next_match(regex, text, start?)?;
        let step = if range.is_empty() { text[range.end..].chars().next().map(char::len_utf8) } else { Some(0) };
        start = step.map(|step| range.end + step);
        Some(range)
    });
    matches.filter(|range| !range.is_empty())
}

fn find_next_match(regex: &Regex, text: &str, start: usize) -> Option<Range<usize>> {
    let get_window = |end: usize| &text[..text.ceil_char_boundary(end)];
    let mut window = get_window(regex.shortest_match_at(text, start)? + LOOKAHEAD_BYTES);
    let mut range = regex.find_at(window, start)?.range();
    while window.len() < text.len() && range.end + LOOKAHEAD_BYTES / 2 > window.len() {
        window = get_window(window.len() + range.len().max(LOOKAHEAD_BYTES));
        match regex.find_at(window, range.start) {
            Some(longer) if longer.end() > range.end => range.end = longer.end(),
            _ => break,
        }
    }
    Some(range)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_match_lengths(regex: &str, text: &str) -> Vec<usize> {
        find_matches(&Regex::new(regex).unwrap(), text).map(|range| range.len()).collect()
    }

    #[test]
    fn a_match_may_be_longer_than_the_lookahead() {
        let long = "é".repeat(5_000);
        assert_eq!(list_match_lengths("key=.+", &format!("key={long}\nkey=x")), [10_004, 5]);
        assert_eq!(list_match_lengths("<.*?>", &format!("{long}<{long}>{long}")), [10_002]);
        assert_eq!(list_match_lengths(r"\b\d*\b", "好 12 a"), [2]);
    }

    #[test]
    fn lookahead_after_a_short_match_is_bounded() {
        let (near, far) = ("A".repeat(10), "A".repeat(1_000));
        assert_eq!(list_match_lengths(".*!|A", &format!("{near}!")), [11]);
        assert_eq!(list_match_lengths(".*!|A", &format!("{far}!"))[0], 1);
    }
}
