//! Finds the values that a conversation has already masked, in any formatting or encoding.

use std::cell::OnceCell;

use super::prefilter::Prefilter;
use super::searcher::{ExactSearcher, SecretSpan};
use super::variants::{MIN_VALUE_CHARS, NormalizedSearcher};
use super::{decode, markup};

#[derive(Clone)]
pub struct KnownValues {
    values: Vec<String>,
    secret_indexes: Vec<usize>,
    prefilter: Prefilter,
    /// Built lazily, when a text first passes the prefilter.
    searchers: OnceCell<(ExactSearcher, NormalizedSearcher)>,
}

impl KnownValues {
    /// Takes each value with the index of its secret. A value that markup splits is also known without the markup.
    pub fn new<'a>(values: impl Iterator<Item = (usize, &'a str)>) -> Self {
        let spellings = values.flat_map(|(index, value)| {
            let plain = markup::remove_markup(value, &[]).map(|plain| plain.text.into_owned());
            let plain = plain.filter(|plain| plain.chars().count() >= MIN_VALUE_CHARS);
            [Some(value.to_owned()), plain].into_iter().flatten().map(move |spelling| (index, spelling))
        });
        let (secret_indexes, values): (_, Vec<_>) = spellings.unzip();
        let prefilter = Prefilter::new(values.iter().map(String::as_str));
        Self { values, secret_indexes, prefilter, searchers: OnceCell::new() }
    }

    /// The matches are unordered, and may overlap.
    pub fn find(&self, text: &str) -> Vec<SecretSpan> {
        self.find_encoded(text, decode::MAX_ENCODING_DEPTH)
    }

    fn find_encoded(&self, text: &str, depth: usize) -> Vec<SecretSpan> {
        let mut spans = self.find_verbatim(text);
        if depth > 0
            && let Some(decoded) = decode::decode_escapes(text)
        {
            let decoded_spans = self.find_encoded(&decoded.text, depth - 1).into_iter();
            spans.extend(decoded_spans.map(|(range, index)| (decoded.to_source_range(&range), index)));
        } else if let Some(plain) = markup::remove_markup(text, &[]) {
            spans.extend(
                self.find_verbatim(&plain.text).into_iter().map(|(range, index)| {
                    (markup::include_paired_delimiters(text, plain.to_source_range(&range)), index)
                }),
            );
        }
        spans
    }

    fn find_verbatim(&self, text: &str) -> Vec<SecretSpan> {
        let mut spans = Vec::new();
        if self.prefilter.may_contain_value(text) {
            let (exact, normalized) = self.searchers.get_or_init(|| self.build_searchers());
            exact.find(text, &mut spans);
            normalized.find(text, &mut spans);
        }
        spans
    }

    fn build_searchers(&self) -> (ExactSearcher, NormalizedSearcher) {
        let indexed_values = self.secret_indexes.iter().copied().zip(self.values.iter().map(String::as_str));
        (ExactSearcher::new(&self.values, self.secret_indexes.clone()), NormalizedSearcher::new(indexed_values))
    }
}
