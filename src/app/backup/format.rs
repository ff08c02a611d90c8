//! Margay's backup format: a manifest, the records as JSON Lines, and one file per blob.

use crate::domain::Millis;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(super) const MANIFEST_FILE_NAME: &str = "margay.json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BackupManifest {
    /// The [`crate::store::FORMAT_VERSION`] of the exporting version.
    #[serde(rename = "format")]
    pub format_version: u32,
    pub created_at: Millis,
    #[serde(rename = "secrets")]
    pub includes_secrets: bool,
    /// The name and line count of each record file.
    pub parts: Vec<(String, usize)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RecordLine<'a> {
    pub key: String,
    #[serde(borrow)]
    pub value: &'a RawValue,
}

/// Returns the file name suffix of the parts of `table`.
pub(super) fn get_part_suffix(table: &str) -> String {
    format!("-{table}.jsonl")
}

pub(super) fn get_blob_path(blob: &str) -> String {
    format!("files/{blob}")
}
