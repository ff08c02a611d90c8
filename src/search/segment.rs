//! An inverted index from terms to chunks, and its serialization as text pages.

use super::for_each_term;
use memchr::memrchr;
use serde::{Deserialize, Serialize};
use std::{cmp::Ordering, collections::BTreeMap, ops::Range};

const PAGE_BYTES: usize = 32 << 10;
/// A varint has five bits per character. Neither range of 32 characters needs escaping in JSON.
const CONTINUATION_DIGIT_BASE: u8 = b'0';
const FINAL_DIGIT_BASE: u8 = b']';

/// Includes the chunk's length, so that ranking needs no other read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Posting {
    pub chunk_index: u32,
    pub term_frequency: u32,
    pub chunk_length: u32,
}

#[derive(Debug, Default, PartialEq)]
pub struct IndexSegment(BTreeMap<String, Vec<Posting>>);

/// For each term in order: a line break, the term, a space and its postings.
#[derive(Default, Serialize, Deserialize)]
pub struct SegmentPage(String);

impl IndexSegment {
    /// Indexes `texts` and returns their term count. `chunk_index` must exceed all previous chunk indexes.
    pub fn add_chunk(&mut self, chunk_index: u32, texts: &[&str]) -> u32 {
        let mut terms = Vec::new();
        for text in texts {
            for_each_term(text, &mut |term| terms.push(term.to_owned()));
        }
        let chunk_length = terms.len() as u32;
        for term in terms {
            let postings = self.0.entry(term).or_default();
            match postings.last_mut() {
                Some(posting) if posting.chunk_index == chunk_index => posting.term_frequency += 1,
                _ => postings.push(Posting { chunk_index, term_frequency: 1, chunk_length }),
            }
        }
        chunk_length
    }

    /// Merges `page`, except for `excluded_chunks`. Its chunk indexes must exceed those already in this segment.
    pub fn load_page(&mut self, page: &SegmentPage, excluded_chunks: &Range<u32>) {
        for (term, encoded) in page.0.lines().filter_map(|line| line.split_once(' ')) {
            let mut retained_postings =
                decode_postings(encoded).filter(|posting| !excluded_chunks.contains(&posting.chunk_index)).peekable();
            if retained_postings.peek().is_some() {
                self.0.entry(term.into()).or_default().extend(retained_postings);
            }
        }
    }

    pub fn to_pages(&self) -> Vec<SegmentPage> {
        let mut pages = Vec::new();
        let mut text = String::new();
        for (term, postings) in &self.0 {
            text.extend(["\n", term, " "]);
            let mut previous_index = 0;
            for &Posting { chunk_index, term_frequency, chunk_length } in postings {
                [chunk_index - previous_index, term_frequency, chunk_length]
                    .into_iter()
                    .for_each(|number| encode_varint(number, &mut text));
                previous_index = chunk_index;
            }
            if text.len() >= PAGE_BYTES {
                pages.push(SegmentPage(std::mem::take(&mut text)));
            }
        }
        pages.extend((!text.is_empty()).then_some(SegmentPage(text)));
        pages
    }
}

impl SegmentPage {
    pub fn get_first_term(&self) -> &str {
        self.0.trim_start().split(' ').next().unwrap_or_default()
    }

    pub fn get_byte_count(&self) -> usize {
        self.0.len()
    }

    pub fn find_postings(&self, term: &str) -> impl Iterator<Item = Posting> + use<'_> {
        let mut lines = self.0.as_str();
        // Binary search over the lines, each of which starts with a line break.
        while let Some(start) = memrchr(b'\n', lines.as_bytes().get(..=lines.len() / 2).unwrap_or_default()) {
            let (line_term, rest) = lines[start + 1..].split_once(' ').unwrap_or_default();
            let (encoded, following_lines) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
            match term.cmp(line_term) {
                Ordering::Equal => return decode_postings(encoded),
                Ordering::Less => lines = &lines[..start],
                Ordering::Greater => lines = following_lines,
            }
        }
        decode_postings("")
    }
}

fn encode_varint(mut number: u32, text: &mut String) {
    while number >= 32 {
        text.push((CONTINUATION_DIGIT_BASE + (number % 32) as u8).into());
        number /= 32;
    }
    text.push((FINAL_DIGIT_BASE + number as u8).into());
}

fn decode_postings(encoded: &str) -> impl Iterator<Item = Posting> {
    let mut digits = encoded.bytes();
    let mut read_varint = move || {
        let mut number = 0;
        for shift in (0..u32::BITS).step_by(5) {
            match digits.next()? {
                final_digit @ FINAL_DIGIT_BASE.. => {
                    return Some(number | u32::from(final_digit - FINAL_DIGIT_BASE) << shift);
                }
                continuation_digit => {
                    number |= u32::from(continuation_digit.checked_sub(CONTINUATION_DIGIT_BASE)?) << shift
                }
            }
        }
        None
    };
    let mut chunk_index = 0u32;
    std::iter::from_fn(move || {
        chunk_index = chunk_index.checked_add(read_varint()?)?;
        Some(Posting { chunk_index, term_frequency: read_varint()?, chunk_length: read_varint()? })
    })
}

#[cfg(test)]
mod tests {
    use super::{IndexSegment, Posting};

    #[test]
    fn pages_round_trip_postings_except_excluded_chunks() {
        let build_segment = |chunks: &mut dyn Iterator<Item = u32>| {
            let mut segment = IndexSegment::default();
            for chunk_index in chunks.chain([u32::MAX]) {
                segment.add_chunk(chunk_index, &["all all", &format!("w{chunk_index}")]);
            }
            segment
        };
        let pages = build_segment(&mut (0..9000)).to_pages();
        assert!(pages.len() > 2);
        assert_eq!(pages[0].get_first_term(), "all");
        assert_eq!(
            pages[0].find_postings("all").last(),
            Some(Posting { chunk_index: u32::MAX, term_frequency: 2, chunk_length: 3 })
        );
        assert_eq!(pages[0].find_postings("al").count(), 0);

        let find_chunks = |term: String| {
            pages
                .iter()
                .flat_map(|page| page.find_postings(&term))
                .map(|posting| posting.chunk_index)
                .collect::<Vec<_>>()
        };
        (0..9000).for_each(|chunk_index| assert_eq!(find_chunks(format!("w{chunk_index}")), [chunk_index]));

        let mut loaded = IndexSegment::default();
        pages.iter().for_each(|page| loaded.load_page(page, &(10..8000)));
        assert_eq!(loaded, build_segment(&mut (0..10).chain(8000..9000)));
    }
}
