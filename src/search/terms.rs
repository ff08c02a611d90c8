//! Tokenizes text into words, and into character bigrams for languages without spaces.

use crate::domain::text;
use icu_normalizer::{DecomposingNormalizerBorrowed, uts46::Uts46MapperBorrowed};
use std::collections::BTreeSet;

const MAX_TERM_BYTES: usize = 48;
const MAX_QUERY_TERM_COUNT: usize = 128;

#[derive(Clone, Copy, PartialEq)]
enum CharacterClass {
    Separator,
    Spaced,
    Unspaced,
}

fn classify_character(character: char) -> CharacterClass {
    match character {
        '・' => CharacterClass::Separator,
        // Thai and Lao, Burmese, Khmer, kana, Hangul.
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => CharacterClass::Unspaced,
        '々' | '\u{3041}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}' => CharacterClass::Unspaced,
        _ if is_han(character) => CharacterClass::Unspaced,
        _ if character.is_alphanumeric() => CharacterClass::Spaced,
        _ => CharacterClass::Separator,
    }
}

fn is_han(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}')
}

/// Folds case, width, ligatures and Latin accents.
fn fold_text(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let remove_accent = |character| match character {
        '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => {
            DecomposingNormalizerBorrowed::new_nfd().normalize_iter([character].into_iter()).next().unwrap_or(character)
        }
        'ς' => 'σ',
        _ => character,
    };
    // The UTS #46 mapping is NFKC with case folding, and the WASM module already contains its tables for URL parsing.
    Uts46MapperBorrowed::new().map_normalize(text.chars()).map(remove_accent).collect::<String>().replace('ß', "ss")
}

pub fn for_each_term(text: &str, on_term: &mut dyn FnMut(&str)) {
    let folded = fold_text(text);
    let mut rest = folded.as_str();
    while let Some(class) = rest.chars().next().map(classify_character) {
        let run;
        (run, rest) =
            rest.split_at(rest.find(|character| classify_character(character) != class).unwrap_or(rest.len()));
        match class {
            CharacterClass::Separator => {}
            CharacterClass::Spaced => emit_stem(text::truncate_to_bytes(run, MAX_TERM_BYTES), on_term),
            CharacterClass::Unspaced => emit_bigrams(run, on_term),
        }
    }
}

/// Stems English plurals. In other languages this only conflates a few words.
fn emit_stem(word: &str, on_term: &mut dyn FnMut(&str)) {
    let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| word.ends_with(suffix));
    match word.len() {
        length @ 5.. if has_suffix(&["ies"]) => on_term(&format!("{}y", &word[..length - 3])),
        length @ 5.. if has_suffix(&["ie"]) => on_term(&format!("{}y", &word[..length - 2])),
        length @ 5.. if has_suffix(&["sses", "xes", "ches", "shes"]) => on_term(&word[..length - 2]),
        length @ 5.. if has_suffix(&["che"]) => on_term(&word[..length - 1]),
        length @ 4.. if has_suffix(&["s"]) && !has_suffix(&["ss", "us"]) => on_term(&word[..length - 1]),
        _ => on_term(word),
    }
}

/// Emits character bigrams. A Han character is often a whole word, so it is also emitted as a unigram.
fn emit_bigrams(run: &str, on_term: &mut dyn FnMut(&str)) {
    let mut previous = None;
    for (start, character) in run.char_indices() {
        let end = start + character.len_utf8();
        if is_han(character) || end - start == run.len() {
            on_term(&run[start..end]);
        }
        if let Some(previous) = previous.replace(start) {
            on_term(&run[previous..end]);
        }
    }
}

/// Returns the first `MAX_QUERY_TERM_COUNT` distinct terms of `query`.
pub fn extract_query_terms(query: &str) -> BTreeSet<String> {
    let mut terms = BTreeSet::new();
    for_each_term(query, &mut |term| {
        if terms.len() < MAX_QUERY_TERM_COUNT {
            terms.insert(term.into());
        }
    });
    terms
}

#[cfg(test)]
mod tests {
    fn join_terms(text: &str) -> String {
        let mut terms = Vec::new();
        super::for_each_term(text, &mut |term| terms.push(term.to_owned()));
        terms.join(" ")
    }

    #[test]
    fn text_is_tokenized_into_words_and_bigrams() {
        assert_eq!(join_terms("Refund-policy, v2!"), "refund policy v2");
        assert_eq!(join_terms("用Rust写代码。"), "用 rust 写 代 写代 码 代码");
        assert_eq!(join_terms("東京タワー・あ"), "東 京 東京 京タ タワ ワー あ");
        assert_eq!(join_terms("서울에서"), "서울 울에 에서");
        assert_eq!(join_terms("Привет\tмир\u{a0}😀"), "привет мир");
    }

    #[test]
    fn word_variants_normalize_to_one_term() {
        let equivalent_pairs = [
            ("ＡＰＩ　１２", "api 12"),
            ("ｶﾞｲﾄﾞ", "ガイド"),
            ("CAFÉ cafe\u{301}", "cafe cafe"),
            ("ﬁle Straße hy\u{ad}phen", "file STRASSE hyphen"),
            ("ΟΔΟΣ", "οδος"),
            ("policies boxes classes refunds cookies caches", "policy box class refund cookie cache"),
        ];
        for (left, right) in equivalent_pairs {
            assert_eq!(join_terms(left), join_terms(right));
        }
    }
}
