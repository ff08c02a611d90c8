//! The stored inverted index of one collection: a short list of segments, each for a range of chunk numbers.
//!
//! Each new entry adds a segment. Adjacent segments of similar size are merged up to `MAX_MERGED_BYTES`, so that the
//! cost of a write is bounded and a query reads few segments.

pub(crate) use super::tables::{INDEXES, PAGES};

use super::KnowledgeCollection;
use crate::{
    domain::{Error, Result},
    search::{IndexSegment, IndexTotals, Posting, SegmentPage},
    store::{WriteBatch, to_sortable_key_part},
};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use std::{ops::Range, rc::Rc};

const SMALL_SEGMENT_BYTES: usize = 16 << 10;
const MAX_MERGED_BYTES: usize = 2 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InvertedIndex {
    pub totals: IndexTotals,
    pub next_chunk: u32,
    segments: Vec<SegmentMetadata>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SegmentMetadata {
    first_chunk: u32,
    #[serde(rename = "bytes")]
    byte_count: usize,
    /// The first term of each page.
    #[serde(rename = "pages")]
    first_terms: Vec<String>,
}

/// A segment during an update. `pages` is `Some` if they differ from the stored pages.
struct PendingSegment {
    metadata: SegmentMetadata,
    pages: Option<Vec<SegmentPage>>,
}

impl PendingSegment {
    fn new(first_chunk: u32, segment: &IndexSegment) -> Self {
        let pages = segment.to_pages();
        let terms = pages.iter().map(|page| page.get_first_term().into()).collect();
        let byte_count = pages.iter().map(SegmentPage::get_byte_count).sum();
        Self { metadata: SegmentMetadata { first_chunk, byte_count, first_terms: terms }, pages: Some(pages) }
    }
}

impl InvertedIndex {
    pub async fn read_postings(&self, collection: &KnowledgeCollection, terms: &[&str]) -> Result<Vec<Vec<Posting>>> {
        let mut postings = vec![Vec::new(); terms.len()];
        let read_segment = |metadata| read_pages(collection, metadata, terms);
        for pages in try_join_all(self.segments.iter().map(read_segment)).await? {
            for (page, term_range) in pages {
                term_range.for_each(|term_index| postings[term_index].extend(page.find_postings(terms[term_index])));
            }
        }
        Ok(postings)
    }

    /// Removes `removed_chunks`, and appends `added_segment`, which is paired with its first chunk number.
    pub async fn apply_changes(
        mut self,
        collection: &KnowledgeCollection,
        batch: &mut WriteBatch,
        removed_chunks: Range<u32>,
        added_segment: Option<(u32, IndexSegment)>,
    ) -> Result<()> {
        let mut segments: Vec<_> =
            self.segments.drain(..).map(|metadata| PendingSegment { metadata, pages: None }).collect();
        let segment_index = segments.iter().rposition(|segment| segment.metadata.first_chunk <= removed_chunks.start);
        if let Some(segment_index) = segment_index.filter(|_| !removed_chunks.is_empty()) {
            segments[segment_index] =
                merge_segments(collection, batch, &segments[segment_index..=segment_index], &removed_chunks).await?;
        }
        segments.extend(added_segment.map(|(first_chunk, segment)| PendingSegment::new(first_chunk, &segment)));
        segments.retain(|segment| segment.metadata.byte_count > 0);
        let tail_segments = segments.split_off(find_merge_start(&segments));
        if tail_segments.len() > 1 {
            segments.push(merge_segments(collection, batch, &tail_segments, &(0..0)).await?);
        } else {
            segments.extend(tail_segments);
        }
        for PendingSegment { metadata, pages } in segments {
            for (page_number, page) in pages.iter().flatten().enumerate() {
                let (segment, page_number) =
                    (to_sortable_key_part(metadata.first_chunk.into()), to_sortable_key_part(page_number as u64));
                batch.put(PAGES, &collection.build_key(&[&segment, &page_number]), page);
            }
            self.segments.push(metadata);
        }
        batch.put(INDEXES, &collection.build_key(&[]), &self);
        Ok(())
    }
}

/// Returns the index of the first of the trailing `segments` that should be merged into one.
fn find_merge_start(segments: &[PendingSegment]) -> usize {
    let mut merged_bytes = 0;
    let should_merge = |segment: &&PendingSegment| {
        let (bytes, tail_bytes) = (segment.metadata.byte_count, merged_bytes);
        merged_bytes += bytes;
        tail_bytes == 0 || bytes <= SMALL_SEGMENT_BYTES.max(2 * tail_bytes) && merged_bytes <= MAX_MERGED_BYTES
    };
    segments.len() - segments.iter().rev().take_while(should_merge).count()
}

async fn merge_segments(
    collection: &KnowledgeCollection,
    batch: &mut WriteBatch,
    segments: &[PendingSegment],
    excluded_chunks: &Range<u32>,
) -> Result<PendingSegment> {
    let mut merged = IndexSegment::default();
    for PendingSegment { metadata, pages } in segments {
        let name = to_sortable_key_part(metadata.first_chunk.into());
        let stored_pages = if pages.is_none() {
            collection.store.list(PAGES, &collection.build_key(&[&name])).await?
        } else {
            Vec::new()
        };
        pages.as_ref().unwrap_or(&stored_pages).iter().for_each(|page| merged.load_page(page, excluded_chunks));
        batch.delete_prefix(PAGES, &collection.build_key(&[&name]));
    }
    Ok(PendingSegment::new(segments[0].metadata.first_chunk, &merged))
}

/// Returns each page that may contain any of the sorted `terms`, with the range of those terms.
async fn read_pages(
    collection: &KnowledgeCollection,
    metadata: &SegmentMetadata,
    terms: &[&str],
) -> Result<Vec<(Rc<SegmentPage>, Range<usize>)>> {
    let find_term_start = |page: usize| {
        metadata.first_terms.get(page).map_or(terms.len(), |first| terms.partition_point(|term| *term < &**first))
    };
    let page_ranges =
        (0..metadata.first_terms.len()).map(|page| (page, find_term_start(page)..find_term_start(page + 1)));
    let read_page = async |(page, term_range): (usize, Range<usize>)| {
        let (segment, page) = (to_sortable_key_part(metadata.first_chunk.into()), to_sortable_key_part(page as u64));
        Ok((
            collection
                .store
                .get_cached(PAGES, &collection.build_key(&[&segment, &page]))
                .await?
                .ok_or_else(create_corrupt_index_error)?,
            term_range,
        ))
    };
    try_join_all(page_ranges.filter(|(_, term_range)| !term_range.is_empty()).map(read_page)).await
}

pub(super) fn create_corrupt_index_error() -> Error {
    Error::storage("The knowledge index is damaged. Delete its entries and add them again, or restore a backup.")
}
