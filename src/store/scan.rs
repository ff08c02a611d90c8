//! Reads a key range in pages, so that memory use does not grow with the range.

use super::{Store, get_range};
use crate::domain::Result;
use futures::future::try_join;
use std::ops::Range;

/// The approximate size of one page of records.
pub(super) const PAGE_BYTES: usize = 4 << 20;
const MAX_PAGE_RECORDS: usize = 64;

/// A cursor over keys and records. The page size shrinks as the records get larger.
pub struct RangeScan {
    remaining_range: Range<String>,
    page_size: usize,
}

impl RangeScan {
    pub fn new(range: Range<String>) -> Self {
        Self { remaining_range: range, page_size: 2 }
    }

    pub fn from_table(table: &'static str) -> Self {
        Self::new(get_range(table, &[]))
    }

    pub async fn next_page(&mut self, store: &Store) -> Result<Option<Vec<(String, String)>>> {
        let records = read_records(store, self.remaining_range.clone(), Some(self.page_size as u32)).await?;
        let Some((last_key, _)) = records.last() else { return Ok(None) };
        self.remaining_range.start = format!("{last_key}\0");
        let max_record_bytes = records.iter().map(|(_, text)| text.len()).fold(1, usize::max);
        self.page_size = (PAGE_BYTES / max_record_bytes).clamp(1, MAX_PAGE_RECORDS.min(2 * self.page_size));
        Ok(Some(records))
    }
}

/// Returns up to `limit` `(key, value)` pairs in `range`.
pub async fn read_records(store: &Store, range: Range<String>, limit: Option<u32>) -> Result<Vec<(String, String)>> {
    // Both reads start together, so that no write runs between them.
    let (keys, values) =
        try_join(store.records.list_keys(range.clone(), limit), store.records.list_values(range, limit)).await?;
    Ok(keys.into_iter().zip(values).collect())
}
