//! The copies of GM values that the browser holds: snapshots (`extension/src/background/snapshots`), and the pending
//! writes that a closing page leaves in `storage.local`.

use super::{
    BrowserCall,
    call::{call_for_effect, call_for_result},
};
use crate::{domain::Millis, host::Host};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SnapshotOptions<'a> {
    /// The snapshot's name, a slash and a secret token.
    pub path: &'a str,
    /// The match patterns of the pages that may read it.
    pub matches: &'a [String],
    /// A page is about to read it.
    pub is_requested: bool,
}

pub struct SnapshotEntry {
    pub script_id: String,
    /// The key with which `json` is encrypted.
    pub secret: String,
    /// `None` if the script has never stored a value, so that a page has nothing to decrypt.
    pub json: Option<String>,
}

pub fn initialize_snapshots(host: &Host) -> BrowserCall<()> {
    call_for_effect(host, "margay.initializeSnapshots", json!([]))
}

/// Replaces the snapshot of the same name. Returns its lifetime, or `None` if it does not expire.
pub fn publish_snapshot(
    host: &Host,
    options: &SnapshotOptions,
    entries: Vec<SnapshotEntry>,
) -> BrowserCall<Option<Millis>> {
    // `json!` would copy the values, which can take megabytes.
    let entries =
        entries.into_iter().map(|entry| Value::from(vec![Some(entry.script_id), Some(entry.secret), entry.json]));
    call_for_result(host, "margay.publishSnapshot", Value::Array(vec![json!(options), entries.collect()]))
}

/// Removes the snapshots in `names`, or all snapshots. Returns the names of those that existed.
pub fn remove_snapshots(host: &Host, names: Option<&[String]>) -> BrowserCall<Vec<String>> {
    call_for_result(host, "margay.removeSnapshots", names.map_or(json!([]), |names| json!([names])))
}

/// Returns the keys in `storage.local` that hold pending writes, oldest first.
pub fn list_pending_write_keys(host: &Host) -> BrowserCall<Vec<String>> {
    call_for_result(host, "margay.listPendingWriteKeys", json!([]))
}

/// Returns the index of the secret that decrypts the item `key`, and the item's writes.
pub fn read_pending_writes<W: DeserializeOwned>(
    host: &Host,
    key: &str,
    secrets: &[&str],
) -> BrowserCall<Option<(usize, Vec<W>)>> {
    call_for_result(host, "margay.readPendingWrites", json!([key, secrets]))
}
