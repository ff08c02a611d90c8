//! Okapi BM25 ranking over the union of several indexes.

use super::Posting;
use serde::{Deserialize, Serialize};
use std::{cmp::Reverse, collections::BinaryHeap};

const BM25_K1: f32 = 1.2;
const BM25_B: f32 = 0.75;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct IndexTotals {
    #[serde(rename = "chunks")]
    pub chunk_count: u32,
    #[serde(rename = "terms")]
    pub term_count: u64,
}

pub struct Bm25Ranking {
    chunk_count: f32,
    mean_length: f32,
    /// Sorted by index number and chunk index.
    scores: Vec<((u32, u32), f32)>,
}

impl Bm25Ranking {
    pub fn new(indexes: &[IndexTotals]) -> Self {
        let chunk_count = indexes.iter().map(|totals| totals.chunk_count as f32).sum();
        let term_count: f32 = indexes.iter().map(|totals| totals.term_count as f32).sum();
        Self { chunk_count, mean_length: term_count / chunk_count, scores: Vec::new() }
    }

    /// Scores one term. `postings` are all its `(index number, posting)` pairs, sorted by index number and chunk index.
    pub fn add_term(&mut self, postings: &[(u32, Posting)]) {
        let document_frequency = postings.len() as f32;
        let inverse_document_frequency =
            ((self.chunk_count - document_frequency + 0.5) / (document_frequency + 0.5)).ln_1p();
        let mut previous_scores = std::mem::take(&mut self.scores).into_iter().peekable();
        self.scores.reserve(previous_scores.len() + postings.len());
        for &(index, Posting { chunk_index, term_frequency, chunk_length }) in postings {
            let length_normalization = BM25_K1 * (1.0 - BM25_B + BM25_B * chunk_length as f32 / self.mean_length);
            let (chunk_key, count) = ((index, chunk_index), term_frequency as f32);
            while let Some(previous_entry) = previous_scores.next_if(|(key, _)| *key < chunk_key) {
                self.scores.push(previous_entry);
            }
            let previous_score = previous_scores.next_if(|(key, _)| *key == chunk_key).map_or(0.0, |(_, score)| score);
            self.scores.push((
                chunk_key,
                previous_score + inverse_document_frequency * count * (BM25_K1 + 1.0) / (count + length_normalization),
            ));
        }
        self.scores.extend(previous_scores);
    }

    /// Yields `(score, index number, chunk index)` by descending score. Ties are in ascending index and chunk order.
    pub fn into_ranked(self) -> impl Iterator<Item = (f32, u32, u32)> {
        // Scores are positive, so their bit patterns sort in numeric order.
        let mut heap: BinaryHeap<_> =
            self.scores.into_iter().map(|(chunk_key, score)| (score.to_bits(), Reverse(chunk_key))).collect();
        std::iter::from_fn(move || {
            heap.pop().map(|(score, chunk_key)| (f32::from_bits(score), chunk_key.0.0, chunk_key.0.1))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Bm25Ranking, IndexTotals, Posting};

    #[test]
    fn term_scores_are_summed() {
        let mut ranking = Bm25Ranking::new(&[IndexTotals { chunk_count: 4, term_count: 4 }]);
        for chunks in [[1, 3], [0, 1], [1, 2]] {
            ranking
                .add_term(&chunks.map(|chunk| (0, Posting { chunk_index: chunk, term_frequency: 1, chunk_length: 1 })));
        }
        let actual: Vec<_> =
            ranking.into_ranked().map(|(score, _, chunk)| (chunk, (score / 2f32.ln()).round())).collect();
        assert_eq!(actual, [(1, 3.0), (0, 1.0), (2, 1.0), (3, 1.0)]);
    }

    #[test]
    fn scores_match_bm25_formula() {
        let mut ranking = Bm25Ranking::new(&[
            IndexTotals { chunk_count: 3, term_count: 20 },
            IndexTotals { chunk_count: 1, term_count: 20 },
        ]);
        let create_posting =
            |chunk, count, length| Posting { chunk_index: chunk, term_frequency: count, chunk_length: length };
        ranking.add_term(&[(0, create_posting(7, 1, 10)), (1, create_posting(7, 2, 20))]);
        let actual: Vec<_> = ranking.into_ranked().map(|(score, index, _)| (format!("{score:.4}"), index)).collect();
        // ln 2 × 2 × 2.2 / (2 + 1.2 × 1.75), and ln 2.
        assert_eq!(actual, [("0.7439".into(), 1), ("0.6931".into(), 0)]);
    }
}
