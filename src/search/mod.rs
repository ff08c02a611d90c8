//! Full-text search for languages with and without spaces between words.
//!
//! A text is split into numbered chunks. Their terms go into an [`IndexSegment`], which is stored as pages in term
//! order, so a query reads one page for each term and segment.

mod chunks;
mod rank;
mod segment;
mod terms;

pub use chunks::{TextChunk, find_csv_header, split_into_chunks};
pub use rank::{Bm25Ranking, IndexTotals};
pub use segment::{IndexSegment, Posting, SegmentPage};
pub use terms::{extract_query_terms, for_each_term};
