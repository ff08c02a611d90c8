//! Exports and restores all of Margay's data, and imports other managers' backups.

mod archive;
mod contents;
mod export;
mod foreign;
mod format;
mod restore;
pub mod routes;
mod snapshot;

pub use archive::{BackupArchive, FileChunk, ReadRequest};
pub use export::export_backup;
pub use foreign::{ImportResult, import_scripts};
pub use restore::{RestoreSummary, restore_backup};

use crate::domain::Result;
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "BackupReview"))]
#[serde(rename_all = "lowercase")]
pub enum BackupPreview {
    #[serde(rename = "own")]
    Native(RestoreSummary),
    Foreign(foreign::ImportPreview),
}

/// Compares the contents of `archive` with the stored data, without modifying it.
pub async fn preview_backup(archive: &BackupArchive) -> Result<BackupPreview> {
    if archive.file_names.iter().any(|name| name == format::MANIFEST_FILE_NAME) {
        restore::preview_restore(archive).await.map(BackupPreview::Native)
    } else {
        foreign::preview_import(archive).await.map(BackupPreview::Foreign)
    }
}
