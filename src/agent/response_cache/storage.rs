//! Stores cached responses by scope, and evicts the oldest when a scope exceeds its size limit.

use super::CachePolicy;
use crate::{
    agent::tables::{CACHE_INDEX, CACHE_SIZES, CACHED_RESPONSES},
    domain::{Millis, ReasoningReplay, Result, StopReason, ToolCall, json},
    host::IgnoreFailure,
    provider::{Media, ModelResponse},
    store::{LockGuard, Store, WriteBatch, to_sortable_key_part},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

const MAX_SCOPE_BYTES: usize = 16 << 20;
/// All data of private windows shares the 10 MB of `storage.session`, which a cache must not fill.
const MAX_PRIVATE_SCOPE_BYTES: usize = 256 << 10;
/// A response that is too large for this many to fit is not cached, because it would evict too much of its scope.
const MIN_ENTRY_CAPACITY: usize = 4;
/// The approximate size of an entry's keys and its `IndexEntry`.
const ENTRY_OVERHEAD_BYTES: usize = 512;
const INDEX_PAGE_SIZE: u32 = 16;

#[derive(Serialize, Deserialize)]
pub struct CacheRecord {
    entry: IndexEntry,
    response: StoredResponse,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IndexEntry {
    key: String,
    stored_at: Millis,
    ttl_ms: Option<Millis>,
    byte_count: usize,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct CacheSize {
    pub entry_count: usize,
    pub byte_count: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredResponse {
    text: String,
    thinking: String,
    tool_calls: Vec<ToolCall>,
    media: Vec<StoredMedia>,
    stop_reason: StopReason,
    replay: Option<ReasoningReplay>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredMedia {
    mime_type: String,
    name: String,
    base64: String,
}

impl IndexEntry {
    fn is_older_than(&self, ttl_ms: Option<Millis>, now: Millis) -> bool {
        ttl_ms.is_some_and(|ttl_ms| now.saturating_sub(self.stored_at) >= ttl_ms)
    }

    /// Sorts by `stored_at`.
    fn get_index_key(&self) -> String {
        to_sortable_key_part(self.stored_at) + &self.key
    }
}

impl From<ModelResponse> for StoredResponse {
    fn from(ModelResponse { text, thinking, tool_calls, media, stop_reason, replay, .. }: ModelResponse) -> Self {
        let encode_file =
            |Media { mime_type, name, bytes }| StoredMedia { mime_type, name, base64: BASE64_STANDARD.encode(bytes) };
        Self { text, thinking, tool_calls, media: media.into_iter().map(encode_file).collect(), stop_reason, replay }
    }
}

impl StoredResponse {
    fn decode(self) -> Option<ModelResponse> {
        let Self { text, thinking, tool_calls, media, stop_reason, replay } = self;
        let decode_file = |StoredMedia { mime_type, name, base64 }| {
            let bytes = BASE64_STANDARD.decode(base64).ignore_failure("A damaged entry is a miss.")?;
            Some(Media { mime_type, name, bytes })
        };
        let media = media.into_iter().map(decode_file).collect::<Option<_>>()?;
        Some(ModelResponse { text, thinking, tool_calls, media, stop_reason, replay, ..ModelResponse::default() })
    }
}

pub async fn read_response(
    store: &Store,
    policy: &CachePolicy,
    key: &str,
    now: Millis,
) -> Result<Option<ModelResponse>> {
    let Some(CacheRecord { entry, response }) = store.get(CACHED_RESPONSES, &[&policy.scope, key]).await? else {
        return Ok(None);
    };
    let is_stale = entry.is_older_than(entry.ttl_ms, now) || entry.is_older_than(policy.ttl_ms, now);
    Ok(if is_stale { None } else { response.decode() })
}

/// Also deletes the oldest entries, as long as they have expired or the scope would exceed its limit.
pub async fn write_response(
    store: &Store,
    policy: &CachePolicy,
    key: &str,
    response: ModelResponse,
    now: Millis,
) -> Result<()> {
    let (scope, response) = (policy.scope.as_str(), StoredResponse::from(response));
    let byte_count = json::to_string(&response).len() + ENTRY_OVERHEAD_BYTES;
    let _lock = lock_scope(store, scope).await;
    let mut update = ScopeUpdate { scope, size: get_cache_size(store, scope).await?, batch: WriteBatch::default() };
    let replaced_entry = store.get(CACHED_RESPONSES, &[scope, key]).await?.map(|record| record.entry);
    if let Some(entry) = &replaced_entry {
        update.delete_entry(entry);
    }
    if byte_count <= get_max_scope_bytes(store) / MIN_ENTRY_CAPACITY {
        let entry = IndexEntry { key: key.into(), stored_at: now, ttl_ms: policy.ttl_ms, byte_count };
        update.put_record(&CacheRecord { entry, response });
    }
    update.evict_entries(store, replaced_entry.as_ref(), now).await?;
    update.batch.put(CACHE_SIZES, &[scope], &update.size);
    store.write(update.batch).await
}

pub async fn get_cache_size(store: &Store, scope: &str) -> Result<CacheSize> {
    Ok(store.get(CACHE_SIZES, &[scope]).await?.unwrap_or_default())
}

pub async fn clear_cache_scope(store: &Store, scope: &str) -> Result<()> {
    let _lock = lock_scope(store, scope).await;
    let mut batch = WriteBatch::default();
    batch.delete_prefix(CACHED_RESPONSES, &[scope]);
    batch.delete_prefix(CACHE_INDEX, &[scope]);
    batch.delete_prefix(CACHE_SIZES, &[scope]);
    store.write(batch).await
}

fn get_max_scope_bytes(store: &Store) -> usize {
    if store.is_private() { MAX_PRIVATE_SCOPE_BYTES } else { MAX_SCOPE_BYTES }
}

/// Whether the storage key `key` belongs to a response cache.
pub fn is_cache_record(key: &str) -> bool {
    let ranges = [CACHED_RESPONSES.get_range(&[]), CACHE_INDEX.get_range(&[]), CACHE_SIZES.get_range(&[])];
    ranges.iter().any(|range| key.starts_with(&range.start))
}

async fn lock_scope(store: &Store, scope: &str) -> LockGuard {
    store.locks.lock(CACHE_SIZES.encode_key(&[scope])).await
}

/// Pending writes to one scope, and its size after them.
struct ScopeUpdate<'a> {
    scope: &'a str,
    size: CacheSize,
    batch: WriteBatch,
}

impl ScopeUpdate<'_> {
    fn put_record(&mut self, record: &CacheRecord) {
        self.batch.put(CACHED_RESPONSES, &[self.scope, &record.entry.key], record);
        self.batch.put(CACHE_INDEX, &[self.scope, &record.entry.get_index_key()], &record.entry);
        self.size.entry_count += 1;
        self.size.byte_count += record.entry.byte_count;
    }

    fn delete_entry(&mut self, entry: &IndexEntry) {
        self.batch.delete(CACHED_RESPONSES, &[self.scope, &entry.key]);
        self.batch.delete(CACHE_INDEX, &[self.scope, &entry.get_index_key()]);
        self.size.entry_count = self.size.entry_count.saturating_sub(1);
        self.size.byte_count = self.size.byte_count.saturating_sub(entry.byte_count);
    }

    /// Skips `replaced_entry`, which the batch deletes already.
    async fn evict_entries(&mut self, store: &Store, replaced_entry: Option<&IndexEntry>, now: Millis) -> Result<()> {
        let mut first_index_key = String::new();
        loop {
            let page = store.list_from(CACHE_INDEX, &[self.scope], &first_index_key, Some(INDEX_PAGE_SIZE)).await?;
            for entry in page.iter().filter(|&entry| Some(entry) != replaced_entry) {
                if self.size.byte_count <= get_max_scope_bytes(store) && !entry.is_older_than(entry.ttl_ms, now) {
                    return Ok(());
                }
                self.delete_entry(entry);
            }
            let Some(last_entry) = page.last() else { return Ok(()) };
            // All index keys have the same length, so this is the first key after `last_entry`.
            first_index_key = last_entry.get_index_key() + "0";
        }
    }
}
