//! The before-images of all records that one action deletes or overwrites.
//!
//! They are stored in pages, each a blob, so memory use is bounded and one transaction can restore them all. A page
//! becomes part of the log in the transaction that makes the change. The log pins the blobs of the files in it.

pub(crate) use super::tables::PINNED_BLOBS;

use super::tables::UNDO_PAGES;
use super::{
    ATTACHMENT_REFERENCES, FILES, FileInfo, RangeScan, Store, Table, WriteBatch, WriteHook, decode_record, files,
    scan::PAGE_BYTES, split_key, to_sortable_key_part,
};
use crate::{
    domain::{Error, Result, json},
    host::{Host, WriteOperation},
};
use async_trait::async_trait;
use futures::{
    StreamExt, TryStreamExt,
    future::{poll_fn, try_join_all},
    stream,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{cell::Cell, collections::BTreeSet, mem::take, pin::pin, rc::Rc};

const MAX_CONCURRENT_READS: usize = 16;

#[derive(Serialize, Deserialize)]
struct BeforeImage {
    key: String,
    text: String,
    /// False if the action overwrote the record.
    is_deleted: bool,
}

#[derive(Clone)]
pub struct UndoLog {
    pub host: Host,
    pub store: Rc<Store>,
    pub id: String,
}

struct UndoRecorder {
    log: UndoLog,
    page_count: Cell<u64>,
    has_failed: Cell<bool>,
}

/// The before-images of one batch that are not yet in a page, and the writes that add its pages to the log.
#[derive(Default)]
struct PageBuffer {
    images: Vec<BeforeImage>,
    byte_count: usize,
    writes: WriteBatch,
}

impl UndoLog {
    /// Runs `action`, and logs what its own writes replace. The second result is false if the log is incomplete.
    /// A failure to log does not fail the action, since deleting is how a user frees a full disk.
    pub async fn record_action<T>(&self, action: impl Future<Output = T>) -> (T, bool) {
        let pages = self.list_pages().await;
        let recorder = Rc::new(UndoRecorder {
            log: self.clone(),
            has_failed: Cell::new(pages.is_err()),
            page_count: Cell::new(pages.map_or(0, |pages| pages.len() as u64)),
        });
        let mut action = pin!(action);
        // The hook is set only while `action` is polled, so it sees no write of a concurrent task.
        let output = poll_fn(|context| {
            let outer_hook = self.store.write_hook.replace(Some(recorder.clone()));
            let poll = action.as_mut().poll(context);
            self.store.write_hook.replace(outer_hook);
            poll
        });
        (output.await, !recorder.has_failed.get())
    }

    pub async fn is_empty(&self) -> Result<bool> {
        Ok(!self.store.has_any(UNDO_PAGES, &[&self.id]).await?)
    }

    /// The logged records of `table` whose keys start with `key_prefix`, in log order.
    pub async fn list<T: DeserializeOwned>(&self, table: Table<T>, key_prefix: &[&str]) -> Result<Vec<T>> {
        let (range, mut records) = (table.get_range(key_prefix), Vec::new());
        for page in self.list_pages().await? {
            for image in self.read_page(&page).await?.iter().filter(|image| range.contains(&image.key)) {
                records.push(decode_record(table, &image.text)?);
            }
        }
        Ok(records)
    }

    /// The before-image of the record at `key`, or of the first record with that prefix.
    pub async fn get<T: DeserializeOwned>(&self, table: Table<T>, key: &[&str]) -> Result<Option<T>> {
        Ok(self.list(table, key).await?.into_iter().next())
    }

    /// Whether the key of a deleted record that passes `filter` now has a different record.
    pub async fn has_conflict(&self, filter: fn(&str) -> bool) -> Result<bool> {
        let check_conflict = async |image: BeforeImage| {
            self.store.records.get(&image.key).await.map(|current| current.is_some_and(|text| text != image.text))
        };
        for page in self.list_pages().await? {
            let checks = stream::iter(self.read_deleted(&page, filter).await?).map(check_conflict);
            if checks.buffered(MAX_CONCURRENT_READS).try_any(async |is_conflict| is_conflict).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Restores the deleted records that match `filter`, and applies `batch`, in one transaction.
    pub async fn restore(&self, filter: fn(&str) -> bool, batch: WriteBatch) -> Result<()> {
        let to_writes = async |page: String| {
            let images = self.read_deleted(&page, filter).await?.into_iter();
            Ok(images.map(|image| WriteOperation::Put { key: image.key, value: image.text }).collect())
        };
        let pages = stream::iter(self.list_pages().await?).then(to_writes);
        self.store.write_batches(pages.chain(stream::iter([Ok(batch.writes)])).boxed_local()).await
    }

    /// Deletes the log. Its blobs are then orphans, for the caller to sweep.
    pub async fn delete(&self) -> Result<()> {
        let pins =
            self.store.list_keys(PINNED_BLOBS).await?.into_iter().filter(|key| split_key(key).get(1) == Some(&self.id));
        let mut batch = WriteBatch::from(pins.map(WriteOperation::Delete).collect::<Vec<_>>());
        batch.delete_prefix(UNDO_PAGES, &[&self.id]);
        self.store.write(batch).await
    }

    async fn list_pages(&self) -> Result<Vec<String>> {
        self.store.list(UNDO_PAGES, &[&self.id]).await
    }

    async fn read_page(&self, blob: &str) -> Result<Vec<BeforeImage>> {
        let bytes = self.store.blobs.read(blob).await?.unwrap_or_default();
        serde_json::from_slice(&bytes).map_err(|_| Error::storage("The undo log is damaged. Restore a backup."))
    }

    async fn read_deleted(&self, blob: &str, filter: fn(&str) -> bool) -> Result<Vec<BeforeImage>> {
        let mut images = self.read_page(blob).await?;
        images.retain(|image| image.is_deleted && filter(&image.key));
        Ok(images)
    }
}

/// The names of the blobs that any log pins.
pub async fn list_pinned_blobs(store: &Store) -> Result<BTreeSet<String>> {
    Ok(store.list_keys(PINNED_BLOBS).await?.iter().filter_map(|key| split_key(key).into_iter().next()).collect())
}

#[async_trait(?Send)]
impl WriteHook for UndoRecorder {
    async fn before_write(&self, batch: &mut WriteBatch) {
        match self.log_writes(&batch.writes).await {
            Ok(log_writes) => batch.writes.extend(log_writes.writes),
            Err(_) => self.has_failed.set(true),
        }
    }
}

impl UndoRecorder {
    /// Stores the before-images of `writes`, and returns the writes that add them to the log.
    async fn log_writes(&self, writes: &[WriteOperation]) -> Result<WriteBatch> {
        let (store, mut buffer, mut keys) = (&self.log.store, PageBuffer::default(), Vec::new());
        for write in writes {
            match write {
                WriteOperation::Put { key, .. } => keys.push((key.clone(), false)),
                WriteOperation::Delete(key) => {
                    keys.push((key.clone(), true));
                    // An attachment that another conversation still references may be deleted before this log is
                    // restored.
                    if ATTACHMENT_REFERENCES.get_range(&[]).contains(key) {
                        keys.extend(files::get_referenced_file_key(key).map(|file_key| (file_key, true)));
                    }
                }
                WriteOperation::DeleteRange(range) => {
                    let mut scan = RangeScan::new(range.clone());
                    while let Some(records) = scan.next_page(store).await? {
                        for (key, text) in records {
                            self.add_image(&mut buffer, BeforeImage { key, text, is_deleted: true }).await?;
                        }
                    }
                }
            }
        }
        let read_image = async |(key, is_deleted): (String, bool)| {
            store.records.get(&key).await.map(|text| text.map(|text| BeforeImage { key, text, is_deleted }))
        };
        for group in keys.chunks(MAX_CONCURRENT_READS) {
            for image in try_join_all(group.iter().cloned().map(read_image)).await?.into_iter().flatten() {
                self.add_image(&mut buffer, image).await?;
            }
        }
        self.flush_page(&mut buffer).await?;
        Ok(buffer.writes)
    }

    async fn add_image(&self, buffer: &mut PageBuffer, image: BeforeImage) -> Result<()> {
        if FILES.get_range(&[]).contains(&image.key)
            && let Ok(file) = serde_json::from_str::<FileInfo>(&image.text)
        {
            buffer.writes.put(PINNED_BLOBS, &[&file.blob_name, &self.log.id], &());
        }
        buffer.byte_count += image.key.len() + image.text.len();
        buffer.images.push(image);
        if buffer.byte_count >= PAGE_BYTES { self.flush_page(buffer).await } else { Ok(()) }
    }

    async fn flush_page(&self, buffer: &mut PageBuffer) -> Result<()> {
        if take(&mut buffer.byte_count) == 0 {
            return Ok(());
        }
        let UndoLog { host, store, id } = &self.log;
        let (blob, mut pin_batch) = (host.generate_random_id(), WriteBatch::default());
        // Pinned first, so that a concurrent sweep does not delete the blob as an orphan.
        pin_batch.put(PINNED_BLOBS, &[&blob, id], &());
        store.records.write(pin_batch.writes).await?;
        store.blobs.write(&blob, json::to_string(&take(&mut buffer.images)).as_bytes()).await?;
        buffer.writes.put(UNDO_PAGES, &[id, &to_sortable_key_part(self.page_count.get())], &blob);
        self.page_count.update(|count| count + 1);
        Ok(())
    }
}
