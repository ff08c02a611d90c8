//! Typed tables, key encoding and write batches over the string-to-string record store.

use crate::{domain::json, host::WriteOperation};
use serde::Serialize;
use std::{marker::PhantomData, ops::Range};

/// A table of records of type `T`. A key is a list of strings; a script's records have its id as the first part.
pub struct Table<T> {
    pub name: &'static str,
    record: PhantomData<fn() -> T>,
}

impl<T> Clone for Table<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Table<T> {}

impl<T> Table<T> {
    #[deprecated = "declare a table with `tables!`, which registers its backup and uninstall policies"]
    pub const fn new(name: &'static str) -> Self {
        Self { name, record: PhantomData }
    }

    pub fn encode_key(self, parts: &[&str]) -> String {
        join_key_parts(self.name, parts)
    }

    pub fn get_range(self, key_prefix: &[&str]) -> Range<String> {
        get_range(self.name, key_prefix)
    }
}

/// Returns the range of the keys of `table` that start with `key_prefix`.
pub fn get_range(table: &str, key_prefix: &[&str]) -> Range<String> {
    get_prefix_range(join_key_parts(table, key_prefix))
}

/// Every part ends in a slash, so a key is a prefix only of its descendants' keys.
fn join_key_parts(table: &str, parts: &[&str]) -> String {
    let mut key = format!("{table}/");
    for part in parts {
        key.push_str(&part.replace('%', "%25").replace('/', "%2F"));
        key.push('/');
    }
    key
}

/// Decodes `key` into its parts, without the table name.
pub fn split_key(key: &str) -> Vec<String> {
    key.split_terminator('/').skip(1).map(|part| part.replace("%2F", "/").replace("%25", "%")).collect()
}

fn get_prefix_range(key: String) -> Range<String> {
    // "0" is the character after "/".
    let end = format!("{}0", &key[..key.len() - 1]);
    key..end
}

pub(super) fn get_written_range(write: &WriteOperation) -> Range<String> {
    match write {
        WriteOperation::Put { key, .. } | WriteOperation::Delete(key) => key.clone()..format!("{key}\0"),
        WriteOperation::DeleteRange(range) => range.clone(),
    }
}

/// Zero-pads `number`, so that key parts sort in numeric order.
pub fn to_sortable_key_part(number: u64) -> String {
    format!("{number:014}")
}

/// Writes that are applied atomically.
#[derive(Default)]
pub struct WriteBatch {
    pub(super) writes: Vec<WriteOperation>,
}

impl WriteBatch {
    pub fn put<T: Serialize>(&mut self, table: Table<T>, key: &[&str], record: &T) {
        self.writes.push(WriteOperation::Put { key: table.encode_key(key), value: json::to_string(record) });
    }

    pub fn delete<T>(&mut self, table: Table<T>, key: &[&str]) {
        self.writes.push(WriteOperation::Delete(table.encode_key(key)));
    }

    pub fn delete_prefix<T>(&mut self, table: Table<T>, key_prefix: &[&str]) {
        self.writes.push(WriteOperation::DeleteRange(table.get_range(key_prefix)));
    }

    /// Deletes the keys from `start` (inclusive) to `end` (exclusive).
    pub fn delete_range<T>(&mut self, table: Table<T>, start: &[&str], end: &[&str]) {
        self.writes.push(WriteOperation::DeleteRange(table.encode_key(start)..table.encode_key(end)));
    }

    /// Whether the batch puts a record whose first key part is `owner_id`.
    pub(super) fn has_put_for_owner(&self, owner_id: &str) -> bool {
        self.writes
            .iter()
            .any(|write| matches!(write, WriteOperation::Put { key, .. } if key.split('/').nth(1) == Some(owner_id)))
    }
}

#[cfg(test)]
#[expect(deprecated, reason = "these tables need no policy")]
mod tests {
    use super::Table;

    #[test]
    fn key_ranges_of_distinct_ids_do_not_overlap() {
        let table = Table::<()>::new("t");
        let ids = ["a", "a/", "a/b", "a%2Fb", "a0", "a.", "", "ab", "😀"];
        assert_eq!(super::split_key(&table.encode_key(&ids)), ids);
        for owner_id in ids {
            for other_id in ids {
                assert_eq!(
                    table.get_range(&[owner_id]).contains(&table.encode_key(&[other_id, "x"])),
                    owner_id == other_id
                );
            }
        }
    }
}
