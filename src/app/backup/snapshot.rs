//! A copy-on-write snapshot of the store: records that a concurrent write replaces are retained until they have been
//! read.

use crate::{
    app::tables::list_backup_policies,
    domain::{Error, Result},
    host::ResultExt,
    store::{LockGuard, RangeScan, WriteObserver, get_range, read_records},
    worker::Core,
};
use futures::FutureExt;
use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    ops::Range,
    rc::Rc,
};

/// The lock that makes record copies and snapshot reads complete in the order in which they started.
const LOCK_NAME: &str = "snapshot";

pub(super) struct StoreSnapshot {
    core: Rc<Core>,
    /// The unread key range of each table in `list_backup_policies`.
    unread_ranges: RefCell<Vec<Range<String>>>,
    /// The records as of the snapshot. An empty value means that the record did not exist.
    retained_records: RefCell<BTreeMap<String, String>>,
    deferred_blob_deletions: RefCell<Vec<String>>,
    /// The error from a failed copy of a record.
    read_error: Cell<Option<Error>>,
}

impl StoreSnapshot {
    /// The scripts lock excludes other snapshots, and the restores and sweeps that a [`WriteObserver`] is not notified
    /// of.
    pub fn create(core: &Rc<Core>, _scripts_lock: &LockGuard) -> Rc<Self> {
        let unread_ranges = list_backup_policies().map(|policy| get_range(policy.table, &[])).collect();
        let (retained_records, deferred_blob_deletions, read_error) = Default::default();
        let snapshot = Rc::new(Self {
            core: core.clone(),
            unread_ranges: RefCell::new(unread_ranges),
            retained_records,
            deferred_blob_deletions,
            read_error,
        });
        core.store.set_observer(Some(snapshot.clone()));
        snapshot
    }

    /// Returns the next page from `scan`, which covers the table at `table_index` in `list_backup_policies`.
    pub async fn next_page(&self, table_index: usize, scan: &mut RangeScan) -> Result<Option<Vec<(String, String)>>> {
        let Range { start, end } = self.unread_ranges.borrow()[table_index].clone();
        if start == end {
            return Ok(None);
        }
        let current_records = scan.next_page(&self.core.store).await?.unwrap_or_default();
        let end = current_records.last().map_or(end, |(key, _)| format!("{key}\0"));
        let _lock = self.core.store.locks.lock(LOCK_NAME.into()).await;
        if let Some(error) = self.read_error.take() {
            return Err(error);
        }
        self.retain_records(current_records);
        self.unread_ranges.borrow_mut()[table_index].start.clone_from(&end);
        let mut retained_records = self.retained_records.borrow_mut();
        Ok(Some(retained_records.extract_if(start..end, |_, _| true).filter(|(_, text)| !text.is_empty()).collect()))
    }

    /// Removes the write observer, and performs the deferred blob deletions.
    pub async fn close(&self) {
        self.core.store.set_observer(None);
        for name in self.deferred_blob_deletions.take() {
            // If this fails, the next orphan sweep deletes the blob.
            self.core.store.blobs.delete(&name).await.log_failure(&self.core.host, "backup.delete_blob");
        }
    }

    /// Retains only the first version read of each record.
    fn retain_records(&self, records: Vec<(String, String)>) {
        let mut retained_records = self.retained_records.borrow_mut();
        for (key, text) in records {
            retained_records.entry(key).or_insert(text);
        }
    }

    async fn retain_range(self: Rc<Self>, range: Range<String>) {
        let (store, first_key) = (&self.core.store, range.start.clone());
        let lock_future = store.locks.lock(LOCK_NAME.into());
        let records = read_records(store, range, None).await;
        let _lock = lock_future.await;
        match records {
            Ok(mut records) => {
                // Marks the key as absent, in case the write creates it.
                records.push((first_key, String::new()));
                self.retain_records(records);
            }
            Err(error) => self.read_error.set(Some(error)),
        }
    }
}

impl WriteObserver for StoreSnapshot {
    fn before_write(self: Rc<Self>, key_range: &Range<String>) {
        for unread_range in self.unread_ranges.borrow().iter() {
            let (start, end) = ((&key_range.start).max(&unread_range.start), (&key_range.end).min(&unread_range.end));
            if start < end {
                let mut retain_future = self.clone().retain_range(start.clone()..end.clone()).boxed_local();
                // The first poll queues the reads ahead of the write.
                if retain_future.as_mut().now_or_never().is_none() {
                    self.core.host.runtime.spawn(retain_future);
                }
            }
        }
    }

    fn defer_blob_deletion(&self, name: &str) {
        self.deferred_blob_deletions.borrow_mut().push(name.into());
    }
}
