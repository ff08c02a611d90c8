//! Stores records in one IndexedDB object store, with string keys and values.

use crate::{
    domain::{Error, Result},
    host::{IgnoreFailure, RecordStore, WriteOperation},
};
use async_trait::async_trait;
use futures::{
    FutureExt, StreamExt,
    future::{LocalBoxFuture, try_join_all},
    lock::Mutex,
    stream::LocalBoxStream,
};
use rexie::{KeyRange, ObjectStore, Rexie, Store, Transaction, TransactionMode};
use std::{cell::OnceCell, ops::Range};
use wasm_bindgen::JsValue;

const OBJECT_STORE_NAME: &str = "records";

pub struct IndexedDbRecordStore {
    name: String,
    version: u32,
    database: OnceCell<Rexie>,
    open_lock: Mutex<()>,
}

impl IndexedDbRecordStore {
    pub fn open(name: &str, version: u32) -> Self {
        Self { name: name.into(), version, database: OnceCell::new(), open_lock: Mutex::new(()) }
    }

    async fn begin_transaction(&self, mode: TransactionMode) -> Result<(Transaction, Store)> {
        let database = match self.database.get() {
            Some(database) => database,
            None => self.connect().await?,
        };
        let transaction = database.transaction(&[OBJECT_STORE_NAME], mode).map_err(to_storage_error)?;
        let store = transaction.store(OBJECT_STORE_NAME).map_err(to_storage_error)?;
        Ok((transaction, store))
    }

    async fn connect(&self) -> Result<&Rexie> {
        let _open_guard = self.open_lock.lock().await;
        if let Some(database) = self.database.get() {
            return Ok(database);
        }
        let builder =
            Rexie::builder(&self.name).version(self.version).add_object_store(ObjectStore::new(OBJECT_STORE_NAME));
        let database = builder.build().await.map_err(to_storage_error)?;
        Ok(self.database.get_or_init(|| database))
    }
}

#[async_trait(?Send)]
impl RecordStore for IndexedDbRecordStore {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        let (_, store) = self.begin_transaction(TransactionMode::ReadOnly).await?;
        Ok(store.get(key.into()).await.map_err(to_storage_error)?.and_then(|value| value.as_string()))
    }

    async fn get_many(&self, keys: Vec<String>) -> Result<Vec<Option<String>>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let (_, store) = self.begin_transaction(TransactionMode::ReadOnly).await?;
        let values = try_join_all(keys.iter().map(|key| store.get(key.into()))).await.map_err(to_storage_error)?;
        Ok(values.into_iter().map(|value| value.and_then(|value| value.as_string())).collect())
    }

    async fn list_keys(&self, range: Range<String>, limit: Option<u32>) -> Result<Vec<String>> {
        let (_, store) = self.begin_transaction(TransactionMode::ReadOnly).await?;
        store.get_all_keys(Some(to_key_range(range)?), limit).await.map(to_strings).map_err(to_storage_error)
    }

    async fn list_values(&self, range: Range<String>, limit: Option<u32>) -> Result<Vec<String>> {
        let (_, store) = self.begin_transaction(TransactionMode::ReadOnly).await?;
        store.get_all(Some(to_key_range(range)?), limit).await.map(to_strings).map_err(to_storage_error)
    }

    async fn write(&self, writes: Vec<WriteOperation>) -> Result<()> {
        let (transaction, store) = self.begin_transaction(TransactionMode::ReadWrite).await?;
        match send_writes(&store, writes) {
            Ok(_requests) => transaction.commit().await.map_err(to_storage_error),
            Err(error) => abort_transaction(transaction, error).await,
        }
    }

    /// A transaction commits once no request is pending, so a read stays in flight while the next batch is produced.
    async fn write_batches(&self, mut batches: LocalBoxStream<'_, Result<Vec<WriteOperation>>>) -> Result<()> {
        let (transaction, store) = self.begin_transaction(TransactionMode::ReadWrite).await?;
        loop {
            let _requests = match batches.next().now_or_never() {
                None => Vec::new(),
                Some(None) => return transaction.commit().await.map_err(to_storage_error),
                Some(Some(batch)) => match batch.and_then(|writes| send_writes(&store, writes)) {
                    Ok(requests) => requests,
                    Err(error) => return abort_transaction(transaction, error).await,
                },
            };
            // This read completes after the batch's writes, so only one batch is in memory.
            store.get("".into()).await.map_err(to_storage_error)?;
        }
    }
}

/// Starts `writes` and returns the pending requests, which must not be dropped before they complete.
fn send_writes(store: &Store, writes: Vec<WriteOperation>) -> Result<Vec<LocalBoxFuture<'_, Result<()>>>> {
    let mut requests = Vec::with_capacity(writes.len());
    for write in writes {
        // The first poll sends the request. Awaiting each one would cost a round trip per write.
        let mut request = send_write(store, write).boxed_local();
        match request.as_mut().now_or_never() {
            None => requests.push(request),
            Some(result) => result?,
        }
    }
    Ok(requests)
}

async fn abort_transaction(transaction: Transaction, error: Error) -> Result<()> {
    transaction.abort().await.ignore_failure("The failed request may have aborted it already.");
    Err(error)
}

async fn send_write(store: &Store, write: WriteOperation) -> Result<()> {
    match write {
        WriteOperation::Put { key, value } => store.put(&value.into(), Some(&key.into())).await.map(drop),
        WriteOperation::Delete(key) => store.delete(key.into()).await,
        WriteOperation::DeleteRange(range) => store.delete(to_key_range(range)?.into()).await,
    }
    .map_err(to_storage_error)
}

fn to_key_range(range: Range<String>) -> Result<KeyRange> {
    KeyRange::bound(&range.start.into(), &range.end.into(), Some(false), Some(true)).map_err(to_storage_error)
}

fn to_strings(values: Vec<JsValue>) -> Vec<String> {
    values.iter().filter_map(JsValue::as_string).collect()
}

fn to_storage_error(error: impl std::fmt::Debug) -> Error {
    let cause = format!("{error:?}");
    Error::storage(if cause.contains("VersionError") {
        "This data was stored by a newer Margay, and is left untouched. Update the extension.".into()
    } else {
        format!("The browser could not store or read Margay's data. Check that the disk has room. ({cause})")
    })
}
