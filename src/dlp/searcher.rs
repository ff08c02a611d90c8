use std::ops::Range;

use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::noncontiguous::NFA;
use aho_corasick::{Input, MatchKind};

/// A byte range of a text, and the index of its secret.
pub type SecretSpan = (Range<usize>, usize);

/// Finds every known value in one pass.
#[derive(Clone)]
pub struct ExactSearcher {
    automaton: NFA,
    secret_indexes: Vec<usize>,
}

impl ExactSearcher {
    pub fn new(patterns: &[String], secret_indexes: Vec<usize>) -> Self {
        let automaton = NFA::builder().match_kind(MatchKind::LeftmostLongest).prefilter(false).build(patterns);
        Self { automaton: automaton.expect("secrets are far smaller than the 2 GB limit"), secret_indexes }
    }

    pub fn find(&self, text: &str, spans: &mut Vec<SecretSpan>) {
        let matches = self.automaton.try_find_iter(Input::new(text));
        let matches = matches.expect("an NFA supports every unanchored search");
        spans.extend(
            matches
                .map(|pattern_match| (pattern_match.range(), self.secret_indexes[pattern_match.pattern().as_usize()])),
        );
    }
}
