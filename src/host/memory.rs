//! In-memory record and blob stores, for private windows.

use super::{BlobStore, RecordStore, WriteOperation};
use crate::domain::Result;
use async_trait::async_trait;
use std::{cell::RefCell, collections::BTreeMap, ops::Range};

#[derive(Default)]
pub struct MemoryRecordStore(RefCell<BTreeMap<String, String>>);

impl MemoryRecordStore {
    fn read_range(
        &self,
        range: Range<String>,
        limit: Option<u32>,
        select: fn((&String, &String)) -> String,
    ) -> Vec<String> {
        self.0.borrow().range(range).take(limit.map_or(usize::MAX, |limit| limit as usize)).map(select).collect()
    }
}

#[async_trait(?Send)]
impl RecordStore for MemoryRecordStore {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        Ok(self.0.borrow().get(key).cloned())
    }

    async fn list_keys(&self, range: Range<String>, limit: Option<u32>) -> Result<Vec<String>> {
        Ok(self.read_range(range, limit, |(key, _)| key.clone()))
    }

    async fn list_values(&self, range: Range<String>, limit: Option<u32>) -> Result<Vec<String>> {
        Ok(self.read_range(range, limit, |(_, value)| value.clone()))
    }

    async fn write(&self, writes: Vec<WriteOperation>) -> Result<()> {
        let mut records = self.0.borrow_mut();
        for write in writes {
            match write {
                WriteOperation::Put { key, value } => drop(records.insert(key, value)),
                WriteOperation::Delete(key) => drop(records.remove(&key)),
                WriteOperation::DeleteRange(range) => records.extract_if(range, |_, _| true).for_each(drop),
            }
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct MemoryBlobStore(RefCell<BTreeMap<String, Vec<u8>>>);

#[async_trait(?Send)]
impl BlobStore for MemoryBlobStore {
    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.0.borrow().get(name).cloned())
    }

    async fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.0.borrow_mut().insert(name.into(), bytes.into());
        Ok(())
    }

    async fn delete(&self, name: &str) -> Result<()> {
        self.0.borrow_mut().remove(name);
        Ok(())
    }

    async fn list_names(&self) -> Result<Vec<String>> {
        Ok(self.0.borrow().keys().cloned().collect())
    }
}
